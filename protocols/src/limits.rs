//! The largest inputs that are read. docs/limits.md lists them for users.

/// The odd coset needs a root of unity of twice the size, and BN254 has none above 2^28.
pub const MAX_LOG_DOMAIN: u32 = 27;
/// PLONK's quotient needs a root of four times the size.
pub const MAX_LOG_PLONK_DOMAIN: u32 = 26;
pub const MAX_WIRES: u32 = 1 << 28;
/// In a PLONK key, beyond three for each gate.
pub const MAX_UNUSED_WIRES: u32 = 1 << 20;
/// Keeps a `public.json` within one gRPC message of 4 MiB.
pub const MAX_PUBLIC_SIGNALS: u32 = 1 << 15;
pub const MAX_SECTIONS: u32 = 64;
pub const MAX_KEY_JSON_BYTES: u64 = 16 << 20;
pub const MAX_PROOF_JSON_BYTES: u64 = 64 << 10;
pub const MAX_PUBLIC_JSON_BYTES: u64 = 3 << 20;
pub const MAX_INPUT_JSON_BYTES: u64 = 64 << 20;
/// The signals and buses of an `input.json`. An array of numbers is one.
pub const MAX_INPUT_SIGNALS: usize = 1 << 16;
/// In one object.
pub const MAX_JSON_FIELDS: usize = 1 << 16;
/// Leading zeros included.
pub const MAX_NUMBER_DIGITS: usize = 256;
/// A proof and its public signals.
pub const MAX_LINE_BYTES: u64 = MAX_PROOF_JSON_BYTES + MAX_PUBLIC_JSON_BYTES;
/// In one gnark proof.
pub const MAX_COMMITMENTS: u32 = 256;
pub const MAX_PAIRS: u64 = 1 << 22;
pub const MAX_MSM_TERMS: u64 = 1 << 28;
/// The public keys of one BLS signature.
pub const MAX_SIGNERS: usize = 1 << 14;
pub const MAX_DOMAIN_TAG_BYTES: usize = 4096;
/// Keys times the length of their one message, where each key is hashed with it.
pub const MAX_AUGMENTED_BYTES: usize = 16 << 20;
/// In each list of a KZG setup, and so the scalars of a blob.
pub const MAX_SETUP_POINTS: usize = 1 << 12;
pub const MAX_SETUP_BYTES: u64 = 4 << 20;
/// A key, a vector, a chain's description, or a ciphertext of a vector.
pub const MAX_SCHEME_FILE_BYTES: u64 = 1 << 20;
pub const MAX_IDENTITY_BYTES: usize = 1024;
/// What is encrypted to an identity directly.
pub const IBE_MESSAGE_BYTES: std::ops::RangeInclusive<usize> = 16..=32;
pub const MAX_AGE_HEADER_BYTES: usize = 64 << 10;
/// In inner-product encryption, where a key takes time in its square.
pub const MAX_VECTOR_LEN: usize = 4096;
/// Searching that far takes 50 MB.
pub const MAX_INNER_PRODUCT: u64 = 10_000_000_000_000;
