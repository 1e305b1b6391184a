//! The cycle model against the RTL's counter. `--nocapture` shows the figures.

use ark_ff::{FftField, UniformRand};
use proverd_algebra::{Bls12_381, Bn254, PairingCurve, with_curve};
use proverd_engine::{
    Buffer, Curve, Direction, Domain, InFq12, InG1, InG2, Operator, PointElement, Program, ProgramBuilder,
    Scalars, benchmark,
    random::{random_points, random_scalars},
};
use proverd_processor::{Processor, model};

use crate::common::{MODEL_TOLERANCE, cycles, model_error, run_checked, seeded, simulator};

type Fr = <Bls12_381 as PairingCurve>::Fr;

/// A program, with a name for the figures.
struct Case {
    name: String,
    program: Program,
}

/// Asserts that the model is near the RTL's count in each case. All run before any fails, so all figures are printed.
fn agree(cases: impl IntoIterator<Item = Case>) {
    let device = Processor::new(simulator(0));
    let mut disagreeing = Vec::new();
    for Case { name, program } in cases {
        let counted = cycles(&run_checked(&device, &program));
        let modelled = model::cycles(&program);
        let error = model_error(modelled, counted);
        println!("{name}: {counted} simulated, {modelled} modelled, {:+.1}%", 100.0 * error);
        if error.abs() > MODEL_TOLERANCE {
            disagreeing.push(name);
        }
    }
    assert!(disagreeing.is_empty(), "{disagreeing:?}");
}

fn on_scalars(
    name: &str,
    len: usize,
    step: impl Fn(&mut ProgramBuilder<Bls12_381>, Buffer<Scalars>) -> Buffer<Scalars>,
) -> Case {
    let mut program = ProgramBuilder::default();
    let values = program.input::<Scalars>(random_scalars(len, &mut seeded(1)));
    let result = step(&mut program, values);
    program.output(result);
    Case { name: format!("{name} of {len}"), program: program.finish() }
}

fn ntt(log_len: u32) -> Case {
    let domain = Domain::plain(log_len, Fr::get_root_of_unity(1 << log_len).unwrap()).unwrap();
    on_scalars("NTT", 1 << log_len, |program, values| program.ntt(values, &domain, Direction::Forward))
}

fn inverse_coset_ntt(log_len: u32) -> Case {
    let domain = Domain::odd_coset(log_len, Fr::get_root_of_unity(2 << log_len).unwrap()).unwrap();
    on_scalars("inverse coset NTT", 1 << log_len, |program, values| {
        program.ntt(values, &domain, Direction::Inverse)
    })
}

fn msm_in<E: PairingCurve, K: PointElement<E>>(log_len: u32) -> Case {
    let mut program = ProgramBuilder::<E>::default();
    let rng = &mut seeded(1);
    let bases = program.input::<K>(random_points(1 << log_len, rng));
    let scalars = program.input::<Scalars>(random_scalars(1 << log_len, rng));
    let sum = program.msm(bases, scalars);
    program.output(sum);
    let name = format!("{} {:?} MSM of 2^{log_len}", E::CURVE, K::KIND);
    Case { name, program: program.finish() }
}

fn msms(curve: Curve, log_len: u32) -> [Case; 2] {
    with_curve!(curve, E => [msm_in::<E, InG1>(log_len), msm_in::<E, InG2>(log_len)])
}

#[test]
fn transforms() {
    agree((0..=14).map(ntt).chain((1..=13).step_by(2).map(inverse_coset_ntt)));
}

#[test]
fn vectors() {
    agree([1, 100, 1024, 5000, 1 << 14].into_iter().flat_map(|len| {
        [
            on_scalars("product", len, |program, values| program.mul(values, values)),
            on_scalars("scaling", len, |program, values| program.scale(values, Fr::rand(&mut seeded(2)))),
            on_scalars("padding", len, |program, values| program.pad(values, 4 * len)),
            on_scalars("rotation", len, |program, values| program.rotate_left(values, len / 3)),
        ]
    }));
}

#[test]
fn sums() {
    agree((0..=9).flat_map(|log_len| msms(Curve::ALL[log_len as usize % 3], log_len)));
}

#[test]
fn sums_in_two_lanes() {
    agree([2, 4, 7, 10].into_iter().flat_map(|log_len| msms(Curve::Bn254, log_len)));
}

fn pairing(curve: Curve, log_len: u32) -> Case {
    let program = benchmark::program(Operator::Pairing, curve, log_len).unwrap();
    Case { name: format!("{curve} pairing of 2^{log_len}"), program }
}

fn product(len: usize) -> Case {
    let mut program = ProgramBuilder::<Bls12_381>::default();
    let values = program.input::<InFq12>(random_scalars(len, &mut seeded(1)));
    let product = program.product(&[values]);
    program.output(product);
    Case { name: format!("product of {len}"), program: program.finish() }
}

#[test]
fn pairings() {
    let mut cases = Vec::new();
    for curve in Curve::ALL {
        cases.extend([pairing(curve, 0), pairing(curve, 4)]);
    }
    cases.extend([pairing(Curve::Bls12_381, 5), product(20)]);
    agree(cases);
}

#[test]
#[ignore = "takes long"]
fn large_sizes() {
    let mut cases = Vec::from([16, 18, 20].map(ntt));
    for (curve, sizes) in
        [(Curve::Bls12_381, [10, 12]), (Curve::Bn254, [12, 13]), (Curve::Bls12_377, [11, 14])]
    {
        for log_len in sizes {
            cases.extend(msms(curve, log_len));
        }
    }
    cases.extend([msm_in::<Bls12_381, InG1>(16), msm_in::<Bn254, InG1>(16)]);
    agree(cases);

    // This one is too long to simulate.
    let Case { name, program } = msm_in::<Bls12_381, InG1>(20);
    println!("{name}: {} modelled", model::cycles(&program));
}
