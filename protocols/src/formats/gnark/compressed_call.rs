//! The call to `verifyCompressedProof` in gnark's Groth16 verifier for Solidity, which has a compression of its own.
//!
//! A point of G1 is 2·x + s, and one of G2 is the two words 4·x.c0 + 2·h + s and x.c1. Zero is infinity. The bit s
//! negates the y that the contract computes, and h picks one of two square roots on the way to it.

use ark_ec::{AffineRepr, short_weierstrass::SWCurveConfig};
use ark_ff::{AdditiveGroup, BigInteger, Field, PrimeField};
use num_bigint::BigUint;
use proverd_algebra::{Bn254, G1, G2, PairingCurve, curve_point};
use sha3::{Digest, Keccak256};

use crate::{
    BinaryProof, Refusal, Word,
    error::refusal,
    formats::abi::Call,
    points::{Coordinate, Layout},
};

type G1Group = <Bn254 as PairingCurve>::G1;
type G2Group = <Bn254 as PairingCurve>::G2;
type Fq = Coordinate<G1Group>;
type Fq2 = <G2Group as ark_ec::CurveConfig>::BaseField;

/// The words of A, B and C.
const PROOF_WORDS: usize = 4;

/// Reads the call as the words that `verifyProof` takes. Returns nothing if its selector is that of another function.
pub(super) fn read(call: Call, public_signals: usize) -> Option<Result<BinaryProof, Refusal>> {
    let (words, _) = call.arguments.as_chunks();
    let (proof, public) = words.split_at(words.len().checked_sub(public_signals)?);
    let (points, commitments_and_knowledge) = proof.split_first_chunk::<PROOF_WORDS>()?;
    let middle = match commitments_and_knowledge.len() {
        0 => String::new(),
        count => format!("uint256[{}],uint256,", count - 1),
    };
    let signature =
        format!("verifyCompressedProof(uint256[{PROOF_WORDS}],{middle}uint256[{public_signals}])");
    if !Keccak256::digest(signature).starts_with(&call.selector?) {
        return None;
    }
    let not_on_curve =
        || refusal!(NotOnCurve, "calldata", "a compressed point in the calldata is not on the curve");
    let proof = expand(points, commitments_and_knowledge).ok_or_else(not_on_curve);
    Some(proof.map(|proof| BinaryProof { proof, public: public.concat() }))
}

fn expand([a, b_c1, b_c0, c]: &[Word; PROOF_WORDS], others: &[Word]) -> Option<Vec<u8>> {
    let mut words = [Layout::Eip.write(&in_g1(a)?), Layout::Eip.write(&in_g2(b_c0, b_c1)?)].concat();
    for word in [c].into_iter().chain(others) {
        words.extend(Layout::Eip.write(&in_g1(word)?));
    }
    Some(words)
}

/// The coordinate above a word's flags, if it is in range.
fn coordinate(word: &Word, flag_bits: u32) -> Option<Fq> {
    Fq::from_bigint((BigUint::from_bytes_be(word) >> flag_bits).try_into().ok()?)
}

fn has_flag(word: &Word, bit: u32) -> bool {
    word[word.len() - 1] >> bit & 1 == 1
}

fn negated_if<F: Field>(value: F, is_negated: bool) -> F {
    if is_negated { -value } else { value }
}

/// The power (p + 1)/4, which is the square root that the contract takes. If there is none, the point that comes of
/// it is off the curve.
fn root(value: Fq) -> Fq {
    let mut exponent = Fq::MODULUS;
    exponent.add_with_carry(&1u64.into());
    value.pow(exponent >> 2)
}

fn in_g1(word: &Word) -> Option<G1<Bn254>> {
    if *word == Word::default() {
        return Some(AffineRepr::zero());
    }
    let x = coordinate(word, 1)?;
    let y = root(x.square() * x + G1Group::COEFF_B);
    curve_point(x, negated_if(y, has_flag(word, 0))).ok()
}

fn in_g2(flagged: &Word, plain: &Word) -> Option<G2<Bn254>> {
    if [*flagged, *plain] == [Word::default(); 2] {
        return Some(AffineRepr::zero());
    }
    let x = Fq2::new(coordinate(flagged, 2)?, coordinate(plain, 0)?);
    let y_squared = x.square() * x + G2Group::COEFF_B;
    let norm_of_y = negated_if(root(y_squared.norm()), has_flag(flagged, 1));
    let real = root((y_squared.c0 + norm_of_y) / Fq::from(2));
    let y = Fq2::new(real, y_squared.c1 * real.double().inverse()?);
    curve_point(x, negated_if(y, has_flag(flagged, 0))).ok()
}
