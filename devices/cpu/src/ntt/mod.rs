//! The number-theoretic transform, in place and in tiles that fit the cache.
//!
//! The forward transform takes bit-reversed coefficients, and the inverse leaves them so. Both go in two or more
//! passes. A pass sees the data as blocks of `rows` × `stride` elements, in which each column is a *tile*. It copies a
//! tile out of memory into lanes, transforms it there, and copies it back. So 2^20 elements cross the memory bus
//! twice, and strides of a power of two never meet in a cache set.
//!
//! Every tile of a pass takes the same small transform, so its twiddle factors are few, shared by all lanes and
//! worth preparing. What differs between the columns is split off into one product for each element, the
//! *diagonal*, which comes before the small transform, or in the inverse after it. The coset's shift and the
//! inverse's 1/n are part of those factors. About n of them are stored for each domain and direction.

mod pass;
mod plan;

use proverd_algebra::lanes::{Backend, Kernel, Lanes, TunedField};
use proverd_engine::{Cancelled, Data, Direction};

use crate::context::Context;

/// Transforms `values` in place. `domain` holds the root and the shift, and keeps the factors that are made from
/// them.
pub(crate) fn transform<F: TunedField>(
    context: &Context,
    values: &mut [F],
    domain: &Data,
    direction: Direction,
) -> Result<(), Cancelled> {
    context.isa.run(Transform { context, values, domain, direction })
}

struct Transform<'a, F> {
    context: &'a Context,
    values: &'a mut [F],
    domain: &'a Data,
    direction: Direction,
}

impl<F: TunedField> Kernel for Transform<'_, F> {
    type Output = Result<(), Cancelled>;

    fn run<B: Backend>(self) -> Self::Output {
        // The first pass needs a block for each lane, and the second a column for each.
        if self.values.len() < F::On::<B>::WIDTH.pow(2) {
            self.run_on::<B::Single>()
        } else {
            self.run_on::<B>()
        }
    }
}

impl<F: TunedField> Transform<'_, F> {
    fn run_on<B: Backend>(self) -> Result<(), Cancelled> {
        let Self { context, values, domain, direction } = self;
        let len = values.len();
        let plan = || plan::passes::<F::On<B>>(context, len, domain, direction);
        let passes = domain.attachment(direction as u64, plan)?;
        for pass in passes.iter() {
            let tasks = pass.split(values, context.cores.chunk_len(len));
            context.cores.map(&context.cancel, tasks, |task| pass.run(task))?;
        }
        Ok(())
    }
}
