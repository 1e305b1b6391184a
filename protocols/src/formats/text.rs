//! Text files as editors and shells save them.

use super::FileKind;
use crate::{
    Refusal,
    error::{refusal, refuse},
};

/// The text of a JSON file in UTF-8 or, with a byte order mark, UTF-16.
pub fn decode(bytes: &[u8], input: &'static str, limit: u64) -> Result<String, Refusal> {
    check(bytes, input, limit)?;
    any_unicode(bytes)
        .ok_or_else(|| refusal!(Malformed, input, "the {input} JSON is not UTF-8 or UTF-16 text"))
}

pub fn any_unicode(bytes: &[u8]) -> Option<String> {
    let from_utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        let (units, []) = rest.as_chunks() else { return None };
        char::decode_utf16(units.iter().copied().map(unit)).collect::<Result<String, _>>().ok()
    };
    match bytes {
        [0xff, 0xfe, rest @ ..] => from_utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => from_utf16(rest, u16::from_be_bytes),
        _ => String::from_utf8(bytes.to_vec()).ok(),
    }
}

/// One run of hex digits, with or without `0x`. A table keeps it free of branches, for a blob's sake.
pub(super) fn hex_run(run: &str) -> Option<Vec<u8>> {
    const NO_DIGIT: u8 = 0xff;
    const VALUES: [u8; 256] = {
        let (mut values, mut byte) = ([NO_DIGIT; 256], 0);
        while byte < values.len() {
            if let Some(value) = (byte as u8 as char).to_digit(16) {
                values[byte] = value as u8;
            }
            byte += 1;
        }
        values
    };
    let digits = run.strip_prefix("0x").or(run.strip_prefix("0X")).unwrap_or(run);
    let ((pairs, []), mut seen) = (digits.as_bytes().as_chunks::<2>(), 0) else { return None };
    let bytes = pairs.iter().map(|&[high, low]| {
        let (high, low) = (VALUES[usize::from(high)], VALUES[usize::from(low)]);
        seen |= high | low;
        high << 4 | low
    });
    Some(bytes.collect()).filter(|_| seen != NO_DIGIT)
}

/// Hex digits in either case. White space may stand between any two, and `0x` before each run of them.
pub fn hex(text: &str, input: &'static str) -> Result<Vec<u8>, Refusal> {
    if let Some(bytes) = hex_run(text) {
        return Ok(bytes);
    }
    let (mut digits, text) = (String::with_capacity(text.len()), text.trim_start_matches('\u{feff}'));
    for run in text.split_whitespace() {
        let unprefixed = run.strip_prefix("0x").or(run.strip_prefix("0X"));
        // A number with a prefix of its own must not borrow a digit from its neighbour.
        if unprefixed.is_some() && !digits.len().is_multiple_of(2) {
            break;
        }
        digits.push_str(unprefixed.unwrap_or(run));
    }
    match digits.chars().position(|digit| !digit.is_ascii_hexdigit()) {
        Some(place) => match FileKind::unless_binary(text.as_bytes()).filter(|_| place == 0) {
            Some(kind) if kind != FileKind::PLAIN_TEXT && kind != FileKind::UNKNOWN => {
                Err(kind.instead_of(input, "hex"))
            }
            _ => refuse!(
                Malformed,
                input,
                "the {input} should be hex, but something else follows its first {place} digits"
            ),
        },
        None => hex::decode(digits).map_err(|_| {
            refusal!(Truncated, input, "the {input} is truncated: it has an odd number of hex digits")
        }),
    }
}

/// The bytes that a file spells out, if it is text that starts as hex does, and otherwise its own.
pub fn unhexed(file: Vec<u8>, input: &'static str) -> Result<Vec<u8>, Refusal> {
    let Some(text) = any_unicode(&file) else { return Ok(file) };
    let text = text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}' || c == '"');
    let mut start = text.chars().filter(|c| !c.is_whitespace()).take(16);
    if !text.is_empty() && start.all(|c| c.is_ascii_hexdigit() || c == 'x' || c == 'X') {
        hex(text, input)
    } else {
        Ok(file)
    }
}

pub(super) fn check(bytes: &[u8], input: &'static str, limit: u64) -> Result<(), Refusal> {
    let kind = if bytes.starts_with(b"{\"") || bytes.starts_with(b"[\"") {
        FileKind::Json
    } else {
        FileKind::of_head(bytes)
    };
    match kind {
        FileKind::Json if bytes.len() as u64 <= limit => Ok(()),
        FileKind::Json => {
            refuse!(LimitExceeded, input, "the {input} JSON is over the limit of {limit} bytes")
        }
        other => Err(other.instead_of(input, "JSON")),
    }
}
