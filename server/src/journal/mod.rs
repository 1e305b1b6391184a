//! The one place where every ending of a proof is recorded, whether it was made, refused or never begun.
//!
//! The log, the metrics, the traces and the status page all get their proofs from here.

mod book;
mod ending;
mod proof;
mod recent;
mod spans;
mod usage;

pub use self::{
    book::{Entry, Journal},
    ending::{Ending, Outcome},
    proof::{Proof, Subject},
    usage::Counts,
};
