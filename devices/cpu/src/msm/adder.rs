//! Batches of independent affine additions that share one inversion.

use ark_ff::{AdditiveGroup, Field};
use proverd_algebra::{
    Group, Point,
    lanes::{Backend, Lanes, MAX_WIDTH, Mask, PrimeOn, TunedField, invert_lanes_vartime},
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

/// An addition that waits for its slope. Its first three values are loose.
struct Waiting<G: Group, B: Backend> {
    /// The slope's numerator, and then the slope.
    slope: LanesOf<G, B>,
    denominator: PrimeOn<G::BaseField, B>,
    /// The product of the denominators of this addition and all earlier ones, and then the inverse of this one's.
    product: PrimeOn<G::BaseField, B>,
    /// The sum of both points' x, and then the result's.
    x: LanesOf<G, B>,
    position: usize,
    /// The lanes that need the slope. The others have their result, and a denominator of one.
    active: Mask,
}

pub(super) struct Adder<G: Group, B: Backend> {
    /// The first is no addition, and only has a product of one. Those past `count` are spare.
    waiting: Vec<Waiting<G, B>>,
    count: usize,
}

impl<G: Group, B: Backend> Adder<G, B> {
    /// The most vectors in one batch. Their six coordinates each then take a part of L2.
    pub const CAPACITY: usize = (48 << 10) / size_of::<LanesOf<G, B>>();

    pub fn new() -> Self {
        let mut adder = Self { waiting: Vec::with_capacity(1 + Self::CAPACITY), count: 0 };
        adder.add_spare();
        adder
    }

    #[cold]
    #[inline(never)]
    fn add_spare(&mut self) {
        let (zero, one) = B::enter(
            #[inline(always)]
            || (Lanes::splat(&G::BaseField::ZERO), Lanes::splat(&Field::ONE)),
        );
        self.waiting.push(Waiting {
            slope: zero,
            denominator: one,
            product: one,
            x: zero,
            position: 0,
            active: 0,
        });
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
        if sum.y.is_zero() | addend.y.is_zero() | sum.x.equals(&addend.x) != 0 {
            return self.begin_irregular(position, sum, addend);
        }
        let slope = (addend.y.loose_sub(&sum.y), addend.x.loose_sub(&sum.x));
        self.wait(position, slope, sum.x + addend.x, LanesOf::<G, B>::ALL);
    }

    /// For points at infinity, equal points and opposite ones.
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
                let (old, was_infinity) = (*sum, sum.y.is_zero());
                let mut active = LanesOf::<G, B>::ALL & !was_infinity & !addend.y.is_zero();
                if was_infinity != 0 {
                    *sum = Points::select(was_infinity, *addend, old);
                }
                if active == 0 {
                    return;
                }
                let (mut rise, mut run) = (addend.y - old.y, addend.x - old.x);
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
                self.wait(position, (rise, run), old.x + addend.x, active);
            },
        );
    }

    #[inline(always)]
    fn wait(
        &mut self,
        position: usize,
        (rise, run): (LanesOf<G, B>, LanesOf<G, B>),
        x_sum: LanesOf<G, B>,
        active: Mask,
    ) {
        self.count += 1;
        if self.count == self.waiting.len() {
            self.add_spare();
        }
        let (earlier, later) = self.waiting.split_at_mut(self.count);
        let addition = &mut later[0];
        (addition.x, addition.position, addition.active) = (x_sum, position, active);
        (addition.slope, addition.denominator) = G::BaseField::rationalised::<B>(rise, run);
        addition.product = addition.denominator.loose_mul(&earlier[self.count - 1].product);
    }

    /// Completes every addition begun.
    #[inline(never)]
    pub fn finish(&mut self, sums: &mut [Points<LanesOf<G, B>>]) {
        let count = std::mem::take(&mut self.count);
        if count == 0 {
            return;
        }
        let waiting = &mut self.waiting[..=count];
        B::enter(
            #[inline(always)]
            || {
                let mut inverse = invert_lanes_vartime(waiting[count].product.reduced());
                // Each stage has a loop of its own: within one, each product would wait for the one
                // before it, and the next addition is too far ahead to overlap.
                for index in (1..=count).rev() {
                    waiting[index].product = inverse.loose_mul(&waiting[index - 1].product);
                    inverse = inverse.loose_mul(&waiting[index].denominator);
                }
                for addition in &mut waiting[1..] {
                    addition.slope = G::BaseField::loose_scale::<B>(&addition.slope, &addition.product);
                }
                for addition in &mut waiting[1..] {
                    addition.x = addition.slope.loose_square().reduced() - addition.x;
                }
                for Waiting { slope, x, position, active, .. } in &waiting[1..] {
                    let sum = &mut sums[*position];
                    let y = sum.x.loose_sub(x).loose_mul(slope).reduced() - sum.y;
                    if *active == LanesOf::<G, B>::ALL {
                        (sum.x, sum.y) = (*x, y);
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
