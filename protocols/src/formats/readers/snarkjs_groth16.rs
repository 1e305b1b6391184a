//! Groth16 from snarkjs: a `.zkey` proves and verifies, and a `verification_key.json` verifies.

use std::sync::Arc;

use proverd_algebra::{Bn254, with_curve};

use super::{
    files::json_key,
    groth16_prover::{Groth16Prover, open_r1cs},
    groth16_verifier::Groth16Verifier,
    reader::Reader,
};
use crate::{
    BinaryProof, Host, KeyInfo, KeySources, ProofJson, Prover, Refusal, Result, Verifier,
    formats::{
        evm,
        snarkjs::{self, Document, groth16::KeyFile},
        zkey::groth16::Zkey,
    },
    groth16::Commitments,
};

/// The reader of snarkjs's Groth16 files.
pub(super) struct SnarkjsGroth16;

impl Reader for SnarkjsGroth16 {
    fn key_info(&self, sources: &KeySources) -> Result<KeyInfo> {
        Ok(Zkey::open(&*sources.key)?.info)
    }

    fn json_key_info(&self, key: Document) -> Result<KeyInfo, Refusal> {
        Ok(KeyFile::open(key)?.info)
    }

    fn open_verifier(&self, host: &Host, sources: &KeySources, info: &KeyInfo) -> Result<Arc<dyn Verifier>> {
        with_curve!(info.curve, E => {
            let key = if info.can_prove() {
                Zkey::open(&*sources.key)?.verifying_key::<E>(host)?
            } else {
                let text = json_key(&*sources.key)?;
                let document = Document::key(&text)?;
                KeyFile::open(document)?.verifying_key::<E>(host)?
            };
            Ok(Arc::new(Groth16Verifier::new(key)))
        })
    }

    fn open_prover(&self, host: &Host, sources: &KeySources, _: &KeyInfo) -> Result<Arc<dyn Prover>> {
        let zkey = Zkey::open(&*sources.key)?;
        with_curve!(zkey.info.curve, E => Ok(Arc::new(Groth16Prover::<E> {
            key: zkey.proving_key(host)?,
            info: zkey.info,
            read_b_in_g1: |host, file| Zkey::open(file)?.b_in_g1::<E>(host),
            open_constraints: open_r1cs,
            advice: "check it with `snarkjs zkey verify`",
        })))
    }

    fn calldata_of(&self, json: &ProofJson) -> Result<BinaryProof, Refusal> {
        let proof = snarkjs::groth16::read_proof::<Bn254>(&json.proof)?;
        let public = snarkjs::read_public::<Bn254>(&json.public)?;
        Ok(evm::write_groth16(&proof, &Commitments::default(), &public))
    }
}
