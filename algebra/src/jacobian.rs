//! Points of y² = x³ + b in Jacobian coordinates. Time depends on the values.
//!
//! What tests for infinity or for equal points is right only on lanes of width one. The other formulas work on any.

use ark_ff::{AdditiveGroup, Field};

use crate::{
    group::{Group, Point},
    lanes::{
        Lanes, Mask, TunedField,
        single::{invert_all_vartime, mul, on_lanes, square},
    },
};

/// A point in affine coordinates. Infinity is (0, 0).
#[derive(Clone, Copy)]
pub(crate) struct Affine<L> {
    pub x: L,
    pub y: L,
}

impl<L: Lanes> Affine<L> {
    /// An arkworks point, in lanes.
    pub fn lift<G: Group<BaseField = L::Field>>(point: &Point<G>) -> Self {
        Self { x: L::splat(&point.x), y: L::splat(&point.y) }
    }

    /// The point as arkworks holds it.
    pub fn lower<G: Group<BaseField = L::Field>>(&self) -> Point<G> {
        Point::<G>::new_unchecked(self.x.first(), self.y.first())
    }

    /// The opposite point.
    #[inline(always)]
    pub fn negated(&self) -> Self {
        Self { x: self.x, y: -self.y }
    }

    /// The x and y that the point has in Jacobian coordinates with this z.
    #[inline(always)]
    pub fn scaled(&self, z: &L) -> Self {
        let squared = square(z);
        Self { x: mul(&self.x, &squared), y: mul(&self.y, &mul(&squared, z)) }
    }

    fn is_infinity(&self) -> bool {
        self.x.is_zero() & self.y.is_zero() != 0
    }
}

/// The point (x/z², y/z³), or infinity if z is zero.
#[derive(Clone, Copy)]
pub(crate) struct Jacobian<L> {
    pub x: L,
    pub y: L,
    pub z: L,
}

impl<L: Lanes<Field: TunedField>> Jacobian<L> {
    /// The neutral element.
    pub fn infinity() -> Self {
        let one = L::splat(&L::Field::ONE);
        Self { x: one, y: one, z: L::splat(&L::Field::ZERO) }
    }

    /// An affine point in Jacobian coordinates.
    pub fn of(point: &Affine<L>) -> Self {
        if point.is_infinity() {
            return Self::infinity();
        }
        Self::of_finite(point)
    }

    /// A finite affine point in Jacobian coordinates.
    #[inline(always)]
    pub fn of_finite(point: &Affine<L>) -> Self {
        Self { x: point.x, y: point.y, z: L::splat(&L::Field::ONE) }
    }

    /// Whether this is the neutral element.
    pub fn is_infinity(&self) -> bool {
        self.z.is_zero() != 0
    }

    /// The opposite point.
    pub fn negated(&self) -> Self {
        Self { y: -self.y, ..*self }
    }

    /// Doubles the point. Returns the tangent's slope times the new z.
    #[inline(never)]
    pub fn double(&mut self) -> L {
        on_lanes!(L, {
            let xx = square(&self.x);
            let two_yy = square(&self.y).double();
            let yz = mul(&self.y, &self.z);
            let rise = xx.double() + xx;
            let four_xyy = mul(&self.x, &two_yy).double();
            let eight_yyyy = square(&two_yy).double();
            self.x = square(&rise) - four_xyy.double();
            self.z = yz.double();
            self.y = mul(&rise, &(four_xyy - self.x)) - eight_yyyy;
            rise
        })
    }

    /// Adds any affine point. If both points and their sum are finite, returns the chord's slope times the new z.
    #[inline(never)]
    pub fn add_affine(&mut self, other: &Affine<L>) -> L {
        if self.is_infinity() {
            *self = Self::of(other);
        } else if !other.is_infinity() {
            let other = other.scaled(&self.z);
            return self.add_with_same_z(&other.x, &other.y);
        }
        self.z
    }

    /// Adds any point.
    pub fn add(&mut self, other: &Self) {
        if self.is_infinity() {
            *self = *other;
        } else if !other.is_infinity() {
            let other_scaled = other.scaled(&self.z);
            *self = Self { z: other_scaled.z, ..self.scaled(&other.z) };
            self.add_with_same_z(&other_scaled.x, &other_scaled.y);
        }
    }

    /// The same point, with z multiplied by `factor`.
    fn scaled(&self, factor: &L) -> Self {
        let Affine { x, y } = self.affine_with(factor);
        Self { x, y, z: mul(&self.z, factor) }
    }

    /// The affine point, given 1/z.
    pub fn affine_with(&self, inverse: &L) -> Affine<L> {
        Affine { x: self.x, y: self.y }.scaled(inverse)
    }

    /// Adds the finite point (x, y, `self.z`), and returns the line's slope times the new z.
    #[inline(never)]
    fn add_with_same_z(&mut self, x: &L, y: &L) -> L {
        let run = *x - self.x;
        let rise = *y - self.y;
        if run.is_zero() & rise.is_zero() != 0 {
            return self.double();
        }
        // Opposite points need no case of their own: their run is zero, and so then is z.
        self.follow_chord(&run, &rise);
        rise
    }

    /// Adds a finite point with another x. In a lane where that does not hold, z becomes zero, and stays so
    /// through this and through doublings.
    #[inline(never)]
    pub fn add_distinct(&mut self, other: &Affine<L>) {
        on_lanes!(L, {
            let other = other.scaled(&self.z);
            self.follow_chord(&(other.x - self.x), &(other.y - self.y));
        });
    }

    /// Adds the point that is this far away at the same z.
    #[inline(always)]
    fn follow_chord(&mut self, run: &L, rise: &L) {
        let run_squared = square(run);
        let run_cubed = mul(&run_squared, run);
        let shifted = mul(&self.x, &run_squared);
        self.z = mul(&self.z, run);
        self.x = square(rise) - run_cubed - shifted.double();
        self.y = mul(rise, &(shifted - self.x)) - mul(&self.y, &run_cubed);
    }

    /// Lanes of `set` where the mask has a bit, and of `clear` elsewhere.
    #[inline(always)]
    pub fn select(mask: Mask, set: &Self, clear: &Self) -> Self {
        Self {
            x: L::select(mask, set.x, clear.x),
            y: L::select(mask, set.y, clear.y),
            z: L::select(mask, set.z, clear.z),
        }
    }

    /// Converts points to affine coordinates, with one inversion for all.
    pub fn to_affine(points: &[Self]) -> Vec<Affine<L>> {
        let mut inverses: Vec<L> = points.iter().map(|point| point.z).collect();
        invert_all_vartime(&mut inverses);
        points.iter().zip(&inverses).map(|(point, inverse)| point.affine_with(inverse)).collect()
    }
}
