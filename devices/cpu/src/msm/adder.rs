//! Batches of independent affine additions that share one inversion.

use ark_ff::{AdditiveGroup, Field};
use proverd_algebra::{
    Group, Point,
    lanes::{Backend, Lanes, MAX_WIDTH, Mask, TunedField, invert_lanes_vartime},
};

pub(super) type LanesOf<G, B> = <<G as ark_ec::CurveConfig>::BaseField as TunedField>::On<B>;

/// One point in each lane. No point of the subgroup has y = 0, so that stands for infinity.
#[derive(Clone, Copy)]
pub(super) struct Points<L> {
    pub x: L,
    pub y: L,
}

impl<L: Lanes> Points<L> {
    #[inline(always)]
    pub fn infinity() -> Self {
        Self { x: L::splat(&L::Field::ZERO), y: L::splat(&L::Field::ZERO) }
    }

    #[inline(always)]
    pub fn gather<'a, G: Group<BaseField = L::Field>>(get: impl Fn(usize) -> &'a Point<G>) -> Self {
        Self { x: L::gather(|lane| &get(lane).x), y: L::gather(|lane| &get(lane).y) }
    }

    #[inline(always)]
    pub fn to_array<G: Group<BaseField = L::Field>>(self) -> [Point<G>; MAX_WIDTH] {
        let mut points = [Point::<G>::identity(); MAX_WIDTH];
        self.x.scatter(|lane, x| points[lane].x = x);
        self.y.scatter(|lane, y| points[lane].y = y);
        points
    }

    #[inline(always)]
    pub fn select(mask: Mask, set: Self, clear: Self) -> Self {
        Self { x: L::select(mask, set.x, clear.x), y: L::select(mask, set.y, clear.y) }
    }
}

/// An addition that waits for its slope.
struct Waiting<L> {
    /// The slope's numerator times the denominators of all earlier additions.
    numerator: L,
    denominator: L,
    x_sum: L,
    position: usize,
    /// The lanes that need the slope. The others have their result, and a denominator of one.
    active: Mask,
}

pub(super) struct Adder<G: Group, B: Backend> {
    waiting: Vec<Waiting<LanesOf<G, B>>>,
    product: LanesOf<G, B>,
    one: LanesOf<G, B>,
}

impl<G: Group, B: Backend> Adder<G, B> {
    /// The most vectors in one batch. Their five coordinates each then take 320 KiB, a part of L2.
    pub const CAPACITY: usize = (64 << 10) / size_of::<LanesOf<G, B>>();

    pub fn new() -> Self {
        let one = Lanes::splat(&G::BaseField::ONE);
        Self { waiting: Vec::with_capacity(Self::CAPACITY), product: one, one }
    }

    /// Begins `sum` ← `sum` + `addend`, for any points. `sum` must be at `position` in the slice
    /// given to [`Self::finish`], and must not be used until then.
    #[inline(always)]
    pub fn begin(&mut self, position: usize, sum: &mut Points<LanesOf<G, B>>, addend: Points<LanesOf<G, B>>) {
        let (old, was_infinity) = (*sum, sum.y.is_zero());
        let mut active = LanesOf::<G, B>::ALL & !was_infinity & !addend.y.is_zero();
        if was_infinity != 0 {
            *sum = Points::select(was_infinity, addend, old);
        }
        if active == 0 {
            return;
        }
        let (mut numerator, mut denominator) = (addend.y - old.y, addend.x - old.x);
        let same_x = denominator.is_zero() & active;
        if same_x != 0 {
            let opposite = same_x & !numerator.is_zero();
            let (rise, run) = Self::tangent(&old);
            numerator = Lanes::select(same_x, rise, numerator);
            denominator = Lanes::select(same_x, run, denominator);
            *sum = Points::select(opposite, Points::infinity(), *sum);
            active &= !opposite;
        }
        if LanesOf::<G, B>::WIDTH > 1 || active == 0 {
            denominator = Lanes::select(active, denominator, self.one);
        }
        let (numerator, x_sum) = (numerator * self.product, old.x + addend.x);
        self.product = self.product * denominator;
        self.waiting.push(Waiting { numerator, denominator, x_sum, position, active });
    }

    /// The tangent's slope as a fraction, 3x² / 2y.
    #[cold]
    #[inline(never)]
    fn tangent(point: &Points<LanesOf<G, B>>) -> (LanesOf<G, B>, LanesOf<G, B>) {
        B::enter(
            #[inline(always)]
            || {
                let square = point.x.square();
                (square.double() + square, point.y.double())
            },
        )
    }

    /// Completes every addition begun.
    #[inline(never)]
    pub fn finish(&mut self, sums: &mut [Points<LanesOf<G, B>>]) {
        if self.waiting.is_empty() {
            return;
        }
        B::enter(
            #[inline(always)]
            || {
                let mut inverse = invert_lanes_vartime(self.product);
                // Slopes and points are found in separate loops: within one, each product would wait
                // for the one before it, and the next addition is too far ahead to overlap.
                for addition in self.waiting.iter_mut().rev() {
                    addition.numerator = addition.numerator * inverse;
                    inverse = inverse * addition.denominator;
                }
                for addition in &mut self.waiting {
                    addition.x_sum = addition.numerator.square() - addition.x_sum;
                }
                for &Waiting { numerator: slope, x_sum: x, position, active, .. } in &self.waiting {
                    let sum = &mut sums[position];
                    let new = Points { x, y: slope * (sum.x - x) - sum.y };
                    *sum =
                        if active == LanesOf::<G, B>::ALL { new } else { Points::select(active, new, *sum) };
                }
            },
        );
        self.waiting.clear();
        self.product = self.one;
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
                        self.begin(position, &mut sums[position], addend);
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
