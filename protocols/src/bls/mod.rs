//! BLS signatures on BLS12-381 (draft-irtf-cfrg-bls-signature), with points in Zcash's compressed form.
//!
//! blst hashes, takes roots and checks subgroups. The pairings go to the engine as claims.

mod ciphersuite;
mod compressed;
mod hash;
mod scheme;
pub(crate) mod side;
mod sign;
mod verify;

pub use self::{
    ciphersuite::Ciphersuite,
    compressed::aggregate,
    hash::{hash_to_curve, hash_to_g1_on_engine},
    sign::SecretKey,
    verify::Signed,
};
