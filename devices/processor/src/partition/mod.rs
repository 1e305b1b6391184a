//! How a step is cut into pieces that fit the hardware.
//!
//! The cycle model prices these pieces and `lower` emits the code for them, so the two cannot disagree.

pub mod msm;
pub mod ntt;
pub mod pairing;
pub mod vector;
