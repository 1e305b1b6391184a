//! Signs that the secrets α, β, γ and δ of a verifying key are known, or are related to each other.

use std::collections::HashMap;

use ark_ec::AffineRepr;
use ark_ff::{CyclotomicMultSubgroup, Field};
use proverd_algebra::{
    G1, G2, PairingCurve,
    lanes::Isa,
    pairing::{final_exponentiation, miller_loop},
};

use crate::{
    Weakness,
    weakness::{Guessable, is_same_up_to_sign},
};

/// The weakness of a key's α and [β, γ, δ], none of which is at infinity.
pub(super) fn of_secrets<E: PairingCurve>(alpha: G1<E>, in_g2: [G2<E>; 3]) -> Option<Weakness> {
    let [beta, gamma, delta] = in_g2;
    let is_as_at_the_start =
        |point| is_same_up_to_sign(point, &gamma) || is_same_up_to_sign(point, &G2::<E>::generator());
    if is_as_at_the_start(&beta) {
        return Some(Weakness::NoPhase1);
    }
    if is_as_at_the_start(&delta) {
        return Some(Weakness::NoPhase2);
    }
    if has_guessable_ratio::<E>(alpha, in_g2) || has_small_relation(in_target_group::<E>(alpha, in_g2)) {
        return Some(Weakness::RelatedSecrets);
    }
    None
}

/// Whether a secret is a guessable multiple of its generator, or one of β, γ and δ is that of another.
fn has_guessable_ratio<E: PairingCurve>(alpha: G1<E>, [beta, gamma, delta]: [G2<E>; 3]) -> bool {
    if Guessable::multiples_of(G1::<E>::generator()).contains(alpha) {
        return true;
    }
    let generator = G2::<E>::generator();
    let mut multiples = vec![(gamma, [beta, delta]), (beta, [gamma, delta]), (delta, [beta, gamma])];
    if gamma != generator {
        multiples.push((generator, [beta, delta]));
    }
    multiples.into_iter().any(|(base, points)| {
        let guessable = Guessable::multiples_of(base);
        points.into_iter().any(|point| guessable.contains(point))
    })
}

/// The factors of α, β, αβ, δ, γ and 1 in a sum of them.
type Factors = [i16; 6];

/// How many of the six, from the first, are secret. γ need not be, and snarkjs leaves it at 1. So a relation
/// matters only if it has α, β or δ in it.
const SECRETS: usize = 4;
/// The largest factor in a relation between two of the six.
const MAX_FACTOR: i16 = 128;

/// The six of [`Factors`] in the target group. α is in G1 and the others are in G2, so they can be compared
/// only once they have been paired.
fn in_target_group<E: PairingCurve>(alpha: G1<E>, [beta, gamma, delta]: [G2<E>; 3]) -> [E::Fq12; 6] {
    let isa = Isa::best();
    let g1 = G1::<E>::generator();
    let g2 = G2::<E>::generator();
    let pairs = [(alpha, g2), (g1, beta), (alpha, beta), (g1, delta), (g1, gamma), (g1, g2)];
    pairs.map(|pair| final_exponentiation::<E>(isa, &miller_loop::<E>(isa, &[pair], &[])))
}

/// Whether a small linear relation with a secret in it holds among the elements.
///
/// Two different sums with one value give a relation. The sums are those with factors of −1, 0 and 1, and
/// the multiples of each element. So this finds every relation whose factors are from −2 to 2, and every
/// one between two elements whose factors are within [`MAX_FACTOR`].
fn has_small_relation<F: Field + CyclotomicMultSubgroup>(elements: [F; 6]) -> bool {
    let negated = |value: &F| value.cyclotomic_inverse().expect("a pairing is not zero");
    let with_factor = |mut factors: Factors, index: usize, factor: i16| {
        factors[index] = factor;
        factors
    };

    let mut sums = vec![(F::ONE, Factors::default())];
    for (index, element) in elements.iter().enumerate() {
        let negative = negated(element);
        for (value, factors) in sums.clone() {
            sums.push((value * element, with_factor(factors, index, 1)));
            sums.push((value * negative, with_factor(factors, index, -1)));
        }
    }
    for (index, element) in elements.iter().enumerate() {
        let mut multiple = *element;
        for factor in 2..=MAX_FACTOR {
            multiple *= element;
            sums.push((multiple, with_factor(Factors::default(), index, factor)));
            sums.push((negated(&multiple), with_factor(Factors::default(), index, -factor)));
        }
    }

    let mut seen = HashMap::with_capacity(sums.len());
    for (value, factors) in &sums {
        let earlier = seen.entry(value).or_insert(factors);
        if earlier[..SECRETS] != factors[..SECRETS] {
            return true;
        }
    }
    false
}
