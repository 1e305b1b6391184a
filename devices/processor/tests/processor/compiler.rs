//! The compiler's output under its interpreter, against arkworks.

use ark_ec::pairing::Pairing;
use ark_ff::{CyclotomicMultSubgroup, Field, UniformRand};
use proptest::{prelude::*, test_runner::RngSeed};
use proverd_algebra::{Bls12_381, Curve, PairingCurve, with_curve};
use proverd_engine::random::random_points;
use proverd_processor::{
    compiler::{
        CompileError, Hazard, Interpreter, Microcode, Routine, Settings, constants, entries, listing,
        plan::{ACCUMULATOR, Call, FACTOR},
    },
    isa::{MICROCODE_WORDS, Micro, Operation, Space, Unit},
};

use crate::common::seeded;

#[test]
fn products_of_pairings() {
    for curve in Curve::ALL {
        for count in [0, 1, 2, 16, 17] {
            Microcode::of(curve).check(curve, count).unwrap();
        }
        assert!(Microcode::of(curve).words().count() <= MICROCODE_WORDS as usize);
        assert!(with_curve!(curve, E => constants::<E>().len()) <= ACCUMULATOR as usize);
    }
}

#[test]
fn the_check_finds_a_wrong_instruction_and_a_lost_pause() {
    let check_with = |change: fn(&mut Micro)| {
        let settings = Settings { trials: 1, ..Settings::default() };
        let mut microcode = Microcode::compile(Curve::Bls12_381, settings).unwrap();
        let (_, code) =
            microcode.routines.iter_mut().find(|(routine, _)| *routine == Routine::Multiply).unwrap();
        change(code.last_mut().unwrap());
        microcode.check(Curve::Bls12_381, 1)
    };
    assert!(matches!(
        check_with(|micro| micro.operation = Operation::Negate),
        Err(CompileError::WrongResult)
    ));
    assert!(matches!(check_with(|micro| micro.pause -= 1), Err(CompileError::Hazard(Hazard::EndsEarly))));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_pipeline_and_seed_give_the_same_pairing(
        curve in 0..3usize, multiplier_latency in 1..40u32, adder_latency in 1..4u32, forwards: bool, seed: u64,
    ) {
        let settings = Settings { multiplier_latency, adder_latency, forwards, trials: 20, seed };
        let microcode = Microcode::compile(Curve::ALL[curve], settings).unwrap();
        microcode.check(Curve::ALL[curve], 2).unwrap();
    }
}

#[test]
fn routines_on_fp12_may_overwrite_their_operands() {
    fn check<E: PairingCurve>() {
        let rng = &mut seeded(1);
        let a = E::Fq12::rand(rng);
        let b = E::Fq12::rand(rng);
        let p = random_points::<E::G1>(1, rng)[0];
        let q = random_points::<E::G2>(1, rng)[0];
        let unitary = E::Ark::pairing(p, q).0;
        let zero = E::Fq12::default();
        for (routine, value, [first, second], expected) in [
            (Routine::Multiply, a, [ACCUMULATOR, FACTOR], a * b),
            (Routine::Multiply, a, [FACTOR, ACCUMULATOR], a * b),
            (Routine::Multiply, a, [ACCUMULATOR; 2], a.square()),
            (Routine::MultiplyByConjugate, a, [FACTOR, ACCUMULATOR], b * a.frobenius_map(6)),
            (Routine::Conjugate, a, [ACCUMULATOR; 2], a.frobenius_map(6)),
            (Routine::Frobenius, a, [ACCUMULATOR; 2], a.frobenius_map(1)),
            (Routine::Invert, a, [ACCUMULATOR; 2], a.inverse().unwrap()),
            (Routine::Invert, zero, [ACCUMULATOR; 2], zero),
            (Routine::CyclotomicSquare, unitary, [ACCUMULATOR; 2], unitary.cyclotomic_square()),
        ] {
            let mut interpreter = Interpreter::new(Settings::default());
            interpreter.load(0, constants::<E>());
            interpreter.load(ACCUMULATOR, [value, b].iter().flat_map(entries::of_fq12::<E>));
            let call = Call::once(routine, [ACCUMULATOR, first, second]);
            interpreter.run(Microcode::of(E::CURVE), &[call]).unwrap();
            assert_eq!(interpreter.accumulator::<E>(), Ok(expected), "{routine:?}");
        }
    }
    for curve in Curve::ALL {
        with_curve!(curve, E => check::<E>());
    }
}

/// An instruction whose two operands are the same, and whose result is the first entry of its space.
fn micro(operation: Operation, (space, index): (Space, u32), result_space: Space, pause: u32) -> Micro {
    Micro {
        operation,
        left_space: space,
        left: index,
        right_space: space,
        right: index,
        result_space,
        result: 0,
        pause,
        is_last: false,
    }
}

#[test]
fn the_interpreter_finds_each_hazard_and_not_a_cycle_sooner() {
    use Operation::{Add, Divide, Multiply};

    let one = (Space::Constant, 1);
    let stored = (Space::Bank0, 0);
    let product = |is_late| (Space::Bypass, Unit::Multiplier.tap(is_late));
    // For each of the pauses between two instructions, the hazard that the interpreter finds.
    let outcomes = |first, pauses: &[u32], second, operand, last_pause| {
        let run = |&pause| {
            let code =
                [micro(first, one, Space::Bank0, pause), micro(second, operand, Space::Bank0, last_pause)];
            let mut interpreter = Interpreter::new(Settings::default());
            interpreter.load(0, constants::<Bls12_381>());
            interpreter.routine(&code, [0; 3]).err()
        };
        pauses.iter().map(run).collect::<Vec<_>>()
    };
    let missed = Some(Hazard::NothingToForward);
    assert_eq!(outcomes(Multiply, &[28, 29], Add, stored, 30), [Some(Hazard::Unwritten), None]);
    assert_eq!(outcomes(Multiply, &[26, 27, 28], Add, product(false), 30), [missed, None, missed]);
    assert_eq!(outcomes(Multiply, &[27, 28, 29], Add, product(true), 30), [missed, None, missed]);
    assert_eq!(outcomes(Multiply, &[23, 24, 25], Add, one, 30), [None, Some(Hazard::WriteConflict), None]);
    assert_eq!(outcomes(Divide, &[3071, 3072], Divide, one, 4000), [Some(Hazard::DividerBusy), None]);
    assert_eq!(outcomes(Multiply, &[25, 26], Multiply, one, 28), [Some(Hazard::EndsEarly); 2]);
    assert_eq!(outcomes(Multiply, &[0], Multiply, one, 29), [None]);
}

#[test]
fn the_listing_shows_cycles_and_forwarding() {
    let code = [
        micro(Operation::Multiply, (Space::First, 2), Space::Bypass, 22),
        micro(Operation::Negate, (Space::Bypass, Unit::Multiplier.tap(true)), Space::Result, 2),
    ];
    assert_eq!(
        listing(&code),
        "    0          _ = multiply first[2], first[2]\n   23  result[0] = negate multiplier'\n"
    );
}
