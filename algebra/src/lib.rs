//! Curves and tuned field arithmetic.
//!
//! Values cross crate boundaries as arkworks types. The fast arithmetic in [`lanes`] shares their
//! Montgomery form, so kernels read and write them with no conversion pass.
//!
//! This crate is a part of `proverd`; its Rust interface is not stable.
#![doc(hidden)]

pub mod bls12_381;
pub mod buckets;
mod curve;
mod curve_table;
mod encoding;
mod field;
mod group;
mod group_table;
mod invert;
mod jacobian;
pub mod jubjub;
mod lane_mul;
pub mod lanes;
pub mod many_g1;
pub mod pairing;
mod prefetch;
mod secret;
mod secret_mul;
mod small_msm;
mod subgroup;

pub use curve::{Curve, G1, G2, PairingCurve, UnknownCurve};
pub use curve_table::{Bls12_377, Bls12_381, Bn254};
pub use encoding::{PointError, curve_point, decompressed_point, subgroup_point};
pub use field::{BaseField, PrimeLimbs};
pub use group::{Group, Point};
pub use lane_mul::mul_each_short_vartime;
pub use prefetch::prefetch;
pub use secret::Secret;
pub use secret_mul::mul_secret;
pub use small_msm::{msm_small_vartime, mul_each_vartime, to_affine_vartime};
