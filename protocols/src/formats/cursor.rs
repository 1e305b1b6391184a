//! Reading a small binary file from its start to its end.

use std::fmt::Display;

use proverd_algebra::{Group, Point, PrimeLimbs};

use super::FileKind;
use crate::{
    Refusal,
    error::refuse,
    limits::MAX_PUBLIC_SIGNALS,
    points::{Layout, scalar_out_of_range},
};

type Result<T> = std::result::Result<T, Refusal>;

/// A position in a file that is in memory. Each `name` is what a refusal calls the part being read.
pub(super) struct Cursor<'a> {
    /// The bytes that have not been read.
    pub rest: &'a [u8],
    /// What a refusal calls the file.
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
        let result = read(&mut cursor).and_then(|value| cursor.require_end().map(|()| value));
        result.map_err(|refusal| match FileKind::unless_binary(bytes) {
            Some(kind) => kind.instead_of(input, format),
            None => refusal,
        })
    }

    fn require_end(&self) -> Result<()> {
        let Self { rest, input } = *self;
        if !rest.is_empty() {
            let left = rest.len();
            refuse!(
                Malformed,
                input,
                "the {input} has {left} bytes after its end; is it for another curve or protocol?"
            );
        }
        Ok(())
    }

    /// Takes the next `len` bytes.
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

    /// Takes the next `N` bytes.
    pub fn array<const N: usize>(&mut self, name: impl Display) -> Result<[u8; N]> {
        let mut array = [0; N];
        array.copy_from_slice(self.take(N, name)?);
        Ok(array)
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

    /// Reads a point of the subgroup.
    pub fn point<G: Group>(&mut self, layout: Layout, name: impl Display) -> Result<Point<G>> {
        let bytes = self.take(layout.point_bytes::<G>(), &name)?;
        layout.read(bytes, self.input, format_args!("{name} of the {}", self.input))
    }

    /// Reads a big-endian scalar.
    pub fn scalar<F: PrimeLimbs>(&mut self, name: impl Display) -> Result<F> {
        let input = self.input;
        let bytes = self.take(F::BYTES, &name)?;
        F::from_be(bytes).ok_or_else(|| scalar_out_of_range(input, format_args!("{name} of the {input}")))
    }

    /// Reads `count` scalars with `decode`, which gives `None` for one that is out of range.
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
