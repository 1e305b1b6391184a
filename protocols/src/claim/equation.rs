//! Claims, and the pairing equations that they are made of.

use std::{
    any::Any,
    sync::{Arc, OnceLock},
};

use ark_ff::Field;
use proverd_algebra::{
    G1, G2, PairingCurve,
    lanes::Isa,
    pairing::{final_exponentiation, miller_loop},
};
use proverd_engine::{InG1, InG2, Vector};

/// The most pairs of a claim in a batch.
///
/// One with more gains less from sharing a final exponentiation than its weight costs.
pub(crate) const MAX_BATCHED_PAIRS: usize = 6;

/// A point of G2 that many equations pair with, such as a key's δ, and the key's points that go with it.
pub(crate) struct Anchor<E: PairingCurve> {
    /// The point, as a vector of one, so that a device can keep it prepared.
    pub(super) g2: Vector<E, InG2>,
    pub(super) bases: Vector<E, InG1>,
    /// The pairing with the only base, for an anchor whose scalar is always 1.
    constant: Option<OnceLock<E::Fq12>>,
}

impl<E: PairingCurve> Anchor<E> {
    /// Makes an anchor for whose `bases` each equation gives scalars.
    pub fn new(g2: G2<E>, bases: Vector<E, InG1>) -> Arc<Self> {
        Arc::new(Self { g2: Vector::new(vec![g2]), bases, constant: None })
    }

    /// Makes an anchor without bases.
    pub fn bare(g2: G2<E>) -> Arc<Self> {
        Self::new(g2, Vector::new(Vec::new()))
    }

    /// Makes an anchor that stands for e(`g1`, `g2`), such as a key's e(α, β).
    pub fn constant(g1: G1<E>, g2: G2<E>) -> Arc<Self> {
        Arc::new(Self {
            g2: Vector::new(vec![g2]),
            bases: Vector::new(vec![g1]),
            constant: Some(OnceLock::new()),
        })
    }

    /// The point of G2.
    pub fn point(&self) -> G2<E> {
        self.g2[0]
    }

    /// Returns the pairing of a constant anchor, which is computed on first use.
    pub fn known_value(&self, isa: Isa) -> Option<&E::Fq12> {
        let value = self.constant.as_ref()?.get_or_init(|| {
            let miller = miller_loop::<E>(isa, &[(self.bases[0], self.g2[0])], &[]);
            final_exponentiation::<E>(isa, &miller)
        });
        Some(value)
    }

    /// Whether it was made by [`Self::constant`].
    pub(super) fn is_constant(&self) -> bool {
        self.constant.is_some()
    }
}

/// The pairing e(Σ scalar·base + Σ factor·point, the anchor's point).
pub(crate) struct Anchored<E: PairingCurve> {
    pub anchor: Arc<Anchor<E>>,
    /// One for each of the anchor's bases.
    pub scalars: Vec<E::Fr>,
    /// The equation's own points, each with its factor.
    pub points: Vec<(G1<E>, E::Fr)>,
}

impl<E: PairingCurve> Anchored<E> {
    /// Pairs one point with an anchor that has no bases.
    pub fn point(anchor: &Arc<Anchor<E>>, point: G1<E>) -> Self {
        Self { anchor: anchor.clone(), scalars: Vec::new(), points: vec![(point, E::Fr::ONE)] }
    }
}

/// A product of pairings, which holds if it is 1.
pub(crate) struct Equation<E: PairingCurve> {
    /// The pairs whose points are both this equation's own.
    pub pairs: Vec<(G1<E>, G2<E>)>,
    /// The pairings whose G2 point other equations may share.
    pub anchored: Vec<Anchored<E>>,
    /// A point that is paired with the negative of G1's generator.
    pub signature: Option<G2<E>>,
    /// Whether it is a product of others, each raised to a fresh and secret weight of 128 bits. It then needs no
    /// weight of its own, which would double the length of its scalars.
    pub is_weighted: bool,
}

impl<E: PairingCurve> Default for Equation<E> {
    fn default() -> Self {
        Self { pairs: Vec::new(), anchored: Vec::new(), signature: None, is_weighted: false }
    }
}

/// A statement that is true if all of its equations hold.
pub struct Claim {
    /// A `Vec<Equation<E>>` of some curve `E`, or `None` for a claim that is false on its face.
    equations: Option<Box<dyn Any + Send>>,
    /// Whether it is kept out of batches.
    pub(super) is_alone: bool,
}

impl Claim {
    /// The claim that is false without a pairing.
    pub(crate) const FALSE: Self = Self { equations: None, is_alone: true };

    /// Makes a claim of equations whose points are all in their subgroups.
    pub(crate) fn new<E: PairingCurve>(equations: Vec<Equation<E>>) -> Self {
        let pairs: usize = equations.iter().map(|equation| equation.pairs.len()).sum();
        Self { equations: Some(Box::new(equations)), is_alone: pairs > MAX_BATCHED_PAIRS }
    }

    /// Returns its equations, if it has any on this curve.
    pub(super) fn equations<E: PairingCurve>(&self) -> Option<&[Equation<E>]> {
        let equations: &Vec<Equation<E>> = self.equations.as_ref()?.downcast_ref()?;
        Some(equations)
    }

    /// Keeps a claim that is likely to be false from spoiling a batch.
    pub fn alone(self) -> Self {
        Self { is_alone: true, ..self }
    }
}
