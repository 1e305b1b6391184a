//! Sorts claims into batches, and gives each claim its verdict.

use std::sync::Arc;

use proverd_algebra::{Curve, PairingCurve, with_curve};
use proverd_engine::{Engine, EngineError, Ran, Report};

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
///
/// If another device than the local CPU finds a claim false, the CPU checks that claim again.
pub fn check(host: &Host, claims: &[Claim]) -> Result<Verdicts, EngineError> {
    let all: Vec<_> = claims.iter().collect();
    let (valid, report) = check_with(&*host.engine, host, &all)?;
    let mut ran = report.ran.clone();
    if report.audits.is_empty() {
        return Ok(Verdicts { valid, ran });
    }

    let rejected: Vec<_> =
        claims.iter().zip(&valid).filter(|(_, is_valid)| !**is_valid).map(|(claim, _)| claim).collect();
    let (second_opinions, _) = check_with(&*host.cpu, host, &rejected)?;
    if !second_opinions.contains(&true) {
        return Ok(Verdicts { valid, ran });
    }
    // The audits quarantine the device that was wrong. None of its other verdicts is believed either.
    host.audit(&report)?;
    let (valid, redone) = check_with(&*host.cpu, host, &all)?;
    ran.merge(&redone.ran);
    Ok(Verdicts { valid, ran })
}

/// Checks one claim by itself.
pub(crate) fn holds(host: &Host, claim: Claim) -> Result<bool, EngineError> {
    Ok(check(host, &[claim])?.valid[0])
}

/// Finds whether each claim is true, by the word of one engine.
fn check_with(
    engine: &dyn Engine,
    host: &Host,
    claims: &[&Claim],
) -> Result<(Vec<bool>, Report), EngineError> {
    let mut valid = vec![false; claims.len()];
    let mut report = Report::default();
    for curve in Curve::ALL {
        with_curve!(curve, E => check_on::<E>(engine, host, claims, &mut valid, &mut report)?);
    }
    Ok((valid, report))
}

/// Fills in the verdicts of the claims on one curve.
fn check_on<E: PairingCurve>(
    engine: &dyn Engine,
    host: &Host,
    claims: &[&Claim],
    valid: &mut [bool],
    report: &mut Report,
) -> Result<(), EngineError> {
    let Host { isa, ref cancel, .. } = *host;
    let mut together = Vec::new();
    for (index, claim) in claims.iter().enumerate() {
        let Some(equations) = claim.equations::<E>() else { continue };
        if claim.is_alone {
            let batch = Batch::new(engine, isa, cancel, vec![equations], report);
            valid[index] = batch.verdicts()?[0];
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
    let found = Batch::new(engine, isa, cancel, together, report).verdicts()?;
    for (index, is_valid) in places.into_iter().zip(found) {
        valid[index] = is_valid;
    }
    Ok(())
}
