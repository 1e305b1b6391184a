//! Setups are made here from a known τ, so that each expected point is one product with the generator.

use std::sync::{
    Arc, LazyLock,
    atomic::{AtomicUsize, Ordering},
};

use ark_ec::{AffineRepr, CurveGroup};
use ark_ff::{AdditiveGroup, Field, UniformRand};
use ark_poly::{
    DenseUVPolynomial, EvaluationDomain, Polynomial, Radix2EvaluationDomain, univariate::DensePolynomial,
};
use proptest::{prelude::*, sample::Index, test_runner::RngSeed};
use proverd_algebra::{Bls12_381, G1, G2};
use proverd_engine::{Audit, Cancel, Data, Engine, EngineError, Finding, Pending, Program};
use rand::{SeedableRng, rngs::StdRng};

use super::{
    Committer, CompressedSetup, KnownPoints, Opening, Setup, Statement, domain::bit_reversed, encoding::Fr,
};
use crate::{
    Error, Host, Reason, Refusal, Result, claim,
    formats::eip4844::{self, to_text},
    points::{Layout, big_endian},
};

const SIZE: usize = 16;

pub(super) static HOST: LazyLock<Host> = LazyLock::new(Host::for_tests);
pub(super) static TAU: LazyLock<Fr> = LazyLock::new(|| Fr::rand(&mut StdRng::seed_from_u64(4844)));
static FILE: LazyLock<CompressedSetup> = LazyLock::new(|| file_of(*TAU));
static LOADED: LazyLock<(Arc<Setup>, Committer)> = LazyLock::new(|| load(to_text(&FILE)).unwrap());

fn domain() -> Radix2EvaluationDomain<Fr> {
    Radix2EvaluationDomain::new(SIZE).unwrap()
}

pub(super) fn in_g1(scalar: Fr) -> [u8; 48] {
    Layout::ZCASH.write(&(G1::<Bls12_381>::generator() * scalar).into_affine()).try_into().unwrap()
}

fn in_g2(scalar: Fr) -> [u8; 96] {
    Layout::ZCASH.write(&(G2::<Bls12_381>::generator() * scalar).into_affine()).try_into().unwrap()
}

fn file_of(tau: Fr) -> CompressedSetup {
    file_of_size(tau, SIZE, 4)
}

pub(super) fn file_of_size(tau: Fr, size: usize, g2_powers: u64) -> CompressedSetup {
    let domain = Radix2EvaluationDomain::new(size).unwrap();
    CompressedSetup {
        lagrange: domain.evaluate_all_lagrange_coefficients(tau).into_iter().map(in_g1).collect(),
        g2_powers: (0..g2_powers).map(|power| in_g2(tau.pow([power]))).collect(),
        g1_powers: (0..size as u64).map(|power| in_g1(tau.pow([power]))).collect(),
    }
}

fn load(text: String) -> Result<(Arc<Setup>, Committer)> {
    let setup = Arc::new(Setup::new(eip4844::read(&text.into_bytes())?)?);
    let committer = Committer::load(&HOST, setup.clone())?;
    committer.validate(&HOST).map(|()| (setup, committer))
}

pub(super) fn refusal<T>(result: Result<T>) -> Refusal {
    match result.map(drop) {
        Err(Error::Refused(refusal)) => refusal,
        other => panic!("a refusal was due, not {other:?}"),
    }
}

fn random_blob(rng: &mut StdRng, coefficients: usize) -> (DensePolynomial<Fr>, Vec<u8>) {
    let p = DensePolynomial::from_coefficients_vec((0..coefficients).map(|_| Fr::rand(rng)).collect());
    let blob = bit_reversed(&domain().fft(&p)).iter().flat_map(big_endian).collect();
    (p, blob)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn an_opening_is_the_quotient_at_tau(seed: u64, coefficients in 0..=SIZE, root in prop::option::of(0..SIZE)) {
        let mut rng = StdRng::seed_from_u64(seed);
        let (p, blob) = random_blob(&mut rng, coefficients);
        let z = root.map_or_else(|| Fr::rand(&mut rng), |index| domain().element(index));
        let opened = LOADED.1.open(&HOST, &blob, Some(&big_endian(&z)), None).unwrap();
        prop_assert_eq!(&opened.commitment, &in_g1(p.evaluate(&TAU)));
        prop_assert_eq!(opened.y, big_endian(&p.evaluate(&z)));
        prop_assert_eq!(opened.proof, in_g1((p.evaluate(&TAU) - p.evaluate(&z)) / (*TAU - z)));
        prop_assert_eq!(LOADED.1.commit(&HOST, &blob).unwrap().0, opened.commitment);
    }

    #[test]
    fn in_a_batch_each_opening_gets_its_own_verdict(seed: u64, errors in prop::collection::vec(-1..=1i8, 1..8)) {
        let mut rng = StdRng::seed_from_u64(seed);
        let [at_tau, z, y] = [(); 3].map(|()| Fr::rand(&mut rng));
        let commitment = in_g1(at_tau);
        let proof = in_g1((at_tau - y) / (*TAU - z));
        // Errors of 1 and −1 would cancel if their weights were equal.
        let claims = errors.iter().map(|&error| {
            let statement = Statement::Evaluation { z: &big_endian(&z), y: &big_endian(&(y + Fr::from(error))), proof: &proof };
            LOADED.0.claim_of(&HOST, Opening { commitment: &commitment, statement }, &KnownPoints::default()).unwrap()
        });
        let verdicts = claim::check(&HOST, &Vec::from_iter(claims)).unwrap();
        prop_assert_eq!(verdicts.valid, Vec::from_iter(errors.iter().map(|&error| error == 0)));
    }

    #[test]
    fn a_setup_with_any_point_replaced_is_refused(list in 0..3, at: Index, seed: u64) {
        let mut file = FILE.clone();
        let other = Fr::rand(&mut StdRng::seed_from_u64(seed));
        match list {
            0 => *at.get_mut(&mut file.lagrange) = in_g1(other),
            1 => *at.get_mut(&mut file.g2_powers) = in_g2(other),
            _ => *at.get_mut(&mut file.g1_powers) = in_g1(other),
        }
        prop_assert_eq!(refusal(load(to_text(&file))).reason, Reason::KeyInvalid);
    }

    #[test]
    fn a_cut_setup_is_called_truncated(at: Index) {
        let text = to_text(&FILE);
        let older = to_text(&CompressedSetup { g1_powers: Vec::new(), ..FILE.clone() });
        let kept = text[..200 + at.index(text.len() - 201)].trim_end();
        prop_assume!(kept != older.trim_end());
        prop_assert_eq!(refusal(load(kept.into())).reason, Reason::Truncated);
    }
}

#[test]
fn lagrange_points_that_keep_their_sum_or_their_ratios_are_refused() {
    let doubled = domain().evaluate_all_lagrange_coefficients(*TAU).into_iter().map(|x| in_g1(x.double()));
    for lagrange in [bit_reversed(&FILE.lagrange), doubled.collect(), FILE.g1_powers.clone()] {
        let refusal = refusal(load(to_text(&CompressedSetup { lagrange, ..FILE.clone() })));
        assert!(refusal.message.contains("not the Lagrange points"), "{refusal}");
    }
}

#[test]
fn a_secret_that_anyone_could_guess_is_refused() {
    let cube_root = ((-Fr::from(3)).sqrt().unwrap() - Fr::ONE) / Fr::from(2);
    for tau in [0, 1, -1, 2, 1337, -1337].map(Fr::from).into_iter().chain([domain().element(3), cube_root]) {
        let refusal = refusal(load(to_text(&file_of(tau))));
        assert!(
            refusal.reason == Reason::KeyInvalid && refusal.message.contains("secret"),
            "{tau}: {refusal}"
        );
    }
}

#[test]
fn a_point_outside_the_subgroup_is_named_but_does_not_hinder_verifying() {
    // (0, 2) has order 3.
    let mut outside = [0; 48];
    outside[0] = 0x80;
    let mut file = FILE.clone();
    file.lagrange[5] = outside;
    assert!(Setup::new(file.clone()).is_ok());
    let refusal = refusal(load(to_text(&file)));
    assert_eq!(refusal.reason, Reason::NotInSubgroup);
    assert!(refusal.message.starts_with("Lagrange point 5 "), "{refusal}");
}

#[test]
fn counts_must_suit_the_points() {
    for (counts, reason) in [
        ("4096\n4", Reason::Truncated),
        ("8\n4", Reason::Malformed),
        ("12\n4", Reason::Malformed),
        ("16\n1", Reason::Malformed),
        ("18446744073709551615\n4", Reason::LimitExceeded),
        ("16\n-4", Reason::WrongFileKind),
    ] {
        assert_eq!(refusal(load(to_text(&FILE).replacen("16\n4", counts, 1))).reason, reason, "{counts}");
    }
}

/// Gives the generator for so many sums, and is then found out.
struct Liar(AtomicUsize);

impl Audit for Liar {
    fn audit(&self, _: &Cancel) -> Result<Finding, EngineError> {
        Ok(Finding::Wrong)
    }
}

impl Engine for Liar {
    fn submit(&self, program: Program, cancel: &Cancel) -> Pending {
        let mut outcome = HOST.cpu.submit(program, cancel).wait().unwrap();
        if let Some(left) = self.0.load(Ordering::Relaxed).checked_sub(1) {
            self.0.store(left, Ordering::Relaxed);
            outcome.outputs[0] = Data::new(vec![G1::<Bls12_381>::generator()]);
            outcome.report.audits.push(Arc::new(Self(0.into())));
        }
        Pending::new(|| Ok(outcome))
    }
}

#[test]
fn a_wrong_proof_never_leaves_and_the_right_party_is_blamed() {
    let (_, committer) = &*LOADED;
    let (_, blob) = random_blob(&mut StdRng::seed_from_u64(1), SIZE);
    let right = committer.open(&HOST, &blob, None, None).unwrap();
    let lying = |lies: usize| Host { engine: Arc::new(Liar(lies.into())), ..HOST.clone() };
    for commitment in [None, Some(&right.commitment[..])] {
        assert_eq!(committer.open(&lying(1), &blob, None, commitment).unwrap().proof, right.proof);
        assert!(matches!(committer.open(&lying(100), &blob, None, commitment), Err(Error::Engine(_))));
    }
    let refusal = refusal(committer.open(&HOST, &blob, None, Some(&in_g1(Fr::ONE))));
    assert_eq!((refusal.reason, refusal.input), (Reason::InputMismatch, "commitment"));
}
