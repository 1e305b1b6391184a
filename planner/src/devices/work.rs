//! What every model of a device computes, and the multiples in which its sizes are stated.

use crate::big_t::Time;

/// The bytes of a GB.
pub const GIGA: f64 = 1e9;
/// The bytes of a GiB.
pub const GIBI: f64 = (1u64 << 30) as f64;

/// Work for a device.
#[derive(Clone, Copy, Debug)]
pub struct Work {
    /// How long it takes. A CPU's seconds are those of one core.
    pub time: Time,
    /// The most cores that it can keep busy.
    pub width: f64,
}
