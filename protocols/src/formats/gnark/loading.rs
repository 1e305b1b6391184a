//! Loading a prover from a key file, which holds the points, and a file of constraints, which holds the matrices.

use ark_ec::AffineRepr;
use ark_ff::Field;
use proverd_algebra::{G1, Group, PairingCurve, Point, PrimeLimbs};
use proverd_engine::Vector;

use super::{
    constraints::{CommittedWires, ConstraintsFile, of_another_circuit},
    proving_key::{List, ProvingKeyFile},
};
use crate::{
    Host, KeyInfo, Refusal, Result,
    error::{refusal, refuse},
    groth16::{
        CommitmentBases, Domains, MATRIX_A, MATRIX_B, Matrices, ProvingKey, RowsBuilder, VerifyingKey,
    },
};

/// Reads the points of B in G1, which a loaded key does not keep.
pub(crate) fn read_b_in_g1<E: PairingCurve>(host: &Host, key: &ProvingKeyFile<E>) -> Result<Vec<G1<E>>> {
    for_each_wire(host, key, key.lists.b_g1, &key.left_out(key.infinity_in_b)?)
}

/// Reads and checks all that proving uses.
pub(crate) fn load_proving_key<E: PairingCurve>(
    host: &Host,
    info: &KeyInfo,
    verifying: VerifyingKey<E>,
    key: &ProvingKeyFile<E>,
    constraints: &ConstraintsFile<E::Fr>,
) -> Result<ProvingKey<E>> {
    if key.beta_g1.is_zero() || key.delta_g1.is_zero() {
        refuse!(KeyInvalid, "key", "the key has beta or delta at infinity");
    }
    let root = if key.domain.size == 1 { -E::Fr::ONE } else { key.domain.root };
    let domains = Domains::with_root_of_rows(info.domain_size, root).ok_or_else(|| {
        refusal!(KeyInvalid, "key", "the key's root of unity does not suit its number of rows")
    })?;

    // What may show a key of another circuit comes first, since the points take far longer.
    let lengths: Vec<_> = key.commitments.iter().map(|lists| lists.bases.count).collect();
    let committed = constraints.commitments(&lengths)?;
    let left_out_of_k = wires_without_k(info, &committed)?;
    let left_out_of_a = key.left_out(key.infinity_in_a)?;
    let left_out_of_b = key.left_out(key.infinity_in_b)?;
    let matrices = read_matrices(host, info, constraints, [&left_out_of_a, &left_out_of_b])?;

    // These points are checked but not kept, since almost no proof needs them.
    key.points::<E::G1>(host, key.lists.b_g1, 0)?;
    let mut commitments = Vec::new();
    for (lists, CommittedWires { hash_wire, wires }) in key.commitments.iter().zip(committed) {
        let bases = Vector::new(key.points(host, lists.bases, 0)?);
        let sigma_bases = Vector::new(key.points(host, lists.sigma_bases, 0)?);
        commitments.push(CommitmentBases { hash_wire, wires, bases, sigma_bases });
    }
    Ok(ProvingKey {
        verifying,
        beta_g1: key.beta_g1,
        delta_g1: key.delta_g1,
        matrices,
        a: Vector::new(for_each_wire(host, key, key.lists.a, &left_out_of_a)?),
        b: Vector::new(for_each_wire(host, key, key.lists.b_g2, &left_out_of_b)?),
        l: Vector::new(for_each_wire(host, key, key.lists.k, &left_out_of_k)?),
        h: Vector::new(read_h(host, key, info.domain_size as usize)?),
        h_takes_coefficients: true,
        has_own_matrices: false,
        domains,
        commitments,
    })
}

/// Reads a list, and puts infinity in the places of the wires that it leaves out.
fn for_each_wire<E: PairingCurve, G: Group>(
    host: &Host,
    key: &ProvingKeyFile<E>,
    list: List,
    is_left_out: &[bool],
) -> Result<Vec<Point<G>>> {
    let mut points = key.points::<G>(host, list, is_left_out.len())?;
    let mut unplaced = points.len();
    points.resize(is_left_out.len(), Point::<G>::zero());
    // From the end, each point changes places with an infinity, so the list is never in memory twice.
    for wire in (0..is_left_out.len()).rev().filter(|&wire| !is_left_out[wire]) {
        unplaced -= 1;
        points.swap(unplaced, wire);
    }
    Ok(points)
}

/// Reads Z in the order of the quotient's coefficients. The last is always zero, and has no point in the file.
fn read_h<E: PairingCurve>(host: &Host, key: &ProvingKeyFile<E>, rows: usize) -> Result<Vec<G1<E>>> {
    let mut points = key.points::<E::G1>(host, key.lists.z, rows)?;
    points.resize(rows, G1::<E>::zero());
    let unused_bits = usize::BITS - rows.ilog2();
    for index in 0..rows {
        let reversed = index.reverse_bits() >> unused_bits;
        if index < reversed {
            points.swap(index, reversed);
        }
    }
    Ok(points)
}

/// Finds the wires that the list K leaves out: the public ones, and those of the commitments.
fn wires_without_k(info: &KeyInfo, commitments: &[CommittedWires]) -> Result<Vec<bool>, Refusal> {
    let mut is_left_out = vec![false; info.wires as usize];
    is_left_out[..=info.public_signals as usize].fill(true);
    for (index, commitment) in commitments.iter().enumerate() {
        for &wire in commitment.wires.iter().chain([&commitment.hash_wire]) {
            let Some(mark @ false) = is_left_out.get_mut(wire as usize) else {
                refuse!(
                    OutOfRange,
                    "r1cs",
                    "commitment {index} of the r1cs names wire {wire}, which is public, out of range or named twice"
                );
            };
            *mark = true;
        }
    }
    Ok(is_left_out)
}

/// Builds A and B. The key shows which wires each uses, so most other circuits of the same size are refused here.
fn read_matrices<F: PrimeLimbs>(
    host: &Host,
    info: &KeyInfo,
    constraints: &ConstraintsFile<F>,
    left_out: [&[bool]; 2],
) -> Result<Matrices<F>> {
    let terms = constraints.max_terms_in_a_and_b() as usize;
    let mut matrices = RowsBuilder::new(info.domain_size as usize, terms, &constraints.coefficients()?);
    for (matrix, is_left_out) in [MATRIX_A, MATRIX_B].into_iter().zip(left_out) {
        let mut may_have_point = vec![false; info.wires as usize];
        constraints.for_each_row(matrix, |row| {
            for &(wire, _) in row {
                may_have_point[wire as usize] = true;
            }
            matrices.push_row(row);
            Ok(host.cancel.check()?)
        })?;
        matrices.end_matrix(matrix);
        if let Some(wire) = (0..is_left_out.len()).find(|&wire| !is_left_out[wire] && !may_have_point[wire]) {
            return Err(of_another_circuit(format_args!(
                "the key uses wire {wire} where the circuit does not"
            ))
            .into());
        }
    }
    Ok(matrices.finish())
}
