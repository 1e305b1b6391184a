//! Work for the pairing engine whose instructions are the same whatever its values.

use ark_ff::Field;
use proverd_algebra::{BaseField, PrimeLimbs};

use super::{Microcode, plan::Call};

/// The most that one call repeats its routine.
const MAX_TIMES: u32 = 127;

#[derive(Clone, Copy, Debug)]
pub enum Action<R> {
    /// Takes the next `count` inputs into the global bank.
    Load {
        index: u32,
        count: u32,
    },
    Call(Call<R>),
    /// Gives these entries as the next outputs.
    Store {
        index: u32,
        count: u32,
    },
}

pub struct Script<R: 'static> {
    pub microcode: &'static Microcode<R>,
    pub actions: Vec<Action<R>>,
}

/// What runs a script: the driver, or the interpreter.
pub trait Machine {
    type Error;

    /// Elements of a prime field have an imaginary part of zero.
    fn run<R: Copy + Eq, F: BaseField>(
        &mut self,
        script: &Script<R>,
        inputs: &[F],
    ) -> Result<Vec<F>, Self::Error>;
}

impl<R: Copy + Eq> Script<R> {
    pub fn new(microcode: &'static Microcode<R>) -> Self {
        Self { microcode, actions: Vec::new() }
    }

    pub fn load(&mut self, index: u32, count: u32) {
        self.actions.push(Action::Load { index, count });
    }

    pub fn store(&mut self, index: u32, count: u32) {
        self.actions.push(Action::Store { index, count });
    }

    pub fn call(&mut self, routine: R, arguments: [u32; 3]) {
        let call = Call { routine, arguments, times: 1, advances: false };
        match self.actions.last_mut() {
            Some(Action::Call(last)) if last.times < MAX_TIMES && (Call { times: 1, ..*last }) == call => {
                last.times += 1
            }
            _ => self.actions.push(Action::Call(call)),
        }
    }

    /// Each time, `first` and `second` are four entries further on.
    pub fn call_advancing(&mut self, routine: R, arguments: [u32; 3], times: u32) {
        self.actions.push(Action::Call(Call { routine, arguments, times, advances: true }));
    }
}

/// Montgomery's R, which makes the divider's plain quotient an inverse.
pub fn radix<F: BaseField>() -> F {
    F::from_base_prime_field(F::BasePrimeField::ONE / F::BasePrimeField::montgomery_unit())
}
