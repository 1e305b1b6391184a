//! Arithmetic in a prime field, in constant time.

use std::ops::{Add, Mul, Neg, Sub};

use ark_ff::BigInteger;

use crate::{
    field::PrimeLimbs,
    lanes::{Lanes, Mask, Portable, TunedField, single},
};

/// One element on the portable backend, whose arithmetic takes constant time.
pub(crate) type PortableLane<F> = <F as TunedField>::On<Portable>;

/// An element whose operations have no branch or memory address that depends on its value. Those of arkworks have
/// both.
#[derive(Clone, Copy, Default)]
pub struct Secret<F>(pub F);

impl<F: PrimeLimbs> Secret<F> {
    fn lane(self) -> PortableLane<F> {
        PortableLane::<F>::splat(&self.0)
    }

    /// The element with this little-endian value, if that is below the modulus.
    pub fn from_le(bytes: &[u8]) -> Option<Self> {
        F::from_montgomery_le(bytes).map(|shrunk| Self(shrunk) * Self(F::montgomery_radix()))
    }

    /// The element with this big-endian value, if that is below the modulus.
    pub fn from_be(bytes: &[u8]) -> Option<Self> {
        Self::from_le(&Vec::from_iter(bytes.iter().rev().copied()))
    }

    /// The element that is congruent to a signed integer.
    pub fn from_signed(value: i64) -> Self {
        let mut bytes = vec![0; F::BYTES];
        bytes[..8].copy_from_slice(&value.to_le_bytes());
        let wrapped = Self::from_le(&bytes).expect("every modulus is above 2^64");
        wrapped - Self::select(value < 0, Self(F::from(1u128 << 64)), Self::default())
    }

    /// The value, out of Montgomery form.
    pub fn integer(self) -> F::BigInt {
        (self * Self(F::montgomery_unit())).0.montgomery_form()
    }

    /// Whether the element is zero.
    pub fn is_zero(self) -> bool {
        self.lane().is_zero() != 0
    }

    /// Picks one of two elements without a branch.
    pub fn select(condition: bool, if_true: Self, if_false: Self) -> Self {
        Self(PortableLane::<F>::select(Mask::from(condition), if_true.lane(), if_false.lane()).first())
    }

    /// The inverse, or zero for zero. It is Fermat's power, whose time depends on the field alone.
    pub fn invert(self) -> Self {
        let mut exponent = F::MODULUS;
        exponent.sub_with_borrow(&2u64.into());
        let mut power = Self(F::ONE);
        for bit in (0..F::MODULUS_BIT_SIZE as usize).rev() {
            power = power * power;
            // The exponent is public, so this branch shows nothing.
            if exponent.get_bit(bit) {
                power = power * self;
            }
        }
        power
    }
}

impl<F: PrimeLimbs> Add for Secret<F> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self((self.lane() + other.lane()).first())
    }
}

impl<F: PrimeLimbs> Sub for Secret<F> {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self((self.lane() - other.lane()).first())
    }
}

impl<F: PrimeLimbs> Mul for Secret<F> {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Self(single::mul(&self.lane(), &other.lane()).first())
    }
}

impl<F: PrimeLimbs> Neg for Secret<F> {
    type Output = Self;

    fn neg(self) -> Self {
        Self((-self.lane()).first())
    }
}
