//! A small circuit that needs no compiler: "I know the start of this chain of fifth powers".
//! It has the shape of a hash function's rounds, and none of its security.

use ark_ff::Field;
use proverd_algebra::PairingCurve;

use crate::formats::{r1cs, wtns};

pub struct Files {
    pub r1cs: Vec<u8>,
    pub witness: Vec<u8>,
}

/// x ← (x + i)⁵ for i from 1 to `rounds`, in three constraints each. The last x is public.
pub fn hash_chain<E: PairingCurve>(rounds: u32, secret: u64) -> Files {
    const OUTPUT: u32 = 1;
    let one = E::Fr::ONE;
    let mut values = vec![one, one, secret.into()];
    let mut constraints = Vec::new();
    let mut x = 2;
    for round in 1..=rounds {
        let (shifted, value) = (vec![(0, round.into()), (x, one)], values[x as usize] + E::Fr::from(round));
        let (square, fourth) = (values.len() as u32, values.len() as u32 + 1);
        values.extend([value.pow([2]), value.pow([4])]);
        x = if round == rounds { OUTPUT } else { fourth + 1 };
        values.resize(values.len().max(x as usize + 1), one);
        values[x as usize] = value.pow([5]);
        let wire = |index| vec![(index, one)];
        constraints.push([shifted.clone(), shifted.clone(), wire(square)]);
        constraints.push([wire(square), wire(square), wire(fourth)]);
        constraints.push([wire(fourth), shifted, wire(x)]);
    }
    let mut files = Files { r1cs: Vec::new(), witness: Vec::new() };
    r1cs::write(&mut files.r1cs, values.len() as u32, 1, &constraints)
        .expect("writing to memory cannot fail");
    wtns::write(&mut files.witness, &values).expect("writing to memory cannot fail");
    files
}
