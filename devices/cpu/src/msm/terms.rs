//! The terms of a sum that are worth adding, and their signed digits.

use std::ops::Range;

use ark_ff::{AdditiveGroup, BigInt, BigInteger, Field, PrimeField};
use proverd_algebra::{Group, Point, buckets::Entry};
use proverd_engine::Cancelled;

use crate::context::Context;

/// Bases and the magnitudes of their scalars, at most r/2. The words of the magnitudes are kept in
/// columns, so that a window reads only its own.
pub(super) struct Piece {
    pub entries: Vec<Entry>,
    words: [Vec<u32>; 8],
}

impl AsRef<[Entry]> for Piece {
    fn as_ref(&self) -> &[Entry] {
        &self.entries
    }
}

impl Piece {
    /// Takes the magnitudes of the entries' scalars, and counts each in `lengths` by its number of bits.
    fn new<F: PrimeField<BigInt = BigInt<4>>>(
        scalars: &[F],
        mut entries: Vec<Entry>,
        lengths: &mut [usize; 256],
    ) -> Self {
        let mut words = [(); 8].map(|()| Vec::with_capacity(entries.len()));
        for entry in &mut entries {
            let value = scalars[entry.index()].into_bigint();
            let mut complement = F::MODULUS;
            complement.sub_with_borrow(&value);
            let negated = complement < value;
            let magnitude = [value, complement][usize::from(negated)];
            lengths[magnitude.num_bits() as usize] += 1;
            *entry = entry.negated_if(negated);
            for (i, column) in words.iter_mut().enumerate() {
                column.push((magnitude.0[i / 2] >> (32 * (i % 2))) as u32);
            }
        }
        Self { entries, words }
    }

    /// Fills `digits` with Booth's, each between −2^(bits−1) and 2^(bits−1). A digit depends on the
    /// window's bits and the one below them alone, so no carry ties the windows together.
    pub fn read_digits(&self, window: u32, bits: u32, digits: &mut Vec<i32>) {
        digits.clear();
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

/// The terms in `range` that add something: those whose scalar is ±1, and the others.
///
/// The bits of a witness cannot be predicted, so the loop has no branch. It writes each term to both lists, and
/// only moves on in the list that the term belongs to.
fn select<G: Group>(
    bases: &[Point<G>],
    scalars: &[G::ScalarField],
    range: Range<usize>,
) -> (Vec<Entry>, Vec<Entry>) {
    let one = G::ScalarField::ONE;
    let minus_one = -one;
    let mut units = vec![Entry::default(); range.len()];
    let mut others = units.clone();
    let mut unit_count = 0;
    let mut other_count = 0;
    for index in range {
        let scalar = &scalars[index];
        let is_minus_one = *scalar == minus_one;
        let is_unit = (*scalar == one) | is_minus_one;
        let adds = (*scalar != G::ScalarField::ZERO) & (bases[index].y != G::BaseField::ZERO);
        units[unit_count] = Entry::new(index, is_minus_one);
        others[other_count] = Entry::new(index, false);
        unit_count += usize::from(adds & is_unit);
        other_count += usize::from(adds & !is_unit);
    }
    (units[..unit_count].to_vec(), others[..other_count].to_vec())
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
            let (units, others) = select::<G>(bases, scalars, start..bases.len().min(start + len));
            let mut lengths = [0; 256];
            let wide = Piece::new(scalars, others, &mut lengths);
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
