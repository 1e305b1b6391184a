//! The container of `.zkey`, `.wtns` and `.r1cs` files: a magic word, a version, a count, and then
//! sections that each have an id and a length. All integers are little-endian.

use std::io::{self, Write};

use ark_ff::{BigInteger, PrimeField};
use proverd_algebra::{Curve, PairingCurve, with_curve};

use super::FileKind;
use crate::{Host, Result, Source, error::refuse, limits::MAX_SECTIONS};

/// The size of the file's header, and of each section's.
const HEADER_BYTES: u64 = 12;
/// How many records a core reads from the file at once.
const RECORDS_PER_READ: usize = 4096;
/// How much a [`Reader`] reads from the file at once.
const BYTES_PER_READ: u64 = 1 << 20;
/// No more of a modulus is read, as every known one is shorter.
const MAX_MODULUS_BYTES: u32 = 64;

/// One kind of file that uses the container.
pub(super) struct Container {
    /// What the first bytes must show the file to be.
    pub kind: FileKind,
    /// The magic word, which is also the file's extension.
    pub magic: &'static str,
    /// What a refusal calls the file.
    pub input: &'static str,
    /// The newest version that is read, and the one that is written.
    pub version: u32,
}

/// The sections of an open file. Each `name` is what a refusal calls the section.
pub(super) struct Sections<'a> {
    all: Vec<Section<'a>>,
    input: &'static str,
}

/// A range of bytes that a file is known to hold.
#[derive(Clone, Copy)]
pub(crate) struct Section<'a> {
    source: &'a dyn Source,
    input: &'static str,
    id: u32,
    start: u64,
    /// Its size in bytes.
    pub len: u64,
}

impl Container {
    /// Finds the sections, and checks that the file holds all of each.
    pub fn open<'a>(&self, source: &'a dyn Source) -> Result<Sections<'a>> {
        let input = self.input;
        let size = source.size();
        let kind = FileKind::of(source)?;
        if kind != self.kind {
            return Err(kind.instead_of(input, &format!("a .{} file", self.magic)).into());
        }
        let [_magic, version, count] = self.header_words(source, 0)?;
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
        let mut sections = Vec::new();
        let mut offset = HEADER_BYTES;
        for _ in 0..count {
            // circom 2.0.8 counts an r1cs's two sections for custom gates even when it writes neither.
            if self.kind == FileKind::R1cs && count == 5 && sections.len() == 3 && offset == size {
                break;
            }
            let [id, len_low, len_high] = self.header_words(source, offset)?;
            let len = u64::from(len_high) << 32 | u64::from(len_low);
            let start = offset + HEADER_BYTES;
            let left = size - start;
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
        Ok(Sections { all: sections, input })
    }

    /// Reads the three words of the header at `offset`, which is the file's or a section's.
    fn header_words(&self, source: &dyn Source, offset: u64) -> Result<[u32; 3]> {
        let input = self.input;
        let size = source.size();
        if size - offset < HEADER_BYTES {
            refuse!(
                Truncated,
                input,
                "the {input} file is truncated: it ends in a header, after {size} bytes"
            );
        }
        let mut words = [[0; 4]; 3];
        source.read_at(offset, words.as_flattened_mut())?;
        Ok(words.map(u32::from_le_bytes))
    }

    /// Writes the file's header.
    pub fn write_start(&self, out: &mut dyn Write, sections: u32) -> io::Result<()> {
        out.write_all(&[self.magic.as_bytes(), &self.version.to_le_bytes(), &sections.to_le_bytes()].concat())
    }
}

/// Writes the header of a section whose `len` bytes the caller writes next.
pub(super) fn write_section_start(out: &mut dyn Write, id: u32, len: u64) -> io::Result<()> {
    out.write_all(&[&id.to_le_bytes()[..], &len.to_le_bytes()].concat())
}

/// Writes a whole section.
pub(super) fn write_section(out: &mut dyn Write, id: u32, body: &[u8]) -> io::Result<()> {
    write_section_start(out, id, body.len() as u64)?;
    out.write_all(body)
}

/// Returns a field as headers give it: the size of an element, then the modulus.
pub(super) fn field_bytes<F: PrimeField>() -> Vec<u8> {
    let modulus = F::MODULUS.to_bytes_le();
    [&(modulus.len() as u32).to_le_bytes()[..], &modulus].concat()
}

impl<'a> Sections<'a> {
    /// Whether the file has a section with this id.
    pub fn has(&self, id: u32) -> bool {
        self.all.iter().any(|section| section.id == id)
    }

    /// Returns the section with this id, of which the file must have exactly one.
    pub fn get(&self, id: u32, name: &str) -> Result<Section<'a>> {
        let input = self.input;
        let mut found = self.all.iter().filter(|section| section.id == id);
        match (found.next(), found.next()) {
            (Some(section), None) => Ok(*section),
            (None, _) => refuse!(Malformed, input, "the {input} file lacks section {id} ({name})"),
            _ => refuse!(Malformed, input, "the {input} file has section {id} ({name}) twice"),
        }
    }

    /// Returns the one section with this id, which must have `len` bytes.
    pub fn sized(&self, id: u32, name: &str, len: u64) -> Result<Section<'a>> {
        let input = self.input;
        let section = self.get(id, name)?;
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
    /// Makes a section of a part of a file that has no such container.
    pub fn at(source: &'a dyn Source, input: &'static str, start: u64, len: u64) -> Self {
        Self { source, input, id: 0, start, len }
    }

    /// Returns `len` of its bytes, after the first `skip`.
    pub fn part(self, skip: u64, len: u64) -> Self {
        assert!(skip + len <= self.len, "the part is out of bounds");
        Self { start: self.start + skip, len, ..self }
    }

    /// Starts reading at its first byte.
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
        let Some(record_bytes) = (self.len as usize).checked_div(values.len()) else { return Ok(()) };
        let results = host.cores.map_chunks(&host.cancel, values, |mut first, values| {
            let mut buffer = vec![0; values.len().min(RECORDS_PER_READ) * record_bytes];
            for values in values.chunks_mut(RECORDS_PER_READ) {
                host.cancel.check()?;
                let bytes = &mut buffer[..values.len() * record_bytes];
                self.source.read_at(self.start + first as u64 * record_bytes as u64, bytes)?;
                let records = bytes.chunks_exact(record_bytes);
                for (index, (value, record)) in values.iter_mut().zip(records).enumerate() {
                    *value = decode(first + index, record)?;
                }
                first += RECORDS_PER_READ;
            }
            Ok(())
        })?;
        results.into_iter().collect()
    }
}

/// Reads a section from its start to its end.
pub(crate) struct Reader<'a> {
    /// The part that is not yet in the buffer.
    rest: Section<'a>,
    buffer: Vec<u8>,
    /// How much of the buffer has been read.
    taken: usize,
}

impl Reader<'_> {
    /// Counts the bytes that have not been read.
    pub fn left(&self) -> u64 {
        self.rest.len + (self.buffer.len() - self.taken) as u64
    }

    /// Takes the next `len` bytes, for records of a few hundred at most.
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
        self.buffer.drain(..self.taken);
        self.taken = 0;
        let kept = self.buffer.len();
        let more = self.rest.len.min(BYTES_PER_READ);
        self.buffer.resize(kept + more as usize, 0);
        self.rest.source.read_at(self.rest.start, &mut self.buffer[kept..])?;
        self.rest.start += more;
        self.rest.len -= more;
        Ok(())
    }

    /// Reads a little-endian word.
    #[inline]
    pub fn u32(&mut self) -> Result<u32> {
        let bytes = self.take(4)?;
        Ok(u32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]))
    }

    /// Reads a field, and returns the curve that has it as its base field, or else as its scalar field.
    pub fn curve_of_field(&mut self, is_base_field: bool) -> Result<Curve> {
        let input = self.rest.input;
        let size = self.u32()?;
        let modulus = self.take(size.min(MAX_MODULUS_BYTES) as usize)?;
        let field = [&size.to_le_bytes()[..], modulus].concat();
        for curve in Curve::ALL {
            let known = if is_base_field {
                with_curve!(curve, E => field_bytes::<<E as PairingCurve>::Fq>())
            } else {
                with_curve!(curve, E => field_bytes::<<E as PairingCurve>::Fr>())
            };
            if field == known {
                return Ok(curve);
            }
        }
        refuse!(
            CurveMismatch,
            input,
            "the {input} file is for a curve other than bn254, bls12-381 and bls12-377"
        )
    }

    /// Refuses a section that has bytes left.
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
