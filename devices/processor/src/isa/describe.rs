//! The macros that turn one description into Rust types, an encoder, and tables for the generators.

/// An operand's place in an instruction.
pub struct Field {
    pub name: &'static str,
    pub bits: u32,
    /// The name of its [`Enumeration`], if it has one.
    pub enumeration: Option<&'static str>,
}

/// The encoding and the meaning of one instruction.
pub struct Format {
    pub name: &'static str,
    pub opcode: u8,
    /// The lines of its doc comment.
    pub meaning: &'static [&'static str],
    /// Its operands, from bit 0 upwards.
    pub fields: &'static [Field],
}

/// A set of named values that a field or a register takes.
pub struct Enumeration {
    pub name: &'static str,
    pub bits: u32,
    /// The lines of its doc comment.
    pub meaning: &'static [&'static str],
    pub members: &'static [Member],
}

/// One value of an [`Enumeration`].
pub struct Member {
    pub name: &'static str,
    pub value: u64,
    /// The lines of its doc comment.
    pub meaning: &'static [&'static str],
}

/// A type that a field of an instruction can have.
pub trait Operand: Copy {
    /// The name of the [`Enumeration`] that the type is, if it is one.
    const ENUMERATION: Option<&'static str> = None;

    /// The value as it is encoded.
    fn bits(self) -> u64;
}

macro_rules! numbers {
    ($($number:ty),*) => {$(
        impl Operand for $number {
            fn bits(self) -> u64 {
                self.into()
            }
        }
    )*};
}

numbers!(bool, u32, u64);

/// Defines an enum for each `Name: bits { Member = value, … }`, and the table `ENUMERATIONS` of them all.
macro_rules! enumerations {
    ($(
        $(#[doc = $doc:literal])+
        $name:ident: $bits:literal { $($(#[doc = $member_doc:literal])+ $member:ident = $value:literal,)+ }
    )+) => {
        $(
            $(#[doc = $doc])+
            #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
            pub enum $name { $($(#[doc = $member_doc])+ $member = $value,)+ }

            impl $name {
                /// The member that is encoded as these bits, if there is one.
                pub fn from_bits(bits: u64) -> Option<Self> {
                    [$(Self::$member),+].into_iter().find(|&member| member as u64 == bits)
                }
            }

            impl describe::Operand for $name {
                const ENUMERATION: Option<&'static str> = Some(stringify!($name));
                fn bits(self) -> u64 {
                    self as u64
                }
            }
        )+

        /// The description of every enumeration.
        pub(crate) const ENUMERATIONS: &[describe::Enumeration] = &[$(describe::Enumeration {
            name: stringify!($name),
            bits: $bits,
            meaning: &[$($doc),+],
            members: &[$(describe::Member {
                name: stringify!($member),
                value: $value,
                meaning: &[$($member_doc),+],
            }),+],
        }),+];
    };
}

/// Defines `Instruction` and the table `FORMATS` from a list of `Name = opcode { field: Type = bits, … }`.
macro_rules! instructions {
    ($(
        $(#[doc = $doc:literal])+
        $name:ident = $opcode:literal $({ $($field:ident: $type:ty = $bits:literal),+ $(,)? })?,
    )+) => {
        /// An L1 instruction, which a core's controller runs.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Instruction { $($(#[doc = $doc])+ $name $({ $($field: $type),+ })?,)+ }

        impl Instruction {
            /// The instruction as a word. Panics if an operand does not fit its field, which is a bug in the driver.
            pub fn encode(self) -> u64 {
                match self {
                    $(Self::$name $({ $($field),+ })? => describe::pack(
                        $opcode,
                        &[$($((describe::Operand::bits($field), $bits)),+)?],
                    ),)+
                }
            }
        }

        /// The description of every L1 instruction.
        pub(crate) const FORMATS: &[describe::Format] = &[$(describe::Format {
            name: stringify!($name),
            opcode: $opcode,
            meaning: &[$($doc),+],
            fields: &[$($(describe::Field {
                name: stringify!($field),
                bits: $bits,
                enumeration: <$type as describe::Operand>::ENUMERATION,
            }),+)?],
        }),+];
    };
}

/// Defines `Micro` and its format `MICRO` from a list of `field: Type = bits`.
macro_rules! micro {
    ($(#[doc = $doc:literal])+ $($field:ident: $type:ty = $bits:literal,)+) => {
        $(#[doc = $doc])+
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct Micro { $(pub $field: $type),+ }

        impl Micro {
            /// The instruction as a word. Panics if an operand does not fit its field.
            pub fn encode(self) -> u64 {
                describe::pack(0, &[$((describe::Operand::bits(self.$field), $bits)),+])
            }
        }

        /// The description of the L2 instruction.
        pub(crate) const MICRO: describe::Format = describe::Format {
            name: "Micro",
            opcode: 0,
            meaning: &[$($doc),+],
            fields: &[$(describe::Field {
                name: stringify!($field),
                bits: $bits,
                enumeration: <$type as describe::Operand>::ENUMERATION,
            }),+],
        };
    };
}

pub(super) use {enumerations, instructions, micro};

/// The lowest bit of the opcode, which is the top byte of a word.
pub const OPCODE_SHIFT: u32 = 56;

/// Packs an opcode and its operands into a word. `fields` has the value and the width of each, from bit 0 upwards.
pub fn pack(opcode: u8, fields: &[(u64, u32)]) -> u64 {
    let mut operands = 0;
    for &(value, bits) in fields.iter().rev() {
        assert!(value >> bits == 0, "{value} does not fit a field of {bits} bits in opcode {opcode}");
        operands = operands << bits | value;
    }
    u64::from(opcode) << OPCODE_SHIFT | operands
}
