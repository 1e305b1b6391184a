//! Miller loops, cut into tasks.

use proverd_algebra::{
    G1, G2, PairingCurve,
    pairing::{Prepared, miller_loop},
};
use proverd_engine::{Cancelled, Data};

use crate::Context;

/// Fewer pairs would not share their squarings and inversions well, and more would leave the L2 cache.
const PAIRS_PER_TASK: std::ops::RangeInclusive<usize> = 32..=128;

/// Each list is G1 points, G2 points, and whether the lines of the latter are to be kept with them.
pub(crate) fn product<E: PairingCurve>(
    context: &Context,
    lists: &[(Data, Data, bool)],
) -> Result<E::Fq12, Cancelled> {
    let (mut fresh, mut kept) = (Vec::new(), Vec::new());
    for (g1, g2, is_prepared) in lists {
        let (points, partners) = (g1.values::<G1<E>>(), g2.values::<G2<E>>());
        if *is_prepared {
            let prepare =
                || context.cores.map(&context.cancel, partners, |q| Prepared::<E>::new(context.isa, q));
            kept.push((points, g2.attachment(0, prepare)?));
        } else {
            fresh.extend(points.iter().copied().zip(partners.iter().copied()));
        }
    }
    let prepared: Vec<_> =
        kept.iter().flat_map(|(points, lines)| points.iter().copied().zip(lines.iter())).collect();

    let longer = fresh.len().max(prepared.len());
    let tasks = longer
        .div_ceil(*PAIRS_PER_TASK.end())
        .max(context.cores.count().min(longer / PAIRS_PER_TASK.start()));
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
