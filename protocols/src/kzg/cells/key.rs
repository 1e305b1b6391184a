//! Cells and their proofs as claims.
//!
//! For a commitment C, a cell's remainder I and its proof π, the claim is e(C − I(τ)·G + zₖ·π, H) = e(π, τ⁶⁴·H). Several
//! cells of one commitment make one claim, with a random weight for each.

use std::sync::Arc;

use ark_ec::AffineRepr;
use ark_ff::AdditiveGroup;
use ark_poly::EvaluationDomain;
use proverd_algebra::{Bls12_381, G1, G2};
use proverd_engine::{Report, Vector};

use super::{
    geometry::{CELL_LEN, Cell, Geometry},
    remainders::WeightedCell,
};
use crate::{
    Claim, Host, Refusal, Result,
    claim::{Anchor, Anchored, Equation},
    error::refuse,
    kzg::{
        compressed::{CompressedSetup, G2_POWER},
        domain::bit_reversed,
        encoding::Fr,
        known_points::KnownPoints,
        powers::{g1_powers, not_g2_powers, pair_alike, weights},
    },
    points::Layout,
};

type Point = G1<Bls12_381>;

/// What verifying cells needs of a setup.
pub(in crate::kzg) struct CellKey {
    pub(super) geometry: Arc<Geometry>,
    /// H, with the first 64 powers of τ in G1 as its bases.
    one: Arc<Anchor<Bls12_381>>,
    /// −τ⁶⁴·H.
    minus_power: Arc<Anchor<Bls12_381>>,
}

impl CellKey {
    /// Decompresses the few points that it needs, and checks that they are the powers of τ.
    pub fn new(
        host: &Host,
        geometry: Arc<Geometry>,
        setup: &CompressedSetup,
        tau_in_g2: G2<Bls12_381>,
    ) -> Result<Self> {
        let (Some(in_g1), Some(in_g2)) = (setup.g1_powers.get(..CELL_LEN), setup.g2_powers.get(CELL_LEN))
        else {
            refuse!(
                KeyInvalid,
                "setup",
                "cells need a setup with its monomial points and {} G2 points; use the trusted_setup.txt of \
                 c-kzg 2 or later",
                CELL_LEN + 1
            );
        };
        let bases = g1_powers(host, in_g1, tau_in_g2)?;
        let power = Layout::ZCASH.read(in_g2, "setup", format_args!("{G2_POWER} {CELL_LEN} of the setup"))?;
        if !pair_alike(host, (bases[CELL_LEN - 1], tau_in_g2), (bases[0], power))? {
            return Err(not_g2_powers().into());
        }
        let one = Anchor::new(G2::<Bls12_381>::generator(), Vector::new(bases));
        Ok(Self { geometry, one, minus_power: Anchor::bare(-power) })
    }

    /// The claim that these cells are of the commitment.
    pub fn claim_of_cells(
        &self,
        host: &Host,
        commitment: Point,
        cells: &[Cell],
        known: &KnownPoints,
    ) -> Result<Claim, Refusal> {
        let most = self.geometry.count();
        if cells.is_empty() || cells.len() > most {
            refuse!(
                Malformed,
                "cells",
                "an opening has {} cells; it should have from 1 to {most}",
                cells.len()
            );
        }
        let values = cells.iter().map(|cell| self.geometry.read(cell)).collect::<Result<Vec<_>, _>>()?;
        let proofs: Vec<_> = cells.iter().map(|cell| (cell.index as usize, cell.proof)).collect();
        let proofs = known.read_proofs(host.isa, &proofs)?;
        let values: Vec<_> = values.iter().map(|(index, values)| (*index, &values[..])).collect();
        Ok(self.claim_of_values(host, commitment, &values, &proofs))
    }

    /// The same, for cells that are given by their indices and values.
    pub(super) fn claim_of_values(
        &self,
        host: &Host,
        commitment: Point,
        cells: &[(usize, &[Fr])],
        proofs: &[Point],
    ) -> Claim {
        let weights = weights(cells.len());
        let weigh = |(&(index, values), &weight)| WeightedCell { index, values, weight };
        let weighted: Vec<_> = cells.iter().zip(&weights).map(weigh).collect();
        let remainder = self.geometry.remainders.sum(host.isa, &weighted);
        self.claim(commitment, &remainder, cells.iter().map(|&(index, _)| index), proofs, &weights)
    }

    /// The claim that the commitment is to the blob with these values, and that the proofs are of all its cells.
    pub fn claim_of_blob(
        &self,
        host: &Host,
        commitment: Point,
        blob: &[Fr],
        proofs: &[&[u8]],
        known: &KnownPoints,
    ) -> Result<Claim> {
        let count = self.geometry.count();
        if proofs.len() != count {
            refuse!(
                Malformed,
                "proofs",
                "the blob has {} proofs of cells; it should have {count}",
                proofs.len()
            );
        }
        let proofs = known.read_proofs(host.isa, &Vec::from_iter(proofs.iter().copied().enumerate()))?;
        let coefficients = self.geometry.coefficients(host, blob, &mut Report::default())?;

        // No cell need be computed. Taking a remainder puts zₖ for X⁶⁴, so the weighted sum of all remainders puts
        // Σ weightₖ·zₖᵗ for X⁶⁴ᵗ.
        let weights = weights(count);
        let factors = self.geometry.across_cells.fft(&bit_reversed(&weights));
        let mut remainder = vec![Fr::ZERO; CELL_LEN];
        for (row, factor) in coefficients.chunks(CELL_LEN).zip(factors) {
            for (total, coefficient) in remainder.iter_mut().zip(row) {
                *total += factor * coefficient;
            }
        }
        Ok(self.claim(commitment, &remainder, 0..count, &proofs, &weights))
    }

    /// `remainder` is the weighted sum of those of the cells at `indices`. The weights must be fresh and secret.
    fn claim(
        &self,
        commitment: Point,
        remainder: &[Fr],
        indices: impl Iterator<Item = usize>,
        proofs: &[Point],
        weights: &[Fr],
    ) -> Claim {
        let weighted: Vec<_> = proofs.iter().copied().zip(weights.iter().copied()).collect();
        let mut points = vec![(commitment, weights.iter().sum())];
        for (index, &(proof, weight)) in indices.zip(&weighted) {
            points.push((proof, weight * self.geometry.moduli[index]));
        }
        let scalars = remainder.iter().map(|&coefficient| -coefficient).collect();
        let anchored = vec![
            Anchored { anchor: self.one.clone(), scalars, points },
            Anchored { anchor: self.minus_power.clone(), scalars: Vec::new(), points: weighted },
        ];
        Claim::new(vec![Equation { anchored, is_weighted: true, ..Equation::default() }])
    }
}
