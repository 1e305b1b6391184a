//! PLONK from snarkjs: a `.zkey` proves and verifies, and a `verification_key.json` verifies.

use std::sync::Arc;

use proverd_algebra::{Bn254, PairingCurve, with_curve};

use super::{
    files::{json_key, read_witness},
    reader::Reader,
};
use crate::{
    BinaryProof, Claim, Host, KeyInfo, KeySources, ProofData, ProofEncoding, ProofJson, Proved, Prover,
    Refusal, Result, Source, Verifier, Weakness,
    error::refuse,
    formats::{
        evm, public,
        r1cs::R1cs,
        snarkjs::{self, Document, plonk::KeyFile},
        zkey::plonk::Zkey,
    },
    plonk::{ProvingKey, SnarkjsKey},
    verifier::needs_its_makers_key,
};

/// The reader of snarkjs's PLONK files.
pub(super) struct SnarkjsPlonk;

impl Reader for SnarkjsPlonk {
    fn key_info(&self, sources: &KeySources) -> Result<KeyInfo> {
        Ok(Zkey::open(&*sources.key)?.info)
    }

    fn json_key_info(&self, key: Document) -> Result<KeyInfo, Refusal> {
        Ok(KeyFile::open(key)?.info)
    }

    fn open_verifier(&self, _: &Host, sources: &KeySources, info: &KeyInfo) -> Result<Arc<dyn Verifier>> {
        with_curve!(info.curve, E => {
            let snarkjs = if info.can_prove() {
                Zkey::open(&*sources.key)?.verifying_key::<E>()?
            } else {
                let text = json_key(&*sources.key)?;
                let document = Document::key(&text)?;
                KeyFile::open(document)?.verifying_key::<E>()?
            };
            Ok(Arc::new(SnarkjsVerifier { snarkjs }))
        })
    }

    fn open_prover(&self, host: &Host, sources: &KeySources, _: &KeyInfo) -> Result<Arc<dyn Prover>> {
        let zkey = Zkey::open(&*sources.key)?;
        with_curve!(zkey.info.curve, E => {
            let key = zkey.proving_key::<E>(host)?;
            Ok(Arc::new(SnarkjsProver { info: zkey.info, key }))
        })
    }

    fn calldata_of(&self, json: &ProofJson) -> Result<BinaryProof, Refusal> {
        let proof = snarkjs::plonk::read_proof::<Bn254>(&json.proof)?;
        let public = snarkjs::read_public::<Bn254>(&json.public)?;
        Ok(evm::write_plonk(&proof, &public))
    }
}

/// A verifying key that takes proofs as JSON or as calldata.
struct SnarkjsVerifier<E: PairingCurve> {
    snarkjs: SnarkjsKey<E>,
}

impl<E: PairingCurve> Verifier for SnarkjsVerifier<E> {
    fn weakness(&self) -> Option<Weakness> {
        self.snarkjs.key.weakness()
    }

    fn resident_bytes(&self) -> u64 {
        self.snarkjs.key.resident_bytes()
    }

    fn claim(&self, data: &ProofData) -> Result<Claim, Refusal> {
        let proof = match data {
            ProofData::Snarkjs(json) => snarkjs::plonk::read_proof(&json.proof)?,
            ProofData::Evm(words) => evm::read_plonk(&words.proof)?,
            ProofData::Receipt(receipt) => return Err(needs_its_makers_key(receipt)),
            ProofData::Gnark(_) | ProofData::Arkworks(_) | ProofData::Bellman(_) => refuse!(
                ProtocolMismatch,
                "proof",
                "the key's protocol is PLONK in snarkjs's dialect, whose proofs are JSON or calldata"
            ),
        };
        self.snarkjs.claim(&proof, &public::read::<E>(data)?)
    }

    fn export(&self) -> Vec<u8> {
        snarkjs::plonk::write_key(self.snarkjs.parts()).into_bytes()
    }
}

/// A proving key that reads a `.wtns` file, and writes its proof as JSON or as calldata.
struct SnarkjsProver<E: PairingCurve> {
    info: KeyInfo,
    key: ProvingKey<E>,
}

impl<E: PairingCurve> Prover for SnarkjsProver<E> {
    fn prove(
        &self,
        host: &Host,
        _: &KeySources,
        file: Arc<dyn Source>,
        encoding: ProofEncoding,
    ) -> Result<Proved> {
        self.info.check_encoding(encoding)?;
        let witness = read_witness::<E>(host, &self.info, file)?;
        let (proof, ran) = self.key.prove(host, &witness)?;

        let public = self.key.public_signals(&witness);
        let data = match encoding {
            ProofEncoding::Snarkjs => ProofData::Snarkjs(snarkjs::plonk::write_proof(&proof, public)),
            ProofEncoding::Evm => ProofData::Evm(evm::write_plonk(&proof, public)),
            ProofEncoding::Arkworks | ProofEncoding::Gnark => {
                return Err(encoding.missing_for(self.info.system.title()).into());
            }
        };
        Ok(Proved { data, ran })
    }

    fn validate(&self, host: &Host, r1cs: Option<&dyn Source>) -> Result<()> {
        self.key.check_key(host)?;
        let Some(r1cs) = r1cs else { return Ok(()) };
        let constraints = R1cs::open_for(&self.info, r1cs)?;
        self.key.check_constraints(host, &constraints)
    }
}
