//! The points, counts and lists that gnark's files are made of.

use std::fmt::Display;

use proverd_algebra::{Group, Point};

use crate::{Refusal, error::refuse, formats::cursor::Cursor, limits::MAX_COMMITMENTS, points::Layout};

/// What a file should be, in the refusal of one that is not.
pub(super) const FORMAT: &str = "in gnark's binary form";

/// The length of a scalar, on every curve.
pub(super) const SCALAR_BYTES: usize = 32;

/// From gnark 0.15 on, a PLONK key starts with this where it had its size, and then with the version of its
/// layout.
pub(super) const VERSION_MARKER: u64 = 0;

/// The layout of the next point, whose first byte says whether it is compressed.
pub(super) fn layout<G: Group>(cursor: &Cursor) -> Layout {
    Layout::of_gnark::<G>(cursor.rest.first().copied().unwrap_or(0))
}

/// Reads a point of the subgroup.
pub(super) fn point<G: Group>(cursor: &mut Cursor, name: impl Display) -> Result<Point<G>, Refusal> {
    cursor.point(layout::<G>(cursor), name)
}

/// Reads the length of a list whose items have at least `item_bytes` each. Refuses one that the file is too
/// short for, or that is over the limit.
pub(super) fn count(
    cursor: &mut Cursor,
    item_bytes: usize,
    name: &str,
    limit: u32,
) -> Result<usize, Refusal> {
    let count = u32::from_be_bytes(cursor.array(format_args!("the count of {name}"))?);
    cursor.backed(count.into(), item_bytes, name)?;
    if count > limit {
        refuse!(LimitExceeded, cursor.input, "the {} has {count} {name}; the limit is {limit}", cursor.input);
    }
    Ok(count as usize)
}

/// Reads the list of a proof's commitments, which must be as many as its key has.
pub(super) fn commitments<G: Group>(proof: &mut Cursor, expected: usize) -> Result<Vec<Point<G>>, Refusal> {
    let given = count(proof, Layout::ZCASH.point_bytes::<G>(), "commitments", MAX_COMMITMENTS)?;
    // The count is checked before the points are decoded, which is slow.
    if given != expected {
        refuse!(Malformed, "proof", "the key has {expected} commitments but the proof has {given}");
    }
    (0..given).map(|index| point(proof, format_args!("commitment {index}"))).collect()
}
