//! The boundary to blst. Its field elements have the same limbs as arkworks', so values are copied
//! across as they are, and infinity is all zeros on both sides.
#![allow(unsafe_code)]

use std::ptr;

use ark_bls12_381::{Fq, Fq2, Fq6, Fq12, G1Affine, G2Affine};
use ark_ec::AffineRepr;
use ark_ff::{BigInt, Field};
use blst::{blst_fp, blst_fp2, blst_fp6, blst_fp12, blst_p1_affine, blst_p2_affine};

fn to_fp2(value: &Fq2) -> blst_fp2 {
    blst_fp2 { fp: [value.c0, value.c1].map(|part| blst_fp { l: part.0.0 }) }
}

fn to_fp12(value: &Fq12) -> blst_fp12 {
    let to_fp6 = |half: &Fq6| blst_fp6 { fp2: [&half.c0, &half.c1, &half.c2].map(to_fp2) };
    blst_fp12 { fp6: [&value.c0, &value.c1].map(to_fp6) }
}

fn from_fp12(value: &blst_fp12) -> Fq12 {
    let [c0, c1] = value.fp6.map(|half| {
        let [c0, c1, c2] = half.fp2.map(|pair| {
            let [c0, c1] = pair.fp.map(|part| Fq::new_unchecked(BigInt(part.l)));
            Fq2::new(c0, c1)
        });
        Fq6::new(c0, c1, c2)
    });
    Fq12::new(c0, c1)
}

fn to_p1(point: &G1Affine) -> blst_p1_affine {
    blst_p1_affine { x: blst_fp { l: point.x.0.0 }, y: blst_fp { l: point.y.0.0 } }
}

fn to_p2(point: &G2Affine) -> blst_p2_affine {
    blst_p2_affine { x: to_fp2(&point.x), y: to_fp2(&point.y) }
}

pub(crate) fn in_g1(point: &G1Affine) -> bool {
    // SAFETY: the function only reads the point, which outlives the call.
    unsafe { blst::blst_p1_affine_in_g1(&to_p1(point)) }
}

pub(crate) fn in_g2(point: &G2Affine) -> bool {
    // SAFETY: the function only reads the point, which outlives the call.
    unsafe { blst::blst_p2_affine_in_g2(&to_p2(point)) }
}

pub(crate) fn miller_loop(g1: &[G1Affine], g2: &[G2Affine]) -> Fq12 {
    // blst's multi-pair loop has no case for infinity.
    let finite = g1.iter().zip(g2).filter(|(p, q)| !p.is_zero() && !q.is_zero());
    let (ps, qs): (Vec<_>, Vec<_>) = finite.map(|(p, q)| (to_p1(p), to_p2(q))).unzip();
    if ps.is_empty() {
        return Fq12::ONE;
    }
    let mut product = blst_fp12::default();
    let (p_list, q_list) = ([ps.as_ptr(), ptr::null()], [qs.as_ptr(), ptr::null()]);
    // SAFETY: a null second pointer tells blst that all points follow the first one in memory, and
    // both vectors hold `ps.len()` of them.
    unsafe { blst::blst_miller_loop_n(&mut product, q_list.as_ptr(), p_list.as_ptr(), ps.len()) };
    from_fp12(&product)
}

pub(crate) fn final_exponentiation(value: &Fq12) -> Fq12 {
    from_fp12(&to_fp12(value).final_exp())
}

/// The Montgomery product in the base field, in constant time.
#[inline(always)]
pub(crate) fn mul_fp(a: &[u64; 6], b: &[u64; 6]) -> [u64; 6] {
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
pub(crate) fn mul_fp2(a: &[[u64; 6]; 2], b: &[[u64; 6]; 2]) -> [[u64; 6]; 2] {
    const { assert!(size_of::<blst_fp2>() == size_of::<[[u64; 6]; 2]>() && align_of::<blst_fp2>() <= 8) };
    let mut product = std::mem::MaybeUninit::<[[u64; 6]; 2]>::uninit();
    // SAFETY: `blst_fp2` is a C struct of two `blst_fp`, and blst writes all of the result.
    unsafe {
        blst::blst_fp2_mul(product.as_mut_ptr().cast(), a.as_ptr().cast(), b.as_ptr().cast());
        product.assume_init()
    }
}
