//! KZG commitments to blobs, as EIP-4844 and the consensus specs define them.
//!
//! A [`Setup`] is opened in milliseconds and verifies. A [`Committer`] has its Lagrange points too,
//! and commits and proves.

mod committer;
mod compressed;
mod consistency;
mod domain;
mod encoding;
mod setup;
#[cfg(test)]
mod tests;

pub(crate) use self::compressed::{G1_POWER, G2_POWER, LAGRANGE};
pub use self::{
    committer::{Committer, Opened},
    compressed::CompressedSetup,
    encoding::versioned_hash,
    setup::{Opening, Setup, SetupInfo, Statement},
};
pub use crate::points::SCALAR_BYTES;
