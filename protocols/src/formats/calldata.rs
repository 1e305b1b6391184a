//! The arguments of `verifyProof` in a Solidity verifier for BN254: eight words of proof, in the
//! encoding of EIP-197, and a word for each public signal.

use proverd_algebra::{Bn254, Curve, PairingCurve, PrimeLimbs};

use super::{
    cursor::Cursor,
    json::Node,
    points::{Layout, big_endian},
    snarkjs, text,
};
use crate::{BinaryProof, ProofJson, Refusal, error::refuse, groth16::Proof, limits::MAX_PUBLIC_JSON_BYTES};

const FORMAT: &str = "words of calldata";
const PROOF_BYTES: usize = 8 * 32;

pub fn require_curve(curve: Curve, input: &'static str) -> Result<(), Refusal> {
    if curve != Curve::Bn254 {
        refuse!(CurveMismatch, input, "EVM calldata needs the curve bn254, but the key is for {curve}");
    }
    Ok(())
}

pub fn read<E: PairingCurve>(words: &BinaryProof) -> Result<(Proof<E>, Vec<E::Fr>), Refusal> {
    require_curve(E::CURVE, "proof")?;
    let proof = Cursor::read_all(&words.proof, "proof", FORMAT, |proof| {
        Ok(Proof {
            a: proof.point(Layout::Eip, "A")?,
            b: proof.point(Layout::Eip, "B")?,
            c: proof.point(Layout::Eip, "C")?,
        })
    })?;
    let count = words.public.len().div_ceil(32) as u64;
    Ok((
        proof,
        Cursor::read_all(&words.public, "public", FORMAT, |public| {
            public.public_signals(count, PrimeLimbs::from_be)
        })?,
    ))
}

pub fn write<E: PairingCurve>(proof: &Proof<E>, public: &[E::Fr]) -> BinaryProof {
    BinaryProof {
        proof: [Layout::Eip.write(&proof.a), Layout::Eip.write(&proof.b), Layout::Eip.write(&proof.c)]
            .concat(),
        public: public.iter().flat_map(big_endian).collect(),
    }
}

pub fn from_json(json: &ProofJson) -> Result<BinaryProof, Refusal> {
    Ok(write(&snarkjs::read_proof::<Bn254>(&json.proof)?, &snarkjs::read_public::<Bn254>(&json.public)?))
}

/// The four arguments, as `snarkjs zkey export soliditycalldata` prints them.
pub fn to_arguments(words: &BinaryProof) -> String {
    let list = |words: &[u8], separator| {
        let quoted: Vec<_> = words.chunks(32).map(|word| format!("\"0x{}\"", hex::encode(word))).collect();
        format!("[{}]", quoted.join(separator))
    };
    let [a, b_x, b_y, c] = [0, 1, 2, 3].map(|pair| list(&words.proof[64 * pair..][..64], ", "));
    format!("{a},[{b_x},{b_y}],{c},{}", list(&words.public, ","))
}

/// Reads those four arguments, bare or as one JSON array, or the hex of a call with or without its
/// four-byte selector.
pub fn from_text(text: &str) -> Result<BinaryProof, Refusal> {
    let text = text.trim_start_matches('\u{feff}').trim();
    if text.is_empty() {
        refuse!(WrongFileKind, "calldata", "the calldata is empty");
    }
    let mut words = if text.starts_with('[') { from_arguments(text)? } else { text::hex(text, "calldata")? };
    if words.len() % 32 == 4 {
        words.drain(..4);
    }
    if words.len() < PROOF_BYTES || !words.len().is_multiple_of(32) {
        refuse!(
            Truncated,
            "calldata",
            "the calldata is truncated: it should be eight words of 32 bytes, and one for each public signal"
        );
    }
    let public = words.split_off(PROOF_BYTES);
    Ok(BinaryProof { proof: words, public })
}

fn from_arguments(text: &str) -> Result<Vec<u8>, Refusal> {
    let bracketed = format!("[{text}]");
    let mut arguments = Node::document(&bracketed, "calldata", MAX_PUBLIC_JSON_BYTES)?.array("the whole")?;
    if let [only] = arguments[..] {
        arguments = only.array("the whole")?;
    }
    let [a, b, c, public] = arguments[..] else {
        refuse!(
            Malformed,
            "calldata",
            "the calldata JSON should be four arguments: A, B, C and the public signals"
        );
    };
    let pairs = [vec![a], b.array("B")?, vec![c]].concat().into_iter().map(|pair| pair.words("a point"));
    let pairs = pairs.collect::<Result<Vec<_>, _>>()?;
    if pairs.len() != 4 || pairs.iter().any(|pair| pair.len() != 2) {
        refuse!(
            Malformed,
            "calldata",
            "the calldata JSON should have two numbers in A, in C and in each half of B"
        );
    }
    Ok([pairs.concat(), public.words("the public signals")?].concat().concat())
}
