//! From outside bytes to checked field elements and points, and back.

use ark_ec::AffineRepr;
use ark_ff::{BigInt, Field, Fp, Fp2, Fp2Config, MontBackend, MontConfig, PrimeField, Zero};

use crate::{
    Group, Point,
    lanes::{
        Backend, Isa, Kernel, Lanes, TunedField,
        single::{Single, mul, square},
    },
};

/// A prime field held as little-endian 64-bit limbs in Montgomery form, R = 2^(8·BYTES).
pub trait PrimeLimbs: PrimeField + TunedField {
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

    /// The same for a big-endian value.
    fn from_be(bytes: &[u8]) -> Option<Self> {
        let mut buffer = [0; 48];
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
        let limbs = BigInt(<&[[u8; 8]; N]>::try_from(words).ok()?.map(u64::from_le_bytes));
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PointError {
    OffCurve,
    OutsideSubgroup,
}

/// Whether y² = x³ + b, which is every curve's equation here. Loading a key asks it of millions of points.
struct IsOnCurve<'a, G: Group>(&'a Point<G>);

impl<G: Group> Kernel for IsOnCurve<'_, G> {
    type Output = bool;

    fn run<B: Backend>(self) -> bool {
        debug_assert!(G::COEFF_A.is_zero());
        let lift = Single::<G::BaseField, B>::splat;
        let x = lift(&self.0.x);
        let y = lift(&self.0.y);
        square(&y).equals(&(mul(&square(&x), &x) + lift(&G::COEFF_B))) != 0
    }
}

/// The finite point (x, y), if it is on the curve. (0, 0), which arkworks reads as infinity, is not.
pub fn curve_point<G: Group>(x: G::BaseField, y: G::BaseField) -> Result<Point<G>, PointError> {
    let point = Point::<G>::new_unchecked(x, y);
    if Isa::best().run_single(IsOnCurve(&point)) { Ok(point) } else { Err(PointError::OffCurve) }
}

/// The finite point (x, y), if it is on the curve and has order r.
pub fn subgroup_point<G: Group>(x: G::BaseField, y: G::BaseField) -> Result<Point<G>, PointError> {
    let point = curve_point::<G>(x, y)?;
    debug_assert!(!point.is_zero());
    if G::in_subgroup(&point) { Ok(point) } else { Err(PointError::OutsideSubgroup) }
}

/// The point with this x, if there is one. Of y and −y, the larger is the one with
/// the larger integer, or in Fq2 with the larger c1 and then c0.
pub fn decompressed_point<G: Group>(x: G::BaseField, has_larger_y: bool) -> Result<Point<G>, PointError> {
    let y = G::sqrt(&(x.square() * x + G::COEFF_B)).ok_or(PointError::OffCurve)?;
    Ok(Point::<G>::new_unchecked(x, if (y > -y) == has_larger_y { y } else { -y }))
}
