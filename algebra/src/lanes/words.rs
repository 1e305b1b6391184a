//! One lane of 64-bit limbs. Sums are plain Rust; the product comes from a [`Multiplier`].
//!
//! Every modulus here is below R/2, so a sum of two elements, and a Montgomery product before its
//! last subtraction, is below 2p and fits the limbs. Nothing branches on a value.

use std::{
    marker::PhantomData,
    ops::{Add, Mul, Neg, Sub},
};

use ark_ff::{BigInt, Fp, MontBackend, MontConfig};

use super::{
    prime::{PrimeLanes, complex_square, karatsuba},
    traits::{Lanes, Mask},
};

/// One element of the field `P` in Montgomery form, as N words, lowest first. `M` multiplies it.
pub struct Words<P, M, const N: usize>(pub(super) [u64; N], PhantomData<fn() -> (P, M)>);

impl<P, M, const N: usize> Clone for Words<P, M, N> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<P, M, const N: usize> Copy for Words<P, M, N> {}

/// One way to make Montgomery products of N words.
pub trait Multiplier<P: MontConfig<N>, const N: usize>: Sized + 'static {
    /// a·b/R mod p, for a and b below p; or below 2p, if 4p < R.
    fn mul(a: &[u64; N], b: &[u64; N]) -> [u64; N];

    /// Σ a·b / R mod p over K pairs, with one reduction.
    ///
    /// After each round the sum is below (K + 1)·p, which must fit N limbs. At the end it is below
    /// K·p²/R + p, and so below 2p.
    fn dot<const K: usize>(pairs: [(&[u64; N], &[u64; N]); K]) -> [u64; N];

    /// The product in the quadratic extension, where u² = −`BETA`.
    #[inline(always)]
    fn mul_quadratic<const BETA: u8>(
        a: [Words<P, Self, N>; 2],
        b: [Words<P, Self, N>; 2],
    ) -> [Words<P, Self, N>; 2] {
        karatsuba::<_, BETA>(a, b)
    }
}

/// All ones or all zeros, hidden from the optimiser so that it cannot turn the mask into a branch.
#[inline(always)]
#[allow(unsafe_code)]
fn opaque_mask(bit: bool) -> u64 {
    let mut mask = u64::from(bit).wrapping_neg();
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    // SAFETY: the assembly is only a comment.
    unsafe {
        std::arch::asm!("/* {0} */", inout(reg) mask, options(pure, nomem, nostack, preserves_flags));
    }
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    std::hint::black_box(&mut mask);
    mask
}

/// a + b, without the last carry.
#[inline(always)]
fn add_limbs<const N: usize>(mut a: [u64; N], b: [u64; N]) -> [u64; N] {
    let mut carry = false;
    for i in 0..N {
        #[cfg(target_arch = "x86_64")]
        {
            carry = std::arch::x86_64::_addcarry_u64(u8::from(carry), a[i], b[i], &mut a[i]) != 0;
        }
        #[cfg(not(target_arch = "x86_64"))]
        {
            (a[i], carry) = a[i].carrying_add(b[i], carry);
        }
    }
    a
}

/// a − b, and whether it borrowed.
#[inline(always)]
fn sub_limbs<const N: usize>(mut a: [u64; N], b: [u64; N]) -> ([u64; N], bool) {
    let mut borrow = false;
    for i in 0..N {
        #[cfg(target_arch = "x86_64")]
        {
            borrow = std::arch::x86_64::_subborrow_u64(u8::from(borrow), a[i], b[i], &mut a[i]) != 0;
        }
        #[cfg(not(target_arch = "x86_64"))]
        {
            (a[i], borrow) = a[i].borrowing_sub(b[i], borrow);
        }
    }
    (a, borrow)
}

/// a − b mod p, for −p ≤ a − b < p.
#[inline(always)]
fn sub_mod<P: MontConfig<N>, const N: usize>(a: [u64; N], b: [u64; N]) -> [u64; N] {
    let (difference, borrow) = sub_limbs(a, b);
    let mask = opaque_mask(borrow);
    let mut correction = P::MODULUS.0;
    for limb in &mut correction {
        *limb &= mask;
    }
    add_limbs(difference, correction)
}

/// Takes t < 2p; returns t mod p.
#[inline(always)]
pub(super) fn reduce_once<P: MontConfig<N>, const N: usize>(t: [u64; N]) -> [u64; N] {
    const { assert!(P::MODULUS.0[N - 1] < (1 << 63) - 1) };
    #[cfg(target_arch = "x86_64")]
    return super::subtract::subtract_if_fits(t, const { &P::MODULUS.0 });
    #[cfg(not(target_arch = "x86_64"))]
    sub_mod::<P, N>(t, P::MODULUS.0)
}

impl<P, M, const N: usize> Words<P, M, N> {
    #[inline(always)]
    pub(super) fn new(limbs: [u64; N]) -> Self {
        Self(limbs, PhantomData)
    }
}

impl<P: MontConfig<N>, M, const N: usize> Words<P, M, N> {
    /// p minus the value. It is from 1 to p, which will do for a factor.
    #[inline(always)]
    pub(super) fn negated_unreduced(self) -> [u64; N] {
        sub_limbs(P::MODULUS.0, self.0).0
    }
}

impl<P: MontConfig<N>, M, const N: usize> Add for Words<P, M, N> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self::new(reduce_once::<P, N>(add_limbs(self.0, other.0)))
    }
}

impl<P: MontConfig<N>, M, const N: usize> Sub for Words<P, M, N> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self::new(sub_mod::<P, N>(self.0, other.0))
    }
}

impl<P: MontConfig<N>, M, const N: usize> Neg for Words<P, M, N> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self::new([0; N]) - self
    }
}

impl<P: MontConfig<N>, M: Multiplier<P, N>, const N: usize> Mul for Words<P, M, N> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        Self::new(M::mul(&self.0, &other.0))
    }
}

impl<P: MontConfig<N>, M: Multiplier<P, N>, const N: usize> Lanes for Words<P, M, N> {
    type Field = Fp<MontBackend<P, N>, N>;
    type Twiddle = Self;
    const WIDTH: usize = 1;

    #[inline(always)]
    fn gather<'a>(get: impl Fn(usize) -> &'a Self::Field) -> Self {
        Self::new(get(0).0.0)
    }

    #[inline(always)]
    fn scatter(self, mut put: impl FnMut(usize, Self::Field)) {
        put(0, Fp::new_unchecked(BigInt(self.0)));
    }

    #[inline(always)]
    fn is_zero(self) -> Mask {
        Mask::from(self.0.iter().fold(0, |bits, limb| bits | limb) == 0)
    }

    #[inline(always)]
    fn select(mask: Mask, set: Self, mut clear: Self) -> Self {
        let mask = opaque_mask(mask & 1 == 1);
        for i in 0..N {
            clear.0[i] ^= (clear.0[i] ^ set.0[i]) & mask;
        }
        clear
    }
}

impl<P: MontConfig<N>, M: Multiplier<P, N>, const N: usize> PrimeLanes for Words<P, M, N> {
    #[inline(always)]
    fn mul_quadratic<const BETA: u8>(a: [Self; 2], b: [Self; 2]) -> [Self; 2] {
        M::mul_quadratic::<BETA>(a, b)
    }

    /// The factors are left unreduced, below 2p. The product is then below 4p²/R + p, and so below 2p.
    #[inline(always)]
    fn square_quadratic<const BETA: u8>([a0, a1]: [Self; 2]) -> [Self; 2] {
        const { assert!(P::MODULUS.0[N - 1] < 1 << 62) };
        if BETA != 1 {
            return complex_square::<Self, BETA>([a0, a1]);
        }
        let difference = add_limbs(a0.0, a1.negated_unreduced());
        [
            Self::new(M::mul(&add_limbs(a0.0, a1.0), &difference)),
            Self::new(M::mul(&add_limbs(a0.0, a0.0), &a1.0)),
        ]
    }

    #[inline(never)]
    fn dot<const K: usize>(a: &[Self; K], b: &[Self; K]) -> Self {
        const { assert!(P::MODULUS.0[N - 1] < u64::MAX / (K as u64 + 1)) };
        Self::new(M::dot::<K>(std::array::from_fn(|i| (&a[i].0, &b[i].0))))
    }
}
