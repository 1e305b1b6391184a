//! Arrays of constants, copied at once.
//!
//! Every run of a template fills its arrays from the module's constants, with one call for each element. For
//! Poseidon's round constants, that takes longer than the hash. So each array is laid out whole in a passive data
//! segment, and one instruction copies it from there.

use std::collections::HashMap;

use wasm_encoder::InstructionSink;
use wasmparser::Operator;

use super::{recognise::Outline, routine::ELEMENT_BYTES};

const STRIDE: i32 = ELEMENT_BYTES as i32;

/// A call that copies a constant to a variable.
#[derive(Clone, Copy)]
pub(super) struct ConstantCopy {
    /// The offset of the first instruction that computes the call's arguments.
    pub start: usize,
    /// The local that has the address of the variables.
    frame: u32,
    /// The index of the variable that is filled.
    variable: i32,
    /// The address of the constant.
    source: i32,
}

impl ConstantCopy {
    /// Recognises such a copy from the instructions before a call of `Copy`, each with its position.
    pub fn of(arguments: &[(Operator, usize)]) -> Option<Self> {
        use Operator::{I32Add, I32Const, I32Mul, LocalGet};

        let [
            ..,
            (I32Const { value: variable }, start),
            (I32Const { value: STRIDE }, _),
            (I32Mul, _),
            (LocalGet { local_index: frame }, _),
            (I32Add, _),
            (I32Const { value: source }, _),
        ] = *arguments
        else {
            return None;
        };
        Some(Self { start, frame, variable, source })
    }

    /// Whether `next` fills the next variable.
    pub fn is_continued_by(&self, next: &Self) -> bool {
        next.frame == self.frame && next.variable == self.variable.wrapping_add(1)
    }
}

/// The contents of the passive segment.
#[derive(Default)]
pub(super) struct Arrays {
    pub bytes: Vec<u8>,
    /// Where each array starts in `bytes`. The key is the addresses of its constants, since many templates have the
    /// same array.
    offsets: HashMap<Vec<i32>, usize>,
}

impl Arrays {
    /// The instructions that stand for neighbouring copies. `None` if the module's data lacks one of their constants.
    pub fn copy_at_once(&mut self, outline: &Outline, copies: &[ConstantCopy]) -> Option<Vec<u8>> {
        let sources: Vec<i32> = copies.iter().map(|copy| copy.source).collect();
        let offset = match self.offsets.get(&sources) {
            Some(offset) => *offset,
            None => self.add(outline, sources)?,
        };
        let first = copies.first()?;
        let mut instructions = Vec::new();
        let mut code = InstructionSink::new(&mut instructions);
        code.i32_const(first.variable.wrapping_mul(STRIDE)).local_get(first.frame).i32_add();
        code.i32_const(offset.try_into().ok()?);
        code.i32_const(i32::try_from(copies.len()).ok()?.checked_mul(STRIDE)?);
        code.memory_init(0, outline.segment_count);
        Some(instructions)
    }

    /// Appends the constants at these addresses, and returns where they start.
    fn add(&mut self, outline: &Outline, sources: Vec<i32>) -> Option<usize> {
        let elements: Vec<&[u8]> =
            sources.iter().map(|source| outline.constant(*source)).collect::<Option<_>>()?;
        let offset = self.bytes.len();
        self.bytes.extend(elements.concat());
        self.offsets.insert(sources, offset);
        Some(offset)
    }
}
