//! G1 and G2 of BLS12-381 behind one trait, for the schemes that may have their keys in either.

use ark_ec::AffineRepr;
use ark_ff::BigInt;
use blst::{blst_fp, blst_fp2, blst_p1_affine, blst_p2_affine, min_pk, min_sig};
use proverd_algebra::{
    Bls12_381, G1, G2, PairingCurve, Point,
    bls12_381::{hash_to_field, hash_to_g2},
};
use proverd_engine::{Buffer, InFq, InFq12, InG1, InG2, PointElement, ProgramBuilder};
use zeroize::Zeroizing;

use super::compressed;
use crate::{
    Refusal,
    error::refuse,
    points::{COMPRESSED_G1_BYTES, COMPRESSED_G2_BYTES},
};

type Fq = <Bls12_381 as PairingCurve>::Fq;
type Fq2 = <Bls12_381 as PairingCurve>::Fq2;
/// A scalar of BLS12-381.
pub(crate) type Fr = <Bls12_381 as PairingCurve>::Fr;
/// A program on BLS12-381 that is being built.
pub(crate) type Builder = ProgramBuilder<Bls12_381>;

/// One side of the pairing: G1 or G2.
pub(crate) trait Side: PointElement<Bls12_381> + Sized {
    /// The group that this one is paired with.
    type Other: Side;
    /// The size of a compressed point.
    const BYTES: usize;

    /// Adds RFC 9380's `hash_to_curve` to the program.
    fn hash(program: &mut Builder, message: &[u8], tag: &[u8]) -> Buffer<Self>;

    /// Adds a pairing in constant time to the program.
    fn pair(program: &mut Builder, own: Buffer<Self>, other: Buffer<Self::Other>) -> Buffer<InFq12>;

    /// Compresses a point with blst, which takes constant time, since a point can be a key.
    fn compress(point: &Point<Self::Group>) -> Zeroizing<Vec<u8>>;

    /// Reads a point of the subgroup with blst, which takes constant time, since a point can be a key.
    fn uncompress(bytes: &[u8]) -> Option<Point<Self::Group>>;

    /// Adds the generator to the program.
    fn generator(program: &mut Builder) -> Buffer<Self> {
        program.input(vec![Point::<Self::Group>::generator()])
    }

    /// Reads a point of the subgroup. Only what is no key gets to the variable-time reader, which names the fault.
    // With a default body, the optimiser of rustc 1.95 overflows on `Self::Group`.
    fn read(bytes: &[u8], input: &'static str, name: &str) -> Result<Point<Self::Group>, Refusal>;

    /// Reads a point of the subgroup other than infinity.
    fn read_finite(bytes: &[u8], input: &'static str, name: &str) -> Result<Point<Self::Group>, Refusal> {
        let point = Self::read(bytes, input, name)?;
        if point.is_zero() {
            refuse!(KeyInvalid, input, "{name} is the point at infinity");
        }
        Ok(point)
    }
}

/// Converts an element to blst, which has the same Montgomery limbs.
fn to_fp(value: Fq) -> blst_fp {
    blst_fp { l: value.0.0 }
}

fn from_fp(value: blst_fp) -> Fq {
    Fq::new_unchecked(BigInt(value.l))
}

/// Adds RFC 9380's map from field elements to one point of G1 to the program.
pub(super) fn map_to_g1(program: &mut Builder, elements: &[Fq]) -> Buffer<InG1> {
    let elements: Vec<_> = elements.iter().map(|&element| program.input::<InFq>(vec![element])).collect();
    program.map_to_g1(&elements)
}

impl Side for InG1 {
    type Other = InG2;
    const BYTES: usize = COMPRESSED_G1_BYTES;

    fn hash(program: &mut Builder, message: &[u8], tag: &[u8]) -> Buffer<Self> {
        map_to_g1(program, &hash_to_field::<2>(message, tag))
    }

    fn pair(program: &mut Builder, own: Buffer<Self>, other: Buffer<InG2>) -> Buffer<InFq12> {
        program.secret_pairing(own, other)
    }

    fn compress(point: &G1<Bls12_381>) -> Zeroizing<Vec<u8>> {
        let point = blst_p1_affine { x: to_fp(point.x), y: to_fp(point.y) };
        min_sig::Signature::from(point).compress().to_vec().into()
    }

    fn uncompress(bytes: &[u8]) -> Option<G1<Bls12_381>> {
        let point = min_sig::Signature::uncompress(bytes).ok().filter(|point| point.subgroup_check())?;
        let blst_p1_affine { x, y } = point.into();
        Some(Point::new_unchecked(from_fp(x), from_fp(y)))
    }

    fn read(bytes: &[u8], input: &'static str, name: &str) -> Result<G1<Bls12_381>, Refusal> {
        match Self::uncompress(bytes) {
            Some(point) => Ok(point),
            None => compressed::read(bytes, input, name),
        }
    }
}

impl Side for InG2 {
    type Other = InG1;
    const BYTES: usize = COMPRESSED_G2_BYTES;

    fn hash(program: &mut Builder, message: &[u8], tag: &[u8]) -> Buffer<Self> {
        program.input(vec![hash_to_g2(message, tag, true)])
    }

    fn pair(program: &mut Builder, own: Buffer<Self>, other: Buffer<InG1>) -> Buffer<InFq12> {
        program.secret_pairing(other, own)
    }

    fn compress(point: &G2<Bls12_381>) -> Zeroizing<Vec<u8>> {
        let [x, y] = [point.x, point.y].map(|value| blst_fp2 { fp: [value.c0, value.c1].map(to_fp) });
        min_pk::Signature::from(blst_p2_affine { x, y }).compress().to_vec().into()
    }

    fn uncompress(bytes: &[u8]) -> Option<G2<Bls12_381>> {
        let point = min_pk::Signature::uncompress(bytes).ok().filter(|point| point.subgroup_check())?;
        let blst_p2_affine { x, y } = point.into();
        let [x, y] = [x, y].map(|value| Fq2::new(from_fp(value.fp[0]), from_fp(value.fp[1])));
        Some(Point::new_unchecked(x, y))
    }

    fn read(bytes: &[u8], input: &'static str, name: &str) -> Result<G2<Bls12_381>, Refusal> {
        match Self::uncompress(bytes) {
            Some(point) => Ok(point),
            None => compressed::read(bytes, input, name),
        }
    }
}
