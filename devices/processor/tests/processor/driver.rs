//! The driver on the RTL: faults, cancelling, resident keys and wiping.

use std::{io, sync::atomic::Ordering::SeqCst, thread, time::Duration};

use proverd_algebra::Bn254;
use proverd_engine::{
    Cancel, Curve, Device, Engine, EngineError, InG1, Op, Operator, Program, ProgramBuilder, Scalars, Trust,
    Vector, benchmark, random,
};
use proverd_processor::{
    Board, Port, Processor,
    assembler::Assembler,
    isa::{Instruction, Lanewise, Layout, Part, Register, Slot, State, Twiddle},
    simulator::Simulator,
};
use rand::Rng;

use crate::common::{run_checked, run_code, seeded, simulator, watched::Watched};

fn program(operator: Operator, log_len: u32) -> Program {
    benchmark::program(operator, Curve::Bn254, log_len).unwrap()
}

/// Whether a run failed because the processor stopped in this state.
fn stopped_in(result: Result<u64, EngineError>, state: State) -> bool {
    result.is_err_and(|error| error.cause().contains(&format!("{state:?}")))
}

#[test]
fn a_bad_program_ends_its_own_run_only() {
    let mut port = Simulator { memory_bytes: 1 << 20, ..simulator(1) }.open().unwrap();
    let address = Register(0);
    let load =
        |count, layout, part| Instruction::Load { address, count, layout, log_rows: 3, log_stride: 8, part };
    let assembled = |start, instruction| {
        let mut code = Assembler::default();
        code.set(address, start);
        code.emit(instruction);
        code.finish()
    };
    let pack = Instruction::MsmPack { source: address, mask: address, target: address, blocks: address };
    let halt = Instruction::Halt.encode();
    let illegal = [
        vec![],
        0u64.to_le_bytes().into(),
        (halt | 1 << 50).to_le_bytes().into(),
        Instruction::Fence.encode().to_le_bytes().into(),
        halt.to_le_bytes().repeat(1025),
        assembled(0, load(0, Layout::Rows, Part::Whole)),
        assembled(0, load(2049, Layout::Rows, Part::Whole)),
        assembled(0, load(1025, Layout::Rows, Part::Second)),
        assembled(16, load(8, Layout::Rows, Part::Whole)),
        assembled(32, load(64, Layout::Strided, Part::Whole)),
        assembled(0, load(65, Layout::Columns, Part::Whole)),
        assembled(0, Instruction::Ntt { log_rows: 9, on_coset: false, one_column: false }),
        assembled(0, Instruction::Vector { operation: Lanewise::Add, rows: 129 }),
        assembled(0, Instruction::MsmBegin { in_g2: false, window_bits: 12 }),
        assembled(0, pack),
        assembled(1 << 23, pack),
        assembled(1, Instruction::Pad { period: address }),
        assembled(0, Instruction::Microcode { address, beats: 257 }),
        assembled(0, Instruction::GlobalLoad { address, index: 255, count: 2 }),
        assembled(0, Instruction::GlobalStore { address, index: 0, count: 0 }),
        assembled(
            0,
            Instruction::Call { start: 0, result: 0, first: 0, second: 0, times: 0, advances: false },
        ),
        assembled(0, Instruction::Constants { address, first: Slot::StepsRatio, count: 2 }),
    ];
    let outside = [
        assembled(1 << 20, load(2048, Layout::Rows, Part::Whole)),
        assembled((1 << 20) - 64, Instruction::Zero { address, count: 3 }),
    ];
    let sound = assembled(4096, Instruction::Zero { address, count: 2048 });
    for (programs, state) in [(&illegal[..], State::IllegalInstruction), (&outside, State::BusError)] {
        for (index, code) in programs.iter().enumerate() {
            let result = run_code(&mut *port, code);
            assert!(stopped_in(result, state), "{state:?} {index}");
            run_code(&mut *port, &sound).unwrap();
        }
    }
}

#[test]
fn a_pass_is_illegal_if_a_lane_has_too_few_buckets() {
    let mut port = Simulator { memory_bytes: 1 << 20, ..simulator(1) }.open().unwrap();
    let zero = Register(0);
    let address = Register(1);
    // Whether the elements are wide, in G2, the bits of a window, the windows, and whether they fit.
    for (wide, in_g2, window_bits, windows, fits) in [
        (true, true, 11, 1, true),
        (false, true, 11, 1, false),
        (false, true, 10, 2, true),
        (false, false, 10, 3, true),
        (false, false, 10, 5, false),
    ] {
        port.write_memory(4096, &[u8::from(wide)]).unwrap();
        let mut code = Assembler::default();
        code.set(zero, 0);
        code.set(address, 4096);
        code.emit(Instruction::Constants { address, first: Slot::Shape, count: 1 });
        code.emit(Instruction::MsmBegin { in_g2, window_bits });
        code.emit(Instruction::MsmAccumulate {
            points: zero,
            scalars: zero,
            count: zero,
            lowest_bit: zero,
            windows,
        });
        let result = run_code(&mut *port, &code.finish());
        if fits {
            result.unwrap();
        } else {
            assert!(stopped_in(result, State::IllegalInstruction));
        }
    }
}

#[test]
fn work_that_is_cancelled_at_any_cycle_leaves_the_device_sound() {
    let board = Watched::new(3, 1 << 24);
    let rng = &mut seeded(1);
    let device = Processor::new(board.clone());
    let long = [
        program(Operator::Ntt, 13),
        program(Operator::MsmG1, 9),
        program(Operator::MsmG2, 7),
        program(Operator::Pairing, 0),
    ];
    let short = [program(Operator::Ntt, 9), program(Operator::MsmG1, 3), program(Operator::Pairing, 0)];
    for round in 0..24 {
        let cancel = board.cancel_after(rng.gen_range(1..2000));
        let result = device.submit(long[round % 4].clone(), &cancel).wait();
        assert!(matches!(result, Err(EngineError::Cancelled(_))), "{result:?}");
        board.restore_waits();
        run_checked(&device, &short[round % 3]);
    }
}

#[test]
fn a_crash_of_the_simulator_is_a_fault_and_the_next_program_gets_a_new_one() {
    let board = Watched::new(0, 1 << 24);
    let device = Processor::new(board.clone());
    let msm = program(Operator::MsmG1, 3);
    run_checked(&device, &msm);
    // A read outside its memory ends the simulator.
    board.replace_waits(|port| port.read_memory(1 << 30, &mut [0]));
    let fault = device.submit(msm.clone(), &Cancel::default()).wait().unwrap_err();
    assert!(matches!(fault, EngineError::Fault(_)));
    assert!(fault.cause().contains("the simulator"));
    board.restore_waits();
    run_checked(&device, &msm);
}

#[test]
fn the_queue_fails_with_the_device() {
    let board = Watched::new(0, 1 << 24);
    let device = Processor::new(board.clone());
    let msm = program(Operator::MsmG1, 3);
    run_checked(&device, &msm);
    let mut is_first = true;
    board.replace_waits(move |port| {
        if !is_first {
            return port.await_interrupt().map(drop);
        }
        is_first = false;
        // The other programs join the queue meanwhile.
        thread::sleep(Duration::from_secs(1));
        Err(io::Error::other("smoke"))
    });
    let queue = [(); 3].map(|()| device.submit(msm.clone(), &Cancel::default()));
    for pending in queue {
        let fault = pending.wait().unwrap_err();
        assert_eq!(fault.cause(), "smoke");
    }
}

#[test]
fn a_slow_simulator_raises_the_cost() {
    let board = Watched::new(0, 1 << 24);
    let msm = program(Operator::MsmG1, 5);
    let device = Processor::new(board.clone());
    let before = device.cost(&msm);
    board.replace_waits(|port| {
        thread::sleep(Duration::from_millis(150));
        port.await_interrupt().map(drop)
    });
    run_checked(&device, &msm);
    assert!(device.cost(&msm) > 3 * before);
}

#[test]
fn a_fault_still_erases_the_secrets_in_memory() {
    let mut board = Watched::new(0, 1 << 20);
    let device = Processor::new(board.clone());
    let bases = Vector::new(random::random_points(64, &mut rand::thread_rng()));
    let program = sum_over(&bases, Trust::SECRETS);
    run_checked(&device, &program);
    board.replace_waits(|_| Err(io::Error::other("smoke")));
    let fault = device.submit(program, &Cancel::default()).wait().unwrap_err();
    assert_eq!(fault.cause(), "smoke");
    let mut memory = vec![0; 1 << 19];
    board.read_memory(1 << 19, &mut memory).unwrap();
    assert!(memory.iter().all(|&byte| byte == 0));
}

fn sum_over(bases: &Vector<Bn254, InG1>, needs: Trust) -> Program {
    let mut program = ProgramBuilder::<Bn254>::default().needing(needs);
    let scalars = (0..bases.len() as u64).map(|i| (i % 251).into()).collect();
    let bases = program.resident(bases);
    let scalars = program.input::<Scalars>(scalars);
    let sum = program.msm(bases, scalars);
    program.output(sum);
    program.finish()
}

#[test]
fn a_key_is_sent_once_until_others_need_its_room() {
    // Room for a program and two keys of 64 KiB.
    let board = Watched::new(0, 208 << 10);
    let rng = &mut seeded(1);
    let device = Processor::new(board.clone());
    let programs = [(); 3].map(|()| sum_over(&Vector::new(random::random_points(1024, rng)), Trust::TRUSTED));
    for (index, is_resident) in [(0, false), (1, false), (0, true), (2, false), (0, true), (1, false)] {
        let Op::Input(key) = &programs[index].steps()[0].op else { unreachable!() };
        assert_eq!(device.holds(key), is_resident);
        board.bytes_written.store(0, SeqCst);
        run_checked(&device, &programs[index]);
        assert_eq!(board.bytes_written.load(SeqCst) < 64 << 10, is_resident);
    }
}

/// Code that writes the three tiles to memory from `tiles_at` on, and the running sum at `sum_at`.
fn dump_chip(tiles_at: u64, sum_at: u64) -> Vec<u8> {
    let address = Register(0);
    let mut code = Assembler::default();
    code.set(address, tiles_at);
    // Each tile is written out with only its first scalar loaded.
    code.repeat(3, |code| {
        let layout = Layout::Rows;
        code.emit(Instruction::Load {
            address,
            count: 1,
            layout,
            log_rows: 0,
            log_stride: 0,
            part: Part::Whole,
        });
        code.emit(Instruction::Vector { operation: Lanewise::Copy, rows: 0 });
        code.emit(Instruction::Store {
            address,
            count: 2048,
            layout,
            log_rows: 0,
            log_stride: 0,
            bit_reversed: false,
            twiddle: Twiddle::None,
        });
        code.add(address, 1 << 16);
    });
    code.set(address, sum_at);
    code.emit(Instruction::MsmStore { address });
    code.finish()
}

#[test]
fn nothing_but_the_key_stays_after_a_secret_program() {
    const MEMORY_BYTES: usize = 1 << 20;
    const SUM_AT: usize = MEMORY_BYTES / 4;
    const TILES_AT: usize = MEMORY_BYTES / 2;
    // The program's buffers are at the top.
    const BUFFERS_AT: usize = MEMORY_BYTES / 4 * 3;

    let bases = Vector::new(random::random_points(64, &mut seeded(1)));
    let leftovers = |needs| {
        let mut board = Watched::new(0, MEMORY_BYTES as u64);
        let device = Processor::new(board.clone());
        run_checked(&device, &sum_over(&bases, needs));
        run_code(&mut board, &dump_chip(TILES_AT as u64, SUM_AT as u64)).unwrap();
        let mut memory = vec![0; MEMORY_BYTES];
        board.read_memory(0, &mut memory).unwrap();

        let buffers = &memory[BUFFERS_AT..];
        let tiles = &memory[TILES_AT..BUFFERS_AT];
        let x_of_sum = &memory[SUM_AT..][..64];
        [buffers, tiles, x_of_sum].map(|part| part.iter().any(|&byte| byte != 0))
    };
    assert_eq!(leftovers(Trust::TRUSTED), [true; 3]);
    assert_eq!(leftovers(Trust::SECRETS), [false; 3]);
}
