//! A blob from any half of its cells.
//!
//! Coefficient i of the remainders of all cells is one polynomial at the zₖ, whose degree is below half their number.
//! Times the polynomial that vanishes at the missing zₖ, it is known at all of them, and a division gives it back.

use ark_ff::{AdditiveGroup, FftField, Field, Zero, batch_inversion};
use ark_poly::{DenseUVPolynomial, EvaluationDomain, univariate::DensePolynomial};
use proverd_engine::Report;

use super::{
    geometry::{CELL_LEN, Cell, Geometry, to_bytes},
    remainders::WeightedCell,
};
use crate::{
    Host, Refusal, Result,
    error::refuse,
    kzg::{domain::bit_reversed, encoding::Fr},
};

/// Returns the bytes of the blob that has these cells. They may be in any order, and repeated.
///
/// Any half of the cells is of some blob, so a wrong cell shows only if there are more.
pub(in crate::kzg) fn recover(host: &Host, geometry: &Geometry, cells: &[Cell]) -> Result<Vec<u8>> {
    let known = by_index(geometry, cells)?;
    let domain = geometry.across_cells;
    let coset = domain.get_coset(Fr::GENERATOR).expect("the generator is not zero");

    let mut vanishing = DensePolynomial::from_coefficients_vec(vec![Fr::ONE]);
    for (_, &modulus) in known.iter().zip(&geometry.moduli).filter(|(values, _)| values.is_none()) {
        vanishing = vanishing.naive_mul(&DensePolynomial::from_coefficients_vec(vec![-modulus, Fr::ONE]));
    }
    let mut inverses_on_coset = coset.fft(&vanishing);
    batch_inversion(&mut inverses_on_coset);

    let mut products = vec![vec![Fr::ZERO; CELL_LEN]; known.len()];
    for (index, weight) in bit_reversed(&domain.fft(&vanishing)).into_iter().enumerate() {
        if let Some(values) = &known[index] {
            products[index] = geometry.remainders.sum(host.isa, &[WeightedCell { index, values, weight }]);
        }
    }

    let mut coefficients = vec![Fr::ZERO; CELL_LEN * known.len() / 2];
    for column in 0..CELL_LEN {
        let product = bit_reversed(&Vec::from_iter(products.iter().map(|row| row[column])));
        let mut quotient = coset.fft(&domain.ifft(&product));
        for (value, inverse) in quotient.iter_mut().zip(&inverses_on_coset) {
            *value *= inverse;
        }
        coset.ifft_in_place(&mut quotient);
        if !quotient[known.len() / 2..].iter().all(Zero::is_zero) {
            refuse!(
                InputMismatch,
                "cells",
                "the cells are not all of one blob: one is damaged, or has another's index"
            );
        }
        for (row, value) in coefficients.chunks_mut(CELL_LEN).zip(quotient) {
            row[column] = value;
        }
    }
    Ok(to_bytes(&geometry.half(host, coefficients, 0, &mut Report::default())?))
}

/// The values of each cell that is given. Refuses too few, and two that differ under one index.
fn by_index(geometry: &Geometry, cells: &[Cell]) -> Result<Vec<Option<Vec<Fr>>>, Refusal> {
    let mut known = vec![None; geometry.count()];
    for cell in cells {
        let (index, values) = geometry.read(cell)?;
        if known[index].as_ref().is_some_and(|earlier| *earlier != values) {
            refuse!(InputMismatch, "cells", "two cells have the index {index}, and they differ");
        }
        known[index] = Some(values);
    }
    let given = known.iter().flatten().count();
    let needed = known.len() / 2;
    if given < needed {
        refuse!(Truncated, "cells", "{given} distinct cells are given, and recovering a blob takes {needed}");
    }
    Ok(known)
}
