//! The verifying keys and proofs of Groth16. The versions of gnark differ in what follows a key's list K:
//!
//! | gnark | After K |
//! |---|---|
//! | Up to 0.8 | Nothing, and a proof ends after its three points |
//! | 0.9 and 0.10 | The committed wires, and one Pedersen key, even if there is no commitment |
//! | From 0.11 | The committed wires, and a list with a Pedersen key for each commitment |
//!
//! A proving key may follow the verifying key in its file. `proving_key` reads that.

use proverd_algebra::{G1, G2, PairingCurve, PrimeLimbs};

use super::{
    detect::read_proof_of,
    domain::starts_as_proving_key,
    public::write_public,
    values::{FORMAT, commitments, count, layout, point},
};
use crate::{
    BinaryProof, Host, Refusal, Result, System,
    error::{refusal, refuse},
    formats::{FileKind, cursor::Cursor},
    groth16::{CommitmentKeys, Commitments, Proof, VerifyingKey},
    limits::{MAX_COMMITMENTS, MAX_PUBLIC_SIGNALS},
    points::{Layout, big_endian},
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
    /// Its length. A proving key follows it if the file is longer.
    pub len: usize,
    pub(super) alpha: G1<E>,
    pub(super) beta: G2<E>,
    gamma: G2<E>,
    pub(super) delta: G2<E>,
    k: Vec<(Layout, &'a [u8])>,
    commitments: Option<CommitmentKeys<E>>,
}

impl<'a, E: PairingCurve> KeyFile<'a, E> {
    /// Reads a whole file, or the start of one that goes on with a proving key.
    pub fn open(bytes: &'a [u8]) -> Result<Self, Refusal> {
        Cursor::read_all(bytes, "key", FORMAT, Self::read)
    }

    fn read(key: &mut Cursor<'a>) -> Result<Self, Refusal> {
        let file_len = key.rest.len();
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

        let is_oldest_layout = is_at_end(key);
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
        let len = file_len - key.rest.len();
        if !is_at_end(key) {
            return Err(unknown_tail(key.rest));
        }
        key.rest = &[];
        Ok(Self { public_signals, is_oldest_layout, len, alpha, beta, gamma, delta, k, commitments })
    }

    /// The number of commitments in each proof.
    pub fn commitment_count(&self) -> usize {
        self.commitments.as_ref().map_or(0, CommitmentKeys::count)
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

/// Whether a verifying key ends here.
fn is_at_end(key: &Cursor) -> bool {
    key.rest.is_empty() || starts_as_proving_key(key.rest)
}

/// The refusal of bytes after a verifying key that are no proving key.
fn unknown_tail(rest: &[u8]) -> Refusal {
    let wanted = "a Groth16 proving key of gnark's on bn254, bls12-381 or bls12-377";
    match FileKind::unless_binary(rest) {
        Some(kind) if kind != FileKind::UNKNOWN && kind != FileKind::Empty => {
            let named = kind.instead_of("proving key", wanted);
            Refusal { input: "key", ..named }
        }
        _ => refusal!(
            Malformed,
            "key",
            "the verifying key has bytes after its end that are not {wanted}; is a file cut short, or for another \
             curve or protocol?"
        ),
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

/// What follows two points of G2, if the key ends with them. A list of Pedersen keys is longer by its count.
fn after_one_pedersen_key<E: PairingCurve>(rest: &[u8]) -> Option<&[u8]> {
    let mut key = Cursor { rest, input: "key" };
    let _generator = point::<E::G2>(&mut key, "G").ok()?;
    let _sigma = point::<E::G2>(&mut key, "sigma").ok()?;
    is_at_end(&key).then_some(key.rest)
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
    if let Some(rest) = after_one_pedersen_key::<E>(key.rest) {
        if commitments > 0 {
            refuse!(
                UnsupportedVersion,
                "key",
                "the key is from gnark 0.9 or 0.10 and has commitments, whose scheme gnark has since changed to \
                 close a flaw; make the key and its proofs again with gnark 0.11 or later"
            );
        }
        key.rest = rest;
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

/// Writes a proof as `WriteTo` does, and its public signals as a public witness.
pub(crate) fn write_proof<E: PairingCurve>(
    proof: &Proof<E>,
    commitments: &Commitments<E>,
    public: &[E::Fr],
) -> BinaryProof {
    let layout = Layout::FlagsFirst { compressed: true };
    let mut bytes = [layout.write(&proof.a), layout.write(&proof.b), layout.write(&proof.c)].concat();
    bytes.extend((commitments.points.len() as u32).to_be_bytes());
    for point in commitments.points.iter().chain([&commitments.knowledge]) {
        bytes.extend(layout.write(point));
    }
    let to_word = |value| big_endian(value).try_into().expect("a scalar has 32 bytes on every curve");
    BinaryProof { proof: bytes, public: write_public(&Vec::from_iter(public.iter().map(to_word))) }
}
