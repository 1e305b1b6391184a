//! A small circuit that needs no compiler: "I know the start of this chain of fifth powers".
//! It has the shape of a hash function's rounds, and none of its security.

use ark_ff::Field;
use proverd_algebra::PairingCurve;

use crate::formats::{r1cs, wtns};

const CONSTANT_WIRE: u32 = 0;
const OUTPUT_WIRE: u32 = 1;
const SECRET_WIRE: u32 = 2;

/// A circuit and one witness for it.
pub struct Files {
    /// An `.r1cs` file.
    pub r1cs: Vec<u8>,
    /// A `.wtns` file.
    pub witness: Vec<u8>,
}

/// Makes the circuit x ← (x + i)⁵ for i from 1 to `rounds`, in three constraints each. The last x is public.
pub fn hash_chain<E: PairingCurve>(rounds: u32, secret: u64) -> Files {
    let one = E::Fr::ONE;
    let only = |wire| vec![(wire, one)];
    let mut values = vec![one, one, secret.into()];
    let mut constraints = Vec::new();
    let mut x = SECRET_WIRE;
    for round in 1..=rounds {
        let shifted = vec![(CONSTANT_WIRE, round.into()), (x, one)];
        let value = values[x as usize] + E::Fr::from(round);
        let square = add_wire(&mut values, value.pow([2]));
        let fourth = add_wire(&mut values, value.pow([4]));
        if round == rounds {
            x = OUTPUT_WIRE;
            values[x as usize] = value.pow([5]);
        } else {
            x = add_wire(&mut values, value.pow([5]));
        }
        constraints.push([shifted.clone(), shifted.clone(), only(square)]);
        constraints.push([only(square), only(square), only(fourth)]);
        constraints.push([only(fourth), shifted, only(x)]);
    }

    let mut files = Files { r1cs: Vec::new(), witness: Vec::new() };
    r1cs::write(&mut files.r1cs, values.len() as u32, 1, &constraints)
        .expect("writing to memory cannot fail");
    wtns::write(&mut files.witness, &values).expect("writing to memory cannot fail");
    files
}

/// Appends a value to the witness, and returns its wire.
fn add_wire<F>(values: &mut Vec<F>, value: F) -> u32 {
    values.push(value);
    values.len() as u32 - 1
}
