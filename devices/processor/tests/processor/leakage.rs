//! What the simulated registers show of a secret scalar, while it is used and afterwards. `--nocapture` prints it.

use std::{ops::Range, thread};

use ark_ec::AffineRepr;
use ark_ff::UniformRand;
use proverd_algebra::{Bls12_377, Bls12_381, Bn254, PairingCurve};
use proverd_engine::{
    Cancel, Engine, EngineError, InG1, InG2, PointElement, Program, ProgramBuilder, Scalars, Trust,
    random::{random_points, random_scalars},
};
use proverd_processor::{
    Countermeasures, Port, Processor,
    assembler::Assembler,
    isa::Csr,
    simulator::{Simulator, build::Recipe},
};
use rand::Rng;

use crate::common::{
    UNPROTECTED, build, run_checked, run_code_at, seeded, sums::key_with_holes, watched::Watched,
};

type Fr = <Bls12_381 as PairingCurve>::Fr;

// benches/observer.h has the same two.
/// The cycles of each run whose toggles the observer records.
const RECORDED: usize = 2560;
/// The address at which the observer writes the length and the text of the registers' state.
const STATE: u64 = 1 << 16;

/// The traces in each set.
const TRACES: usize = 5000;
/// The cycles of each trace that are compared.
const CYCLES: usize = 2000;
/// The |t| above which two classes of traces are taken to differ.
const THRESHOLD: f64 = 4.5;

/// A simulator that counts how many bits of the registers toggle in each cycle.
fn observed() -> Watched {
    let recipe = Recipe {
        files: &[
            ("sim/observer.h", include_str!("../benches/observer.h")),
            ("registers.vlt", include_str!("../benches/registers.vlt")),
        ],
        options: &["registers.vlt", "-CFLAGS", "-DOBSERVED", "-CFLAGS", "-march=native"],
        ..Recipe::SIMULATOR
    };
    Watched::of(Simulator { memory_bytes: 16 << 20, ..Simulator::new(&build(&recipe)) })
}

fn product<E: PairingCurve, K: PointElement<E>>(scalar: E::Fr, needs: Trust) -> Program {
    let mut program = ProgramBuilder::<E>::default().needing(needs);
    let point = program.input::<K>(vec![AffineRepr::generator()]);
    let scalar = program.input(vec![scalar]);
    let product = program.secret_mul(point, scalar);
    program.output(product);
    program.finish()
}

/// The program whose toggles are recorded.
fn multiplication(scalar: Fr) -> Program {
    product::<Bls12_381, InG1>(scalar, Trust::TRUSTED)
}

/// An observed processor that has been opened.
struct Probe {
    board: Watched,
    device: Processor<Watched>,
}

impl Probe {
    fn new(countermeasures: Countermeasures) -> Self {
        let board = observed();
        let device = Processor::with(board.clone(), countermeasures);
        run_checked(&device, &multiplication(1u8.into()));
        Self { board, device }
    }

    /// The toggles in each cycle of the driver's own run, which is stopped once enough is recorded.
    ///
    /// Nothing is wiped between two traces.
    fn trace(&mut self, scalar: Fr) -> Vec<f64> {
        let cancel = Cancel::default();
        let signal = cancel.clone();
        self.board.replace_waits(move |port| {
            port.await_interrupt()?;
            while (port.read_register(Csr::Cycles as u32)? as usize) < RECORDED {}
            signal.cancel();
            Ok(())
        });
        let result = self.device.submit(multiplication(scalar), &cancel).wait();
        assert!(matches!(result, Err(EngineError::Cancelled(_))), "{result:?}");
        let mut words = vec![[0; 4]; RECORDED];
        self.board.read_memory(0, words.as_flattened_mut()).unwrap();
        words.into_iter().map(|word| u32::from_ne_bytes(word).into()).collect()
    }
}

/// The cycles to compare. They start at the first in which two scalars differ, from equal states and with nothing random.
fn window() -> Range<usize> {
    let rng = &mut seeded(1);
    let traces = [(); 8].map(|()| Probe::new(UNPROTECTED).trace(Fr::rand(rng)));
    let first =
        (0..RECORDED).find(|&cycle| traces.iter().any(|trace| trace[cycle] != traces[0][cycle])).unwrap();
    first..first + CYCLES
}

/// The running sums that give a sample's mean and variance.
#[derive(Clone, Copy, Default)]
struct Moments {
    count: f64,
    sum: f64,
    squares: f64,
}

impl Moments {
    fn add(&mut self, value: f64) {
        self.count += 1.0;
        self.sum += value;
        self.squares += value * value;
    }

    fn mean(self) -> f64 {
        self.sum / self.count
    }

    fn variance_of_mean(self) -> f64 {
        (self.squares * self.count - self.sum * self.sum) / (self.count * self.count * (self.count - 1.0))
    }
}

/// Welch's |t| for two classes. It is 0 if their means are equal, even if neither varies.
fn welch_t([a, b]: [Moments; 2]) -> f64 {
    let gap = (a.mean() - b.mean()).abs();
    if gap == 0.0 { 0.0 } else { gap / (a.variance_of_mean() + b.variance_of_mean()).sqrt() }
}

/// Welch's |t| at each cycle of the window. A coin picks each trace's class.
fn t_values(countermeasures: Countermeasures, window: Range<usize>, fixed: Fr, seed: u64) -> Vec<f64> {
    let mut probe = Probe::new(countermeasures);
    let rng = &mut seeded(seed);
    let mut moments = vec![[Moments::default(); 2]; window.len()];
    for _ in 0..TRACES {
        let is_fixed: bool = rng.r#gen();
        let trace = probe.trace(if is_fixed { fixed } else { Fr::rand(rng) });
        for (classes, toggles) in moments.iter_mut().zip(&trace[window.clone()]) {
            classes[usize::from(is_fixed)].add(*toggles);
        }
    }
    moments.into_iter().map(welch_t).collect()
}

#[test]
#[ignore = "takes long"]
fn toggles_depend_on_the_scalar_only_without_the_countermeasures() {
    let window = window();
    let fixed = Fr::rand(&mut seeded(1));
    let leaking_cycles = |name: &str, countermeasures| {
        // A cycle leaks if it passes the threshold in both of two independent sets of traces.
        let measure = |seed| t_values(countermeasures, window.clone(), fixed, seed);
        let [first, second] = thread::scope(|scope| {
            let first = scope.spawn(|| measure(2));
            let second = scope.spawn(|| measure(3));
            [first.join().unwrap(), second.join().unwrap()]
        });
        let leaking = first.iter().zip(&second).filter(|&(&a, &b)| a.min(b) > THRESHOLD).count();
        let [a, b] = [first, second].map(|set| set.into_iter().fold(0.0, f64::max));
        println!(
            "countermeasures {name}: {leaking} of cycles {window:?} leak; the sets' largest |t| are {a:.1} and {b:.1}"
        );
        leaking
    };
    assert!(leaking_cycles("off", UNPROTECTED) > 0);
    assert_eq!(leaking_cycles("on", Countermeasures::USUAL), 0);
}

/// A line for each register and RAM, with a hash of what it holds once this program has run.
fn state_after(program: &Program) -> String {
    let mut board = observed();
    let device = Processor::new(board.clone());
    run_checked(&device, program);
    // The observer writes the state out as a run starts. This one lies between its two reports.
    run_code_at(&mut board, STATE / 2, &Assembler::default().finish()).unwrap();
    let mut len = [0; 8];
    board.read_memory(STATE, &mut len).unwrap();
    let mut state = vec![0; usize::from_ne_bytes(len)];
    board.read_memory(STATE + 8, &mut state).unwrap();
    String::from_utf8(state).unwrap()
}

/// Asserts that programs with two different secrets leave different states, unless they are marked as secret.
fn is_wiped(name: &str, program_of_seed: impl Fn(u64, Trust) -> Program) {
    let differing = |needs| {
        let first = state_after(&program_of_seed(2, needs));
        let second = state_after(&program_of_seed(3, needs));
        let unequal = first.lines().zip(second.lines()).filter(|(a, b)| a != b);
        unequal.map(|(line, _)| line.to_owned()).collect::<Vec<_>>()
    };
    assert!(differing(Trust::TRUSTED).len() > 100, "{name}");
    assert_eq!(differing(Trust::SECRETS), [""; 0], "{name}");
}

fn product_in<E: PairingCurve, K: PointElement<E>>(seed: u64, needs: Trust) -> Program {
    product::<E, K>(E::Fr::rand(&mut seeded(seed)), needs)
}

/// A lone MSM whose scalars the device packs. Its key is not resident, since the observer writes where that would lie.
fn packed_sum(seed: u64, needs: Trust) -> Program {
    let mut program = ProgramBuilder::<Bn254>::default().needing(needs);
    let bases = program.shared(&key_with_holes::<Bn254, InG1>(100));
    let scalars = program.input::<Scalars>(random_scalars(100, &mut seeded(seed)));
    let sum = program.msm(bases, scalars);
    program.output(sum);
    program.finish()
}

fn sum_in<E: PairingCurve, K: PointElement<E>>(seed: u64, needs: Trust) -> Program {
    let mut program = ProgramBuilder::<E>::default().needing(needs);
    let bases = program.input::<K>(random_points(100, &mut seeded(1)));
    let scalars = program.input::<Scalars>(random_scalars(100, &mut seeded(seed)));
    let squares = program.mul(scalars, scalars);
    let sum = program.msm(bases, squares);
    program.output(sum);
    program.finish()
}

#[test]
#[ignore = "takes long"]
fn wiping_leaves_no_register_that_depends_on_the_scalars() {
    is_wiped("a product on BLS12-381", product_in::<Bls12_381, InG1>);
    is_wiped("a product on BLS12-377", product_in::<Bls12_377, InG2>);
    is_wiped("a sum on BN254", sum_in::<Bn254, InG1>);
    is_wiped("a sum on BLS12-377", sum_in::<Bls12_377, InG2>);
    is_wiped("a packed sum", packed_sum);
}
