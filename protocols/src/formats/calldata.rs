//! The arguments of `verifyProof` in Solidity verifiers, as text that people print and paste.

use super::{
    abi::Call,
    dialect::Dialect,
    evm::{self, WORD_BYTES},
    gnark,
    json::Node,
    misplaced, readers, receipt, snarkjs, text, unicode,
};
use crate::{
    BinaryProof, Format, ProofArguments, ProofData, ProofJson, Refusal, System, error::refuse,
    limits::MAX_PUBLIC_JSON_BYTES,
};

/// Turns a proof on BN254 in snarkjs's JSON into the words of calldata.
pub fn from_json(json: &ProofJson) -> Result<BinaryProof, Refusal> {
    let system = snarkjs::system_of_proof(&json.proof)?;
    readers::find(Format::Snarkjs, system)?.calldata_of(json)
}

/// The arguments as `snarkjs zkey export soliditycalldata` prints them, but for the comma between
/// PLONK's two, which it leaves out.
pub fn to_arguments(words: &BinaryProof) -> String {
    let system = evm::system_of(&words.proof).unwrap_or(System::IF_UNNAMED);
    let proof = match system.calldata().map(|layout| layout.arguments) {
        Some(ProofArguments::ThreePoints) => {
            let pair = |index: usize| list(&words.proof[2 * WORD_BYTES * index..][..2 * WORD_BYTES], ", ");
            let [a, b_x, b_y, c] = [0, 1, 2, 3].map(pair);
            format!("{a},[{b_x},{b_y}],{c}")
        }
        Some(ProofArguments::OneArray) | None => list(&words.proof, ","),
    };
    format!("{proof},{}", list(&words.public, ","))
}

/// The words as a JSON array of strings in hex.
fn list(words: &[u8], separator: &str) -> String {
    let quoted: Vec<_> =
        words.chunks(WORD_BYTES).map(|word| format!("\"0x{}\"", hex::encode(word))).collect();
    format!("[{}]", quoted.join(separator))
}

/// Reads the arguments of `verifyProof`, bare or as one JSON array, or the hex of a call with or without its
/// selector. The call is taken to be one to the verifier that goes with the key.
pub fn from_text(text: &str, key: Dialect) -> Result<ProofData, Refusal> {
    let text = unicode::without_mark(text).trim();
    if text.is_empty() {
        refuse!(WrongFileKind, "calldata", "the calldata is empty");
    }
    if text.starts_with('[') {
        return from_arguments(text).map(ProofData::Evm);
    }
    if text.starts_with('{') {
        misplaced::check_is_no_receipt(text, "calldata")?;
        refuse!(
            WrongFileKind,
            "calldata",
            "the calldata is a JSON object, and should be hex or a call's arguments; `verify-batch` reads \
             {{\"calldata\": …}}, and a proof.json is given after its public.json, with no flag"
        );
    }
    let takes_one_array =
        key.system.calldata().is_some_and(|layout| layout.arguments == ProofArguments::OneArray);
    if takes_one_array && text.starts_with("0x") && text.contains(",[") {
        refuse!(
            UnsupportedVersion,
            "calldata",
            "the calldata has its proof as bytes, so it is from snarkjs before 0.7, whose PLONK had another transcript"
        );
    }
    let bytes = text::hex(text.trim_matches('"'), "calldata")?;
    misplaced::check_is_no_call(&bytes, key.format.zkvm(), "calldata")?;
    if let Some(zkvm) = key.format.zkvm() {
        return receipt::from_call(zkvm, &bytes).map(ProofData::Receipt);
    }
    let call = Call::new(&bytes)?;
    let words = if key.format == Format::Gnark {
        gnark::solidity::from_call(call, key)?
    } else {
        from_call_to_snarkjs(call.arguments, key.system)?
    };
    Ok(ProofData::Evm(words))
}

/// Splits the arguments of snarkjs's verifier into the proof and the public signals.
fn from_call_to_snarkjs(words: &[u8], system: System) -> Result<BinaryProof, Refusal> {
    let Some(layout) = system.calldata() else {
        refuse!(
            ProtocolMismatch,
            "calldata",
            "calldata is not read for {}; give the proof's JSON",
            system.title()
        );
    };
    let count = layout.proof_words;
    let Some((proof, public)) = words.split_at_checked(WORD_BYTES * count) else {
        refuse!(
            Truncated,
            "calldata",
            "the calldata is truncated: it should be {count} words of 32 bytes, and one for each public signal"
        );
    };
    Ok(BinaryProof { proof: proof.to_vec(), public: public.to_vec() })
}

fn from_arguments(text: &str) -> Result<BinaryProof, Refusal> {
    // snarkjs prints no comma between PLONK's two arguments.
    let bracketed = format!("[{}]", text.replacen("][", "],[", 1));
    let mut arguments = Node::document(&bracketed, "calldata", MAX_PUBLIC_JSON_BYTES)?.array("the whole")?;
    if let [only] = arguments[..] {
        arguments = only.array("the whole")?;
    }
    let (proof, public) = match arguments[..] {
        [proof, public] => (proof.words("the proof")?, public),
        [points, commitments, knowledge, public]
            if points.short_array(8).is_some_and(|words| words.len() == 8) =>
        {
            (with_commitments(points, commitments, knowledge)?, public)
        }
        [a, b, c, public] => (three_points(a, b, c)?, public),
        _ => refuse!(
            Malformed,
            "calldata",
            "the calldata JSON should be four arguments for Groth16 (A, B, C and the public signals), or two for PLONK"
        ),
    };
    let public = public.words("the public signals")?;
    Ok(BinaryProof { proof: proof.concat(), public: public.concat() })
}

/// The words of a proof as the verifier of gnark 0.14 takes it: A, B and C in one array, the commitments, and their
/// proof of knowledge.
fn with_commitments(
    points: Node,
    commitments: Node,
    knowledge: Node,
) -> Result<Vec<[u8; WORD_BYTES]>, Refusal> {
    let knowledge = knowledge.words("the proof of knowledge")?;
    if knowledge.len() != 2 {
        refuse!(Malformed, "calldata", "the calldata JSON should have two numbers in the proof of knowledge");
    }
    Ok([points.words("the proof")?, commitments.words("the commitments")?, knowledge].concat())
}

/// The words of a proof that is given as A, B and C.
fn three_points<'a>(a: Node<'a>, b: Node<'a>, c: Node<'a>) -> Result<Vec<[u8; WORD_BYTES]>, Refusal> {
    let mut pairs = Vec::new();
    for pair in [vec![a], b.array("B")?, vec![c]].concat() {
        pairs.push(pair.words("a point")?);
    }
    if pairs.len() != 4 || pairs.iter().any(|pair| pair.len() != 2) {
        refuse!(
            Malformed,
            "calldata",
            "the calldata JSON should have two numbers in A, in C and in each half of B"
        );
    }
    Ok(pairs.concat())
}
