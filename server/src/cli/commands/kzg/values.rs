//! How the `kzg` commands print their values.

/// Bytes in hex, with the 0x that Ethereum's tools expect.
pub fn prefixed_hex(bytes: &[u8]) -> String {
    format!("0x{}", hex::encode(bytes))
}
