//! JSON files as editors and shells save them.

use super::FileKind;
use crate::{Refusal, error::refuse};

/// The text of a JSON file in UTF-8 or, with a byte order mark, UTF-16.
pub fn decode(bytes: &[u8], input: &'static str, limit: u64) -> Result<String, Refusal> {
    check(bytes, input, limit)?;
    let from_utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        let (units, []) = rest.as_chunks() else { return None };
        char::decode_utf16(units.iter().copied().map(unit)).collect::<Result<String, _>>().ok()
    };
    let text = match bytes {
        [0xff, 0xfe, rest @ ..] => from_utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => from_utf16(rest, u16::from_be_bytes),
        _ => String::from_utf8(bytes.to_vec()).ok(),
    };
    let Some(text) = text else { refuse!(Malformed, input, "the {input} JSON is not UTF-8 or UTF-16 text") };
    Ok(text)
}

pub(super) fn check(bytes: &[u8], input: &'static str, limit: u64) -> Result<(), Refusal> {
    match FileKind::of_head(bytes) {
        FileKind::Json if bytes.len() as u64 <= limit => Ok(()),
        FileKind::Json => {
            refuse!(LimitExceeded, input, "the {input} JSON is over the limit of {limit} bytes")
        }
        other => Err(other.instead_of(input, "JSON")),
    }
}
