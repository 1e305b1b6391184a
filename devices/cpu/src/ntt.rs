//! The number-theoretic transform, in place and in tiles that fit the cache.
//!
//! The forward transform decimates in time: it takes bit-reversed coefficients, and its layer of
//! half-size h maps (a, b) at offset j to (a + t·b, a − t·b), where t = (shift·rootʲ)^(n/2h). The
//! coset's shift is thus part of the twiddle factors and costs nothing. The inverse undoes the same
//! layers from the last to the first, and leaves bit-reversed coefficients.
//!
//! Layers are grouped into passes. A pass copies a tile, the elements that its layers connect, out
//! of memory into lanes, runs up to ten layers there, and copies it back. So 2^20 elements cross
//! the memory bus twice, and strides of a power of two never meet in a cache set. The twiddle
//! factors are stored in the order of use: about n of them for each domain and direction.

use ark_ff::Field;
use proverd_algebra::lanes::{Backend, Kernel, Lanes, MAX_WIDTH, TunedField};
use proverd_engine::{Cancelled, Data, Direction};

use crate::Context;

/// A tile of eight lanes and its twiddle factors then take 640 KiB, within Zen 5's 1 MiB of L2.
const MAX_PASS_LAYERS: u32 = 10;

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

/// The layers of half-sizes `stride`, 2·`stride`, …, `stride`·`rows`/2.
///
/// Seen as blocks of `rows` × `stride` elements, the data has one tile for each column of each
/// block. Lanes hold neighbouring columns, except in the first pass, which has only one: there they
/// hold neighbouring blocks, and share their twiddle factors.
struct Pass<L> {
    stride: usize,
    rows: usize,
    /// For each group of columns, `rows` entries, with the layer of half-size h at h..2h.
    twiddles: Vec<L>,
}

struct Plan<L: Lanes> {
    passes: Vec<Pass<L>>,
    inverse_len: L::Field,
}

impl<F: TunedField> Kernel for Transform<'_, F> {
    type Output = Result<(), Cancelled>;

    fn run<B: Backend>(self) -> Self::Output {
        // The first pass needs a block for each lane, and the second a column for each.
        if self.values.len() < MAX_WIDTH * MAX_WIDTH {
            self.run_on::<B::Single>()
        } else {
            self.run_on::<B>()
        }
    }
}

impl<F: TunedField> Transform<'_, F> {
    fn run_on<B: Backend>(self) -> Result<(), Cancelled> {
        let Self { context, values, domain, direction } = self;
        let plan =
            domain.attachment(direction as u64, || plan::<F, B>(context, values.len(), domain, direction))?;
        let mut passes: Vec<_> = plan.passes.iter().collect();
        if direction == Direction::Inverse {
            passes.reverse();
        }
        for pass in passes {
            let scale = (direction == Direction::Inverse && pass.stride == 1).then_some(&plan.inverse_len);
            let tasks = split(values, pass, context.cores.chunk_len(values.len()));
            context
                .cores
                .map(&context.cancel, tasks, |task| run_task::<F, B>(task, pass, direction, scale))?;
        }
        Ok(())
    }
}

fn plan<F: TunedField, B: Backend>(
    context: &Context,
    len: usize,
    domain: &Data,
    direction: Direction,
) -> Result<Plan<F::On<B>>, Cancelled> {
    let [root, shift] = [0, 1].map(|i| match direction {
        Direction::Forward => domain.values::<F>()[i],
        Direction::Inverse => domain.values::<F>()[i].invert_vartime(),
    });
    let (width, layers) = (F::On::<B>::WIDTH, len.ilog2());
    let count = layers.div_ceil(MAX_PASS_LAYERS).max(2);
    let mut passes = Vec::new();
    let mut stride = 1;
    for index in 0..count {
        let rows = 1 << (layers + count - 1 - index).div_euclid(count);
        // The root and the shift, raised to n/2h for each layer of the pass.
        let powers = (0..usize::ilog2(rows)).map(|layer| {
            let exponent = [(len / ((2 * stride) << layer)) as u64];
            (root.pow(exponent), shift.pow(exponent))
        });
        let powers: Vec<_> = powers.map(|(root, shift)| (root, shift, root.pow([stride as u64]))).collect();
        let mut twiddles = vec![F::On::<B>::splat(&F::ONE); rows * stride.div_ceil(width)];
        context.cores.map(&context.cancel, twiddles.chunks_mut(rows).enumerate(), |(group, twiddles)| {
            B::enter(
                #[inline(always)]
                || fill_twiddles(twiddles, &powers, (stride > 1).then_some(group * width)),
            );
        })?;
        passes.push(Pass { stride, rows, twiddles });
        stride *= rows;
    }
    passes.retain(|pass| pass.rows > 1);
    let inverse_len = F::from(len as u64).invert_vartime();
    if let (Direction::Inverse, Some(first)) = (direction, passes.first_mut()) {
        first.twiddles[1] = Lanes::splat(&(first.twiddles[1].first() * inverse_len));
    }
    Ok(Plan { passes, inverse_len })
}

/// `layers` holds each layer's root, its shift, and the ratio between the factors of two rows.
#[inline(always)]
fn fill_twiddles<F: Field, L: Lanes<Field = F>>(
    twiddles: &mut [L],
    layers: &[(F, F, F)],
    column: Option<usize>,
) {
    for (layer, (root, shift, ratio)) in layers.iter().enumerate() {
        let mut first_row = [*shift * root.pow([column.unwrap_or(0) as u64]); MAX_WIDTH];
        if column.is_some() {
            (1..L::WIDTH).for_each(|lane| first_row[lane] = first_row[lane - 1] * root);
        }
        let (mut factor, ratio) = (L::gather(|lane| &first_row[lane]), L::splat(ratio));
        for twiddle in &mut twiddles[1 << layer..2 << layer] {
            *twiddle = factor;
            factor = factor * ratio;
        }
    }
}

enum Task<'a, F> {
    /// Whole blocks of the first pass.
    Blocks(&'a mut [F]),
    /// The same range of columns from each row of one block.
    Columns { first: usize, rows: Vec<&'a mut [F]> },
}

fn split<'a, L: Lanes>(
    values: &'a mut [L::Field],
    pass: &Pass<L>,
    task_len: usize,
) -> Vec<Task<'a, L::Field>> {
    let columns = (task_len / pass.rows).max(L::WIDTH);
    if pass.stride == 1 {
        return values.chunks_mut(columns * pass.rows).map(Task::Blocks).collect();
    }
    let columns = columns.min(pass.stride);
    let mut tasks = Vec::new();
    for block in values.chunks_mut(pass.rows * pass.stride) {
        let mut rows: Vec<_> = block.chunks_mut(pass.stride).map(|row| row.chunks_mut(columns)).collect();
        for first in (0..pass.stride).step_by(columns) {
            tasks.push(Task::Columns { first, rows: rows.iter_mut().filter_map(Iterator::next).collect() });
        }
    }
    tasks
}

fn run_task<F: TunedField, B: Backend>(
    task: Task<F>,
    pass: &Pass<F::On<B>>,
    direction: Direction,
    scale: Option<&F>,
) {
    let (width, mut tile) = (F::On::<B>::WIDTH, Vec::<F::On<B>>::with_capacity(pass.rows));
    B::enter(
        #[inline(always)]
        || match task {
            Task::Blocks(values) => {
                for blocks in values.chunks_exact_mut(width * pass.rows) {
                    tile.clear();
                    for row in 0..pass.rows {
                        tile.push(Lanes::gather(|lane| &blocks[lane * pass.rows + row]));
                    }
                    butterflies::<F, B>(&mut tile, &pass.twiddles, direction, scale);
                    for (row, lanes) in tile.iter().enumerate() {
                        lanes.scatter(|lane, value| blocks[lane * pass.rows + row] = value);
                    }
                }
            }
            Task::Columns { first, mut rows } => {
                for column in (0..rows[0].len()).step_by(width) {
                    tile.clear();
                    for row in &rows {
                        let part = &row[column..column + width];
                        tile.push(Lanes::gather(|lane| &part[lane]));
                    }
                    let twiddles = &pass.twiddles[(first + column) / width * pass.rows..];
                    butterflies::<F, B>(&mut tile, twiddles, direction, scale);
                    for (row, lanes) in rows.iter_mut().zip(&tile) {
                        let part = &mut row[column..column + width];
                        lanes.scatter(|lane, value| part[lane] = value);
                    }
                }
            }
        },
    );
}

#[inline(never)]
fn butterflies<F: TunedField, B: Backend>(
    tile: &mut [F::On<B>],
    twiddles: &[F::On<B>],
    direction: Direction,
    scale: Option<&F>,
) {
    B::enter(
        #[inline(always)]
        || {
            let layers = tile.len().ilog2();
            for layer in 0..layers {
                let half = 1 << if direction == Direction::Forward { layer } else { layers - 1 - layer };
                for block in tile.chunks_exact_mut(2 * half) {
                    let (low, high) = block.split_at_mut(half);
                    for ((a, b), twiddle) in low.iter_mut().zip(high).zip(&twiddles[half..]) {
                        if direction == Direction::Forward {
                            let product = b.loose_mul(twiddle).reduced();
                            (*a, *b) = (*a + product, *a - product);
                        } else {
                            let difference = a.loose_sub(b);
                            *a = *a + *b;
                            *b = difference.loose_mul(twiddle).reduced();
                        }
                    }
                }
            }
            if let Some(scale) = scale {
                let scale = F::On::<B>::splat(scale);
                // The odd rows have had theirs in the last twiddle factor.
                for value in tile.iter_mut().step_by(2) {
                    *value = value.loose_mul(&scale).reduced();
                }
            }
        },
    );
}
