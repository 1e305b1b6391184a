//! The bytes of EIP-4844's scalars and points, and the hashes that it takes of them.

use ark_ff::PrimeField;
use proverd_algebra::{Bls12_381, G1, PairingCurve, PrimeLimbs};
use sha2::{Digest, Sha256};

use crate::{
    Refusal,
    error::refuse,
    points::{COMPRESSED_G1_BYTES, Layout, SCALAR_BYTES, scalar_out_of_range},
};

/// A scalar of BLS12-381.
pub(super) type Fr = <Bls12_381 as PairingCurve>::Fr;

/// The first byte of a versioned hash.
const HASH_VERSION: u8 = 1;
const CHALLENGE_DOMAIN: &[u8] = b"FSBLOBVERIFY_V1_";

/// Returns the hash of a commitment, by which a transaction names its blob.
pub fn versioned_hash(commitment: &[u8]) -> [u8; 32] {
    let mut hash: [u8; 32] = Sha256::digest(commitment).into();
    hash[0] = HASH_VERSION;
    hash
}

/// Returns the point at which a blob is opened to show that the commitment is its own.
pub(super) fn challenge(blob: &[u8], commitment: &[u8]) -> Fr {
    let degree = ((blob.len() / SCALAR_BYTES) as u128).to_be_bytes();
    let hash = Sha256::new_with_prefix(CHALLENGE_DOMAIN)
        .chain_update(degree)
        .chain_update(blob)
        .chain_update(commitment);
    Fr::from_be_bytes_mod_order(&hash.finalize())
}

/// Refuses bytes of another length than `wanted`.
pub(super) fn check_len(bytes: &[u8], input: &'static str, wanted: usize) -> Result<(), Refusal> {
    if bytes.len() != wanted {
        let name = if wanted == SCALAR_BYTES { "the scalar" } else { "the" };
        refuse!(
            Malformed,
            input,
            "{name} {input} has a length of {} bytes; it should have {wanted}",
            bytes.len()
        );
    }
    Ok(())
}

/// Reads a commitment or a proof.
///
/// Infinity is allowed: it commits to a blob of zeros, and opens a constant one.
pub(super) fn read_point(bytes: &[u8], input: &'static str) -> Result<G1<Bls12_381>, Refusal> {
    check_len(bytes, input, COMPRESSED_G1_BYTES)?;
    Layout::ZCASH.read(bytes, input, format_args!("the {input}"))
}

/// Reads a big-endian scalar.
pub(super) fn read_scalar(bytes: &[u8], input: &'static str) -> Result<Fr, Refusal> {
    check_len(bytes, input, SCALAR_BYTES)?;
    Fr::from_be(bytes).ok_or_else(|| scalar_out_of_range(input, input))
}
