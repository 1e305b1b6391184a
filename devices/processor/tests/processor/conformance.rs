//! The RTL against the reference, with a memory that stalls at random.

use ark_ff::{AdditiveGroup, FftField, Field, UniformRand};
use num_bigint::BigUint;
use proverd_algebra::{Bls12_377, Bls12_381, Bn254, PairingCurve, with_curve};
use proverd_engine::{
    Curve, Direction, Domain, InFq12, InG1, InG2, PointElement, ProgramBuilder, Scalars,
    conformance::check_curves,
    random::{random_points, random_scalars},
};
use proverd_processor::Processor;
use rand::{Rng, rngs::StdRng};

use crate::common::{run_checked, seeded, simulator};

fn conforms(curve: Curve, max_log_len: u32) {
    let device = Processor::new(simulator(curve as u64 + 1));
    let transforms = max_log_len as usize + 1;
    let vectors = 6;
    // Each group has 45 patterns at 6 lengths, a commitment and a secret product.
    let in_groups = 2 * (45 * 6 + 2);
    let pairings = 21;
    // BLS12-381 also has Jubjub, three secret pairings and two maps.
    let own = if curve == Curve::Bls12_381 { 6 } else { 0 };
    let cases = transforms + vectors + in_groups + pairings + own;
    assert_eq!(check_curves(&device, &[curve], max_log_len), Ok(cases));
}

#[test]
#[ignore = "takes long"]
fn the_whole_suite_on_every_curve() {
    for curve in Curve::ALL {
        conforms(curve, 9);
    }
}

/// The kinds of transform: whether it is on the odd coset, and its direction.
const KINDS: [(bool, Direction); 4] = [
    (true, Direction::Forward),
    (true, Direction::Inverse),
    (false, Direction::Forward),
    (false, Direction::Inverse),
];

fn transforms<E: PairingCurve>(log_len: u32, kinds: &[(bool, Direction)]) {
    let rng = &mut seeded(log_len.into());
    let root = E::Fr::get_root_of_unity(2 << log_len).unwrap().pow([rng.r#gen::<u64>() | 1]);
    let mut program = ProgramBuilder::<E>::default();
    let values = program.input::<Scalars>(random_scalars(1 << log_len, rng));
    for &(on_coset, direction) in kinds {
        let domain =
            if on_coset { Domain::odd_coset(log_len, root) } else { Domain::plain(log_len, root.square()) };
        let transformed = program.ntt(values, &domain.unwrap(), direction);
        program.output(transformed);
    }
    run_checked(&Processor::new(simulator(log_len.into())), &program.finish());
}

#[test]
fn transforms_of_one_two_and_three_passes() {
    for log_len in [6, 9, 12] {
        transforms::<Bn254>(log_len, &KINDS);
        transforms::<Bls12_381>(log_len + 1, &KINDS);
        transforms::<Bls12_377>(log_len + 2, &KINDS);
    }
    transforms::<Bls12_381>(17, &KINDS[..2]);
}

#[test]
#[ignore = "takes long"]
fn transforms_up_to_a_million_values() {
    for log_len in 15..=19 {
        transforms::<Bn254>(log_len, &KINDS);
    }
    transforms::<Bls12_381>(20, &KINDS[..2]);
}

#[test]
#[ignore = "takes long"]
fn a_transform_of_four_passes() {
    transforms::<Bn254>(25, &KINDS[1..2]);
}

/// Checks an MSM of these scalars over random points. A test of the model holds these lengths to their windows.
fn check_sum<E: PairingCurve, K: PointElement<E>>(scalars: Vec<E::Fr>, rng: &mut StdRng) {
    let len = scalars.len();
    let mut program = ProgramBuilder::<E>::default();
    let bases = program.input::<K>(random_points(len, rng));
    let scalars = program.input::<Scalars>(scalars);
    // The host would drop the zeros of an input. It leaves alone what the device has made.
    let scalars = program.slice(scalars, 0..len);
    let sum = program.msm(bases, scalars);
    program.output(sum);
    run_checked(&Processor::new(simulator(len as u64)), &program.finish());
}

/// The length alone sets the windows, so the scalars are mostly zeros, which take little time.
fn sparse_sum<E: PairingCurve, K: PointElement<E>>(len: usize) {
    let rng = &mut seeded(1);
    let mut scalars = vec![E::Fr::ZERO; len];
    for value in [-E::Fr::ONE].into_iter().chain(random_scalars(400, rng)) {
        scalars[rng.gen_range(0..len)] = value;
    }
    check_sum::<E, K>(scalars, rng);
}

#[test]
fn sums_with_the_widest_windows() {
    sparse_sum::<Bls12_381, InG1>(9_000);
    sparse_sum::<Bn254, InG1>(20_000);
}

#[test]
#[ignore = "takes long"]
fn sums_with_the_widest_windows_in_the_other_groups() {
    sparse_sum::<Bls12_377, InG1>(20_000);
    sparse_sum::<Bls12_381, InG2>(20_000);
    sparse_sum::<Bn254, InG2>(20_000);
}

/// The second number is the width of the windows, and 7 leaves the top pass an odd number. All the digits of a term lie in
/// every other window, so one lane idles while the other falls behind or holds it up.
#[test]
fn sums_that_load_the_lanes_unevenly() {
    type Fr = <Bn254 as PairingCurve>::Fr;
    const TERMS_PER_LANE: usize = 80;

    fn check<K: PointElement<Bn254>>(len: usize, window_bits: usize) {
        let rng = &mut seeded(1);
        let mut scalars = vec![Fr::ZERO; len];
        for (index, scalar) in scalars.iter_mut().enumerate().take(2 * TERMS_PER_LANE) {
            let lane = index / TERMS_PER_LANE;
            for window in (lane..253 / window_bits).step_by(2) {
                let digit = BigUint::from(rng.gen_range(1..1u32 << (window_bits - 1)));
                *scalar += Fr::from(digit << (window * window_bits));
            }
        }
        scalars[len - 1] = -Fr::ONE;
        check_sum::<Bn254, K>(scalars, rng);
    }
    check::<InG1>(170, 7);
    check::<InG1>(4_000, 10);
    check::<InG2>(170, 7);
}

#[test]
fn final_exponentiations_of_values_that_no_miller_loop_gives() {
    fn check<E: PairingCurve>() {
        let mut program = ProgramBuilder::<E>::default();
        let rng = &mut seeded(1);
        let values =
            program.input::<InFq12>(vec![E::Fq12::ZERO, E::Fq12::ONE, -E::Fq12::ONE, E::Fq12::rand(rng)]);
        let powers = program.final_exponentiation(values);
        let product = program.product(&[values]);
        for buffer in [powers, product, values] {
            program.output(buffer);
        }
        run_checked(&Processor::new(simulator(1)), &program.finish());
    }
    for curve in Curve::ALL {
        with_curve!(curve, E => check::<E>());
    }
}

#[test]
fn a_sum_can_be_the_base_of_another() {
    let mut program = ProgramBuilder::<Bls12_381>::default();
    let rng = &mut seeded(1);
    let base = program.input::<InG1>(random_points(1, rng));
    let scalar = program.input(random_scalars(1, rng));
    let first = program.msm(base, scalar);
    let second = program.msm(first, scalar);
    program.output(first);
    program.output(second);
    run_checked(&Processor::new(simulator(1)), &program.finish());
}

#[test]
fn vectors_around_the_edges_of_tiles() {
    let device = Processor::new(simulator(9));
    let rng = &mut seeded(1);
    for len in [1023, 1024, 1025, 2047, 2048, 2049, 6145, 9000] {
        let mut program = ProgramBuilder::<Bls12_381>::default();
        let a = program.input::<Scalars>(random_scalars(len, rng));
        let b = program.input::<Scalars>(random_scalars(len, rng));
        let results = [
            program.add(a, b),
            program.sub(a, b),
            program.mul(a, b),
            program.scale(a, UniformRand::rand(rng)),
            program.pad(a, 2 * len + 1),
            program.slice(a, 1..len),
            program.rotate_left(a, 1),
            program.rotate_left(a, rng.gen_range(0..len)),
        ];
        for result in results {
            program.output(result);
        }
        run_checked(&device, &program.finish());
    }
}
