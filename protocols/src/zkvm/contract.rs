//! What the contracts of all zkVMs have in common.

use crate::{BinaryProof, Receipt, Refusal, Word, Zkvm, error::refuse};

/// The length of the selector with which a receipt's proof starts.
pub(crate) const SELECTOR_BYTES: usize = 4;
/// The length of a Groth16 proof, which is eight words.
const GROTH16_BYTES: usize = 8 * size_of::<Word>();

/// The first bytes of a digest of a verifier, by which a proof names the one that it is for.
pub(super) type Selector = [u8; SELECTOR_BYTES];

/// One version of a zkVM's verifier contract, without its pairings.
pub(crate) trait Contract: Send + Sync {
    /// The zkVM whose receipts it takes.
    fn zkvm(&self) -> Zkvm;

    /// Returns the proof and the public signals that the contract would verify for a receipt. Refuses one that
    /// the contract would turn away before that.
    fn words_of(&self, receipt: &Receipt) -> Result<BinaryProof, Refusal>;

    /// Refuses the public signals of a proof that came without a receipt, unless they are trusted.
    fn check_bare_signals(&self, signals: &[Word]) -> Result<(), Refusal>;
}

/// Returns what follows the selector. Refuses a proof for another verifier, and says what may differ.
pub(super) fn after_selector<'a>(
    proof: &'a [u8],
    expected: Selector,
    may_differ: &str,
) -> Result<&'a [u8], Refusal> {
    let Some((selector, rest)) = proof.split_first_chunk() else {
        refuse!(Truncated, "proof", "the receipt has no proof, as those of a mock prover have none");
    };
    if *selector != expected {
        refuse!(
            SelectorMismatch,
            "proof",
            "the proof's selector is 0x{}, but the key's is 0x{}, so the receipt is for another {may_differ}",
            hex::encode(selector),
            hex::encode(expected)
        );
    }
    Ok(rest)
}

/// The words of a Groth16 proof. The contracts take them with `abi.decode`, which ignores whatever follows.
pub(super) fn groth16_words(proof: &[u8]) -> Vec<u8> {
    proof[..proof.len().min(GROTH16_BYTES)].to_vec()
}

/// Refuses a value of a receipt that is not the trusted one, if there is such.
pub(super) fn require_trusted(name: &str, found: &Word, trusted: Option<Word>) -> Result<(), Refusal> {
    match trusted {
        Some(trusted) if trusted != *found => refuse!(
            NotTrusted,
            "proof",
            "the receipt's {name} is 0x{}, but only 0x{} is trusted",
            hex::encode(found),
            hex::encode(trusted)
        ),
        _ => Ok(()),
    }
}
