//! The largest inputs that are read. docs/limits.md lists them for users.

/// The log2 of the most rows of a Groth16 key, and of the most values of an NTT.
///
/// The odd coset needs a root of unity of twice the size, and BN254 has none above 2^28.
pub const MAX_LOG_DOMAIN: u32 = 27;
/// The log2 of the most rows of a PLONK key, whose quotient needs a root of four times the size.
pub const MAX_LOG_PLONK_DOMAIN: u32 = 26;
/// The most wires of a circuit.
pub const MAX_WIRES: u32 = 1 << 28;
/// The most terms in the matrices A and B of a circuit of gnark's.
pub const MAX_TERMS: u64 = 1 << 31;
/// The most wires of a PLONK key beyond three for each gate.
pub const MAX_UNUSED_WIRES: u32 = 1 << 20;
/// The most public signals. It keeps a `public.json` within one gRPC message of 4 MiB.
pub const MAX_PUBLIC_SIGNALS: u32 = 1 << 15;
/// The most sections of a `.zkey`, `.wtns` or `.r1cs` file.
pub const MAX_SECTIONS: u32 = 64;
/// The largest verifying key in JSON.
pub const MAX_KEY_JSON_BYTES: u64 = 16 << 20;
/// The largest `proof.json`.
pub const MAX_PROOF_JSON_BYTES: u64 = 64 << 10;
/// The largest `public.json`.
pub const MAX_PUBLIC_JSON_BYTES: u64 = 3 << 20;
/// The largest `input.json`.
pub const MAX_INPUT_JSON_BYTES: u64 = 64 << 20;
/// The most signals and buses of an `input.json`. An array of numbers is one.
pub const MAX_INPUT_SIGNALS: usize = 1 << 16;
/// The most fields of one JSON object.
pub const MAX_JSON_FIELDS: usize = 1 << 16;
/// The most items of one JSON array in a key, a proof or its public signals.
pub const MAX_JSON_ITEMS: usize = 1 << 16;
/// The most digits of a number in JSON, leading zeros included.
pub const MAX_NUMBER_DIGITS: usize = 256;
/// The longest line of a batch, which holds a proof and its public signals.
pub const MAX_LINE_BYTES: u64 = MAX_PROOF_JSON_BYTES + MAX_PUBLIC_JSON_BYTES;
/// The largest receipt of a zkVM in JSON, which is mostly its public values in hex.
pub const MAX_RECEIPT_BYTES: u64 = MAX_LINE_BYTES;
/// The most commitments in one gnark proof.
pub const MAX_COMMITMENTS: u32 = 256;
/// The most pairs of a product of pairings.
pub const MAX_PAIRS: u64 = 1 << 22;
/// The most terms of an MSM.
pub const MAX_MSM_TERMS: u64 = 1 << 28;
/// The most public keys of one BLS signature.
pub const MAX_SIGNERS: usize = 1 << 14;
/// The longest domain tag of a hash to a curve.
pub const MAX_DOMAIN_TAG_BYTES: usize = 4096;
/// The most keys times the length of their one message, where each key is hashed with it.
pub const MAX_AUGMENTED_BYTES: usize = 16 << 20;
/// The most points in each list of a KZG setup, and so the most scalars of a blob.
pub const MAX_SETUP_POINTS: usize = 1 << 12;
/// The largest file of a KZG setup.
pub const MAX_SETUP_BYTES: u64 = 4 << 20;
/// The largest file of a key, a vector, a chain's description, or a ciphertext of a vector.
pub const MAX_SCHEME_FILE_BYTES: u64 = 1 << 20;
/// The longest identity that a message is encrypted to.
pub const MAX_IDENTITY_BYTES: usize = 1024;
/// The lengths of a message that is encrypted to an identity directly.
pub const IBE_MESSAGE_BYTES: std::ops::RangeInclusive<usize> = 16..=32;
/// The largest header of an age file.
pub const MAX_AGE_HEADER_BYTES: usize = 64 << 10;
/// The most lines in that header. Real stanzas reach the limit in bytes first.
pub const MAX_AGE_HEADER_LINES: usize = 2048;
/// The most entries of a vector in inner-product encryption, where a key takes time in their square.
pub const MAX_VECTOR_LEN: usize = 4096;
/// The largest bound on an inner product. Searching that far takes 50 MB.
pub const MAX_INNER_PRODUCT: u64 = 10_000_000_000_000;
