//! The product of the equations of many claims, each raised to a random weight.

use std::{collections::HashMap, ops::Range, sync::Arc};

use ark_ec::AffineRepr;
use ark_ff::{CyclotomicMultSubgroup, Field, One, Zero};
use proverd_algebra::{G1, G2, PairingCurve, lanes::Isa};
use proverd_engine::{
    Buffer, Cancel, Engine, EngineError, InFq12, InG1, InG2, Outcome, Pairs, ProgramBuilder, Ran, Scalars,
    Trust,
};
use rand::Rng;

use super::{
    Anchor, Equation,
    search::{GROUP, Suspects, find_true},
};

/// Modelled costs, in base-field products.
const EXPONENTIATION_AND_SQUARINGS: u64 = 10_000;
const FRESH_PAIR: u64 = 5500;
const PREPARED_PAIR: u64 = 3000;
const FULL_TERM: u64 = 1000;
/// Past the first few, the terms of a sum share buckets.
const FEW_TERMS: u64 = 64;
const BUCKETED_TERM: u64 = 150;
const WEIGHTED_TERM: u64 = 400;

pub(super) struct Batch<'a, E: PairingCurve> {
    engine: &'a dyn Engine,
    isa: Isa,
    cancel: &'a Cancel,
    ran: &'a mut Ran,
    claims: Vec<&'a [Equation<E>]>,
    /// For each equation of each claim.
    weights: Vec<Vec<E::Fr>>,
    /// What the first product leaves for a search: each claim's weighted G1 points, and the Miller
    /// value of each group's pairs.
    weighted: Vec<Vec<G1<E>>>,
    group_values: Vec<E::Fq12>,
}

/// All that is paired with one anchor.
struct Sum<'a, E: PairingCurve> {
    anchor: &'a Anchor<E>,
    for_bases: Vec<E::Fr>,
    points: Vec<G1<E>>,
    for_points: Vec<E::Fr>,
}

struct Terms<E: PairingCurve> {
    points: Vec<G1<E>>,
    scalars: Vec<E::Fr>,
}

/// Joins the sums whose anchors have one point, as those of keys from one setup do. Each comes with
/// the first such anchor, and starts with its bases.
fn by_partner<E: PairingCurve>(sums: Vec<Sum<'_, E>>) -> Vec<(&Anchor<E>, Terms<E>)> {
    let (mut joined, mut places) = (Vec::new(), HashMap::new());
    for Sum { anchor, for_bases, points, for_points } in sums {
        let place = *places.entry(anchor.g2[0]).or_insert_with(|| {
            joined.push((anchor, Terms::<E> { points: Vec::new(), scalars: Vec::new() }));
            joined.len() - 1
        });
        let terms = &mut joined[place].1;
        terms.points.extend(anchor.bases.iter().copied().chain(points));
        terms.scalars.extend(for_bases.into_iter().chain(for_points));
    }
    joined
}

fn new_program<E: PairingCurve>() -> ProgramBuilder<E> {
    ProgramBuilder::serial(true).needing(Trust::TRUSTED)
}

impl<'a, E: PairingCurve> Batch<'a, E> {
    pub fn new(
        engine: &'a dyn Engine,
        isa: Isa,
        cancel: &'a Cancel,
        claims: Vec<&'a [Equation<E>]>,
        ran: &'a mut Ran,
    ) -> Self {
        // A stream cipher keyed by the operating system. The claims are fixed by now.
        let mut rng = rand::thread_rng();
        let mut weight = |index: usize| match claims.len() == 1 && index == 0 {
            true => E::Fr::ONE,
            false => E::Fr::from(rng.gen_range(1..=u128::MAX)),
        };
        let weights = claims.iter().map(|claim| (0..claim.len()).map(&mut weight).collect()).collect();
        Self { engine, isa, cancel, ran, claims, weights, weighted: Vec::new(), group_values: Vec::new() }
    }

    pub fn verdicts(mut self) -> Result<Vec<bool>, EngineError> {
        let len = self.claims.len();
        if len == 0 {
            return Ok(Vec::new());
        }
        let whole = self.first_product()?;
        find_true(&mut self, len, whole)
    }

    fn equations(&self, range: Range<usize>) -> impl Iterator<Item = (&'a Equation<E>, E::Fr)> {
        range.flat_map(|index| self.claims[index].iter().zip(self.weights[index].iter().copied()))
    }

    fn pairs(&self, range: Range<usize>) -> impl Iterator<Item = (G1<E>, G2<E>, E::Fr)> {
        self.equations(range)
            .flat_map(|(equation, weight)| equation.pairs.iter().map(move |&(p, q)| (p, q, weight)))
    }

    fn partners(&self, program: &mut ProgramBuilder<E>, range: Range<usize>) -> Buffer<InG2> {
        program.input(self.pairs(range).map(|(_, q, _)| q).collect())
    }

    fn first_product(&mut self) -> Result<E::Fq12, EngineError> {
        let (len, mut program) = (self.claims.len(), new_program::<E>());
        let (mut lists, mut point_outputs) = (Vec::new(), Vec::new());
        for group in (0..len).step_by(GROUP).map(|start| start..len.min(start + GROUP)) {
            let (points, weights): (Vec<_>, Vec<_>) =
                self.pairs(group.clone()).map(|(p, _, weight)| (p, weight)).unzip();
            let mut points = program.input::<InG1>(points);
            if !weights.iter().all(One::is_one) {
                let weights = program.input::<Scalars>(weights);
                points = program.scalar_mul(points, weights);
            }
            point_outputs.push(program.output(points));
            let partners = self.partners(&mut program, group);
            lists.push(program.pairs(points, partners));
        }
        let mut factors = Vec::new();
        if len > GROUP {
            factors.extend(lists.drain(..).map(|pairs| program.miller_loop([pairs])));
        }
        let value_outputs: Vec<_> = factors.iter().map(|&factor| program.output(factor)).collect();
        let (value, outcome) = self.finish(program, 0..len, lists, factors)?;

        let mut points = point_outputs.iter().flat_map(|output| output.read(&outcome)).copied();
        self.weighted =
            (0..len).map(|i| points.by_ref().take(self.pairs(i..i + 1).count()).collect()).collect();
        self.group_values = value_outputs.iter().map(|output| output.read(&outcome)[0]).collect();
        Ok(value)
    }

    /// Adds the range's anchored and signature pairs to its others, and runs the program.
    fn finish(
        &mut self,
        mut program: ProgramBuilder<E>,
        range: Range<usize>,
        mut lists: Vec<Pairs>,
        mut factors: Vec<Buffer<InFq12>>,
    ) -> Result<(E::Fq12, Outcome), EngineError> {
        let (mut known, mut sums) = (E::Fq12::ONE, self.sums(range.clone()));
        sums.retain(|sum| {
            let value = (sum.for_bases == [E::Fr::ONE]).then(|| sum.anchor.known_value(self.isa)).flatten();
            value.inspect(|&value| known *= value).is_none()
        });
        for (anchor, Terms { points, scalars }) in by_partner(sums) {
            let bases = match points.len() == anchor.bases.len() {
                true => program.resident(&anchor.bases),
                false => program.input::<InG1>(points),
            };
            let scalars = program.input::<Scalars>(scalars);
            let sum = program.msm(bases, scalars);
            lists.push(program.prepared_pairs(sum, &anchor.g2));
        }
        let signed =
            self.equations(range).filter_map(|(equation, weight)| Some((equation.signature?, weight)));
        let (signatures, weights): (Vec<_>, Vec<_>) = signed.unzip();
        if !signatures.is_empty() {
            let (signatures, weights) =
                (program.input::<InG2>(signatures), program.input::<Scalars>(weights));
            let (generator, sum) =
                (program.input(vec![-G1::<E>::generator()]), program.msm(signatures, weights));
            lists.push(program.pairs(generator, sum));
        }
        factors.push(program.miller_loop(lists));
        let product = if let [only] = factors[..] { only } else { program.product(&factors) };
        let value = program.final_exponentiation(product);
        let value = program.output(value);
        let outcome = self.engine.submit(program.finish(), self.cancel).wait()?;
        self.ran.merge(&outcome.report.ran);
        Ok((value.read(&outcome)[0] * known, outcome))
    }

    fn sums(&self, range: Range<usize>) -> Vec<Sum<'a, E>> {
        let (mut sums, mut places) = (Vec::new(), HashMap::new());
        for (equation, weight) in self.equations(range) {
            for term in &equation.anchored {
                let place = *places.entry(Arc::as_ptr(&term.anchor)).or_insert_with(|| {
                    let for_bases = vec![E::Fr::zero(); term.anchor.bases.len()];
                    sums.push(Sum {
                        anchor: &term.anchor,
                        for_bases,
                        points: Vec::new(),
                        for_points: Vec::new(),
                    });
                    sums.len() - 1
                });
                let sum = &mut sums[place];
                assert_eq!(term.scalars.len(), sum.for_bases.len(), "each base has a scalar");
                sum.for_bases
                    .iter_mut()
                    .zip(&term.scalars)
                    .for_each(|(total, scalar)| *total += weight * scalar);
                sum.points.extend(term.points.iter().map(|(point, _)| point));
                sum.for_points.extend(term.points.iter().map(|(_, factor)| weight * factor));
            }
        }
        sums
    }

    /// The groups that make up the range, if their Miller values were kept.
    fn whole_groups(&self, range: &Range<usize>) -> Option<&[E::Fq12]> {
        let is_aligned = range.start.is_multiple_of(GROUP) && range.end.is_multiple_of(GROUP);
        self.group_values.get(range.start / GROUP..range.end / GROUP).filter(|_| is_aligned)
    }

    fn modelled_cost(&self, range: Range<usize>, is_weighted: bool) -> u64 {
        let fresh_pair = if is_weighted && self.whole_groups(&range).is_some() { 0 } else { FRESH_PAIR };
        let (mut anchors, mut cost) = (HashMap::new(), EXPONENTIATION_AND_SQUARINGS);
        let mut full_terms = 0;
        for (equation, _) in self.equations(range) {
            cost += equation.pairs.len() as u64 * fresh_pair
                + u64::from(equation.signature.is_some()) * 3 * WEIGHTED_TERM;
            for term in equation.anchored.iter().filter(|term| is_weighted || term.anchor.constant.is_none())
            {
                anchors
                    .insert(Arc::as_ptr(&term.anchor), PREPARED_PAIR + FULL_TERM * term.scalars.len() as u64);
                let full = term.points.iter().filter(|(_, factor)| !factor.is_one()).count() as u64;
                cost += u64::from(is_weighted) * WEIGHTED_TERM * (term.points.len() as u64 - full);
                full_terms += full;
            }
        }
        let few = full_terms.min(FEW_TERMS);
        cost + few * FULL_TERM + (full_terms - few) * BUCKETED_TERM + anchors.values().sum::<u64>()
    }
}

impl<E: PairingCurve> Suspects for Batch<'_, E> {
    type Value = E::Fq12;
    type Error = EngineError;

    fn is_one(value: &E::Fq12) -> bool {
        value.is_one()
    }

    fn divide(whole: &E::Fq12, part: &E::Fq12) -> E::Fq12 {
        *whole * part.cyclotomic_inverse().unwrap_or_default()
    }

    fn product(&mut self, range: Range<usize>) -> Result<E::Fq12, EngineError> {
        let (mut program, mut lists, mut factors) = (new_program::<E>(), Vec::new(), Vec::new());
        if let Some(values) = self.whole_groups(&range) {
            factors.push(program.input::<InFq12>(values.to_vec()));
        } else {
            let points = program.input::<InG1>(self.weighted[range.clone()].concat());
            let partners = self.partners(&mut program, range.clone());
            lists.push(program.pairs(points, partners));
        }
        Ok(self.finish(program, range, lists, factors)?.0)
    }

    fn check_alone(&mut self, index: usize) -> Result<bool, EngineError> {
        let mut alone = Batch::new(self.engine, self.isa, self.cancel, vec![self.claims[index]], self.ran);
        Ok(alone.first_product()?.is_one())
    }

    fn product_cost(&self, range: Range<usize>) -> u64 {
        self.modelled_cost(range, true)
    }

    fn cost_alone(&self, index: usize) -> u64 {
        self.modelled_cost(index..index + 1, false)
    }
}
