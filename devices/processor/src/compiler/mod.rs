//! The pairing compiler. [`formulas`] are traced into a [`graph`], which is [`schedule`]d and then given registers
//! by [`allocate`]. The [`interpreter`] checks the result, and [`plan`] strings routines together.
//! The [`ladder`] and the [`map`] have routines of their own, which they string into a [`script`].

mod allocate;
pub mod entries;
mod formulas;
mod graph;
mod interpreter;
pub mod ladder;
pub mod laws;
mod listing;
pub mod map;
pub mod plan;
mod schedule;
pub mod script;

use std::sync::OnceLock;

use ark_ec::pairing::Pairing;
use proverd_algebra::{Curve, PairingCurve, with_curve};
use proverd_engine::conformance::random_points;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use self::graph::Node;
pub use self::{
    formulas::{Routine, constants},
    interpreter::{Hazard, Interpreted, Interpreter},
    listing::listing,
};
use crate::isa::{DIVIDER_LATENCY, MULTIPLIER_LATENCY, Micro, Operation, Unit};

/// The pipeline to compile for, and how hard to try. The default is the RTL's.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub multiplier_latency: u32,
    pub adder_latency: u32,
    pub forwards: bool,
    /// Schedules for each routine. With one there is no randomness.
    pub trials: u32,
    pub seed: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            multiplier_latency: MULTIPLIER_LATENCY,
            adder_latency: 1,
            forwards: true,
            trials: 1000,
            seed: 0,
        }
    }
}

impl Settings {
    /// From an instruction's issue to that of one which has its result forwarded.
    fn latency(&self, operation: Operation) -> u32 {
        match operation.unit() {
            Unit::Adder => self.adder_latency,
            Unit::Multiplier => self.multiplier_latency,
            Unit::Divider => DIVIDER_LATENCY,
        }
    }

    /// To that of one which reads it from a bank.
    fn read_latency(&self, operation: Operation) -> u32 {
        self.latency(operation) + 2
    }

    fn use_latency(&self, operation: Operation) -> u32 {
        if self.forwards { self.latency(operation) } else { self.read_latency(operation) }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum CompileError {
    #[error("a routine has more values alive than the three banks hold")]
    OutOfRegisters,
    #[error("the schedule has a hazard: {0}")]
    Hazard(#[from] Hazard),
    #[error("the schedule's pairing differs from arkworks's")]
    WrongResult,
}

/// Routines that are loaded together. Unless it says otherwise, they are those of one curve's pairing.
pub struct Microcode<R = Routine> {
    settings: Settings,
    pub routines: Vec<(R, Vec<Micro>)>,
}

impl Microcode {
    pub fn compile(curve: Curve, settings: Settings) -> Result<Self, CompileError> {
        with_curve!(curve, E => Self::traced(Routine::all::<E>(), formulas::trace::<E>, settings))
    }

    /// For the RTL, compiled on first use.
    pub fn of(curve: Curve) -> &'static Self {
        static COMPILED: [OnceLock<Microcode>; Curve::ALL.len()] = [const { OnceLock::new() }; _];
        let compile = || with_curve!(curve, E => Self::for_rtl(Routine::all::<E>(), formulas::trace::<E>));
        COMPILED[curve as usize].get_or_init(compile)
    }

    /// Interprets a product of this many random pairings, compares it with arkworks's, and gives its routines' cycles.
    pub fn check(&self, curve: Curve, pairs: usize) -> Result<u64, CompileError> {
        fn check<E: PairingCurve>(microcode: &Microcode, count: usize) -> Result<u64, CompileError> {
            let rng = &mut ChaCha8Rng::seed_from_u64(microcode.settings.seed);
            let (g1, g2) = (random_points::<E::G1>(count, rng), random_points::<E::G2>(count, rng));
            let pairs: Vec<_> = g1.iter().copied().zip(g2.iter().copied()).collect();
            let mut interpreter = Interpreter::new(microcode.settings);
            let is_right = interpreter.pairing::<E>(microcode, &pairs)? == E::Ark::multi_pairing(g1, g2).0;
            is_right.then_some(interpreter.cycles).ok_or(CompileError::WrongResult)
        }
        with_curve!(curve, E => check::<E>(self, pairs))
    }
}

impl<R: Copy + Eq> Microcode<R> {
    fn traced(
        all: impl IntoIterator<Item = R>,
        trace: impl Fn(R) -> Vec<Node>,
        settings: Settings,
    ) -> Result<Self, CompileError> {
        let compile = |routine| {
            let nodes = trace(routine);
            Ok((routine, allocate::instructions(&nodes, &schedule::schedule(&nodes, &settings), &settings)?))
        };
        all.into_iter().map(compile).collect::<Result<_, _>>().map(|routines| Self { settings, routines })
    }

    fn for_rtl(all: impl IntoIterator<Item = R>, trace: impl Fn(R) -> Vec<Node>) -> Self {
        Self::traced(all, trace, Settings::default()).expect("the seed is fixed, and the tests use it")
    }

    pub fn instructions(&self, routine: R) -> &[Micro] {
        self.routines.iter().find(|(each, _)| *each == routine).map_or(&[], |(_, code)| code)
    }

    pub fn cycles(&self, routine: R) -> u32 {
        self.instructions(routine).iter().map(|micro| 1 + micro.pause).sum()
    }

    /// Where the routine lies among [`Self::words`].
    pub fn start(&self, routine: R) -> u32 {
        self.routines.iter().take_while(|(each, _)| *each != routine).map(|(_, code)| code.len() as u32).sum()
    }

    pub fn words(&self) -> impl Iterator<Item = u64> {
        self.routines.iter().flat_map(|(_, code)| code).map(|micro| micro.encode())
    }
}
