//! The host's values as entries of the global bank.

use std::convert::Infallible;

use ark_ff::Field;
use proverd_algebra::{BaseField, G1, G2, PairingCurve, PrimeLimbs};

/// The power of w that each of arkworks's coefficients has, since its Fp12 is two of Fp2[w²].
const POWERS: [usize; 6] = [0, 2, 4, 1, 3, 5];

/// The real and the imaginary part of an element. In a prime field, the second is zero.
pub fn parts<F: Field>(value: F) -> [F::BasePrimeField; 2] {
    let mut parts = value.to_base_prime_field_elements();
    let real = parts.next().unwrap_or_default();
    let imaginary = parts.next().unwrap_or_default();
    [real, imaginary]
}

/// The element with this real and imaginary part. A prime field ignores the second.
pub fn from_parts<F: BaseField>(parts: [F::BasePrimeField; 2]) -> F {
    let Ok(value) = F::try_from_parts(|part| Ok::<_, Infallible>(parts[part]));
    value
}

/// Montgomery's R, which makes the divider's plain quotient an inverse.
pub fn radix<F: BaseField>() -> F {
    F::from_base_prime_field(F::BasePrimeField::ONE / F::BasePrimeField::montgomery_unit())
}

/// The four entries of a pair: x and y of P, and then of Q.
pub fn of_pair<E: PairingCurve>((p, q): &(G1<E>, G2<E>)) -> [E::Fq2; 4] {
    [E::Fq2::from_base_prime_field(p.x), E::Fq2::from_base_prime_field(p.y), q.x, q.y]
}

/// The six entries of an element of Fp12: its coefficient of each power of w.
pub fn of_fq12<E: PairingCurve>(value: &E::Fq12) -> [E::Fq2; 6] {
    let parts: Vec<_> = value.to_base_prime_field_elements().collect();
    let mut entries = [Default::default(); 6];
    for (power, parts) in POWERS.into_iter().zip(parts.chunks(2)) {
        entries[power] = from_parts([parts[0], parts[1]]);
    }
    entries
}

/// The element of Fp12 that has these six entries.
pub fn to_fq12<E: PairingCurve>(entries: &[E::Fq2]) -> E::Fq12 {
    let parts = POWERS.into_iter().flat_map(|power| parts(entries[power]));
    E::Fq12::from_base_prime_field_elems(parts).expect("there are twelve parts")
}
