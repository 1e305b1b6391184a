//! Proofs as people hand them to the command line: as a pair of files, or as a line of JSON.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{FileKind, arkworks, calldata, gnark, json::Node, text};
use crate::{
    BinaryProof, Format, ProofData, ProofJson, Refusal, System,
    error::refuse,
    kzg,
    limits::{MAX_LINE_BYTES, MAX_PROOF_JSON_BYTES, MAX_PUBLIC_JSON_BYTES},
};

/// Whether a proof file is snarkjs's, whatever the format of its key.
pub fn is_json(proof: &[u8]) -> bool {
    FileKind::unless_binary(proof) == Some(FileKind::Json)
}

fn binary(format: Format, proof: Vec<u8>, public: Vec<u8>) -> Result<ProofData, Refusal> {
    match format {
        Format::Gnark => Ok(ProofData::Gnark(BinaryProof { proof, public })),
        Format::Arkworks => Ok(ProofData::Arkworks(BinaryProof { proof, public })),
        Format::Eip4844 => Err(kzg::setup_instead_of_key()),
        Format::Snarkjs => {
            refuse!(Malformed, "proof", "the proof should be a JSON object; for one in hex, give its format")
        }
    }
}

fn public_from_numbers(format: Format, numbers: Node) -> Result<Vec<u8>, Refusal> {
    let write = if format == Format::Gnark { gnark::write_public } else { arkworks::write_public };
    Ok(write(&numbers.words("the public signals")?))
}

/// A binary file may also be given in hex, and its public signals as a JSON array of numbers.
pub fn from_files(format: Format, proof: Vec<u8>, public: Vec<u8>) -> Result<ProofData, Refusal> {
    let public_text = || text::decode(&public, "public", MAX_PUBLIC_JSON_BYTES);
    if format == Format::Snarkjs || is_json(&proof) {
        let proof = text::decode(&proof, "proof", MAX_PROOF_JSON_BYTES)?;
        return Ok(ProofData::Snarkjs(ProofJson { proof, public: public_text()? }));
    }
    for (input, len, limit) in
        [("proof", proof.len(), MAX_PROOF_JSON_BYTES), ("public", public.len(), MAX_PUBLIC_JSON_BYTES)]
    {
        if len as u64 > limit {
            refuse!(LimitExceeded, input, "the {input} file is over the limit of {limit} bytes");
        }
    }
    let public = match is_json(&public) {
        true => {
            public_from_numbers(format, Node::document(&public_text()?, "public", MAX_PUBLIC_JSON_BYTES)?)?
        }
        false => text::unhexed(public, "public")?,
    };
    binary(format, text::unhexed(proof, "proof")?, public)
}

#[derive(Deserialize)]
struct Line<'a> {
    #[serde(borrow)]
    proof: Option<&'a RawValue>,
    #[serde(alias = "publicSignals")]
    public: Option<&'a RawValue>,
    calldata: Option<&'a RawValue>,
}

/// `{"proof": …, "public": …}` or `{"calldata": …}`. A proof that is a string is hex in the format.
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
        return calldata::from_text(
            &Node { raw, ..root }.string().unwrap_or_else(|| raw.get().into()),
            system,
        )
        .map(ProofData::Evm);
    }
    let (proof, public) = (root.field("proof", fields.proof)?, root.field("public", fields.public)?);
    if !proof.raw.get().starts_with('"') {
        return Ok(ProofData::Snarkjs(ProofJson {
            proof: proof.raw.get().into(),
            public: public.raw.get().into(),
        }));
    }
    let public = match public.string() {
        Some(hex) => text::hex(&hex, "public")?,
        None => public_from_numbers(format, public)?,
    };
    binary(format, text::hex(&proof.string().unwrap_or_default(), "proof")?, public)
}
