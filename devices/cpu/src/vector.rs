//! Element-wise arithmetic on scalars.

use proverd_algebra::lanes::{Backend, Kernel, Lanes, TunedField};
use proverd_engine::Cancelled;

use crate::context::Context;

/// An element-wise operator.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Arithmetic {
    Add,
    Sub,
    Mul,
    /// Multiplies by a right operand of one element.
    Scale,
}

/// Applies an operator in place: left ← left ∘ right.
pub(crate) fn apply<F: TunedField>(
    context: &Context,
    op: Arithmetic,
    left: &mut [F],
    right: &[F],
) -> Result<(), Cancelled> {
    context.cores.map_chunks(&context.cancel, left, |start, left| {
        let right = if op == Arithmetic::Scale { right } else { &right[start..] };
        context.isa.run(Apply { op, left, right });
    })?;
    Ok(())
}

struct Apply<'a, F> {
    op: Arithmetic,
    left: &'a mut [F],
    right: &'a [F],
}

impl<F: TunedField> Kernel for Apply<'_, F> {
    type Output = ();

    fn run<B: Backend>(self) {
        let Self { op, left, right } = self;
        let whole = left.len() - left.len() % F::On::<B>::WIDTH;
        let (head, tail) = left.split_at_mut(whole);
        B::enter(
            #[inline(always)]
            || apply_lanes::<F::On<B>>(op, head, right),
        );
        let right_of_tail = if op == Arithmetic::Scale { right } else { &right[whole..] };
        apply_lanes::<F::On<B::Single>>(op, tail, right_of_tail);
    }
}

#[inline(always)]
fn apply_lanes<L: Lanes>(op: Arithmetic, left: &mut [L::Field], right: &[L::Field]) {
    let stride = usize::from(op != Arithmetic::Scale);
    for (i, chunk) in left.chunks_exact_mut(L::WIDTH).enumerate() {
        let a = L::gather(|lane| &chunk[lane]);
        let b = L::gather(|lane| &right[(i * L::WIDTH + lane) * stride]);
        let result = match op {
            Arithmetic::Add => a + b,
            Arithmetic::Sub => a - b,
            Arithmetic::Mul | Arithmetic::Scale => a * b,
        };
        result.scatter(|lane, value| chunk[lane] = value);
    }
}
