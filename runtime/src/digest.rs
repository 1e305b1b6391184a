//! The SHA-256 digests by which stored files are known.

use std::fmt;

use crate::error::{Error, Result};

const DIGEST_BYTES: usize = 32;

/// The SHA-256 of a file, held as 64 lower-case hex digits.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Digest(String);

impl Digest {
    /// Wraps the output of the hash.
    pub fn from_bytes(bytes: [u8; DIGEST_BYTES]) -> Self {
        Self(hex::encode(bytes))
    }

    /// Reads 64 hex digits of either case. A refusal names `field`.
    pub fn parse(field: &'static str, text: &str) -> Result<Self> {
        let mut bytes = [0; DIGEST_BYTES];
        if hex::decode_to_slice(text, &mut bytes).is_err() {
            return Err(Error::bad_request(field, format!("{field} must be a SHA-256 in 64 hex digits")));
        }
        Ok(Self::from_bytes(bytes))
    }

    /// Returns the hex digits.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl From<Digest> for String {
    fn from(digest: Digest) -> Self {
        digest.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_64_hex_digits_are_a_digest() {
        assert_eq!(Digest::parse("key", &"aB".repeat(32)).unwrap().as_str(), "ab".repeat(32));
        for text in [String::new(), "a".repeat(63), "a".repeat(66), "g".repeat(64), "é".repeat(32)] {
            assert_eq!(Digest::parse("key", &text).unwrap_err().field, Some("key"));
        }
    }
}
