//! The routines that a rewritten module imports. They take addresses in its memory, the result's first.
//!
//! Any module may import them, so every address and every element is checked.

use std::ops::Range;

use proverd_algebra::{
    Curve,
    lanes::{Backend, Isa, Kernel},
    with_curve,
};
use ruint::aliases::U256;
use wasmtime::{Caller, Linker, Result, Trap};

use super::{
    modulus::{Modulus, ModulusOf},
    routine::{ELEMENT_BYTES, Routine},
    value::{Field, Value},
};
use crate::{
    refusal::invalid_generator,
    sandbox::{self, State},
};

/// The flag of a long element. It is in the element's first eight bytes, whose lower half is the short value.
const LONG: u64 = 1 << 63;
/// The flag of a long element that is in Montgomery form.
const MONTGOMERY: u64 = 1 << 62;

/// A module's memory.
struct Elements<'a>(&'a mut [u8]);

#[cold]
fn invalid_module(cause: &str) -> wasmtime::Error {
    invalid_generator(cause).into()
}

#[inline(always)]
fn span(address: u32) -> Range<usize> {
    address as usize..address as usize + ELEMENT_BYTES as usize
}

/// Reads an element, and refuses one that is out of bounds or not below the order.
#[inline(always)]
fn load<M: Modulus>(memory: &[u8], address: u32) -> Result<Value> {
    let (words, _) = memory.get(span(address)).ok_or(Trap::MemoryOutOfBounds)?.as_chunks();
    let word = |index: usize| u64::from_le_bytes(words[index]);
    let head = word(0);
    if head & LONG == 0 {
        return Ok(Value::Short(head as i32));
    }
    let limbs = U256::from_limbs([word(1), word(2), word(3), word(4)]);
    // The top limb nearly always tells.
    if limbs.as_limbs()[3] >= M::ORDER.as_limbs()[3] && limbs >= M::ORDER {
        return Err(invalid_module("it computes with a number outside its field"));
    }
    Ok(if head & MONTGOMERY == 0 { Value::Plain(limbs) } else { Value::Montgomery(limbs) })
}

impl<'a> Elements<'a> {
    #[inline(always)]
    fn of(caller: &'a mut Caller<State>) -> Result<Self> {
        Ok(Self(sandbox::memory_of(caller)?))
    }

    #[inline(always)]
    fn value<M: Modulus>(&self, address: u32) -> Result<Value> {
        load::<M>(self.0, address)
    }

    /// Reads an element as an integer, and leaves it stored as one. An element that is read so once is mostly read so
    /// again, bit by bit.
    #[inline(always)]
    fn integer<M: Modulus>(&mut self, address: u32) -> Result<U256> {
        let value = self.value::<M>(address)?;
        let integer = Field::<M>::integer(value);
        if matches!(value, Value::Montgomery(_)) {
            self.set(address, Value::of_integer(integer))?;
        }
        Ok(integer)
    }

    #[inline(always)]
    fn set(&mut self, address: u32, value: Value) -> Result<()> {
        let (words, _) = self.0.get_mut(span(address)).ok_or(Trap::MemoryOutOfBounds)?.as_chunks_mut();
        let (head, long) = match value {
            Value::Short(short) => (u64::from(short as u32), None),
            Value::Plain(limbs) => (LONG, Some(limbs)),
            Value::Montgomery(limbs) => (LONG | MONTGOMERY, Some(limbs)),
        };
        words[0] = head.to_le_bytes();
        if let Some(limbs) = long {
            for (word, limb) in words[1..].iter_mut().zip(limbs.as_limbs()) {
                *word = limb.to_le_bytes();
            }
        }
        Ok(())
    }
}

/// The quotient and the remainder. It traps on zero, as circom's code does.
fn divide(dividend: U256, divisor: U256) -> Result<(U256, U256)> {
    if divisor.is_zero() { Err(Trap::IntegerDivisionByZero.into()) } else { Ok(dividend.div_rem(divisor)) }
}

/// Adds one routine for one curve to the linker.
fn define<M: Modulus>(linker: &mut Linker<State>, curve: Curve, routine: Routine) -> Result<()> {
    /// The body sees the memory as `$elements`. `$cost` is how long it may take, in products.
    macro_rules! import {
        ($cost:literal, $elements:ident, |$($address:ident),*| $body:expr) => {
            linker.func_wrap(
                curve.name(),
                &routine.import_name(),
                |mut caller: Caller<State>, $($address: u32),*| -> Result<_> {
                    if $cost > 1 {
                        caller.data_mut().spend($cost)?;
                    }
                    let $elements = &mut Elements::of(&mut caller)?;
                    $body
                },
            )
        };
    }
    /// An operator, whose operands are read with the method `$read`.
    macro_rules! operator {
        ($read:ident, |$($operand:ident),*| $result:expr) => { operator!(1, $read, |$($operand),*| $result) };
        ($cost:literal, $read:ident, |$($operand:ident),*| $result:expr) => {
            import!($cost, elements, |place, $($operand),*| {
                $(let $operand = elements.$read::<M>($operand)?;)*
                elements.set(place, $result)
            })
        };
    }
    match routine {
        Routine::CopyInteger | Routine::ZeroInteger | Routine::Copy | Routine::CopyMany => return Ok(()),
        Routine::IsTrue => import!(1, elements, |a| Ok(u32::from(elements.value::<M>(a)?.is_true()))),
        Routine::ToIndex => import!(1, elements, |a| Ok(Field::<M>::index(elements.integer::<M>(a)?))),
        Routine::ToLongPlain => import!(1, elements, |a| {
            let integer = elements.integer::<M>(a)?;
            elements.set(a, Value::Plain(integer))
        }),
        Routine::AreEqual => import!(1, elements, |a, b| {
            Ok(u32::from(Field::<M>::are_equal(elements.value::<M>(a)?, elements.value::<M>(b)?)))
        }),
        Routine::Negate => operator!(value, |a| Field::<M>::negate(a)),
        Routine::Add => operator!(value, |a, b| Field::<M>::add(a, b)),
        Routine::Subtract => operator!(value, |a, b| Field::<M>::subtract(a, b)),
        Routine::Multiply => operator!(value, |a, b| Field::<M>::multiply(a, b)),
        Routine::Divide => operator!(100, value, |a, b| Field::<M>::multiply(a, Field::<M>::invert(b))),
        Routine::Power => import!(500, elements, |place, a, b| {
            let exponent = elements.integer::<M>(b)?;
            // In `x ** x`, circom's code takes the limbs of x for a Montgomery form. Its witness is the one to give.
            let base = if a == b { Value::Montgomery(exponent) } else { elements.value::<M>(a)? };
            elements.set(place, Field::<M>::power(base, exponent))
        }),
        Routine::Quotient => operator!(5, integer, |a, b| Value::of_integer(divide(a, b)?.0)),
        Routine::Remainder => operator!(5, integer, |a, b| Value::of_integer(divide(a, b)?.1)),
        Routine::Equal => operator!(value, |a, b| Value::of_truth(Field::<M>::are_equal(a, b))),
        Routine::NotEqual => operator!(value, |a, b| Value::of_truth(!Field::<M>::are_equal(a, b))),
        Routine::Greater => operator!(integer, |a, b| Value::of_truth(Field::<M>::compare(a, b).is_gt())),
        Routine::GreaterOrEqual => {
            operator!(integer, |a, b| Value::of_truth(Field::<M>::compare(a, b).is_ge()))
        }
        Routine::Less => operator!(integer, |a, b| Value::of_truth(Field::<M>::compare(a, b).is_lt())),
        Routine::LessOrEqual => operator!(integer, |a, b| Value::of_truth(Field::<M>::compare(a, b).is_le())),
        Routine::ShiftLeft => operator!(integer, |a, b| Field::<M>::shift(a, b, true)),
        Routine::ShiftRight => operator!(integer, |a, b| Field::<M>::shift(a, b, false)),
        Routine::BitAnd => operator!(integer, |a, b| Value::of_integer(a & b)),
        Routine::BitOr => operator!(integer, |a, b| Field::<M>::of_bits(a | b)),
        Routine::BitXor => operator!(integer, |a, b| Field::<M>::of_bits(a ^ b)),
        Routine::BitNot => operator!(integer, |a| Field::<M>::of_bits(!a)),
        Routine::And => operator!(value, |a, b| Value::of_truth(a.is_true() && b.is_true())),
        Routine::Or => operator!(value, |a, b| Value::of_truth(a.is_true() || b.is_true())),
        Routine::Not => operator!(value, |a| Value::of_truth(!a.is_true())),
    }?;
    Ok(())
}

/// Runs [`define`] with the arithmetic of a backend.
struct Definition<'a>(&'a mut Linker<State>, Curve, Routine);

impl Kernel for Definition<'_> {
    type Output = Result<()>;

    fn run<B: Backend>(self) -> Result<()> {
        let Self(linker, curve, routine) = self;
        with_curve!(curve, E => define::<ModulusOf<E, B>>(linker, curve, routine))
    }
}

/// Adds every routine for every curve to the linker.
pub(crate) fn define_imports(linker: &mut Linker<State>, isa: Isa) -> Result<()> {
    for curve in Curve::ALL {
        for routine in Routine::IMPORTED {
            isa.run(Definition(linker, curve, routine))?;
        }
    }
    Ok(())
}

/// Appends the elements at some addresses to a file, as little-endian integers of 32 bytes.
pub(crate) struct CopyOut<'a, Addresses> {
    pub curve: Curve,
    pub memory: &'a [u8],
    pub addresses: Addresses,
    pub file: &'a mut Vec<u8>,
}

impl<Addresses: Iterator<Item = u32>> CopyOut<'_, Addresses> {
    fn run_in<M: Modulus>(self) -> Result<()> {
        for address in self.addresses {
            let integer = Field::<M>::integer(load::<M>(self.memory, address)?);
            for limb in integer.as_limbs() {
                self.file.extend_from_slice(&limb.to_le_bytes());
            }
        }
        Ok(())
    }
}

impl<Addresses: Iterator<Item = u32>> Kernel for CopyOut<'_, Addresses> {
    type Output = Result<()>;

    fn run<B: Backend>(self) -> Result<()> {
        with_curve!(self.curve, E => self.run_in::<ModulusOf<E, B>>())
    }
}
