//! circom's `input.json`. Its values are secret, so no refusal quotes one.

use std::{collections::HashSet, fmt};

use num_bigint::BigUint;
use proverd_algebra::PrimeLimbs;

use super::json::{Node, plain_digits, whole_number};
use crate::{
    Refusal,
    error::{refusal, refuse},
    limits::{MAX_INPUT_JSON_BYTES, MAX_INPUT_SIGNALS, MAX_NUMBER_DIGITS},
};

const INPUT: &str = "input";
const MAX_NAME_BYTES: usize = 256;
const MAX_DEPTH: usize = 32;

/// A name and its values, which stay text until they are needed.
pub struct Signal<'a> {
    pub name: String,
    /// A value, or arrays of values at any depth.
    json: &'a str,
}

/// The name as a message may show it.
impl fmt::Display for Signal<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{}\"", self.name.escape_debug())
    }
}

impl Signal<'_> {
    /// The JSON is known to be well formed. A string with a separator in it falls into parts that are no numbers.
    fn items(&self) -> impl Iterator<Item = &str> {
        self.json.split([',', '[', ']']).map(str::trim_ascii).filter(|item| !item.is_empty())
    }

    pub fn value_count(&self) -> usize {
        self.items().count()
    }

    /// Each value modulo the field's order, row by row.
    pub fn values<F: PrimeLimbs>(&self) -> impl Iterator<Item = Result<F, Refusal>> {
        self.items().enumerate().map(move |(index, item)| {
            let text = item.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(item);
            if let Some(value) = plain_digits(text) {
                return Ok(value);
            }
            let place = format_args!("value {index} of the input signal {self}");
            let Some((is_negative, digits, radix)) = whole_number(text) else {
                refuse!(
                    Malformed,
                    INPUT,
                    "{place} is not a number; write a whole one, in decimal or after 0x"
                );
            };
            let value =
                (digits.len() <= MAX_NUMBER_DIGITS).then(|| BigUint::parse_bytes(digits.as_bytes(), radix));
            let value = value
                .flatten()
                .map(|value| F::from_le_bytes_mod_order(&value.to_bytes_le()))
                .ok_or_else(|| {
                    refusal!(
                        LimitExceeded,
                        INPUT,
                        "{place} is too long: the limit for a number is {MAX_NUMBER_DIGITS} digits"
                    )
                })?;
            Ok(if is_negative { -value } else { value })
        })
    }
}

/// The fields of a bus are named as circom names them, such as `line.ends[0].x`.
fn collect<'a>(
    node: Node<'a>,
    name: String,
    depth: usize,
    signals: &mut Vec<Signal<'a>>,
) -> Result<(), Refusal> {
    if name.len() > MAX_NAME_BYTES || depth > MAX_DEPTH || signals.len() >= MAX_INPUT_SIGNALS {
        refuse!(
            LimitExceeded,
            INPUT,
            "the input JSON is over a limit: {MAX_INPUT_SIGNALS} signals, {MAX_NAME_BYTES} bytes in a name, or {MAX_DEPTH} levels of buses"
        );
    }
    let json = node.raw.get();
    if depth == 0 || json.starts_with('{') {
        for (field, value) in node.fields()? {
            let name = if depth == 0 { field.into_owned() } else { format!("{name}.{field}") };
            collect(value, name, depth + 1, signals)?;
        }
    } else if json.trim_start_matches(|c: char| c == '[' || c.is_whitespace()).starts_with('{') {
        for (index, item) in node.array("an array")?.into_iter().enumerate() {
            collect(item, format!("{name}[{index}]"), depth + 1, signals)?;
        }
    } else {
        signals.push(Signal { name, json });
    }
    Ok(())
}

pub fn read(text: &str) -> Result<Vec<Signal<'_>>, Refusal> {
    let mut signals = Vec::new();
    collect(Node::document(text, INPUT, MAX_INPUT_JSON_BYTES)?, String::new(), 0, &mut signals)?;
    let mut names = HashSet::new();
    if let Some(repeated) = signals.iter().find(|signal| !names.insert(&signal.name)) {
        refuse!(Malformed, INPUT, "the input JSON gives the signal {repeated} twice");
    }
    Ok(signals)
}
