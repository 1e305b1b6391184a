//! What an `.r1cs` file adds to a key: the matrix C, and so a name for what a witness gets wrong.

use ark_ff::{UniformRand, Zero};
use proverd_algebra::PairingCurve;

use super::ProvingKey;
use crate::{
    Host, Result, Source,
    error::refuse,
    formats::r1cs::{R1cs, dot},
};

/// Compares A and B of the file and of the key by their products with a random vector.
pub(super) fn check_against_key<E: PairingCurve>(
    host: &Host,
    key: &ProvingKey<E>,
    source: &dyn Source,
) -> Result<()> {
    let r1cs = R1cs::open_for(&key.info, source)?;
    let mut rng = rand::thread_rng();
    let probe: Vec<E::Fr> = (0..r1cs.wires).map(|_| UniformRand::rand(&mut rng)).collect();
    let [a, b] = key.matrices.evaluate(host, &probe)?;
    r1cs.for_each(|index, [in_a, in_b, _]| {
        host.cancel.check()?;
        if (dot(in_a, &probe), dot(in_b, &probe)) != (a[index as usize], b[index as usize]) {
            return Err(R1cs::other_constraint(index).into());
        }
        Ok(())
    })?;
    // After the constraints, a key has one row for each public wire and then only padding.
    let (public_rows, padding) = a[r1cs.constraints as usize..].split_at(r1cs.public_signals as usize + 1);
    if public_rows != &probe[..public_rows.len()] || !padding.iter().all(Zero::is_zero) {
        refuse!(R1csMismatch, "r1cs", "the r1cs is of another circuit: the key has more constraints");
    }
    Ok(())
}

/// Refuses the witness with the first constraint that it breaks, if there is one.
pub(super) fn check_witness<E: PairingCurve>(
    host: &Host,
    key: &ProvingKey<E>,
    source: &dyn Source,
    witness: &[E::Fr],
) -> Result<()> {
    R1cs::open_for(&key.info, source)?.for_each(|index, [a, b, c]| {
        host.cancel.check()?;
        if dot(a, witness) * dot(b, witness) != dot(c, witness) {
            return Err(R1cs::broken_constraint(index).into());
        }
        Ok(())
    })
}
