//! bellman's Groth16 files, which Zcash and Filecoin use. All points are of BLS12-381, in Zcash's encoding.

use proverd_algebra::{Bls12_381, PairingCurve, PrimeLimbs};

use super::cursor::Cursor;
use crate::{
    Host, Refusal, Result, Source,
    error::refuse,
    groth16::{Proof, VerifyingKey},
    limits::MAX_PUBLIC_SIGNALS,
    points::{COMPRESSED_G1_BYTES, COMPRESSED_G2_BYTES, Layout, SCALAR_BYTES},
};

type G1Group = <Bls12_381 as PairingCurve>::G1;

const FORMAT: &str = "in bellman's binary form";
const UNCOMPRESSED: Layout = Layout::FlagsFirst { compressed: false };
const G1_BYTES: u64 = 2 * COMPRESSED_G1_BYTES as u64;
/// The points before a key's list IC, which are three of each group.
const FIXED_POINT_BYTES: u64 = 3 * G1_BYTES + 3 * 2 * COMPRESSED_G2_BYTES as u64;
/// The length of the count with which a list starts.
const COUNT_BYTES: u64 = 4;
const PROOF_BYTES: usize = 2 * COMPRESSED_G1_BYTES + COMPRESSED_G2_BYTES;

/// A verifying key whose counts have been checked, and whose points are still bytes.
pub(crate) struct KeyFile {
    /// The bytes of the verifying key alone.
    pub bytes: Vec<u8>,
    pub public_signals: u32,
}

impl KeyFile {
    /// Reads a verifying key, or the one with which a `.params` file starts.
    pub fn open(source: &dyn Source) -> Result<Self> {
        let head = source.head(FIXED_POINT_BYTES + COUNT_BYTES)?;
        let ic_count = Cursor::read_all(&head, "key", FORMAT, |key| {
            let mut points =
                Cursor { rest: key.take(FIXED_POINT_BYTES as usize, "its points")?, input: "key" };
            // A file of another kind shows here, and not in a count that means nothing.
            let _alpha = points.point::<G1Group>(UNCOMPRESSED, "alpha").map_err(with_doubt_of_format)?;
            Ok(u32::from_be_bytes(key.array("its count of IC points")?))
        })?;
        let Some(public_signals) = ic_count.checked_sub(1) else {
            refuse!(Malformed, "key", "the key has no IC points");
        };
        if public_signals > MAX_PUBLIC_SIGNALS {
            refuse!(
                LimitExceeded,
                "key",
                "the key has {public_signals} public signals; the limit is {MAX_PUBLIC_SIGNALS}"
            );
        }
        let len = FIXED_POINT_BYTES + COUNT_BYTES + G1_BYTES * u64::from(ic_count);
        if source.size() < len {
            refuse!(Truncated, "key", "the key is truncated: it is too short for its {ic_count} IC points");
        }
        check_rest(source, len)?;
        Ok(Self { bytes: source.head(len)?, public_signals })
    }

    /// Decodes the points.
    pub fn verifying_key(&self, host: &Host) -> Result<VerifyingKey<Bls12_381>> {
        let mut key = Cursor { rest: &self.bytes, input: "key" };
        let alpha = key.point(UNCOMPRESSED, "alpha")?;
        let _unused = key.point::<G1Group>(UNCOMPRESSED, "beta in G1")?;
        let beta = key.point(UNCOMPRESSED, "beta")?;
        let gamma = key.point(UNCOMPRESSED, "gamma")?;
        let _unused = key.point::<G1Group>(UNCOMPRESSED, "delta in G1")?;
        let delta = key.point(UNCOMPRESSED, "delta")?;
        key.take(COUNT_BYTES as usize, "its count of IC points")?;
        let mut ic = Vec::new();
        for index in 0..=self.public_signals {
            host.cancel.check()?;
            ic.push(key.point(UNCOMPRESSED, format_args!("IC point {index}"))?);
        }
        Ok(VerifyingKey::new(alpha, beta, gamma, delta, ic)?)
    }
}

fn with_doubt_of_format(refusal: Refusal) -> Refusal {
    Refusal {
        message: format!("{refusal}, so the file may not be bellman's verifying key or .params"),
        ..refusal
    }
}

/// Refuses bytes after the verifying key, unless they start with the first list of a `.params` file.
fn check_rest(source: &dyn Source, key_bytes: u64) -> Result<()> {
    let rest = source.size() - key_bytes;
    if rest == 0 {
        return Ok(());
    }
    let mut count = [0; COUNT_BYTES as usize];
    if rest > COUNT_BYTES {
        source.read_at(key_bytes, &mut count)?;
    }
    let list_bytes = G1_BYTES * u64::from(u32::from_be_bytes(count));
    if list_bytes == 0 || list_bytes >= rest {
        refuse!(
            Malformed,
            "key",
            "the key has {rest} bytes after its end, which are not those of a .params file"
        );
    }
    Ok(())
}

/// Reads a proof, and checks that its points are in their subgroups.
pub(super) fn read_proof<E: PairingCurve>(bytes: &[u8]) -> Result<Proof<E>, Refusal> {
    if E::CURVE != Bls12_381::CURVE {
        refuse!(CurveMismatch, "proof", "bellman's proofs are on bls12-381, but the key is for {}", E::CURVE);
    }
    if bytes.len() > PROOF_BYTES && bytes.len().is_multiple_of(PROOF_BYTES) {
        let count = bytes.len() / PROOF_BYTES;
        refuse!(
            Malformed,
            "proof",
            "the proof is as long as {count} of bellman's; give each by itself, compressed"
        );
    }
    Cursor::read_all(bytes, "proof", FORMAT, |proof| {
        let a = proof.point(Layout::ZCASH, "A")?;
        let b = proof.point(Layout::ZCASH, "B")?;
        Ok(Proof { a, b, c: proof.point(Layout::ZCASH, "C")? })
    })
}

/// Reads the public signals, which are little-endian scalars with no count.
pub(super) fn read_public<E: PairingCurve>(bytes: &[u8]) -> Result<Vec<E::Fr>, Refusal> {
    let count = bytes.len().div_ceil(SCALAR_BYTES) as u64;
    Cursor::read_all(bytes, "public", FORMAT, |file| file.public_signals(count, PrimeLimbs::from_le))
}

/// Writes the public signals, from big-endian values.
pub(super) fn write_public(values: &[[u8; 32]]) -> Vec<u8> {
    values.iter().flat_map(|value| value.iter().rev().copied()).collect()
}
