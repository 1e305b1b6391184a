//! What reading and writing age files have in common.

/// What a refusal calls the file.
pub(super) const INPUT: &str = "ciphertext";
/// What the last line of a header starts with.
pub(super) const MAC_LINE: &[u8] = b"--- ";
/// The plaintext in each chunk of the contents but the last.
pub(super) const CHUNK_BYTES: usize = 64 << 10;
