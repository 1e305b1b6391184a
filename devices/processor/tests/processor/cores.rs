//! A design of two cores. Its simulator takes minutes to build, so the quick run only lints it.

use proverd_algebra::{Bls12_381, Bn254, PairingCurve};
use proverd_engine::{
    Curve, Device, Engine, EngineError, InG1, InG2, Operator, PointElement, Program, ProgramBuilder, Scalars,
    Trust, benchmark,
    conformance::check_curves,
    random::{random_points, random_scalars},
};
use proverd_processor::{
    Port, Processor,
    assembler::Assembler,
    control,
    isa::{Instruction, PES, PROGRAM_STRIDE, Register},
    model,
    simulator::{Simulator, build::Recipe},
};

use crate::common::{MODEL_TOLERANCE, build, cycles, model_error, run_checked, seeded, watched::Watched};

fn two_cores(stall_seed: u64) -> Simulator {
    let recipe = Recipe { options: &["-GCores=2"], ..Recipe::SIMULATOR };
    Simulator { stall_seed, ..Simulator::new(&build(&recipe)) }
}

fn sum<E: PairingCurve, K: PointElement<E>>(len: usize, needs: Trust) -> Program {
    let mut program = ProgramBuilder::<E>::default().needing(needs);
    let rng = &mut seeded(1);
    let bases = program.input::<K>(random_points(len, rng));
    let scalars = program.input::<Scalars>(random_scalars(len, rng));
    let sum = program.msm(bases, scalars);
    program.output(sum);
    program.finish()
}

#[test]
#[ignore = "takes long"]
fn sums_are_right_however_they_are_shared_out() {
    let device = Processor::new(two_cores(1));
    // Up to 16 terms stay on one core.
    for len in [16, 17, 100] {
        run_checked(&device, &sum::<Bn254, InG1>(len, Trust::TRUSTED));
    }
    run_checked(&device, &sum::<Bls12_381, InG2>(33, Trust::TRUSTED));
    run_checked(&device, &benchmark::program(Operator::Ntt, Curve::Bn254, 9).unwrap());
}

/// Asserts that two cores take less than this fraction of one core's cycles, and that the model agrees.
fn is_faster_as_modelled(program: &Program, max_fraction: f64) {
    let device = Processor::new(two_cores(0));
    let unopened_cost = device.cost(program);
    run_checked(&device, &sum::<Bn254, InG1>(0, Trust::TRUSTED));
    assert!(device.cost(program) < unopened_cost);
    assert_eq!(device.info().description, "2 cores of 12 PEs, simulated");

    let outcome = run_checked(&device, program);
    let counted = cycles(&outcome);
    let modelled = model::cycles_on(program, 2);
    let alone = model::cycles(program);
    println!("{counted} simulated, {modelled} modelled, {alone} modelled for one core");
    assert!((counted as f64) < max_fraction * alone as f64);
    assert!(model_error(modelled, counted).abs() <= MODEL_TOLERANCE);
    assert_eq!(outcome.report.ran.clocked[&Operator::MsmG1].pe_cycles, counted * u64::from(2 * PES));
}

#[test]
#[ignore = "takes long"]
fn a_sum_takes_fewer_cycles_than_on_one_core() {
    // Each core runs all of Horner's rule, which is half of a sum of 2^10 terms.
    is_faster_as_modelled(&sum::<Bls12_381, InG1>(1 << 12, Trust::TRUSTED), 0.8);
}

#[test]
#[ignore = "takes long"]
fn both_cores_are_padded() {
    crate::padding::is_padded::<Bn254, InG1>(two_cores(1), 2, 40);
}

#[test]
#[ignore = "takes long"]
fn each_core_is_wiped() {
    let sum_address = |core: u64| (1 << 18) + 4096 * core;
    let mut running_sums = Vec::new();
    for needs in [Trust::TRUSTED, Trust::SECRETS] {
        let mut board = Watched::of(Simulator { memory_bytes: 1 << 20, ..two_cores(0) });
        let device = Processor::new(board.clone());
        run_checked(&device, &sum::<Bn254, InG1>(32, needs));
        for core in 0..2 {
            let address = Register(0);
            let mut code = Assembler::default();
            code.set(address, sum_address(core));
            code.emit(Instruction::MsmStore { address });
            board.write_memory(core * u64::from(PROGRAM_STRIDE), &code.finish()).unwrap();
        }
        control::run(&mut board, 2, 0, 3, || Ok(())).unwrap();
        for core in 0..2 {
            let mut x = [0; 64];
            board.read_memory(sum_address(core), &mut x).unwrap();
            running_sums.push(x != [0; 64]);
        }
    }
    assert_eq!(running_sums, [true, true, false, false]);
}

#[test]
#[ignore = "takes long"]
fn a_cancelled_sum_leaves_both_cores_and_the_port_sound() {
    let board = Watched::of(two_cores(2));
    let device = Processor::new(board.clone());
    let long = sum::<Bn254, InG1>(1 << 11, Trust::TRUSTED);
    let short = sum::<Bn254, InG1>(17, Trust::TRUSTED);
    run_checked(&device, &short);
    // While the cores load scalars, store them, and read points.
    for reads in [200, 900, 2000] {
        let cancel = board.cancel_after(reads);
        let result = device.submit(long.clone(), &cancel).wait();
        assert!(matches!(result, Err(EngineError::Cancelled(_))), "{result:?}");
        board.restore_waits();
        run_checked(&device, &short);
    }
}

#[test]
#[ignore = "takes long"]
fn two_cores_conform_and_share_large_sums() {
    check_curves(&Processor::new(two_cores(3)), &[Curve::Bn254], 5).unwrap();
    is_faster_as_modelled(&sum::<Bls12_381, InG1>(1 << 14, Trust::TRUSTED), 0.65);
    is_faster_as_modelled(&sum::<Bn254, InG1>(1 << 14, Trust::TRUSTED), 0.85);
}
