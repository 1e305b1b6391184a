//! Sorts claims into batches, and gives each claim its verdict.

use std::sync::Arc;

use proverd_algebra::{Curve, PairingCurve, lanes::Isa, with_curve};
use proverd_engine::{Cancel, Engine, EngineError, Ran};

use super::{batch::Batch, equation::Claim};
use crate::Host;

/// The result of checking claims.
#[derive(Debug, Default)]
pub struct Verdicts {
    /// Whether each claim is true, in order.
    pub valid: Vec<bool>,
    /// Which device ran which operator.
    pub ran: Ran,
}

/// Gives each claim the verdict that it would get alone. The work is done on one core, since a
/// caller with more has more batches.
pub fn check(
    engine: &dyn Engine,
    isa: Isa,
    cancel: &Cancel,
    claims: &[Claim],
) -> Result<Verdicts, EngineError> {
    let mut verdicts = Verdicts { valid: vec![false; claims.len()], ran: Ran::default() };
    for curve in Curve::ALL {
        with_curve!(curve, E => check_on::<E>(engine, isa, cancel, claims, &mut verdicts)?);
    }
    Ok(verdicts)
}

/// Checks one claim by itself.
pub(crate) fn holds(host: &Host, claim: Claim) -> Result<bool, EngineError> {
    let verdicts = check(&*host.engine, host.isa, &host.cancel, &[claim])?;
    Ok(verdicts.valid[0])
}

/// Fills in the verdicts of the claims on one curve.
fn check_on<E: PairingCurve>(
    engine: &dyn Engine,
    isa: Isa,
    cancel: &Cancel,
    claims: &[Claim],
    verdicts: &mut Verdicts,
) -> Result<(), EngineError> {
    let mut together = Vec::new();
    for (index, claim) in claims.iter().enumerate() {
        let Some(equations) = claim.equations::<E>() else { continue };
        if claim.is_alone {
            let batch = Batch::new(engine, isa, cancel, vec![equations], &mut verdicts.ran);
            verdicts.valid[index] = batch.verdicts()?[0];
        } else {
            together.push((index, equations));
        }
    }
    // With each key's claims side by side, a part of the batch has few keys to pay for.
    together.sort_by_key(|(_, equations)| {
        let first_term = equations.first()?.anchored.first()?;
        Some(Arc::as_ptr(&first_term.anchor))
    });
    let (places, together): (Vec<_>, Vec<_>) = together.into_iter().unzip();
    let found = Batch::new(engine, isa, cancel, together, &mut verdicts.ran).verdicts()?;
    for (index, is_valid) in places.into_iter().zip(found) {
        verdicts.valid[index] = is_valid;
    }
    Ok(())
}
