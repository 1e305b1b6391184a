//! The container of `.zkey`, `.wtns` and `.r1cs` files: a magic word, a version, a count, and then
//! sections that each have an id and a length. All integers are little-endian.

use std::io::{self, Write};

use ark_ff::{BigInteger, PrimeField};
use proverd_algebra::{Curve, PairingCurve, with_curve};

use super::FileKind;
use crate::{
    Host, Result, Source,
    error::{refusal, refuse},
    limits::MAX_SECTIONS,
};

pub(super) struct Container {
    pub kind: FileKind,
    pub magic: &'static str,
    pub input: &'static str,
    pub version: u32,
}

pub(super) struct Sections<'a>(Vec<Section<'a>>, &'static str);

#[derive(Clone, Copy)]
pub(crate) struct Section<'a> {
    source: &'a dyn Source,
    input: &'static str,
    id: u32,
    start: u64,
    pub len: u64,
}

impl Container {
    /// Finds the sections, and checks that the file holds all of each.
    pub fn open<'a>(&self, source: &'a dyn Source) -> Result<Sections<'a>> {
        let (input, size) = (self.input, source.size());
        let kind = FileKind::of(source)?;
        if kind != self.kind {
            return Err(kind.instead_of(input, &format!("a .{} file", self.magic)).into());
        }
        let twelve_bytes = |offset: u64| -> Result<(u32, u64)> {
            if size - offset < 12 {
                refuse!(
                    Truncated,
                    input,
                    "the {input} file is truncated: it ends in a header, after {size} bytes"
                );
            }
            let mut bytes = [0; 16];
            source.read_at(offset, &mut bytes[..12])?;
            let header = u128::from_le_bytes(bytes);
            Ok((header as u32, (header >> 32) as u64))
        };
        let (_, rest) = twelve_bytes(0)?;
        let (version, count) = (rest as u32, (rest >> 32) as u32);
        if version == 0 || version > self.version {
            refuse!(
                Malformed,
                input,
                "the {input} file has format version {version}; the newest known is {}",
                self.version
            );
        }
        if count > MAX_SECTIONS {
            refuse!(
                LimitExceeded,
                input,
                "the {input} file claims {count} sections; the limit is {MAX_SECTIONS}"
            );
        }
        let (mut sections, mut offset) = (Vec::new(), 12);
        for _ in 0..count {
            // circom 2.0.8 counts an r1cs's two sections for custom gates even when it writes neither.
            if (self.kind, count, sections.len(), offset) == (FileKind::R1cs, 5, 3, size) {
                break;
            }
            let (id, len) = twelve_bytes(offset)?;
            let (start, left) = (offset + 12, size - offset - 12);
            if len > left {
                refuse!(
                    Truncated,
                    input,
                    "the {input} file is truncated: section {id} claims {len} bytes but {left} are left; copy it again"
                );
            }
            sections.push(Section { source, input, id, start, len });
            offset = start + len;
        }
        Ok(Sections(sections, input))
    }

    pub fn write_start(&self, out: &mut dyn Write, sections: u32) -> io::Result<()> {
        out.write_all(&[self.magic.as_bytes(), &self.version.to_le_bytes(), &sections.to_le_bytes()].concat())
    }
}

pub(super) fn write_section_start(out: &mut dyn Write, id: u32, len: u64) -> io::Result<()> {
    out.write_all(&[&id.to_le_bytes()[..], &len.to_le_bytes()].concat())
}

pub(super) fn write_section(out: &mut dyn Write, id: u32, body: &[u8]) -> io::Result<()> {
    write_section_start(out, id, body.len() as u64)?;
    out.write_all(body)
}

/// A field as headers give it: the size of an element, then the modulus.
pub(super) fn field_bytes<F: PrimeField>() -> Vec<u8> {
    let modulus = F::MODULUS.to_bytes_le();
    [&(modulus.len() as u32).to_le_bytes()[..], &modulus].concat()
}

impl<'a> Sections<'a> {
    pub fn has(&self, id: u32) -> bool {
        self.0.iter().any(|section| section.id == id)
    }

    pub fn get(&self, id: u32, name: &str) -> Result<Section<'a>> {
        let (mut found, input) = (self.0.iter().filter(|section| section.id == id), self.1);
        match (found.next(), found.next()) {
            (Some(section), None) => Ok(*section),
            (None, _) => refuse!(Malformed, input, "the {input} file lacks section {id} ({name})"),
            _ => refuse!(Malformed, input, "the {input} file has section {id} ({name}) twice"),
        }
    }

    pub fn sized(&self, id: u32, name: &str, len: u64) -> Result<Section<'a>> {
        let (section, input) = (self.get(id, name)?, self.1);
        if section.len != len {
            let found = section.len;
            refuse!(
                Malformed,
                input,
                "section {id} ({name}) of the {input} file has {found} bytes; its header implies {len}"
            );
        }
        Ok(section)
    }
}

impl<'a> Section<'a> {
    /// A part of a file that has no such container.
    pub fn at(source: &'a dyn Source, input: &'static str, start: u64, len: u64) -> Self {
        Self { source, input, id: 0, start, len }
    }

    /// `len` of its bytes, after the first `skip`.
    pub fn part(self, skip: u64, len: u64) -> Self {
        assert!(skip + len <= self.len, "the part is out of bounds");
        Self { start: self.start + skip, len, ..self }
    }

    pub fn reader(self) -> Reader<'a> {
        Reader { rest: self, buffer: Vec::new(), taken: 0 }
    }

    /// Decodes a section that is an array of `values.len()` records, on all cores.
    pub fn decode_into<T: Send>(
        &self,
        host: &Host,
        values: &mut [T],
        decode: impl Fn(usize, &[u8]) -> Result<T> + Sync,
    ) -> Result<()> {
        const RECORDS_PER_READ: usize = 4096;
        let Some(record) = (self.len as usize).checked_div(values.len()) else { return Ok(()) };
        let results = host.cores.map_chunks(&host.cancel, values, |first, values| {
            let mut buffer = vec![0; values.len().min(RECORDS_PER_READ) * record];
            for (values, first) in
                values.chunks_mut(RECORDS_PER_READ).zip((first..).step_by(RECORDS_PER_READ))
            {
                host.cancel.check()?;
                let bytes = &mut buffer[..values.len() * record];
                self.source.read_at(self.start + first as u64 * record as u64, bytes)?;
                for (i, (value, bytes)) in values.iter_mut().zip(bytes.chunks_exact(record)).enumerate() {
                    *value = decode(first + i, bytes)?;
                }
            }
            Ok(())
        })?;
        results.into_iter().collect()
    }
}

/// Reads a section from its start to its end.
pub(crate) struct Reader<'a> {
    rest: Section<'a>,
    buffer: Vec<u8>,
    taken: usize,
}

impl Reader<'_> {
    pub fn left(&self) -> u64 {
        self.rest.len + (self.buffer.len() - self.taken) as u64
    }

    /// For records of a few hundred bytes at most.
    #[inline]
    pub fn take(&mut self, len: usize) -> Result<&[u8]> {
        if self.buffer.len() - self.taken < len {
            self.refill(len)?;
        }
        self.taken += len;
        Ok(&self.buffer[self.taken - len..self.taken])
    }

    fn refill(&mut self, needed: usize) -> Result<()> {
        let Section { input, id, .. } = self.rest;
        if self.left() < needed as u64 {
            refuse!(
                Truncated,
                input,
                "section {id} of the {input} file is truncated: it is too short for its counts"
            );
        }
        self.buffer.drain(..std::mem::take(&mut self.taken));
        let (kept, more) = (self.buffer.len(), self.rest.len.min(1 << 20));
        self.buffer.resize(kept + more as usize, 0);
        self.rest.source.read_at(self.rest.start, &mut self.buffer[kept..])?;
        (self.rest.start, self.rest.len) = (self.rest.start + more, self.rest.len - more);
        Ok(())
    }

    #[inline]
    pub fn u32(&mut self) -> Result<u32> {
        let bytes = self.take(4)?;
        Ok(u32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]))
    }

    /// The curve that has the next field as its base field, or as its scalar field.
    pub fn curve_of_field(&mut self, is_base_field: bool) -> Result<Curve> {
        let (input, size) = (self.rest.input, self.u32()?);
        let field = [&size.to_le_bytes()[..], self.take(size.min(64) as usize)?].concat();
        let has_field = |curve: &Curve| {
            field
                == with_curve!(*curve, E => match is_base_field {
                    true => field_bytes::<<E as PairingCurve>::Fq>(),
                    false => field_bytes::<<E as PairingCurve>::Fr>(),
                })
        };
        let unknown = || {
            refusal!(
                CurveMismatch,
                input,
                "the {input} file is for a curve other than bn254, bls12-381 and bls12-377"
            )
        };
        Ok(Curve::ALL.into_iter().find(has_field).ok_or_else(unknown)?)
    }

    pub fn finish(self) -> Result<()> {
        let Section { input, id, .. } = self.rest;
        match self.left() {
            0 => Ok(()),
            left => refuse!(
                Malformed,
                input,
                "section {id} of the {input} file is {left} bytes longer than its counts imply"
            ),
        }
    }
}
