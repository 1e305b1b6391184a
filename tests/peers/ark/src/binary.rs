//! The little-endian files of circom and snarkjs: .r1cs, .wtns, .zkey and .ptau.
//!
//! Each starts with four letters, a version and a number of sections. A section is a 32-bit id, a
//! 64-bit length and that many bytes. Scalars are plain integers. Coordinates are in Montgomery
//! form: multiplied by R, which is 2 to the number of bits that they are stored in.

use std::fs::File;
use std::io::{BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use ark_ff::{BigInteger, Field, PrimeField};

use crate::points::{Part, Point};

fn montgomery_r<F: PrimeField>() -> F {
    F::from(2u64).pow([64 * F::BigInt::NUM_LIMBS as u64])
}

/// A file that is being read.
pub struct Input(BufReader<File>);

impl Input {
    /// Opens a file at its first byte.
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).with_context(|| format!("cannot open {}", path.display()))?;
        Ok(Self(BufReader::new(file)))
    }

    /// Opens a file at the content of one section. Sections come in any order.
    pub fn open_section(path: &Path, id: usize) -> Result<Self> {
        let mut input = Self::open(path)?;
        let _letters_and_version = input.u64()?;
        for _ in 0..input.u32()? {
            let found = input.u32()?;
            let length = input.u64()?;
            if found == id {
                return Ok(input);
            }
            input.0.seek_relative(length.try_into()?)?;
        }
        bail!("{} lacks section {id}", path.display())
    }

    fn bytes<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut bytes = [0; N];
        self.0.read_exact(&mut bytes)?;
        Ok(bytes)
    }

    pub fn u32(&mut self) -> Result<usize> {
        Ok(u32::from_le_bytes(self.bytes()?).try_into()?)
    }

    pub fn u64(&mut self) -> Result<u64> {
        self.bytes().map(u64::from_le_bytes)
    }

    fn integer<I: BigInteger>(&mut self) -> Result<I> {
        let mut integer = I::default();
        for limb in integer.as_mut() {
            *limb = self.u64()?;
        }
        Ok(integer)
    }

    /// Reads the width and the modulus that name a field, which must be `F`.
    pub fn expect_field<F: PrimeField>(&mut self) -> Result<()> {
        let _width = self.u32()?;
        ensure!(self.integer::<F::BigInt>()? == F::MODULUS, "the file is for another curve");
        Ok(())
    }

    pub fn element<F: PrimeField>(&mut self) -> Result<F> {
        F::from_bigint(self.integer()?).context("a number is too large for its field")
    }

    /// Reads points, and trusts that they are in their group.
    pub fn points<P: Point>(&mut self, count: usize) -> Result<Vec<P>> {
        let r_inverse = montgomery_r::<Part<P>>().inverse().context("R is zero")?;
        let mut parts = vec![Part::<P>::default(); P::BaseField::extension_degree() as usize];
        let mut coordinate = || -> Result<P::BaseField> {
            for part in &mut parts {
                *part = self.element::<Part<P>>()? * r_inverse;
            }
            Field::from_base_prime_field_elems(parts.iter().copied()).context("wrong degree")
        };
        let mut points = Vec::with_capacity(count);
        for _ in 0..count {
            points.push(P::from_xy(coordinate()?, coordinate()?));
        }
        Ok(points)
    }

    pub fn point<P: Point>(&mut self) -> Result<P> {
        Ok(self.points(1)?[0])
    }

    /// Reads what [`Output::counted_points`] wrote.
    pub fn counted_points<P: Point>(&mut self) -> Result<Vec<P>> {
        let count = self.u64()?.try_into()?;
        self.points(count)
    }
}

/// A file that is being written. It is complete only after [`Self::finish`].
pub struct Output(BufWriter<File>);

impl Output {
    /// Creates an empty file.
    pub fn create(path: &Path) -> Result<Self> {
        let file = File::create(path).with_context(|| format!("cannot make {}", path.display()))?;
        Ok(Self(BufWriter::new(file)))
    }

    /// Writes what comes before the first section.
    pub fn preamble(&mut self, letters: &str, version: usize, sections: usize) -> Result<()> {
        self.0.write_all(letters.as_bytes())?;
        self.u32(version)?;
        self.u32(sections)
    }

    /// Writes a section whose content comes from `fill`, and then goes back to put in its length.
    pub fn section(&mut self, id: usize, fill: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.u32(id)?;
        let length_at = self.0.stream_position()?;
        self.u64(0)?;
        let start = self.0.stream_position()?;
        fill(self)?;
        let end = self.0.stream_position()?;
        self.0.seek(SeekFrom::Start(length_at))?;
        self.u64(end - start)?;
        self.0.seek(SeekFrom::Start(end))?;
        Ok(())
    }

    pub fn u32(&mut self, number: usize) -> Result<()> {
        Ok(self.0.write_all(&u32::try_from(number)?.to_le_bytes())?)
    }

    pub fn u64(&mut self, number: u64) -> Result<()> {
        Ok(self.0.write_all(&number.to_le_bytes())?)
    }

    fn integer(&mut self, integer: impl BigInteger) -> Result<()> {
        integer.as_ref().iter().try_for_each(|&limb| self.u64(limb))
    }

    /// Names the field `F` by its width in bytes and its modulus.
    pub fn field<F: PrimeField>(&mut self) -> Result<()> {
        self.u32(8 * F::BigInt::NUM_LIMBS)?;
        self.integer(F::MODULUS)
    }

    pub fn element(&mut self, element: impl PrimeField) -> Result<()> {
        self.integer(element.into_bigint())
    }

    pub fn points<P: Point>(&mut self, points: &[P]) -> Result<()> {
        let r = montgomery_r::<Part<P>>();
        for coordinate in points.iter().flat_map(P::to_xy) {
            for part in coordinate.to_base_prime_field_elements() {
                self.element(part * r)?;
            }
        }
        Ok(())
    }

    /// Writes a 64-bit count and then the points, which is how gnark dumps a slice from memory.
    pub fn counted_points<P: Point>(&mut self, points: &[P]) -> Result<()> {
        self.u64(points.len().try_into()?)?;
        self.points(points)
    }

    pub fn finish(mut self) -> Result<()> {
        Ok(self.0.flush()?)
    }
}
