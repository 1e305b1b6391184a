//! The receipts of zkVMs, and what a circuit trusts in them.

use bytes::Bytes;
use proverd_proto::v1::{self, receipt::Output};
use proverd_protocols::{ProofData, PublicValues, Receipt, TrustedValues, Word, Zkvm, formats::receipt};
use proverd_runtime::Result;

fn word_as_bytes(word: Word) -> Bytes {
    word.to_vec().into()
}

/// Writes what a circuit trusts, into files that say nothing else.
pub fn trusted_values(trusted: TrustedValues) -> v1::CircuitFiles {
    let field = |value: Option<Word>| value.map(word_as_bytes).unwrap_or_default();
    v1::CircuitFiles {
        program: field(trusted.program),
        vk_root: field(trusted.vk_root),
        control_root: field(trusted.control_root),
        control_id: field(trusted.control_id),
        ..Default::default()
    }
}

/// Reads what a circuit's files say is trusted in receipts.
pub fn given_trusted_values(files: &v1::CircuitFiles) -> Result<TrustedValues> {
    let if_given = |bytes: &[u8], field| (!bytes.is_empty()).then(|| receipt::word(bytes, field)).transpose();
    Ok(TrustedValues {
        program: if_given(&files.program, "program")?,
        vk_root: if_given(&files.vk_root, "vk_root")?,
        control_root: if_given(&files.control_root, "control_root")?,
        control_id: if_given(&files.control_id, "control_id")?,
    })
}

/// Writes a receipt. The field that holds it names its zkVM.
pub(super) fn receipt(receipt: Receipt) -> v1::Receipt {
    let output = match receipt.public_values {
        PublicValues::Bytes(values) => Output::PublicValues(values.into()),
        PublicValues::Sha256(digest) => Output::PublicValuesSha256(word_as_bytes(digest)),
    };
    v1::Receipt { program: word_as_bytes(receipt.program), output: Some(output), proof: receipt.proof.into() }
}

/// Reads a receipt. Only the digest of its public values is kept, since they may be megabytes long.
pub(super) fn given_receipt(zkvm: Zkvm, given: v1::Receipt) -> Result<Receipt> {
    let sha256 = match given.output {
        Some(Output::PublicValuesSha256(digest)) => receipt::word(&digest, "public_values_sha256")?,
        Some(Output::PublicValues(values)) => PublicValues::Bytes(values.into()).sha256(),
        None => PublicValues::Bytes(Vec::new()).sha256(),
    };
    let program = receipt::word(&given.program, "program")?;
    Ok(receipt::receipt(zkvm, program, PublicValues::Sha256(sha256), &given.proof)?)
}

/// Writes what a proof is about, if it is a receipt.
pub(super) fn statement(proof: &ProofData) -> Option<v1::ReceiptStatement> {
    let ProofData::Receipt(receipt) = proof else { return None };
    Some(v1::ReceiptStatement {
        program: word_as_bytes(receipt.program),
        public_values_digest: word_as_bytes(receipt.public_values_digest()),
    })
}
