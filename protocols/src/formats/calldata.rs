//! The arguments of `verifyProof` in snarkjs's Solidity verifiers for BN254: the proof, with points
//! in the encoding of EIP-197, and a word for each public signal.

use proverd_algebra::{Bn254, Curve, PairingCurve, PrimeLimbs};

use super::{
    cursor::Cursor,
    json::Node,
    points::{Layout, big_endian},
    snarkjs::{
        self,
        plonk::{EVALUATIONS, POINTS, each},
    },
    text,
};
use crate::{
    BinaryProof, ProofJson, Refusal, System, error::refuse, groth16, limits::MAX_PUBLIC_JSON_BYTES, plonk,
};

const FORMAT: &str = "words of calldata";

fn proof_words(system: System) -> usize {
    match system {
        System::Groth16 => 8,
        System::Plonk => 2 * POINTS.len() + EVALUATIONS.len(),
        System::Kzg => 0,
    }
}

fn system_of(words: &BinaryProof) -> Option<System> {
    [System::Groth16, System::Plonk].into_iter().find(|&system| words.proof.len() == 32 * proof_words(system))
}

pub fn require_curve(curve: Curve, input: &'static str) -> Result<(), Refusal> {
    if curve != Curve::Bn254 {
        refuse!(CurveMismatch, input, "EVM calldata needs the curve bn254, but the key is for {curve}");
    }
    Ok(())
}

fn read<E: PairingCurve, Proof>(
    system: System,
    words: &BinaryProof,
    read_proof: impl FnOnce(&mut Cursor) -> Result<Proof, Refusal>,
) -> Result<(Proof, Vec<E::Fr>), Refusal> {
    require_curve(E::CURVE, "proof")?;
    if let Some(found) = system_of(words).filter(|&found| found != system) {
        return Err(found.instead_of("proof", system));
    }
    let count = words.public.len().div_ceil(32) as u64;
    Ok((
        Cursor::read_all(&words.proof, "proof", FORMAT, read_proof)?,
        Cursor::read_all(&words.public, "public", FORMAT, |public| {
            public.public_signals(count, PrimeLimbs::from_be)
        })?,
    ))
}

pub fn read_groth16<E: PairingCurve>(
    words: &BinaryProof,
) -> Result<(groth16::Proof<E>, Vec<E::Fr>), Refusal> {
    read::<E, _>(System::Groth16, words, |proof| {
        Ok(groth16::Proof {
            a: proof.point(Layout::Eip, "A")?,
            b: proof.point(Layout::Eip, "B")?,
            c: proof.point(Layout::Eip, "C")?,
        })
    })
}

pub fn read_plonk<E: PairingCurve>(words: &BinaryProof) -> Result<(plonk::Proof<E>, Vec<E::Fr>), Refusal> {
    read::<E, _>(System::Plonk, words, |proof| {
        let points = each(POINTS, |name| proof.point(Layout::Eip, name))?;
        Ok(plonk::Proof { points, evaluations: each(EVALUATIONS, |name| proof.scalar(name))? })
    })
}

pub fn write_groth16<E: PairingCurve>(proof: &groth16::Proof<E>, public: &[E::Fr]) -> BinaryProof {
    BinaryProof {
        proof: [Layout::Eip.write(&proof.a), Layout::Eip.write(&proof.b), Layout::Eip.write(&proof.c)]
            .concat(),
        public: public.iter().flat_map(big_endian).collect(),
    }
}

pub fn write_plonk<E: PairingCurve>(proof: &plonk::Proof<E>, public: &[E::Fr]) -> BinaryProof {
    let points = proof.points.iter().flat_map(|point| Layout::Eip.write(point));
    BinaryProof {
        proof: points.chain(proof.evaluations.iter().flat_map(big_endian)).collect(),
        public: public.iter().flat_map(big_endian).collect(),
    }
}

pub fn from_json(json: &ProofJson) -> Result<BinaryProof, Refusal> {
    let public = || snarkjs::read_public::<Bn254>(&json.public);
    Ok(match snarkjs::system_of_proof(&json.proof)? {
        System::Groth16 => write_groth16(&snarkjs::groth16::read_proof::<Bn254>(&json.proof)?, &public()?),
        System::Plonk => write_plonk(&snarkjs::plonk::read_proof::<Bn254>(&json.proof)?, &public()?),
        System::Kzg => return Err(System::Kzg.instead_of("proof", System::Groth16)),
    })
}

/// The arguments as `snarkjs zkey export soliditycalldata` prints them, but for the comma between
/// PLONK's two, which it leaves out.
pub fn to_arguments(words: &BinaryProof) -> String {
    let list = |words: &[u8], separator| {
        let quoted: Vec<_> = words.chunks(32).map(|word| format!("\"0x{}\"", hex::encode(word))).collect();
        format!("[{}]", quoted.join(separator))
    };
    if system_of(words) == Some(System::Plonk) {
        return format!("{},{}", list(&words.proof, ","), list(&words.public, ","));
    }
    let [a, b_x, b_y, c] = [0, 1, 2, 3].map(|pair| list(&words.proof[64 * pair..][..64], ", "));
    format!("{a},[{b_x},{b_y}],{c},{}", list(&words.public, ","))
}

/// Reads those arguments, bare or as one JSON array, or the hex of a call with or without its
/// four-byte selector. Hex does not show where its proof ends, so that is taken from `system`.
pub fn from_text(text: &str, system: System) -> Result<BinaryProof, Refusal> {
    let text = text.trim_start_matches('\u{feff}').trim();
    if text.is_empty() {
        refuse!(WrongFileKind, "calldata", "the calldata is empty");
    } else if text.starts_with('[') {
        return from_arguments(text);
    } else if system == System::Plonk && text.starts_with("0x") && text.contains(",[") {
        refuse!(
            UnsupportedVersion,
            "calldata",
            "the calldata has its proof as bytes, so it is from snarkjs before 0.7, whose PLONK had another transcript"
        );
    }
    let (mut words, count) = (text::hex(text, "calldata")?, proof_words(system));
    if words.len() % 32 == 4 {
        words.drain(..4);
    }
    if words.len() < 32 * count || !words.len().is_multiple_of(32) {
        refuse!(
            Truncated,
            "calldata",
            "the calldata is truncated: it should be {count} words of 32 bytes, and one for each public signal"
        );
    }
    let public = words.split_off(32 * count);
    Ok(BinaryProof { proof: words, public })
}

fn from_arguments(text: &str) -> Result<BinaryProof, Refusal> {
    let bracketed = format!("[{}]", text.replacen("][", "],[", 1));
    let mut arguments = Node::document(&bracketed, "calldata", MAX_PUBLIC_JSON_BYTES)?.array("the whole")?;
    if let [only] = arguments[..] {
        arguments = only.array("the whole")?;
    }
    let (proof, public) = match arguments[..] {
        [proof, public] => (proof.words("the proof")?, public),
        [a, b, c, public] => {
            let pairs =
                [vec![a], b.array("B")?, vec![c]].concat().into_iter().map(|pair| pair.words("a point"));
            let pairs = pairs.collect::<Result<Vec<_>, _>>()?;
            if pairs.len() != 4 || pairs.iter().any(|pair| pair.len() != 2) {
                refuse!(
                    Malformed,
                    "calldata",
                    "the calldata JSON should have two numbers in A, in C and in each half of B"
                );
            }
            (pairs.concat(), public)
        }
        _ => refuse!(
            Malformed,
            "calldata",
            "the calldata JSON should be four arguments for Groth16 (A, B, C and the public signals), or two for PLONK"
        ),
    };
    Ok(BinaryProof { proof: proof.concat(), public: public.words("the public signals")?.concat() })
}
