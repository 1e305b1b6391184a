//! The final exponentiation. Its hard part is raised to the multiple of (p⁴ − p² + 1)/r that is
//! usual for each family: 2x(6x² + 3x + 1) times it on a BN curve (Fuentes-Castañeda, Knapp and
//! Rodríguez-Henríquez, 2011), and three times it on a BLS curve (Hayashida, Hayasaka and Teruya, 2020).

use ark_ff::{BigInt, BigInteger, Field};

use super::tower::Fq12;
use crate::{
    curve::{Family, PairingCurve},
    lanes::{Backend, Isa, Kernel},
};

/// Maps a Miller value into GT. Zero, which points outside the subgroups can give as a Miller value, maps to zero.
pub fn final_exponentiation<E: PairingCurve>(isa: Isa, value: &E::Fq12) -> E::Fq12 {
    E::library_final_exponentiation(value).unwrap_or_else(|| isa.run_single(Exponentiate::<E>(value)))
}

struct Exponentiate<'a, E: PairingCurve>(&'a E::Fq12);

impl<E: PairingCurve> Kernel for Exponentiate<'_, E> {
    type Output = E::Fq12;

    fn run<B: Backend>(self) -> E::Fq12 {
        let Some(inverse) = self.0.inverse() else { return *self.0 };
        let frobenius = |value: &Fq12<E, B>, power| Fq12::lift(&value.lower().frobenius_map(power));
        let unitary = Fq12::<E, B>::lift(self.0).conjugate().mul(&Fq12::lift(&inverse));
        let f = frobenius(&unitary, 2).mul(&unitary);
        match E::PARAMETERS.family {
            // Each name says what f has been raised to.
            Family::Bn(_) => {
                let two_x = power_of_seed(&f).cyclotomic_square();
                let six_x = two_x.cyclotomic_square().mul(&two_x);
                let six_xx = power_of_seed(&six_x);
                let for_p2 = power_of_seed(&six_xx.cyclotomic_square()).mul(&six_xx).mul(&six_x);
                let for_p1 = for_p2.mul(&two_x.conjugate());
                let for_p0 = for_p2.mul(&six_xx).mul(&f);
                let for_p3 = for_p1.mul(&f.conjugate());
                for_p0.mul(&frobenius(&for_p1, 1)).mul(&frobenius(&for_p2, 2)).mul(&frobenius(&for_p3, 3))
            }
            // (x − 1)²·(x + p)·(x² + p² − 1) + 3.
            Family::Bls12 => {
                let g = (0..2).fold(f, |g, _| power_of_seed(&g).mul(&g.conjugate()));
                let g = power_of_seed(&g).mul(&frobenius(&g, 1));
                let g = power_of_seed(&power_of_seed(&g)).mul(&frobenius(&g, 2)).mul(&g.conjugate());
                g.mul(&f.cyclotomic_square()).mul(&f)
            }
        }
        .lower()
    }
}

/// Raises an element of the cyclotomic subgroup to the seed x, with signed sliding windows.
fn power_of_seed<E: PairingCurve, B: Backend>(value: &Fq12<E, B>) -> Fq12<E, B> {
    // A sparse seed would not repay a table.
    let window_bits = if E::PARAMETERS.seed.count_ones() > 16 { 4 } else { 2 };
    let mut odd_powers = vec![*value];
    let squared = value.cyclotomic_square();
    for i in 1..1 << (window_bits - 2) {
        odd_powers.push(odd_powers[i - 1].mul(&squared));
    }
    let mut digits = BigInt([E::PARAMETERS.seed, 0]).find_wnaf(window_bits).unwrap_or_default();
    let top = odd_powers[digits.pop().unwrap_or(1) as usize / 2];
    let power = digits.iter().rfold(top, |power, &digit| match (power.cyclotomic_square(), digit) {
        (power, 0) => power,
        (power, 1..) => power.mul(&odd_powers[digit as usize / 2]),
        (power, _) => power.mul(&odd_powers[-digit as usize / 2].conjugate()),
    });
    if E::PARAMETERS.seed_is_negative { power.conjugate() } else { power }
}
