//! The trait of a row in the table.

use std::sync::Arc;

use crate::{
    BinaryProof, Host, KeyInfo, KeySources, ProofJson, Prover, Refusal, Result, Source, Verifier,
    error::refuse,
    formats::{r1cs::R1cs, snarkjs::Document},
    gnark_hashes::HashChoices,
    key_info::only_verifies,
};

/// Reads the files that one toolchain writes for one proof system. A reader that only verifies needs just the
/// first two methods.
pub(crate) trait Reader: Sync {
    /// Reads the header of a binary key, and checks the file's layout.
    fn key_info(&self, sources: &KeySources) -> Result<KeyInfo>;

    /// Reads a verifying key, or that part of a proving key. `info` is the key's header.
    fn open_verifier(&self, host: &Host, sources: &KeySources, info: &KeyInfo) -> Result<Arc<dyn Verifier>>;

    /// Reads and checks all of a key that proving uses. It is called only if `info` can prove.
    fn open_prover(&self, _host: &Host, _sources: &KeySources, _info: &KeyInfo) -> Result<Arc<dyn Prover>> {
        Err(only_verifies().into())
    }

    /// Refuses constraints whose header does not suit a proving key.
    fn check_r1cs_header(&self, info: &KeyInfo, r1cs: &dyn Source) -> Result<()> {
        R1cs::open_for(info, r1cs).map(drop)
    }

    /// The hashes that the owner of such a key may name.
    fn hash_choices(&self) -> HashChoices {
        HashChoices::NONE
    }

    /// Reads the header of a `verification_key.json`. Only snarkjs's readers are asked.
    fn json_key_info(&self, _key: Document) -> Result<KeyInfo, Refusal> {
        refuse!(ProtocolMismatch, "key", "the key's protocol is not read from JSON")
    }

    /// Turns a proof on BN254 in snarkjs's JSON into the words of calldata. Only snarkjs's readers are asked.
    fn calldata_of(&self, _json: &ProofJson) -> Result<BinaryProof, Refusal> {
        refuse!(ProtocolMismatch, "proof", "the proof's protocol has no calldata")
    }
}
