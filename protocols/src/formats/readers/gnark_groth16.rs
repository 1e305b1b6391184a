//! Groth16 from gnark, with or without commitments. Only its verifying keys are read.

use std::sync::Arc;

use proverd_algebra::with_curve;

use super::{files::gnark_key, groth16_verifier::Groth16Verifier, reader::Reader};
use crate::{
    Host, KeyInfo, KeySources, Result, System, Verifier, formats::gnark::groth16::KeyFile,
    gnark_hashes::HashChoices,
};

/// The reader of gnark's Groth16 files.
pub(super) struct GnarkGroth16;

impl Reader for GnarkGroth16 {
    fn key_info(&self, sources: &KeySources) -> Result<KeyInfo> {
        let curve = sources.given_curve()?;
        let file = gnark_key(&*sources.key)?;
        let public_signals = with_curve!(curve, E => KeyFile::<E>::open(&file)?.public_signals);
        Ok(KeyInfo::verifying(System::Groth16, curve, public_signals as u32))
    }

    fn open_verifier(&self, host: &Host, sources: &KeySources, info: &KeyInfo) -> Result<Arc<dyn Verifier>> {
        let file = gnark_key(&*sources.key)?;
        with_curve!(info.curve, E => {
            let parts = KeyFile::<E>::open(&file)?;
            let may_hide_a_commitment = parts.is_oldest_layout;
            let key = parts.into_verifying_key(host)?;
            let hashes = sources.hashes;
            Ok(Arc::new(Groth16Verifier { key, file: Some(file), hashes, may_hide_a_commitment }))
        })
    }

    fn hash_choices(&self) -> HashChoices {
        HashChoices { commitments: true, transcript: false }
    }
}
