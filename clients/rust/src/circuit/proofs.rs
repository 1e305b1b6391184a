//! Proofs and receipts, as Rust's values and as the API's messages.

use prost::Message;
use proverd_proto::v1::{self, ErrorReason, proof::Encoding, receipt::Output};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tonic::Code;

use super::values::{from_hex, to_json};
use crate::{
    error::{Error, Result},
    upload::MAX_INLINE_BYTES,
};

/// A proof in snarkjs's form. Its JSON is a line of `proverd verify-batch`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Proof {
    /// What snarkjs writes to `proof.json`.
    pub proof: Value,
    /// The public signals in decimal, as in `public.json`.
    #[serde(alias = "publicSignals")]
    pub public: Vec<String>,
    /// The key that made the proof. Verifying ignores it.
    #[serde(skip)]
    pub key_sha256: String,
}

impl Proof {
    pub(super) fn of(response: v1::ProveResponse) -> Result<Self> {
        let Some(Encoding::Snarkjs(files)) = response.proof.and_then(|proof| proof.encoding) else {
            let message = "the job did not make a proof in snarkjs's encoding";
            return Err(Error::new(Code::FailedPrecondition, ErrorReason::WrongState, message));
        };
        let not_json = |_| Error::incomplete_reply("the daemon's proof is not snarkjs's JSON");
        Ok(Self {
            proof: serde_json::from_str(&files.proof_json).map_err(not_json)?,
            public: serde_json::from_str(&files.public_json).map_err(not_json)?,
            key_sha256: response.key_sha256,
        })
    }
}

/// A zkVM's proof that a program has run. It is read from the JSON that `proverd verify --receipt` reads.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "ReceiptFields")]
#[allow(missing_docs)]
pub enum Receipt {
    /// A receipt of SP1.
    Sp1 { vkey: Vec<u8>, public_values: Vec<u8>, proof: Vec<u8> },
    /// A receipt of RISC Zero.
    Risc0 { image_id: Vec<u8>, journal: Vec<u8>, seal: Vec<u8> },
}

#[derive(Deserialize)]
struct ReceiptFields {
    vkey: Option<String>,
    #[serde(rename = "publicValues")]
    public_values: Option<String>,
    proof: Option<String>,
    image_id: Option<String>,
    journal: Option<String>,
    seal: Option<String>,
}

impl TryFrom<ReceiptFields> for Receipt {
    type Error = Error;

    fn try_from(fields: ReceiptFields) -> Result<Self> {
        match (&fields.vkey, &fields.image_id) {
            (Some(_), None) => Ok(Self::Sp1 {
                vkey: from_hex(fields.vkey, "vkey")?,
                public_values: from_hex(fields.public_values, "publicValues")?,
                proof: from_hex(fields.proof, "proof")?,
            }),
            (None, Some(_)) => Ok(Self::Risc0 {
                image_id: from_hex(fields.image_id, "image_id")?,
                journal: from_hex(fields.journal, "journal")?,
                seal: from_hex(fields.seal, "seal")?,
            }),
            // With two statements, the caller could act on the one that was not verified.
            _ => Err(Error::malformed("a receipt has either a vkey or an image_id".into())),
        }
    }
}

/// What can be verified: a [`Proof`], a [`Receipt`], or for any other encoding the API's [`v1::Proof`].
pub trait Verifiable {
    /// Returns it as the API takes it.
    fn to_message(&self) -> Result<v1::Proof>;
}

impl<T: Verifiable + ?Sized> Verifiable for &T {
    fn to_message(&self) -> Result<v1::Proof> {
        T::to_message(self)
    }
}

impl Verifiable for v1::Proof {
    fn to_message(&self) -> Result<v1::Proof> {
        Ok(self.clone())
    }
}

impl Verifiable for Proof {
    fn to_message(&self) -> Result<v1::Proof> {
        let files = v1::SnarkjsProof {
            proof_json: to_json(&self.proof, "the proof")?,
            public_json: to_json(&self.public, "the signals")?,
        };
        Ok(v1::Proof { encoding: Some(Encoding::Snarkjs(files)) })
    }
}

impl Verifiable for Receipt {
    fn to_message(&self) -> Result<v1::Proof> {
        let receipt = |program: &[u8], output: &[u8], proof: &[u8]| v1::Receipt {
            program: program.to_vec().into(),
            output: Some(Output::PublicValues(output.to_vec().into())),
            proof: proof.to_vec().into(),
        };
        let encoding = match self {
            Self::Sp1 { vkey, public_values, proof } => Encoding::Sp1(receipt(vkey, public_values, proof)),
            Self::Risc0 { image_id, journal, seal } => Encoding::Risc0(receipt(image_id, journal, seal)),
        };
        Ok(v1::Proof { encoding: Some(encoding) })
    }
}

pub(super) fn verify_request(circuit: v1::CircuitRef, item: &impl Verifiable) -> Result<v1::VerifyRequest> {
    let request =
        v1::VerifyRequest { circuit: Some(circuit), proof: Some(item.to_message()?), ..Default::default() };
    if request.encoded_len() as u64 > MAX_INLINE_BYTES {
        let message = format!("the proof and its public signals take over {} MiB", MAX_INLINE_BYTES >> 20);
        return Err(Error::new(Code::InvalidArgument, ErrorReason::LimitExceeded, message));
    }
    Ok(request)
}
