//! Models what a product of equations costs, in base-field products, so that a search can choose its steps.

use std::{collections::HashMap, sync::Arc};

use ark_ff::One;
use proverd_algebra::PairingCurve;

use super::equation::Equation;

/// What any product costs: the final exponentiation, and the squarings of the Miller loop.
const EXPONENTIATION_AND_SQUARINGS: u64 = 10_000;
const FRESH_PAIR: u64 = 5500;
const PREPARED_PAIR: u64 = 3000;
/// A term of a sum in G1 whose scalar has full width.
const FULL_TERM: u64 = 1000;
/// Past the first few, the terms of a sum share buckets.
const FEW_TERMS: u64 = 64;
const BUCKETED_TERM: u64 = 150;
/// A term of a sum in G1 whose scalar is only a weight.
const WEIGHTED_TERM: u64 = 400;
/// A weighted term in G2.
const SIGNATURE: u64 = 3 * WEIGHTED_TERM;

/// How a product is computed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Method {
    /// One claim by itself, which needs no weight and can use the known values of constant anchors.
    Alone,
    /// A part of a batch, with its weights.
    Weighted,
    /// A part of a batch whose own pairs have had their Miller loop already.
    FromKeptValues,
}

/// Returns the modelled cost of the product of `equations`.
pub(super) fn of_product<'a, E: PairingCurve>(
    equations: impl Iterator<Item = &'a Equation<E>>,
    method: Method,
) -> u64 {
    let mut cost = EXPONENTIATION_AND_SQUARINGS;
    // An anchor is paid for once, however many equations use it.
    let mut anchor_costs = HashMap::new();
    let mut full_terms = 0;
    for equation in equations {
        if method != Method::FromKeptValues {
            cost += equation.pairs.len() as u64 * FRESH_PAIR;
        }
        if equation.signature.is_some() {
            cost += SIGNATURE;
        }
        for term in &equation.anchored {
            if method == Method::Alone && term.anchor.is_constant() {
                continue;
            }
            let anchor_cost = PREPARED_PAIR + FULL_TERM * term.scalars.len() as u64;
            anchor_costs.insert(Arc::as_ptr(&term.anchor), anchor_cost);
            for (_, factor) in &term.points {
                if !factor.is_one() {
                    full_terms += 1;
                } else if method != Method::Alone {
                    cost += WEIGHTED_TERM;
                }
            }
        }
    }
    let few = FEW_TERMS.min(full_terms);
    cost + few * FULL_TERM + (full_terms - few) * BUCKETED_TERM + anchor_costs.values().sum::<u64>()
}
