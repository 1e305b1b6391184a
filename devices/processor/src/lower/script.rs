//! The code for a script, and for the pairing engine's instructions, which a pairing uses too.
//!
//! The scratch space holds the microcode, and then the inputs in the order of their loading.

use proverd_algebra::BaseField;

use super::{
    program::L1Program,
    registers::{SOURCE, TARGET},
};
use crate::{
    assembler::Assembler,
    compiler::{
        Microcode, entries,
        plan::Call,
        script::{Action, Script},
    },
    isa::{BEAT_BYTES, Instruction, MICROCODE_WORDS, WORD_BYTES},
    layout::{ENTRY_BYTES, pad_to_beat, put_element},
};

/// The size of the longest microcode.
pub const MICROCODE_BYTES: u64 = WORD_BYTES * MICROCODE_WORDS as u64;
/// The most inputs and outputs of a script: enough for two shares of a scalar of 255 steps.
const MAX_ENTRIES: u64 = 2112;
/// The scratch space that any script fits in.
pub const SCRATCH_BYTES: u64 = MICROCODE_BYTES + MAX_ENTRIES * ENTRY_BYTES;

/// Where a script leaves its outputs.
pub struct Outputs {
    pub address: u64,
    /// The number of entries.
    pub count: usize,
}

/// Appends values to the scratch space, an entry each, for later [`load`]s.
pub fn stage<F: BaseField>(l1: &mut L1Program, values: impl IntoIterator<Item = F>) {
    for part in values.into_iter().flat_map(entries::parts) {
        put_element(&mut l1.scratch, &part);
        pad_to_beat(&mut l1.scratch);
    }
}

/// Starts the scratch space with the microcode, and emits the code that loads it. The staged values come next.
pub fn load_microcode<R: Copy + Eq>(l1: &mut L1Program, microcode: &Microcode<R>, scratch: u64) {
    l1.scratch.extend(microcode.words().flat_map(u64::to_le_bytes));
    pad_to_beat(&mut l1.scratch);
    let bytes = l1.scratch.len() as u64;
    l1.code.set(SOURCE, scratch);
    l1.code.emit(Instruction::Microcode { address: SOURCE, beats: (bytes / BEAT_BYTES) as u32 });
    l1.code.add(SOURCE, bytes);
}

/// Emits code that reads the next `count` staged values into the global bank, from `index` on.
pub fn load(code: &mut Assembler, index: u32, count: u32) {
    code.emit(Instruction::GlobalLoad { address: SOURCE, index, count });
    code.add(SOURCE, u64::from(count) * ENTRY_BYTES);
}

/// Emits code that appends `count` entries of the global bank, from `index` on, to the results.
pub fn store(code: &mut Assembler, index: u32, count: u32) {
    code.emit(Instruction::GlobalStore { address: TARGET, index, count });
    code.add(TARGET, u64::from(count) * ENTRY_BYTES);
}

/// Emits a call to one of the microcode's routines.
pub fn call<R: Copy + Eq>(code: &mut Assembler, microcode: &Microcode<R>, call: &Call<R>) {
    let Call { routine, arguments: [result, first, second], times, advances } = *call;
    code.emit(Instruction::Call { start: microcode.start(routine), result, first, second, times, advances });
}

/// Lowers a script with its inputs. Its outputs follow those in the scratch space.
pub fn lower<R: Copy + Eq, F: BaseField>(
    l1: &mut L1Program,
    script: &Script<R>,
    inputs: &[F],
    scratch: u64,
) -> Outputs {
    l1.use_field::<F>();
    load_microcode(l1, script.microcode, scratch);
    stage(l1, inputs.iter().copied());

    let target = scratch + l1.scratch.len() as u64;
    let code = &mut l1.code;
    code.set(TARGET, target);
    let mut stored = 0;
    for action in &script.actions {
        match *action {
            Action::Load { index, count } => load(code, index, count),
            Action::Call(ref next) => call(code, script.microcode, next),
            Action::Store { index, count } => {
                store(code, index, count);
                stored += u64::from(count);
            }
        }
    }
    assert!(target + stored * ENTRY_BYTES <= scratch + SCRATCH_BYTES, "a script has few inputs");
    Outputs { address: target, count: stored as usize }
}
