//! Rank-1 constraints as the provers see them, wherever they are stored.

use ark_ff::Field;

use crate::{Refusal, Result, error::refusal};

/// The terms (wire, coefficient) of A, B and C in A·B = C.
pub type Constraint<F> = [Vec<(u32, F)>; 3];

/// Is called with each constraint and its index. An error ends the visit.
pub(crate) type Visit<'a, F> = dyn FnMut(u32, &Constraint<F>) -> Result<()> + 'a;

/// The constraints of a circuit, which may be too many to hold in memory. They have the wires and the
/// public signals of the key that they are given with, and fit its rows.
pub(crate) trait Constraints<F> {
    /// The number of constraints.
    fn count(&self) -> u32;

    /// Visits the constraints in order.
    fn visit(&self, visit: &mut Visit<F>) -> Result<()>;
}

/// The value of a linear combination of wires.
pub(crate) fn dot<F: Field>(terms: &[(u32, F)], values: &[F]) -> F {
    terms.iter().map(|&(wire, coefficient)| coefficient * values[wire as usize]).sum()
}

/// The refusal of an r1cs that differs from its key in this constraint.
pub(crate) fn foreign_constraint(index: u32) -> Refusal {
    refusal!(R1csMismatch, "r1cs", "the r1cs is of another circuit: its constraint {index} is not the key's")
}

/// The refusal of a witness that does not satisfy this constraint.
pub(crate) fn broken_constraint(index: u32) -> Refusal {
    refusal!(
        WitnessUnsatisfied,
        "witness",
        "the witness breaks constraint {index} (counted from 0); generate it again"
    )
}
