//! The functions of circom's field runtime, and the size of the elements that they work on.

/// The size of an element in a module's memory: a short value in four bytes, flags in four, and a long value in 32.
pub(crate) const ELEMENT_BYTES: u32 = 40;

/// A function of circom's runtime that the rest of a module calls. Its number is its place in that runtime.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Routine {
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
    /// The routines that only move bytes, so that circom's code for them stays.
    const KEPT: [Self; 4] = [Self::CopyInteger, Self::ZeroInteger, Self::Copy, Self::CopyMany];

    /// The routines that a rewritten module imports, in the order of its imports.
    pub const IMPORTED: [Self; 27] = [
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

    /// Every routine, in the order of the new runtime's functions.
    pub fn all() -> impl Iterator<Item = Self> {
        Self::KEPT.into_iter().chain(Self::IMPORTED)
    }

    /// The name of the import, which is the variant's. It is imported from a module that has the curve's name.
    pub fn import_name(self) -> String {
        format!("{self:?}")
    }
}
