//! Public witnesses: the counts of public, secret and all values, and then the values.

use proverd_algebra::{PairingCurve, PrimeLimbs};

use super::values::{FORMAT, SCALAR_BYTES};
use crate::{Refusal, error::refuse, formats::cursor::Cursor};

/// Reads the public signals. Refuses a witness that has secret values too.
pub fn read_public<E: PairingCurve>(bytes: &[u8]) -> Result<Vec<E::Fr>, Refusal> {
    Cursor::read_all(bytes, "public", FORMAT, |file| {
        let public = u32::from_be_bytes(file.array("its counts")?);
        let secret = u32::from_be_bytes(file.array("its counts")?);
        let total = u32::from_be_bytes(file.array("its counts")?);
        file.backed(total.into(), SCALAR_BYTES, "values")?;
        if secret > 0 {
            refuse!(
                WrongFileKind,
                "public",
                "the public file is a whole witness, with {secret} secret values; write `witness.Public()` instead"
            );
        }
        if public != total {
            refuse!(Malformed, "public", "the public file claims {public} public values, but {total} in all");
        }
        file.public_signals(total.into(), PrimeLimbs::from_be)
    })
}

/// Writes a public witness, from big-endian values.
pub fn write_public(values: &[[u8; 32]]) -> Vec<u8> {
    let count = values.len() as u32;
    let counts = [count, 0, count].map(u32::to_be_bytes);
    [counts.as_flattened(), values.as_flattened()].concat()
}
