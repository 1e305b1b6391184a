//! The receipts of zkVMs as people have them: in JSON, and as the call to a maker's contract.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{abi::Call, json::Node, text};
use crate::{
    PublicValues, Receipt, Refusal, Word, Zkvm,
    error::{refusal, refuse},
    limits::{MAX_PROOF_JSON_BYTES, MAX_RECEIPT_BYTES},
    zkvm::SELECTOR_BYTES,
};

/// The selector of SP1's `verifyProof(bytes32,bytes,bytes)`.
const SP1_CALL: [u8; SELECTOR_BYTES] = [0x41, 0x49, 0x3c, 0x60];
/// The selector of RISC Zero's `verify(bytes,bytes32,bytes32)`.
const RISC0_CALL: [u8; SELECTOR_BYTES] = [0xab, 0x75, 0x0e, 0x75];

/// The fields of both makers' receipts. Others are skipped.
#[derive(Deserialize)]
struct Fields<'a> {
    #[serde(borrow)]
    vkey: Option<&'a RawValue>,
    #[serde(rename = "publicValues", alias = "public_values")]
    public_values: Option<&'a RawValue>,
    proof: Option<&'a RawValue>,
    seal: Option<&'a RawValue>,
    #[serde(alias = "imageId")]
    image_id: Option<&'a RawValue>,
    journal: Option<&'a RawValue>,
    /// Only the JSON that serde writes for RISC Zero's `Receipt` has this.
    inner: Option<&'a RawValue>,
}

impl Fields<'_> {
    fn maker(&self) -> Option<Zkvm> {
        if self.seal.is_some() || self.image_id.is_some() {
            return Some(Zkvm::Risc0);
        }
        (self.vkey.is_some() || self.public_values.is_some()).then_some(Zkvm::Sp1)
    }
}

/// The zkVM whose receipt this JSON is, if it is one.
pub(super) fn maker_of_json(text: &str) -> Option<Zkvm> {
    Node::document(text, "receipt", MAX_RECEIPT_BYTES).and_then(Node::object::<Fields>).ok()?.maker()
}

/// The zkVM to whose contract these bytes are a call, if they start as one.
pub(super) fn maker_of_call(bytes: &[u8]) -> Option<Zkvm> {
    match *bytes.first_chunk()? {
        SP1_CALL => Some(Zkvm::Sp1),
        RISC0_CALL => Some(Zkvm::Risc0),
        _ => None,
    }
}

/// Whether an object has any field that only receipts have.
pub(super) fn has_any_field(object: Node) -> Result<bool, Refusal> {
    let fields: Fields = object.object()?;
    Ok(fields.maker().is_some() || fields.journal.is_some())
}

/// Reads the text of one receipt.
pub(super) fn from_json(text: &str) -> Result<Receipt, Refusal> {
    let root = Node::document(text, "receipt", MAX_RECEIPT_BYTES)?;
    from_object(root)?.ok_or_else(|| {
        refusal!(
            WrongFileKind,
            "receipt",
            "the receipt should have SP1's fields vkey, publicValues and proof, or RISC Zero's seal, image_id \
             and journal; a proof.json is given after its public.json, with no flag"
        )
    })
}

/// Reads an object as a receipt, if it has the fields of one.
pub(super) fn from_object(object: Node) -> Result<Option<Receipt>, Refusal> {
    let fields: Fields = object.object()?;
    if fields.inner.is_some() && fields.journal.is_some() && fields.seal.is_none() {
        refuse!(
            WrongFileKind,
            "receipt",
            "the receipt is RISC Zero's own `Receipt` as JSON; give what its contract takes: the seal from \
             `encode_seal`, the image_id and the journal, each in hex"
        );
    }
    let Some(zkvm) = fields.maker() else { return Ok(None) };
    let [program, public_values, proof] = match zkvm {
        Zkvm::Sp1 => [("vkey", fields.vkey), ("publicValues", fields.public_values), ("proof", fields.proof)],
        Zkvm::Risc0 => [("image_id", fields.image_id), ("journal", fields.journal), ("seal", fields.seal)],
    };
    let bytes_of = |(name, raw): (&'static str, _)| match object.field(name, raw)?.string() {
        Some(digits) => text::hex(&digits, name),
        None => refuse!(Malformed, name, "{name} in the receipt should be a string of hex"),
    };
    let program = word(&bytes_of(program)?, program.0)?;
    let public_values = PublicValues::Bytes(bytes_of(public_values)?);
    receipt(zkvm, program, public_values, &bytes_of(proof)?).map(Some)
}

/// Reads the call to SP1's gateway or to RISC Zero's router, or to one of their verifiers. It may lack its selector.
pub(super) fn from_call(zkvm: Zkvm, bytes: &[u8]) -> Result<Receipt, Refusal> {
    let call = if maker_of_call(bytes) == Some(zkvm) {
        // A contract ignores what follows its arguments, and some wallets put their mark there.
        Call { selector: None, arguments: &bytes[SELECTOR_BYTES..] }
    } else {
        Call::new(bytes)?
    };
    if call.selector.is_some() {
        let function = match zkvm {
            Zkvm::Sp1 => "verifyProof(bytes32,bytes,bytes)",
            Zkvm::Risc0 => "verify(bytes,bytes32,bytes32)",
        };
        refuse!(WrongFileKind, "calldata", "the calldata is not a call to {}'s {function}", zkvm.title());
    }
    match zkvm {
        Zkvm::Sp1 => {
            let public_values = PublicValues::Bytes(call.bytes(1, "the public values")?.to_vec());
            receipt(zkvm, call.word(0, "the program")?, public_values, call.bytes(2, "the proof")?)
        }
        Zkvm::Risc0 => {
            let journal = PublicValues::Sha256(call.word(2, "the journal's digest")?);
            receipt(zkvm, call.word(1, "the image id")?, journal, call.bytes(0, "the seal")?)
        }
    }
}

/// Makes a receipt, and refuses a proof that is over the limit.
pub fn receipt(
    zkvm: Zkvm,
    program: Word,
    public_values: PublicValues,
    proof: &[u8],
) -> Result<Receipt, Refusal> {
    if proof.len() as u64 > MAX_PROOF_JSON_BYTES {
        refuse!(
            LimitExceeded,
            "proof",
            "the receipt's proof is over the limit of {MAX_PROOF_JSON_BYTES} bytes"
        );
    }
    Ok(Receipt { zkvm, program, public_values, proof: proof.to_vec() })
}

/// Takes bytes that must be one word, such as a program or a root.
pub fn word(bytes: &[u8], input: &'static str) -> Result<Word, Refusal> {
    let len = bytes.len();
    bytes.try_into().map_err(|_| refusal!(Malformed, input, "the {input} has {len} bytes; it should have 32"))
}
