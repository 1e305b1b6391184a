//! Multi-scalar multiplication by Pippenger's bucket method, with every addition affine.
//!
//! An affine addition takes six products once a batch of them shares one inversion (Montgomery's
//! trick), against ten in XYZZ coordinates. An inversion costs about as much as a hundred scalar
//! products, so a batch pays from a few dozen additions on. The obstacle is that additions in one
//! batch must not depend on each other, while a witness sends most of its points to a few buckets.
//!
//! So each window sorts its points by bucket, and cuts the large buckets into short runs ([`sort`]).
//! Runs of equal length are summed side by side ([`buckets`]). The work is then the same for any
//! scalars, however skewed, and it suits SIMD. The buckets are weighed in affine batches too.
//!
//! Before that, zero scalars and bases at infinity are dropped, ±1 goes to a plain sum, and a
//! scalar above r/2 is negated, which keeps small negative values short ([`terms`]).
//!
//! Memory is 36 bytes for each term, and for each running task 8 bytes for each of its terms and
//! one point for each bucket. Time depends on the scalars.

mod adder;
mod buckets;
mod sort;
mod steps;
mod terms;

use ark_ec::{AdditiveGroup, short_weierstrass::Projective};
use ark_ff::Zero;
use parking_lot::Mutex;
use proverd_algebra::{
    Group, Point,
    lanes::{Backend, Kernel},
    msm_small_vartime, to_affine_vartime,
};
use proverd_engine::{Cancel, Cancelled};

use self::{
    sort::Sorted,
    terms::{Entry, Piece, Terms},
};
use crate::Context;

/// Up to here Straus's method wins, since Pippenger's batches stay too small to pay for their inversions.
const STRAUS_UP_TO: usize = 128;

/// Below this many terms the batches are short, and on a Skylake sixteen lanes are 7% slower than eight.
const SIXTEEN_LANES_FROM: usize = 2048;

/// Longer sums are taken in parts, which bounds their memory and the width of an index.
const MAX_TERMS: usize = 1 << 22;

const MAX_WINDOW_BITS: u32 = 17;

/// Fewer would not fill the batches.
const LEAST_UNITS_IN_A_TASK: usize = 1 << 14;

pub(crate) fn sum<G: Group>(
    context: &Context,
    bases: &[Point<G>],
    scalars: &[G::ScalarField],
) -> Result<Point<G>, Cancelled> {
    let mut total = Projective::zero();
    for (bases, scalars) in bases.chunks(MAX_TERMS).zip(scalars.chunks(MAX_TERMS)) {
        total += match bases.len() {
            ..=STRAUS_UP_TO => msm_small_vartime(context.isa, bases, scalars).into(),
            _ => pippenger(context, bases, &Terms::new(context, bases, scalars)?)?,
        };
    }
    Ok(to_affine_vartime(&total))
}

/// How the wide terms are cut into tasks: one for each window of each part.
struct Plan {
    window_bits: u32,
    windows: u32,
    parts: usize,
}

impl Plan {
    /// The plan with the least modelled time, counted in affine additions.
    fn choose(terms: &Terms, cores: usize) -> Self {
        /// Two additions, with a copy in and out of lanes for each.
        const PER_BUCKET: f64 = 2.4;
        /// The inversions of a reduction's small batches, and the doublings between windows.
        const PER_WINDOW_BIT: f64 = 100.0;
        /// Reading a digit, which is paid for a zero too.
        const PER_DIGIT: f64 = 0.1;
        /// A sum seldom has all cores to itself, so it may spend only this much to spread over more of them.
        const MOST_WORK: f64 = 1.04;

        let task_time = |plan: &Self| {
            let nonzero = (0..plan.windows).map(|window| terms.with_bits_from(window * plan.window_bits));
            let additions = nonzero.sum::<usize>() as f64 / f64::from(plan.windows);
            let fixed = PER_BUCKET * f64::from(1 << (plan.window_bits - 1))
                + PER_WINDOW_BIT * f64::from(plan.window_bits);
            (additions + PER_DIGIT * terms.with_bits_from(0) as f64) / plan.parts as f64 + fixed
        };
        let work = |plan: &Self| task_time(plan) * plan.tasks() as f64;
        // Other programs usually fill the cores that a last round of tasks leaves idle.
        let time =
            |plan: &Self| task_time(plan) * (plan.tasks() + plan.tasks().next_multiple_of(cores)) as f64;
        let candidates = || {
            (2..=MAX_WINDOW_BITS).flat_map(|window_bits| {
                // Signed digits need one bit more than the magnitudes have.
                let windows = (terms.max_bits() + 1).div_ceil(window_bits);
                (1..=cores.min(terms.wide.len()).max(1)).map(move |parts| Self {
                    window_bits,
                    windows,
                    parts,
                })
            })
        };
        let least_work = candidates().map(|plan| work(&plan)).fold(f64::INFINITY, f64::min);
        candidates()
            .filter(|plan| work(plan) <= MOST_WORK * least_work)
            .map(|plan| (time(&plan), plan))
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .expect("there are candidates")
            .1
    }

    fn tasks(&self) -> usize {
        self.windows as usize * self.parts
    }
}

enum Task<'a> {
    Window { terms: &'a [Piece], window: u32, bits: u32 },
    Units(&'a [Vec<Entry>]),
}

fn pippenger<G: Group>(
    context: &Context,
    bases: &[Point<G>],
    terms: &Terms,
) -> Result<Projective<G>, Cancelled> {
    let Plan { window_bits: bits, windows, parts } = Plan::choose(terms, context.cores.count());
    let mut tasks = Vec::new();
    for window in 0..windows {
        let parts = terms.wide.chunks(terms.wide.len().div_ceil(parts).max(1));
        tasks.extend(parts.map(|terms| (window, Task::Window { terms, window, bits })));
    }
    let unit_count: usize = terms.units.iter().map(Vec::len).sum();
    let unit_tasks = (unit_count / LEAST_UNITS_IN_A_TASK).clamp(1, context.cores.count());
    let unit_parts = terms.units.chunks(terms.units.len().div_ceil(unit_tasks).max(1));
    tasks.extend(unit_parts.map(|units| (0, Task::Units(units))));

    let isa = if bases.len() < SIXTEEN_LANES_FROM { context.isa.up_to_eight_lanes() } else { context.isa };
    let mut by_window = vec![Projective::zero(); windows as usize];
    let spare = Mutex::new(Vec::new());
    let run = |(window, task)| {
        let mut buffers: Buffers<G> = spare.lock().pop().unwrap_or_default();
        let sum = isa.run(Run { task, bases, buffers: &mut buffers, cancel: &context.cancel });
        spare.lock().push(buffers);
        (window, sum)
    };
    for (window, sum) in context.cores.map(&context.cancel, tasks, run)? {
        by_window[window as usize] += sum?;
    }
    let shifted = |sum: Projective<G>| (0..bits).fold(sum, |sum, _| sum.double());
    Ok(by_window.into_iter().rfold(Projective::zero(), |higher, sum| shifted(higher) + sum))
}

/// What a task leaves for the next one on its core.
type Buffers<G> = (Sorted, Vec<Point<G>>);

struct Run<'a, G: Group> {
    task: Task<'a>,
    buffers: &'a mut Buffers<G>,
    bases: &'a [Point<G>],
    cancel: &'a Cancel,
}

impl<G: Group> Kernel for Run<'_, G> {
    type Output = Result<Projective<G>, Cancelled>;

    fn run<B: Backend>(self) -> Self::Output {
        let (sorted, points) = self.buffers;
        match self.task {
            Task::Window { terms, window, bits } => sorted.by_digit(terms, window, bits),
            Task::Units(units) => sorted.in_one_bucket(units),
        }
        buckets::weighted_sum::<G, B>(sorted, self.bases, points, self.cancel)
    }
}
