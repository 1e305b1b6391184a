//! The reference against the definitions, and the suite against a device that is wrong.

use std::time::Duration;

use ark_ff::{FftField, Field};
use proverd_algebra::{Bls12_381, Bn254, PairingCurve};
use proverd_engine::{random::random_scalars, *};
use rand::{SeedableRng, rngs::StdRng};

#[test]
fn the_ntt_evaluates_at_the_odd_powers_of_the_given_root() {
    type F = <Bls12_381 as PairingCurve>::Fr;
    let root = F::get_root_of_unity(128).unwrap().pow([5]);
    let coefficients: Vec<F> = random_scalars(64, &mut StdRng::seed_from_u64(1));
    let domain = Domain::<Bls12_381>::odd_coset(6, root).unwrap();
    let mut program = ProgramBuilder::default();
    let input = program.input::<Scalars>(coefficients.clone());
    let values = program.ntt(input, &domain, Direction::Forward);
    let back = program.ntt(values, &domain, Direction::Inverse);
    program.output(values);
    program.output(back);
    let outputs = reference::run(&program.finish());

    let horner = |x: F| coefficients.iter().rev().fold(F::from(0), |sum, c| sum * x + c);
    let expected: Vec<F> = (0..64).map(|i| horner(root.pow([2 * i + 1]))).collect();
    assert_eq!(outputs[0].values::<F>(), expected);
    assert_eq!(outputs[1].values::<F>(), coefficients);
}

#[test]
fn a_domain_needs_a_root_of_exactly_its_order() {
    let root = <Bn254 as PairingCurve>::Fr::get_root_of_unity(16).unwrap();
    let accepted: Vec<u32> = (0..70).filter(|&log| Domain::<Bn254>::plain(log, root).is_some()).collect();
    assert_eq!(accepted, [4]);
    assert!(Domain::<Bn254>::odd_coset(3, root).is_some() && Domain::<Bn254>::odd_coset(4, root).is_none());
}

/// Right in everything but the order of its outputs.
struct Shuffler;

impl Engine for Shuffler {
    fn submit(&self, program: Program, cancel: &Cancel) -> Pending {
        let cancel = cancel.clone();
        Pending::new(move || {
            cancel.check()?;
            let mut outputs = reference::run(&program);
            outputs.rotate_left(1);
            let ran = Ran::all_on(DeviceKind::Rtl, &program);
            Ok(Outcome { outputs, report: Report::of(ran) })
        })
    }
}

impl Device for Shuffler {
    fn info(&self) -> DeviceInfo {
        DeviceInfo { kind: DeviceKind::Rtl, description: String::new(), memory_bytes: None }
    }

    fn supports(&self, curve: Curve, operator: Operator) -> bool {
        curve == Curve::Bn254 && matches!(operator, Operator::Ntt | Operator::Vector)
    }

    fn cost(&self, _: &Program) -> Duration {
        Duration::ZERO
    }
}

#[test]
fn the_suite_names_what_a_device_gets_wrong() {
    let failures = conformance::check(&Shuffler, 3).unwrap_err();
    assert!(failures.contains(&"bn254 NTT of 2^3: wrong result".to_string()), "{failures:?}");
    assert!(failures.iter().all(|failure| failure.starts_with("bn254") && !failure.contains("MSM")));
}
