//! What a backend provides, and what runs on one.

use ark_ff::{Fp, MontBackend, MontConfig};

use super::prime::PrimeLanes;

/// One way of doing arithmetic on this CPU.
pub trait Backend: Copy + Send + Sync + 'static {
    /// The lanes of a prime field of four words.
    type Fp256<P: MontConfig<4>>: PrimeLanes<Field = Fp<MontBackend<P, 4>, 4>>;
    /// The lanes of a prime field of six words.
    type Fp384<P: MontConfig<6>>: PrimeLanes<Field = Fp<MontBackend<P, 6>, 6>>;
    /// The lanes of BLS12-381's base field, for which a backend may use blst.
    type Bls12_381Fq: PrimeLanes<Field = ark_bls12_381::Fq>;
    /// The best backend of one lane that may be used wherever this one may.
    type Single: Backend;

    /// Runs `work` with the backend's instructions enabled. This matters for speed only, and only
    /// if `work` and what it calls are `#[inline(always)]`.
    fn enter<R>(work: impl FnOnce() -> R) -> R;
}

/// Work that can run on any backend.
pub trait Kernel {
    /// What the work returns.
    type Output;

    /// Does the work with the lanes of `B`.
    fn run<B: Backend>(self) -> Self::Output;
}
