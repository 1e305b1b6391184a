//! Multi-scalar multiplication by Pippenger's bucket method. Each window is a task, whose sum comes from
//! [`proverd_algebra::buckets`].
//!
//! Before that, zero scalars and bases at infinity are dropped, ±1 goes to a plain sum, and a
//! scalar above r/2 is negated, which keeps small negative values short ([`terms`]).
//!
//! Memory is 36 bytes for each term, and for each running task 4 bytes for each of its terms and
//! one point for each bucket. Time depends on the scalars.

mod plan;
mod terms;

use ark_ec::{AdditiveGroup, short_weierstrass::Projective};
use ark_ff::Zero;
use parking_lot::Mutex;
use proverd_algebra::{
    Group, Point,
    buckets::{Entry, Sorted, weighted_sums},
    lanes::{Backend, Kernel},
    msm_small_vartime, to_affine_vartime,
};
use proverd_engine::{Cancel, Cancelled};

use self::{
    plan::Plan,
    terms::{Piece, Terms},
};
use crate::context::Context;

/// Up to this many terms Straus's method wins, since Pippenger's batches stay too small to pay for their inversions.
const MAX_STRAUS_TERMS: usize = 128;

/// Below this many terms the batches are short, and on a Skylake sixteen lanes are 7% slower than eight.
const MIN_TERMS_FOR_SIXTEEN_LANES: usize = 2048;

/// Longer sums are taken in parts, which bounds their memory and the width of an index.
const MAX_TERMS: usize = 1 << 22;

/// Fewer terms with a scalar of ±1 would not fill a task's batches.
const MIN_UNITS_PER_TASK: usize = 1 << 14;

/// More buckets than a window has, so that they make one sum.
const ALL_BUCKETS: usize = 1 << 31;

/// Σ scalar·base, in a time that depends on the scalars.
pub(crate) fn sum<G: Group>(
    context: &Context,
    bases: &[Point<G>],
    scalars: &[G::ScalarField],
) -> Result<Point<G>, Cancelled> {
    let mut total = Projective::zero();
    for (bases, scalars) in bases.chunks(MAX_TERMS).zip(scalars.chunks(MAX_TERMS)) {
        total += match bases.len() {
            ..=MAX_STRAUS_TERMS => msm_small_vartime(context.isa, bases, scalars).into(),
            _ => pippenger(context, bases, &Terms::new(context, bases, scalars)?)?,
        };
    }
    Ok(to_affine_vartime(&total))
}

/// A weighted sum that one core computes.
enum Task<'a> {
    /// One window's digits of some wide terms.
    Window { terms: &'a [Piece], window: u32, bits: u32 },
    /// The plain sum of some terms whose scalar is ±1.
    Units(&'a [Vec<Entry>]),
}

fn pippenger<G: Group>(
    context: &Context,
    bases: &[Point<G>],
    terms: &Terms,
) -> Result<Projective<G>, Cancelled> {
    let plan = Plan::choose(terms, context.cores.count());
    let Plan { window_bits: bits, windows, .. } = plan;
    let mut tasks = Vec::new();
    for window in 0..windows {
        let parts = terms.wide.chunks(terms.wide.len().div_ceil(plan.parts_of(window)).max(1));
        tasks.extend(parts.map(|terms| (window, Task::Window { terms, window, bits })));
    }
    let unit_count: usize = terms.units.iter().map(Vec::len).sum();
    let unit_tasks = (unit_count / MIN_UNITS_PER_TASK).clamp(1, context.cores.count());
    let unit_parts = terms.units.chunks(terms.units.len().div_ceil(unit_tasks).max(1));
    tasks.extend(unit_parts.map(|units| (0, Task::Units(units))));

    let isa =
        if bases.len() < MIN_TERMS_FOR_SIXTEEN_LANES { context.isa.up_to_eight_lanes() } else { context.isa };
    let mut by_window = vec![Projective::zero(); windows as usize];
    let spare_buffers = Mutex::new(Vec::new());
    let run = |(window, task)| {
        let mut buffers: Buffers<G> = spare_buffers.lock().pop().unwrap_or_default();
        let sum = isa.run(TaskKernel { task, bases, buffers: &mut buffers, cancel: &context.cancel });
        spare_buffers.lock().push(buffers);
        (window, sum)
    };
    for (window, sum) in context.cores.map(&context.cancel, tasks, run)? {
        by_window[window as usize] += sum?;
    }
    // Horner's rule, from the top window down.
    let shifted = |sum: Projective<G>| (0..bits).fold(sum, |sum, _| sum.double());
    Ok(by_window.into_iter().rfold(Projective::zero(), |higher, sum| shifted(higher) + sum))
}

/// What a task leaves for the next one on its core.
type Buffers<G> = (Sorted, Vec<Point<G>>);

/// Sorts one task's terms into buckets, and sums them.
struct TaskKernel<'a, G: Group> {
    task: Task<'a>,
    buffers: &'a mut Buffers<G>,
    bases: &'a [Point<G>],
    cancel: &'a Cancel,
}

impl<G: Group> Kernel for TaskKernel<'_, G> {
    type Output = Result<Projective<G>, Cancelled>;

    fn run<B: Backend>(self) -> Self::Output {
        let (sorted, points) = self.buffers;
        match self.task {
            Task::Window { terms, window, bits } => {
                sorted.by_digit(terms, 1 << (bits - 1), |piece, digits| {
                    piece.read_digits(window, bits, digits)
                });
            }
            Task::Units(units) => sorted.in_one_bucket(units),
        }
        let sums =
            weighted_sums::<G, B, _>(sorted, ALL_BUCKETS, self.bases, points, &|| self.cancel.check())?;
        Ok(sums[0])
    }
}
