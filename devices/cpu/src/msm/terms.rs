//! The terms of a sum that are worth adding, and their signed digits.

use ark_ff::{BigInteger, Field, PrimeField, Zero};
use proverd_algebra::{Group, Point};
use proverd_engine::Cancelled;

use crate::context::Context;

/// The index of a base, and in the lowest bit whether to negate it.
#[derive(Clone, Copy, Default)]
pub(super) struct Entry(u32);

impl Entry {
    fn new(index: usize, negated: bool) -> Self {
        debug_assert!(index < 1 << 31);
        Self((index as u32) << 1).negated_if(negated)
    }

    /// The index of the base.
    #[inline(always)]
    pub fn index(self) -> usize {
        (self.0 >> 1) as usize
    }

    #[inline(always)]
    pub fn is_negated(self) -> bool {
        self.0 & 1 == 1
    }

    /// The entry, with its sign flipped if `negate`.
    #[inline(always)]
    pub fn negated_if(self, negate: bool) -> Self {
        Self(self.0 ^ u32::from(negate))
    }
}

/// Bases and the magnitudes of their scalars, at most r/2. The words of the magnitudes are kept in
/// columns, so that a window reads only its own.
pub(super) struct Piece {
    pub entries: Vec<Entry>,
    words: [Vec<u32>; 8],
}

impl Piece {
    fn with_capacity(len: usize) -> Self {
        Self { entries: Vec::with_capacity(len), words: [(); 8].map(|()| Vec::with_capacity(len)) }
    }

    /// Appends Booth's digits, each between −2^(bits−1) and 2^(bits−1). A digit depends on the
    /// window's bits and the one below them alone, so no carry ties the windows together.
    pub fn append_digits(&self, window: u32, bits: u32, digits: &mut Vec<i32>) {
        let digit = |raw: u32| (((raw as i32) << (31 - bits) >> (31 - bits)) + 1) >> 1;
        let Some(lowest) = (window * bits).checked_sub(1) else {
            return digits.extend(self.words[0].iter().map(|low| digit(low << 1)));
        };
        let index = lowest as usize / 32;
        let shift = lowest % 32;
        match self.words.get(index + 1).filter(|_| shift + bits >= 32) {
            None => digits.extend(self.words[index].iter().map(|low| digit(low >> shift))),
            Some(high) => {
                let pairs = self.words[index].iter().zip(high);
                digits.extend(pairs.map(|(low, high)| digit(low >> shift | high << (32 - shift))));
            }
        }
    }
}

/// The terms of a sum, without those that add nothing. Both lists are kept in the non-empty pieces in which they were
/// made.
pub(super) struct Terms {
    /// The terms whose scalar is not 0, 1 or −1.
    pub wide: Vec<Piece>,
    /// The bases whose scalar is 1 or −1.
    pub units: Vec<Vec<Entry>>,
    /// The number of wide terms of each bit length.
    lengths: [usize; 256],
}

impl Terms {
    /// Drops the terms that add nothing, and sorts the others into wide terms and units.
    pub fn new<G: Group>(
        context: &Context,
        bases: &[Point<G>],
        scalars: &[G::ScalarField],
    ) -> Result<Self, Cancelled> {
        let len = context.cores.chunk_len(bases.len());
        let pieces = context.cores.map(&context.cancel, (0..bases.len()).step_by(len), |start| {
            let mut units = Vec::new();
            let mut lengths = [0; 256];
            let one = G::ScalarField::ONE;
            let minus_one = -G::ScalarField::ONE;
            let range = start..bases.len().min(start + len);
            let is_nonzero = |&i: &usize| !scalars[i].is_zero() && !bases[i].y.is_zero();
            let wide_count = range.clone().filter(is_nonzero).filter(|&i| scalars[i] != one).count();
            let mut wide = Piece::with_capacity(wide_count);
            for index in range.filter(is_nonzero) {
                let scalar = scalars[index];
                if scalar == one || scalar == minus_one {
                    units.push(Entry::new(index, scalar != one));
                    continue;
                }
                let value = scalar.into_bigint();
                let mut complement = G::ScalarField::MODULUS;
                complement.sub_with_borrow(&value);
                let negated = complement < value;
                let magnitude = [value, complement][usize::from(negated)];
                lengths[magnitude.num_bits() as usize] += 1;
                wide.entries.push(Entry::new(index, negated));
                for (i, column) in wide.words.iter_mut().enumerate() {
                    column.push((magnitude.0[i / 2] >> (32 * (i % 2))) as u32);
                }
            }
            (wide, units, lengths)
        })?;
        let mut terms = Self { wide: Vec::new(), units: Vec::new(), lengths: [0; 256] };
        for (wide, units, lengths) in pieces {
            if !wide.entries.is_empty() {
                terms.wide.push(wide);
            }
            if !units.is_empty() {
                terms.units.push(units);
            }
            for (total, count) in terms.lengths.iter_mut().zip(lengths) {
                *total += count;
            }
        }
        Ok(terms)
    }

    /// The bit length of the largest magnitude.
    pub fn max_bits(&self) -> u32 {
        self.lengths.iter().rposition(|&count| count > 0).unwrap_or(0) as u32
    }

    /// The number of wide terms that can have a digit in a window starting at this bit.
    pub fn count_reaching_bit(&self, bit: u32) -> usize {
        self.lengths.iter().skip(bit as usize).sum()
    }
}
