//! Which value stands in each column of each row.
//!
//! snarkjs makes a row for each public signal, and then one for each constraint of the r1cs. A
//! linear combination with too many terms for its row is first summed two at a time. Each such
//! addition has a wire of its own, and a row just before the constraint's.

use ark_ff::Field;
use proverd_engine::Cancelled;

use crate::Host;

/// Two earlier wires, each with its factor.
pub(crate) type Addition<F> = [(u32, F); 2];

/// Every index is in range.
pub(crate) struct Wiring<F> {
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
        for additions in self.additions.chunks(1 << 16) {
            host.cancel.check()?;
            for terms in additions {
                let term = |&(wire, factor): &(u32, F)| match wires[wire as usize] {
                    value if factor == F::ONE => value,
                    value => value * factor,
                };
                wires.push(terms.iter().map(term).sum());
            }
        }
        let mut filled = [(); 3].map(|()| vec![F::ZERO; rows]);
        for (values, column) in filled.iter_mut().zip(&self.columns) {
            host.cores.map_chunks(&host.cancel, &mut values[..column.len()], |start, values| {
                values
                    .iter_mut()
                    .zip(&column[start..])
                    .for_each(|(value, &wire)| *value = wires[wire as usize]);
            })?;
        }
        Ok(filled)
    }

    /// The rows of the r1cs's constraints, in order.
    pub(super) fn constraint_rows(&self, public_signals: u32, wires: u32) -> Vec<usize> {
        let mut next_addition = wires;
        let rows =
            self.columns[2].iter().enumerate().skip(public_signals as usize).filter(|&(_, &output)| {
                let is_addition = output == next_addition;
                next_addition += u32::from(is_addition);
                !is_addition
            });
        rows.map(|(row, _)| row).collect()
    }
}
