//! Proofs as people hand them to the command line: as a pair of files, or as a line of JSON.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{arkworks, calldata, gnark, json::Node, kind::FileKind, text};
use crate::{
    BinaryProof, Format, ProofData, ProofJson, Refusal, System,
    error::refuse,
    key_kind::NotACircuit,
    limits::{MAX_LINE_BYTES, MAX_PROOF_JSON_BYTES, MAX_PUBLIC_JSON_BYTES},
};

/// The fields of a line.
#[derive(Deserialize)]
struct Line<'a> {
    #[serde(borrow)]
    proof: Option<&'a RawValue>,
    #[serde(alias = "publicSignals")]
    public: Option<&'a RawValue>,
    calldata: Option<&'a RawValue>,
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

/// Whether a proof file is snarkjs's, whatever the format of its key.
pub fn is_json(proof: &[u8]) -> bool {
    FileKind::unless_binary(proof) == Some(FileKind::Json)
}

/// Takes a proof from its two files. A binary file may also be given in hex, and its public signals as a
/// JSON array of numbers.
pub fn from_files(format: Format, proof: Vec<u8>, public: Vec<u8>) -> Result<ProofData, Refusal> {
    if format == Format::Snarkjs || is_json(&proof) {
        let proof = text::decode(&proof, "proof", MAX_PROOF_JSON_BYTES)?;
        let public = text::decode(&public, "public", MAX_PUBLIC_JSON_BYTES)?;
        return Ok(ProofData::Snarkjs(ProofJson { proof, public }));
    }

    check_size(&proof, "proof", MAX_PROOF_JSON_BYTES)?;
    check_size(&public, "public", MAX_PUBLIC_JSON_BYTES)?;
    let public = if is_json(&public) {
        let json = text::decode(&public, "public", MAX_PUBLIC_JSON_BYTES)?;
        Public::from_numbers(Node::document(&json, "public", MAX_PUBLIC_JSON_BYTES)?)?
    } else {
        Public::File(text::unhexed(public, "public")?)
    };
    let proof = text::unhexed(proof, "proof")?;
    binary(format, proof, public)
}

/// Takes a proof from `{"proof": …, "public": …}` or `{"calldata": …}`. A proof that is a string is hex in
/// the format.
pub fn from_line(format: Format, system: System, line: &str) -> Result<ProofData, Refusal> {
    let root = Node::document(line, "line", MAX_LINE_BYTES)?;
    let fields: Line = root.object()?;
    if let Some(raw) = fields.calldata {
        if fields.proof.is_some() || fields.public.is_some() {
            refuse!(
                Malformed,
                "calldata",
                "the line has calldata, and a proof or public signals too; give one of the two"
            );
        }
        let text = Node { raw, ..root }.string().unwrap_or_else(|| raw.get().into());
        return calldata::from_text(&text, system).map(ProofData::Evm);
    }

    let proof = root.field("proof", fields.proof)?;
    let public = root.field("public", fields.public)?;
    if !proof.raw.get().starts_with('"') {
        let json = ProofJson { proof: proof.raw.get().into(), public: public.raw.get().into() };
        return Ok(ProofData::Snarkjs(json));
    }

    let public = match public.string() {
        Some(hex) => Public::File(text::hex(&hex, "public")?),
        None => Public::from_numbers(public)?,
    };
    let proof = text::hex(&proof.string().unwrap_or_default(), "proof")?;
    binary(format, proof, public)
}

fn check_size(file: &[u8], input: &'static str, limit: u64) -> Result<(), Refusal> {
    if file.len() as u64 > limit {
        refuse!(LimitExceeded, input, "the {input} file is over the limit of {limit} bytes");
    }
    Ok(())
}

/// Labels a binary proof with the encoding that goes with the format.
fn binary(format: Format, proof: Vec<u8>, public: Public) -> Result<ProofData, Refusal> {
    match format {
        Format::Gnark => {
            let public = public.into_file(gnark::write_public);
            Ok(ProofData::Gnark(BinaryProof { proof, public }))
        }
        Format::Arkworks => {
            let public = public.into_file(arkworks::write_public);
            Ok(ProofData::Arkworks(BinaryProof { proof, public }))
        }
        Format::Snarkjs => {
            refuse!(Malformed, "proof", "the proof should be a JSON object; for one in hex, give its format")
        }
        Format::Eip4844 => Err(NotACircuit.into()),
    }
}
