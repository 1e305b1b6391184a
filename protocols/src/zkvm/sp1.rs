//! SP1's `SP1VerifierGroth16.sol` and `SP1VerifierPlonk.sol`, of versions 2 to 6.
//!
//! The public signals are the program and the digest of its public values. From version 6 on, three words that
//! stand between the selector and the proof follow those: the exit code, the root of the recursion keys, and a
//! nonce.

use sha2::{Digest, Sha256};

use super::contract::{Contract, Selector, after_selector, groth16_words, require_trusted};
use crate::{
    BinaryProof, KeyInfo, Receipt, Refusal, System, TrustedValues, Word, Zkvm, error::refuse,
    verifier::check_public_count,
};

const SIGNALS_UP_TO_V5: usize = 2;
const SIGNALS_FROM_V6: usize = 5;

/// The contract for one of SP1's keys.
pub(crate) struct Sp1Contract {
    selector: Selector,
    system: System,
    signal_count: usize,
    trusted: TrustedValues,
}

impl Sp1Contract {
    /// Refuses a key that cannot be SP1's, and trusted values that do not suit its version.
    pub fn new(key_file: &[u8], key: &KeyInfo, trusted: TrustedValues) -> Result<Self, Refusal> {
        let signal_count = key.public_signals as usize;
        match (signal_count, trusted.vk_root) {
            (SIGNALS_UP_TO_V5, None) | (SIGNALS_FROM_V6, Some(_)) => {}
            (SIGNALS_UP_TO_V5, Some(_)) => refuse!(
                ProtocolMismatch,
                "vk_root",
                "the key is of SP1 before version 6, whose receipts have no root; leave out --vk-root"
            ),
            (SIGNALS_FROM_V6, None) => refuse!(
                NotTrusted,
                "vk_root",
                "the key is of SP1 version 6, which needs the root of its recursion keys; give VK_ROOT of that \
                 version's contract with --vk-root"
            ),
            _ => refuse!(
                KeyInvalid,
                "key",
                "the key has {signal_count} public signals, and SP1's have {SIGNALS_UP_TO_V5} or \
                 {SIGNALS_FROM_V6}; for another key of gnark's, give --format gnark"
            ),
        }
        let [a, b, c, d, ..]: Word = Sha256::digest(key_file).into();
        Ok(Self { selector: [a, b, c, d], system: key.system, signal_count, trusted })
    }
}

impl Contract for Sp1Contract {
    fn zkvm(&self) -> Zkvm {
        Zkvm::Sp1
    }

    fn words_of(&self, receipt: &Receipt) -> Result<BinaryProof, Refusal> {
        let may_differ = "version of SP1, or its other proof system";
        let mut proof = after_selector(&receipt.proof, self.selector, may_differ)?;
        let mut signals = vec![receipt.program, receipt.public_values_digest()];
        while signals.len() < self.signal_count {
            let Some((signal, rest)) = proof.split_first_chunk() else {
                refuse!(
                    Truncated,
                    "proof",
                    "the proof is truncated: it ends inside its exit code, root and nonce"
                );
            };
            signals.push(*signal);
            proof = rest;
        }
        self.check_bare_signals(&signals)?;
        let proof = if self.system == System::Groth16 { groth16_words(proof) } else { proof.to_vec() };
        Ok(BinaryProof { proof, public: signals.concat() })
    }

    fn check_bare_signals(&self, signals: &[Word]) -> Result<(), Refusal> {
        check_public_count(self.signal_count, signals.len())?;
        require_trusted("program", &signals[0], self.trusted.program)?;
        let [_, _, exit_code, vk_root, _nonce] = signals else { return Ok(()) };
        if *exit_code != Word::default() {
            let code = num_bigint::BigUint::from_bytes_be(exit_code);
            refuse!(NotTrusted, "proof", "the receipt's exit code is {code}, so its program has failed");
        }
        require_trusted("root of recursion keys", vk_root, self.trusted.vk_root)
    }
}
