//! MSMs that are padded to one count of cycles. `--nocapture` shows the figures.

use ark_ff::{Field, UniformRand};
use proverd_algebra::{Bls12_381, Bn254, PairingCurve};
use proverd_engine::{
    InG1, InG2, PointElement, Program, ProgramBuilder, Scalars, Trust,
    random::{random_points, random_scalars},
};
use proverd_processor::{
    Board, Countermeasures, Processor,
    assembler::Assembler,
    control,
    isa::{Instruction, Register},
    model,
    simulator::Simulator,
};
use rand::{Rng, rngs::StdRng};

use crate::common::{cycles, run_checked, run_code_at, seeded, simulator};

const PADDING: Countermeasures = Countermeasures { pads_msms: true, ..Countermeasures::USUAL };

fn sum<E: PairingCurve, K: PointElement<E>>(scalars: Vec<E::Fr>, needs: Trust) -> Program {
    let mut program = ProgramBuilder::<E>::default().needing(needs);
    let bases = program.input::<K>(random_points(scalars.len(), &mut seeded(1)));
    let scalars = program.input::<Scalars>(scalars);
    let sum = program.msm(bases, scalars);
    program.output(sum);
    program.finish()
}

/// Asserts that an MSM of this length takes the model's worst case, whatever its scalars.
pub fn is_padded<E: PairingCurve, K: PointElement<E>>(board: Simulator, cores: u32, len: usize) {
    let rng = &mut seeded(1);
    // A few values that recur make the most collisions in the buckets.
    let recurring = |values: usize, rng: &mut StdRng| {
        let values: Vec<E::Fr> = random_scalars(values, rng);
        Vec::from_iter((0..len).map(|_| values[rng.gen_range(0..values.len())]))
    };
    let patterns = [
        random_scalars(len, rng),
        vec![E::Fr::from(0u8); len],
        vec![-E::Fr::ONE; len],
        vec![E::Fr::rand(rng); len],
        recurring(7, rng),
    ];
    let device = Processor::with(board, PADDING);
    let programs = patterns.map(|scalars| sum::<E, K>(scalars, Trust::SECRETS));
    let counts = programs.each_ref().map(|program| cycles(&run_checked(&device, program)));
    let ceiling = model::cycles_with(&programs[0], cores, PADDING);
    let usual = model::cycles_on(&programs[0], cores);
    println!(
        "{} {:?} MSM of {len}: {counts:?} simulated, and {usual} modelled without padding",
        E::CURVE,
        K::KIND
    );
    assert_eq!(counts, [counts[0]; 5]);
    assert!((ceiling..ceiling + 12).contains(&counts[0]), "{ceiling}");
}

#[test]
fn a_padded_sum_takes_the_same_cycles_for_any_scalars() {
    is_padded::<Bls12_381, InG1>(simulator(0), 1, 200);
    is_padded::<Bn254, InG1>(simulator(1), 1, 300);
    is_padded::<Bls12_381, InG2>(simulator(2), 1, 3);
}

#[test]
#[ignore = "takes long"]
fn larger_sums_are_padded_too() {
    is_padded::<Bls12_381, InG1>(simulator(0), 1, 1 << 12);
    is_padded::<Bn254, InG1>(simulator(0), 1, 1 << 12);
    is_padded::<Bn254, InG2>(simulator(1), 1, 1 << 9);
}

#[test]
fn a_sum_with_no_secrets_is_not_padded() {
    let program = sum::<Bn254, InG1>(vec![1u8.into(); 4], Trust::TRUSTED);
    let cycles_with = |countermeasures| {
        let device = Processor::with(simulator(0), countermeasures);
        cycles(&run_checked(&device, &program))
    };
    assert_eq!(cycles_with(PADDING), cycles_with(Countermeasures::USUAL));
}

#[test]
fn a_program_that_is_late_stops_at_the_next_multiple() {
    let mut port = Simulator { memory_bytes: 1 << 20, ..simulator(1) }.open().unwrap();
    control::attach(&mut *port).unwrap();
    let counts = [2, 100, 200, 320, 480].map(|idle_turns| {
        let period = Register(0);
        let mut code = Assembler::default();
        code.set(period, 1000);
        code.repeat(idle_turns, |_| ());
        code.emit(Instruction::Pad { period });
        run_code_at(&mut *port, 0, &code.finish()).unwrap()
    });
    assert_eq!(counts.map(|count| count - counts[0]), [0, 0, 1000, 1000, 2000]);
}
