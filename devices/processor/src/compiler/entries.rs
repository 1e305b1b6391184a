//! The host's values as entries of the global bank.

use ark_ff::Field;
use proverd_algebra::{BaseField, G1, G2, PairingCurve};

/// The power of w that each of arkworks's coefficients has, since its Fp12 is two of Fp2[w²].
const POWERS: [usize; 6] = [0, 2, 4, 1, 3, 5];

/// In a prime field, the second is zero.
pub fn parts<F: Field>(value: F) -> [F::BasePrimeField; 2] {
    let mut parts = value.to_base_prime_field_elements();
    [(); 2].map(|()| parts.next().unwrap_or_default())
}

pub fn from_parts<F: BaseField>(parts: [F::BasePrimeField; 2]) -> F {
    let Ok(value) = F::try_from_parts(|part| Ok::<_, std::convert::Infallible>(parts[part]));
    value
}

pub fn of_pair<E: PairingCurve>((p, q): &(G1<E>, G2<E>)) -> [E::Fq2; 4] {
    [E::Fq2::from_base_prime_field(p.x), E::Fq2::from_base_prime_field(p.y), q.x, q.y]
}

pub fn of_fq12<E: PairingCurve>(value: &E::Fq12) -> [E::Fq2; 6] {
    let (parts, mut entries) =
        (Vec::from_iter(value.to_base_prime_field_elements()), [Default::default(); 6]);
    for (power, parts) in POWERS.into_iter().zip(parts.chunks(2)) {
        entries[power] = from_parts([parts[0], parts[1]]);
    }
    entries
}

pub fn to_fq12<E: PairingCurve>(entries: &[E::Fq2]) -> E::Fq12 {
    let parts = POWERS.into_iter().flat_map(|power| parts(entries[power]));
    E::Fq12::from_base_prime_field_elems(parts).expect("there are twelve parts")
}
