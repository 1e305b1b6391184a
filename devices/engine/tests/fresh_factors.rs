//! Programs with fresh factors, on the reference and on a device that keeps an earlier result.

use ark_ec::{AffineRepr, CurveGroup};
use ark_ff::One;
use proverd_algebra::{G1, G2, PairingCurve, with_curve};
use proverd_engine::*;

/// A product that is 1 if `claimed` is 6. It has a sum in each group, two Miller loops, and one of those as an output.
fn equation<E: PairingCurve>(claimed: u64) -> Program {
    let g1 = G1::<E>::generator();
    let g2 = G2::<E>::generator();
    let mut program = ProgramBuilder::<E>::default();
    let bases = program.resident(&Vector::<E, InG1>::new(vec![g1, (g1 + g1).into_affine()]));
    let scalars = program.input::<Scalars>(vec![claimed.into(), 2u8.into()]);
    let left = program.msm(bases, scalars);
    let left = program.prepared_pairs(left, &Vector::new(vec![g2]));
    let first = program.miller_loop([left]);

    let bases = program.input::<InG2>(vec![g2]);
    let scalars = program.input::<Scalars>(vec![10u8.into()]);
    let right = program.msm(bases, scalars);
    let minus_one = program.input::<InG1>(vec![-g1]);
    let second = program.miller_loop([program.pairs(minus_one, right)]);

    let product = program.product(&[first, second]);
    let value = program.final_exponentiation(product);
    program.output(value);
    program.output(first);
    program.finish()
}

/// The value of one step, as an input.
fn result_of(program: &Program, id: BufferId) -> Step {
    let alone = Program::from_parts(program.curve(), program.steps().to_vec(), vec![id]).unwrap();
    Step { op: Op::Input(reference::run(&alone).remove(0)), ..program.steps()[id].clone() }
}

fn is_one<E: PairingCurve>(outputs: &[Data]) -> bool {
    outputs[0].values::<E::Fq12>()[0].is_one()
}

#[test]
fn the_factors_leave_no_trace() {
    for (curve, claimed) in Curve::ALL.into_iter().flat_map(|curve| [(curve, 6), (curve, 7)]) {
        let program = with_curve!(curve, E => equation::<E>(claimed));
        let (sent, factors) = program.with_fresh_factors().unwrap();
        let mut outputs = reference::run(&sent);
        assert!(!reference::matches(&program, &outputs));
        factors.remove_from(&mut outputs);
        assert!(reference::matches(&program, &outputs));
        assert_eq!(with_curve!(curve, E => is_one::<E>(&outputs)), claimed == 6);
    }
}

#[test]
fn no_result_of_an_earlier_run_passes() {
    type E = proverd_algebra::Bn254;
    let (earlier, _) = equation::<E>(6).with_fresh_factors().unwrap();
    let computed = (0..earlier.steps().len()).filter(|&id| earlier.steps()[id].operator().is_some());
    assert_eq!(computed.clone().count(), 6);
    for (stale, claimed) in computed.flat_map(|id| [(id, 6), (id, 7)]) {
        let (sent, factors) = equation::<E>(claimed).with_fresh_factors().unwrap();
        let (mut steps, outputs) = sent.into_parts();
        steps[stale] = result_of(&earlier, stale);
        let mut outputs = reference::run(&Program::from_parts(E::CURVE, steps, outputs).unwrap());
        factors.remove_from(&mut outputs);
        assert!(!is_one::<E>(&outputs), "step {stale}");
    }
}

#[test]
fn a_program_without_pairings_is_left_alone() {
    assert!(benchmark::program(Operator::MsmG1, Curve::Bn254, 2).unwrap().with_fresh_factors().is_none());
}
