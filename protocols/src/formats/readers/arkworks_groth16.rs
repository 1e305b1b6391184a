//! Groth16 from arkworks: any key verifies, and a proving key proves together with its circuit's `.r1cs`.

use std::sync::Arc;

use proverd_algebra::with_curve;

use super::{
    groth16_prover::{Groth16Prover, open_r1cs},
    groth16_verifier::Groth16Verifier,
    reader::Reader,
};
use crate::{
    Host, KeyInfo, KeySources, Prover, Result, Verifier,
    formats::arkworks::{self, KeyFile},
    key_info::only_verifies,
};

/// The reader of ark-groth16's files.
pub(super) struct ArkworksGroth16;

impl Reader for ArkworksGroth16 {
    fn key_info(&self, sources: &KeySources) -> Result<KeyInfo> {
        let curve = sources.given_curve()?;
        let key = with_curve!(curve, E => KeyFile::open::<E>(&*sources.key))?;
        Ok(key.info(curve, sources.r1cs.as_deref()))
    }

    fn open_verifier(&self, host: &Host, sources: &KeySources, info: &KeyInfo) -> Result<Arc<dyn Verifier>> {
        with_curve!(info.curve, E => {
            let whole = KeyFile::open::<E>(&*sources.key)?;
            let file = whole.verifying_file()?;
            let key = whole.verifying_key::<E>(host, &file)?;
            Ok(Arc::new(Groth16Verifier { file: Some(file), ..Groth16Verifier::new(key) }))
        })
    }

    fn open_prover(&self, host: &Host, sources: &KeySources, info: &KeyInfo) -> Result<Arc<dyn Prover>> {
        let r1cs = sources.r1cs.as_deref().ok_or_else(only_verifies)?;
        with_curve!(info.curve, E => Ok(Arc::new(Groth16Prover::<E> {
            info: info.clone(),
            key: arkworks::read_proving_key(host, info, &*sources.key, r1cs)?,
            read_b_in_g1: arkworks::read_b_in_g1::<E>,
            open_constraints: open_r1cs,
            advice: "was it made from this r1cs?",
        })))
    }
}
