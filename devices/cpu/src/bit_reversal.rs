//! Bit-reversed order, in which the NTT keeps coefficients.

use proverd_algebra::lanes::TunedField;
use proverd_engine::Cancelled;

use crate::context::Context;

/// `index`, which is below the power of two `len`, with its bits in reverse.
#[inline(always)]
pub(crate) fn reverse_bits(index: usize, len: usize) -> usize {
    index.reverse_bits().unbounded_shr(usize::BITS - len.trailing_zeros())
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
