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

/// An input signal: a name and its values, which stay text until they are needed.
pub struct Signal<'a> {
    /// The name that circom gives it, such as `line.ends[0].x`.
    pub name: String,
    /// A value, or arrays of values at any depth.
    json: &'a str,
}

/// Writes the name as a message may show it.
impl fmt::Display for Signal<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{}\"", self.name.escape_debug())
    }
}

impl Signal<'_> {
    /// Splits the JSON, which is known to be well formed, into the text of each value.
    ///
    /// A string with a separator in it falls into parts that are no numbers.
    fn items(&self) -> impl Iterator<Item = &str> {
        self.json.split([',', '[', ']']).map(str::trim_ascii).filter(|item| !item.is_empty())
    }

    /// Counts the values, at all depths.
    pub fn value_count(&self) -> usize {
        self.items().count()
    }

    /// Reads each value modulo the field's order, row by row.
    pub fn values<F: PrimeLimbs>(&self) -> impl Iterator<Item = Result<F, Refusal>> {
        self.items().enumerate().map(move |(index, item)| self.value(index, item))
    }

    fn value<F: PrimeLimbs>(&self, index: usize, item: &str) -> Result<F, Refusal> {
        let unquoted = item.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(item);
        if let Some(value) = plain_digits(unquoted) {
            return Ok(value);
        }
        let number = input_number::read(item).map_err(|error| self.refusal(index, error))?;
        let (sign, magnitude) = number.to_bytes_le();
        let value = F::from_le_bytes_mod_order(&magnitude);
        Ok(if sign == Sign::Minus { -value } else { value })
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

/// Walks the JSON, and gathers its signals.
struct Collector<'a> {
    signals: Vec<Signal<'a>>,
    /// How many more fields, and items of arrays of buses, may be looked at.
    nodes_left: usize,
}

impl<'a> Collector<'a> {
    /// Gathers the signals under `node`. The fields of a bus are named as circom names them.
    fn collect(&mut self, node: Node<'a>, name: String, depth: usize) -> Result<(), Refusal> {
        if name.len() > MAX_NAME_BYTES || depth > MAX_DEPTH {
            return Err(over_limit());
        }
        let json = node.raw.get();
        let is_root = depth == 0;
        if is_root || json.starts_with('{') {
            let fields = node.fields()?;
            self.nodes_left = self.nodes_left.checked_sub(fields.len()).ok_or_else(over_limit)?;
            for (field, value) in fields {
                let full_name = if is_root { field.into() } else { format!("{name}.{field}") };
                self.collect(value, full_name, depth + 1)?;
            }
        } else if is_array_of_buses(json) {
            let items = node.short_array(self.nodes_left).ok_or_else(over_limit)?;
            self.nodes_left -= items.len();
            for (index, item) in items.into_iter().enumerate() {
                self.collect(item, format!("{name}[{index}]"), depth + 1)?;
            }
        } else {
            self.signals.push(Signal { name, json });
        }
        Ok(())
    }
}

/// Whether the first value inside all brackets is an object.
fn is_array_of_buses(json: &str) -> bool {
    json.trim_start_matches(|c: char| c == '[' || c.is_whitespace()).starts_with('{')
}

fn over_limit() -> Refusal {
    refusal!(
        LimitExceeded,
        INPUT,
        "the input JSON is over a limit: {MAX_INPUT_SIGNALS} signals and buses, {MAX_NAME_BYTES} bytes in a name, or {MAX_DEPTH} levels of buses"
    )
}

/// Refuses a signal that is given twice.
///
/// A witness generator lets it be set twice, and would then take a missing one for zero.
fn check_disjoint(signals: &[Signal]) -> Result<(), Refusal> {
    let mut names = HashSet::new();
    for signal in signals {
        if !names.insert(signal.name.as_str()) {
            refuse!(Malformed, INPUT, "the input JSON gives the signal {signal} twice");
        }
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

/// Finds the signals of an `input.json`, and refuses one that is given twice.
pub fn read(text: &str) -> Result<Vec<Signal<'_>>, Refusal> {
    let root = Node::document(text, INPUT, MAX_INPUT_JSON_BYTES)?;
    let mut collector = Collector { signals: Vec::new(), nodes_left: MAX_INPUT_SIGNALS };
    collector.collect(root, String::new(), 0)?;
    check_disjoint(&collector.signals)?;
    Ok(collector.signals)
}
