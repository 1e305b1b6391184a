//! KZG commitments to blobs, as EIP-4844 and the consensus specs define them.
//!
//! A [`Setup`] is opened in milliseconds and verifies. A [`Committer`] has its Lagrange points too,
//! and commits and proves.

mod committer;
mod consistency;
mod domain;
mod encoding;
mod setup;
#[cfg(test)]
mod tests;

pub use self::{
    committer::{Committer, Opened},
    encoding::versioned_hash,
    setup::{Opening, Setup, SetupInfo, Statement},
};
pub use crate::points::SCALAR_BYTES;
