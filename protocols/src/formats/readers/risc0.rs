//! RISC Zero's Groth16 key, in snarkjs's JSON.

use std::sync::Arc;

use proverd_algebra::{Bn254, Curve};

use super::{
    files::json_key, groth16_verifier::Groth16Verifier, reader::Reader, receipt_verifier::ReceiptVerifier,
};
use crate::{
    Host, KeyInfo, KeySources, Refusal, Result, System, Verifier,
    error::refuse,
    formats::snarkjs::{Document, groth16::KeyFile},
    zkvm::Risc0Contract,
};

/// The reader of RISC Zero's key.
pub(super) struct Risc0;

fn open(text: &str) -> Result<KeyFile<'_>, Refusal> {
    let document = Document::key(text)?;
    let system = document.system()?;
    if system != System::Groth16 {
        return Err(system.instead_of("key", System::Groth16));
    }
    let file = KeyFile::open(document)?;
    if file.info.curve != Curve::Bn254 {
        refuse!(
            CurveMismatch,
            "key",
            "the key is for the curve {}, and RISC Zero's for bn254",
            file.info.curve
        );
    }
    Ok(file)
}

impl Reader for Risc0 {
    fn key_info(&self, sources: &KeySources) -> Result<KeyInfo> {
        let text = json_key(&*sources.key)?;
        Ok(open(&text)?.info)
    }

    fn open_verifier(&self, host: &Host, sources: &KeySources, _: &KeyInfo) -> Result<Arc<dyn Verifier>> {
        let text = json_key(&*sources.key)?;
        let key = open(&text)?.verifying_key::<Bn254>(host)?;
        let contract = Risc0Contract::new(&key, sources.trusted)?;
        Ok(Arc::new(ReceiptVerifier { contract, key: Arc::new(Groth16Verifier::new(key)) }))
    }
}
