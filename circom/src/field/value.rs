//! circom's operators, on each form that an element can have.
//!
//! A result takes the form that is cheapest to go on with. Above all it is short whenever that is quick to
//! see, since the module itself computes with short values.

use std::{cmp::Ordering, marker::PhantomData};

use ruint::aliases::{U64, U256};

use super::modulus::Modulus;

/// A field element, in one of the three forms that circom's runtime has.
#[derive(Clone, Copy, Debug)]
pub(super) enum Value {
    /// A small signed value. A negative one stands for r minus its magnitude.
    Short(i32),
    /// The value itself, below r.
    Plain(U256),
    /// The value times R, modulo r.
    Montgomery(U256),
}

use Value::{Montgomery, Plain, Short};

/// Whether two integers are equal. `==` would store the limbs and load them as vectors, which stalls.
#[inline(always)]
fn limbs_equal(a: U256, b: U256) -> bool {
    let [l0, l1, l2, l3] = (a ^ b).into_limbs();
    l0 | l1 | l2 | l3 == 0
}

impl Value {
    /// 1 or 0.
    #[inline(always)]
    pub fn of_truth(truth: bool) -> Self {
        Short(truth.into())
    }

    /// An integer below r, as a short value if it fits.
    #[inline(always)]
    pub fn of_integer(integer: U256) -> Self {
        match integer.into_limbs() {
            [low @ ..0x8000_0000, 0, 0, 0] => Short(low as i32),
            _ => Plain(integer),
        }
    }

    /// Whether it is not zero.
    #[inline(always)]
    pub fn is_true(self) -> bool {
        match self {
            Short(short) => short != 0,
            Plain(limbs) | Montgomery(limbs) => !limbs_equal(limbs, U256::ZERO),
        }
    }
}

/// The operators, modulo the order r that `M` has.
pub(super) struct Field<M>(PhantomData<M>);

impl<M: Modulus> Field<M> {
    const BIT_MASK: U256 = U256::MAX.wrapping_shr(256 - M::BITS);

    #[inline(always)]
    fn residue(signed: i64) -> U256 {
        let magnitude = U256::from_limbs([signed.unsigned_abs(), 0, 0, 0]);
        if signed < 0 { M::ORDER - magnitude } else { magnitude }
    }

    #[inline(always)]
    fn of_signed(signed: i64) -> Value {
        i32::try_from(signed).map_or_else(|_| Plain(Self::residue(signed)), Short)
    }

    /// A value from its Montgomery form, with 0 and 1 made short. Bits come out of field arithmetic all the time, as
    /// in `IsZero`.
    #[inline(always)]
    fn of_montgomery(limbs: U256) -> Value {
        if limbs_equal(limbs, U256::ZERO) {
            Short(0)
        } else if limbs_equal(limbs, M::RADIX_POWERS[0]) {
            Short(1)
        } else {
            Montgomery(limbs)
        }
    }

    /// The value, from 0 to r − 1.
    #[inline(always)]
    pub fn integer(value: Value) -> U256 {
        match value {
            Short(short) => Self::residue(short.into()),
            Plain(integer) => integer,
            Montgomery(limbs) => M::montgomery_product(limbs, U256::ONE),
        }
    }

    #[inline(always)]
    fn montgomery(value: Value) -> U256 {
        match value {
            Short(0) => U256::ZERO,
            Short(1) => M::RADIX_POWERS[0],
            Montgomery(limbs) => limbs,
            _ => M::montgomery_product(Self::integer(value), M::RADIX_POWERS[1]),
        }
    }

    /// An operation that is the same on either long form.
    #[inline(always)]
    fn linear(a: Value, b: Value, operation: impl Fn(U256, U256) -> U256) -> Value {
        match (a, b) {
            (Montgomery(_), _) | (_, Montgomery(_)) => {
                Self::of_montgomery(operation(Self::montgomery(a), Self::montgomery(b)))
            }
            _ => Value::of_integer(operation(Self::integer(a), Self::integer(b))),
        }
    }

    /// The sum a + b in the field.
    #[inline(always)]
    pub fn add(a: Value, b: Value) -> Value {
        Self::linear(a, b, M::sum)
    }

    /// The difference a − b in the field.
    #[inline(always)]
    pub fn subtract(a: Value, b: Value) -> Value {
        Self::linear(a, b, M::difference)
    }

    /// The additive inverse.
    #[inline(always)]
    pub fn negate(value: Value) -> Value {
        match value {
            Short(short) => Self::of_signed(-i64::from(short)),
            _ => Self::subtract(Short(0), value),
        }
    }

    /// The product a·b in the field, in whichever form is the cheapest to reach.
    #[inline(always)]
    pub fn multiply(a: Value, b: Value) -> Value {
        match (a, b) {
            (Montgomery(a), Montgomery(b)) => Self::of_montgomery(M::montgomery_product(a, b)),
            (Short(a), Short(b)) => Self::of_signed(i64::from(a) * i64::from(b)),
            (Short(0), _) | (_, Short(0)) => Short(0),
            (Short(1), other) | (other, Short(1)) => other,
            (Montgomery(limbs), other) | (other, Montgomery(limbs)) => {
                Value::of_integer(M::montgomery_product(limbs, Self::integer(other)))
            }
            _ => Self::multiply_integers(Self::integer(a), Self::integer(b)),
        }
    }

    #[inline(always)]
    fn multiply_integers(a: U256, b: U256) -> Value {
        // The limbs of a big number never wrap around, and are soon shifted or divided.
        if a.bit_len() + b.bit_len() < M::BITS {
            return Value::of_integer(a * b);
        }
        Self::of_montgomery(M::montgomery_product(M::montgomery_product(a, b), M::RADIX_POWERS[2]))
    }

    /// The inverse, or zero for zero, as in circom's modules.
    pub fn invert(value: Value) -> Value {
        match value {
            Short(-1..=1) => value,
            Short(short @ 2..) => Plain(Self::invert_small(short.unsigned_abs().into())),
            Short(short) => Plain(M::ORDER - Self::invert_small(short.unsigned_abs().into())),
            _ => Self::of_montgomery(M::montgomery_inverse(Self::montgomery(value))),
        }
    }

    /// The inverse of a small x, as (k·r + 1)/x for the k that makes it whole. Comparing bytes inverts little else
    /// than such an x.
    fn invert_small(small: u64) -> U256 {
        let (quotient, remainder) = M::ORDER.div_rem(U256::from(small));
        let remainder: u64 = remainder.to();
        let inverse = U64::from(remainder).inv_mod(U64::from(small)).expect("the order is a prime");
        let multiple = small - inverse.to::<u64>();
        quotient * U256::from(multiple) + U256::from((multiple * remainder + 1) / small)
    }

    /// The base to the power of `exponent`, by squaring and multiplying.
    pub fn power(base: Value, exponent: U256) -> Value {
        (0..exponent.bit_len()).rfold(Short(1), |result, bit| {
            let square = Self::multiply(result, result);
            if exponent.bit(bit) { Self::multiply(square, base) } else { square }
        })
    }

    /// Whether both are the same element of the field, whatever their forms.
    #[inline(always)]
    pub fn are_equal(a: Value, b: Value) -> bool {
        match (a, b) {
            (Montgomery(_), _) | (_, Montgomery(_)) => limbs_equal(Self::montgomery(a), Self::montgomery(b)),
            _ => limbs_equal(Self::integer(a), Self::integer(b)),
        }
    }

    /// Compares as circom does, where a value above r/2 is negative.
    #[inline(always)]
    pub fn compare(a: U256, b: U256) -> Ordering {
        (a <= M::HALF, a).cmp(&(b <= M::HALF, b))
    }

    /// The low 32 bits of the signed value.
    pub fn index(integer: U256) -> i32 {
        let signed = if integer > M::HALF { integer.wrapping_sub(M::ORDER) } else { integer };
        signed.as_limbs()[0] as i32
    }

    /// Keeps as many bits as r has, and reduces.
    #[inline(always)]
    pub fn of_bits(bits: U256) -> Value {
        let kept = bits & Self::BIT_MASK;
        Value::of_integer(kept.checked_sub(M::ORDER).unwrap_or(kept))
    }

    /// Shifts as circom does. A negative distance goes the other way.
    #[inline(always)]
    pub fn shift(integer: U256, distance: U256, is_left: bool) -> Value {
        let (distance, is_left) =
            if distance > M::HALF { (M::ORDER - distance, !is_left) } else { (distance, is_left) };
        match usize::try_from(distance) {
            Ok(bits) if bits < M::BITS && is_left => Self::of_bits(integer << bits),
            Ok(bits) if bits < M::BITS => Value::of_integer(integer >> bits),
            _ => Short(0),
        }
    }
}

#[cfg(test)]
mod tests {
    use num_bigint::BigUint;
    use proverd_algebra::{
        Curve,
        lanes::{Backend, Isa, Kernel},
        with_curve,
    };
    use rand::{Rng, SeedableRng, rngs::StdRng};

    use super::*;
    use crate::field::modulus::ModulusOf;

    fn big(integer: U256) -> BigUint {
        BigUint::from_bytes_le(&integer.to_le_bytes::<32>())
    }

    /// Edge values and random ones of every length, each in every form that it can have.
    fn samples<M: Modulus>() -> Vec<(BigUint, Value)> {
        let order = big(M::ORDER);
        let mut rng = StdRng::seed_from_u64(1);
        let powers = [1, 8, 31, 32, 64, 126, 127, M::BITS - 1].map(|bits| BigUint::from(1u8) << bits);
        let mut values = vec![BigUint::ZERO, &order / 2u8];
        values.extend(powers.iter().flat_map(|power| [power - 1u8, power.clone()]));
        values.extend((2..256).step_by(29).map(|bits| big(U256::from_limbs(rng.r#gen()) >> bits) % &order));
        values.extend(values.clone().iter().map(|value| (&order - value) % &order));
        let limbs = |value: &BigUint| U256::from_le_slice(&value.to_bytes_le());
        let forms = |value: &BigUint| {
            let negative = i64::try_from(&order - value).ok().map(|magnitude| -magnitude);
            let short = i64::try_from(value).ok().or(negative).and_then(|signed| signed.try_into().ok());
            let long = [Plain(limbs(value)), Montgomery(limbs(&((value << 256) % &order)))];
            Vec::from_iter(long.into_iter().chain(short.map(Short)).map(|form| (value.clone(), form)))
        };
        values.iter().flat_map(forms).collect()
    }

    fn check<M: Modulus>() {
        let order = big(M::ORDER);
        let samples = samples::<M>();
        let number = |value| big(Field::<M>::integer(value));
        for (x, a) in &samples {
            assert_eq!(number(*a), *x);
            assert_eq!(number(Field::<M>::negate(*a)), (&order - x) % &order);
            assert_eq!(number(Field::<M>::invert(*a)), x.modinv(&order).unwrap_or_default());
            for exponent in [0, 1, 2, 31, 254, u64::MAX].map(U256::from) {
                assert_eq!(number(Field::<M>::power(*a, exponent)), x.modpow(&big(exponent), &order));
            }
            for (y, b) in &samples {
                assert_eq!(number(Field::<M>::add(*a, *b)), (x + y) % &order);
                assert_eq!(number(Field::<M>::subtract(*a, *b)), (x + &order - y) % &order);
                assert_eq!(number(Field::<M>::multiply(*a, *b)), x * y % &order);
                assert_eq!(Field::<M>::are_equal(*a, *b), x == y);
            }
        }
    }

    struct Check(Curve);

    impl Kernel for Check {
        type Output = ();

        fn run<B: Backend>(self) {
            with_curve!(self.0, E => check::<ModulusOf<E, B>>());
        }
    }

    #[test]
    fn every_mix_of_forms_computes_as_big_integers_do() {
        for isa in Isa::available() {
            Curve::ALL.into_iter().for_each(|curve| isa.run(Check(curve)));
        }
    }
}
