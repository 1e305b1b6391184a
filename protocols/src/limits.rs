//! The largest inputs that are read. docs/limits.md lists them for users.

/// The odd coset needs a root of unity of twice the size, and BN254 has none above 2^28.
pub const MAX_LOG_DOMAIN: u32 = 27;
pub const MAX_WIRES: u32 = 1 << 28;
/// Keeps a `public.json` within one gRPC message of 4 MiB.
pub const MAX_PUBLIC_SIGNALS: u32 = 1 << 15;
pub const MAX_SECTIONS: u32 = 64;
pub const MAX_KEY_JSON_BYTES: u64 = 16 << 20;
pub const MAX_PROOF_JSON_BYTES: u64 = 64 << 10;
pub const MAX_PUBLIC_JSON_BYTES: u64 = 3 << 20;
/// Leading zeros included.
pub const MAX_NUMBER_DIGITS: usize = 256;
