//! A secret vector of integers as text: a JSON array, or numbers with commas or white space between them.

use std::num::{IntErrorKind, ParseIntError};

use zeroize::Zeroizing;

use super::{FileKind, key_file};
use crate::{
    Refusal,
    error::{refusal, refuse},
};

const INPUT: &str = "vector";
/// The minus sign of typesetting, which spreadsheets write too.
const UNICODE_MINUS: char = '\u{2212}';

/// Reads the vector in a file. A refusal gives the place of an entry, and never its value.
pub fn read(file: &[u8]) -> Result<Zeroizing<Vec<i64>>, Refusal> {
    if let Some(kind) = key_file::misplaced(file) {
        return Err(wrong_kind(kind));
    }
    let Some(text) = key_file::text_of(file) else {
        return Err(wrong_kind(FileKind::Other("not text")));
    };
    if text.starts_with('{') {
        return Err(wrong_kind(FileKind::Other("a JSON object")));
    }
    let list = without_brackets(&text)?.trim();
    if list.is_empty() {
        return Err(wrong_kind(FileKind::Empty));
    }
    // With a semicolon in the file, a comma is a part of a number.
    let separator = if list.contains(';') { ';' } else { ',' };
    let mut entries = Zeroizing::new(Vec::new());
    let list = list.strip_suffix(separator).unwrap_or(list);
    for field in list.split(separator) {
        if field.trim().is_empty() {
            refuse!(Malformed, INPUT, "entry {} of the vector is empty", entries.len() + 1);
        }
        for word in field.split_whitespace() {
            let entry = integer(word, entries.len() + 1)?;
            entries.push(entry);
        }
    }
    Ok(entries)
}

fn wrong_kind(kind: FileKind) -> Refusal {
    kind.instead_of(INPUT, "a list of integers")
}

fn without_brackets(text: &str) -> Result<&str, Refusal> {
    let Some(rest) = text.strip_prefix('[') else { return Ok(text) };
    rest.strip_suffix(']').ok_or_else(|| {
        refusal!(Truncated, INPUT, "the vector is truncated: it starts with [ but does not end with ]")
    })
}

/// Reads one entry, whose `place` is counted from 1.
fn integer(word: &str, place: usize) -> Result<i64, Refusal> {
    let word = word.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(word);
    // pandas and spreadsheets write whole numbers so.
    let word = word.strip_suffix(".0").unwrap_or(word);
    let word = Zeroizing::new(word.replace(UNICODE_MINUS, "-"));
    word.parse().map_err(|error: ParseIntError| match error.kind() {
        IntErrorKind::PosOverflow | IntErrorKind::NegOverflow => {
            refusal!(OutOfRange, INPUT, "entry {place} of the vector does not fit in 64 bits with a sign")
        }
        _ => refusal!(
            Malformed,
            INPUT,
            "entry {place} of the vector is no integer; write decimal digits, with no fraction, exponent or heading"
        ),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_usual_spellings_give_one_vector() {
        for text in [
            "[3,-14,0]",
            "[\n  \"3\",\n  \"-14\",\n  \"0\"\n]\n",
            "\u{feff}3\r\n-14\r\n\r\n0\r\n",
            "+3, \u{2212}14, -0,",
            "3;-14;0",
            "3.0\t-14.0\t0.0",
            "[  3 -14   0]",
        ] {
            assert_eq!(*read(text.as_bytes()).unwrap(), [3, -14, 0], "{text}");
        }
    }

    #[test]
    fn what_might_be_misread_is_refused_by_its_place() {
        for (text, cause) in [
            ("77,,77", "entry 2 of the vector is empty"),
            ("77 77.5", "entry 2 of the vector is no integer"),
            ("77.000", "entry 1 of the vector is no integer"),
            ("77;77,7", "entry 2 of the vector is no integer"),
            ("[[77],[77]]", "entry 1 of the vector is no integer"),
            ("77 -9977777777777777777", "entry 2 of the vector does not fit"),
            ("[77, 77", "truncated"),
            ("[]", "it is empty"),
        ] {
            let message = read(text.as_bytes()).err().unwrap().message;
            assert!(message.contains(cause) && !message.contains("77"), "{message}");
        }
    }
}
