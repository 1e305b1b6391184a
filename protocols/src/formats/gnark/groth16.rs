//! The verifying keys and proofs of Groth16.

use proverd_algebra::{G1, G2, PairingCurve, PrimeLimbs};

use super::{FORMAT, commitments, count, layout, point, read_proof_of};
use crate::{
    Host, KeyInfo, Refusal, Result, System,
    error::refuse,
    formats::{cursor::Cursor, points::Layout},
    groth16::{CommitmentKeys, Commitments, Proof, VerifyingKey},
    limits::{MAX_COMMITMENTS, MAX_PUBLIC_SIGNALS},
};

/// A verifying key whose list K is still to be decoded.
struct Parts<'a, E: PairingCurve> {
    alpha: G1<E>,
    beta_gamma_delta: [G2<E>; 3],
    k: Vec<(Layout, &'a [u8])>,
    public_signals: usize,
    commitments: Option<CommitmentKeys<E>>,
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
        let commitments = count(key, 4, "commitments", MAX_COMMITMENTS)?;
        let Some(public_signals) = k.len().checked_sub(1 + commitments) else {
            refuse!(
                Malformed,
                "key",
                "the key has {} K points, too few for {commitments} commitments",
                k.len()
            );
        };
        let commitments = commitment_keys(key, commitments, public_signals)?;
        Ok(Parts { alpha, beta_gamma_delta: [beta, gamma, delta], k, public_signals, commitments })
    })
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

pub fn read_key<E: PairingCurve>(host: &Host, bytes: Vec<u8>) -> Result<VerifyingKey<E>> {
    let Parts { alpha, beta_gamma_delta: [beta, gamma, delta], k, commitments, .. } = parts::<E>(&bytes)?;
    let ic = k.iter().enumerate().map(|(index, (layout, bytes))| {
        host.cancel.check()?;
        Ok(layout.read(bytes, "key", format_args!("K point {index} of the key"))?)
    });
    let mut key = VerifyingKey::new(alpha, beta, gamma, delta, ic.collect::<Result<_>>()?)?;
    (key.commitments, key.file) = (commitments, Some(bytes));
    Ok(key)
}

pub fn read_proof<E: PairingCurve>(
    bytes: &[u8],
    expected_commitments: usize,
) -> Result<(Proof<E>, Commitments<E>), Refusal> {
    read_proof_of::<E, _>(System::Groth16, bytes, |proof| {
        let (a, b, c) = (point(proof, "Ar")?, point(proof, "Bs")?, point(proof, "Krs")?);
        let points = commitments(proof, expected_commitments)?;
        Ok((
            Proof { a, b, c },
            Commitments { points, knowledge: point(proof, "the commitments' proof of knowledge")? },
        ))
    })
}
