//! Miller loops, cut into tasks.

use proverd_algebra::{
    G1, G2, PairingCurve,
    pairing::{Prepared, miller_loop},
};
use proverd_engine::{Cancelled, Data};

use crate::context::Context;

/// Fewer pairs would not share their squarings and inversions well, and more would leave the L2 cache.
const PAIRS_PER_TASK: std::ops::RangeInclusive<usize> = 32..=128;

/// G1 points and their partners in G2.
pub(crate) struct PairList {
    pub g1: Data,
    pub g2: Data,
    /// Whether the lines of the G2 points are to be kept with them, for later programs.
    pub is_prepared: bool,
}

/// The product of the Miller values of all pairs in all lists.
pub(crate) fn product<E: PairingCurve>(context: &Context, lists: &[PairList]) -> Result<E::Fq12, Cancelled> {
    let mut fresh = Vec::new();
    let mut kept = Vec::new();
    for PairList { g1, g2, is_prepared } in lists {
        let points = g1.values::<G1<E>>();
        let partners = g2.values::<G2<E>>();
        if *is_prepared {
            let prepare =
                || context.cores.map(&context.cancel, partners, |q| Prepared::<E>::new(context.isa, q));
            let lines = g2.attachment(0, prepare)?;
            kept.push((points, lines));
        } else {
            fresh.extend(points.iter().copied().zip(partners.iter().copied()));
        }
    }
    let prepared: Vec<_> =
        kept.iter().flat_map(|(points, lines)| points.iter().copied().zip(lines.iter())).collect();

    let longer = fresh.len().max(prepared.len());
    let tasks_for_cache = longer.div_ceil(*PAIRS_PER_TASK.end());
    let tasks_for_cores = context.cores.count().min(longer / PAIRS_PER_TASK.start());
    let tasks = tasks_for_cache.max(tasks_for_cores);
    let share = |len: usize, task: usize| len * task / tasks..len * (task + 1) / tasks;
    let factors = context.cores.map(&context.cancel, 0..tasks, |task| {
        miller_loop::<E>(
            context.isa,
            &fresh[share(fresh.len(), task)],
            &prepared[share(prepared.len(), task)],
        )
    })?;
    Ok(factors.into_iter().product())
}
