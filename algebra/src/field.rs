//! Field elements from outside bytes, checked against the modulus, and their Montgomery form.

use ark_ff::{BigInt, Field, Fp, Fp2, Fp2Config, MontBackend, MontConfig, PrimeField};

use crate::lanes::TunedField;

/// The size of an element of the widest prime field.
const MAX_ELEMENT_BYTES: usize = 48;

/// A prime field held as little-endian 64-bit limbs in Montgomery form, R = 2^(8·BYTES).
pub trait PrimeLimbs: PrimeField + TunedField {
    /// The size of an element.
    const BYTES: usize;

    /// The element whose Montgomery form is this little-endian integer, if that is below the modulus.
    fn from_montgomery_le(bytes: &[u8]) -> Option<Self>;

    /// The Montgomery form x·R.
    fn montgomery_form(&self) -> Self::BigInt;

    /// The element whose Montgomery form is 1: multiplying by it divides by R.
    fn montgomery_unit() -> Self;

    /// The element whose Montgomery form is R²: multiplying by it multiplies by R.
    fn montgomery_radix() -> Self;

    /// The element with this little-endian value, if that is below the modulus.
    fn from_le(bytes: &[u8]) -> Option<Self> {
        Self::from_montgomery_le(bytes).map(|shrunk| shrunk * Self::montgomery_radix())
    }

    /// The element with this big-endian value, if that is below the modulus.
    fn from_be(bytes: &[u8]) -> Option<Self> {
        let mut buffer = [0; MAX_ELEMENT_BYTES];
        let reversed = buffer.get_mut(..bytes.len())?;
        reversed.copy_from_slice(bytes);
        reversed.reverse();
        Self::from_le(reversed)
    }
}

impl<P: MontConfig<N>, const N: usize> PrimeLimbs for Fp<MontBackend<P, N>, N>
where
    Self: TunedField + Field<BasePrimeField = Self>,
{
    const BYTES: usize = 8 * N;

    #[inline]
    fn from_montgomery_le(bytes: &[u8]) -> Option<Self> {
        let (words, []) = bytes.as_chunks::<8>() else { return None };
        let words = <&[[u8; 8]; N]>::try_from(words).ok()?;
        let limbs = BigInt(words.map(u64::from_le_bytes));
        (limbs < P::MODULUS).then(|| Self::new_unchecked(limbs))
    }

    #[inline]
    fn montgomery_form(&self) -> BigInt<N> {
        self.0
    }

    fn montgomery_unit() -> Self {
        Self::new_unchecked(BigInt::one())
    }

    fn montgomery_radix() -> Self {
        Self::new_unchecked(P::R2)
    }
}

/// The field of a point's coordinates: a prime field, or its quadratic extension as (c0, c1).
pub trait BaseField: Field<BasePrimeField: PrimeLimbs> + TunedField {
    /// The number of coefficients in an element: 1 or 2.
    const DEGREE: usize;

    /// Builds an element from its coefficients, asked for by index.
    fn try_from_parts<Error>(
        part: impl FnMut(usize) -> Result<Self::BasePrimeField, Error>,
    ) -> Result<Self, Error>;
}

impl<P: MontConfig<N>, const N: usize> BaseField for Fp<MontBackend<P, N>, N>
where
    Self: TunedField + Field<BasePrimeField = Self>,
{
    const DEGREE: usize = 1;

    #[inline]
    fn try_from_parts<Error>(mut part: impl FnMut(usize) -> Result<Self, Error>) -> Result<Self, Error> {
        part(0)
    }
}

impl<P: Fp2Config<Fp: PrimeLimbs>> BaseField for Fp2<P>
where
    Self: TunedField + Field<BasePrimeField = P::Fp>,
{
    const DEGREE: usize = 2;

    #[inline]
    fn try_from_parts<Error>(mut part: impl FnMut(usize) -> Result<P::Fp, Error>) -> Result<Self, Error> {
        Ok(Self::new(part(0)?, part(1)?))
    }
}
