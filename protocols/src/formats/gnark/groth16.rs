//! The verifying keys and proofs of Groth16. The versions of gnark differ in what follows a key's list K:
//!
//! | gnark | After K |
//! |---|---|
//! | Up to 0.8 | Nothing, and a proof ends after its three points |
//! | 0.9 and 0.10 | The committed wires, and one Pedersen key, even if there is no commitment |
//! | From 0.11 | The committed wires, and a list with a Pedersen key for each commitment |

use proverd_algebra::{G1, G2, PairingCurve, PrimeLimbs};

use super::{
    detect::read_proof_of,
    values::{FORMAT, commitments, count, layout, point},
};
use crate::{
    Host, Refusal, Result, System,
    error::refuse,
    formats::cursor::Cursor,
    groth16::{CommitmentKeys, Commitments, Proof, VerifyingKey},
    limits::{MAX_COMMITMENTS, MAX_PUBLIC_SIGNALS},
    points::Layout,
};

/// The length of the count with which a list starts.
const COUNT_BYTES: usize = 4;
/// The length of a wire's number.
const WIRE_BYTES: usize = 8;

/// A verifying key that has been checked but for its list K, which is still to be decoded.
pub(crate) struct KeyFile<'a, E: PairingCurve> {
    pub public_signals: usize,
    /// Whether gnark 0.8 or earlier wrote the key, which then does not say whether it has a commitment.
    pub is_oldest_layout: bool,
    alpha: G1<E>,
    beta: G2<E>,
    gamma: G2<E>,
    delta: G2<E>,
    k: Vec<(Layout, &'a [u8])>,
    commitments: Option<CommitmentKeys<E>>,
}

impl<'a, E: PairingCurve> KeyFile<'a, E> {
    /// Reads the whole file.
    pub fn open(bytes: &'a [u8]) -> Result<Self, Refusal> {
        Cursor::read_all(bytes, "key", FORMAT, Self::read)
    }

    fn read(key: &mut Cursor<'a>) -> Result<Self, Refusal> {
        let (alpha, beta) = alpha_and_beta::<E>(key).map_err(with_doubt_of_format::<E>)?;
        let gamma = point(key, "gamma")?;
        let _delta_in_g1 = point::<E::G1>(key, "delta in G1")?;
        let delta = point(key, "delta")?;

        let k_count = count(key, E::Fq::BYTES, "K points", MAX_PUBLIC_SIGNALS + 1 + MAX_COMMITMENTS)?;
        let mut k = Vec::with_capacity(k_count);
        for _ in 0..k_count {
            let layout = layout::<E::G1>(key);
            k.push((layout, key.take(layout.point_bytes::<E::G1>(), "its K points")?));
        }

        let is_oldest_layout = key.rest.is_empty();
        let commitments =
            if is_oldest_layout { 0 } else { count(key, COUNT_BYTES, "commitments", MAX_COMMITMENTS)? };
        let Some(public_signals) = k_count.checked_sub(1 + commitments) else {
            refuse!(
                Malformed,
                "key",
                "the key has {k_count} K points, too few for {commitments} commitments"
            );
        };
        let commitments =
            if is_oldest_layout { None } else { commitment_keys(key, commitments, public_signals)? };
        Ok(Self { public_signals, is_oldest_layout, alpha, beta, gamma, delta, k, commitments })
    }

    /// Decodes the list K.
    pub fn into_verifying_key(self, host: &Host) -> Result<VerifyingKey<E>> {
        let mut ic = Vec::with_capacity(self.k.len());
        for (index, (layout, bytes)) in self.k.iter().enumerate() {
            host.cancel.check()?;
            ic.push(layout.read(bytes, "key", format_args!("K point {index} of the key"))?);
        }
        let mut key = VerifyingKey::new(self.alpha, self.beta, self.gamma, self.delta, ic)?;
        key.commitments = self.commitments;
        Ok(key)
    }
}

/// Reads the first three points of a key, and keeps the two that verifying needs.
fn alpha_and_beta<E: PairingCurve>(key: &mut Cursor) -> Result<(G1<E>, G2<E>), Refusal> {
    let alpha = point(key, "alpha")?;
    let _beta_in_g1 = point::<E::G1>(key, "beta in G1")?;
    let beta = point(key, "beta")?;
    Ok((alpha, beta))
}

/// Adds to the refusal of a key's first points that the file may be something else altogether.
fn with_doubt_of_format<E: PairingCurve>(refusal: Refusal) -> Refusal {
    let message =
        format!("{refusal}; is it gnark's verifying key for the Groth16 protocol on the curve {}?", E::CURVE);
    Refusal { message, ..refusal }
}

/// Whether these bytes are two points of G2 and no more. A list of Pedersen keys is longer by its count.
fn is_one_pedersen_key<E: PairingCurve>(rest: &[u8]) -> bool {
    let read = |key: &mut Cursor| {
        let _generator = point::<E::G2>(key, "G")?;
        point::<E::G2>(key, "sigma")
    };
    Cursor::read_all(rest, "key", FORMAT, read).is_ok()
}

/// Reads the earlier wires that are hashed with one commitment.
fn hashed_wires(key: &mut Cursor, commitment: usize, public_signals: usize) -> Result<Vec<usize>, Refusal> {
    // Wire 0 is the constant. The public signals follow, and then the earlier commitments.
    let allowed = 1..=(public_signals + commitment) as u64;
    let len = count(key, WIRE_BYTES, "committed wires", MAX_PUBLIC_SIGNALS + MAX_COMMITMENTS)?;
    let mut wires = Vec::with_capacity(len);
    for _ in 0..len {
        let wire = u64::from_be_bytes(key.array("a committed wire")?);
        if !allowed.contains(&wire) {
            refuse!(
                OutOfRange,
                "key",
                "commitment {commitment} of the key names wire {wire}, which is out of range"
            );
        }
        wires.push(wire as usize);
    }
    Ok(wires)
}

/// Reads all that follows the count of commitments.
fn commitment_keys<E: PairingCurve>(
    key: &mut Cursor,
    commitments: usize,
    public_signals: usize,
) -> Result<Option<CommitmentKeys<E>>, Refusal> {
    let mut wires = Vec::new();
    for commitment in 0..commitments {
        wires.push(hashed_wires(key, commitment, public_signals)?);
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
    let mut points = Vec::new();
    for index in 0..commitments {
        let generator = point(key, format_args!("G of commitment {index}"))?;
        let minus_sigma = point(key, format_args!("sigma of commitment {index}"))?;
        points.push((generator, minus_sigma));
    }
    CommitmentKeys::new(wires, &points)
}

/// Reads a proof and its commitments, and checks that their points are in their subgroups.
pub fn read_proof<E: PairingCurve>(
    bytes: &[u8],
    expected_commitments: usize,
) -> Result<(Proof<E>, Commitments<E>), Refusal> {
    read_proof_of::<E, _>(System::Groth16, bytes, |file| {
        let proof = Proof { a: point(file, "Ar")?, b: point(file, "Bs")?, c: point(file, "Krs")? };
        if file.rest.is_empty() && expected_commitments == 0 {
            return Ok((proof, Commitments::default()));
        }
        let points = commitments(file, expected_commitments)?;
        let knowledge = point(file, "the commitments' proof of knowledge")?;
        Ok((proof, Commitments { points, knowledge }))
    })
}
