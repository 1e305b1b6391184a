//! Batches of independent affine additions that share one inversion.

use ark_ff::{AdditiveGroup, Field};

use crate::{
    group::{Group, Point},
    lanes::{Backend, Fraction, Lanes, MAX_WIDTH, Mask, TunedField, invert_product_vartime},
};

/// The lanes of a coordinate of `G`, on the backend `B`.
pub(crate) type LanesOf<G, B> = <<G as ark_ec::CurveConfig>::BaseField as TunedField>::On<B>;
type Slope<G, B> = <<G as ark_ec::CurveConfig>::BaseField as TunedField>::Fraction<B>;

/// One point in each lane. No point of the subgroup has y = 0, so that stands for infinity.
#[derive(Clone, Copy)]
pub(crate) struct Points<L> {
    pub x: L,
    pub y: L,
}

impl<L: Lanes> Points<L> {
    /// Infinity in every lane.
    #[inline(always)]
    pub fn infinity() -> Self {
        Self { x: L::splat(&L::Field::ZERO), y: L::splat(&L::Field::ZERO) }
    }

    /// Loads each lane from the point that `get` gives for its index.
    #[inline(always)]
    pub fn gather<'a, G: Group<BaseField = L::Field>>(get: impl Fn(usize) -> &'a Point<G>) -> Self {
        Self { x: L::gather(|lane| &get(lane).x), y: L::gather(|lane| &get(lane).y) }
    }

    /// The point of each lane, and infinity past the width.
    #[inline(always)]
    pub fn to_array<G: Group<BaseField = L::Field>>(self) -> [Point<G>; MAX_WIDTH] {
        let mut points = [Point::<G>::identity(); MAX_WIDTH];
        self.x.scatter(|lane, x| points[lane].x = x);
        self.y.scatter(|lane, y| points[lane].y = y);
        points
    }

    /// Lanes of `set` where the mask has a bit, and of `clear` elsewhere.
    #[inline(always)]
    pub fn select(mask: Mask, set: Self, clear: Self) -> Self {
        Self { x: L::select(mask, set.x, clear.x), y: L::select(mask, set.y, clear.y) }
    }
}

/// An addition that waits for its slope.
struct PendingAddition<G: Group, B: Backend> {
    slope: Slope<G, B>,
    /// The addend's x, and then the result's.
    x: LanesOf<G, B>,
    position: usize,
    /// The lanes that need the slope. The others have their result, and a denominator of one.
    active: Mask,
}

/// A batch of affine additions, which are begun one by one and finished together.
pub(crate) struct Adder<G: Group, B: Backend> {
    /// The additions begun. Those past `count` are spare, and are kept for reuse.
    pending: Vec<PendingAddition<G, B>>,
    count: usize,
    /// The product of the slopes' denominators.
    product: <Slope<G, B> as Fraction>::Prime,
}

impl<G: Group, B: Backend> Adder<G, B> {
    /// The most vectors in one batch. Their five coordinates each then take a part of L2.
    pub const CAPACITY: usize = (48 << 10) / size_of::<LanesOf<G, B>>();

    /// An empty batch.
    pub fn new() -> Self {
        B::enter(
            #[inline(always)]
            || Self {
                pending: Vec::with_capacity(Self::CAPACITY),
                count: 0,
                product: Lanes::splat(&Field::ONE),
            },
        )
    }

    #[cold]
    #[inline(never)]
    fn add_spare(&mut self) {
        self.pending.push(B::enter(
            #[inline(always)]
            || PendingAddition {
                slope: Fraction::blank(),
                x: Lanes::splat(&G::BaseField::ZERO),
                position: 0,
                active: 0,
            },
        ));
    }

    /// Begins `sum` ← `sum` + `addend`, for any points. `sum` must be at `position` in the slice
    /// given to [`Self::finish`], and must not be used until then.
    #[inline(always)]
    pub fn begin(
        &mut self,
        position: usize,
        sum: &mut Points<LanesOf<G, B>>,
        addend: &Points<LanesOf<G, B>>,
    ) {
        if sum.y.may_be_zero() | addend.y.may_be_zero() | sum.x.may_equal(&addend.x) {
            return self.begin_irregular(position, sum, addend);
        }
        let (addition, product) = self.next_pending(position, &addend.x, LanesOf::<G, B>::ALL);
        addition.slope.begin(addend.y.loose_sub(&sum.y), addend.x.loose_sub(&sum.x), product);
    }

    /// As [`Self::begin`], for points at infinity, equal points and opposite ones.
    #[inline(never)]
    fn begin_irregular(
        &mut self,
        position: usize,
        sum: &mut Points<LanesOf<G, B>>,
        addend: &Points<LanesOf<G, B>>,
    ) {
        B::enter(
            #[inline(always)]
            || {
                let old = *sum;
                let was_infinity = sum.y.is_zero();
                let mut active = LanesOf::<G, B>::ALL & !was_infinity & !addend.y.is_zero();
                if was_infinity != 0 {
                    *sum = Points::select(was_infinity, *addend, old);
                }
                if active == 0 {
                    return;
                }
                let mut rise = addend.y - old.y;
                let mut run = addend.x - old.x;
                let same_x = run.is_zero() & active;
                if same_x != 0 {
                    let opposite = same_x & !rise.is_zero();
                    // The tangent's slope is 3x² / 2y.
                    let square = old.x.square();
                    rise = Lanes::select(same_x, square.double() + square, rise);
                    run = Lanes::select(same_x, old.y.double(), run);
                    *sum = Points::select(opposite, Points::infinity(), *sum);
                    active &= !opposite;
                }
                let run = Lanes::select(active, run, Lanes::splat(&G::BaseField::ONE));
                let (addition, product) = self.next_pending(position, &addend.x, active);
                addition.slope.begin(rise, run, product);
            },
        );
    }

    /// Takes the next place in the batch. Its slope is yet to begin, with the product that comes with it.
    #[inline(always)]
    fn next_pending(
        &mut self,
        position: usize,
        addend_x: &LanesOf<G, B>,
        active: Mask,
    ) -> (&mut PendingAddition<G, B>, &mut <Slope<G, B> as Fraction>::Prime) {
        if self.count == self.pending.len() {
            self.add_spare();
        }
        let addition = &mut self.pending[self.count];
        self.count += 1;
        addition.x = *addend_x;
        addition.position = position;
        addition.active = active;
        (addition, &mut self.product)
    }

    /// Completes every addition begun.
    #[inline(never)]
    pub fn finish(&mut self, sums: &mut [Points<LanesOf<G, B>>]) {
        let pending = &mut self.pending[..std::mem::take(&mut self.count)];
        if pending.is_empty() {
            return;
        }
        B::enter(
            #[inline(always)]
            || {
                let mut inverse = invert_product_vartime(&self.product);
                self.product = Lanes::splat(&Field::ONE);
                // Each stage has a loop of its own: within one, each product would wait for the one
                // before it, and the next addition is too far ahead to overlap.
                for addition in pending.iter_mut().rev() {
                    addition.slope.finish(&mut inverse);
                }
                for PendingAddition { slope, x, position, .. } in &mut *pending {
                    *x = slope.quotient().raw_square().minus_vartime([x, &sums[*position].x]);
                }
                for PendingAddition { slope, x, position, active } in &*pending {
                    let sum = &mut sums[*position];
                    let y = sum.x.loose_sub(x).raw_mul(slope.quotient()).minus_vartime([&sum.y]);
                    if *active == LanesOf::<G, B>::ALL {
                        sum.x = *x;
                        sum.y = y;
                    } else {
                        *sum = Points::select(*active, Points { x: *x, y }, *sum);
                    }
                }
            },
        );
    }

    /// `points[to]` ← `points[to]` + `points[from]` for each (to, from). No `to` may appear twice,
    /// or as a `from`.
    #[inline(never)]
    pub fn add_pairs(&mut self, points: &mut [Point<G>], pairs: &[(u32, u32)]) {
        let width = LanesOf::<G, B>::WIDTH;
        B::enter(
            #[inline(always)]
            || {
                let mut sums = Vec::with_capacity(pairs.len().div_ceil(width).min(Self::CAPACITY));
                for batch in pairs.chunks(Self::CAPACITY * width) {
                    sums.clear();
                    for (position, pairs) in batch.chunks(width).enumerate() {
                        // Spare lanes repeat the last pair.
                        let pair = |lane: usize| pairs[lane.min(pairs.len() - 1)];
                        sums.push(Points::gather(|lane| &points[pair(lane).0 as usize]));
                        let addend = Points::gather(|lane| &points[pair(lane).1 as usize]);
                        self.begin(position, &mut sums[position], &addend);
                    }
                    self.finish(&mut sums);
                    for (sum, pairs) in sums.iter().zip(batch.chunks(width)) {
                        for (&(to, _), point) in pairs.iter().zip(sum.to_array()) {
                            points[to as usize] = point;
                        }
                    }
                }
            },
        );
    }
}
