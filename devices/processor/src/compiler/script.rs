//! Scripts: work for the pairing engine whose instructions are the same whatever its values.

use proverd_algebra::BaseField;

use super::{microcode::Microcode, plan::Call};

/// The most times that one call repeats its routine.
const MAX_TIMES: u32 = 127;

/// One action of a script.
#[derive(Clone, Copy, Debug)]
pub enum Action<R> {
    /// Takes the next `count` inputs into the global bank, from `index` on.
    Load { index: u32, count: u32 },
    /// Runs a routine.
    Call(Call<R>),
    /// Gives `count` entries of the global bank, from `index` on, as the next outputs.
    Store { index: u32, count: u32 },
}

/// A fixed list of loads, calls and stores, with the microcode that it calls.
pub struct Script<R: 'static> {
    pub microcode: &'static Microcode<R>,
    pub actions: Vec<Action<R>>,
}

/// What runs a script: the driver, or the interpreter.
pub trait Machine {
    /// What a run can fail with.
    type Error;

    /// Runs a script on these inputs, and gives its outputs. Elements of a prime field have an imaginary part of zero.
    fn run<R: Copy + Eq, F: BaseField>(
        &mut self,
        script: &Script<R>,
        inputs: &[F],
    ) -> Result<Vec<F>, Self::Error>;
}

impl<R: Copy + Eq> Script<R> {
    /// Starts an empty script.
    pub fn new(microcode: &'static Microcode<R>) -> Self {
        Self { microcode, actions: Vec::new() }
    }

    /// Appends an [`Action::Load`].
    pub fn load(&mut self, index: u32, count: u32) {
        self.actions.push(Action::Load { index, count });
    }

    /// Appends an [`Action::Store`].
    pub fn store(&mut self, index: u32, count: u32) {
        self.actions.push(Action::Store { index, count });
    }

    /// Appends a call. If the previous action is the same call, that is repeated once more instead.
    pub fn call(&mut self, routine: R, arguments: [u32; 3]) {
        match self.actions.last_mut() {
            Some(Action::Call(last)) if last.repeats(routine, arguments) && last.times < MAX_TIMES => {
                last.times += 1;
            }
            _ => self.actions.push(Action::Call(Call::once(routine, arguments))),
        }
    }

    /// Appends a repeated call, whose `first` and `second` are four entries further on each time.
    pub fn call_advancing(&mut self, routine: R, arguments: [u32; 3], times: u32) {
        self.actions.push(Action::Call(Call { routine, arguments, times, advances: true }));
    }
}
