//! The verifying keys and proofs of Groth16. The versions of gnark differ in what follows a key's list K:
//!
//! | gnark | After K |
//! |---|---|
//! | Up to 0.8 | Nothing, and a proof ends after its three points |
//! | 0.9 and 0.10 | The committed wires, and one Pedersen key, even if there is no commitment |
//! | From 0.11 | The committed wires, and a list with a Pedersen key for each commitment |

use proverd_algebra::{G1, G2, PairingCurve, PrimeLimbs};

use super::{FORMAT, commitments, count, layout, point, read_proof_of};
use crate::{
    Host, KeyInfo, NamedHashes, Refusal, Result, System,
    error::refuse,
    formats::{cursor::Cursor, points::Layout},
    groth16::{CommitmentKeys, Commitments, GnarkOptions, Proof, VerifyingKey},
    limits::{MAX_COMMITMENTS, MAX_PUBLIC_SIGNALS},
};

/// A verifying key whose list K is still to be decoded.
struct Parts<'a, E: PairingCurve> {
    alpha: G1<E>,
    beta_gamma_delta: [G2<E>; 3],
    k: Vec<(Layout, &'a [u8])>,
    public_signals: usize,
    commitments: Option<CommitmentKeys<E>>,
    is_oldest_layout: bool,
}

fn parts<E: PairingCurve>(bytes: &[u8]) -> Result<Parts<'_, E>, Refusal> {
    Cursor::read_all(bytes, "key", FORMAT, |key| {
        let first =
            (|| Ok((point(key, "alpha")?, point::<E::G1>(key, "beta in G1")?, point(key, "beta")?)))();
        let (alpha, _, beta) = first.map_err(|refusal: Refusal| {
            let message = format!(
                "{refusal}; is it gnark's verifying key for the Groth16 protocol on the curve {}?",
                E::CURVE
            );
            Refusal { message, ..refusal }
        })?;
        let gamma = point(key, "gamma")?;
        let (_, delta) = (point::<E::G1>(key, "delta in G1")?, point(key, "delta")?);
        let k =
            (0..count(key, E::Fq::BYTES, "K points", MAX_PUBLIC_SIGNALS + 1 + MAX_COMMITMENTS)?).map(|_| {
                let layout = layout::<E::G1>(key);
                Ok((layout, key.take(layout.point_bytes::<E::G1>(), "its K points")?))
            });
        let k = k.collect::<Result<Vec<_>, Refusal>>()?;
        let is_oldest_layout = key.rest.is_empty();
        let commitments = if is_oldest_layout { 0 } else { count(key, 4, "commitments", MAX_COMMITMENTS)? };
        let Some(public_signals) = k.len().checked_sub(1 + commitments) else {
            refuse!(
                Malformed,
                "key",
                "the key has {} K points, too few for {commitments} commitments",
                k.len()
            );
        };
        let commitments =
            if is_oldest_layout { None } else { commitment_keys(key, commitments, public_signals)? };
        let beta_gamma_delta = [beta, gamma, delta];
        Ok(Parts { alpha, beta_gamma_delta, k, public_signals, commitments, is_oldest_layout })
    })
}

/// Whether these bytes are two points of G2 and no more. A list of Pedersen keys is longer by its count.
fn is_one_pedersen_key<E: PairingCurve>(rest: &[u8]) -> bool {
    let read = |key: &mut Cursor| point::<E::G2>(key, "G").and_then(|_| point::<E::G2>(key, "sigma"));
    Cursor::read_all(rest, "key", FORMAT, read).is_ok()
}

fn commitment_keys<E: PairingCurve>(
    key: &mut Cursor,
    commitments: usize,
    public_signals: usize,
) -> Result<Option<CommitmentKeys<E>>, Refusal> {
    let mut hashed = Vec::new();
    for commitment in 0..commitments {
        let wires = (0..count(key, 8, "committed wires", MAX_PUBLIC_SIGNALS + MAX_COMMITMENTS)?).map(|_| {
            // Wire 0 is the constant. The public signals follow, and then the earlier commitments.
            match u64::from_be_bytes(key.array("a committed wire")?) {
                wire @ 1.. if wire <= (public_signals + commitment) as u64 => Ok(wire as usize),
                wire => refuse!(
                    OutOfRange,
                    "key",
                    "commitment {commitment} of the key names wire {wire}, which is out of range"
                ),
            }
        });
        hashed.push(wires.collect::<Result<Vec<_>, Refusal>>()?);
    }
    if is_one_pedersen_key::<E>(key.rest) {
        if commitments > 0 {
            refuse!(
                UnsupportedVersion,
                "key",
                "the key is from gnark 0.9 or 0.10 and has commitments, whose scheme gnark has since changed to \
                 close a flaw; make the key and its proofs again with gnark 0.11 or later"
            );
        }
        key.rest = &[];
        return Ok(None);
    }
    if count(key, 4 * E::Fq::BYTES, "commitment keys", MAX_COMMITMENTS)? != commitments {
        refuse!(
            Malformed,
            "key",
            "the key has {commitments} commitments, but another number of commitment keys"
        );
    }
    let points = (0..commitments).map(|index| {
        Ok((
            point(key, format_args!("G of commitment {index}"))?,
            point(key, format_args!("sigma of commitment {index}"))?,
        ))
    });
    CommitmentKeys::new(hashed, &points.collect::<Result<Vec<_>, Refusal>>()?)
}

pub fn key_info<E: PairingCurve>(bytes: &[u8]) -> Result<KeyInfo, Refusal> {
    Ok(KeyInfo::verifying(System::Groth16, E::CURVE, parts::<E>(bytes)?.public_signals as u32))
}

pub fn read_key<E: PairingCurve>(
    host: &Host,
    bytes: Vec<u8>,
    hashes: NamedHashes,
) -> Result<VerifyingKey<E>> {
    let Parts { alpha, beta_gamma_delta: [beta, gamma, delta], k, commitments, is_oldest_layout, .. } =
        parts::<E>(&bytes)?;
    let ic = k.iter().enumerate().map(|(index, (layout, bytes))| {
        host.cancel.check()?;
        Ok(layout.read(bytes, "key", format_args!("K point {index} of the key"))?)
    });
    let mut key = VerifyingKey::new(alpha, beta, gamma, delta, ic.collect::<Result<_>>()?)?;
    key.commitments = commitments;
    key.gnark = Some(GnarkOptions { hashes, is_oldest_layout });
    key.file = Some(bytes);
    Ok(key)
}

pub fn read_proof<E: PairingCurve>(
    bytes: &[u8],
    expected_commitments: usize,
) -> Result<(Proof<E>, Commitments<E>), Refusal> {
    read_proof_of::<E, _>(System::Groth16, bytes, |proof| {
        let (a, b, c) = (point(proof, "Ar")?, point(proof, "Bs")?, point(proof, "Krs")?);
        if proof.rest.is_empty() && expected_commitments == 0 {
            return Ok((Proof { a, b, c }, Commitments::default()));
        }
        let points = commitments(proof, expected_commitments)?;
        Ok((
            Proof { a, b, c },
            Commitments { points, knowledge: point(proof, "the commitments' proof of knowledge")? },
        ))
    })
}
