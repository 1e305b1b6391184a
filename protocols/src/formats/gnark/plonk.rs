//! The verifying keys and proofs of PLONK.

use ark_ff::{Field, One};
use proverd_algebra::{Curve, PairingCurve, PrimeLimbs};

use super::{
    detect::read_proof_of,
    values::{FORMAT, SCALAR_BYTES, VERSION_MARKER, commitments, count, point},
};
use crate::{
    Refusal, System,
    error::{refusal, refuse},
    formats::{cursor::Cursor, named::read_each},
    limits::{MAX_COMMITMENTS, MAX_PUBLIC_SIGNALS},
    plonk::{GnarkKey, GnarkProof, KeyParts, Proof, VerifyingKey},
};

/// The number of values at ξ in a proof with no commitments.
const CLAIMED_VALUES: usize = 6;

/// The newest version of the layout of a key.
const KEY_VERSION: u64 = 1;

/// The length of a row's number.
const ROW_BYTES: usize = 8;

/// The length of the Miller lines of a key's two G2 points. They are never read: they follow from the
/// points, and nothing vouches for them. Each step has two lines of two elements of Fq2.
fn line_bytes(curve: Curve) -> usize {
    let steps = if curve == Curve::Bn254 { 66 } else { 63 };
    2 * steps * 2 * 4 * curve.coordinate_bytes()
}

/// Reads a key's number of rows, and the version that may come before it.
fn rows(key: &mut Cursor) -> Result<u64, Refusal> {
    let first_word = u64::from_be_bytes(key.array("its size")?);
    if first_word != VERSION_MARKER {
        return Ok(first_word);
    }
    let version = u64::from_be_bytes(key.array("its version")?);
    if version != KEY_VERSION {
        refuse!(
            UnsupportedVersion,
            "key",
            "the key has version {version} of gnark's layout for PLONK; the newest known is {KEY_VERSION}, of gnark 0.16"
        );
    }
    Ok(u64::from_be_bytes(key.array("its size")?))
}

/// The refusal of a key of gnark 0.9 or earlier. That PLONK has another equation, and its keys end without
/// lines.
fn from_old_gnark(version: &str) -> Refusal {
    refusal!(
        UnsupportedVersion,
        "key",
        "the key is a PLONK key of gnark {version}, whose proofs have another form; make it again with gnark 0.10 or later"
    )
}

/// Whether a key of gnark 0.8 follows its count of public signals with these bytes: eight compressed points,
/// perhaps after a coset shift.
fn is_end_of_oldest_key<E: PairingCurve>(rest: &[u8]) -> bool {
    let points = 8 * E::Fq::BYTES;
    rest.len() == points || rest.len() == E::Fr::BYTES + points
}

/// Reads a key up to its lines.
fn parts<E: PairingCurve>(key: &mut Cursor) -> Result<KeyParts<E>, Refusal> {
    let rows = rows(key)?;
    let inverse: E::Fr = key.scalar("the inverse of its size")?;
    let omega = key.scalar("its root of unity")?;
    if !rows.is_power_of_two() {
        refuse!(OutOfRange, "key", "the key's size {rows} is out of range: it is not a power of two");
    }
    if !(inverse * E::Fr::from(rows)).is_one() {
        refuse!(
            CurveMismatch,
            "key",
            "the key is not for the curve {}: the inverse of its size is wrong",
            E::CURVE
        );
    }
    let public_signals = u64::from_be_bytes(key.array("its count of public signals")?);
    if public_signals > MAX_PUBLIC_SIGNALS.into() {
        refuse!(
            LimitExceeded,
            "key",
            "the key has {public_signals} public signals; the limit is {MAX_PUBLIC_SIGNALS}"
        );
    }
    if is_end_of_oldest_key::<E>(key.rest) {
        return Err(from_old_gnark("0.8 or earlier"));
    }
    let shift: E::Fr = key.scalar("its coset shift")?;
    let [s1, s2, s3, ql, qr, qm, qo, qk] =
        read_each(["S1", "S2", "S3", "Ql", "Qr", "Qm", "Qo", "Qk"], |name| point(key, name))?;
    let mut commitment_selectors = Vec::new();
    for index in 0..count(key, E::Fq::BYTES, "commitments", MAX_COMMITMENTS)? {
        commitment_selectors.push(point(key, format_args!("Qcp {index}"))?);
    }
    Ok(KeyParts {
        rows,
        omega,
        public_signals: public_signals as u32,
        shifts: [shift, shift.square()],
        polynomials: [qm, ql, qr, qo, qk, s1, s2, s3],
        commitment_selectors,
        g: point(key, "the generator of G1")?,
        h: point(key, "the generator of G2")?,
        tau_h: point(key, "tau in G2")?,
    })
}

/// Reads the rest of a key: for each commitment, the point of the domain at which its hash stands.
fn commitment_rows<E: PairingCurve>(key: &mut Cursor, parts: &KeyParts<E>) -> Result<Vec<E::Fr>, Refusal> {
    let commitments = parts.commitment_selectors.len();
    let after_count = key.rest.strip_prefix(&(commitments as u32).to_be_bytes());
    let has_no_lines = after_count.is_some_and(|rows| rows.len() == ROW_BYTES * commitments);
    if has_no_lines {
        return Err(from_old_gnark("0.9"));
    }
    key.take(line_bytes(E::CURVE), "its lines")?;
    if count(key, ROW_BYTES, "rows of commitments", MAX_COMMITMENTS)? != commitments {
        refuse!(
            Malformed,
            "key",
            "the key has {commitments} commitments, but another number of rows for them"
        );
    }
    let mut points = Vec::new();
    for index in 0..commitments {
        // The file counts from the first row after those of the public signals.
        let constraint = u64::from_be_bytes(key.array("a commitment's row")?);
        let row = constraint.saturating_add(parts.public_signals.into());
        if row >= parts.rows {
            refuse!(
                OutOfRange,
                "key",
                "commitment {index} of the key names row {row}, which is out of range"
            );
        }
        points.push(parts.omega.pow([row]));
    }
    Ok(points)
}

/// Reads and checks a verifying key.
pub(crate) fn read_key<E: PairingCurve>(file: &[u8]) -> Result<GnarkKey<E>, Refusal> {
    let (parts, commitment_rows) = Cursor::read_all(file, "key", FORMAT, |key| {
        let parts = parts::<E>(key)?;
        let rows = commitment_rows(key, &parts)?;
        Ok((parts, rows))
    })?;
    Ok(GnarkKey { key: VerifyingKey::new(parts)?, commitment_rows })
}

/// Reads a proof with the `expected` number of commitments, and checks that its points are in the subgroup.
pub(crate) fn read_proof<E: PairingCurve>(bytes: &[u8], expected: usize) -> Result<GnarkProof<E>, Refusal> {
    read_proof_of::<E, _>(System::Plonk, bytes, |file| {
        let [a, b, c, z, t1, t2, t3, w] =
            read_each(["L", "R", "O", "Z", "H0", "H1", "H2", "the batch opening"], |name| point(file, name))?;
        let given = count(file, SCALAR_BYTES, "claimed values", MAX_COMMITMENTS + CLAIMED_VALUES as u32)?;
        if given != CLAIMED_VALUES + expected {
            refuse!(
                Malformed,
                "proof",
                "the key has {expected} commitments, so the proof should have {} claimed values, but it has {given}",
                CLAIMED_VALUES + expected
            );
        }
        let values = (0..given).map(|index| file.scalar(format_args!("claimed value {index}")));
        let mut values = values.collect::<Result<Vec<E::Fr>, _>>()?;
        let w_next = point(file, "the shifted opening")?;
        let z_next = file.scalar("the shifted value of Z")?;
        let evaluations = [values[1], values[2], values[3], values[4], values[5], z_next];
        Ok(GnarkProof {
            proof: Proof { points: [a, b, c, z, t1, t2, t3, w, w_next], evaluations },
            linearised_value: Some(values[0]),
            commitments: commitments(file, expected)?,
            selector_values: values.split_off(CLAIMED_VALUES),
        })
    })
}
