//! Reading `public.json`.

use proverd_algebra::PairingCurve;

use crate::{
    Refusal,
    error::refuse,
    formats::{json::Node, misplaced::check_is_no_receipt},
    limits::{MAX_PUBLIC_JSON_BYTES, MAX_PUBLIC_SIGNALS},
};

/// Reads the public signals, and refuses any that is out of range.
pub fn read_public<E: PairingCurve>(text: &str) -> Result<Vec<E::Fr>, Refusal> {
    let root = Node::document(text, "public", MAX_PUBLIC_JSON_BYTES)?;
    if root.raw.get().starts_with('{') {
        check_is_no_receipt(text, "public")?;
        refuse!(
            Malformed,
            "public",
            "the public JSON should be an array of numbers; are the files in the right order?"
        );
    }
    let items = root.array("the whole")?;
    if items.len() > MAX_PUBLIC_SIGNALS as usize {
        refuse!(
            LimitExceeded,
            "public",
            "there are {} public signals; the limit is {MAX_PUBLIC_SIGNALS}",
            items.len()
        );
    }
    items.iter().enumerate().map(|(i, item)| item.element(format_args!("value {i}"))).collect()
}
