//! All proofs of a blob's cells at once (Feist and Khovratovich, "Fast amortized KZG proofs", known as FK20).
//!
//! Let Hₘ be the commitment to p without its lowest 64·m coefficients, shifted down. H₀ is the blob's commitment, and
//! the proof of cell k is Σ Hₘ₊₁·zₖᵐ, so one transform of the Hₘ gives all proofs.
//!
//! Write p's coefficients, and the powers of τ, in rows of 64. The Hₘ are then the sum over the columns of the
//! correlation of one with the other. A transform of twice the columns' length turns that into products, so each
//! frequency is a sum over 64 points that depend on the setup alone.

use std::sync::Arc;

use ark_ec::{AffineRepr, CurveGroup};
use ark_poly::EvaluationDomain;
use proverd_algebra::{Bls12_381, G1, many_g1::FixedBases};
use proverd_engine::{EngineError, Ran, Report};

use super::{
    geometry::{CELL_LEN, to_bytes},
    key::CellKey,
    point_fft::transform_rows,
};
use crate::{
    Host, Result, claim,
    kzg::{domain::bit_reversed, encoding::Fr},
    points::Layout,
};

type Point = G1<Bls12_381>;

/// The frequencies that are summed together. Fewer would leave the affine batches short.
const SUMS_PER_TASK: usize = 16;
const TERMS_PER_TASK: usize = SUMS_PER_TASK * CELL_LEN;

/// A setup with the tables from which the proofs of cells are made.
pub struct CellProver {
    key: Arc<CellKey>,
    /// For each frequency in turn, the transform of each column of the powers of τ; cut into tasks.
    bases: Vec<FixedBases>,
}

/// The cells of a blob and their proofs, which have been verified.
#[derive(Debug)]
pub struct ProvedCells {
    /// The blob's commitment, compressed.
    pub commitment: Vec<u8>,
    /// Each cell's big-endian values.
    pub cells: Vec<Vec<u8>>,
    /// Each cell's proof, compressed.
    pub proofs: Vec<Vec<u8>>,
    /// Which device ran which operator.
    pub ran: Ran,
}

/// Column `index` of values that are in rows of a cell's length.
fn column<T: Copy>(values: &[T], index: usize) -> impl Iterator<Item = T> {
    values[index..].iter().copied().step_by(CELL_LEN)
}

/// The rows of these columns, one after another.
fn rows<T: Copy>(columns: &[Vec<T>]) -> Vec<T> {
    (0..columns[0].len()).flat_map(|row| columns.iter().map(move |column| column[row])).collect()
}

impl CellProver {
    /// The memory of the tables, for each value of a blob.
    pub(in crate::kzg) const BYTES_PER_VALUE: u64 = 2 * FixedBases::BYTES_PER_BASE as u64;

    /// Computes the tables from all powers of τ in G1.
    pub(in crate::kzg) fn new(host: &Host, key: Arc<CellKey>, powers: &[Point]) -> Result<Self> {
        let domain = key.geometry.across_cells;
        let mut padded = Vec::with_capacity(2 * powers.len());
        for index in 0..CELL_LEN {
            padded.extend(column(powers, index));
            padded.resize(padded.len() + domain.size() / 2, Point::zero());
        }
        let transformed = transform_rows(host, padded, domain.size(), domain.group_gen_inv())?;
        let columns: Vec<_> = transformed.chunks(domain.size()).map(bit_reversed).collect();
        let points = rows(&columns);
        let tasks = points.chunks(TERMS_PER_TASK);
        let bases = host.cores.map(&host.cancel, tasks, |points| FixedBases::new(host.isa, points))?;
        Ok(Self { key, bases })
    }

    /// Computes the commitment, the cells and their proofs for the blob with these values.
    pub(in crate::kzg) fn prove(&self, host: &Host, blob: Vec<Fr>) -> Result<ProvedCells> {
        let geometry = &self.key.geometry;
        let mut report = Report::default();
        let coefficients = geometry.coefficients(host, &blob, &mut report)?;
        let (commitment, proofs) = self.commitment_and_proofs(host, &coefficients)?;
        let values = [blob, geometry.half(host, coefficients, 1, &mut report)?].concat();

        let cells: Vec<_> = values.chunks(CELL_LEN).enumerate().collect();
        if !claim::holds(&host.on_cpu(), self.key.claim_of_values(host, commitment, &cells, &proofs))? {
            return Err(EngineError::Fault("the proofs of a blob's cells failed their check".into()).into());
        }
        Ok(ProvedCells {
            commitment: Layout::ZCASH.write(&commitment),
            cells: values.chunks(CELL_LEN).map(to_bytes).collect(),
            proofs: proofs.iter().map(|proof| Layout::ZCASH.write(proof)).collect(),
            ran: report.ran,
        })
    }

    fn commitment_and_proofs(&self, host: &Host, coefficients: &[Fr]) -> Result<(Point, Vec<Point>)> {
        let domain = self.key.geometry.across_cells;
        let size = domain.size();
        // The inverse transform's division by its size is far cheaper here than on the points.
        let transform_column = |index| {
            let scaled: Vec<_> = column(coefficients, index).map(|value| value * domain.size_inv()).collect();
            domain.fft(&scaled)
        };
        let scalars = rows(&Vec::from_iter((0..CELL_LEN).map(transform_column)));
        let tasks = self.bases.iter().zip(scalars.chunks(TERMS_PER_TASK));
        let sums = host
            .cores
            .map(&host.cancel, tasks, |(bases, scalars)| bases.sums(host.isa, scalars, CELL_LEN))?;

        let spectrum = CurveGroup::normalize_batch(&sums.concat());
        let correlation = bit_reversed(&transform_rows(host, spectrum, size, domain.group_gen_inv())?);
        let commitment = correlation[0];
        // The upper half has the negative shifts, which are of no use.
        let mut shifted = correlation[1..size / 2].to_vec();
        shifted.resize(size, Point::zero());
        Ok((commitment, transform_rows(host, shifted, size, domain.group_gen())?))
    }
}
