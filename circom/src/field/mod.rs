//! A faster field runtime, in place of the one that circom puts in every module.
//!
//! circom's `Fr_*` functions work in 32-bit limbs, and turn small operands into long ones for good, so that even
//! a loop counter goes through Montgomery products. They take nearly all of a generator's time.
//!
//! A module whose runtime is known ([`recognise`]) is therefore rewritten ([`rewrite`]). Arithmetic on small
//! values goes inline ([`inline`]), and the rest calls this program ([`host`], [`value`]). Elements keep their
//! layout, and after each call every element has the value that circom's code would have left, if not the form.

mod calls;
mod constants;
mod host;
mod inline;
mod modulus;
mod recognise;
mod rewrite;
mod value;

pub(crate) use self::{
    host::{CopyOut, define_imports},
    rewrite::{SIGNALS_EXPORT, WIRES_EXPORT, replace_runtime},
};

/// A short value in four bytes, flags in four, and a long value in 32.
pub(crate) const ELEMENT_BYTES: u32 = 40;

/// A function of circom's runtime that the rest of a module calls. Its number is its place in that runtime.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Routine {
    CopyInteger = 0,
    ZeroInteger = 1,
    Copy = 33,
    CopyMany = 34,
    IsTrue = 35,
    ToLongPlain = 39,
    Negate = 41,
    ToIndex = 43,
    Add = 44,
    Subtract = 45,
    AreEqual = 46,
    Equal = 48,
    NotEqual = 49,
    Greater = 50,
    GreaterOrEqual = 51,
    Less = 52,
    LessOrEqual = 53,
    Multiply = 54,
    Quotient = 55,
    Remainder = 56,
    Divide = 58,
    Power = 59,
    ShiftLeft = 68,
    ShiftRight = 69,
    BitAnd = 71,
    BitOr = 73,
    BitXor = 75,
    BitNot = 77,
    And = 78,
    Or = 79,
    Not = 80,
}

impl Routine {
    /// These only move bytes, so circom's code for them stays.
    const KEPT: [Self; 4] = [Self::CopyInteger, Self::ZeroInteger, Self::Copy, Self::CopyMany];

    const IMPORTED: [Self; 27] = [
        Self::IsTrue,
        Self::ToLongPlain,
        Self::Negate,
        Self::ToIndex,
        Self::Add,
        Self::Subtract,
        Self::AreEqual,
        Self::Equal,
        Self::NotEqual,
        Self::Greater,
        Self::GreaterOrEqual,
        Self::Less,
        Self::LessOrEqual,
        Self::Multiply,
        Self::Quotient,
        Self::Remainder,
        Self::Divide,
        Self::Power,
        Self::ShiftLeft,
        Self::ShiftRight,
        Self::BitAnd,
        Self::BitOr,
        Self::BitXor,
        Self::BitNot,
        Self::And,
        Self::Or,
        Self::Not,
    ];

    fn all() -> impl Iterator<Item = Self> {
        Self::KEPT.into_iter().chain(Self::IMPORTED)
    }

    /// It is imported from a module that has the curve's name.
    fn import_name(self) -> String {
        format!("{self:?}")
    }
}
