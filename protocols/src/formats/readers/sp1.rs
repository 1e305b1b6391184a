//! SP1's `groth16_vk.bin` and `plonk_vk.bin`, which are gnark's keys on BN254.

use std::sync::Arc;

use proverd_algebra::Curve;

use super::{files::gnark_key, reader::Reader, receipt_verifier::ReceiptVerifier};
use crate::{Host, KeyInfo, KeySources, Result, Verifier, zkvm::Sp1Contract};

/// The reader of SP1's keys for one proof system, which holds gnark's reader for that.
pub(super) struct Sp1(pub &'static dyn Reader);

fn on_bn254(sources: &KeySources) -> KeySources {
    // Receipts are only verified, so constraints are of no use.
    KeySources { curve: Some(Curve::Bn254), r1cs: None, ..sources.clone() }
}

fn contract(sources: &KeySources, info: &KeyInfo) -> Result<Sp1Contract> {
    Ok(Sp1Contract::new(&gnark_key(&*sources.key)?, info, sources.trusted)?)
}

impl Reader for Sp1 {
    fn key_info(&self, sources: &KeySources) -> Result<KeyInfo> {
        let info = self.0.key_info(&on_bn254(sources))?;
        contract(sources, &info)?;
        Ok(info)
    }

    fn open_verifier(&self, host: &Host, sources: &KeySources, info: &KeyInfo) -> Result<Arc<dyn Verifier>> {
        let key = self.0.open_verifier(host, &on_bn254(sources), info)?;
        Ok(Arc::new(ReceiptVerifier { contract: contract(sources, info)?, key }))
    }
}
