//! The pairing as a list of calls to routines, and where its values lie in the global bank.
//!
//! The final exponentiation reaches the same power as `proverd_algebra::pairing`, by the same chains.

use std::cell::{Cell, RefCell};

use ark_ff::{BigInt, BigInteger};
use proverd_algebra::{PairingCurve, pairing::Family};

use super::Routine;
use crate::isa::{GLOBAL_ENTRIES, PAIR_ENTRIES};

/// The pairs that share one loop's squarings.
pub const PAIRS_AT_ONCE: u32 = 16;
/// Each pair's P and Q, and then each one's T.
pub const PAIRS: u32 = MULTIPLES - PAIRS_AT_ONCE * PAIR_ENTRIES;
const MULTIPLES: u32 = GLOBAL_ENTRIES - PAIRS_AT_ONCE * PAIR_ENTRIES;
pub const FP12_ENTRIES: u32 = 6;
/// What every plan leaves its result in. The constants lie before it.
pub const ACCUMULATOR: u32 = 16;
pub const FACTOR: u32 = ACCUMULATOR + FP12_ENTRIES;

/// See [`crate::isa::Instruction::Call`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Call<R = Routine> {
    pub routine: R,
    /// `result`, `first` and `second`.
    pub arguments: [u32; 3],
    pub times: u32,
    pub advances: bool,
}

#[derive(Default)]
struct Plan {
    calls: RefCell<Vec<Call>>,
    /// A bit for each value of Fp12 from [`FACTOR`] on.
    in_use: Cell<u32>,
}

impl Plan {
    fn call(&self, routine: Routine, arguments: [u32; 3]) {
        let mut calls = self.calls.borrow_mut();
        match calls.last_mut() {
            Some(last) if (last.routine, last.arguments, last.advances) == (routine, arguments, false) => {
                last.times += 1
            }
            _ => calls.push(Call { routine, arguments, times: 1, advances: false }),
        }
    }

    fn for_pairs(&self, routine: Routine, pairs: std::ops::Range<u32>) {
        let arguments = [FACTOR, PAIRS + pairs.start * PAIR_ENTRIES, MULTIPLES + pairs.start * PAIR_ENTRIES];
        match pairs.len() as u32 {
            0 => {}
            1 => self.call(routine, arguments),
            times => self.calls.borrow_mut().push(Call { routine, arguments, times, advances: true }),
        }
    }

    fn value(&self, routine: Routine, first: u32, second: u32) -> Fp12<'_> {
        let value = Fp12 { plan: self, slot: self.in_use.get().trailing_ones() };
        assert!(value.at() + FP12_ENTRIES <= PAIRS, "the chains have few values alive");
        self.in_use.set(self.in_use.get() | 1 << value.slot);
        self.call(routine, [value.at(), first, second]);
        value
    }
}

/// A value whose entries are free again once it is dropped.
struct Fp12<'p> {
    plan: &'p Plan,
    slot: u32,
}

impl Drop for Fp12<'_> {
    fn drop(&mut self) {
        self.plan.in_use.set(self.plan.in_use.get() & !(1 << self.slot));
    }
}

impl Fp12<'_> {
    fn at(&self) -> u32 {
        FACTOR + self.slot * FP12_ENTRIES
    }

    fn update(&self, routine: Routine, other: &Self) {
        self.plan.call(routine, [self.at(), self.at(), other.at()]);
    }

    fn times(&self, other: &Self) -> Self {
        self.plan.value(Routine::Multiply, self.at(), other.at())
    }

    fn over(&self, other: &Self) -> Self {
        self.plan.value(Routine::MultiplyByConjugate, self.at(), other.at())
    }

    fn square(&self) -> Self {
        self.plan.value(Routine::CyclotomicSquare, self.at(), 0)
    }

    fn frobenius(&self, power: u32) -> Self {
        let value = self.plan.value(Routine::Frobenius, self.at(), 0);
        (1..power).for_each(|_| value.update(Routine::Frobenius, &value));
        value
    }

    fn power_of_seed<E: PairingCurve>(&self) -> Self {
        let signed = BigInt([E::PARAMETERS.seed, 0]).find_wnaf(2).unwrap_or_default();
        let digits = [seed_bits::<E>(), signed.into_iter().map(|digit| digit as i8).collect()];
        let cost = |digits: &Vec<i8>| digits.len() + digits.iter().filter(|&&digit| digit != 0).count();
        let (digits, power) = (digits.into_iter().min_by_key(cost).unwrap_or_default(), self.square());
        for (index, digit) in digits.into_iter().rev().skip(1).enumerate() {
            if index > 0 {
                power.update(Routine::CyclotomicSquare, &power);
            }
            match digit {
                0 => {}
                1.. => power.update(Routine::Multiply, self),
                _ => power.update(Routine::MultiplyByConjugate, self),
            }
        }
        if E::PARAMETERS.seed_is_negative {
            power.update(Routine::Conjugate, &power);
        }
        power
    }
}

/// Lowest first.
fn seed_bits<E: PairingCurve>() -> Vec<i8> {
    (0..=E::PARAMETERS.seed.ilog2()).map(|bit| (E::PARAMETERS.seed >> bit & 1) as i8).collect()
}

/// Sets the accumulator to 1.
pub const RESET: Call =
    Call { routine: Routine::One, arguments: [ACCUMULATOR, 0, 0], times: 1, advances: false };
/// Multiplies it by the value at [`FACTOR`].
pub const ACCUMULATE: Call =
    Call { routine: Routine::Multiply, arguments: [ACCUMULATOR, ACCUMULATOR, FACTOR], ..RESET };

/// Multiplies the accumulator by the Miller values of up to [`PAIRS_AT_ONCE`] pairs, of which none has a point at infinity.
pub fn miller_loop<E: PairingCurve>(pairs: u32) -> Vec<Call> {
    let plan = Plan::default();
    let digits =
        if let Family::Bn(digits) = E::PARAMETERS.family { digits.to_vec() } else { seed_bits::<E>() };
    plan.call(Routine::One, [FACTOR, 0, 0]);
    plan.for_pairs(Routine::Start, 0..pairs);
    for digit in digits.into_iter().rev().skip(1) {
        plan.for_pairs(Routine::SquareLineDouble, 0..1);
        plan.for_pairs(Routine::LineDouble, 1..pairs);
        match digit {
            0 => {}
            1.. => plan.for_pairs(Routine::LineAdd, 0..pairs),
            _ => plan.for_pairs(Routine::LineSubtract, 0..pairs),
        }
    }
    if let Family::Bn(_) = E::PARAMETERS.family {
        const { assert!(!matches!(E::PARAMETERS.family, Family::Bn(_)) || !E::PARAMETERS.seed_is_negative) };
        for routine in
            [Routine::TwistFrobenius, Routine::LineAdd, Routine::TwistFrobenius, Routine::LineSubtract]
        {
            plan.for_pairs(routine, 0..pairs);
        }
    }
    let routine =
        if E::PARAMETERS.seed_is_negative { Routine::MultiplyByConjugate } else { Routine::Multiply };
    plan.call(routine, ACCUMULATE.arguments);
    plan.calls.into_inner()
}

/// Maps the accumulator into GT.
pub fn final_exponentiation<E: PairingCurve>() -> Vec<Call> {
    let plan = Plan::default();
    let inverse = plan.value(Routine::Invert, ACCUMULATOR, 0);
    let unitary = plan.value(Routine::MultiplyByConjugate, inverse.at(), ACCUMULATOR);
    let f = unitary.frobenius(2).times(&unitary);
    drop((inverse, unitary));
    // Each name says what f has been raised to.
    let [left, right] = match E::PARAMETERS.family {
        Family::Bn(_) => {
            let two_x = f.power_of_seed::<E>().square();
            let six_x = two_x.square().times(&two_x);
            let six_xx = six_x.power_of_seed::<E>();
            let for_p2 = six_xx.square().power_of_seed::<E>().times(&six_xx).times(&six_x);
            let for_p1 = for_p2.over(&two_x);
            let low = for_p2.times(&six_xx).times(&f).times(&for_p1.frobenius(1));
            [low, for_p1.over(&f).frobenius(1).times(&for_p2).frobenius(2)]
        }
        Family::Bls12 => {
            let g = f.power_of_seed::<E>().over(&f);
            let g = g.power_of_seed::<E>().over(&g);
            let g = g.power_of_seed::<E>().times(&g.frobenius(1));
            let g = g.power_of_seed::<E>().power_of_seed::<E>().times(&g.frobenius(2)).over(&g);
            [g, f.square().times(&f)]
        }
    };
    plan.call(Routine::Multiply, [ACCUMULATOR, left.at(), right.at()]);
    plan.calls.take()
}
