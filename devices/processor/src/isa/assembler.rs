use super::{ADDRESS_BITS, Instruction, Register};

/// An L1 program under construction.
#[derive(Default)]
pub struct Assembler {
    instructions: Vec<Instruction>,
    /// Loops take their counters from the last register down.
    open_loops: u8,
}

impl Assembler {
    pub fn emit(&mut self, instruction: Instruction) {
        self.instructions.push(instruction);
    }

    pub fn set(&mut self, register: Register, value: u64) {
        self.emit(Instruction::Set { target: register, value });
    }

    pub fn add(&mut self, register: Register, amount: u64) {
        self.emit(Instruction::Add { target: register, value: amount % (1 << ADDRESS_BITS) });
    }

    pub fn subtract(&mut self, register: Register, amount: u64) {
        self.add(register, amount.wrapping_neg());
    }

    pub fn repeat(&mut self, times: u64, body: impl FnOnce(&mut Self)) {
        if times <= 1 {
            return if times == 1 {
                body(self)
            };
        }
        let register = Register(15 - self.open_loops);
        self.set(register, times);
        let to = self.instructions.len() as u32;
        self.open_loops += 1;
        body(self);
        self.open_loops -= 1;
        self.emit(Instruction::Loop { target: register, to });
    }

    /// The instructions so far and a `halt`, as they lie in memory.
    pub fn finish(mut self) -> Vec<u8> {
        self.emit(Instruction::Halt);
        self.instructions.iter().flat_map(|instruction| instruction.encode().to_le_bytes()).collect()
    }
}
