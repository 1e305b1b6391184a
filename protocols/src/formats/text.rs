//! The text of JSON files, and hex as people paste it.

use super::{FileKind, unicode};
use crate::{
    Refusal,
    error::{refusal, refuse},
};

/// How many characters at the start of a file decide whether it is hex.
const SAMPLE_CHARS: usize = 16;

/// Returns the text of a JSON file in UTF-8 or, with a byte order mark, UTF-16.
pub fn decode(bytes: &[u8], input: &'static str, limit: u64) -> Result<String, Refusal> {
    require_json(bytes, input, limit)?;
    unicode::decode(bytes)
        .ok_or_else(|| refusal!(Malformed, input, "the {input} JSON is not UTF-8 or UTF-16 text"))
}

/// Refuses bytes that do not start as JSON does, or that are more than `limit`.
pub(super) fn require_json(bytes: &[u8], input: &'static str, limit: u64) -> Result<(), Refusal> {
    let is_plainly_json = bytes.starts_with(b"{\"") || bytes.starts_with(b"[\"");
    let kind = if is_plainly_json { FileKind::Json } else { FileKind::of_head(bytes) };
    if kind != FileKind::Json {
        return Err(kind.instead_of(input, "JSON"));
    }
    if bytes.len() as u64 > limit {
        refuse!(LimitExceeded, input, "the {input} JSON is over the limit of {limit} bytes");
    }
    Ok(())
}

/// Returns what follows `0x` or `0X`, if the text starts with either.
pub(super) fn after_hex_prefix(text: &str) -> Option<&str> {
    text.strip_prefix("0x").or(text.strip_prefix("0X"))
}

/// Decodes hex digits in either case, with nothing among them.
///
/// `base16ct` has no branch on a digit. Keys need that, and it suits the random digits of a blob.
pub(crate) fn hex_digits(digits: &str) -> Option<Vec<u8>> {
    base16ct::mixed::decode_vec(digits).ok()
}

/// Decodes one run of hex digits, with or without `0x`.
pub(super) fn hex_run(run: &str) -> Option<Vec<u8>> {
    hex_digits(after_hex_prefix(run).unwrap_or(run))
}

/// Decodes hex digits in either case. White space may stand between any two, and `0x` before each run.
pub fn hex(text: &str, input: &'static str) -> Result<Vec<u8>, Refusal> {
    let text = unicode::without_mark(text);
    if let Some(bytes) = hex_run(text) {
        return Ok(bytes);
    }
    let digits = joined_runs(text);
    if let Some(place) = digits.chars().position(|digit| !digit.is_ascii_hexdigit()) {
        if place == 0
            && let Some(kind) = FileKind::unless_binary(text.as_bytes())
            && kind != FileKind::PLAIN_TEXT
            && kind != FileKind::UNKNOWN
        {
            return Err(kind.instead_of(input, "hex"));
        }
        return Err(stray_character(input, place));
    }
    hex_digits(&digits).ok_or_else(|| {
        refusal!(Truncated, input, "the {input} is truncated: it has an odd number of hex digits")
    })
}

/// Joins the runs of digits, without their prefixes and the white space between them.
fn joined_runs(text: &str) -> String {
    let mut digits = String::with_capacity(text.len());
    for run in text.split_whitespace() {
        let unprefixed = after_hex_prefix(run);
        // A number with a prefix of its own must not borrow a digit from its neighbour.
        if unprefixed.is_some() && !digits.len().is_multiple_of(2) {
            break;
        }
        digits.push_str(unprefixed.unwrap_or(run));
    }
    digits
}

/// The refusal of hex that has another character after `place` digits.
pub(super) fn stray_character(input: &'static str, place: usize) -> Refusal {
    refusal!(
        Malformed,
        input,
        "the {input} should be hex, but something else follows its first {place} digits"
    )
}

/// Returns the bytes that a file spells out, if it is text that starts as hex does, and otherwise its own.
pub fn unhexed(file: Vec<u8>, input: &'static str) -> Result<Vec<u8>, Refusal> {
    let Some(text) = unicode::decode(&file) else { return Ok(file) };
    let text = text.trim_matches(|c: char| unicode::is_blank(c) || c == '"');
    let mut start = text.chars().filter(|c| !c.is_whitespace()).take(SAMPLE_CHARS);
    let is_hex = !text.is_empty() && start.all(|c| c.is_ascii_hexdigit() || c == 'x' || c == 'X');
    if is_hex { hex(text, input) } else { Ok(file) }
}
