//! RISC Zero's `RiscZeroGroth16Verifier.sol`.
//!
//! The public signals are the two halves of the control root, the two halves of the claim's digest, and the
//! control id. The claim is that the program halted with exit code 0, with no input and no open assumption.

use proverd_algebra::{Bn254, Group, PairingCurve, Point, PrimeLimbs};
use sha2::{Digest, Sha256};

use super::contract::{Contract, Selector, after_selector, groth16_words, require_trusted};
use crate::{
    BinaryProof, Receipt, Refusal, TrustedValues, Word, Zkvm,
    error::refuse,
    groth16::VerifyingKey,
    points::{Layout, scalar_out_of_range},
    verifier::check_public_count,
};

const SIGNALS: usize = 5;
/// The digest of an absent field, and of an empty list.
const NOTHING: Word = [0; 32];

/// RISC Zero's digest of a struct: of its name, the digests of its fields, its other data, and the count of
/// those fields.
fn struct_digest(name: &str, fields: &[Word], data: &[u8]) -> Word {
    let count = (fields.len() as u16).to_le_bytes();
    let hash = Sha256::new_with_prefix(Sha256::digest(name));
    hash.chain_update(fields.as_flattened()).chain_update(data).chain_update(count).finalize().into()
}

fn point_digest<G: Group>(point: &Point<G>) -> Word {
    Sha256::digest(Layout::Eip.write(point)).into()
}

fn key_digest(key: &VerifyingKey<Bn254>) -> Word {
    let mut ic = NOTHING;
    for point in key.ic.iter().rev() {
        ic = struct_digest("risc0_groth16.VerifyingKey.IC", &[point_digest(point), ic], &[]);
    }
    let [beta, gamma, delta] = [key.beta, key.gamma, key.delta].map(|point| point_digest(&point));
    struct_digest("risc0_groth16.VerifyingKey", &[point_digest(&key.alpha), beta, gamma, delta, ic], &[])
}

fn claim_digest(receipt: &Receipt) -> Word {
    let program_counter = 0u32.to_le_bytes();
    let halted = struct_digest("risc0.SystemState", &[NOTHING], &program_counter);
    let assumptions = NOTHING;
    let output = struct_digest("risc0.Output", &[receipt.public_values_digest(), assumptions], &[]);
    let input = NOTHING;
    let system_and_user_exit_codes = [0; 8];
    struct_digest(
        "risc0.ReceiptClaim",
        &[input, receipt.program, halted, output],
        &system_and_user_exit_codes,
    )
}

/// A digest as two signals. Each half is a little-endian number.
fn halves(digest: Word) -> [Word; 2] {
    [&digest[..16], &digest[16..]].map(|half| {
        let mut word = NOTHING;
        word[..16].copy_from_slice(half);
        word.reverse();
        word
    })
}

/// The contract for RISC Zero's key and one version of its zkVM.
pub(crate) struct Risc0Contract {
    selector: Selector,
    control_root: [Word; 2],
    control_id: Word,
    program: Option<Word>,
}

impl Risc0Contract {
    /// Refuses a key that cannot be RISC Zero's, and trusted values that lack the control root or id.
    pub fn new(key: &VerifyingKey<Bn254>, trusted: TrustedValues) -> Result<Self, Refusal> {
        let signal_count = key.public_signals();
        if signal_count != SIGNALS {
            refuse!(
                KeyInvalid,
                "key",
                "the key has {signal_count} public signals, and RISC Zero's has {SIGNALS}"
            );
        }
        let (Some(control_root), Some(control_id)) = (trusted.control_root, trusted.control_id) else {
            refuse!(
                NotTrusted,
                if trusted.control_root.is_none() { "control_root" } else { "control_id" },
                "RISC Zero's key needs --control-root and --control-id; they are CONTROL_ROOT and \
                 BN254_CONTROL_ID in the ControlID.sol of the version to be trusted"
            );
        };
        if <Bn254 as PairingCurve>::Fr::from_be(&control_id).is_none() {
            return Err(scalar_out_of_range("control_id", "the control id, whose bytes may be reversed,"));
        }
        let mut little_endian_id = control_id;
        little_endian_id.reverse();
        let parameters = [control_root, little_endian_id, key_digest(key)];
        let [a, b, c, d, ..] = struct_digest("risc0.Groth16ReceiptVerifierParameters", &parameters, &[]);
        Ok(Self {
            selector: [a, b, c, d],
            control_root: halves(control_root),
            control_id,
            program: trusted.program,
        })
    }
}

impl Contract for Risc0Contract {
    fn zkvm(&self) -> Zkvm {
        Zkvm::Risc0
    }

    fn words_of(&self, receipt: &Receipt) -> Result<BinaryProof, Refusal> {
        let may_differ = "version of RISC Zero than that of the control root and id, or is no Groth16 seal";
        let proof = after_selector(&receipt.proof, self.selector, may_differ)?;
        require_trusted("program", &receipt.program, self.program)?;
        let signals = [&self.control_root[..], &halves(claim_digest(receipt)), &[self.control_id]].concat();
        Ok(BinaryProof { proof: groth16_words(proof), public: signals.concat() })
    }

    fn check_bare_signals(&self, signals: &[Word]) -> Result<(), Refusal> {
        check_public_count(SIGNALS, signals.len())?;
        if self.program.is_some() {
            refuse!(
                NotTrusted,
                "proof",
                "only one program is trusted, and a proof's public signals do not show its own; send the receipt"
            );
        }
        if signals[..2] != self.control_root {
            refuse!(NotTrusted, "public", "the first two public signals are not the trusted control root");
        }
        require_trusted("control id", &signals[4], Some(self.control_id))
    }
}
