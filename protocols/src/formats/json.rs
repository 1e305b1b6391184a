//! Numbers and points in snarkjs's JSON. Values stay raw text until they are read as what they
//! should be, so that no integer passes through a double.

use std::{
    borrow::Cow,
    fmt::{self, Display},
};

use ark_ec::AffineRepr;
use ark_ff::{Field, One, Zero};
use num_bigint::BigUint;
use proverd_algebra::{BaseField, Group, Point, PointError, PrimeLimbs, curve_point, subgroup_point};
use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, SeqAccess, Visitor},
};
use serde_json::{Value, json, value::RawValue};

use super::text;
use crate::{
    Refusal,
    error::{refusal, refuse},
    limits::{MAX_JSON_FIELDS, MAX_NUMBER_DIGITS, MAX_PUBLIC_SIGNALS},
};

type Result<T> = std::result::Result<T, Refusal>;

/// A value, and where it is from.
#[derive(Clone, Copy)]
pub(super) struct Node<'a> {
    pub input: &'static str,
    pub raw: &'a RawValue,
}

#[derive(Deserialize)]
struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

struct Entries<'a>(Vec<(Name<'a>, &'a RawValue)>);

impl<'a> Deserialize<'a> for Entries<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'a> Visitor<'a> for Entries<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(mut self, mut map: M) -> std::result::Result<Self, M::Error> {
        while let Some(entry) = map.next_entry()? {
            if self.0.len() == MAX_JSON_FIELDS {
                return Err(serde::de::Error::custom(format!(
                    "an object is over the limit of {MAX_JSON_FIELDS} fields"
                )));
            }
            self.0.push(entry);
        }
        Ok(self)
    }
}

/// Reads an array of at most so many items.
struct Items(usize);

impl<'a> Visitor<'a> for Items {
    type Value = Vec<&'a RawValue>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an array")
    }

    fn visit_seq<S: SeqAccess<'a>>(self, mut items: S) -> std::result::Result<Self::Value, S::Error> {
        // The parser fails on items that are left unread.
        std::iter::from_fn(|| items.next_element().transpose()).take(self.0).collect()
    }
}

impl<'a> Node<'a> {
    pub fn document(text: &'a str, input: &'static str, limit: u64) -> Result<Self> {
        text::check(text.as_bytes(), input, limit)?;
        // rapidsnark can leave the rest of its buffer after the JSON.
        let json = text.trim_start_matches('\u{feff}').trim_end_matches(['\0', ' ', '\t', '\r', '\n']);
        let raw = serde_json::from_str(json).map_err(|error| {
            let cause =
                if text.contains('\0') { "; it has NUL bytes, as a file that was cut off may" } else { "" };
            refusal!(Malformed, input, "the {input} JSON is broken: {error}{cause}")
        })?;
        Ok(Self { input, raw })
    }

    /// The fields of an object in their order, repeated ones too.
    pub fn fields(self) -> Result<Vec<(Cow<'a, str>, Self)>> {
        let Entries(entries) = self.object()?;
        Ok(entries.into_iter().map(|(Name(name), raw)| (name, Self { raw, ..self })).collect())
    }

    /// `T` holds raw values.
    pub fn object<T: Deserialize<'a>>(self) -> Result<T> {
        let input = self.input;
        if !self.raw.get().starts_with('{') {
            refuse!(
                Malformed,
                input,
                "the {input} JSON should be an object; are the files in the right order?"
            );
        }
        serde_json::from_str(self.raw.get())
            .map_err(|error| refusal!(Malformed, input, "the {input} JSON is broken: {error}"))
    }

    pub fn field(self, name: &str, raw: Option<&'a RawValue>) -> Result<Self> {
        let input = self.input;
        Ok(Self {
            input,
            raw: raw.ok_or_else(|| refusal!(Malformed, input, "the {input} JSON has no field {name}"))?,
        })
    }

    pub fn array(self, name: impl Display) -> Result<Vec<Self>> {
        let input = self.input;
        let items: Vec<&RawValue> = serde_json::from_str(self.raw.get())
            .map_err(|_| refusal!(Malformed, input, "{name} in the {input} JSON should be an array"))?;
        Ok(items.into_iter().map(|raw| Self { input, raw }).collect())
    }

    /// `None` for a longer one, which takes no memory for the rest.
    pub fn short_array(self, most: usize) -> Option<Vec<Self>> {
        let items = serde_json::Deserializer::from_str(self.raw.get()).deserialize_seq(Items(most)).ok()?;
        Some(items.into_iter().map(|raw| Self { raw, ..self }).collect())
    }

    pub fn string(self) -> Option<String> {
        serde_json::from_str(self.raw.get()).ok()
    }

    /// A decimal string, a `0x` string or a bare integer.
    pub fn integer(self, name: impl Display) -> Result<BigUint> {
        let (input, quoted) = (self.input, self.string());
        let text = quoted.as_deref().unwrap_or(self.raw.get());
        let Some((is_negative, digits, radix)) = whole_number(text) else {
            refuse!(
                Malformed,
                input,
                "{name} in the {input} JSON is not a number; write a whole one, in decimal or after 0x"
            );
        };
        if is_negative {
            refuse!(OutOfRange, input, "{name} in the {input} JSON is out of range: it is negative");
        }
        let value =
            (digits.len() <= MAX_NUMBER_DIGITS).then(|| BigUint::parse_bytes(digits.as_bytes(), radix));
        value.flatten().ok_or_else(|| {
            refusal!(OutOfRange, input, "{name} in the {input} JSON is out of range: the limit for a number is {MAX_NUMBER_DIGITS} digits")
        })
    }

    pub fn element<F: PrimeLimbs>(self, name: impl Display) -> Result<F> {
        if let Some(value) =
            self.raw.get().strip_prefix('"').and_then(|rest| plain_digits(rest.strip_suffix('"')?))
        {
            return Ok(value);
        }
        let (input, mut bytes) = (self.input, self.integer(&name)?.to_bytes_le());
        bytes.resize(bytes.len().max(F::BYTES), 0);
        F::from_le(&bytes).ok_or_else(|| {
            refusal!(OutOfRange, input, "{name} in the {input} JSON is out of range: it is not below the modulus of this curve's field")
        })
    }

    /// An array of numbers of up to 256 bits, each big-endian.
    pub fn words(self, name: &str) -> Result<Vec<[u8; 32]>> {
        let word = |(index, item): (usize, Self)| {
            let (mut word, bytes) =
                ([0; 32], item.integer(format_args!("value {index} of {name}"))?.to_bytes_be());
            let Some(start) = word.len().checked_sub(bytes.len()) else {
                refuse!(
                    OutOfRange,
                    self.input,
                    "value {index} of {name} in the {} JSON is out of range",
                    self.input
                );
            };
            word[start..].copy_from_slice(&bytes);
            Ok(word)
        };
        let items = self.array(name)?;
        if items.len() > MAX_PUBLIC_SIGNALS as usize {
            refuse!(
                LimitExceeded,
                self.input,
                "{name} in the {} JSON are over the limit of {MAX_PUBLIC_SIGNALS} values",
                self.input
            );
        }
        items.into_iter().enumerate().map(word).collect()
    }

    fn coordinate<F: BaseField>(self, name: &str) -> Result<F> {
        let parts =
            if F::DEGREE == 1 { vec![self] } else { self.array(format_args!("each coordinate of {name}"))? };
        if parts.len() != F::DEGREE {
            refuse!(
                Malformed,
                self.input,
                "each coordinate of {name} in the {} JSON should have two numbers",
                self.input
            );
        }
        F::try_from_parts(|i| parts[i].element(format_args!("a coordinate of {name}")))
    }

    /// A point of the subgroup: [x, y, 1] or [x, y], or infinity if the third coordinate is 0.
    pub fn point<G: Group>(self, name: &str) -> Result<Point<G>> {
        let (input, items) = (self.input, self.array(name)?);
        if !matches!(items.len(), 2 | 3) {
            refuse!(Malformed, input, "{name} in the {input} JSON should have three coordinates");
        }
        let coordinates =
            items.iter().map(|item| item.coordinate(name)).collect::<Result<Vec<G::BaseField>>>()?;
        let (x, y) = (coordinates[0], coordinates[1]);
        match coordinates.get(2) {
            Some(z) if z.is_zero() => return Ok(Point::<G>::zero()),
            Some(z) if !z.is_one() && swapped(*z).is_one() => return Err(self.off_curve::<G>(name, x, y)),
            Some(z) if !z.is_one() => refuse!(
                Malformed,
                input,
                "the third coordinate of {name} in the {input} JSON should be 1, or 0 for infinity"
            ),
            _ => {}
        }
        subgroup_point(x, y).map_err(|error| match error {
            PointError::OffCurve => self.off_curve::<G>(name, x, y),
            PointError::OutsideSubgroup => {
                refusal!(NotInSubgroup, input, "{name} in the {input} JSON is outside the subgroup")
            }
        })
    }

    fn off_curve<G: Group>(self, name: &str, x: G::BaseField, y: G::BaseField) -> Refusal {
        let with_halves_swapped = [(swapped(x), swapped(y)), (swapped(x), y), (x, swapped(y))];
        let hint = match with_halves_swapped.iter().position(|&(x, y)| curve_point::<G>(x, y).is_ok()) {
            _ if G::BaseField::DEGREE == 1 => "",
            Some(0) => "; swap the halves of each coordinate, which are in calldata order",
            Some(1) => "; swap the halves of its x, which are in calldata order",
            Some(_) => "; swap the halves of its y, which are in calldata order",
            None => "",
        };
        refusal!(NotOnCurve, self.input, "{name} in the {} JSON is not on the curve{hint}", self.input)
    }
}

/// Whether a number is negative, its digits, and their radix.
fn whole_number(text: &str) -> Option<(bool, &str, u32)> {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let hex = unsigned.strip_prefix("0x").or(unsigned.strip_prefix("0X"));
    let (digits, radix) = hex.map_or((unsigned, 10), |hex| (hex, 16));
    let is_number = !digits.is_empty() && digits.chars().all(|digit| digit.is_digit(radix));
    is_number.then_some((unsigned.len() < text.len(), digits, radix))
}

/// The usual number, a decimal one that is in range, read without the heap. That saves a
/// twentieth of a batch's time.
pub(super) fn plain_digits<F: PrimeLimbs>(text: &str) -> Option<F> {
    let digits = text.as_bytes();
    if !(1..=MAX_NUMBER_DIGITS).contains(&digits.len()) || !digits.iter().all(u8::is_ascii_digit) {
        return None;
    }
    let mut value = F::BigInt::default();
    for run in digits.chunks(19) {
        let mut carry = run.iter().fold(0, |value, digit| 10 * value + u64::from(digit - b'0'));
        let scale = 10u64.pow(run.len() as u32);
        for limb in value.as_mut() {
            (*limb, carry) = limb.carrying_mul(scale, carry);
        }
        if carry > 0 {
            return None;
        }
    }
    F::from_bigint(value)
}

fn swapped<F: BaseField>(value: F) -> F {
    let parts: Vec<_> = value.to_base_prime_field_elements().collect();
    F::from_base_prime_field_elems(parts.into_iter().rev()).unwrap_or(value)
}

/// Decimal strings, one for each coefficient over the prime field.
pub(super) fn decimals<F: Field>(value: &F) -> Vec<String> {
    value.to_base_prime_field_elements().map(|part| Into::<BigUint>::into(part).to_string()).collect()
}

pub(super) fn point_value<G: Group>(point: &Point<G>) -> Value {
    let (zero, one) = (G::BaseField::zero(), G::BaseField::one());
    let coordinates = point.xy().map_or([zero, one, zero], |(x, y)| [x, y, one]);
    json!(coordinates.map(|coordinate| match &decimals(&coordinate)[..] {
        [only] => json!(only),
        parts => json!(parts),
    }))
}
