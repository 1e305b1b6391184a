//! The product of the equations of many claims, each raised to a random weight.

use std::{collections::HashMap, mem, ops::Range, sync::Arc};

use ark_ec::AffineRepr;
use ark_ff::{CyclotomicMultSubgroup, Field, One, Zero};
use proverd_algebra::{G1, G2, PairingCurve, lanes::Isa};
use proverd_engine::{
    Buffer, Cancel, Engine, EngineError, InFq12, InG1, InG2, Outcome, Pairs, ProgramBuilder, Report, Scalars,
    Trust,
};
use rand::Rng;

use super::{
    cost::{self, Method},
    equation::{Anchor, Anchored, Equation},
    search::{GROUP, Suspects, find_true},
};

/// Claims on one curve that are checked together.
pub(super) struct Batch<'a, E: PairingCurve> {
    engine: &'a dyn Engine,
    isa: Isa,
    cancel: &'a Cancel,
    report: &'a mut Report,
    claims: Vec<&'a [Equation<E>]>,
    /// A random weight for each equation of each claim.
    weights: Vec<Vec<E::Fr>>,
    /// Each claim's weighted G1 points, which the first product leaves for a search.
    weighted_points: Vec<Vec<G1<E>>>,
    /// The Miller value of each group's pairs, which the first product leaves if there are several groups.
    group_values: Vec<E::Fq12>,
}

/// All that is paired with one anchor.
struct AnchorSum<'a, E: PairingCurve> {
    anchor: &'a Anchor<E>,
    /// The total scalar of each of the anchor's bases.
    base_scalars: Vec<E::Fr>,
    /// The equations' own points.
    terms: Terms<E>,
}

impl<'a, E: PairingCurve> AnchorSum<'a, E> {
    fn new(anchor: &'a Anchor<E>) -> Self {
        Self { anchor, base_scalars: vec![E::Fr::zero(); anchor.bases.len()], terms: Terms::new() }
    }

    fn add(&mut self, term: &Anchored<E>, weight: E::Fr) {
        assert_eq!(term.scalars.len(), self.base_scalars.len(), "each base has a scalar");
        for (total, scalar) in self.base_scalars.iter_mut().zip(&term.scalars) {
            *total += weight * scalar;
        }
        for (point, factor) in &term.points {
            self.terms.points.push(*point);
            self.terms.scalars.push(weight * factor);
        }
    }

    /// Returns its pairing, if it is a constant anchor whose weight is 1.
    fn known_value(&self, isa: Isa) -> Option<&'a E::Fq12> {
        if self.base_scalars == [E::Fr::ONE] { self.anchor.known_value(isa) } else { None }
    }
}

/// The terms of an MSM in G1.
struct Terms<E: PairingCurve> {
    points: Vec<G1<E>>,
    scalars: Vec<E::Fr>,
}

impl<E: PairingCurve> Terms<E> {
    fn new() -> Self {
        Self { points: Vec::new(), scalars: Vec::new() }
    }
}

/// Joins the sums whose anchors have one point, as those of keys from one setup do.
///
/// Each result comes with the first such anchor, and starts with its bases.
fn join_by_partner<E: PairingCurve>(sums: Vec<AnchorSum<'_, E>>) -> Vec<(&Anchor<E>, Terms<E>)> {
    let mut joined = Vec::new();
    let mut places = HashMap::new();
    for AnchorSum { anchor, base_scalars, terms } in sums {
        let place = *places.entry(anchor.point()).or_insert(joined.len());
        if place == joined.len() {
            joined.push((anchor, Terms::<E>::new()));
        }
        let (_, all) = &mut joined[place];
        all.points.extend(anchor.bases.iter().copied().chain(terms.points));
        all.scalars.extend(base_scalars.into_iter().chain(terms.scalars));
    }
    joined
}

/// Starts a program for one core, whose result nothing checks afterwards.
fn new_program<E: PairingCurve>() -> ProgramBuilder<E> {
    ProgramBuilder::serial(true).needing(Trust::TRUSTED)
}

impl<'a, E: PairingCurve> Batch<'a, E> {
    /// Draws the weights. `report` gains what the devices do for the batch.
    pub fn new(
        engine: &'a dyn Engine,
        isa: Isa,
        cancel: &'a Cancel,
        claims: Vec<&'a [Equation<E>]>,
        report: &'a mut Report,
    ) -> Self {
        // A stream cipher keyed by the operating system. The claims are fixed by now.
        let mut rng = rand::thread_rng();
        let mut weight = |(index, equation): (usize, &Equation<E>)| {
            // The first equation of a lone claim needs no weight to set it apart from the others.
            if equation.is_weighted || claims.len() == 1 && index == 0 {
                E::Fr::ONE
            } else {
                E::Fr::from(rng.gen_range(1..=u128::MAX))
            }
        };
        let weights =
            claims.iter().map(|claim| claim.iter().enumerate().map(&mut weight).collect()).collect();
        Self {
            engine,
            isa,
            cancel,
            report,
            claims,
            weights,
            weighted_points: Vec::new(),
            group_values: Vec::new(),
        }
    }

    /// Finds whether each claim is true.
    pub fn verdicts(mut self) -> Result<Vec<bool>, EngineError> {
        let len = self.claims.len();
        if len == 0 {
            return Ok(Vec::new());
        }
        let whole = self.first_product()?;
        find_true(&mut self, len, whole)
    }

    /// The equations of a range of claims, each with its weight.
    fn equations(&self, range: Range<usize>) -> impl Iterator<Item = (&'a Equation<E>, E::Fr)> {
        range.flat_map(|index| self.claims[index].iter().zip(self.weights[index].iter().copied()))
    }

    /// The own pairs of a range of claims, each with its weight.
    fn pairs(&self, range: Range<usize>) -> impl Iterator<Item = (G1<E>, G2<E>, E::Fr)> {
        self.equations(range)
            .flat_map(|(equation, weight)| equation.pairs.iter().map(move |&(p, q)| (p, q, weight)))
    }

    /// Adds the G2 points of those pairs to the program.
    fn partners(&self, program: &mut ProgramBuilder<E>, range: Range<usize>) -> Buffer<InG2> {
        program.input(self.pairs(range).map(|(_, q, _)| q).collect())
    }

    /// Computes the product of all claims, and keeps what a search can use again.
    fn first_product(&mut self) -> Result<E::Fq12, EngineError> {
        let len = self.claims.len();
        let mut program = new_program::<E>();
        let mut lists = Vec::new();
        let mut point_outputs = Vec::new();
        for start in (0..len).step_by(GROUP) {
            let group = start..len.min(start + GROUP);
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
            // Each group has a Miller loop of its own, whose value a search can use again.
            for pairs in lists.drain(..) {
                factors.push(program.miller_loop([pairs]));
            }
        }
        let value_outputs: Vec<_> = factors.iter().map(|&factor| program.output(factor)).collect();
        let (value, outcome) = self.finish(program, 0..len, lists, factors)?;

        let mut points = point_outputs.iter().flat_map(|output| output.read(&outcome)).copied();
        for index in 0..len {
            let count = self.pairs(index..index + 1).count();
            self.weighted_points.push(points.by_ref().take(count).collect());
        }
        self.group_values = value_outputs.iter().map(|output| output.read(&outcome)[0]).collect();
        Ok(value)
    }

    /// Adds the range's anchored and signature pairs to its others, and runs the program.
    ///
    /// `lists` are pairs that still need a Miller loop, and `factors` are values that have had theirs.
    fn finish(
        &mut self,
        mut program: ProgramBuilder<E>,
        range: Range<usize>,
        mut lists: Vec<Pairs>,
        mut factors: Vec<Buffer<InFq12>>,
    ) -> Result<(E::Fq12, Outcome), EngineError> {
        let known = self.add_anchored_pairs(&mut program, range.clone(), &mut lists);
        self.add_signature_pair(&mut program, range, &mut lists);
        factors.push(program.miller_loop(lists));
        let product = if let [only] = factors[..] { only } else { program.product(&factors) };
        let value = program.final_exponentiation(product);
        let value = program.output(value);
        let mut outcome = self.engine.submit(program.finish(), self.cancel).wait()?;
        self.report.merge(mem::take(&mut outcome.report));
        Ok((value.read(&outcome)[0] * known, outcome))
    }

    /// Adds a pair to `lists` for each anchor's point, and returns the product of those known in advance.
    fn add_anchored_pairs(
        &self,
        program: &mut ProgramBuilder<E>,
        range: Range<usize>,
        lists: &mut Vec<Pairs>,
    ) -> E::Fq12 {
        let mut known = E::Fq12::ONE;
        let mut unknown = Vec::new();
        for sum in self.sums(range) {
            match sum.known_value(self.isa) {
                Some(value) => known *= value,
                None => unknown.push(sum),
            }
        }
        for (anchor, Terms { points, scalars }) in join_by_partner(unknown) {
            let has_only_bases = points.len() == anchor.bases.len();
            let bases =
                if has_only_bases { program.resident(&anchor.bases) } else { program.input::<InG1>(points) };
            let scalars = program.input::<Scalars>(scalars);
            let sum = program.msm(bases, scalars);
            lists.push(program.prepared_pairs(sum, &anchor.g2));
        }
        known
    }

    /// Adds one pair to `lists` for the weighted sum of all signatures in G2, if there are any.
    fn add_signature_pair(
        &self,
        program: &mut ProgramBuilder<E>,
        range: Range<usize>,
        lists: &mut Vec<Pairs>,
    ) {
        let signed =
            self.equations(range).filter_map(|(equation, weight)| Some((equation.signature?, weight)));
        let (signatures, weights): (Vec<_>, Vec<_>) = signed.unzip();
        if signatures.is_empty() {
            return;
        }
        let signatures = program.input::<InG2>(signatures);
        let weights = program.input::<Scalars>(weights);
        let generator = program.input(vec![-G1::<E>::generator()]);
        let sum = program.msm(signatures, weights);
        lists.push(program.pairs(generator, sum));
    }

    /// Gathers the range's weighted terms by their anchors, in the order of first use.
    fn sums(&self, range: Range<usize>) -> Vec<AnchorSum<'a, E>> {
        let mut sums = Vec::new();
        let mut places = HashMap::new();
        for (equation, weight) in self.equations(range) {
            for term in &equation.anchored {
                let place = *places.entry(Arc::as_ptr(&term.anchor)).or_insert(sums.len());
                if place == sums.len() {
                    sums.push(AnchorSum::new(&term.anchor));
                }
                sums[place].add(term, weight);
            }
        }
        sums
    }

    /// Returns the Miller values of the groups that make up the range, if they were kept.
    fn whole_groups(&self, range: &Range<usize>) -> Option<&[E::Fq12]> {
        let is_aligned = range.start.is_multiple_of(GROUP) && range.end.is_multiple_of(GROUP);
        if is_aligned { self.group_values.get(range.start / GROUP..range.end / GROUP) } else { None }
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
        let mut program = new_program::<E>();
        let mut lists = Vec::new();
        let mut factors = Vec::new();
        if let Some(values) = self.whole_groups(&range) {
            factors.push(program.input::<InFq12>(values.to_vec()));
        } else {
            let points = program.input::<InG1>(self.weighted_points[range.clone()].concat());
            let partners = self.partners(&mut program, range.clone());
            lists.push(program.pairs(points, partners));
        }
        let (value, _) = self.finish(program, range, lists, factors)?;
        Ok(value)
    }

    fn check_alone(&mut self, index: usize) -> Result<bool, EngineError> {
        let mut alone = Batch::new(self.engine, self.isa, self.cancel, vec![self.claims[index]], self.report);
        Ok(alone.first_product()?.is_one())
    }

    fn product_cost(&self, range: Range<usize>) -> u64 {
        let method =
            if self.whole_groups(&range).is_some() { Method::FromKeptValues } else { Method::Weighted };
        cost::of_product(self.claims[range].iter().copied().flatten(), method)
    }

    fn cost_alone(&self, index: usize) -> u64 {
        cost::of_product(self.claims[index].iter(), Method::Alone)
    }
}
