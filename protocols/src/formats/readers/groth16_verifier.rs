//! Groth16's [`Verifier`]. All toolchains have the same equation, so a key of any takes the proofs of all.

use proverd_algebra::PairingCurve;

use crate::{
    Claim, Host, NamedHashes, ProofData, Refusal, Result, Verifier, Weakness, claim,
    error::refuse,
    formats::{arkworks, bellman, evm, gnark, public, snarkjs},
    gnark_hashes::{HashChoices, Hashes},
    groth16::{Commitments, Proof, VerifyingKey},
    verifier::{check_public_count, needs_its_makers_key},
};

/// A verifying key, and what its file adds to its points.
pub(super) struct Groth16Verifier<E: PairingCurve> {
    pub key: VerifyingKey<E>,
    /// The bytes of a binary key, to export. Without them the key is exported as snarkjs's JSON.
    pub file: Option<Vec<u8>>,
    /// The hashes that the owner of a key of gnark's has named.
    pub hashes: NamedHashes,
    /// Whether gnark 0.8 or earlier wrote the key, which then does not say whether it has a commitment.
    pub may_hide_a_commitment: bool,
}

/// A proof whose points are in their subgroups, with its public signals.
struct Parsed<E: PairingCurve> {
    proof: Proof<E>,
    commitments: Commitments<E>,
    public: Vec<E::Fr>,
}

impl<E: PairingCurve> Groth16Verifier<E> {
    /// A verifier for a key that is its points and no more.
    pub fn new(key: VerifyingKey<E>) -> Self {
        Self { key, file: None, hashes: NamedHashes::default(), may_hide_a_commitment: false }
    }

    /// Reads a proof, and checks that it has as many signals and commitments as the key.
    fn parse(&self, data: &ProofData) -> Result<Parsed<E>, Refusal> {
        let expected = self.key.commitment_count();
        let parsed = read_proof::<E>(data, expected)?;
        if parsed.commitments.points.len() != expected {
            refuse!(
                Malformed,
                "proof",
                "the key has {expected} commitments, which only gnark's own encodings of a proof carry"
            );
        }
        self.check_public_count(parsed.public.len())?;
        Ok(parsed)
    }

    fn check_public_count(&self, given: usize) -> Result<(), Refusal> {
        let expected = self.key.public_signals();
        if self.may_hide_a_commitment && given + 1 == expected {
            refuse!(
                PublicCountMismatch,
                "public",
                "the key has {expected} public signals but {given} were given; if the circuit has a commitment, \
                 gnark 0.8 left that out of its files, so make the key and the proof again with gnark 0.11 or later"
            );
        }
        check_public_count(expected, given)
    }

    fn claim_with(&self, parsed: &Parsed<E>, hashes: Hashes) -> Claim {
        self.key.claim(&parsed.proof, &parsed.commitments, &parsed.public, hashes.commitment)
    }
}

impl<E: PairingCurve> Verifier for Groth16Verifier<E> {
    fn weakness(&self) -> Option<Weakness> {
        self.key.weakness()
    }

    fn resident_bytes(&self) -> u64 {
        // The file counts twice, since a commitment's list of wires is as long in memory as in the file.
        let file_bytes = self.file.as_ref().map_or(0, Vec::len) as u64;
        self.key.resident_bytes() + 2 * file_bytes
    }

    fn claim(&self, data: &ProofData) -> Result<Claim, Refusal> {
        let parsed = self.parse(data)?;
        Ok(self.claim_with(&parsed, self.hashes.expected()))
    }

    fn reconsider(&self, host: &Host, data: &ProofData) -> Result<bool> {
        let choices = HashChoices { commitments: self.key.commitments.is_some(), transcript: false };
        let alternatives = self.hashes.alternatives(choices);
        if alternatives.is_empty() {
            return Ok(false);
        }
        let parsed = self.parse(data)?;
        for hashes in alternatives {
            if claim::holds(host, self.claim_with(&parsed, hashes))? {
                self.hashes.require(hashes)?;
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn export(&self) -> Vec<u8> {
        match &self.file {
            Some(file) => file.clone(),
            None => snarkjs::groth16::write_key(&self.key).into_bytes(),
        }
    }
}

/// Reads a proof in any encoding. Only gnark's own and its words for Solidity can carry commitments.
fn read_proof<E: PairingCurve>(data: &ProofData, expected_commitments: usize) -> Result<Parsed<E>, Refusal> {
    let plain = |proof| (proof, Commitments::default());
    let (proof, commitments) = match data {
        ProofData::Snarkjs(json) => plain(snarkjs::groth16::read_proof(&json.proof)?),
        ProofData::Arkworks(files) => plain(arkworks::read_proof(&files.proof)?),
        ProofData::Bellman(files) => plain(bellman::read_proof(&files.proof)?),
        ProofData::Evm(words) => evm::read_groth16(&words.proof, expected_commitments)?,
        ProofData::Gnark(files) => gnark::groth16::read_proof(&files.proof, expected_commitments)?,
        ProofData::Receipt(receipt) => return Err(needs_its_makers_key(receipt)),
    };
    Ok(Parsed { proof, commitments, public: public::read::<E>(data)? })
}
