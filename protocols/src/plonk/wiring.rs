//! Which value stands in each column of each row.
//!
//! snarkjs makes a row for each public signal, and then one for each constraint of the r1cs. A
//! linear combination with too many terms for its row is first summed two at a time. Each such
//! addition has a wire of its own, and a row just before the constraint's.

use ark_ff::Field;
use proverd_engine::Cancelled;

use crate::Host;

/// How many additions are made between two looks for a cancel.
const ADDITIONS_PER_CHECK: usize = 1 << 16;

/// A sum of two earlier wires, each with its factor.
pub(crate) type Addition<F> = [(u32, F); 2];

/// The wires in each row of a key. Every index is in range.
pub(crate) struct Wiring<F> {
    /// The sums that define the wires after the witness's own.
    pub additions: Vec<Addition<F>>,
    /// The wires of a, b and c, up to the last row that is in use.
    pub columns: [Vec<u32>; 3],
}

impl<F: Field> Wiring<F> {
    /// The values of a, b and c in each of `rows`.
    pub(super) fn fill(&self, host: &Host, witness: &[F], rows: usize) -> Result<[Vec<F>; 3], Cancelled> {
        let mut wires = Vec::with_capacity(witness.len() + self.additions.len());
        wires.extend_from_slice(witness);
        // Constants are in the selectors, so wire 0 only fills unused places.
        wires[0] = F::ZERO;
        for additions in self.additions.chunks(ADDITIONS_PER_CHECK) {
            host.cancel.check()?;
            for terms in additions {
                let term = |&(wire, factor): &(u32, F)| {
                    let value = wires[wire as usize];
                    if factor == F::ONE { value } else { value * factor }
                };
                wires.push(terms.iter().map(term).sum());
            }
        }
        let mut filled = [(); 3].map(|()| vec![F::ZERO; rows]);
        for (values, column) in filled.iter_mut().zip(&self.columns) {
            host.cores.map_chunks(&host.cancel, &mut values[..column.len()], |start, values| {
                for (value, &wire) in values.iter_mut().zip(&column[start..]) {
                    *value = wires[wire as usize];
                }
            })?;
        }
        Ok(filled)
    }

    /// The rows of the r1cs's constraints, in order.
    pub(super) fn constraint_rows(&self, public_signals: u32, wires: u32) -> Vec<usize> {
        let mut next_addition = wires;
        let mut rows = Vec::new();
        for (row, &output) in self.columns[2].iter().enumerate().skip(public_signals as usize) {
            if output == next_addition {
                next_addition += 1;
            } else {
                rows.push(row);
            }
        }
        rows
    }
}
