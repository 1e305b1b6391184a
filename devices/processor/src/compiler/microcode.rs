//! Compiling a set of routines, and laying them out in the pairing engine's memory.

use std::sync::OnceLock;

use proverd_algebra::{Curve, with_curve};

use super::{
    allocate,
    error::CompileError,
    formulas::{self, Routine},
    graph::Node,
    schedule,
    settings::Settings,
};
use crate::isa::Micro;

/// Compiled routines that are loaded together. `R` names them, and by default they are those of one curve's pairing.
pub struct Microcode<R = Routine> {
    pub(super) settings: Settings,
    /// Each routine with its instructions, in the order in which they lie in the engine.
    pub routines: Vec<(R, Vec<Micro>)>,
}

impl Microcode {
    /// Compiles the routines of a curve's pairing for any pipeline.
    pub fn compile(curve: Curve, settings: Settings) -> Result<Self, CompileError> {
        with_curve!(curve, E => Self::from_traces(Routine::all::<E>(), formulas::trace::<E>, settings))
    }

    /// The routines of a curve's pairing for the RTL. They are compiled on first use.
    pub fn of(curve: Curve) -> &'static Self {
        static COMPILED: [OnceLock<Microcode>; Curve::ALL.len()] = [const { OnceLock::new() }; _];
        let compile = || with_curve!(curve, E => Self::for_rtl(Routine::all::<E>(), formulas::trace::<E>));
        COMPILED[curve as usize].get_or_init(compile)
    }
}

impl<R: Copy + Eq> Microcode<R> {
    fn from_traces(
        all: impl IntoIterator<Item = R>,
        trace: impl Fn(R) -> Vec<Node>,
        settings: Settings,
    ) -> Result<Self, CompileError> {
        let mut routines = Vec::new();
        for routine in all {
            let nodes = trace(routine);
            let schedule = schedule::schedule(&nodes, &settings);
            let instructions = allocate::instructions(&nodes, &schedule, &settings)?;
            routines.push((routine, instructions));
        }
        Ok(Self { settings, routines })
    }

    /// Compiles these routines, whose graphs `trace` gives, with the RTL's settings.
    pub(super) fn for_rtl(all: impl IntoIterator<Item = R>, trace: impl Fn(R) -> Vec<Node>) -> Self {
        Self::from_traces(all, trace, Settings::default()).expect("the seed is fixed, and the tests use it")
    }

    /// A routine's instructions. There are none if it was not compiled.
    pub fn instructions(&self, routine: R) -> &[Micro] {
        match self.routines.iter().find(|(other, _)| *other == routine) {
            Some((_, instructions)) => instructions,
            None => &[],
        }
    }

    /// The cycles that one run of a routine takes.
    pub fn cycles(&self, routine: R) -> u32 {
        self.instructions(routine).iter().map(|micro| 1 + micro.pause).sum()
    }

    /// The index of a routine's first instruction among [`Self::words`].
    pub fn start(&self, routine: R) -> u32 {
        let earlier = self.routines.iter().take_while(|(other, _)| *other != routine);
        earlier.map(|(_, instructions)| instructions.len() as u32).sum()
    }

    /// The encoded instructions of all the routines.
    pub fn words(&self) -> impl Iterator<Item = u64> {
        self.routines.iter().flat_map(|(_, instructions)| instructions).map(|micro| micro.encode())
    }
}
