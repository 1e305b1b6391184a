//! The sets of points on which an NTT evaluates.

use ark_ff::Field;
use proverd_algebra::PairingCurve;

use crate::data::{Scalars, Vector};

/// The points shift·rootⁱ of an NTT. Devices attach their twiddle factors to it.
#[derive(Clone)]
pub struct Domain<E> {
    pub(crate) root_and_shift: Vector<E, Scalars>,
    pub(crate) size: usize,
}

impl<E: PairingCurve> Domain<E> {
    /// The powers of `root`, if its order is exactly 2^`log_size`.
    pub fn plain(log_size: u32, root: E::Fr) -> Option<Self> {
        has_order(root, log_size).then(|| Self::new(log_size, root, E::Fr::ONE))
    }

    /// The odd powers of `root`, if its order is exactly 2^(`log_size` + 1).
    pub fn odd_coset(log_size: u32, root: E::Fr) -> Option<Self> {
        has_order(root, log_size.checked_add(1)?).then(|| Self::new(log_size, root.square(), root))
    }

    fn new(log_size: u32, root: E::Fr, shift: E::Fr) -> Self {
        Self { root_and_shift: Vector::new(vec![root, shift]), size: 1 << log_size }
    }

    /// The number of points.
    pub fn size(&self) -> usize {
        self.size
    }
}

/// Whether the order of `root` is exactly 2^`log_order`.
pub(crate) fn has_order<F: Field>(root: F, log_order: u32) -> bool {
    match log_order {
        0 => root == F::ONE,
        1..usize::BITS => root.pow([1 << (log_order - 1)]) == -F::ONE,
        _ => false,
    }
}
