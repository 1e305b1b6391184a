//! Finding what is wrong with a key, an r1cs or a witness. A key lacks the matrix C, so only the
//! circuit's constraints can name what a witness gets wrong.

use ark_ff::{UniformRand, Zero};
use proverd_algebra::{G1, PairingCurve};
use proverd_engine::{Finding, Report};

use super::{
    key::{KeyExtras, ProvingKey},
    proof::Unblinded,
};
use crate::{
    CommitmentHash, Host, Result,
    constraints::{Constraints, broken_constraint, dot, foreign_constraint},
    error::refuse,
};

/// Refuses constraints that the key was not made from. It compares A and B of both by their products with
/// a random vector.
pub(crate) fn check_constraints<E: PairingCurve>(
    host: &Host,
    key: &ProvingKey<E>,
    constraints: &dyn Constraints<E::Fr>,
) -> Result<()> {
    if !key.has_own_matrices {
        // There is nothing to compare, but loading the key may have left C unread.
        return constraints.visit(&mut |_, _| Ok(host.cancel.check()?));
    }
    let mut rng = rand::thread_rng();
    let probe: Vec<E::Fr> = (0..key.wires()).map(|_| UniformRand::rand(&mut rng)).collect();
    let [a, b] = key.matrices.evaluate(host, &probe)?;
    constraints.visit(&mut |index, [in_a, in_b, _]| {
        host.cancel.check()?;
        if dot(in_a, &probe) != a[index as usize] || dot(in_b, &probe) != b[index as usize] {
            return Err(foreign_constraint(index).into());
        }
        Ok(())
    })?;

    // After the constraints, a key has one row for each public wire and then only padding.
    let public_wires = key.verifying.public_signals() + 1;
    let (public_rows, padding) = a[constraints.count() as usize..].split_at(public_wires);
    if public_rows != &probe[..public_wires] || !padding.iter().all(Zero::is_zero) {
        refuse!(R1csMismatch, "r1cs", "the r1cs is of another circuit: the key has more constraints");
    }
    Ok(())
}

/// Refuses the witness with the first constraint that it breaks, if there is one.
fn check_witness<E: PairingCurve>(
    host: &Host,
    constraints: &dyn Constraints<E::Fr>,
    witness: &[E::Fr],
) -> Result<()> {
    constraints.visit(&mut |index, [a, b, c]| {
        host.cancel.check()?;
        if dot(a, witness) * dot(b, witness) != dot(c, witness) {
            return Err(broken_constraint(index).into());
        }
        Ok(())
    })
}

/// Refuses a witness whose solver had other commitments than these, or another hash.
fn check_commitment_hashes<E: PairingCurve>(
    key: &ProvingKey<E>,
    witness: &[E::Fr],
    hash: CommitmentHash,
    points: &[G1<E>],
) -> Result<()> {
    let Some(keys) = &key.verifying.commitments else { return Ok(()) };
    let public_wires = key.verifying.public_signals() + 1;
    let mut wires = witness[..public_wires].to_vec();
    keys.append_hashes(points, hash, &mut wires);
    for (index, (bases, expected)) in key.commitments.iter().zip(&wires[public_wires..]).enumerate() {
        if witness[bases.hash_wire as usize] != *expected {
            refuse!(
                WitnessUnsatisfied,
                "witness",
                "the witness does not hold the {} hash of its commitment {index}; it was solved with another hash or \
                 another key",
                hash.name()
            );
        }
    }
    Ok(())
}

/// Finds out why a proof did not verify. Returns `Ok` if a device was at fault, and so has been quarantined.
pub(super) fn blame<E: PairingCurve>(
    host: &Host,
    key: &ProvingKey<E>,
    extras: &dyn KeyExtras<E>,
    witness: &[E::Fr],
    hash: CommitmentHash,
    unblinded: &Unblinded<E>,
    report: &Report,
) -> Result<()> {
    let constraints = extras.constraints()?;
    if let Some(constraints) = &constraints {
        check_constraints(host, key, &**constraints)?;
        check_witness::<E>(host, &**constraints, witness)?;
    }

    let findings = host.audit(report)?;
    if findings.contains(&Finding::Wrong) {
        return Ok(());
    }
    let advice = extras.advice();
    if findings.contains(&Finding::BadInputs) || !unblinded.is_in_subgroups() {
        refuse!(NotInSubgroup, "key", "the key has points outside the subgroup; {advice}");
    }
    check_commitment_hashes(key, witness, hash, &unblinded.commitments.points)?;
    if constraints.is_some() {
        refuse!(
            KeyInvalid,
            "key",
            "the witness satisfies the r1cs, but the key gives a proof that does not verify; {advice}"
        );
    }
    refuse!(
        WitnessUnsatisfied,
        "witness",
        "the proof does not verify, so the witness does not satisfy the circuit or the key is damaged; give the circuit's r1cs to learn which"
    )
}
