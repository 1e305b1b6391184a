//! Groth16 from bellman. Of a `.params` file, only the verifying key is read.

use std::sync::Arc;

use proverd_algebra::Curve;

use super::{groth16_verifier::Groth16Verifier, reader::Reader};
use crate::{Host, KeyInfo, KeySources, Result, System, Verifier, formats::bellman::KeyFile};

/// The reader of bellman's files.
pub(super) struct BellmanGroth16;

impl Reader for BellmanGroth16 {
    fn key_info(&self, sources: &KeySources) -> Result<KeyInfo> {
        let file = KeyFile::open(&*sources.key)?;
        Ok(KeyInfo::verifying(System::Groth16, Curve::Bls12_381, file.public_signals))
    }

    fn open_verifier(&self, host: &Host, sources: &KeySources, _: &KeyInfo) -> Result<Arc<dyn Verifier>> {
        let file = KeyFile::open(&*sources.key)?;
        let key = file.verifying_key(host)?;
        Ok(Arc::new(Groth16Verifier { file: Some(file.bytes), ..Groth16Verifier::new(key) }))
    }
}
