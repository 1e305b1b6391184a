//! The optimal ate pairing, with the same values in GT as arkworks, blst and gnark.
//!
//! A batch of proofs is one long product of pairings, so what counts is the cost of one more pair.
//! For each of its lines (88 on BN254, about 68 on the BLS curves) that is, in base-field products:
//!
//! - 20 to find the line, in affine coordinates with one inversion for all pairs ([`lines`]); 42 if
//!   there are too few pairs to share one; none if the point was prepared.
//! - 4 to evaluate it. Dividing by the G1 point's y leaves one of its three coefficients at 1.
//! - 30 to multiply it in, as twelve sums of four products with one reduction each ([`tower`]).
//!
//! A long product is spread over vector lanes, each with a product of its own.
//!
//! Time depends on the points, which must be in their subgroups.

mod exponent;
mod lines;
mod miller;
mod tower;
pub(crate) mod twist;

pub use self::{
    exponent::final_exponentiation,
    miller::{Prepared, miller_loop},
};
pub use crate::curve::{Family, Parameters};
