//! What the simulated registers show of a secret scalar, while it is used and afterwards. `--nocapture` prints it.

use std::{array::from_fn, ops::Range, path::Path, thread};

use ark_ec::AffineRepr;
use ark_ff::UniformRand;
use proverd_algebra::{Bls12_381, G1, PairingCurve};
use proverd_engine::{Cancel, Engine, EngineError, InG1, Program, ProgramBuilder, Trust};
use proverd_processor::{
    Countermeasures, Port, Processor,
    isa::{Assembler, Csr},
    simulator::{Simulator, build::Recipe},
};
use rand::{Rng, SeedableRng, rngs::StdRng};

use crate::common::{UNPROTECTED, run_checked, run_words_at, watched::Watched};

type Fr = <Bls12_381 as PairingCurve>::Fr;

// benches/observer.h has the same two.
const RECORDED: usize = 2560;
const STATE: u64 = 1 << 16;

const TRACES: usize = 5000;
const CYCLES: usize = 2000;
const THRESHOLD: f64 = 4.5;

fn observed() -> Watched {
    let recipe = Recipe {
        files: &[
            ("sim/observer.h", include_str!("../benches/observer.h")),
            ("registers.vlt", include_str!("../benches/registers.vlt")),
        ],
        options: &["registers.vlt", "-CFLAGS", "-DOBSERVED", "-CFLAGS", "-march=native"],
        ..Recipe::SIMULATOR
    };
    let built =
        recipe.build(Path::new(env!("CARGO_TARGET_TMPDIR"))).unwrap_or_else(|error| panic!("{error}"));
    Watched::of(Simulator { memory_bytes: 16 << 20, ..Simulator::new(&built) })
}

fn multiplication(scalar: Fr, needs: Trust) -> Program {
    let mut program = ProgramBuilder::<Bls12_381>::default().needing(needs);
    let (point, scalar) =
        (program.input::<InG1>(vec![G1::<Bls12_381>::generator()]), program.input(vec![scalar]));
    let product = program.secret_mul(point, scalar);
    program.output(product);
    program.finish()
}

struct Probe {
    board: Watched,
    device: Processor<Watched>,
}

impl Probe {
    fn new(countermeasures: Countermeasures) -> Self {
        let board = observed();
        let device = Processor::with(board.clone(), countermeasures);
        run_checked(&device, &multiplication(1u8.into(), Trust::TRUSTED));
        Self { board, device }
    }

    /// The driver's own run, stopped once enough is recorded. Nothing is wiped between two.
    fn trace(&mut self, scalar: Fr) -> Vec<f64> {
        let cancel = Cancel::default();
        let signal = cancel.clone();
        *self.board.on_wait.lock() = Some(Box::new(move |port| {
            port.await_interrupt()?;
            while (port.read_register(Csr::Cycles as u32)? as usize) < RECORDED {}
            signal.cancel();
            Ok(())
        }));
        let result = self.device.submit(multiplication(scalar, Trust::TRUSTED), &cancel).wait();
        assert!(matches!(result, Err(EngineError::Cancelled(_))), "{result:?}");
        let mut words = vec![[0; 4]; RECORDED];
        self.board.read_memory(0, words.as_flattened_mut()).unwrap();
        words.into_iter().map(|word| u32::from_ne_bytes(word).into()).collect()
    }
}

/// It starts at the first cycle in which two scalars differ, from equal states and with nothing random.
fn window() -> Range<usize> {
    let rng = &mut StdRng::seed_from_u64(1);
    let traces = [(); 8].map(|()| Probe::new(UNPROTECTED).trace(Fr::rand(rng)));
    let first =
        (0..RECORDED).find(|&cycle| traces.iter().any(|trace| trace[cycle] != traces[0][cycle])).unwrap();
    first..first + CYCLES
}

#[derive(Clone, Copy, Default)]
struct Moments {
    count: f64,
    sum: f64,
    squares: f64,
}

impl Moments {
    fn mean(self) -> f64 {
        self.sum / self.count
    }

    fn variance_of_mean(self) -> f64 {
        (self.squares * self.count - self.sum * self.sum) / (self.count * self.count * (self.count - 1.0))
    }
}

/// Welch's |t| at each cycle of the window. A coin picks each trace's class.
fn t_values(countermeasures: Countermeasures, window: Range<usize>, fixed: Fr, seed: u64) -> Vec<f64> {
    let (mut probe, rng) = (Probe::new(countermeasures), &mut StdRng::seed_from_u64(seed));
    let mut moments = vec![[Moments::default(); 2]; window.len()];
    for _ in 0..TRACES {
        let is_fixed: bool = rng.r#gen();
        let trace = probe.trace(if is_fixed { fixed } else { Fr::rand(rng) });
        for (classes, toggles) in moments.iter_mut().zip(&trace[window.clone()]) {
            let Moments { count, sum, squares } = &mut classes[usize::from(is_fixed)];
            (*count, *sum, *squares) = (*count + 1.0, *sum + toggles, *squares + toggles * toggles);
        }
    }
    let t = |[a, b]: [Moments; 2]| match (a.mean() - b.mean()).abs() {
        0.0 => 0.0,
        gap => gap / (a.variance_of_mean() + b.variance_of_mean()).sqrt(),
    };
    moments.into_iter().map(t).collect()
}

#[test]
#[ignore = "takes long"]
fn toggles_depend_on_the_scalar_only_without_the_countermeasures() {
    let (window, fixed) = (window(), Fr::rand(&mut StdRng::seed_from_u64(1)));
    let leaking_cycles = |name: &str, countermeasures| {
        let window = &window;
        let [first, second] = thread::scope(|scope| {
            let sets = from_fn(|set| {
                scope.spawn(move || t_values(countermeasures, window.clone(), fixed, 2 + set as u64))
            });
            sets.map(|set| set.join().unwrap())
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

#[test]
#[ignore = "takes long"]
fn wiping_leaves_no_register_that_depends_on_the_scalar() {
    let state_after = |scalar: u8, needs| {
        let Probe { mut board, device } = Probe::new(Countermeasures::USUAL);
        run_checked(&device, &multiplication(scalar.into(), needs));
        // The observer writes the state out as a run starts. This one lies between its two reports.
        run_words_at(&mut board, STATE / 2, &Assembler::default().finish()).unwrap();
        let mut len = [0; 8];
        board.read_memory(STATE, &mut len).unwrap();
        let mut state = vec![0; usize::from_ne_bytes(len)];
        board.read_memory(STATE + 8, &mut state).unwrap();
        state
    };
    let differing_bytes =
        |needs| state_after(2, needs).into_iter().zip(state_after(3, needs)).filter(|(a, b)| a != b).count();
    assert!(differing_bytes(Trust::TRUSTED) > 10_000);
    assert_eq!(differing_bytes(Trust::SECRETS), 0);
}
