//! The pairing as a list of calls to routines, and where its values lie in the global bank.
//!
//! The final exponentiation reaches the same power as `proverd_algebra::pairing`, by the same chains.

use std::{
    cell::{Cell, RefCell},
    ops::Range,
};

use ark_ff::{BigInt, BigInteger};
use proverd_algebra::{PairingCurve, pairing::Family};

use super::formulas::Routine;
use crate::isa::{GLOBAL_ENTRIES, PAIR_ENTRIES};

/// The most pairs that share one loop's squarings.
pub const PAIRS_AT_ONCE: u32 = 16;
/// The first entry of the pairs, which have four each for P and Q.
pub const PAIRS: u32 = MULTIPLES - PAIRS_AT_ONCE * PAIR_ENTRIES;
/// The first entry of the pairs' running multiples T.
const MULTIPLES: u32 = GLOBAL_ENTRIES - PAIRS_AT_ONCE * PAIR_ENTRIES;
/// The entries that an element of Fp12 takes.
pub const FP12_ENTRIES: u32 = 6;
/// The first entry of the value in which every plan leaves its result. The constants lie before it.
pub const ACCUMULATOR: u32 = 16;
/// The first entry of the value that the accumulator is multiplied by. A plan's temporary values start here too.
pub const FACTOR: u32 = ACCUMULATOR + FP12_ENTRIES;

/// A call to a routine, as [`crate::isa::Instruction::Call`] makes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Call<R = Routine> {
    pub routine: R,
    /// The entries of the global bank that are its `result`, `first` and `second`.
    pub arguments: [u32; 3],
    /// How often the routine runs.
    pub times: u32,
    /// Whether `first` and `second` move on by a pair after each run.
    pub advances: bool,
}

impl<R: Copy + Eq> Call<R> {
    /// A call that runs its routine once.
    pub const fn once(routine: R, arguments: [u32; 3]) -> Self {
        Self { routine, arguments, times: 1, advances: false }
    }

    /// Whether every run of this call is of this routine with these arguments.
    pub(super) fn repeats(&self, routine: R, arguments: [u32; 3]) -> bool {
        self.routine == routine && self.arguments == arguments && !self.advances
    }
}

/// A list of calls under construction.
#[derive(Default)]
struct Plan {
    calls: RefCell<Vec<Call>>,
    /// A bit for each value of Fp12 from [`FACTOR`] on, which is set while that value is alive.
    in_use: Cell<u32>,
}

impl Plan {
    fn call(&self, routine: Routine, arguments: [u32; 3]) {
        let mut calls = self.calls.borrow_mut();
        match calls.last_mut() {
            Some(last) if last.repeats(routine, arguments) => last.times += 1,
            _ => calls.push(Call::once(routine, arguments)),
        }
    }

    /// Calls a step of the Miller loop for each of these pairs.
    fn for_pairs(&self, routine: Routine, pairs: Range<u32>) {
        let offset = pairs.start * PAIR_ENTRIES;
        let arguments = [FACTOR, PAIRS + offset, MULTIPLES + offset];
        match pairs.len() as u32 {
            0 => {}
            1 => self.call(routine, arguments),
            times => self.calls.borrow_mut().push(Call { routine, arguments, times, advances: true }),
        }
    }

    /// Calls a routine with a new value as its result.
    fn value(&self, routine: Routine, first: u32, second: u32) -> Fp12<'_> {
        let lowest_free = self.in_use.get().trailing_ones();
        let value = Fp12 { plan: self, slot: lowest_free };
        assert!(value.at() + FP12_ENTRIES <= PAIRS, "the chains have few values alive");
        self.in_use.set(self.in_use.get() | 1 << value.slot);
        self.call(routine, [value.at(), first, second]);
        value
    }
}

/// A value of Fp12 in the global bank, whose entries are free again once it is dropped.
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
    /// The value's first entry.
    fn at(&self) -> u32 {
        FACTOR + self.slot * FP12_ENTRIES
    }

    /// Replaces the value with the routine's result for it and `other`.
    fn update(&self, routine: Routine, other: &Self) {
        self.plan.call(routine, [self.at(), self.at(), other.at()]);
    }

    fn times(&self, other: &Self) -> Self {
        self.plan.value(Routine::Multiply, self.at(), other.at())
    }

    /// Divides, in the cyclotomic subgroup.
    fn over(&self, other: &Self) -> Self {
        self.plan.value(Routine::MultiplyByConjugate, self.at(), other.at())
    }

    fn square(&self) -> Self {
        self.plan.value(Routine::CyclotomicSquare, self.at(), 0)
    }

    fn frobenius(&self, power: u32) -> Self {
        let value = self.plan.value(Routine::Frobenius, self.at(), 0);
        for _ in 1..power {
            value.update(Routine::Frobenius, &value);
        }
        value
    }

    fn power_of_seed<E: PairingCurve>(&self) -> Self {
        let digits = cheapest_seed_digits::<E>();
        // The top digit is 1, so this is the squaring before the second.
        let power = self.square();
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

/// The digits of the seed, lowest first, in whichever of the binary and the signed form takes fewer calls.
fn cheapest_seed_digits<E: PairingCurve>() -> Vec<i8> {
    let binary = seed_bits::<E>();
    let signed = BigInt([E::PARAMETERS.seed, 0]).find_wnaf(2).unwrap_or_default();
    let signed: Vec<i8> = signed.into_iter().map(|digit| digit as i8).collect();
    let cost = |digits: &[i8]| digits.len() + digits.iter().filter(|&&digit| digit != 0).count();
    if cost(&binary) <= cost(&signed) { binary } else { signed }
}

/// The bits of the seed, lowest first.
fn seed_bits<E: PairingCurve>() -> Vec<i8> {
    (0..=E::PARAMETERS.seed.ilog2()).map(|bit| (E::PARAMETERS.seed >> bit & 1) as i8).collect()
}

/// The call that sets the accumulator to 1.
pub const RESET: Call = Call::once(Routine::One, [ACCUMULATOR, 0, 0]);
/// The call that multiplies the accumulator by the value at [`FACTOR`].
pub const ACCUMULATE: Call = Call::once(Routine::Multiply, [ACCUMULATOR, ACCUMULATOR, FACTOR]);

/// The calls that multiply the accumulator by the Miller values of the first `pairs` pairs.
///
/// There may be up to [`PAIRS_AT_ONCE`], and none may have a point at infinity.
pub fn miller_loop<E: PairingCurve>(pairs: u32) -> Vec<Call> {
    let plan = Plan::default();
    let digits = match E::PARAMETERS.family {
        Family::Bn(digits) => digits.to_vec(),
        Family::Bls12 => seed_bits::<E>(),
    };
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
        plan.for_pairs(Routine::TwistFrobenius, 0..pairs);
        plan.for_pairs(Routine::LineAdd, 0..pairs);
        plan.for_pairs(Routine::TwistFrobenius, 0..pairs);
        plan.for_pairs(Routine::LineSubtract, 0..pairs);
    }
    let routine =
        if E::PARAMETERS.seed_is_negative { Routine::MultiplyByConjugate } else { Routine::Multiply };
    plan.call(routine, ACCUMULATE.arguments);
    plan.calls.into_inner()
}

/// The calls that map the accumulator into GT.
pub fn final_exponentiation<E: PairingCurve>() -> Vec<Call> {
    let plan = Plan::default();
    let inverse = plan.value(Routine::Invert, ACCUMULATOR, 0);
    let unitary = plan.value(Routine::MultiplyByConjugate, inverse.at(), ACCUMULATOR);
    let f = unitary.frobenius(2).times(&unitary);
    drop(inverse);
    drop(unitary);
    // Each name says what f has been raised to. A value without a name frees its entries at the end of its statement,
    // so naming one would keep more entries in use.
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
