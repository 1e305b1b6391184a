//! MSMs whose terms mostly add nothing, as those of real proofs do. `--nocapture` shows the figures.

use std::sync::atomic::Ordering::SeqCst;

use ark_ff::{Field, UniformRand};
use proverd_algebra::{Bls12_381, Bn254, PairingCurve};
use proverd_engine::{InG1, InG2, PointElement, ProgramBuilder, Scalars, Vector, random::random_scalars};
use proverd_processor::{Processor, model};

use crate::common::{
    cycles, run_checked, seeded, simulator,
    sums::{bits_after, key_with_holes, secret_sum},
    watched::Watched,
};

#[test]
fn scalars_on_each_side_of_every_limit_are_summed() {
    type Fr = <Bn254 as PairingCurve>::Fr;
    let device = Processor::new(simulator(1));
    let key = key_with_holes::<Bn254, InG1>(600);
    for (round, width) in [1, 8, 16, 32, 64, 128].into_iter().enumerate() {
        let limit = Fr::from(2u8).pow([width]);
        let mut scalars = vec![limit - Fr::ONE; key.len()];
        scalars[..8].fill(limit);
        scalars[8..16].fill(if round < 2 { -Fr::ONE } else { limit * Fr::from(1000u16) });
        run_checked(&device, &secret_sum(&key, round % 3 != 2, &Vector::new(scalars)));
    }
}

#[test]
fn a_witness_of_bits_with_some_long_values_takes_a_part_of_the_cycles() {
    fn check<E: PairingCurve, K: PointElement<E>>(len: usize) {
        let long: Vec<_> = (0..10).map(|seed| E::Fr::rand(&mut seeded(seed))).collect();
        let program = secret_sum(&key_with_holes::<E, K>(len), true, &Vector::new(bits_after(&long, len)));
        let counted = cycles(&run_checked(&Processor::new(simulator(0)), &program));
        let if_dense = model::cycles(&program);
        println!(
            "{} {:?} MSM of {len}: {counted} simulated, and {if_dense} modelled if dense",
            E::CURVE,
            K::KIND
        );
        assert!(counted < if_dense * 2 / 5);
    }
    check::<Bn254, InG2>(2048);
    check::<Bls12_381, InG1>(4096);
}

#[test]
fn a_keys_points_at_infinity_stay_on_the_host() {
    const LEN: usize = 1 << 15;
    let board = Watched::new(0, 1 << 24);
    let device = Processor::new(board.clone());
    let key = key_with_holes::<Bn254, InG1>(LEN);
    let program = secret_sum(&key, true, &Vector::new(bits_after(&[], LEN)));
    run_checked(&device, &program);
    // All scalars, half of the points, and some room for the programs. Zeros for the wiping would not fit in that.
    assert!((board.bytes_written.load(SeqCst) as usize) < 32 * LEN + 64 * LEN * 6 / 10);
}

#[test]
fn a_key_serves_a_lone_sum_and_a_longer_program_in_turn() {
    let device = Processor::new(simulator(0));
    let key = key_with_holes::<Bn254, InG1>(40);
    let scalars = random_scalars(key.len(), &mut seeded(3));
    let mut longer = ProgramBuilder::<Bn254>::default();
    let bases = longer.resident(&key);
    let values = longer.input::<Scalars>(scalars.clone());
    let doubled = longer.add(values, values);
    let total = longer.msm(bases, doubled);
    longer.output(total);
    for program in [secret_sum(&key, true, &Vector::new(scalars)), longer.finish()].iter().cycle().take(3) {
        run_checked(&device, program);
    }
}
