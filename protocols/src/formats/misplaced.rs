//! Naming a zkVM's receipt, call or proof that is given in the place of something else.

use super::{
    evm,
    receipt::{maker_of_call, maker_of_json},
    text, unicode,
};
use crate::{
    Refusal, Word, Zkvm,
    error::{refusal, refuse},
    zkvm::SELECTOR_BYTES,
};

/// What stands between the selector and the points in a proof of SP1's version 6.
const SP1_HEADER_BYTES: usize = 3 * size_of::<Word>();

/// Refuses JSON that is a receipt, where `input` should be something else.
pub fn check_is_no_receipt(text: &str, input: &'static str) -> Result<(), Refusal> {
    let Some(zkvm) = maker_of_json(text) else { return Ok(()) };
    refuse!(
        WrongFileKind,
        input,
        "the {input} is a receipt of {}; give it to `verify` with --receipt or to `verify-batch`, and its maker's key \
         with --format {}",
        zkvm.title(),
        zkvm.name()
    )
}

fn misplaced_call(zkvm: Zkvm, input: &'static str) -> Refusal {
    refusal!(
        WrongFileKind,
        input,
        "the {input} is a call to {}'s verifier; give it with --calldata or as the field calldata of a line, and its \
         maker's key with --format {}",
        zkvm.title(),
        zkvm.name()
    )
}

/// Refuses a call to the contract of any zkVM but `expected`.
pub(super) fn check_is_no_call(
    bytes: &[u8],
    expected: Option<Zkvm>,
    input: &'static str,
) -> Result<(), Refusal> {
    match maker_of_call(bytes) {
        Some(zkvm) if Some(zkvm) != expected => Err(misplaced_call(zkvm, input)),
        _ => Ok(()),
    }
}

/// Refuses text that starts as the hex of a call to a zkVM's contract.
pub(super) fn check_is_no_call_in_hex(text: &str, input: &'static str) -> Result<(), Refusal> {
    let text = unicode::without_mark(text).trim_start();
    let digits = text::after_hex_prefix(text).unwrap_or(text);
    let selector = digits.get(..2 * SELECTOR_BYTES).and_then(|digits| hex::decode(digits).ok());
    check_is_no_call(&selector.unwrap_or_default(), None, input)
}

/// Refuses a binary proof that is a zkVM's call, or that has been taken out of a receipt with its selector still on it.
pub(super) fn check_has_no_selector(proof: &[u8]) -> Result<(), Refusal> {
    if proof.len() % size_of::<Word>() != SELECTOR_BYTES {
        return Ok(());
    }
    check_is_no_call(proof, None, "proof")?;
    let has_point_at = |start: usize| proof.get(start..).is_some_and(evm::starts_with_point);
    if has_point_at(SELECTOR_BYTES) || has_point_at(SELECTOR_BYTES + SP1_HEADER_BYTES) {
        refuse!(
            WrongFileKind,
            "proof",
            "the proof starts with a selector, as SP1's proofs and RISC Zero's seals do; give its whole receipt \
             with --receipt, and its maker's key with --format sp1 or --format risc0"
        );
    }
    Ok(())
}
