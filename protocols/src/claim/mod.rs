//! Statements that come down to products of pairings, and their checking in batches.
//!
//! A proof, a signature or a pairing check is first parsed into a [`Claim`], with every point in its
//! subgroup. From there on all are alike. docs/batching.md argues why a batch is sound.

mod batch;
mod check;
mod cost;
mod equation;
mod search;

pub(crate) use self::{
    check::holds,
    equation::{Anchor, Anchored, Equation, MAX_BATCHED_PAIRS},
};
pub use self::{
    check::{Verdicts, check},
    equation::Claim,
};
