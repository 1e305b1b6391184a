//! Building L1 code, with its loops, from instructions.

use crate::isa::{ADDRESS_BITS, Instruction, Register};

/// The counter of the outermost loop. Each loop inside another takes the next register down.
const OUTER_COUNTER: u8 = 15;

/// L1 code under construction.
#[derive(Default)]
pub struct Assembler {
    instructions: Vec<Instruction>,
    open_loops: u8,
}

impl Assembler {
    /// Appends an instruction.
    pub fn emit(&mut self, instruction: Instruction) {
        self.instructions.push(instruction);
    }

    /// Emits a `set`, which puts a value in a register.
    pub fn set(&mut self, register: Register, value: u64) {
        self.emit(Instruction::Set { target: register, value });
    }

    /// Emits an `add`, which wraps around at the width of an address.
    pub fn add(&mut self, register: Register, amount: u64) {
        self.emit(Instruction::Add { target: register, value: amount % (1 << ADDRESS_BITS) });
    }

    /// Emits an `add` of the amount's negative.
    pub fn subtract(&mut self, register: Register, amount: u64) {
        self.add(register, amount.wrapping_neg());
    }

    /// Emits code that runs `body` this many times. It needs a loop only for two or more.
    pub fn repeat(&mut self, times: u64, body: impl FnOnce(&mut Self)) {
        match times {
            0 => {}
            1 => body(self),
            _ => {
                let counter = Register(OUTER_COUNTER - self.open_loops);
                self.set(counter, times);
                let start = self.instructions.len() as u32;
                self.open_loops += 1;
                body(self);
                self.open_loops -= 1;
                self.emit(Instruction::Loop { target: counter, to: start });
            }
        }
    }

    /// The instructions so far and a `halt`, as they lie in memory.
    pub fn finish(mut self) -> Vec<u8> {
        self.emit(Instruction::Halt);
        self.instructions.iter().flat_map(|instruction| instruction.encode().to_le_bytes()).collect()
    }
}
