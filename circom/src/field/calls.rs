//! Where a function calls circom's runtime.

use wasm_encoder::InstructionSink;
use wasmparser::{FunctionBody, Operator};

use super::{ELEMENT_BYTES, Routine, recognise::RUNTIME_FUNCTIONS};

const STRIDE: i32 = ELEMENT_BYTES as i32;

/// By its bytes in the function's instructions.
pub(super) struct Call {
    pub start: usize,
    pub end: usize,
    pub routine: Routine,
    pub is_in_loop: bool,
    /// Set if it copies constants. With more than one, it stands for as many calls and their arguments.
    pub constants: Option<Constants>,
}

/// Neighbours in the table of constants, copied to neighbouring variables.
///
/// Every run of a template fills its arrays so, one call for each element. For Poseidon's round constants, that
/// takes longer than the hash.
#[derive(Clone, Copy)]
pub(super) struct Constants {
    /// Of the instructions for the first call's arguments.
    start: usize,
    /// The local that has the address of the variables.
    frame: u32,
    first_variable: i32,
    source: i32,
    pub count: i32,
}

impl Constants {
    /// From the instructions before a call of [`Routine::Copy`].
    fn of(arguments: &[(Operator, usize)]) -> Option<Self> {
        use Operator::{I32Add, I32Const, I32Mul, LocalGet};

        let [
            ..,
            (I32Const { value: first_variable }, start),
            (I32Const { value: STRIDE }, _),
            (I32Mul, _),
            (LocalGet { local_index: frame }, _),
            (I32Add, _),
            (I32Const { value: source }, _),
        ] = *arguments
        else {
            return None;
        };
        Some(Self { start, frame, first_variable, source, count: 1 })
    }

    fn is_continued_by(&self, next: &Self) -> bool {
        next.frame == self.frame
            && next.first_variable == self.first_variable.wrapping_add(self.count)
            && next.source == self.source.wrapping_add(self.count * STRIDE)
    }

    pub fn copy_at_once(&self, code: &mut InstructionSink) {
        code.i32_const(self.first_variable.wrapping_mul(STRIDE)).local_get(self.frame).i32_add();
        code.i32_const(self.source).i32_const(self.count * STRIDE).memory_copy(0, 0);
    }
}

fn push_or_join(calls: &mut Vec<Call>, call: Call) {
    if let (Some(last), Some(next)) = (calls.last_mut(), &call.constants)
        && let Some(run) = &mut last.constants
        && last.end == next.start
        && run.is_continued_by(next)
    {
        run.count += 1;
        (last.start, last.end) = (run.start, call.end);
    } else {
        calls.push(call);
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
                    let call = Call {
                        start: position - origin,
                        end: operators.original_position() - origin,
                        routine,
                        is_in_loop: outermost_loop.is_some(),
                        constants: Constants::of(&since_last_call).filter(|_| routine == Routine::Copy),
                    };
                    push_or_join(&mut calls, call);
                }
                since_last_call.clear();
            }
            _ => {}
        }
        since_last_call.push((operator, position - origin));
    }
    Some(calls)
}
