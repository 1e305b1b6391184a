//! Proofs as people hand them to the command line: as a pair of files, or as a line of JSON.

use proverd_algebra::Curve;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::value::RawValue;

use super::{
    arkworks, bellman, calldata,
    dialect::Dialect,
    evm::{self, WORD_BYTES},
    gnark,
    json::Node,
    kind::FileKind,
    misplaced, public, receipt, text, unicode,
};
use crate::{
    BinaryProof, Format, ProofData, ProofJson, Receipt, Refusal,
    error::refuse,
    key_kind::NotACircuit,
    limits::{MAX_LINE_BYTES, MAX_PROOF_JSON_BYTES, MAX_PUBLIC_JSON_BYTES, MAX_RECEIPT_BYTES},
};

/// The fields of a line.
#[derive(Deserialize)]
struct Line<'a> {
    #[serde(borrow)]
    proof: Option<&'a RawValue>,
    #[serde(alias = "publicSignals")]
    public: Option<&'a RawValue>,
    calldata: Option<&'a RawValue>,
    /// Only a KZG opening has this.
    #[serde(alias = "kzg_commitment")]
    commitment: Option<&'a RawValue>,
}

/// The public signals that come with a binary proof.
enum Public {
    /// A file in the proof's own format.
    File(Vec<u8>),
    /// Big-endian values, from a JSON array of numbers.
    Numbers(Vec<[u8; 32]>),
}

impl Public {
    fn from_numbers(array: Node) -> Result<Self, Refusal> {
        array.words("the public signals").map(Self::Numbers)
    }

    /// The signals as a file, which `write` makes if they came as numbers.
    fn into_file(self, write: fn(&[[u8; 32]]) -> Vec<u8>) -> Vec<u8> {
        match self {
            Self::File(file) => file,
            Self::Numbers(values) => write(&values),
        }
    }
}

/// The length of the shortest proof for a Solidity verifier.
const LEAST_WORDS: usize = 8;

fn is_json(file: &[u8]) -> bool {
    FileKind::unless_binary(file) == Some(FileKind::Json)
}

/// Whether a pair of files is snarkjs's, whatever the format of its key.
pub fn are_json_files(proof: &[u8], public: &[u8]) -> bool {
    is_json(proof) && words_listed_in_file(proof, public).is_none()
}

/// The words of a proof that is a JSON array of numbers, as a script passes it to a contract.
fn listed_words(proof: Node) -> Option<Vec<u8>> {
    let words = proof.words("the proof").ok()?;
    (words.len() >= LEAST_WORDS).then(|| words.concat())
}

fn words_listed_in_file(proof: &[u8], public: &[u8]) -> Option<Vec<u8>> {
    let json = text::decode(proof, "proof", MAX_PROOF_JSON_BYTES).ok()?;
    let words = listed_words(Node::document(&json, "proof", MAX_PROOF_JSON_BYTES).ok()?)?;
    // Beside an object, the array is a public.json in the wrong place.
    let is_swapped = unicode::decode(public).is_some_and(|text| text.trim_start().starts_with('{'));
    (!is_swapped).then_some(words)
}

/// Takes a proof from the two files of snarkjs.
pub fn from_json_files(proof: &[u8], public: &[u8]) -> Result<ProofData, Refusal> {
    let proof = text::decode(proof, "proof", MAX_PROOF_JSON_BYTES)?;
    let public = text::decode(public, "public", MAX_PUBLIC_JSON_BYTES)?;
    Ok(ProofData::Snarkjs(ProofJson { proof, public }))
}

/// Takes a proof from its two files. A binary file may also be given in hex, and its public signals as a
/// JSON array of numbers.
pub fn from_files(key: Dialect, proof: Vec<u8>, public: Vec<u8>) -> Result<ProofData, Refusal> {
    let listed = words_listed_in_file(&proof, &public).filter(|words| is_words(key, words));
    let proof = listed.unwrap_or(proof);
    let has_no_binary_form = !key.format.is_binary() && !spells_words(key, &proof)?;
    if has_no_binary_form || is_json(&proof) {
        return from_json_files(&proof, &public);
    }

    check_size(&proof, "proof", MAX_PROOF_JSON_BYTES)?;
    check_size(&public, "public", MAX_PUBLIC_JSON_BYTES)?;
    let public = if is_json(&public) {
        let json = text::decode(&public, "public", MAX_PUBLIC_JSON_BYTES)?;
        misplaced::check_is_no_receipt(&json, "public")?;
        Public::from_numbers(Node::document(&json, "public", MAX_PUBLIC_JSON_BYTES)?)?
    } else {
        Public::File(text::unhexed(public, "public")?)
    };
    let proof = text::unhexed(proof, "proof")?;
    binary(key, proof, public)
}

/// Takes a zkVM's receipt from its file.
pub fn from_receipt_file(file: &[u8]) -> Result<Receipt, Refusal> {
    misplaced::check_is_no_call_in_hex(&unicode::decode(file).unwrap_or_default(), "receipt")?;
    let text = text::decode(file, "receipt", MAX_RECEIPT_BYTES)?;
    let mut values = serde_json::Deserializer::from_str(&text).into_iter::<IgnoredAny>();
    if text.trim_start().starts_with('[') || values.nth(1).is_some_and(|second| second.is_ok()) {
        refuse!(
            WrongFileKind,
            "receipt",
            "the receipt should be one JSON object; `verify-batch` reads several"
        );
    }
    receipt::from_json(&text)
}

/// Takes a proof from `{"proof": …, "public": …}` or `{"calldata": …}`, or a receipt. A proof that is a
/// string is hex in the format.
pub fn from_line(key: Dialect, line: &str) -> Result<ProofData, Refusal> {
    misplaced::check_is_no_call_in_hex(line, "line")?;
    let root = Node::document(line, "line", MAX_LINE_BYTES)?;
    let fields: Line = root.object()?;
    let has_other_form = fields.calldata.is_some() || fields.public.is_some();
    // Whoever reads the line would take the verdict to be about its receipt.
    if has_other_form && key.format.zkvm().is_some() && receipt::has_any_field(root)? {
        refuse!(
            Malformed,
            "line",
            "the line has a receipt's fields, and calldata or public signals too; give one of the two"
        );
    }
    if !has_other_form && fields.commitment.is_some() && !receipt::has_any_field(root)? {
        refuse!(WrongFileKind, "line", "the line is a KZG opening, which `kzg verify-batch` reads");
    }
    if let Some(raw) = fields.calldata {
        if fields.proof.is_some() || fields.public.is_some() {
            refuse!(
                Malformed,
                "calldata",
                "the line has calldata, and a proof or public signals too; give one of the two"
            );
        }
        let text = Node { raw, ..root }.string().unwrap_or_else(|| raw.get().into());
        return calldata::from_text(&text, key);
    }
    if fields.public.is_none()
        && let Some(receipt) = receipt::from_object(root)?
    {
        return Ok(ProofData::Receipt(receipt));
    }

    let proof = root.field("proof", fields.proof)?;
    let public = root.field("public", fields.public)?;
    let bytes = match proof.raw.get().chars().next() {
        Some('"') => Some(text::hex(&proof.string().unwrap_or_default(), "proof")?),
        Some('[') => listed_words(proof).filter(|words| is_words(key, words)),
        _ => None,
    };
    let Some(proof) = bytes else {
        let json = ProofJson { proof: proof.raw.get().into(), public: public.raw.get().into() };
        return Ok(ProofData::Snarkjs(json));
    };

    let public = match public.string() {
        Some(hex) => Public::File(text::hex(&hex, "public")?),
        None => Public::from_numbers(public)?,
    };
    binary(key, proof, public)
}

fn check_size(file: &[u8], input: &'static str, limit: u64) -> Result<(), Refusal> {
    if file.len() as u64 > limit {
        refuse!(LimitExceeded, input, "the {input} file is over the limit of {limit} bytes");
    }
    Ok(())
}

/// Whether a binary proof is words for a Solidity verifier, and not in the format's own encoding.
fn is_words(key: Dialect, proof: &[u8]) -> bool {
    /// gnark marks a compressed point in these bits of its first byte, which no coordinate reaches.
    const FLAG_BITS: u8 = 0xc0;

    let has_length = proof.len() >= LEAST_WORDS * WORD_BYTES && proof.len().is_multiple_of(WORD_BYTES);
    if key.curve != Curve::Bn254 || !has_length || proof[0] & FLAG_BITS != 0 {
        return false;
    }
    // An uncompressed proof of arkworks is just as long.
    key.format != Format::Arkworks || evm::starts_with_point(proof)
}

/// Whether a file is such words, or their hex.
fn spells_words(key: Dialect, file: &[u8]) -> Result<bool, Refusal> {
    // A crash can leave a file of zeros, which is no proof at infinity.
    if file.iter().all(|&byte| byte == 0) {
        return Ok(false);
    }
    let Ok(proof) = text::unhexed(file.to_vec(), "proof") else { return Ok(false) };
    misplaced::check_has_no_selector(&proof)?;
    Ok(is_words(key, &proof))
}

/// Labels a binary proof with its encoding: words, or else the one that goes with the format.
fn binary(key: Dialect, proof: Vec<u8>, public: Public) -> Result<ProofData, Refusal> {
    misplaced::check_has_no_selector(&proof)?;
    if !is_words(key, &proof) {
        return in_own_encoding(key.format, proof, public);
    }
    let words = match public {
        Public::Numbers(words) => words.concat(),
        Public::File(words) if words.len().is_multiple_of(WORD_BYTES) || !key.format.is_binary() => words,
        // A toolchain's own file has counts before its values.
        file => public::words(&in_own_encoding(key.format, Vec::new(), file)?)?.concat(),
    };
    Ok(ProofData::Evm(BinaryProof { proof, public: words }))
}

fn in_own_encoding(format: Format, proof: Vec<u8>, public: Public) -> Result<ProofData, Refusal> {
    match format {
        Format::Gnark | Format::Sp1 => {
            let public = public.into_file(gnark::write_public);
            Ok(ProofData::Gnark(BinaryProof { proof, public }))
        }
        Format::Arkworks => {
            let public = public.into_file(arkworks::write_public);
            Ok(ProofData::Arkworks(BinaryProof { proof, public }))
        }
        Format::Bellman => {
            let public = public.into_file(bellman::write_public);
            Ok(ProofData::Bellman(BinaryProof { proof, public }))
        }
        Format::Snarkjs | Format::Risc0 => refuse!(
            Malformed,
            "proof",
            "the proof should be a JSON object, or words for a Solidity verifier; for other hex, give its format"
        ),
        Format::Eip4844 => Err(NotACircuit.into()),
    }
}
