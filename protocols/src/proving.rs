//! What the provers share: randomness, sums on the engine, and suspicion of devices.

use std::sync::Arc;

use ark_ff::{BigInteger, PrimeField};
use proverd_algebra::{PairingCurve, PrimeLimbs};
use proverd_engine::{
    Buffer, Element, EngineError, Finding, Output, Pending, PointElement, ProgramBuilder, Report, Scalars,
    Trust, Vector,
};
use rand::{RngCore, rngs::OsRng};
use zeroize::Zeroizing;

use crate::{Host, KeyInfo, KeySources, Phase, Result, Source, formats::wtns};

/// Each wrong result puts a device out of the pool, so more would take a pool full of liars.
const MAX_LIES: usize = 4;

/// snarkjs's root of unity of order `size`, 5^((r − 1)/size). On BLS12-381 arkworks starts from 7.
pub(crate) fn root_of_unity<F: PrimeField>(size: u64) -> F {
    let mut order = F::MODULUS;
    order.sub_with_borrow(&1u64.into());
    F::from(5u64).pow(order >> size.ilog2())
}

/// A uniform non-zero scalar from the operating system. Rejected draws say nothing about the one kept.
pub(crate) fn fresh_scalar<F: PrimeLimbs>() -> Result<Zeroizing<F>, EngineError> {
    let mut bytes = Zeroizing::new([0; 32]);
    loop {
        OsRng
            .try_fill_bytes(&mut *bytes)
            .map_err(|error| EngineError::Fault(format!("no randomness: {error}")))?;
        bytes[31] &= 0xff >> (256 - F::MODULUS_BIT_SIZE);
        if let Some(scalar) = F::from_montgomery_le(&*bytes).filter(|scalar| !scalar.is_zero()) {
            return Ok(Zeroizing::new(scalar));
        }
    }
}

/// Takes the file, so that its memory is free before the proof starts.
pub(crate) fn read_witness<E: PairingCurve>(
    host: &Host,
    key: &KeyInfo,
    sources: &KeySources,
    file: Arc<dyn Source>,
) -> Result<Vector<E, Scalars>> {
    let _phase = host.enter(Phase::Witness);
    sources.r1cs.as_ref().map_or(Ok(()), |r1cs| key.check_r1cs_header(&**r1cs))?;
    wtns::read::<E>(host, &*file, key).map(Vector::new)
}

pub(crate) fn secret_program<E: PairingCurve>() -> ProgramBuilder<E> {
    ProgramBuilder::default().needing(Trust::SECRETS)
}

/// Values that the engine is computing.
pub(crate) struct Awaited<E, K>(Pending, Output<E, K>);

impl<E: PairingCurve, K: Element<E>> Awaited<E, K> {
    pub fn start(host: &Host, mut program: ProgramBuilder<E>, result: Buffer<K>) -> Self {
        let output = program.output(result);
        Self(host.engine.submit(program.finish(), &host.cancel), output)
    }

    pub fn values(self, report: &mut Report) -> Result<Vec<K::Value>, EngineError> {
        let mut outcome = self.0.wait()?;
        let values = self.1.take(&mut outcome);
        report.merge(outcome.report);
        Ok(values)
    }
}

impl<E: PairingCurve, K: PointElement<E>> Awaited<E, K> {
    pub fn msm(host: &Host, bases: &Vector<E, K>, scalars: &Vector<E, Scalars>) -> Self {
        let mut program = secret_program();
        let (bases, scalars) = (program.resident(bases), program.shared(scalars));
        let sum = program.msm(bases, scalars);
        Self::start(host, program, sum)
    }

    pub fn point(self, report: &mut Report) -> Result<K::Value, EngineError> {
        Ok(self.values(report)?[0])
    }
}

/// Does again on the CPU all that other devices did. One that was wrong is quarantined.
pub(crate) fn audit(host: &Host, report: &Report) -> Result<Vec<Finding>, EngineError> {
    report.audits.iter().map(|part| part.audit(&host.cancel)).collect()
}

/// `attempt` gives nothing if a device lied.
pub(crate) fn retry_on_bad_device<T>(mut attempt: impl FnMut() -> Result<Option<T>>) -> Result<T> {
    let proved = (0..MAX_LIES).find_map(|_| attempt().transpose());
    proved.unwrap_or_else(|| {
        Err(EngineError::Fault(format!("devices gave wrong results {MAX_LIES} times")).into())
    })
}
