//! Field arithmetic over one or more lanes, with the instruction set chosen at run time.
//!
//! A kernel is written once against [`Lanes`] and [`Backend`], and started by [`Isa::run`]. The
//! backend types cannot be named outside this module, and an [`Isa`] exists only after the CPU has
//! been asked. So a value of a backend's type proves that its instructions are there, which is what
//! every `unsafe` block below relies on.

/// Repeats `$body` for each `$i` below `$count` (at most 8). The optimiser would leave the larger
/// loops rolled, and their limbs in memory.
#[cfg(target_arch = "x86_64")]
macro_rules! unrolled {
    ($i:ident < $count:expr => $body:block) => {
        unrolled!($i, $count, $body, 0 1 2 3 4 5 6 7)
    };
    ($i:ident, $count:expr, $body:block, $($index:literal)*) => {$({
        let $i: usize = $index;
        if $i < $count $body
    })*};
}

#[cfg(target_arch = "x86_64")]
mod adx;
mod fraction;
#[cfg(target_arch = "x86_64")]
mod ifma;
mod isa;
#[cfg(target_arch = "x86_64")]
mod limbs;
mod quadratic;
pub(crate) mod single;
mod words;

use std::ops::{Add, Mul, Neg, Sub};

use ark_ff::{Field, Fp, Fp2, MontBackend, MontConfig};

pub use fraction::{Fraction, invert_product_vartime};
pub use isa::{Isa, IsaError, Kernel};
pub use quadratic::QuadraticLanes;
pub(crate) use words::Portable;

use crate::invert::invert_vartime;

/// Bit `i` stands for lane `i`. Bits past the width are zero.
pub type Mask = u16;

/// The most lanes that any backend has.
pub const MAX_WIDTH: usize = 16;

/// `WIDTH` field elements, operated on side by side. Only the methods named `_vartime` branch on a value.
///
/// A value is fully reduced, unless a method says that it is one of these kinds, which spare reductions:
///
/// - A *loose* value is below 2p. Both factors of a product may be loose only in a curve's base field.
/// - A *raw* product is below 5p, and serves only for [`Self::minus_vartime`].
/// - A *lazy* value is a sum in an NTT, below 60p, whose limbs may not be carried.
///
/// Each kind includes the reduced values, so a backend that gains nothing from them keeps the default methods.
pub trait Lanes:
    Copy
    + Send
    + Sync
    + 'static
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Neg<Output = Self>
{
    type Field: Field;
    type Twiddle: Twiddle<Self>;
    const WIDTH: usize;
    const ALL: Mask = ((1u32 << Self::WIDTH) - 1) as Mask;

    fn gather<'a>(get: impl Fn(usize) -> &'a Self::Field) -> Self;

    fn scatter(self, put: impl FnMut(usize, Self::Field));

    fn is_zero(self) -> Mask;

    /// Lanes of `set` where the mask has a bit, and of `clear` elsewhere.
    fn select(mask: Mask, set: Self, clear: Self) -> Self;

    /// As [`Backend::enter`], for code that is generic over the lanes alone.
    #[inline(always)]
    fn enter<R>(work: impl FnOnce() -> R) -> R {
        work()
    }

    #[inline(always)]
    fn splat(value: &Self::Field) -> Self {
        Self::gather(|_| value)
    }

    #[inline(always)]
    fn square(self) -> Self {
        self * self
    }

    #[inline(always)]
    fn double(self) -> Self {
        self + self
    }

    #[inline(always)]
    fn equals(&self, other: &Self) -> Mask {
        (*self - *other).is_zero()
    }

    /// A quick test, which is false only if no lane is equal.
    #[inline(always)]
    fn may_equal(&self, other: &Self) -> bool {
        self.equals(other) != 0
    }

    /// A quick test, which is false only if no lane is zero.
    #[inline(always)]
    fn may_be_zero(&self) -> bool {
        self.is_zero() != 0
    }

    /// The loose difference.
    #[inline(always)]
    fn loose_sub(&self, other: &Self) -> Self {
        *self - *other
    }

    /// The raw product of two loose values. In a prime field, that of two reduced values is below 1.5p.
    #[inline(always)]
    fn raw_mul(&self, other: &Self) -> Self {
        *self * *other
    }

    /// The raw square of a loose value.
    #[inline(always)]
    fn raw_square(&self) -> Self {
        self.square()
    }

    /// A raw or loose value minus up to two reduced ones, reduced.
    #[inline(always)]
    fn minus_vartime<const M: usize>(&self, subtrahends: [&Self; M]) -> Self {
        let mut difference = *self;
        for subtrahend in subtrahends {
            difference = difference - *subtrahend;
        }
        difference
    }

    /// The lazy sum and difference of a lazy value and one below 1.5p. Each exceeds `self` by at most 2p.
    #[inline(always)]
    fn lazy_sum_and_difference(&self, product: &Self) -> (Self, Self) {
        (*self + *product, *self - *product)
    }

    /// A value of any kind, reduced.
    #[inline(always)]
    fn reduced_vartime(&self) -> Self {
        *self
    }

    /// The first lane.
    #[inline(always)]
    fn first(self) -> Self::Field {
        let mut first = Self::Field::default();
        self.scatter(|lane, value| {
            if lane == 0 {
                first = value;
            }
        });
        first
    }
}

/// A scalar that is the same in every lane and multiplies many values, so that preparing it pays.
pub trait Twiddle<L: Lanes>: Send + Sync + 'static {
    fn new(value: &L::Field) -> Self;

    /// The product with a lazy value, below 1.5p.
    fn times(&self, lanes: &L) -> L;
}

impl<L: Lanes> Twiddle<L> for L {
    #[inline(always)]
    fn new(value: &L::Field) -> Self {
        Self::splat(value)
    }

    #[inline(always)]
    fn times(&self, lanes: &L) -> L {
        *self * *lanes
    }
}

/// Lanes of a prime field, on which a quadratic extension can be built.
///
/// A *skewed* product is the true one times a constant of the backend. Its factors and its result are loose.
/// It is cheaper than the true one, and as good in a [`Fraction`], where the constant cancels.
pub trait PrimeLanes: Lanes {
    /// The coefficients of (a0 + a1·u)(b0 + b1·u), where u² = −`BETA`.
    #[inline(always)]
    fn mul_quadratic<const BETA: u8>([a0, a1]: [Self; 2], [b0, b1]: [Self; 2]) -> [Self; 2] {
        quadratic::karatsuba::<Self, BETA>([a0, a1], [b0, b1])
    }

    #[inline(always)]
    fn square_quadratic<const BETA: u8>(a: [Self; 2]) -> [Self; 2] {
        quadratic::complex_square::<Self, BETA>(a)
    }

    /// Σ aᵢ·bᵢ, for up to four terms of a curve's base field.
    #[inline(always)]
    fn dot<const K: usize>(a: &[Self; K], b: &[Self; K]) -> Self {
        // A closure here would be compiled without the backend's instructions.
        let mut sum = a[0] * b[0];
        for i in 1..K {
            sum = sum + a[i] * b[i];
        }
        sum
    }

    /// [`Lanes::raw_mul`] in the extension.
    #[inline(always)]
    fn raw_mul_quadratic<const BETA: u8>(a: &[Self; 2], b: &[Self; 2]) -> [Self; 2] {
        Self::mul_quadratic::<BETA>(*a, *b)
    }

    /// [`Lanes::raw_square`] in the extension.
    #[inline(always)]
    fn raw_square_quadratic<const BETA: u8>(a: &[Self; 2]) -> [Self; 2] {
        Self::square_quadratic::<BETA>(*a)
    }

    /// The same fraction of the extension with a denominator in this field. All four are loose.
    #[inline(always)]
    fn rationalised<const BETA: u8>(numerator: &[Self; 2], denominator: &[Self; 2]) -> ([Self; 2], Self) {
        quadratic::rationalised::<Self, BETA>(numerator, denominator)
    }

    /// The skewed product.
    #[inline(always)]
    fn skewed_mul(&self, other: &Self) -> Self {
        *self * *other
    }

    /// Two skewed products that share the factor `self`: `passenger` ← `passenger`·`self`, and `self` ← `self`·`step`.
    #[inline(always)]
    fn skewed_advance(&mut self, passenger: &mut Self, step: &Self) {
        *passenger = *passenger * *self;
        *self = *self * *step;
    }
}

/// One way of doing arithmetic on this CPU.
pub trait Backend: Copy + Send + Sync + 'static {
    type Fp256<P: MontConfig<4>>: PrimeLanes<Field = Fp<MontBackend<P, 4>, 4>>;
    type Fp384<P: MontConfig<6>>: PrimeLanes<Field = Fp<MontBackend<P, 6>, 6>>;
    type Bls12_381Fq: PrimeLanes<Field = ark_bls12_381::Fq>;
    /// The best backend of one lane that may be used wherever this one may.
    type Single: Backend;

    /// Runs `work` with the backend's instructions enabled. This matters for speed only, and only
    /// if `work` and what it calls are `#[inline(always)]`.
    fn enter<R>(work: impl FnOnce() -> R) -> R;
}

/// A field that has lanes on every backend.
pub trait TunedField: Field {
    type On<B: Backend>: Lanes<Field = Self>;
    type Fraction<B: Backend>: Fraction<Lanes = Self::On<B>>;

    /// The inverse, or zero for zero.
    fn invert_vartime(&self) -> Self;
}

/// A quadratic extension, whose lanes can be taken apart.
pub trait QuadraticField: TunedField<BasePrimeField: TunedField> {
    type Pairs<B: Backend>: QuadraticLanes<Field = Self, Prime: Lanes<Field = Self::BasePrimeField>>;
}

macro_rules! prime_fields {
    ($($field:ty => $lanes:ty),* $(,)?) => {$(
        impl TunedField for $field {
            type On<B: Backend> = $lanes;
            type Fraction<B: Backend> = fraction::OfPrimes<$lanes>;

            fn invert_vartime(&self) -> Self {
                invert_vartime(self)
            }
        }
    )*};
}

prime_fields! {
    ark_bn254::Fr => B::Fp256<ark_bn254::FrConfig>,
    ark_bn254::Fq => B::Fp256<ark_bn254::FqConfig>,
    ark_bls12_381::Fr => B::Fp256<ark_bls12_381::FrConfig>,
    ark_bls12_381::Fq => B::Bls12_381Fq,
    ark_bls12_377::Fr => B::Fp256<ark_bls12_377::FrConfig>,
    ark_bls12_377::Fq => B::Fp384<ark_bls12_377::FqConfig>,
    ark_ed_on_bls12_381::Fr => B::Fp256<ark_ed_on_bls12_381::FrConfig>,
}

macro_rules! quadratic_fields {
    ($($ark:ident => $beta:literal),* $(,)?) => {$(
        impl TunedField for $ark::Fq2 {
            type On<B: Backend> = quadratic::Quadratic<<$ark::Fq as TunedField>::On<B>, $ark::Fq2Config, $beta>;
            type Fraction<B: Backend> = fraction::OfQuadratics<<$ark::Fq as TunedField>::On<B>, $ark::Fq2Config, $beta>;

            fn invert_vartime(&self) -> Self {
                let scale = invert_vartime(&self.norm());
                Fp2::new(self.c0 * scale, -self.c1 * scale)
            }
        }

        impl QuadraticField for $ark::Fq2 {
            type Pairs<B: Backend> = Self::On<B>;
        }
    )*};
}

quadratic_fields!(ark_bn254 => 1, ark_bls12_381 => 1, ark_bls12_377 => 5);

/// Inverts every lane with one field inversion. No lane may be zero.
#[inline(always)]
pub fn invert_lanes_vartime<L: Lanes<Field: TunedField>>(value: L) -> L {
    let mut lanes = [L::Field::ONE; MAX_WIDTH];
    value.scatter(|lane, element| lanes[lane] = element);
    invert_all_vartime(&mut lanes[..L::WIDTH]);
    L::gather(|lane| &lanes[lane])
}

fn invert_all_vartime<F: TunedField>(values: &mut [F]) {
    let mut prefixes = [values[0]; MAX_WIDTH];
    for i in 1..values.len() {
        prefixes[i] = prefixes[i - 1] * values[i];
    }
    let mut inverse = prefixes[values.len() - 1].invert_vartime();
    for i in (1..values.len()).rev() {
        (values[i], inverse) = (inverse * prefixes[i - 1], inverse * values[i]);
    }
    values[0] = inverse;
}
