//! Scripts as L1 programs, and the pairing engine's instructions, which a pairing uses too.
//!
//! The scratch space holds the microcode, and then the inputs in the order of their loading.

use proverd_algebra::BaseField;

use super::{Routine, SOURCE, TARGET};
use crate::{
    compiler::{
        Microcode, entries,
        plan::Call,
        script::{Action, Script},
    },
    driver::put_element,
    isa::{Assembler, BEAT_BYTES, Instruction, MICROCODE_WORDS},
};

/// A beat for each part.
pub const ENTRY_BYTES: u64 = 2 * BEAT_BYTES;
pub const MICROCODE_BYTES: u64 = 8 * MICROCODE_WORDS as u64;
/// Enough for two shares of a scalar of 255 steps, with the outputs.
pub const SCRATCH_BYTES: u64 = MICROCODE_BYTES + 2112 * ENTRY_BYTES;

pub fn stage<F: BaseField>(routine: &mut Routine, values: impl IntoIterator<Item = F>) {
    for part in values.into_iter().flat_map(entries::parts) {
        put_element(&mut routine.scratch, &part);
        routine.end_scratch_beat();
    }
}

pub fn begin<R: Copy + Eq>(routine: &mut Routine, microcode: &Microcode<R>, scratch: u64) {
    routine.scratch.extend(microcode.words().flat_map(u64::to_le_bytes));
    routine.end_scratch_beat();
    let bytes = routine.scratch.len() as u64;
    routine.code.set(SOURCE, scratch);
    routine.code.emit(Instruction::Microcode { address: SOURCE, beats: (bytes / BEAT_BYTES) as u32 });
    routine.code.add(SOURCE, bytes);
}

pub fn load(code: &mut Assembler, index: u32, count: u32) {
    code.emit(Instruction::GlobalLoad { address: SOURCE, index, count });
    code.add(SOURCE, u64::from(count) * ENTRY_BYTES);
}

pub fn store(code: &mut Assembler, index: u32, count: u32) {
    code.emit(Instruction::GlobalStore { address: TARGET, index, count });
    code.add(TARGET, u64::from(count) * ENTRY_BYTES);
}

pub fn call<R: Copy + Eq>(code: &mut Assembler, microcode: &Microcode<R>, call: &Call<R>) {
    let Call { routine, arguments: [result, first, second], times, advances } = *call;
    code.emit(Instruction::Call { start: microcode.start(routine), result, first, second, times, advances });
}

/// Gives the address of the outputs, which follow the inputs, and their number.
pub fn lower<R: Copy + Eq, F: BaseField>(
    routine: &mut Routine,
    script: &Script<R>,
    inputs: &[F],
    scratch: u64,
) -> (u64, usize) {
    routine.use_field::<F>();
    begin(routine, script.microcode, scratch);
    stage(routine, inputs.iter().copied());
    let (target, code, mut outputs) = (scratch + routine.scratch.len() as u64, &mut routine.code, 0);
    code.set(TARGET, target);
    for action in &script.actions {
        match *action {
            Action::Load { index, count } => load(code, index, count),
            Action::Call(ref each) => call(code, script.microcode, each),
            Action::Store { index, count } => {
                store(code, index, count);
                outputs += u64::from(count);
            }
        }
    }
    assert!(target + outputs * ENTRY_BYTES <= scratch + SCRATCH_BYTES, "a script has few inputs");
    (target, outputs as usize)
}
