//! KZG commitments to blobs, as EIP-4844 and the consensus specs define them.
//!
//! A [`Setup`] is opened in milliseconds and verifies. A [`Committer`] has its Lagrange points too,
//! and commits and proves.

mod committer;
mod consistency;
mod domain;
mod setup;
#[cfg(test)]
mod tests;

use ark_ff::PrimeField;
use proverd_algebra::{Bls12_381, G1, PairingCurve, PrimeLimbs};
use sha2::{Digest, Sha256};

pub use self::{
    committer::{Committer, Opened},
    setup::{Opening, Setup, Statement},
};
use crate::{
    Refusal,
    error::{refusal, refuse},
    formats::points::{Layout, scalar_out_of_range},
};

type Fr = <Bls12_381 as PairingCurve>::Fr;

pub const SCALAR_BYTES: usize = 32;
const POINT_BYTES: usize = 48;
const HASH_VERSION: u8 = 1;
const CHALLENGE_DOMAIN: &[u8] = b"FSBLOBVERIFY_V1_";

/// What a transaction names a blob by.
pub fn versioned_hash(commitment: &[u8]) -> [u8; 32] {
    let mut hash: [u8; 32] = Sha256::digest(commitment).into();
    hash[0] = HASH_VERSION;
    hash
}

/// For a setup that was given as a circuit's key.
pub fn setup_instead_of_key() -> Refusal {
    refusal!(
        ProtocolMismatch,
        "key",
        "the key is a KZG setup, which has no circuit; it serves `proverd kzg` and the calls for blobs"
    )
}

/// Where a blob is opened to show that the commitment is its own.
fn challenge(blob: &[u8], commitment: &[u8]) -> Fr {
    let degree = ((blob.len() / SCALAR_BYTES) as u128).to_be_bytes();
    let parts = [CHALLENGE_DOMAIN, &degree, blob, commitment];
    Fr::from_be_bytes_mod_order(&parts.iter().fold(Sha256::new(), Sha256::chain_update).finalize())
}

fn check_len(bytes: &[u8], input: &'static str, wanted: usize) -> Result<(), Refusal> {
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

/// Infinity is allowed: it commits to a blob of zeros, and opens a constant one.
fn read_point(bytes: &[u8], input: &'static str) -> Result<G1<Bls12_381>, Refusal> {
    check_len(bytes, input, POINT_BYTES)?;
    Layout::ZCASH.read(bytes, input, format_args!("the {input}"))
}

fn read_scalar(bytes: &[u8], input: &'static str) -> Result<Fr, Refusal> {
    check_len(bytes, input, SCALAR_BYTES)?;
    Fr::from_be(bytes).ok_or_else(|| scalar_out_of_range(input, input))
}
