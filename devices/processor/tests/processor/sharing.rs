//! MSMs over one witness, as a proof submits them: it is sent once, and wiped however they end.

use std::{io, sync::atomic::Ordering::SeqCst};

use ark_ff::UniformRand;
use proverd_algebra::{Bn254, PairingCurve};
use proverd_engine::{
    Cancel, Engine, EngineError, InG1, InG2, Outcome, Program, Scalars, Vector, random::random_points,
    reference,
};
use proverd_processor::{
    Port, Processor,
    isa::{Csr, State},
};

use crate::common::{
    run_checked, seeded,
    sums::{bits_after, key_with_holes, secret_sum},
    watched::Watched,
};

const MEMORY_BYTES: usize = 1 << 23;

/// The three keys of a proof's MSMs over its witness.
struct Keys {
    a: Vector<Bn254, InG1>,
    b: Vector<Bn254, InG2>,
    l: Vector<Bn254, InG1>,
}

impl Keys {
    fn new(len: usize) -> Self {
        Self {
            a: key_with_holes(len),
            b: key_with_holes(len),
            l: Vector::new(random_points(len, &mut seeded(4))),
        }
    }

    /// The MSMs over a witness of bits, which starts with some long values.
    fn sums(&self, seed: u64, long_values: usize) -> [Program; 3] {
        let rng = &mut seeded(seed);
        let mut first: Vec<_> = (0..long_values).map(|_| <Bn254 as PairingCurve>::Fr::rand(rng)).collect();
        first.push((seed % 2).into());
        let witness = Vector::<Bn254, Scalars>::new(bits_after(&first, self.l.len()));
        [
            secret_sum(&self.b, true, &witness),
            secret_sum(&self.a, true, &witness),
            secret_sum(&self.l, true, &witness),
        ]
    }
}

/// Submits all the programs before it waits for any.
fn run_together(
    device: &dyn Engine,
    programs: &[Program],
    cancel: &Cancel,
) -> Vec<Result<Outcome, EngineError>> {
    let pending: Vec<_> = programs.iter().map(|program| device.submit(program.clone(), cancel)).collect();
    pending.into_iter().map(|pending| pending.wait()).collect()
}

fn check_together(device: &dyn Engine, programs: &[Program]) {
    for (program, outcome) in programs.iter().zip(run_together(device, programs, &Cancel::default())) {
        assert!(reference::matches(program, &outcome.unwrap().outputs));
    }
}

/// Whether the upper half of the memory, where all but the keys lie, holds only zeros.
fn is_wiped(board: &mut Watched) -> bool {
    let mut memory = vec![0; MEMORY_BYTES / 2];
    board.read_memory(MEMORY_BYTES as u64 / 2, &mut memory).unwrap();
    memory.iter().all(|&byte| byte == 0)
}

#[test]
fn a_witness_crosses_the_link_once_and_is_wiped() {
    const LEN: usize = 1 << 14;
    let mut board = Watched::new(0, MEMORY_BYTES as u64);
    let device = Processor::new(board.clone());
    let sums = Keys::new(LEN).sums(0, 0);
    check_together(&device, &sums);
    assert!(is_wiped(&mut board));

    // The keys are there now. Beside the witness, only masks, programs and the filler for wiping are sent.
    board.bytes_written.store(0, SeqCst);
    check_together(&device, &sums);
    let witnesses = board.bytes_written.load(SeqCst) as f64 / (32 * LEN) as f64;
    assert!((1.0..1.3).contains(&witnesses), "{witnesses}");
}

#[test]
fn the_sums_of_two_witnesses_may_be_submitted_in_any_order() {
    let mut board = Watched::new(2, MEMORY_BYTES as u64);
    let device = Processor::new(board.clone());
    let keys = Keys::new(700);
    let mixed: Vec<_> = keys.sums(0, 9).into_iter().zip(keys.sums(1, 0)).flat_map(<[_; 2]>::from).collect();
    check_together(&device, &mixed);
    assert!(is_wiped(&mut board));
}

#[test]
fn a_witness_is_wiped_if_its_sums_are_cancelled() {
    let mut board = Watched::new(0, MEMORY_BYTES as u64);
    let device = Processor::new(board.clone());
    let keys = Keys::new(700);
    run_checked(&device, &keys.sums(0, 0)[0]);

    let cancel = board.cancel_after(20);
    for outcome in run_together(&device, &keys.sums(0, 9), &cancel) {
        assert!(matches!(outcome, Err(EngineError::Cancelled(_))), "{outcome:?}");
    }
    assert!(is_wiped(&mut board));
    board.restore_waits();
    check_together(&device, &keys.sums(1, 0));
}

#[test]
fn a_fault_at_any_point_leaves_no_witness_and_no_wrong_sum() {
    let mut board = Watched::new(0, MEMORY_BYTES as u64);
    let device = Processor::new(board.clone());
    let sums = Keys::new(100).sums(0, 0);
    // The fault comes ever later, until the sums end before it.
    for sound_waits in 0.. {
        run_checked(&device, &sums[2]);
        let mut waits_left: u32 = sound_waits;
        board.replace_waits(move |port| {
            waits_left = waits_left.checked_sub(1).ok_or(io::Error::other("smoke"))?;
            port.await_interrupt().map(drop)
        });

        let mut faults = 0;
        for (program, outcome) in sums.iter().zip(run_together(&device, &sums, &Cancel::default())) {
            match outcome {
                Ok(outcome) => assert!(reference::matches(program, &outcome.outputs)),
                Err(fault) => {
                    assert_eq!(fault.cause(), "smoke");
                    faults += 1;
                }
            }
        }
        board.restore_waits();
        board.await_interrupt().unwrap();
        assert_ne!(board.read_register(Csr::State as u32).unwrap(), State::Running as u32);
        assert!(is_wiped(&mut board), "after {sound_waits} waits");
        if faults == 0 {
            assert!(sound_waits > 3);
            break;
        }
    }
}
