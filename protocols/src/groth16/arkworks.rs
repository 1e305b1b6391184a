//! A prover from an arkworks proving key, which holds the points, and an `.r1cs`, which holds the matrices.

use ark_ec::AffineRepr;
use ark_ff::{FftField, Field};
use proverd_algebra::{G1, PairingCurve, PrimeLimbs};
use proverd_engine::{Domain, Vector};

use super::{MatricesBuilder, ProvingKey};
use crate::{
    Host, KeyInfo, Result, Source,
    error::{refusal, refuse},
    formats::arkworks::{Key, Queries},
    formats::r1cs::R1cs,
};

fn queries(key: &Key) -> Result<Queries> {
    Ok(key.queries.ok_or_else(|| refusal!(WrongFileKind, "key", "the key is a verifying key"))?)
}

pub(super) fn b_in_g1<E: PairingCurve>(host: &Host, source: &dyn Source) -> Result<Vec<G1<E>>> {
    let key = Key::open::<E>(source)?;
    key.points(host, queries(&key)?.b_g1, 0)
}

pub(crate) fn proving_key<E: PairingCurve>(
    host: &Host,
    info: KeyInfo,
    source: &dyn Source,
    r1cs: &dyn Source,
) -> Result<ProvingKey<E>> {
    let (key, r1cs) = (Key::open::<E>(source)?, R1cs::open_for(&info, r1cs)?);
    let (queries, public_wires) = (queries(&key)?, info.public_signals + 1);
    let [beta_g1, delta_g1] = key.beta_and_delta::<E>(host, &queries)?;
    if beta_g1.is_zero() || delta_g1.is_zero() {
        refuse!(KeyInvalid, "key", "the key has beta or delta at infinity");
    }
    let mut matrices = MatricesBuilder::new(info.domain_size as usize, info.coefficients as usize);
    let mut is_used = vec![[false; 2]; info.wires as usize];
    let mut push = |matrix: u32, row: u32, wire: u32, coefficient: E::Fr| {
        matrices.push(matrix, row, wire, coefficient * E::Fr::montgomery_radix());
        is_used[wire as usize][matrix as usize] = true;
    };
    r1cs.for_each(|row, constraint| {
        for (matrix, terms) in (0..2).zip(constraint) {
            terms.iter().for_each(|&(wire, coefficient)| push(matrix, row, wire, coefficient));
        }
        Ok(host.cancel.check()?)
    })?;
    (0..public_wires).for_each(|wire| push(0, r1cs.constraints + wire, wire, E::Fr::ONE));
    let matrices = matrices.finish();

    // Checked now, but not kept: almost no proof needs these points.
    key.points::<E::G1>(host, queries.b_g1, 0)?;
    let (a, b) = (key.points::<E::G1>(host, queries.a, 0)?, key.points::<E::G2>(host, queries.b_g2, 0)?);
    // The key shows which wires its matrices use, and no more of them.
    let is_stray =
        |wire: usize| !is_used[wire][0] && !a[wire].is_zero() || !is_used[wire][1] && !b[wire].is_zero();
    if let Some(wire) = (0..a.len()).find(|&wire| is_stray(wire)) {
        refuse!(
            R1csMismatch,
            "r1cs",
            "the r1cs is of another circuit: the key uses wire {wire} where the r1cs does not"
        );
    }
    let mut h = key.points::<E::G1>(host, queries.h, 0)?;
    h.resize(info.domain_size as usize, G1::<E>::zero());

    let (log_size, root) =
        (info.domain_size.ilog2(), E::Fr::get_root_of_unity(2 * u64::from(info.domain_size)));
    let domains =
        root.and_then(|root| Domain::plain(log_size, root.square()).zip(Domain::odd_coset(log_size, root)));
    let (domain, coset) = domains.expect("the size is within the limit");
    Ok(ProvingKey {
        info,
        verifying: key.verifying_key(host)?,
        beta_g1,
        delta_g1,
        matrices,
        a: Vector::new(a),
        b: Vector::new(b),
        l: Vector::new(key.points(host, queries.l, public_wires as usize)?),
        h: Vector::new(h),
        h_takes_coefficients: queries.has_coefficients(),
        domain,
        coset,
    })
}
