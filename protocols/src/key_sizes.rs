//! The sizes of a proving key, and the parts of a memory estimate that all kinds of key share.

use proverd_algebra::Curve;

/// The bytes of a scalar in memory, on every curve.
pub(crate) const SCALAR_BYTES: u64 = 32;

/// The most bytes of a coefficient of Groth16's matrices in memory: its term, and its value if that is new.
pub(crate) const COEFFICIENT_BYTES: u64 = 40;

/// Room in an estimate for all that does not grow with the key.
pub(crate) const FIXED_BYTES: u64 = 1 << 20;

/// An MSM is estimated as if it had at most this many terms.
const MAX_MSM_TERMS: u64 = 1 << 22;

/// Memory is estimated for at most this many cores.
const MAX_CORES: usize = 64;

/// What the estimates of memory and of time depend on.
#[derive(Clone, Copy, Debug)]
pub struct KeySizes {
    /// The curve, which sets the size of a point.
    pub curve: Curve,
    /// The number of values in a witness.
    pub wires: u64,
    /// The size of the domain.
    pub rows: u64,
    /// The number of coefficients in Groth16's matrices, or in PLONK's additions.
    pub coefficients: u64,
    /// The number of private wires in gnark's commitments.
    pub committed_wires: u64,
}

impl KeySizes {
    /// The bytes of an affine point of G1. A point of G2 has twice as many.
    pub(crate) fn g1_bytes(&self) -> u64 {
        2 * self.curve.coordinate_bytes() as u64
    }

    /// The number of terms in the longest MSM.
    pub(crate) fn longest_msm(&self) -> u64 {
        self.wires.max(self.rows).min(MAX_MSM_TERMS)
    }

    /// An upper estimate of the memory that loading the key, or one proof, takes beside the key itself.
    /// `protocol_bytes` is what the protocol's own polynomials and MSM terms take.
    pub(crate) fn working_bytes(&self, protocol_bytes: u64, cores: usize) -> u64 {
        // The file, and its values.
        let witness_bytes = self.wires * 2 * SCALAR_BYTES;
        let terms = self.longest_msm();
        let bytes_per_core = terms * 12 + terms.min(1 << 16) * 200 + FIXED_BYTES;
        let proving_bytes = witness_bytes + protocol_bytes + cores.min(MAX_CORES) as u64 * bytes_per_core;
        let loading_bytes = self.coefficients * 12;
        proving_bytes.max(loading_bytes)
    }
}
