//! An MSM as a share of the terms for each core, and each share as passes from the top windows down.

use std::ops::RangeInclusive;

use ark_ff::PrimeField;
use proverd_algebra::{Curve, PairingCurve, with_curve};
use proverd_engine::{BufferId, Kind, Op, Program};

use crate::isa::{BUCKETS, MSM_CHUNK, WINDOWS_PER_PASS};

/// The widths of a window that `msm_begin` takes.
const WINDOW_BITS: RangeInclusive<u32> = 2..=11;
/// The largest coordinates for which the array makes two point adders.
const NARROW_COORDINATE_BYTES: usize = 32;
/// A width this near to the full one is taken for it, so that random scalars take the cycles that the model says.
const NEARLY_FULL_BITS: u32 = 16;

/// The terms of an MSM that one core sums.
#[derive(Clone, Copy, Debug)]
pub struct Share {
    pub curve: Curve,
    pub in_g2: bool,
    /// The number of terms.
    pub len: u64,
    /// The width of the longest scalar, which is at least 1.
    pub scalar_bits: u32,
    /// The number of cores that use the memory port meanwhile, this one included.
    pub cores: u32,
}

/// A way to cut scalars into signed digits.
#[derive(Clone, Copy, Debug)]
pub struct Windows {
    /// The width of each window.
    pub bits: u32,
    /// The number of windows in a scalar.
    pub count: u32,
    /// The most windows whose buckets fit on the chip together.
    pub per_pass: u32,
}

/// One reading of all the terms, which serves some neighbouring windows.
#[derive(Clone, Copy, Debug)]
pub struct Pass {
    /// The bit of the scalars at which the lowest window starts.
    pub lowest_bit: u32,
    /// The number of windows.
    pub windows: u32,
}

/// The shares of an MSM, the longest first, or none for another step.
pub fn shares(program: &Program, id: BufferId, cores: u32) -> Vec<Share> {
    let step = &program.steps()[id];
    let Op::Msm { bases, .. } = step.op else { return Vec::new() };
    Share::whole(program.curve(), step.kind, program.steps()[bases].len as u64).among(cores)
}

impl Share {
    /// All the terms of an MSM whose points are of this kind, with scalars of full width.
    pub fn whole(curve: Curve, kind: Kind, len: u64) -> Self {
        let scalar_bits = with_curve!(curve, E => <E as PairingCurve>::Fr::MODULUS_BIT_SIZE);
        Self { curve, in_g2: kind == Kind::G2, len, scalar_bits, cores: 1 }
    }

    /// The same terms, for scalars that have at most this many bits.
    pub fn narrowed_to(self, width: u32) -> Self {
        if width + NEARLY_FULL_BITS > self.scalar_bits {
            self
        } else {
            Self { scalar_bits: width.max(1), ..self }
        }
    }

    /// The number of point adders that the array makes on this curve.
    pub fn lanes(self) -> u32 {
        if self.curve.coordinate_bytes() <= NARROW_COORDINATE_BYTES { 2 } else { 1 }
    }

    /// The size of one base in memory.
    pub fn point_bytes(self) -> u64 {
        let kind = if self.in_g2 { Kind::G2 } else { Kind::G1 };
        kind.bytes(self.curve) as u64
    }

    /// Cuts these terms into a share for each core that they keep busy, the longest first. Each starts on a whole chunk.
    pub fn among(self, cores: u32) -> Vec<Self> {
        let longest = self.len.div_ceil(cores.into()).max(1).next_multiple_of(MSM_CHUNK.into());
        let cores = self.len.div_ceil(longest).max(1) as u32;
        let share = |core: u64| Self { len: longest.min(self.len - core * longest), cores, ..self };
        (0..u64::from(cores)).map(share).collect()
    }

    /// Every choice of windows that leaves each lane a window in a pass, the narrowest first.
    pub fn fitting_windows(self) -> impl Iterator<Item = Windows> {
        let choices = WINDOW_BITS.map(move |bits| self.windows_of(bits));
        choices.filter(move |windows| windows.per_pass >= self.lanes())
    }

    fn windows_of(self, bits: u32) -> Windows {
        // Signed digits need one bit more, and half as many buckets. A point of G2 takes two buckets.
        let count = (self.scalar_bits + 1).div_ceil(bits);
        let log_buckets = bits - 1 + u32::from(self.in_g2);
        Windows { bits, count, per_pass: WINDOWS_PER_PASS.min(BUCKETS >> log_buckets) }
    }
}

impl Windows {
    /// The passes, from the top. Only the first may have fewer than `per_pass` windows.
    pub fn passes(self) -> impl Iterator<Item = Pass> {
        let first_windows = (0..self.count).step_by(self.per_pass as usize).rev();
        first_windows.map(move |first| Pass {
            lowest_bit: first * self.bits,
            windows: self.per_pass.min(self.count - first),
        })
    }
}
