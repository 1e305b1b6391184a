//! The terms of a sum that are worth adding, and their signed digits.

use ark_ec::AffineRepr;
use ark_ff::{BigInteger, Field, PrimeField, Zero};
use proverd_algebra::{Group, Point};
use proverd_engine::Cancelled;

use crate::Context;

/// The index of a base, with flags.
#[derive(Clone, Copy, Default)]
pub(super) struct Entry(u32);

impl Entry {
    const NEGATED: u32 = 1 << 31;
    const ENDS_BUCKET: u32 = 1 << 30;

    fn new(index: usize, negated: bool) -> Self {
        debug_assert!(index < Self::ENDS_BUCKET as usize);
        Self(index as u32).negated_if(negated)
    }

    #[inline(always)]
    pub fn index(self) -> usize {
        (self.0 & (Self::ENDS_BUCKET - 1)) as usize
    }

    #[inline(always)]
    pub fn is_negated(self) -> bool {
        self.0 & Self::NEGATED != 0
    }

    #[inline(always)]
    pub fn negated_if(self, negate: bool) -> Self {
        Self(self.0 ^ (u32::from(negate) * Self::NEGATED))
    }

    #[inline(always)]
    pub fn ends_bucket(self) -> bool {
        self.0 & Self::ENDS_BUCKET != 0
    }

    pub fn end_bucket(&mut self) {
        self.0 |= Self::ENDS_BUCKET;
    }
}

/// A base and the magnitude of its scalar, at most r/2.
pub(super) struct Term {
    magnitude: [u64; 4],
    pub entry: Entry,
}

impl Term {
    /// Booth's digit, between −2^(bits−1) and 2^(bits−1). It depends on the window's bits and the
    /// one below them alone, so no carry ties the windows together.
    #[inline(always)]
    pub fn digit(&self, window: u32, bits: u32) -> i32 {
        let word = |i: u32| u128::from(self.magnitude.get(i as usize).copied().unwrap_or(0));
        let raw = match (window * bits).checked_sub(1) {
            None => word(0) << 1,
            Some(low) => (word(low / 64) | word(low / 64 + 1) << 64) >> (low % 64),
        };
        let signed = (raw as i32) << (31 - bits) >> (31 - bits);
        (signed + 1) >> 1
    }
}

/// Both lists are kept in the non-empty pieces in which they were made.
pub(super) struct Terms {
    pub wide: Vec<Vec<Term>>,
    /// The bases whose scalar is 1 or −1.
    pub units: Vec<Vec<Entry>>,
    /// The number of wide terms of each bit length.
    lengths: [usize; 256],
}

impl Terms {
    pub fn new<G: Group>(
        context: &Context,
        bases: &[Point<G>],
        scalars: &[G::ScalarField],
    ) -> Result<Self, Cancelled> {
        let len = context.cores.chunk_len(bases.len());
        let pieces = context.cores.map(&context.cancel, (0..bases.len()).step_by(len), |start| {
            let (mut wide, mut units, mut lengths) = (Vec::new(), Vec::new(), [0; 256]);
            let (one, minus_one) = (G::ScalarField::ONE, -G::ScalarField::ONE);
            let range = start..bases.len().min(start + len);
            let is_wide = |scalar: &&G::ScalarField| !scalar.is_zero() && **scalar != one;
            wide.reserve_exact(scalars[range.clone()].iter().filter(is_wide).count());
            for index in range.filter(|&i| !scalars[i].is_zero() && !bases[i].is_zero()) {
                let scalar = scalars[index];
                if scalar == one || scalar == minus_one {
                    units.push(Entry::new(index, scalar == minus_one));
                    continue;
                }
                let value = scalar.into_bigint();
                let mut complement = G::ScalarField::MODULUS;
                complement.sub_with_borrow(&value);
                let negated = complement < value;
                let magnitude = [value, complement][usize::from(negated)];
                lengths[magnitude.num_bits() as usize] += 1;
                wide.push(Term { magnitude: magnitude.0, entry: Entry::new(index, negated) });
            }
            (wide, units, lengths)
        })?;
        let mut terms = Self { wide: Vec::new(), units: Vec::new(), lengths: [0; 256] };
        for (wide, units, lengths) in pieces {
            terms.wide.extend((!wide.is_empty()).then_some(wide));
            terms.units.extend((!units.is_empty()).then_some(units));
            terms.lengths.iter_mut().zip(lengths).for_each(|(total, count)| *total += count);
        }
        Ok(terms)
    }

    pub fn max_bits(&self) -> u32 {
        self.lengths.iter().rposition(|&count| count > 0).unwrap_or(0) as u32
    }

    /// The number of wide terms that can have a digit in a window starting at this bit.
    pub fn with_bits_from(&self, bit: u32) -> usize {
        self.lengths.iter().skip(bit as usize).sum()
    }
}
