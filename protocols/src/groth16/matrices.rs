//! The sparse matrices A and B, and their products with a witness.

use proverd_algebra::{
    PrimeLimbs,
    lanes::{Backend, Kernel, Lanes},
};
use proverd_engine::Cancelled;

use crate::Host;

/// The number of the matrix A in an entry.
pub(crate) const MATRIX_A: u32 = 0;
/// The number of the matrix B in an entry.
pub(crate) const MATRIX_B: u32 = 1;

/// The places of 1 and −1 in the table of coefficients. They need no multiplication.
const PLUS_ONE: u32 = 0;
const MINUS_ONE: u32 = 1;

/// The most coefficients that a builder remembers, to store those that repeat only once.
const MAX_RECENT: usize = 1 << 14;

/// An entry of a row.
#[derive(Clone, Copy, Default)]
struct Term {
    wire: u32,
    /// An index into the table of coefficients, since circuits repeat a few of them.
    coefficient: u32,
}

/// The matrices A and B as compressed rows: those of A, then those of B.
pub(crate) struct Matrices<F> {
    rows: usize,
    row_starts: Vec<u32>,
    terms: Vec<Term>,
    coefficients: Vec<F>,
}

/// Collects the entries of [`Matrices`], in any order.
pub(crate) struct MatricesBuilder<F> {
    rows: usize,
    /// Each term with its row, where B's rows follow A's.
    entries: Vec<(u32, Term)>,
    coefficients: Vec<F>,
    /// Recent coefficients as the file has them, by their low bits. A miss only stores one twice.
    recent: Vec<(F, u32)>,
    /// 1 and −1, times the Montgomery radix.
    units: [F; 2],
}

impl<F: PrimeLimbs> MatricesBuilder<F> {
    /// Starts two matrices of `rows` rows each, with room for `entries` in all.
    pub fn new(rows: usize, entries: usize) -> Self {
        let units = [F::montgomery_radix(), -F::montgomery_radix()];
        let recent = vec![(units[0], PLUS_ONE); entries.next_power_of_two().min(MAX_RECENT)];
        Self {
            rows,
            entries: Vec::with_capacity(entries),
            coefficients: vec![F::ONE, -F::ONE],
            recent,
            units,
        }
    }

    /// Adds an entry whose coefficient is given times the Montgomery radix.
    #[inline]
    pub fn push(&mut self, matrix: u32, row: u32, wire: u32, times_radix: F) {
        let coefficient = if times_radix == self.units[0] {
            PLUS_ONE
        } else if times_radix == self.units[1] {
            MINUS_ONE
        } else {
            let slot = times_radix.montgomery_form().as_ref()[0] as usize & (self.recent.len() - 1);
            if self.recent[slot].0 != times_radix {
                self.recent[slot] = (times_radix, self.coefficients.len() as u32);
                self.coefficients.push(times_radix * F::montgomery_unit());
            }
            self.recent[slot].1
        };
        self.entries.push((matrix * self.rows as u32 + row, Term { wire, coefficient }));
    }

    /// Sorts the entries into their rows.
    pub fn finish(mut self) -> Matrices<F> {
        let mut row_starts = vec![0u32; 2 * self.rows + 1];
        for (row, _) in &self.entries {
            row_starts[*row as usize] += 1;
        }
        for row in 1..row_starts.len() {
            row_starts[row] += row_starts[row - 1];
        }
        // Filling each row from its end leaves its start behind.
        let mut terms = vec![Term::default(); self.entries.len()];
        for (row, term) in self.entries.into_iter().rev() {
            row_starts[row as usize] -= 1;
            terms[row_starts[row as usize] as usize] = term;
        }
        self.coefficients.shrink_to_fit();
        Matrices { rows: self.rows, row_starts, terms, coefficients: self.coefficients }
    }
}

/// Collects the rows of [`Matrices`] in order, from a file that has a table of coefficients itself.
pub(crate) struct RowsBuilder<F> {
    matrices: Matrices<F>,
    /// The place in the matrices' table of each coefficient in the file's.
    places: Vec<u32>,
}

impl<F: PrimeLimbs> RowsBuilder<F> {
    /// Starts two matrices of `rows` rows each, with room for `terms` in all.
    pub fn new(rows: usize, terms: usize, table: &[F]) -> Self {
        let coefficients = [&[F::ONE, -F::ONE], table].concat();
        let place = |(index, &coefficient): (u32, &F)| match coefficient {
            one if one == F::ONE => PLUS_ONE,
            minus_one if minus_one == -F::ONE => MINUS_ONE,
            _ => index,
        };
        let mut row_starts = Vec::with_capacity(2 * rows + 1);
        row_starts.push(0);
        Self {
            matrices: Matrices { rows, row_starts, terms: Vec::with_capacity(terms), coefficients },
            places: (MINUS_ONE + 1..).zip(table).map(place).collect(),
        }
    }

    /// Adds a row. Each term is a wire and an index into the file's table.
    pub fn push_row(&mut self, row: &[(u32, u32)]) {
        let Matrices { terms, row_starts, .. } = &mut self.matrices;
        terms
            .extend(row.iter().map(|&(wire, index)| Term { wire, coefficient: self.places[index as usize] }));
        row_starts.push(terms.len() as u32);
    }

    /// Pads a matrix with empty rows. A must be ended before B begins.
    pub fn end_matrix(&mut self, matrix: u32) {
        let Matrices { rows, terms, row_starts, .. } = &mut self.matrices;
        row_starts.resize((matrix as usize + 1) * *rows + 1, terms.len() as u32);
    }

    /// Returns the matrices, which must both have been ended.
    pub fn finish(self) -> Matrices<F> {
        self.matrices
    }
}

impl<F: PrimeLimbs> Matrices<F> {
    /// Computes A·witness and B·witness, on all cores.
    pub fn evaluate(&self, host: &Host, witness: &[F]) -> Result<[Vec<F>; 2], Cancelled> {
        let mut products = [(); 2].map(|()| vec![F::ZERO; self.rows]);
        let len = host.cores.chunk_len(self.rows);
        let chunks = products.iter_mut().flat_map(|product| product.chunks_mut(len));
        let first_rows = (0..).step_by(len.min(self.rows));
        host.cores.map(&host.cancel, chunks.zip(first_rows), |(out, first_row)| {
            host.isa.run(Rows { matrices: self, witness, first_row, out });
        })?;
        Ok(products)
    }
}

/// The kernel that multiplies a run of rows by the witness.
struct Rows<'a, F> {
    matrices: &'a Matrices<F>,
    witness: &'a [F],
    first_row: usize,
    out: &'a mut [F],
}

impl<F: PrimeLimbs> Kernel for Rows<'_, F> {
    type Output = ();

    fn run<B: Backend>(self) {
        let Matrices { row_starts, terms, coefficients, .. } = self.matrices;
        let lift = F::On::<B::Single>::splat;
        for (out, bounds) in self.out.iter_mut().zip(row_starts[self.first_row..].windows(2)) {
            let mut sum = lift(&F::ZERO);
            for term in &terms[bounds[0] as usize..bounds[1] as usize] {
                let value = lift(&self.witness[term.wire as usize]);
                sum = match term.coefficient {
                    PLUS_ONE => sum + value,
                    MINUS_ONE => sum - value,
                    index => sum + value * lift(&coefficients[index as usize]),
                };
            }
            *out = sum.first();
        }
    }
}
