//! Fq12 as Fq2[w]/(w⁶ − ξ). arkworks keeps the even powers of w first, and then the odd.

use std::array::from_fn;

use ark_ff::{AdditiveGroup, Field};

use super::twist::{Base, Twist};
use crate::{
    curve::PairingCurve,
    lanes::{
        Backend, Lanes, MAX_WIDTH, PrimeLanes, QuadraticLanes,
        single::{mul, on_lanes, square},
    },
};

/// An element of Fq12 in each lane, as its coefficients of w⁰ to w⁵.
#[derive(Clone, Copy)]
pub(super) struct Fq12<E: PairingCurve, B: Backend>([Twist<E, B>; 6]);

/// An element of Fq6, as its coefficients of 1, w² and w⁴.
type Half<E, B> = [Twist<E, B>; 3];

impl<E: PairingCurve, B: Backend> Fq12<E, B> {
    /// One in every lane.
    pub fn one() -> Self {
        Self::lift(&E::Fq12::ONE)
    }

    /// An arkworks element in every lane.
    pub fn lift(value: &E::Fq12) -> Self {
        let parts: Vec<Base<E, B>> = value
            .to_base_prime_field_elements()
            .map(|part| on_lanes!(Base<E, B>, Lanes::splat(&part)))
            .collect();
        Self(from_fn(|power| {
            QuadraticLanes::from_parts(from_fn(|i| parts[power % 2 * 6 + power / 2 * 2 + i]))
        }))
    }

    /// The product of the lanes, as an arkworks element.
    pub fn lower(&self) -> E::Fq12 {
        let mut lanes = [[E::Fq::ZERO; 12]; MAX_WIDTH];
        for (index, part) in
            [0, 2, 4, 1, 3, 5].into_iter().flat_map(|power| self.0[power].parts()).enumerate()
        {
            on_lanes!(Base<E, B>, part.scatter(|lane, value| lanes[lane][index] = value));
        }
        let values = lanes[..Base::<E, B>::WIDTH]
            .iter()
            .filter_map(|parts| E::Fq12::from_base_prime_field_elems(*parts));
        values.reduce(|a, b| a * b).expect("there is a lane, and it has twelve parts")
    }

    /// The product with the nonresidue ξ, by additions.
    #[inline(never)]
    fn times_xi(value: &Twist<E, B>) -> Twist<E, B> {
        on_lanes!(Twist<E, B>, match E::PARAMETERS.nonresidue {
            [0, 1] => value.times_u(),
            [1, 1] => value.times_u() + *value,
            [9, 1] => value.times_u() + *value + value.double().double().double(),
            _ => unreachable!("no curve has this nonresidue"),
        })
    }

    /// The halves a and b of a + bw.
    fn halves(&self) -> [Half<E, B>; 2] {
        from_fn(|parity| from_fn(|i| self.0[2 * i + parity]))
    }

    fn from_halves(halves: [Half<E, B>; 2]) -> Self {
        Self(from_fn(|power| halves[power % 2][power / 2]))
    }

    fn times_w_squared([a0, a1, a2]: &Half<E, B>) -> Half<E, B> {
        [Self::times_xi(a2), *a0, *a1]
    }

    /// A product in Fq6, from Karatsuba's six in Fq2.
    #[inline(never)]
    fn mul_halves(a: &Half<E, B>, b: &Half<E, B>) -> Half<E, B> {
        let same: Half<E, B> = from_fn(|i| mul(&a[i], &b[i]));
        let cross = |i: usize, j: usize| on_lanes!(Twist<E, B>, mul(&(a[i] + a[j]), &(b[i] + b[j])) - same[i] - same[j]);
        Self::sum(
            &[same[0], cross(0, 1), cross(0, 2)],
            &[Self::times_xi(&cross(1, 2)), Self::times_xi(&same[2]), same[1]],
        )
    }

    /// A product in Fq12, from Karatsuba's three in Fq6.
    #[inline(never)]
    pub fn mul(&self, other: &Self) -> Self {
        let [a0, a1] = self.halves();
        let [b0, b1] = other.halves();
        let low = Self::mul_halves(&a0, &b0);
        let high = Self::mul_halves(&a1, &b1);
        let all = Self::mul_halves(&Self::sum(&a0, &a1), &Self::sum(&b0, &b1));
        Self::from_halves([
            Self::sum(&low, &Self::times_w_squared(&high)),
            Self::difference(&all, &Self::sum(&low, &high)),
        ])
    }

    /// (a + bw)² = (a + b)(a + bw²) − ab − abw² + 2abw.
    #[inline(never)]
    pub fn square(&self) -> Self {
        let [a, b] = self.halves();
        let cross = Self::mul_halves(&a, &b);
        let mixed = Self::mul_halves(&Self::sum(&a, &b), &Self::sum(&a, &Self::times_w_squared(&b)));
        let even = Self::difference(&mixed, &Self::sum(&cross, &Self::times_w_squared(&cross)));
        Self::from_halves([even, Self::sum(&cross, &cross)])
    }

    #[inline(never)]
    fn sum(a: &Half<E, B>, b: &Half<E, B>) -> Half<E, B> {
        on_lanes!(Twist<E, B>, [a[0] + b[0], a[1] + b[1], a[2] + b[2]])
    }

    #[inline(never)]
    fn difference(a: &Half<E, B>, b: &Half<E, B>) -> Half<E, B> {
        on_lanes!(Twist<E, B>, [a[0] - b[0], a[1] - b[1], a[2] - b[2]])
    }

    /// The p⁶-th power, which is the inverse after the easy part of the final exponentiation.
    pub fn conjugate(&self) -> Self {
        Self(from_fn(
            |power| if power % 2 == 1 { on_lanes!(Twist<E, B>, -self.0[power]) } else { self.0[power] },
        ))
    }

    /// The square of an element of the cyclotomic subgroup (Granger and Scott, 2010). With s = w³ and
    /// A, B and C in Fq2[s], (A + Bw + Cw²)² = 3A² − 2Ā + (3sC² + 2B̄)w + (3B² − 2C̄)w².
    #[inline(never)]
    pub fn cyclotomic_square(&self) -> Self {
        let [a, b, c]: [[Twist<E, B>; 2]; 3] = from_fn(|i| {
            let low = square(&self.0[i]);
            let high = square(&self.0[i + 3]);
            [low + Self::times_xi(&high), square(&(self.0[i] + self.0[i + 3])) - low - high]
        });
        let squares = [a[0], Self::times_xi(&c[1]), b[0], a[1], c[0], b[1]];
        Self(from_fn(|power| {
            let square = squares[power];
            let old = self.0[power];
            if power % 2 == 1 { square + old } else { square - old }.double() + square
        }))
    }

    /// The product with 1 + a·w + b·w³, or on an M-type twist with w³ + a·w² + b.
    #[inline(never)]
    pub fn times_line(&self, a: &Twist<E, B>, b: &Twist<E, B>) -> Self {
        let [for_one, for_a, for_b] = if E::PARAMETERS.is_m_twist { [3, 2, 0] } else { [0, 1, 3] };
        // A power that passes w⁵ comes back times ξ.
        let wrapped_b = if for_b > 0 { Self::times_xi(b) } else { *b };
        let mut factors = Self::columns(&Self::times_xi(a), &wrapped_b);
        let mut product = *self;
        on_lanes!(Twist<E, B>, for power in 0..6 {
            if power == for_a {
                factors = Self::columns(a, &wrapped_b);
            } else if power == for_b && for_b > 0 {
                factors = Self::columns(a, b);
            }
            let from = |shift: usize| &self.0[(power + 6 - shift) % 6];
            let [x0, x1] = from(for_a).parts();
            let [y0, y1] = from(for_b).parts();
            let parts = [x0, x1, y0, y1];
            let sum = [PrimeLanes::dot(&parts, &factors[0]), PrimeLanes::dot(&parts, &factors[1])];
            let plain = if power < for_one { Self::times_xi(from(for_one)) } else { *from(for_one) };
            product.0[power] = plain + QuadraticLanes::from_parts(sum);
        });
        product
    }

    /// What the parts of x and y are multiplied by, for each part of a·x + b·y.
    #[inline(never)]
    fn columns(a: &Twist<E, B>, b: &Twist<E, B>) -> [[Base<E, B>; 4]; 2] {
        on_lanes!(Twist<E, B>, {
            let [a0, a1] = a.parts();
            let [b0, b1] = a.times_u().parts();
            let [c0, c1] = b.parts();
            let [d0, d1] = b.times_u().parts();
            [[a0, b0, c0, d0], [a1, b1, c1, d1]]
        })
    }
}
