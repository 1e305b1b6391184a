//! The two layouts of a batch: an item on each line, or one JSON array of items.

use std::io::{self, BufRead, ErrorKind, Read};

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{Refusal, error::refusal};

/// The text of a line or an item, or why that one alone is refused.
type Item = Result<String, Refusal>;

/// What is known of a batch's layout, and how far an array has been read.
#[derive(Clone, Copy)]
pub enum Layout {
    /// Nothing has been read.
    Unknown,
    /// Lines. Of the blank ones that were skipped at the start, this many are still to be counted.
    Lines { blank_lines: u64 },
    /// An item of the array has been read, and what follows it has not.
    AfterItem,
}

fn broken_array(cause: impl std::fmt::Display) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, format!("its JSON array is broken: {cause}"))
}

/// Skips white space. Returns the byte after it, which stays unread, and the number of lines that have ended.
fn peek_past_blanks(reader: &mut impl BufRead) -> io::Result<(Option<u8>, u64)> {
    let mut line_ends = 0;
    loop {
        match reader.fill_buf()?.first().copied() {
            Some(blank) if blank.is_ascii_whitespace() => {
                line_ends += u64::from(blank == b'\n');
                reader.consume(1);
            }
            next => return Ok((next, line_ends)),
        }
    }
}

/// Whether the bytes that have come so far start such an array, and not a stray line such as `[INFO] started`.
fn starts_array_of_objects(start: &[u8]) -> bool {
    let inside = start.strip_prefix(b"[").map(<[u8]>::trim_ascii_start);
    matches!(inside, Some([] | [b'{' | b']', ..]))
}

/// Reads the next line, or nothing at the end of the file. A line that is too long or not text is refused.
fn read_line(reader: &mut impl BufRead, max_bytes: u64) -> io::Result<Option<Item>> {
    let mut line = Vec::new();
    let len = reader.by_ref().take(max_bytes + 1).read_until(b'\n', &mut line)?;
    if len == 0 {
        return Ok(None);
    }
    if len as u64 > max_bytes {
        if line.last() != Some(&b'\n') {
            reader.skip_until(b'\n')?;
        }
        return Ok(Some(Err(refusal!(
            LimitExceeded,
            "line",
            "the line is over the limit of {max_bytes} bytes"
        ))));
    }
    let not_text = |_| refusal!(Malformed, "line", "the line is not JSON, nor any UTF-8 text");
    Ok(Some(String::from_utf8(line).map_err(not_text)))
}

/// Reads an object of the array. After a broken one there is no telling where the next starts.
fn read_object(reader: &mut impl BufRead, max_bytes: u64) -> io::Result<Option<Item>> {
    if peek_past_blanks(reader)?.0 != Some(b'{') {
        return Err(broken_array("an item is missing, or is not an object"));
    }
    let mut limited = reader.take(max_bytes);
    let object = Box::<RawValue>::deserialize(&mut serde_json::Deserializer::from_reader(&mut limited));
    match object {
        Ok(object) => Ok(Some(Ok(Box::<str>::from(object).into()))),
        Err(_) if limited.limit() == 0 => {
            Err(broken_array(format_args!("an item is over the limit of {max_bytes} bytes")))
        }
        Err(error) => Err(broken_array(format_args!("{error} of an item"))),
    }
}

/// Reads the bracket that ends the array, and checks that the file ends there too.
fn read_end(reader: &mut impl BufRead) -> io::Result<Option<Item>> {
    reader.consume(1);
    match peek_past_blanks(reader)?.0 {
        None => Ok(None),
        Some(_) => Err(broken_array("more follows its end")),
    }
}

impl Layout {
    /// Reads the text of the next line or item, or nothing at the end of the file.
    pub fn read_item(&mut self, reader: &mut impl BufRead, max_bytes: u64) -> io::Result<Option<Item>> {
        match *self {
            Self::Unknown => self.read_first_item(reader, max_bytes),
            Self::Lines { blank_lines: 0 } => read_line(reader, max_bytes),
            Self::Lines { blank_lines } => {
                *self = Self::Lines { blank_lines: blank_lines - 1 };
                Ok(Some(Ok(String::new())))
            }
            Self::AfterItem => match peek_past_blanks(reader)?.0 {
                Some(b',') => {
                    reader.consume(1);
                    read_object(reader, max_bytes)
                }
                Some(b']') => read_end(reader),
                _ => Err(broken_array("an item is followed by neither a comma nor the array's end")),
            },
        }
    }

    fn read_first_item(&mut self, reader: &mut impl BufRead, max_bytes: u64) -> io::Result<Option<Item>> {
        let (_, blank_lines) = peek_past_blanks(reader)?;
        if !starts_array_of_objects(reader.fill_buf()?) {
            *self = Self::Lines { blank_lines };
            return self.read_item(reader, max_bytes);
        }
        reader.consume(1);
        *self = Self::AfterItem;
        if peek_past_blanks(reader)?.0 == Some(b']') {
            read_end(reader)
        } else {
            read_object(reader, max_bytes)
        }
    }
}
