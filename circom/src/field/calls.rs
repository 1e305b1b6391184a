//! Where a function calls circom's runtime.

use wasmparser::{FunctionBody, Operator};

use super::{Routine, constants::ConstantCopy, recognise::RUNTIME_FUNCTIONS};

/// By its bytes in the function's instructions.
pub(super) struct Call {
    pub start: usize,
    pub end: usize,
    pub routine: Routine,
    pub is_in_loop: bool,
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

/// `None` if it calls a function of the runtime that is not one of our routines.
pub(super) fn find(body: &FunctionBody, imported_functions: u32) -> Option<Vec<Call>> {
    let mut operators = body.get_operators_reader().ok()?;
    let (origin, mut calls) = (operators.original_position(), Vec::new());
    let (mut depth, mut outermost_loop) = (0, None);
    let mut since_last_call = Vec::new();
    while !operators.eof() {
        let (operator, position) = operators.read_with_offset().ok()?;
        match operator {
            Operator::Block { .. } | Operator::If { .. } => depth += 1,
            Operator::Loop { .. } => {
                outermost_loop = outermost_loop.or(Some(depth));
                depth += 1;
            }
            Operator::End => {
                depth -= 1;
                outermost_loop = outermost_loop.filter(|&around| around < depth);
            }
            Operator::Call { function_index } => {
                let place = function_index.wrapping_sub(imported_functions) as usize;
                if place < RUNTIME_FUNCTIONS {
                    let routine = Routine::all().find(|routine| *routine as usize == place)?;
                    calls.push(Call {
                        start: position - origin,
                        end: operators.original_position() - origin,
                        routine,
                        is_in_loop: outermost_loop.is_some(),
                        constant: ConstantCopy::of(&since_last_call).filter(|_| routine == Routine::Copy),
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
