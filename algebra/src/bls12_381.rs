//! The boundary to blst. Its field elements have the same limbs as arkworks', so values are copied
//! across as they are, and infinity is all zeros on both sides.
#![allow(unsafe_code)]

use std::ptr;

use ark_bls12_381::{Fq, Fq2, Fq6, Fq12, Fr, G1Affine, G2Affine};
use ark_ec::AffineRepr;
use ark_ff::{BigInt, BigInteger, PrimeField};
use blst::{blst_fp, blst_fp2, blst_fp6, blst_fp12, blst_p1, blst_p1_affine, blst_p2, blst_p2_affine};

use crate::secret::Secret;

fn to_fp2(value: &Fq2) -> blst_fp2 {
    blst_fp2 { fp: [value.c0, value.c1].map(|part| blst_fp { l: part.0.0 }) }
}

fn to_fp12(value: &Fq12) -> blst_fp12 {
    let to_fp6 = |half: &Fq6| blst_fp6 { fp2: [&half.c0, &half.c1, &half.c2].map(to_fp2) };
    blst_fp12 { fp6: [&value.c0, &value.c1].map(to_fp6) }
}

fn from_fp(value: blst_fp) -> Fq {
    Fq::new_unchecked(BigInt(value.l))
}

fn from_fp2(value: blst_fp2) -> Fq2 {
    Fq2::new(from_fp(value.fp[0]), from_fp(value.fp[1]))
}

fn from_fp12(value: &blst_fp12) -> Fq12 {
    let [c0, c1] = value.fp6.map(|half| {
        let [c0, c1, c2] = half.fp2.map(from_fp2);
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

fn from_p1(point: &blst_p1) -> G1Affine {
    let mut affine = blst_p1_affine::default();
    // SAFETY: the function reads one point and writes another, and both outlive the call.
    unsafe { blst::blst_p1_to_affine(&mut affine, point) };
    G1Affine::new_unchecked(from_fp(affine.x), from_fp(affine.y))
}

fn from_p2(point: &blst_p2) -> G2Affine {
    let mut affine = blst_p2_affine::default();
    // SAFETY: the function reads one point and writes another, and both outlive the call.
    unsafe { blst::blst_p2_to_affine(&mut affine, point) };
    G2Affine::new_unchecked(from_fp2(affine.x), from_fp2(affine.y))
}

/// Whether a point of the curve is in G1.
pub(crate) fn in_g1(point: &G1Affine) -> bool {
    // SAFETY: the function only reads the point, which outlives the call.
    unsafe { blst::blst_p1_affine_in_g1(&to_p1(point)) }
}

/// Whether a point of the twist is in G2.
pub(crate) fn in_g2(point: &G2Affine) -> bool {
    // SAFETY: the function only reads the point, which outlives the call.
    unsafe { blst::blst_p2_affine_in_g2(&to_p2(point)) }
}

/// RFC 9380's `hash_to_curve` with SHA-256 and SSWU, or its `encode_to_curve` if not `uniform`.
pub fn hash_to_g1(message: &[u8], tag: &[u8], uniform: bool) -> G1Affine {
    let hash = if uniform { blst::blst_hash_to_g1 } else { blst::blst_encode_to_g1 };
    let mut point = blst_p1::default();
    // SAFETY: each pointer comes with its slice's length, and the optional prefix is empty.
    unsafe { hash(&mut point, message.as_ptr(), message.len(), tag.as_ptr(), tag.len(), ptr::null(), 0) };
    from_p1(&point)
}

/// As [`hash_to_g1`], to G2.
pub fn hash_to_g2(message: &[u8], tag: &[u8], uniform: bool) -> G2Affine {
    let hash = if uniform { blst::blst_hash_to_g2 } else { blst::blst_encode_to_g2 };
    let mut point = blst_p2::default();
    // SAFETY: each pointer comes with its slice's length, and the optional prefix is empty.
    unsafe { hash(&mut point, message.as_ptr(), message.len(), tag.as_ptr(), tag.len(), ptr::null(), 0) };
    from_p2(&point)
}

/// RFC 9380's `hash_to_field`. `hash_to_curve` maps two elements, and `encode_to_curve` one.
pub fn hash_to_field<const N: usize>(message: &[u8], tag: &[u8]) -> [Fq; N] {
    const { assert!(N == 1 || N == 2) };
    let mut bytes = [[0; 64]; N];
    expand_into(bytes.as_flattened_mut(), message, tag);
    bytes.map(|bytes| Fq::from_be_bytes_mod_order(&bytes))
}

/// Completes a hash to G1 after [`hash_to_field`]: the sum of the elements' maps to the curve, with the cofactor
/// cleared.
pub fn map_to_g1(first: &Fq, second: Option<&Fq>) -> G1Affine {
    let mut point = blst_p1::default();
    let first = blst_fp { l: first.0.0 };
    let second = second.map(|value| blst_fp { l: value.0.0 });
    // SAFETY: all three outlive the call, and blst takes null for the last.
    unsafe { blst::blst_map_to_g1(&mut point, &first, second.as_ref().map_or(ptr::null(), ptr::from_ref)) };
    from_p1(&point)
}

/// `KeyGen` of the IETF's draft on BLS signatures.
pub fn derive_secret_key(seed: &[u8; 32]) -> Fr {
    let mut key = blst::blst_scalar::default();
    // SAFETY: the seed comes with its length, and the optional `key_info` is empty.
    unsafe { blst::blst_keygen(&mut key, seed.as_ptr(), seed.len(), ptr::null(), 0) };
    Secret::from_le(&key.b).expect("blst reduces it").0
}

/// Multiplies a point of G1 in constant time. blst splits the scalar in two by the curve's endomorphism.
pub(crate) fn mul_g1(point: &G1Affine, scalar: &Fr) -> G1Affine {
    let mut base = blst_p1::default();
    let mut product = blst_p1::default();
    let scalar = Secret(*scalar).integer();
    // SAFETY: the points outlive the calls, and the scalar's 32 bytes hold the bits that are named.
    unsafe {
        blst::blst_p1_from_affine(&mut base, &to_p1(point));
        blst::blst_p1_mult(&mut product, &base, scalar.to_bytes_le().as_ptr(), Fr::MODULUS_BIT_SIZE as usize);
    }
    from_p1(&product)
}

/// Multiplies a point of G2 in constant time. blst splits the scalar in four.
pub(crate) fn mul_g2(point: &G2Affine, scalar: &Fr) -> G2Affine {
    let mut base = blst_p2::default();
    let mut product = blst_p2::default();
    let scalar = Secret(*scalar).integer();
    // SAFETY: the points outlive the calls, and the scalar's 32 bytes hold the bits that are named.
    unsafe {
        blst::blst_p2_from_affine(&mut base, &to_p2(point));
        blst::blst_p2_mult(&mut product, &base, scalar.to_bytes_le().as_ptr(), Fr::MODULUS_BIT_SIZE as usize);
    }
    from_p2(&product)
}

/// The product of the Miller values, in a time that shows only how many pairs have a point at infinity.
pub fn miller_loop_secret(g1: &[G1Affine], g2: &[G2Affine]) -> Fq12 {
    let finite = g1.iter().zip(g2).filter(|(p, q)| !p.is_zero() && !q.is_zero());
    let (g1, g2): (Vec<_>, Vec<_>) = finite.map(|(p, q)| (to_p1(p), to_p2(q))).unzip();
    let product = if g1.is_empty() { blst_fp12::default() } else { blst_fp12::miller_loop_n(&g2, &g1) };
    from_fp12(&product)
}

/// Maps the product of Miller values into GT, in constant time.
pub fn final_exponentiation_secret(factors: &[Fq12]) -> Fq12 {
    let product = factors.iter().map(to_fp12).fold(blst_fp12::default(), |a, b| a * b);
    from_fp12(&product.final_exp())
}

/// RFC 9380's `expand_message_xmd` with SHA-256. It belongs to no one curve.
pub fn expand_message<const LEN: usize>(message: &[u8], tag: &[u8]) -> [u8; LEN] {
    const { assert!(LEN > 0 && LEN <= 255 * 32) };
    let mut bytes = [0; LEN];
    expand_into(&mut bytes, message, tag);
    bytes
}

fn expand_into(bytes: &mut [u8], message: &[u8], tag: &[u8]) {
    let output = bytes.as_mut_ptr();
    let len = bytes.len();
    // SAFETY: each pointer comes with its slice's length.
    unsafe {
        blst::blst_expand_message_xmd(output, len, message.as_ptr(), message.len(), tag.as_ptr(), tag.len())
    };
}

/// A square root in Fq, if there is one.
pub(crate) fn sqrt_fp(value: &Fq) -> Option<Fq> {
    let mut root = blst_fp::default();
    // SAFETY: the function reads one element and writes another, and both outlive the call.
    let is_square = unsafe { blst::blst_fp_sqrt(&mut root, &blst_fp { l: value.0.0 }) };
    is_square.then(|| from_fp(root))
}

/// A square root in Fq2, if there is one.
pub(crate) fn sqrt_fp2(value: &Fq2) -> Option<Fq2> {
    let mut root = blst_fp2::default();
    // SAFETY: the function reads one element and writes another, and both outlive the call.
    let is_square = unsafe { blst::blst_fp2_sqrt(&mut root, &to_fp2(value)) };
    is_square.then(|| from_fp2(root))
}

/// Maps a Miller value into GT.
pub(crate) fn final_exponentiation(value: &Fq12) -> Fq12 {
    from_fp12(&to_fp12(value).final_exp())
}
