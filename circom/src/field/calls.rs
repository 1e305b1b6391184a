//! Where a function calls circom's runtime.

use wasmparser::{FunctionBody, Operator};

use super::{constants::ConstantCopy, recognise::RUNTIME_FUNCTIONS, routine::Routine};

/// One call of the runtime.
pub(super) struct Call {
    /// The offset of the call in the function's instructions, in bytes.
    pub start: usize,
    /// The offset of the next instruction.
    pub end: usize,
    pub routine: Routine,
    pub is_in_loop: bool,
    /// What it copies, if it copies a constant to a variable.
    pub constant: Option<ConstantCopy>,
}

impl Call {
    /// Whether both copy constants, to neighbouring variables and with no other instruction between them.
    pub fn fills_array_with(&self, next: &Self) -> bool {
        match (&self.constant, &next.constant) {
            (Some(copy), Some(next)) => self.end == next.start && copy.is_continued_by(next),
            _ => false,
        }
    }
}

/// Finds a function's calls of the runtime. `None` if one of them is not of a known routine.
pub(super) fn find(body: &FunctionBody, imported_functions: u32) -> Option<Vec<Call>> {
    let mut operators = body.get_operators_reader().ok()?;
    let origin = operators.original_position();
    let mut calls = Vec::new();
    let mut depth = 0;
    let mut outermost_loop = None;
    let mut since_last_call = Vec::new();
    while !operators.eof() {
        let (operator, position) = operators.read_with_offset().ok()?;
        match operator {
            Operator::Block { .. } | Operator::If { .. } => depth += 1,
            Operator::Loop { .. } => {
                if outermost_loop.is_none() {
                    outermost_loop = Some(depth);
                }
                depth += 1;
            }
            Operator::End => {
                depth -= 1;
                if outermost_loop.is_some_and(|loop_depth| loop_depth >= depth) {
                    outermost_loop = None;
                }
            }
            Operator::Call { function_index } => {
                let place = function_index.wrapping_sub(imported_functions) as usize;
                if place < RUNTIME_FUNCTIONS {
                    let routine = Routine::all().find(|routine| *routine as usize == place)?;
                    let constant =
                        if routine == Routine::Copy { ConstantCopy::of(&since_last_call) } else { None };
                    calls.push(Call {
                        start: position - origin,
                        end: operators.original_position() - origin,
                        routine,
                        is_in_loop: outermost_loop.is_some(),
                        constant,
                    });
                }
                since_last_call.clear();
            }
            _ => {}
        }
        since_last_call.push((operator, position - origin));
    }
    Some(calls)
}
