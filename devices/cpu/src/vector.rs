//! Element-wise arithmetic on scalars.

use proverd_algebra::lanes::{Backend, Kernel, Lanes, TunedField};
use proverd_engine::Cancelled;

use crate::{Context, ntt::reverse_bits};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Arithmetic {
    Add,
    Sub,
    Mul,
    /// Multiplies by a right operand of one element.
    Scale,
}

/// left ← left ∘ right.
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
        apply_lanes::<F::On<B::Single>>(
            op,
            tail,
            if op == Arithmetic::Scale { right } else { &right[whole..] },
        );
    }
}

#[inline(always)]
fn apply_lanes<L: Lanes>(op: Arithmetic, left: &mut [L::Field], right: &[L::Field]) {
    let stride = usize::from(op != Arithmetic::Scale);
    for (i, chunk) in left.chunks_exact_mut(L::WIDTH).enumerate() {
        let (a, b) =
            (L::gather(|lane| &chunk[lane]), L::gather(|lane| &right[(i * L::WIDTH + lane) * stride]));
        let result = match op {
            Arithmetic::Add => a + b,
            Arithmetic::Sub => a - b,
            Arithmetic::Mul | Arithmetic::Scale => a * b,
        };
        result.scatter(|lane, value| chunk[lane] = value);
    }
}

/// A copy with element i moved to the index whose bits are i's, reversed. The length is a power of two.
pub(crate) fn bit_reversed<F: TunedField>(context: &Context, values: &[F]) -> Result<Vec<F>, Cancelled> {
    let mut result = vec![F::ZERO; values.len()];
    context.cores.map_chunks(&context.cancel, &mut result, |start, chunk| {
        for (i, value) in chunk.iter_mut().enumerate() {
            *value = values[reverse_bits(start + i, values.len())];
        }
    })?;
    Ok(result)
}
