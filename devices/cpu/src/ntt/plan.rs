//! The passes of a transform, and their factors.

use ark_ff::{Field, One};
use proverd_algebra::lanes::{Lanes, MAX_WIDTH, TunedField, Twiddle};
use proverd_engine::{Cancelled, Data, Direction};

use super::pass::Pass;
use crate::{bit_reversal::reverse_bits, context::Context};

/// The most layers in one pass. A tile and its twiddle factors then take 0.6 to 0.9 MiB, within the 1 MiB of L2 that
/// a Zen 5 or a Skylake has.
const MAX_PASS_LAYERS: u32 = 10;

/// The passes, in the order in which they run.
pub(super) fn passes<L: Lanes<Field: TunedField>>(
    context: &Context,
    len: usize,
    domain: &Data,
    direction: Direction,
) -> Result<Vec<Pass<L>>, Cancelled> {
    let is_inverse = direction == Direction::Inverse;
    let directed = |value: L::Field| if is_inverse { value.invert_vartime() } else { value };
    let root = directed(domain.values()[0]);
    let shift = directed(domain.values()[1]);
    let layers = len.ilog2();
    let pass_count = layers.div_ceil(MAX_PASS_LAYERS).max(2);

    let mut passes = Vec::new();
    let mut stride = 1;
    for index in 0..pass_count {
        let rows = 1 << ((layers + pass_count - 1 - index) / pass_count);
        // Each block is evaluated on a smaller coset, whose root and shift are these powers.
        let blocks = [(len / (stride * rows)) as u64];
        let mut diagonal = Diagonal { root: root.pow(blocks), shift: shift.pow(blocks), scale: Field::ONE };
        if is_inverse && index + 1 == pass_count {
            diagonal.scale = L::Field::from(len as u64).invert_vartime();
        }
        // With one column, the forward transform can take the shift in its twiddle factors instead.
        let mut twist = L::Field::ONE;
        if stride == 1 && !is_inverse {
            std::mem::swap(&mut twist, &mut diagonal.shift);
        }
        let twiddles = twiddles::<L>(diagonal.root.pow([stride as u64]), twist, rows);
        let diagonal = diagonal.factors(context, stride, rows)?;
        passes.push(Pass { direction, stride, rows, twiddles, diagonal });
        stride *= rows;
    }
    if is_inverse {
        passes.reverse();
    }
    Ok(passes)
}

/// The factors for [`Pass::twiddles`]. The layer of half-size h has (twist·rootʲ)^(rows/2h) for each j below h.
fn twiddles<L: Lanes>(root: L::Field, twist: L::Field, rows: usize) -> Vec<Option<L::Twiddle>> {
    let mut twiddles = Vec::with_capacity(rows);
    twiddles.push(None);
    for half in (0..rows.ilog2()).map(|layer| 1 << layer) {
        let exponent = [(rows / (2 * half)) as u64];
        let ratio = root.pow(exponent);
        let mut factor = twist.pow(exponent);
        for _ in 0..half {
            twiddles.push(L::enter(
                #[inline(always)]
                || if factor.is_one() { None } else { Some(L::Twiddle::new(&factor)) },
            ));
            factor *= ratio;
        }
    }
    twiddles
}

/// The factors scale·(shift·rootʲ)^k, for column j and the row whose bits are k's in reverse.
struct Diagonal<F> {
    root: F,
    shift: F,
    scale: F,
}

impl<F: Field> Diagonal<F> {
    /// The factors for [`Pass::diagonal`].
    fn factors<L: Lanes<Field = F>>(
        &self,
        context: &Context,
        stride: usize,
        rows: usize,
    ) -> Result<Vec<L>, Cancelled> {
        if stride == 1 && self.shift.is_one() && self.scale.is_one() {
            return Ok(Vec::new());
        }
        let one = L::enter(
            #[inline(always)]
            || L::splat(&F::ONE),
        );
        let mut factors = vec![one; rows * stride.div_ceil(L::WIDTH)];
        context.cores.map(&context.cancel, factors.chunks_mut(rows).enumerate(), |(group, factors)| {
            let mut ratios = [self.shift * self.root.pow([(group * L::WIDTH) as u64]); MAX_WIDTH];
            if stride > 1 {
                for lane in 1..L::WIDTH {
                    ratios[lane] = ratios[lane - 1] * self.root;
                }
            }
            L::enter(
                #[inline(always)]
                || {
                    let ratio = L::gather(|lane| &ratios[lane]);
                    let mut factor = L::splat(&self.scale);
                    for power in 0..rows {
                        factors[reverse_bits(power, rows)] = factor;
                        factor = factor * ratio;
                    }
                },
            );
        })?;
        Ok(factors)
    }
}
