//! PLONK from gnark, with or without commitments. Only its verifying keys are read.

use std::sync::Arc;

use proverd_algebra::{PairingCurve, with_curve};

use super::{files::gnark_key, reader::Reader};
use crate::{
    Claim, Host, KeyInfo, KeySources, NamedHashes, ProofData, Refusal, Result, System, Verifier, Weakness,
    claim,
    error::refuse,
    formats::{gnark, public},
    gnark_hashes::HashChoices,
    plonk::{GnarkKey, GnarkProof},
    verifier::needs_its_makers_key,
};

/// The reader of gnark's PLONK files.
pub(super) struct GnarkPlonk;

impl Reader for GnarkPlonk {
    fn key_info(&self, sources: &KeySources) -> Result<KeyInfo> {
        let curve = sources.given_curve()?;
        let file = gnark_key(&*sources.key)?;
        let public_signals =
            with_curve!(curve, E => gnark::plonk::read_key::<E>(&file)?.key.parts.public_signals);
        Ok(KeyInfo::verifying(System::Plonk, curve, public_signals))
    }

    fn open_verifier(&self, _: &Host, sources: &KeySources, info: &KeyInfo) -> Result<Arc<dyn Verifier>> {
        let file = gnark_key(&*sources.key)?;
        with_curve!(info.curve, E => {
            let gnark = gnark::plonk::read_key::<E>(&file)?;
            Ok(Arc::new(GnarkVerifier { gnark, hashes: sources.hashes, file }))
        })
    }

    fn hash_choices(&self) -> HashChoices {
        HashChoices { commitments: true, transcript: true }
    }
}

/// A verifying key, and what its file and its owner add to its points.
struct GnarkVerifier<E: PairingCurve> {
    gnark: GnarkKey<E>,
    hashes: NamedHashes,
    /// The bytes of the key, to export.
    file: Vec<u8>,
}

impl<E: PairingCurve> GnarkVerifier<E> {
    /// Reads a proof and its public signals.
    fn parse(&self, data: &ProofData) -> Result<(GnarkProof<E>, Vec<E::Fr>), Refusal> {
        let commitments = self.gnark.commitment_rows.len();
        let proof = match data {
            ProofData::Gnark(files) => gnark::plonk::read_proof(&files.proof, commitments)?,
            ProofData::Evm(words) => gnark::solidity::read_plonk(&words.proof, commitments)?,
            ProofData::Receipt(receipt) => return Err(needs_its_makers_key(receipt)),
            ProofData::Snarkjs(_) | ProofData::Arkworks(_) | ProofData::Bellman(_) => refuse!(
                ProtocolMismatch,
                "proof",
                "the key's protocol is PLONK in gnark's dialect, whose proofs are in gnark's binary or Solidity form"
            ),
        };
        Ok((proof, public::read::<E>(data)?))
    }
}

impl<E: PairingCurve> Verifier for GnarkVerifier<E> {
    fn weakness(&self) -> Option<Weakness> {
        self.gnark.key.weakness()
    }

    fn resident_bytes(&self) -> u64 {
        let row_bytes = size_of_val(&self.gnark.commitment_rows[..]);
        self.gnark.key.resident_bytes() + (self.file.len() + row_bytes) as u64
    }

    fn claim(&self, data: &ProofData) -> Result<Claim, Refusal> {
        let (proof, public) = self.parse(data)?;
        self.gnark.claim(&proof, &public, self.hashes.expected())
    }

    /// Tries the other hashes. Wrong ones mostly show in the linearised value, and so cost no pairing.
    fn reconsider(&self, host: &Host, data: &ProofData) -> Result<bool> {
        let choices = HashChoices { commitments: !self.gnark.commitment_rows.is_empty(), transcript: true };
        let alternatives = self.hashes.alternatives(choices);
        if alternatives.is_empty() {
            return Ok(false);
        }
        let (proof, public) = self.parse(data)?;
        for hashes in alternatives {
            let claim = self.gnark.claim(&proof, &public, hashes)?;
            if claim::holds(host, claim)? {
                self.hashes.require(hashes)?;
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn export(&self) -> Vec<u8> {
        self.file.clone()
    }
}
