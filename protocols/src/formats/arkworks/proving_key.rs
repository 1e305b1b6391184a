//! Loading a prover from a proving key, which holds the points, and an `.r1cs`, which holds the matrices.

use ark_ec::AffineRepr;
use proverd_algebra::{G1, PairingCurve, PrimeLimbs};
use proverd_engine::Vector;

use super::key::KeyFile;
use crate::{
    Host, KeyInfo, Result, Source,
    error::refuse,
    formats::r1cs::R1cs,
    groth16::{Domains, MATRIX_A, MATRIX_B, Matrices, MatricesBuilder, ProvingKey},
};

/// For each wire, whether the matrices A and B have an entry for it.
type WireUses = Vec<[bool; 2]>;

/// Reads the points of B in G1, which a loaded key does not keep.
pub(crate) fn read_b_in_g1<E: PairingCurve>(host: &Host, source: &dyn Source) -> Result<Vec<G1<E>>> {
    let key = KeyFile::open::<E>(source)?;
    key.points(host, key.queries()?.b_g1, 0)
}

/// Reads and checks all that proving uses.
pub(crate) fn read_proving_key<E: PairingCurve>(
    host: &Host,
    info: &KeyInfo,
    source: &dyn Source,
    r1cs: &dyn Source,
) -> Result<ProvingKey<E>> {
    let key = KeyFile::open::<E>(source)?;
    let r1cs = R1cs::open_for(info, r1cs)?;
    let queries = key.queries()?;
    let beta_and_delta = key.points::<E::G1>(host, queries.beta_and_delta, 0)?;
    if beta_and_delta.iter().any(AffineRepr::is_zero) {
        refuse!(KeyInvalid, "key", "the key has beta or delta at infinity");
    }
    let (matrices, uses) = read_matrices(host, info, &r1cs)?;

    // These points are checked but not kept, since almost no proof needs them.
    key.points::<E::G1>(host, queries.b_g1, 0)?;
    let a = key.points::<E::G1>(host, queries.a, 0)?;
    let b = key.points::<E::G2>(host, queries.b_g2, 0)?;
    // The key shows which wires its matrices use, and no more of them.
    for (wire, [is_in_a, is_in_b]) in uses.into_iter().enumerate() {
        if (!is_in_a && !a[wire].is_zero()) || (!is_in_b && !b[wire].is_zero()) {
            refuse!(
                R1csMismatch,
                "r1cs",
                "the r1cs is of another circuit: the key uses wire {wire} where the r1cs does not"
            );
        }
    }
    let mut h = key.points::<E::G1>(host, queries.h, 0)?;
    h.resize(info.domain_size as usize, G1::<E>::zero());
    let verifying = key.verifying_key(host, &key.verifying_file()?)?;
    let l = key.points(host, queries.l, info.public_signals as usize + 1)?;

    Ok(ProvingKey {
        verifying,
        beta_g1: beta_and_delta[0],
        delta_g1: beta_and_delta[1],
        matrices,
        a: Vector::new(a),
        b: Vector::new(b),
        l: Vector::new(l),
        h: Vector::new(h),
        h_takes_coefficients: queries.has_coefficients(),
        has_own_matrices: false,
        domains: Domains::of_arkworks(info.domain_size),
        commitments: Vec::new(),
    })
}

/// Builds A and B from the constraints, with a row after them for each public wire.
fn read_matrices<F: PrimeLimbs>(host: &Host, info: &KeyInfo, r1cs: &R1cs) -> Result<(Matrices<F>, WireUses)> {
    let mut matrices = MatricesBuilder::new(info.domain_size as usize, info.coefficients as usize);
    let mut uses = vec![[false; 2]; info.wires as usize];
    let mut push = |matrix: u32, row: u32, wire: u32, coefficient: F| {
        matrices.push(matrix, row, wire, coefficient * F::montgomery_radix());
        uses[wire as usize][matrix as usize] = true;
    };
    r1cs.for_each(|row, [a, b, _]| {
        for (matrix, terms) in [(MATRIX_A, a), (MATRIX_B, b)] {
            for &(wire, coefficient) in terms {
                push(matrix, row, wire, coefficient);
            }
        }
        Ok(host.cancel.check()?)
    })?;
    for wire in 0..=info.public_signals {
        push(MATRIX_A, r1cs.constraints + wire, wire, F::ONE);
    }
    Ok((matrices.finish(), uses))
}
