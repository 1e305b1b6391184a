//! circom's `input.json`. Its values are secret, so no refusal quotes one.

use std::{collections::HashSet, fmt};

use num_bigint::Sign;
use proverd_algebra::PrimeLimbs;

use super::{
    input_number::{self, NumberError},
    json::{Node, plain_digits},
};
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
            let number = input_number::read(item).map_err(|error| self.refusal(index, error))?;
            let (sign, magnitude) = number.to_bytes_le();
            let value = F::from_le_bytes_mod_order(&magnitude);
            Ok(if sign == Sign::Minus { -value } else { value })
        })
    }

    fn refusal(&self, index: usize, error: NumberError) -> Refusal {
        let place = format!("value {index} of the input signal {self}");
        match error {
            NumberError::NotWhole => {
                refusal!(
                    Malformed,
                    INPUT,
                    "{place} is not a number; write a whole one, in decimal or after 0x"
                )
            }
            NumberError::Rounded => refusal!(
                Malformed,
                INPUT,
                "{place} is a number that JavaScript would round, or has rounded; write all of its digits, in quotes"
            ),
            NumberError::TooLong => refusal!(
                LimitExceeded,
                INPUT,
                "{place} is too long: the limit for a number is {MAX_NUMBER_DIGITS} digits"
            ),
        }
    }
}

/// The signals so far, and how many more fields and items of arrays of buses may be looked at.
struct Collector<'a>(Vec<Signal<'a>>, usize);

impl<'a> Collector<'a> {
    /// The fields of a bus are named as circom names them, such as `line.ends[0].x`.
    fn collect(&mut self, node: Node<'a>, name: String, depth: usize) -> Result<(), Refusal> {
        let over_limit = || {
            refusal!(
                LimitExceeded,
                INPUT,
                "the input JSON is over a limit: {MAX_INPUT_SIGNALS} signals and buses, {MAX_NAME_BYTES} bytes in a name, or {MAX_DEPTH} levels of buses"
            )
        };
        if name.len() > MAX_NAME_BYTES || depth > MAX_DEPTH {
            return Err(over_limit());
        }
        let json = node.raw.get();
        if depth == 0 || json.starts_with('{') {
            let fields = node.fields()?;
            self.1 = self.1.checked_sub(fields.len()).ok_or_else(over_limit)?;
            for (field, value) in fields {
                self.collect(
                    value,
                    if depth == 0 { field.into() } else { format!("{name}.{field}") },
                    depth + 1,
                )?;
            }
        } else if json.trim_start_matches(|c: char| c == '[' || c.is_whitespace()).starts_with('{') {
            let items = node.short_array(self.1).ok_or_else(over_limit)?;
            self.1 -= items.len();
            for (index, item) in items.into_iter().enumerate() {
                self.collect(item, format!("{name}[{index}]"), depth + 1)?;
            }
        } else {
            self.0.push(Signal { name, json });
        }
        Ok(())
    }
}

/// A module lets a signal be set twice, and would then take a missing one for zero.
fn check_disjoint(signals: &[Signal]) -> Result<(), Refusal> {
    let mut names = HashSet::new();
    if let Some(repeated) = signals.iter().find(|signal| !names.insert(&signal.name[..])) {
        refuse!(Malformed, INPUT, "the input JSON gives the signal {repeated} twice");
    }
    let is_in_another =
        |name: &str| name.match_indices(['.', '[']).any(|(end, _)| names.contains(&name[..end]));
    if let Some(part) = signals.iter().find(|signal| is_in_another(&signal.name)) {
        refuse!(
            Malformed,
            INPUT,
            "the input JSON gives the signal {part} twice: by itself, and in its whole bus"
        );
    }
    Ok(())
}

pub fn read(text: &str) -> Result<Vec<Signal<'_>>, Refusal> {
    let mut collector = Collector(Vec::new(), MAX_INPUT_SIGNALS);
    collector.collect(Node::document(text, INPUT, MAX_INPUT_JSON_BYTES)?, String::new(), 0)?;
    check_disjoint(&collector.0).map(|()| collector.0)
}
