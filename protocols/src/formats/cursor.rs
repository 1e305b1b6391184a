//! Reading a small binary file from its start to its end.

use std::fmt::Display;

use proverd_algebra::{Group, Point, PrimeLimbs};

use super::{
    FileKind,
    points::{Layout, scalar_out_of_range},
};
use crate::{Refusal, error::refuse, limits::MAX_PUBLIC_SIGNALS};

type Result<T> = std::result::Result<T, Refusal>;

pub(super) struct Cursor<'a> {
    pub rest: &'a [u8],
    pub input: &'static str,
}

impl<'a> Cursor<'a> {
    /// Reads all of `bytes`. If that fails and they are plainly another kind of file, the refusal says so.
    pub fn read_all<T>(
        bytes: &'a [u8],
        input: &'static str,
        format: &str,
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let mut cursor = Self { rest: bytes, input };
        let result = read(&mut cursor).and_then(|value| match cursor.rest.len() {
            0 => Ok(value),
            left => refuse!(
                Malformed,
                input,
                "the {input} has {left} bytes after its end; is it for another curve or protocol?"
            ),
        });
        result.map_err(|refusal| {
            FileKind::unless_binary(bytes).map_or(refusal, |kind| kind.instead_of(input, format))
        })
    }

    pub fn take(&mut self, len: usize, name: impl Display) -> Result<&'a [u8]> {
        let Some(taken) = self.rest.split_off(..len) else {
            refuse!(
                Truncated,
                self.input,
                "the {} is truncated, or for another curve: it ends inside {name}",
                self.input
            );
        };
        Ok(taken)
    }

    pub fn array<const N: usize>(&mut self, name: impl Display) -> Result<[u8; N]> {
        Ok(self.take(N, name)?.first_chunk().copied().unwrap_or([0; N]))
    }

    /// Refuses a count whose items, at their smallest, are not all there.
    pub fn backed(&self, count: u64, item_bytes: usize, name: &str) -> Result<usize> {
        if count > (self.rest.len() / item_bytes) as u64 {
            refuse!(
                Truncated,
                self.input,
                "the {} is truncated: it is too short for its {count} {name}",
                self.input
            );
        }
        Ok(count as usize)
    }

    pub fn point<G: Group>(&mut self, layout: Layout, name: impl Display) -> Result<Point<G>> {
        let bytes = self.take(layout.point_bytes::<G>(), &name)?;
        layout.read(bytes, self.input, format_args!("{name} of the {}", self.input))
    }

    /// A big-endian one.
    pub fn scalar<F: PrimeLimbs>(&mut self, name: impl Display) -> Result<F> {
        let (input, bytes) = (self.input, self.take(F::BYTES, &name)?);
        F::from_be(bytes).ok_or_else(|| scalar_out_of_range(input, format_args!("{name} of the {input}")))
    }

    pub fn public_signals<F: PrimeLimbs>(
        &mut self,
        count: u64,
        decode: fn(&[u8]) -> Option<F>,
    ) -> Result<Vec<F>> {
        let count = self.backed(count, F::BYTES, "values")?;
        if count > MAX_PUBLIC_SIGNALS as usize {
            refuse!(
                LimitExceeded,
                self.input,
                "there are {count} public signals; the limit is {MAX_PUBLIC_SIGNALS}"
            );
        }
        let values = self.take(count * F::BYTES, "its values")?.chunks(F::BYTES).enumerate();
        let refused = |index| scalar_out_of_range(self.input, format_args!("public value {index}"));
        values.map(|(index, bytes)| decode(bytes).ok_or_else(|| refused(index))).collect()
    }
}
