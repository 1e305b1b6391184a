//! Where the cells lie, and the ways between their values and coefficients.

use ark_ff::{FftField, PrimeField};
use ark_poly::{EvaluationDomain, Radix2EvaluationDomain};
use proverd_algebra::{Bls12_381, PrimeLimbs};
use proverd_engine::{Direction, Domain, ProgramBuilder, Report, Scalars};

pub(super) use super::remainders::CELL_LEN;
use super::remainders::Remainders;
use crate::{
    Host, Refusal, Result,
    error::{refusal, refuse},
    kzg::{
        domain::{bit_reversed, bit_reversed_powers},
        encoding::{Fr, check_len},
    },
    points::{SCALAR_BYTES, scalar_out_of_range},
    proving::Awaited,
};

/// The length of a cell.
pub const CELL_BYTES: usize = CELL_LEN * SCALAR_BYTES;

/// A cell, as bytes that have not been checked.
#[derive(Clone, Copy)]
pub struct Cell<'a> {
    /// Its place among the cells of its blob, from 0.
    pub index: u64,
    /// 64 big-endian scalars.
    pub values: &'a [u8],
    /// A compressed point of G1. Recovering does not read it.
    pub proof: &'a [u8],
}

/// The cells of the blobs of one size.
pub(in crate::kzg) struct Geometry {
    /// zₖ for each cell.
    pub(super) moduli: Vec<Fr>,
    pub(super) remainders: Remainders,
    /// All zₖ, in their natural order.
    pub(super) across_cells: Radix2EvaluationDomain<Fr>,
    /// The roots of the blob, and those of the other half of the cells.
    halves: [Domain<Bls12_381>; 2],
}

impl Geometry {
    /// Lays out the cells of blobs of this many values, a power of two. There are none below two cells' worth.
    pub fn new(blob_len: usize) -> Option<Self> {
        if blob_len < 2 * CELL_LEN {
            return None;
        }
        let count = 2 * blob_len / CELL_LEN;
        let root = Fr::get_root_of_unity(2 * blob_len as u64)?;
        let across_cells = Radix2EvaluationDomain::new(count)?;
        let log_len = blob_len.ilog2();
        Some(Self {
            moduli: bit_reversed_powers(across_cells.group_gen(), count),
            remainders: Remainders::new(root, blob_len),
            across_cells,
            halves: [Domain::plain(log_len, root * root)?, Domain::odd_coset(log_len, root)?],
        })
    }

    /// The number of cells of a blob.
    pub fn count(&self) -> usize {
        self.moduli.len()
    }

    /// Reads a cell's index and its values.
    pub(super) fn read(&self, cell: &Cell) -> Result<(usize, Vec<Fr>), Refusal> {
        let index = cell.index;
        if index >= self.count() as u64 {
            refuse!(OutOfRange, "index", "the cell's index is {index}, and the last is {}", self.count() - 1);
        }
        check_len(cell.values, "cell", CELL_BYTES)?;
        let read_value = |(place, word)| {
            Fr::from_be(word)
                .ok_or_else(|| scalar_out_of_range("cell", format_args!("element {place} of cell {index}")))
        };
        let values = cell.values.chunks(SCALAR_BYTES).enumerate().map(read_value);
        Ok((index as usize, values.collect::<Result<_, _>>()?))
    }

    /// The coefficients of the polynomial with a blob's values.
    pub(in crate::kzg) fn coefficients(
        &self,
        host: &Host,
        blob: &[Fr],
        report: &mut Report,
    ) -> Result<Vec<Fr>> {
        transform(host, bit_reversed(blob), &self.halves[0], Direction::Inverse, report)
    }

    /// A polynomial's values in the first half of the cells, which is its blob, or in the second.
    pub(super) fn half(
        &self,
        host: &Host,
        coefficients: Vec<Fr>,
        half: usize,
        report: &mut Report,
    ) -> Result<Vec<Fr>> {
        Ok(bit_reversed(&transform(host, coefficients, &self.halves[half], Direction::Forward, report)?))
    }

    /// The refusal of a setup that has no geometry.
    pub fn missing() -> Refusal {
        refusal!(
            KeyInvalid,
            "setup",
            "the setup is too small for cells: it needs {} points or more",
            2 * CELL_LEN
        )
    }
}

/// An NTT on the CPU. Handing so short a one to another device would take longer.
fn transform(
    host: &Host,
    values: Vec<Fr>,
    domain: &Domain<Bls12_381>,
    direction: Direction,
    report: &mut Report,
) -> Result<Vec<Fr>> {
    let mut program = ProgramBuilder::<Bls12_381>::serial(true);
    let values = program.input::<Scalars>(values);
    let transformed = program.ntt(values, domain, direction);
    Ok(Awaited::start(&host.on_cpu(), program, transformed).values(report)?)
}

/// Writes values as big-endian scalars.
pub(super) fn to_bytes(values: &[Fr]) -> Vec<u8> {
    let words = values.iter().flat_map(|value| value.into_bigint().0.into_iter().rev());
    words.flat_map(u64::to_be_bytes).collect()
}
