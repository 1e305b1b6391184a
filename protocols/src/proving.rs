//! What the provers share: randomness, sums on the engine, and suspicion of devices.

use std::iter::successors;

use ark_ff::{BigInteger, Field, PrimeField};
use proverd_algebra::{PairingCurve, PrimeLimbs};
use proverd_engine::{
    Buffer, Element, EngineError, Output, Pending, PointElement, ProgramBuilder, Report, Scalars, Trust,
    Vector,
};
use rand::{RngCore, rngs::OsRng};
use zeroize::Zeroizing;

use crate::{Claim, Host, Result, claim};

/// How often a proof is tried. Each wrong result puts a device out of the pool, so more attempts would take
/// a pool full of bad devices.
const MAX_ATTEMPTS: usize = 4;

/// The number from which snarkjs derives its roots of unity. On BLS12-381 arkworks starts from 7.
const SNARKJS_NON_RESIDUE: u64 = 5;

/// snarkjs's root of unity of order `size`, 5^((r − 1)/size).
pub(crate) fn root_of_unity<F: PrimeField>(size: u64) -> F {
    let mut order = F::MODULUS;
    order.sub_with_borrow(&1u64.into());
    F::from(SNARKJS_NON_RESIDUE).pow(order >> size.ilog2())
}

/// The powers 1, x, x² and so on.
pub(crate) fn powers<F: Field>(x: F) -> impl Iterator<Item = F> {
    successors(Some(F::ONE), move |power| Some(*power * x))
}

/// A uniform non-zero scalar from the operating system. Rejected draws say nothing about the one kept.
pub(crate) fn fresh_scalar<F: PrimeLimbs>() -> Result<Zeroizing<F>, EngineError> {
    let mut bytes = Zeroizing::new([0; 32]);
    loop {
        OsRng
            .try_fill_bytes(&mut *bytes)
            .map_err(|error| EngineError::Fault(format!("no randomness: {error}")))?;
        bytes[31] &= 0xff >> (256 - F::MODULUS_BIT_SIZE);
        if let Some(scalar) = F::from_montgomery_le(&*bytes)
            && !scalar.is_zero()
        {
            return Ok(Zeroizing::new(scalar));
        }
    }
}

/// Starts a program that only devices which are trusted with secrets may run.
pub(crate) fn secret_program<E: PairingCurve>() -> ProgramBuilder<E> {
    ProgramBuilder::default().needing(Trust::SECRETS)
}

/// Values that the engine is computing.
pub(crate) struct Awaited<E, K> {
    pending: Pending,
    output: Output<E, K>,
}

impl<E: PairingCurve, K: Element<E>> Awaited<E, K> {
    /// Submits a program whose one output is `result`. It does not wait.
    pub fn start(host: &Host, mut program: ProgramBuilder<E>, result: Buffer<K>) -> Self {
        let output = program.output(result);
        let pending = host.engine.submit(program.finish(), &host.cancel);
        Self { pending, output }
    }

    /// Waits for the values, and adds to `report` which devices computed them.
    pub fn values(self, report: &mut Report) -> Result<Vec<K::Value>, EngineError> {
        let mut outcome = self.pending.wait()?;
        let values = self.output.take(&mut outcome);
        report.merge(outcome.report);
        Ok(values)
    }
}

impl<E: PairingCurve, K: PointElement<E>> Awaited<E, K> {
    /// Submits an MSM of secret scalars over resident bases. It does not wait.
    pub fn msm(host: &Host, bases: &Vector<E, K>, scalars: &Vector<E, Scalars>) -> Self {
        let mut program = secret_program();
        let bases = program.resident(bases);
        let scalars = program.shared(scalars);
        let sum = program.msm(bases, scalars);
        Self::start(host, program, sum)
    }

    /// Waits for the one point of a sum, and adds to `report` which devices computed it.
    pub fn point(self, report: &mut Report) -> Result<K::Value, EngineError> {
        Ok(self.values(report)?[0])
    }
}

/// Checks one claim on the local CPU, where no other device can spoil the verdict.
pub(crate) fn holds_on_cpu(host: &Host, claim: Claim) -> Result<bool, EngineError> {
    claim::holds(&host.on_cpu(), claim)
}

/// Repeats `attempt` while it gives `None`, which means that a device was wrong and has been quarantined.
pub(crate) fn retry_on_bad_device<T>(mut attempt: impl FnMut() -> Result<Option<T>>) -> Result<T> {
    for _ in 0..MAX_ATTEMPTS {
        if let Some(proved) = attempt()? {
            return Ok(proved);
        }
    }
    Err(EngineError::Fault(format!("devices gave wrong results {MAX_ATTEMPTS} times")).into())
}
