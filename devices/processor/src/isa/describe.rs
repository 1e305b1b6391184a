//! The macros that turn one description into Rust types, an encoder, and tables for the generators.

pub struct Field {
    pub name: &'static str,
    pub bits: u32,
    /// The name of its [`Enumeration`], if it has one.
    pub enumeration: Option<&'static str>,
}

pub struct Format {
    pub name: &'static str,
    pub opcode: u8,
    pub meaning: &'static [&'static str],
    /// From bit 0 upwards.
    pub fields: &'static [Field],
}

pub struct Enumeration {
    pub name: &'static str,
    pub bits: u32,
    pub meaning: &'static [&'static str],
    /// The name, value and meaning of each.
    pub members: &'static [(&'static str, u64, &'static [&'static str])],
}

pub trait Operand: Copy {
    const ENUMERATION: Option<&'static str> = None;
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

        const ENUMERATIONS: &[describe::Enumeration] = &[$(describe::Enumeration {
            name: stringify!($name),
            bits: $bits,
            meaning: &[$($doc),+],
            members: &[$((stringify!($member), $value, &[$($member_doc),+])),+],
        }),+];
    };
}

macro_rules! instructions {
    ($(
        $(#[doc = $doc:literal])+
        $name:ident = $opcode:literal $({ $($field:ident: $type:ty = $bits:literal),+ $(,)? })?,
    )+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Instruction { $($(#[doc = $doc])+ $name $({ $($field: $type),+ })?,)+ }

        impl Instruction {
            /// Panics if an operand does not fit its field, which is a fault of the driver.
            pub fn encode(self) -> u64 {
                match self {
                    $(Self::$name $({ $($field),+ })? => describe::pack(
                        $opcode,
                        &[$($((describe::Operand::bits($field), $bits)),+)?],
                    ),)+
                }
            }
        }

        const FORMATS: &[describe::Format] = &[$(describe::Format {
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

macro_rules! micro {
    ($(#[doc = $doc:literal])+ $($field:ident: $type:ty = $bits:literal,)+) => {
        $(#[doc = $doc])+
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct Micro { $(pub $field: $type),+ }

        impl Micro {
            pub fn encode(self) -> u64 {
                describe::pack(0, &[$((describe::Operand::bits(self.$field), $bits)),+])
            }
        }

        const MICRO: describe::Format = describe::Format {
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

pub const OPCODE_SHIFT: u32 = 56;

pub fn pack(opcode: u8, fields: &[(u64, u32)]) -> u64 {
    let operands = fields.iter().rev().fold(0, |word, &(value, bits)| {
        assert!(value >> bits == 0, "{value} does not fit a field of {bits} bits in opcode {opcode}");
        word << bits | value
    });
    u64::from(opcode) << OPCODE_SHIFT | operands
}
