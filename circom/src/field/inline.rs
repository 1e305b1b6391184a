//! WebAssembly for a routine on short operands, which calls the import for any others.
//!
//! An element's first eight bytes are its head. The top bit is set if it is long, and otherwise the lower half is
//! its value.

use wasm_encoder::{BlockType, InstructionSink, MemArg, ValType};

use super::routine::{ELEMENT_BYTES, Routine};

const LONG_BIT: i64 = i64::MIN;
const SIGN_BIT: i64 = 1 << 31;

/// The locals that the code needs: three addresses and two heads.
pub(super) const LOCALS: [(u32, ValType); 2] = [(3, ValType::I32), (2, ValType::I64)];

/// The indices of those locals. `x` and `y` hold the heads of the operands at `left` and `right`.
#[derive(Clone, Copy)]
pub(super) struct Scratch {
    result: u32,
    left: u32,
    right: u32,
    x: u32,
    y: u32,
}

impl Scratch {
    /// The indices when [`LOCALS`] follow `first` other parameters and locals.
    pub fn starting_at(first: u32) -> Self {
        Self { result: first, left: first + 1, right: first + 2, x: first + 3, y: first + 4 }
    }
}

/// What an operator needs of its short operands, and must check of its result.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// In 64 bits, with a result that may not be short.
    Arithmetic,
    /// Likewise, for operands that are not negative and a distance below 32.
    Shift,
    /// In 32 bits, for operands that are not negative.
    Natural,
    /// In 32 bits.
    Signed,
    /// On whether each operand is zero.
    Logic,
}

/// Appends an operator's own instructions.
type Emit = fn(&mut InstructionSink);

/// How a binary routine works on short operands, if it goes inline.
fn operator(routine: Routine) -> Option<(Kind, Emit)> {
    Some(match routine {
        Routine::Add => (Kind::Arithmetic, |code| _ = code.i64_add()),
        Routine::Subtract => (Kind::Arithmetic, |code| _ = code.i64_sub()),
        Routine::Multiply => (Kind::Arithmetic, |code| _ = code.i64_mul()),
        Routine::ShiftLeft => (Kind::Shift, |code| _ = code.i64_shl()),
        Routine::ShiftRight => (Kind::Shift, |code| _ = code.i64_shr_u()),
        // These two trap on zero, as circom's do.
        Routine::Quotient => (Kind::Natural, |code| _ = code.i32_div_u()),
        Routine::Remainder => (Kind::Natural, |code| _ = code.i32_rem_u()),
        Routine::BitAnd => (Kind::Natural, |code| _ = code.i32_and()),
        Routine::BitOr => (Kind::Natural, |code| _ = code.i32_or()),
        Routine::BitXor => (Kind::Natural, |code| _ = code.i32_xor()),
        Routine::Equal => (Kind::Signed, |code| _ = code.i32_eq()),
        Routine::NotEqual => (Kind::Signed, |code| _ = code.i32_ne()),
        Routine::Greater => (Kind::Signed, |code| _ = code.i32_gt_s()),
        Routine::GreaterOrEqual => (Kind::Signed, |code| _ = code.i32_ge_s()),
        Routine::Less => (Kind::Signed, |code| _ = code.i32_lt_s()),
        Routine::LessOrEqual => (Kind::Signed, |code| _ = code.i32_le_s()),
        Routine::And => (Kind::Logic, |code| _ = code.i32_or().i32_eqz()),
        Routine::Or => (Kind::Logic, |code| _ = code.i32_and().i32_eqz()),
        _ => return None,
    })
}

fn at(offset: u32) -> MemArg {
    MemArg { offset: offset.into(), align: 0, memory_index: 0 }
}

/// Emits the copy of a whole element.
fn copy(code: &mut InstructionSink, Scratch { result, left, .. }: Scratch) {
    code.local_set(left).local_set(result);
    for offset in (0..ELEMENT_BYTES).step_by(8) {
        code.local_get(result).local_get(left).i64_load(at(offset)).i64_store(at(offset));
    }
}

/// Emits a routine that returns its one operand as an index or as a truth.
fn query(code: &mut InstructionSink, routine: Routine, import: u32, Scratch { left, x, .. }: Scratch) {
    code.local_tee(left).i64_load(at(0)).local_tee(x).i64_const(0).i64_ge_s();
    code.if_(BlockType::Result(ValType::I32)).local_get(x).i32_wrap_i64();
    if routine == Routine::IsTrue {
        code.i32_const(0).i32_ne();
    }
    code.else_().local_get(left).call(import).end();
}

/// Emits a binary operator, which falls back on `import` unless its operands and its result are short.
fn binary(code: &mut InstructionSink, (kind, operation): (Kind, Emit), import: u32, scratch: Scratch) {
    let Scratch { result, left, right, x, y } = scratch;
    let is_wide = matches!(kind, Kind::Arithmetic | Kind::Shift);
    code.local_set(right).local_set(left).local_set(result);
    // Leaving the inner block leads to the import, and leaving the outer one past it.
    code.block(BlockType::Empty).block(BlockType::Empty);

    code.local_get(left).i64_load(at(0)).local_tee(x);
    code.local_get(right).i64_load(at(0)).local_tee(y).i64_or();
    if matches!(kind, Kind::Shift | Kind::Natural) {
        code.i64_const(LONG_BIT | SIGN_BIT).i64_and().i64_const(0).i64_ne().br_if(0);
    } else {
        code.i64_const(0).i64_lt_s().br_if(0);
    }
    if kind == Kind::Shift {
        code.local_get(y).i32_wrap_i64().i32_const(32).i32_ge_u().br_if(0);
    }

    code.local_get(result);
    for head in [x, y] {
        code.local_get(head);
        match kind {
            Kind::Arithmetic | Kind::Shift => code.i64_extend32_s(),
            Kind::Natural | Kind::Signed => code.i32_wrap_i64(),
            Kind::Logic => code.i32_wrap_i64().i32_eqz(),
        };
    }
    operation(code);
    if is_wide {
        code.local_tee(x).local_get(x).i64_extend32_s().i64_ne().br_if(0);
        code.local_get(x).i32_wrap_i64();
    }
    code.i64_extend_i32_u().i64_store(at(0)).br(1).end();
    code.local_get(result).local_get(left).local_get(right).call(import).end();
}

/// Emits code that does what a call of the routine does, given the function that serves for long operands.
pub(super) fn emit(code: &mut InstructionSink, routine: Routine, function: u32, scratch: Scratch) {
    match (routine, operator(routine)) {
        (Routine::Copy, _) => copy(code, scratch),
        (Routine::IsTrue | Routine::ToIndex, _) => query(code, routine, function, scratch),
        (_, Some(operator)) => binary(code, operator, function, scratch),
        (_, None) => _ = code.call(function),
    }
}
