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
#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod ifma;
mod isa;
mod quadratic;
pub(crate) mod single;
mod words;

use std::ops::{Add, Mul, Neg, Sub};

use ark_ff::{Field, Fp, Fp2, MontBackend, MontConfig};

pub use isa::{Isa, IsaError, Kernel};
pub use quadratic::QuadraticLanes;
pub(crate) use words::Portable;

use crate::invert::invert_vartime;

/// Bit `i` stands for lane `i`. Bits past the width are zero.
pub type Mask = u8;

/// The most lanes that any backend has.
pub const MAX_WIDTH: usize = 8;

/// `WIDTH` field elements, each fully reduced, operated on side by side and without branches.
///
/// The methods named `loose_` may spare the last reduction, and give a *loose* value, below 2p. That serves only as a
/// factor of another such method, or for [`Self::reduced`]. Both factors may be loose only in a curve's base field.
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
    const WIDTH: usize;
    const ALL: Mask = ((1u16 << Self::WIDTH) - 1) as Mask;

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

    /// Of two reduced values.
    #[inline(always)]
    fn loose_sub(&self, other: &Self) -> Self {
        *self - *other
    }

    #[inline(always)]
    fn loose_mul(&self, other: &Self) -> Self {
        *self * *other
    }

    #[inline(always)]
    fn loose_square(&self) -> Self {
        self.square()
    }

    #[inline(always)]
    fn reduced(self) -> Self {
        self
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

/// Lanes of a prime field, on which a quadratic extension can be built.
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
        (1..K).fold(a[0] * b[0], |sum, i| sum + a[i] * b[i])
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
    /// The prime field under it, or itself.
    type Prime: TunedField;

    /// The inverse, or zero for zero.
    fn invert_vartime(&self) -> Self;

    /// The same fraction with a denominator in the prime field, where inverting costs less. All four may be loose.
    fn rationalised<B: Backend>(
        numerator: Self::On<B>,
        denominator: Self::On<B>,
    ) -> (Self::On<B>, PrimeOn<Self, B>);

    /// All three may be loose.
    fn loose_scale<B: Backend>(value: &Self::On<B>, factor: &PrimeOn<Self, B>) -> Self::On<B>;
}

/// The lanes of the prime field under `F`.
pub type PrimeOn<F, B> = <<F as TunedField>::Prime as TunedField>::On<B>;

/// A quadratic extension, whose lanes can be taken apart.
pub trait QuadraticField: TunedField<BasePrimeField: TunedField> {
    type Pairs<B: Backend>: QuadraticLanes<Field = Self, Prime: Lanes<Field = Self::BasePrimeField>>;
}

macro_rules! prime_fields {
    ($($field:ty => $lanes:ty),* $(,)?) => {$(
        impl TunedField for $field {
            type On<B: Backend> = $lanes;
            type Prime = Self;

            fn invert_vartime(&self) -> Self {
                invert_vartime(self)
            }

            #[inline(always)]
            fn rationalised<B: Backend>(numerator: $lanes, denominator: $lanes) -> ($lanes, $lanes) {
                (numerator, denominator)
            }

            #[inline(always)]
            fn loose_scale<B: Backend>(value: &$lanes, factor: &$lanes) -> $lanes {
                value.loose_mul(factor)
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
            type Prime = $ark::Fq;

            fn invert_vartime(&self) -> Self {
                let scale = invert_vartime(&self.norm());
                Fp2::new(self.c0 * scale, -self.c1 * scale)
            }

            #[inline(always)]
            fn rationalised<B: Backend>(
                numerator: Self::On<B>,
                denominator: Self::On<B>,
            ) -> (Self::On<B>, PrimeOn<Self, B>) {
                (numerator * denominator.conjugate(), denominator.norm())
            }

            #[inline(always)]
            fn loose_scale<B: Backend>(value: &Self::On<B>, factor: &PrimeOn<Self, B>) -> Self::On<B> {
                // The lanes of an extension are never loose.
                let [a0, a1] = value.parts();
                QuadraticLanes::from_parts([a0.loose_mul(factor).reduced(), a1.loose_mul(factor).reduced()])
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
