//! The core of Pippenger's bucket method, with every addition affine.
//!
//! An affine addition takes six products once a batch of them shares one inversion (Montgomery's
//! trick), against ten in XYZZ coordinates. An inversion costs about as much as a hundred scalar
//! products, so a batch pays from a few dozen additions on. The obstacle is that additions in one
//! batch must not depend on each other, while a witness sends most of its points to a few buckets.
//!
//! So the points are sorted by bucket, and the large buckets are cut into short runs ([`Sorted`]).
//! Runs of equal length are summed side by side ([`weighted_sums`]). The work is then the same for any
//! scalars, however skewed, and it suits SIMD. The buckets are weighed in affine batches too.

mod adder;
mod entry;
mod sort;
mod steps;
mod sums;

pub(crate) use self::adder::{Adder, LanesOf, Points};
pub use self::{entry::Entry, sort::Sorted, sums::weighted_sums};
