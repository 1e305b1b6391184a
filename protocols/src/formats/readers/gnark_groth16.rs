//! Groth16 from gnark, with or without commitments. A verifying key verifies. With its proving key after it in the file,
//! and its circuit's constraints beside it, it proves too.

use std::sync::Arc;

use proverd_algebra::{G1, PairingCurve, PrimeLimbs, with_curve};

use super::{groth16_prover::Groth16Prover, groth16_verifier::Groth16Verifier, reader::Reader};
use crate::{
    Host, KeyInfo, KeySources, Prover, Reason, Result, Source, System, Verifier,
    constraints::Constraints,
    error::refuse,
    formats::gnark::{self, ConstraintsFile, ProvingKeyFile, groth16::KeyFile},
    gnark_hashes::HashChoices,
    key_info::only_verifies,
    limits::MAX_KEY_JSON_BYTES,
};

/// The reader of gnark's Groth16 files.
pub(super) struct GnarkGroth16;

/// Reads the verifying key with which a file starts. `head` is as much of the file as such a key may have.
fn verifying_part<'a, E: PairingCurve>(file: &dyn Source, head: &'a [u8]) -> Result<KeyFile<'a, E>> {
    match KeyFile::open(head) {
        Err(refusal) if refusal.reason == Reason::Truncated && file.size() > MAX_KEY_JSON_BYTES => {
            refuse!(LimitExceeded, "key", "the verifying key is over the limit of {MAX_KEY_JSON_BYTES} bytes")
        }
        result => Ok(result?),
    }
}

fn read_info<E: PairingCurve>(sources: &KeySources) -> Result<KeyInfo> {
    let file = &*sources.key;
    let head = file.head(MAX_KEY_JSON_BYTES)?;
    let verifying = verifying_part::<E>(file, &head)?;
    let info = KeyInfo::verifying(System::Groth16, E::CURVE, verifying.public_signals as u32);
    if verifying.len as u64 == file.size() {
        return Ok(info);
    }
    let proving = ProvingKeyFile::open(file, &verifying)?;
    // A proving key has no matrices, so without constraints it only verifies.
    Ok(match &sources.r1cs {
        Some(r1cs) => proving.info(info, r1cs.size()),
        None => info,
    })
}

fn read_b_in_g1<E: PairingCurve>(host: &Host, file: &dyn Source) -> Result<Vec<G1<E>>> {
    let head = file.head(MAX_KEY_JSON_BYTES)?;
    let verifying = verifying_part::<E>(file, &head)?;
    gnark::read_b_in_g1(host, &ProvingKeyFile::open(file, &verifying)?)
}

fn open_constraints<'a, F: PrimeLimbs>(
    info: &KeyInfo,
    file: &'a dyn Source,
) -> Result<Box<dyn Constraints<F> + 'a>> {
    Ok(Box::new(ConstraintsFile::open_for(info, file)?))
}

fn load_prover<E: PairingCurve>(
    host: &Host,
    sources: &KeySources,
    info: &KeyInfo,
) -> Result<Groth16Prover<E>> {
    let file = &*sources.key;
    let constraints = ConstraintsFile::open_for(info, sources.r1cs.as_deref().ok_or_else(only_verifies)?)?;
    let head = file.head(MAX_KEY_JSON_BYTES)?;
    let verifying = verifying_part::<E>(file, &head)?;
    let proving = ProvingKeyFile::open(file, &verifying)?;
    Ok(Groth16Prover {
        info: info.clone(),
        key: gnark::load_proving_key(
            host,
            info,
            verifying.into_verifying_key(host)?,
            &proving,
            &constraints,
        )?,
        read_b_in_g1: read_b_in_g1::<E>,
        open_constraints,
        advice: "it is of another circuit, or of this one as another version of gnark compiles it, or it is damaged",
    })
}

impl Reader for GnarkGroth16 {
    fn key_info(&self, sources: &KeySources) -> Result<KeyInfo> {
        with_curve!(sources.given_curve()?, E => read_info::<E>(sources))
    }

    fn open_verifier(&self, host: &Host, sources: &KeySources, info: &KeyInfo) -> Result<Arc<dyn Verifier>> {
        let head = sources.key.head(MAX_KEY_JSON_BYTES)?;
        with_curve!(info.curve, E => {
            let parts = verifying_part::<E>(&*sources.key, &head)?;
            let file = Some(head[..parts.len].to_vec());
            let may_hide_a_commitment = parts.is_oldest_layout;
            let key = parts.into_verifying_key(host)?;
            Ok(Arc::new(Groth16Verifier { key, file, hashes: sources.hashes, may_hide_a_commitment }))
        })
    }

    fn open_prover(&self, host: &Host, sources: &KeySources, info: &KeyInfo) -> Result<Arc<dyn Prover>> {
        with_curve!(info.curve, E => Ok(Arc::new(load_prover::<E>(host, sources, info)?)))
    }

    fn check_r1cs_header(&self, info: &KeyInfo, r1cs: &dyn Source) -> Result<()> {
        with_curve!(info.curve, E => ConstraintsFile::<<E as PairingCurve>::Fr>::open_for(info, r1cs).map(drop))
    }

    fn hash_choices(&self) -> HashChoices {
        HashChoices { commitments: true, transcript: false }
    }
}
