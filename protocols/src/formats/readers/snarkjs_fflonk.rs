//! FFLONK from snarkjs. Only its `verification_key.json` is read.

use std::sync::Arc;

use proverd_algebra::Bn254;

use super::{files::json_key, reader::Reader};
use crate::{
    Claim, Host, KeyInfo, KeySources, ProofData, Refusal, Result, Verifier, Weakness,
    error::refuse,
    fflonk::VerifyingKey,
    formats::snarkjs::{self, Document},
    verifier::needs_its_makers_key,
};

/// Room for a key's points, and for the Miller lines that the CPU attaches to them.
const KEY_BYTES: u64 = 48 << 10;

/// The reader of snarkjs's FFLONK files.
pub(super) struct SnarkjsFflonk;

impl Reader for SnarkjsFflonk {
    fn key_info(&self, _: &KeySources) -> Result<KeyInfo> {
        refuse!(
            ProtocolMismatch,
            "key",
            "the key is a .zkey for fflonk, which is only verified; give the JSON that `snarkjs zkey export \
             verificationkey` writes"
        )
    }

    fn json_key_info(&self, key: Document) -> Result<KeyInfo, Refusal> {
        snarkjs::fflonk::key_info(&key)
    }

    fn open_verifier(&self, _: &Host, sources: &KeySources, _: &KeyInfo) -> Result<Arc<dyn Verifier>> {
        let text = json_key(&*sources.key)?;
        let key = snarkjs::fflonk::read_key(&Document::key(&text)?)?;
        Ok(Arc::new(FflonkVerifier { key, text }))
    }
}

/// A verifying key that takes proofs as JSON.
struct FflonkVerifier {
    key: VerifyingKey,
    /// The key's JSON, to export.
    text: String,
}

impl Verifier for FflonkVerifier {
    fn weakness(&self) -> Option<Weakness> {
        self.key.weakness()
    }

    fn resident_bytes(&self) -> u64 {
        KEY_BYTES + self.text.len() as u64
    }

    fn claim(&self, data: &ProofData) -> Result<Claim, Refusal> {
        let json = match data {
            ProofData::Snarkjs(json) => json,
            ProofData::Receipt(receipt) => return Err(needs_its_makers_key(receipt)),
            _ => refuse!(
                ProtocolMismatch,
                "proof",
                "the key's protocol is FFLONK, whose proofs are snarkjs's JSON"
            ),
        };
        let proof = snarkjs::fflonk::read_proof(&json.proof)?;
        self.key.claim(&proof, &snarkjs::read_public::<Bn254>(&json.public)?)
    }

    fn export(&self) -> Vec<u8> {
        self.text.clone().into_bytes()
    }
}
