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

use super::{text, unicode};
use crate::{
    Refusal,
    error::{refusal, refuse},
    limits::{MAX_JSON_FIELDS, MAX_JSON_ITEMS, MAX_NUMBER_DIGITS, MAX_PUBLIC_SIGNALS},
};

type Result<T> = std::result::Result<T, Refusal>;

/// The most decimal digits that always fit in a `u64`.
const DIGITS_PER_LIMB: usize = 19;
/// What may follow the JSON. rapidsnark can leave the rest of its buffer there.
const PADDING: [char; 5] = ['\0', ' ', '\t', '\r', '\n'];

/// A JSON value that has not been read yet.
#[derive(Clone, Copy)]
pub(super) struct Node<'a> {
    /// What a refusal calls the document.
    pub input: &'static str,
    /// The value's text.
    pub raw: &'a RawValue,
}

/// A field's name, which is borrowed unless it has escapes.
#[derive(Deserialize)]
struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

/// The fields of an object in their order, repeated ones too.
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
struct Items {
    most: usize,
}

impl<'a> Visitor<'a> for Items {
    type Value = Vec<&'a RawValue>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an array")
    }

    fn visit_seq<S: SeqAccess<'a>>(self, mut items: S) -> std::result::Result<Self::Value, S::Error> {
        // The parser fails on items that are left unread.
        std::iter::from_fn(|| items.next_element().transpose()).take(self.most).collect()
    }
}

impl<'a> Node<'a> {
    /// Checks that `text` is JSON of at most `limit` bytes, and returns its top value.
    pub fn document(text: &'a str, input: &'static str, limit: u64) -> Result<Self> {
        text::require_json(text.as_bytes(), input, limit)?;
        let json = unicode::without_mark(text).trim_end_matches(PADDING);
        let raw = serde_json::from_str(json).map_err(|error| {
            let cause =
                if text.contains('\0') { "; it has NUL bytes, as a file that was cut off may" } else { "" };
            refusal!(Malformed, input, "the {input} JSON is broken: {error}{cause}")
        })?;
        Ok(Self { input, raw })
    }

    /// Returns an object's fields in their order, repeated ones too.
    pub fn fields(self) -> Result<Vec<(Cow<'a, str>, Self)>> {
        let Entries(entries) = self.object()?;
        Ok(entries.into_iter().map(|(Name(name), raw)| (name, Self { raw, ..self })).collect())
    }

    /// Reads an object into `T`, whose fields hold raw values.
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

    /// Returns a field that was read from this object, and refuses one that was missing.
    pub fn field(self, name: &str, raw: Option<&'a RawValue>) -> Result<Self> {
        let input = self.input;
        let Some(raw) = raw else {
            refuse!(Malformed, input, "the {input} JSON has no field {name}");
        };
        Ok(Self { input, raw })
    }

    /// Returns an array's items. Their number has a limit, since each takes far more memory than its text.
    pub fn array(self, name: impl Display) -> Result<Vec<Self>> {
        let input = self.input;
        if !self.raw.get().starts_with('[') {
            refuse!(Malformed, input, "{name} in the {input} JSON should be an array");
        }
        self.short_array(MAX_JSON_ITEMS).ok_or_else(|| {
            refusal!(
                LimitExceeded,
                input,
                "the {input} JSON has an array that is over the limit of {MAX_JSON_ITEMS} items"
            )
        })
    }

    /// Returns an array's items, or `None` if they are more than `most`. The rest take no memory.
    pub fn short_array(self, most: usize) -> Option<Vec<Self>> {
        let mut deserializer = serde_json::Deserializer::from_str(self.raw.get());
        let items = deserializer.deserialize_seq(Items { most }).ok()?;
        Some(items.into_iter().map(|raw| Self { raw, ..self }).collect())
    }

    /// Returns a string's contents, or `None` for a value of another type.
    pub fn string(self) -> Option<String> {
        serde_json::from_str(self.raw.get()).ok()
    }

    /// Reads a decimal string, a `0x` string or a bare integer. It must not be negative.
    pub fn integer(self, name: impl Display) -> Result<BigUint> {
        let input = self.input;
        let quoted = self.string();
        let text = quoted.as_deref().unwrap_or(self.raw.get());
        let Some(WholeNumber { is_negative, digits, radix }) = WholeNumber::parse(text) else {
            refuse!(
                Malformed,
                input,
                "{name} in the {input} JSON is not a number; write a whole one, in decimal or after 0x"
            );
        };
        if is_negative {
            refuse!(OutOfRange, input, "{name} in the {input} JSON is out of range: it is negative");
        }
        if digits.len() <= MAX_NUMBER_DIGITS
            && let Some(value) = BigUint::parse_bytes(digits.as_bytes(), radix)
        {
            return Ok(value);
        }
        refuse!(
            OutOfRange,
            input,
            "{name} in the {input} JSON is out of range: the limit for a number is {MAX_NUMBER_DIGITS} digits"
        )
    }

    /// Reads a number that is below the modulus of `F`.
    pub fn element<F: PrimeLimbs>(self, name: impl Display) -> Result<F> {
        let unquoted = self.raw.get().strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        if let Some(value) = unquoted.and_then(plain_digits) {
            return Ok(value);
        }
        let input = self.input;
        let mut bytes = self.integer(&name)?.to_bytes_le();
        bytes.resize(bytes.len().max(F::BYTES), 0);
        F::from_le(&bytes).ok_or_else(|| {
            refusal!(OutOfRange, input, "{name} in the {input} JSON is out of range: it is not below the modulus of this curve's field")
        })
    }

    /// Reads an array of numbers of up to 256 bits, and returns each in big-endian.
    pub fn words(self, name: &str) -> Result<Vec<[u8; 32]>> {
        let input = self.input;
        let items = self.array(name)?;
        if items.len() > MAX_PUBLIC_SIGNALS as usize {
            refuse!(
                LimitExceeded,
                input,
                "{name} in the {input} JSON are over the limit of {MAX_PUBLIC_SIGNALS} values"
            );
        }
        let mut words = Vec::with_capacity(items.len());
        for (index, item) in items.into_iter().enumerate() {
            let bytes = item.integer(format_args!("value {index} of {name}"))?.to_bytes_be();
            let mut word = [0; 32];
            let Some(start) = word.len().checked_sub(bytes.len()) else {
                refuse!(OutOfRange, input, "value {index} of {name} in the {input} JSON is out of range");
            };
            word[start..].copy_from_slice(&bytes);
            words.push(word);
        }
        Ok(words)
    }

    /// Reads one coordinate of the point `name`: a number in G1, and two in G2.
    fn coordinate<F: BaseField>(self, name: &str) -> Result<F> {
        let input = self.input;
        let parts =
            if F::DEGREE == 1 { vec![self] } else { self.array(format_args!("each coordinate of {name}"))? };
        if parts.len() != F::DEGREE {
            refuse!(
                Malformed,
                input,
                "each coordinate of {name} in the {input} JSON should have two numbers"
            );
        }
        F::try_from_parts(|index| parts[index].element(format_args!("a coordinate of {name}")))
    }

    /// Reads a point of the subgroup: [x, y, 1] or [x, y], or infinity if the third coordinate is 0.
    pub fn point<G: Group>(self, name: &str) -> Result<Point<G>> {
        let input = self.input;
        let items = self.array(name)?;
        if !matches!(items.len(), 2 | 3) {
            refuse!(Malformed, input, "{name} in the {input} JSON should have three coordinates");
        }
        let coordinates =
            items.iter().map(|item| item.coordinate(name)).collect::<Result<Vec<G::BaseField>>>()?;
        let x = coordinates[0];
        let y = coordinates[1];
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

    /// The refusal of a point off the curve, with a hint if swapping halves would put it on.
    fn off_curve<G: Group>(self, name: &str, x: G::BaseField, y: G::BaseField) -> Refusal {
        let is_on_curve = |x, y| curve_point::<G>(x, y).is_ok();
        let hint = if G::BaseField::DEGREE == 1 {
            ""
        } else if is_on_curve(swapped(x), swapped(y)) {
            "; swap the halves of each coordinate, which are in calldata order"
        } else if is_on_curve(swapped(x), y) {
            "; swap the halves of its x, which are in calldata order"
        } else if is_on_curve(x, swapped(y)) {
            "; swap the halves of its y, which are in calldata order"
        } else {
            ""
        };
        refusal!(NotOnCurve, self.input, "{name} in the {} JSON is not on the curve{hint}", self.input)
    }
}

/// The parts of a whole number's text.
struct WholeNumber<'a> {
    is_negative: bool,
    digits: &'a str,
    radix: u32,
}

impl<'a> WholeNumber<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let unsigned = text.strip_prefix('-').unwrap_or(text);
        let (digits, radix) = match text::after_hex_prefix(unsigned) {
            Some(digits) => (digits, 16),
            None => (unsigned, 10),
        };
        let is_number = !digits.is_empty() && digits.chars().all(|digit| digit.is_digit(radix));
        is_number.then_some(Self { is_negative: text.starts_with('-'), digits, radix })
    }
}

/// Reads the usual number, a decimal one that is in range, without the heap.
///
/// That saves a twentieth of a batch's time.
pub(super) fn plain_digits<F: PrimeLimbs>(text: &str) -> Option<F> {
    let digits = text.as_bytes();
    if !(1..=MAX_NUMBER_DIGITS).contains(&digits.len()) || !digits.iter().all(u8::is_ascii_digit) {
        return None;
    }
    let mut value = F::BigInt::default();
    for run in digits.chunks(DIGITS_PER_LIMB) {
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

/// Reverses the coefficients of a coordinate, as calldata has them.
fn swapped<F: BaseField>(value: F) -> F {
    let parts: Vec<_> = value.to_base_prime_field_elements().collect();
    F::from_base_prime_field_elems(parts.into_iter().rev()).unwrap_or(value)
}

/// Writes a decimal string for each coefficient over the prime field.
pub(super) fn decimals<F: Field>(value: &F) -> Vec<String> {
    value.to_base_prime_field_elements().map(|part| Into::<BigUint>::into(part).to_string()).collect()
}

/// Writes a point as snarkjs does, with three coordinates.
pub(super) fn point_value<G: Group>(point: &Point<G>) -> Value {
    let zero = G::BaseField::zero();
    let one = G::BaseField::one();
    let coordinates = match point.xy() {
        Some((x, y)) => [x, y, one],
        None => [zero, one, zero],
    };
    json!(coordinates.map(|coordinate| coordinate_value(&coordinate)))
}

/// Writes a coordinate as one decimal string in G1, and as an array of two in G2.
fn coordinate_value<F: Field>(coordinate: &F) -> Value {
    match &decimals(coordinate)[..] {
        [only] => json!(only),
        parts => json!(parts),
    }
}
