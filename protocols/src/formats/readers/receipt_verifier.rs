//! The [`Verifier`] of a zkVM's key, which makes the checks of its maker's contract before those of the proof.

use std::{borrow::Cow, sync::Arc};

use crate::{
    Claim, ProofData, Refusal, Verifier, Weakness, formats::public, verifier::needs_its_makers_key,
    zkvm::Contract,
};

/// A verifying key behind a contract. It never reconsiders a proof, since a contract's hashes are fixed.
pub(super) struct ReceiptVerifier<C> {
    pub contract: C,
    pub key: Arc<dyn Verifier>,
}

impl<C: Contract> Verifier for ReceiptVerifier<C> {
    fn weakness(&self) -> Option<Weakness> {
        self.key.weakness()
    }

    fn resident_bytes(&self) -> u64 {
        self.key.resident_bytes()
    }

    fn claim(&self, data: &ProofData) -> Result<Claim, Refusal> {
        let proof = match data {
            ProofData::Receipt(receipt) if receipt.zkvm != self.contract.zkvm() => {
                return Err(needs_its_makers_key(receipt));
            }
            ProofData::Receipt(receipt) => Cow::Owned(ProofData::Evm(self.contract.words_of(receipt)?)),
            // Leaving out the receipt must not get a proof past what the key's owner trusts.
            bare => {
                self.contract.check_bare_signals(&public::words(bare)?)?;
                Cow::Borrowed(bare)
            }
        };
        self.key.claim(&proof)
    }

    fn export(&self) -> Vec<u8> {
        self.key.export()
    }
}
