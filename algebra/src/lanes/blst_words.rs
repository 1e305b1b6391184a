//! One lane of BLS12-381's base field, multiplied by blst.
#![allow(unsafe_code)]

use std::marker::PhantomData;

use ark_bls12_381::FqConfig as Bls12_381Config;
use blst::{blst_fp, blst_fp2};

use super::words::{Multiplier, Words};

/// blst's assembly for the base field of BLS12-381, which makes its own choice of instructions. It has
/// no sum of products, so that is `M`'s.
pub struct Blst<M>(PhantomData<M>);

/// One element whose products are blst's.
pub(super) type BlstWords<M> = Words<Bls12_381Config, Blst<M>, 6>;

impl<M: Multiplier<Bls12_381Config, 6>> Multiplier<Bls12_381Config, 6> for Blst<M> {
    #[inline(always)]
    fn dot<const K: usize>(pairs: [(&[u64; 6], &[u64; 6]); K]) -> [u64; 6] {
        M::dot(pairs)
    }

    #[inline(always)]
    fn mul(a: &[u64; 6], b: &[u64; 6]) -> [u64; 6] {
        mul_fp(a, b)
    }

    #[inline(always)]
    fn mul_quadratic<const BETA: u8>(a: [BlstWords<M>; 2], b: [BlstWords<M>; 2]) -> [BlstWords<M>; 2] {
        debug_assert_eq!(BETA, 1);
        mul_fp2(&[a[0].0, a[1].0], &[b[0].0, b[1].0]).map(Words::new)
    }
}

/// The Montgomery product in the base field, in constant time.
#[inline(always)]
fn mul_fp(a: &[u64; 6], b: &[u64; 6]) -> [u64; 6] {
    const { assert!(size_of::<blst_fp>() == size_of::<[u64; 6]>() && align_of::<blst_fp>() <= 8) };
    let mut product = std::mem::MaybeUninit::<[u64; 6]>::uninit();
    // SAFETY: `blst_fp` is a C struct of six limbs, and blst writes all of the result.
    unsafe {
        blst::blst_fp_mul(product.as_mut_ptr().cast(), a.as_ptr().cast(), b.as_ptr().cast());
        product.assume_init()
    }
}

/// The Montgomery product in the quadratic extension, with one reduction for each coefficient.
#[inline(always)]
fn mul_fp2(a: &[[u64; 6]; 2], b: &[[u64; 6]; 2]) -> [[u64; 6]; 2] {
    const { assert!(size_of::<blst_fp2>() == size_of::<[[u64; 6]; 2]>() && align_of::<blst_fp2>() <= 8) };
    let mut product = std::mem::MaybeUninit::<[[u64; 6]; 2]>::uninit();
    // SAFETY: `blst_fp2` is a C struct of two `blst_fp`, and blst writes all of the result.
    unsafe {
        blst::blst_fp2_mul(product.as_mut_ptr().cast(), a.as_ptr().cast(), b.as_ptr().cast());
        product.assume_init()
    }
}
