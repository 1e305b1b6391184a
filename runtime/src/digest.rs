//! Reading the digests that requests give.

use proverd_scheduler::Digest;

use crate::error::{Error, Result};

/// Reads a SHA-256 from 64 hex digits of either case. A refusal names `field`.
pub fn parse_digest(field: &'static str, text: &str) -> Result<Digest> {
    let mut bytes = [0; Digest::BYTES];
    if hex::decode_to_slice(text, &mut bytes).is_err() {
        return Err(Error::bad_request(field, format!("{field} must be a SHA-256 in 64 hex digits")));
    }
    Ok(Digest::from_bytes(bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_64_hex_digits_are_a_digest() {
        assert_eq!(parse_digest("key", &"aB".repeat(32)).unwrap().as_str(), "ab".repeat(32));
        for text in [String::new(), "a".repeat(63), "a".repeat(66), "g".repeat(64), "é".repeat(32)] {
            assert_eq!(parse_digest("key", &text).unwrap_err().field, Some("key"));
        }
    }
}
