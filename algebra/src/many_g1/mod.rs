//! Work on many points of BLS12-381's G1 side by side, as the cells of EIP-7594 need. Nothing here is for secrets.

mod decompress;
mod endomorphism;
mod fixed_bases;
mod multiply;
#[cfg(test)]
mod tests;

pub use self::{decompress::decompress_each, fixed_bases::FixedBases, multiply::multiply_each};
