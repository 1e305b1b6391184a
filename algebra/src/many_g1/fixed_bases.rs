//! Many short sums over bases that are known in advance.
//!
//! Each base is kept with its multiples by 256, 256² and so on. A sum then needs no doublings, and all bytes of all
//! its scalars share one set of buckets (Brickell, Gordon, McCurley and Wilson). For 64 bases that is 34 additions for
//! each, where a plain bucket method takes about 70. Several sums are sorted together, to fill the affine batches.

use std::convert::Infallible;

use ark_bls12_381::{Fr, G1Affine, G1Projective, g1::Config};
use ark_ff::{BigInteger, PrimeField, Zero};

use crate::{
    buckets::{Adder, Entry, LanesOf, Points, Sorted, weighted_sums},
    lanes::{Backend, Isa, Kernel, Lanes},
};

/// A scalar has a signed digit for each of its bytes.
const DIGITS: usize = 32;
const BUCKETS_PER_SUM: usize = 1 << (u8::BITS - 1);

/// Points of G1 with their shifted multiples.
pub struct FixedBases {
    /// For each base in turn, 256^d times it for each digit d.
    multiples: Vec<G1Affine>,
}

impl FixedBases {
    /// The memory that each base takes.
    pub const BYTES_PER_BASE: usize = DIGITS * size_of::<G1Affine>();

    /// Computes the multiples, in 248 doublings for each base.
    pub fn new(isa: Isa, bases: &[G1Affine]) -> Self {
        Self { multiples: isa.run(Shifts(bases)) }
    }

    /// Σ scalar·base for each run of `terms_per_sum` bases. There is a scalar for each base.
    pub fn sums(&self, isa: Isa, scalars: &[Fr], terms_per_sum: usize) -> Vec<G1Projective> {
        assert_eq!(scalars.len() * DIGITS, self.multiples.len(), "each base has a scalar");
        let runs = scalars.chunks(terms_per_sum).enumerate();
        let runs: Vec<_> =
            runs.map(|(sum, scalars)| Digits::new(scalars, sum, sum * terms_per_sum)).collect();
        let mut sorted = Sorted::default();
        sorted.by_digit(&runs, runs.len() * BUCKETS_PER_SUM, |run, digits| digits.clone_from(&run.buckets));
        let mut sums = isa.run(Sums { sorted, multiples: &self.multiples });
        sums.resize(runs.len(), G1Projective::zero());
        sums
    }
}

/// The digits of one sum's scalars.
struct Digits {
    entries: Vec<Entry>,
    /// For each entry, the number of its bucket among those of all sums, from 1. It is 0 for a digit of 0.
    buckets: Vec<i32>,
}

impl Digits {
    fn new(scalars: &[Fr], sum: usize, first_base: usize) -> Self {
        let mut entries = Vec::with_capacity(scalars.len() * DIGITS);
        let mut buckets = Vec::with_capacity(scalars.len() * DIGITS);
        let earlier_buckets = (sum * BUCKETS_PER_SUM) as i32;
        for scalar in scalars {
            // The top byte is at most 0x73, so the last digit leaves no carry.
            let mut carry = 0;
            for byte in scalar.into_bigint().to_bytes_le() {
                let unsigned = i32::from(byte) + carry;
                carry = i32::from(unsigned > BUCKETS_PER_SUM as i32);
                let digit = unsigned - (carry << u8::BITS);
                entries.push(Entry::new(first_base * DIGITS + entries.len(), digit < 0));
                buckets.push(if digit == 0 { 0 } else { earlier_buckets + digit.abs() });
            }
        }
        Self { entries, buckets }
    }
}

impl AsRef<[Entry]> for Digits {
    fn as_ref(&self) -> &[Entry] {
        &self.entries
    }
}

struct Sums<'a> {
    sorted: Sorted,
    multiples: &'a [G1Affine],
}

impl Kernel for Sums<'_> {
    type Output = Vec<G1Projective>;

    fn run<B: Backend>(mut self) -> Self::Output {
        let always = || Ok::<(), Infallible>(());
        let Ok(sums) = weighted_sums::<Config, B, _>(
            &mut self.sorted,
            BUCKETS_PER_SUM,
            self.multiples,
            &mut Vec::new(),
            &always,
        );
        sums
    }
}

struct Shifts<'a>(&'a [G1Affine]);

impl Kernel for Shifts<'_> {
    type Output = Vec<G1Affine>;

    fn run<B: Backend>(self) -> Self::Output {
        let bases = self.0;
        let width = LanesOf::<Config, B>::WIDTH;
        let mut multiples = vec![G1Affine::identity(); bases.len() * DIGITS];
        let mut adder = Adder::<Config, B>::new();
        B::enter(
            #[inline(always)]
            || {
                let mut shifted = Vec::with_capacity(bases.len().div_ceil(width));
                for bases in bases.chunks(width) {
                    // Spare lanes repeat the last base.
                    shifted.push(Points::gather(|lane| &bases[lane.min(bases.len() - 1)]));
                }
                for digit in 0..DIGITS {
                    if digit > 0 {
                        shift_by_a_byte(&mut adder, &mut shifted);
                    }
                    for (lanes, rows) in shifted.iter().zip(multiples.chunks_mut(width * DIGITS)) {
                        for (point, row) in lanes.to_array().into_iter().zip(rows.chunks_mut(DIGITS)) {
                            row[digit] = point;
                        }
                    }
                }
            },
        );
        multiples
    }
}

#[inline(always)]
fn shift_by_a_byte<B: Backend>(adder: &mut Adder<Config, B>, points: &mut [Points<LanesOf<Config, B>>]) {
    for _ in 0..u8::BITS {
        for (position, point) in points.iter_mut().enumerate() {
            let same = *point;
            adder.begin(position, point, &same);
        }
        adder.finish(points);
    }
}
