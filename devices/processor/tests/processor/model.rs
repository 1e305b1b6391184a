//! The cycle model against the RTL's counter. `--nocapture` shows the figures.

use crate::common::{cycles, run_checked, simulator};
use ark_ff::{FftField, UniformRand};
use proverd_algebra::{Bls12_381, Bn254, PairingCurve, with_curve};
use proverd_engine::{
    Curve, Direction, Domain, InFq12, InG1, InG2, Operator, PointElement, Program, ProgramBuilder, Scalars,
    benchmark,
    conformance::{random_points, random_scalars},
};
use proverd_processor::{Processor, model};
use rand::{SeedableRng, rngs::StdRng};

type Fr = <Bls12_381 as PairingCurve>::Fr;

fn agree(programs: impl IntoIterator<Item = (String, Program)>) {
    let device = Processor::new(simulator(0));
    let errors = programs.into_iter().filter_map(|(name, program)| {
        let (counted, modelled) = (cycles(&run_checked(&device, &program)), model::cycles(&program));
        let error = modelled as f64 / counted as f64 - 1.0;
        println!("{name}: {counted} simulated, {modelled} modelled, {:+.1}%", 100.0 * error);
        (error.abs() > 0.05).then_some(name)
    });
    assert_eq!(errors.collect::<Vec<_>>(), [""; 0]);
}

fn on_scalars(
    name: &str,
    len: usize,
    step: impl Fn(
        &mut ProgramBuilder<Bls12_381>,
        proverd_engine::Buffer<Scalars>,
    ) -> proverd_engine::Buffer<Scalars>,
) -> (String, Program) {
    let mut program = ProgramBuilder::default();
    let values = program.input::<Scalars>(random_scalars(len, &mut StdRng::seed_from_u64(1)));
    let result = step(&mut program, values);
    program.output(result);
    (format!("{name} of {len}"), program.finish())
}

fn ntt(log_len: u32) -> (String, Program) {
    let domain = Domain::plain(log_len, Fr::get_root_of_unity(1 << log_len).unwrap()).unwrap();
    on_scalars("NTT", 1 << log_len, |program, values| program.ntt(values, &domain, Direction::Forward))
}

fn inverse_coset_ntt(log_len: u32) -> (String, Program) {
    let domain = Domain::odd_coset(log_len, Fr::get_root_of_unity(2 << log_len).unwrap()).unwrap();
    on_scalars("inverse coset NTT", 1 << log_len, |program, values| {
        program.ntt(values, &domain, Direction::Inverse)
    })
}

fn msm_in<E: PairingCurve, K: PointElement<E>>(log_len: u32) -> (String, Program) {
    let (mut program, rng) = (ProgramBuilder::<E>::default(), &mut StdRng::seed_from_u64(1));
    let bases = program.input::<K>(random_points(1 << log_len, rng));
    let scalars = program.input::<Scalars>(random_scalars(1 << log_len, rng));
    let sum = program.msm(bases, scalars);
    program.output(sum);
    (format!("{} {:?} MSM of 2^{log_len}", E::CURVE, K::KIND), program.finish())
}

fn msms(curve: Curve, log_len: u32) -> [(String, Program); 2] {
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
            on_scalars("scaling", len, |program, values| {
                program.scale(values, Fr::rand(&mut StdRng::seed_from_u64(2)))
            }),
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

#[test]
fn pairings() {
    let pairing = |curve, log_len: u32| {
        (
            format!("{curve} pairing of 2^{log_len}"),
            benchmark::program(Operator::Pairing, curve, log_len).unwrap(),
        )
    };
    let mut program = ProgramBuilder::<Bls12_381>::default();
    let values = program.input::<InFq12>(random_scalars(20, &mut StdRng::seed_from_u64(1)));
    let product = program.product(&[values]);
    program.output(product);
    let pairings = Curve::ALL.into_iter().flat_map(|curve| [0, 4].map(|log_len| pairing(curve, log_len)));
    agree(pairings.chain([pairing(Curve::Bls12_381, 5), ("product of 20".into(), program.finish())]));
}

#[test]
#[ignore = "takes long"]
fn large_sizes() {
    let sums = [(Curve::Bls12_381, [10, 12]), (Curve::Bn254, [12, 13]), (Curve::Bls12_377, [11, 14])];
    let sums =
        sums.into_iter().flat_map(|(curve, sizes)| sizes.map(|log_len| msms(curve, log_len))).flatten();
    agree(
        [16, 18, 20]
            .map(ntt)
            .into_iter()
            .chain(sums)
            .chain([msm_in::<Bls12_381, InG1>(16), msm_in::<Bn254, InG1>(16)]),
    );
    let (name, too_long_to_simulate) = msm_in::<Bls12_381, InG1>(20);
    println!("{name}: {} modelled", model::cycles(&too_long_to_simulate));
}
