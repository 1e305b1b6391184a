//! Statements that come down to products of pairings, and their checking in batches.
//!
//! A proof, a signature or a pairing check is first parsed into a [`Claim`], with every point in its
//! subgroup. From there on all are alike. docs/batching.md argues why a batch is sound.

mod batch;
mod search;

use std::{
    any::Any,
    sync::{Arc, OnceLock},
};

use ark_ff::Field;
use proverd_algebra::{
    Curve, G1, G2, PairingCurve,
    lanes::Isa,
    pairing::{final_exponentiation, miller_loop},
    with_curve,
};
use proverd_engine::{Cancel, Engine, EngineError, InG1, InG2, Ran, Vector};

use self::batch::Batch;
use crate::Host;

/// A claim with more pairs gains less from sharing a final exponentiation than its weight costs.
pub(crate) const MAX_BATCHED_PAIRS: usize = 6;

/// A point of G2 that many equations pair with, such as a key's δ, and the key's points that go with it.
pub(crate) struct Anchor<E: PairingCurve> {
    g2: Vector<E, InG2>,
    bases: Vector<E, InG1>,
    /// The pairing with the only base, for an anchor whose scalar is always 1.
    constant: Option<OnceLock<E::Fq12>>,
}

impl<E: PairingCurve> Anchor<E> {
    pub fn new(g2: G2<E>, bases: Vector<E, InG1>) -> Arc<Self> {
        Arc::new(Self { g2: Vector::new(vec![g2]), bases, constant: None })
    }

    pub fn bare(g2: G2<E>) -> Arc<Self> {
        Self::new(g2, Vector::new(Vec::new()))
    }

    pub fn constant(g1: G1<E>, g2: G2<E>) -> Arc<Self> {
        Arc::new(Self {
            g2: Vector::new(vec![g2]),
            bases: Vector::new(vec![g1]),
            constant: Some(OnceLock::new()),
        })
    }

    pub fn point(&self) -> G2<E> {
        self.g2[0]
    }

    pub fn known_value(&self, isa: Isa) -> Option<&E::Fq12> {
        let pair =
            || final_exponentiation::<E>(isa, &miller_loop::<E>(isa, &[(self.bases[0], self.g2[0])], &[]));
        self.constant.as_ref().map(|value| value.get_or_init(pair))
    }
}

/// e(Σ scalar·base + Σ factor·point, the anchor's point).
pub(crate) struct Anchored<E: PairingCurve> {
    pub anchor: Arc<Anchor<E>>,
    /// One for each of the anchor's bases.
    pub scalars: Vec<E::Fr>,
    pub points: Vec<(G1<E>, E::Fr)>,
}

impl<E: PairingCurve> Anchored<E> {
    pub fn point(anchor: &Arc<Anchor<E>>, point: G1<E>) -> Self {
        Self { anchor: anchor.clone(), scalars: Vec::new(), points: vec![(point, E::Fr::ONE)] }
    }
}

/// It holds if the product of all its pairings is 1.
pub(crate) struct Equation<E: PairingCurve> {
    pub pairs: Vec<(G1<E>, G2<E>)>,
    pub anchored: Vec<Anchored<E>>,
    /// Paired with the negative of G1's generator.
    pub signature: Option<G2<E>>,
}

impl<E: PairingCurve> Default for Equation<E> {
    fn default() -> Self {
        Self { pairs: Vec::new(), anchored: Vec::new(), signature: None }
    }
}

/// True if all of its equations hold.
pub struct Claim {
    /// `None` for a claim that is false on its face.
    equations: Option<(Curve, Box<dyn Any + Send>)>,
    is_alone: bool,
}

impl Claim {
    pub(crate) const FALSE: Self = Self { equations: None, is_alone: true };

    pub(crate) fn new<E: PairingCurve>(equations: Vec<Equation<E>>) -> Self {
        let is_alone =
            equations.iter().map(|equation| equation.pairs.len()).sum::<usize>() > MAX_BATCHED_PAIRS;
        Self { equations: Some((E::CURVE, Box::new(equations))), is_alone }
    }

    /// Keeps a claim that is likely to be false from spoiling a batch.
    pub fn alone(self) -> Self {
        Self { is_alone: true, ..self }
    }
}

#[derive(Debug, Default)]
pub struct Verdicts {
    /// One for each claim, in order.
    pub valid: Vec<bool>,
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
    Ok(check(&*host.engine, host.isa, &host.cancel, &[claim])?.valid[0])
}

fn check_on<E: PairingCurve>(
    engine: &dyn Engine,
    isa: Isa,
    cancel: &Cancel,
    claims: &[Claim],
    verdicts: &mut Verdicts,
) -> Result<(), EngineError> {
    let mut together = Vec::new();
    for (index, claim) in claims.iter().enumerate() {
        let on_curve = claim.equations.as_ref().filter(|(curve, _)| *curve == E::CURVE);
        let Some(equations) = on_curve.and_then(|(_, erased)| erased.downcast_ref::<Vec<Equation<E>>>())
        else {
            continue;
        };
        if claim.is_alone {
            verdicts.valid[index] =
                Batch::new(engine, isa, cancel, vec![equations], &mut verdicts.ran).verdicts()?[0];
        } else {
            together.push((index, &equations[..]));
        }
    }
    // With each key's claims side by side, a part of the batch has few keys to pay for.
    together.sort_by_key(|(_, equations)| {
        equations.first()?.anchored.first().map(|term| Arc::as_ptr(&term.anchor))
    });
    let (places, together): (Vec<_>, Vec<_>) = together.into_iter().unzip();
    let found = Batch::new(engine, isa, cancel, together, &mut verdicts.ran).verdicts()?;
    places.into_iter().zip(found).for_each(|(index, valid)| verdicts.valid[index] = valid);
    Ok(())
}
