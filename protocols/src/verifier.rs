//! The interface of a verifying key, whatever its system, format and curve.

use crate::{
    Claim, Host, ProofData, Receipt, Refusal, Result, Weakness, claim,
    error::{refusal, refuse},
};

/// The verifying key of a circuit, ready for proofs in each encoding that suits it.
pub trait Verifier: Send + Sync {
    /// Why anyone can forge this key's proofs, if that shows. Finding out takes some milliseconds.
    fn weakness(&self) -> Option<Weakness>;

    /// An upper estimate of the key's memory, with what the CPU attaches to it.
    fn resident_bytes(&self) -> u64;

    /// Reads a proof and checks all but its pairings, which the claim holds.
    fn claim(&self, data: &ProofData) -> Result<Claim, Refusal>;

    /// The verdict on a proof whose claim has failed. A proof of gnark's may have been made with other
    /// hashes than were expected, and is then not false.
    fn reconsider(&self, _host: &Host, _data: &ProofData) -> Result<bool> {
        Ok(false)
    }

    /// Checks one proof by itself.
    fn verify(&self, host: &Host, data: &ProofData) -> Result<bool> {
        let claim = self.claim(data)?;
        if claim::holds(host, claim)? {
            return Ok(true);
        }
        self.reconsider(host, data)
    }

    /// The verifying key as a file in its own format.
    fn export(&self) -> Vec<u8>;
}

/// Refuses a proof with another number of public signals than its key has.
pub(crate) fn check_public_count(expected: usize, given: usize) -> Result<(), Refusal> {
    if given != expected {
        refuse!(
            PublicCountMismatch,
            "public",
            "the key has {expected} public signals but {given} were given"
        );
    }
    Ok(())
}

/// The refusal of a receipt under a key that was not given as its zkVM's.
pub(crate) fn needs_its_makers_key(receipt: &Receipt) -> Refusal {
    refusal!(
        ProtocolMismatch,
        "proof",
        "the proof is a receipt of {}, so it needs its maker's key, given with --format {} as a file or to `circuit add`",
        receipt.zkvm.title(),
        receipt.zkvm.name()
    )
}
