//! The setup has a known τ, so that each expected proof is one division of polynomials and one product.

use std::sync::{Arc, LazyLock};

use ark_ff::{AdditiveGroup, Field, PrimeField, UniformRand};
use ark_poly::{
    DenseUVPolynomial, EvaluationDomain, Polynomial, Radix2EvaluationDomain, univariate::DensePolynomial,
};
use proptest::{prelude::*, sample::subsequence, test_runner::RngSeed};
use rand::{SeedableRng, rngs::StdRng};

use super::{CELL_BYTES, Cell, CellProver, ProvedCells, geometry::CELL_LEN};
use crate::{
    Reason, Result, claim,
    kzg::{
        Committer, CompressedSetup, KnownPoints, Opening, Setup, Statement,
        domain::bit_reversed,
        encoding::Fr,
        tests::{HOST, TAU, file_of_size, in_g1, refusal},
    },
    points::big_endian,
};

const SIZE: usize = 256;
const CELLS: usize = 2 * SIZE / CELL_LEN;

static FILE: LazyLock<CompressedSetup> = LazyLock::new(|| file_of_size(*TAU, SIZE, CELL_LEN as u64 + 1));
static SETUP: LazyLock<Arc<Setup>> = LazyLock::new(|| Arc::new(Setup::new(FILE.clone()).unwrap()));
static PROVER: LazyLock<CellProver> = LazyLock::new(|| SETUP.load_cell_prover(&HOST).unwrap());
static COMMITTER: LazyLock<Committer> = LazyLock::new(|| Committer::load(&HOST, SETUP.clone()).unwrap());
static EXAMPLE: LazyLock<ProvedCells> = LazyLock::new(|| by_definition(1, SIZE));

/// The cells and proofs of a random polynomial with this many coefficients.
fn by_definition(seed: u64, coefficients: usize) -> ProvedCells {
    let mut rng = StdRng::seed_from_u64(seed);
    let p = DensePolynomial::from_coefficients_vec((0..coefficients).map(|_| Fr::rand(&mut rng)).collect());
    let roots =
        bit_reversed(&Vec::from_iter(Radix2EvaluationDomain::<Fr>::new(2 * SIZE).unwrap().elements()));
    let proof = |roots: &[Fr]| {
        let mut modulus = vec![Fr::ZERO; CELL_LEN + 1];
        modulus[0] = -roots[0].pow([CELL_LEN as u64]);
        modulus[CELL_LEN] = Fr::ONE;
        in_g1((&p / &DensePolynomial::from_coefficients_vec(modulus)).evaluate(&TAU)).to_vec()
    };
    let values = |roots: &[Fr]| roots.iter().flat_map(|root| big_endian(&p.evaluate(root))).collect();
    ProvedCells {
        commitment: in_g1(p.evaluate(&TAU)).to_vec(),
        cells: roots.chunks(CELL_LEN).map(values).collect(),
        proofs: roots.chunks(CELL_LEN).map(proof).collect(),
        ran: Default::default(),
    }
}

fn blob_of(proved: &ProvedCells) -> Vec<u8> {
    proved.cells[..CELLS / 2].concat()
}

fn cell<'a>(index: usize) -> Cell<'a> {
    Cell { index: index as u64, values: &EXAMPLE.cells[index], proof: &EXAMPLE.proofs[index] }
}

fn holds(setup: &Setup, statement: Statement) -> Result<bool> {
    let opening = Opening { commitment: &EXAMPLE.commitment, statement };
    Ok(claim::holds(&HOST, setup.claim_of(&HOST, opening, &KnownPoints::default())?)?)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn cells_and_proofs_are_those_of_their_definition(
        seed: u64,
        coefficients in prop::sample::select(vec![0, 1, CELL_LEN, CELL_LEN + 1, SIZE - 1, SIZE]),
    ) {
        let expected = by_definition(seed, coefficients);
        let proved = SETUP.prove_cells(&HOST, &PROVER, &blob_of(&expected)).unwrap();
        prop_assert_eq!(proved.commitment, expected.commitment);
        prop_assert_eq!(proved.cells, expected.cells);
        prop_assert_eq!(proved.proofs, expected.proofs);
    }

    #[test]
    fn any_cells_verify_together_unless_one_is_changed(
        indices in subsequence(Vec::from_iter(0..CELLS), 1..=CELLS).prop_shuffle(),
        shift in 1..CELLS,
    ) {
        let cells = Vec::from_iter(indices.iter().map(|&index| cell(index)));
        prop_assert!(holds(&SETUP, Statement::Cells(&cells)).unwrap());
        let last = cells[cells.len() - 1];
        let other = cell((last.index as usize + shift) % CELLS);
        for changed in [Cell { index: other.index, ..last }, Cell { values: other.values, ..last }, Cell { proof: other.proof, ..last }] {
            let cells = [&cells[..cells.len() - 1], &[changed]].concat();
            prop_assert!(!holds(&SETUP, Statement::Cells(&cells)).unwrap());
        }
    }

    #[test]
    fn a_blob_verifies_only_with_each_proof_in_its_place(first in 0..CELLS, shift in 1..CELLS, word in 0..SIZE) {
        let mut blob = blob_of(&EXAMPLE);
        let mut proofs = Vec::from_iter(EXAMPLE.proofs.iter().map(Vec::as_slice));
        let verdict = |blob: &[u8], proofs: &[&[u8]]| holds(&SETUP, Statement::BlobWithCellProofs { blob, proofs });
        prop_assert!(verdict(&blob, &proofs).unwrap());
        prop_assert_eq!(refusal(verdict(&blob, &proofs[1..])).reason, Reason::Malformed);
        // Their sum stays, so this would pass if the proofs had equal weights.
        proofs.swap(first, (first + shift) % CELLS);
        prop_assert!(!verdict(&blob, &proofs).unwrap());
        proofs.swap(first, (first + shift) % CELLS);
        blob[32 * word + 31] ^= 1;
        prop_assert!(!verdict(&blob, &proofs).unwrap());
    }

    #[test]
    fn any_half_recovers_the_blob_and_a_wrong_cell_never_passes(
        indices in subsequence(Vec::from_iter(0..CELLS), CELLS / 2..=CELLS).prop_shuffle(),
    ) {
        let mut cells = Vec::from_iter(indices.iter().map(|&index| cell(index)));
        let recovered = COMMITTER.recover(&HOST, &[&cells[..], &cells[..1]].concat(), None).unwrap();
        prop_assert_eq!(recovered.blob, blob_of(&EXAMPLE));
        prop_assert_eq!(&recovered.commitment, &EXAMPLE.commitment);
        let too_few = [&cells[..CELLS / 2 - 1], &cells[..1]].concat();
        prop_assert_eq!(refusal(COMMITTER.recover(&HOST, &too_few, None)).reason, Reason::Truncated);

        cells[0].values = cells[1].values;
        // With exactly half, only the commitment can show it.
        let commitment = (cells.len() == CELLS / 2).then_some(&EXAMPLE.commitment[..]);
        prop_assert_eq!(refusal(COMMITTER.recover(&HOST, &cells, commitment)).reason, Reason::InputMismatch);
    }
}

#[test]
fn errors_that_would_cancel_between_cells_do_not() {
    let shifted = |by: Fr| -> Vec<u8> {
        let words = EXAMPLE.cells[0].chunks(32);
        words.flat_map(|word| big_endian(&(Fr::from_be_bytes_mod_order(word) + by))).collect()
    };
    let [above, below] = [Fr::ONE, -Fr::ONE].map(shifted);
    let cells = [Cell { values: &above, ..cell(0) }, Cell { values: &below, ..cell(0) }];
    assert!(!holds(&SETUP, Statement::Cells(&cells)).unwrap());

    let claim = |cell| {
        let opening = Opening { commitment: &EXAMPLE.commitment, statement: Statement::Cells(&[cell]) };
        SETUP.claim_of(&HOST, opening, &KnownPoints::default()).unwrap()
    };
    let claims = [cells[0], cell(1), cells[1]].map(claim);
    assert_eq!(claim::check(&HOST, &claims).unwrap().valid, [false, true, false]);
}

#[test]
fn a_malformed_cell_is_refused_by_its_field() {
    // (0, 2) has order 3.
    let outside = [&[0x80][..], &[0; 47]].concat();
    for (last, reason, input) in [
        (Cell { index: CELLS as u64, ..cell(0) }, Reason::OutOfRange, "index"),
        (Cell { values: &EXAMPLE.cells[0][1..], ..cell(0) }, Reason::Malformed, "cell"),
        (Cell { values: &[0xff; CELL_BYTES], ..cell(0) }, Reason::OutOfRange, "cell"),
        (Cell { proof: &outside, ..cell(0) }, Reason::NotInSubgroup, "proof"),
        (Cell { proof: &[], ..cell(0) }, Reason::Malformed, "proof"),
    ] {
        // They are enough to be decompressed in lanes.
        let cells = Vec::from_iter((1..CELLS).map(cell).chain([last]));
        let refusal = refusal(holds(&SETUP, Statement::Cells(&cells)));
        assert_eq!((refusal.reason, refusal.input), (reason, input));
    }
    for count in [0, CELLS + 1] {
        assert_eq!(refusal(holds(&SETUP, Statement::Cells(&vec![cell(0); count]))).input, "cells");
    }
}

#[test]
fn no_cell_is_verified_under_a_setup_that_lacks_or_garbles_its_powers() {
    let with = |change: fn(&mut CompressedSetup)| {
        let mut file = FILE.clone();
        change(&mut file);
        Setup::new(file).unwrap()
    };
    for (setup, cause) in [
        (with(|file| file.g1_powers.clear()), "monomial points"),
        (with(|file| file.g2_powers.truncate(CELL_LEN)), "65 G2 points"),
        (with(|file| file.g1_powers.swap(5, 6)), "not the powers"),
        (with(|file| file.g2_powers[CELL_LEN] = file.g2_powers[0]), "not the powers"),
        (with(|file| file.lagrange.truncate(CELL_LEN)), "too small"),
    ] {
        let refusal = refusal(holds(&setup, Statement::Cells(&[cell(0)])));
        assert!(refusal.reason == Reason::KeyInvalid && refusal.message.contains(cause), "{refusal}");
    }
    let late_damage = with(|file| file.g1_powers.swap(SIZE - 1, SIZE - 2));
    assert_eq!(refusal(late_damage.load_cell_prover(&HOST)).reason, Reason::KeyInvalid);
}
