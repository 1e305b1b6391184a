//! Reads the text form of an age file: base64 between two marker lines.
//!
//! The `age` crate's reader refuses the blank lines, indentation and other widths that mail and editors
//! leave, and holds a line of any length in memory. This one overlooks white space, which is safe since
//! what it decodes is authenticated.

use std::io::{self, BufRead, Read};

use base64::{Engine, engine::general_purpose::STANDARD as BASE64};

use super::constants::INPUT;
use crate::error::refusal;

const BEGIN: &str = "-----BEGIN AGE ENCRYPTED FILE-----";
const END: &str = "-----END AGE ENCRYPTED FILE-----";
/// A longer line is read in pieces.
const MAX_COLUMNS: u64 = 1 << 16;

/// Whether these are the first bytes of an armored file.
pub(super) fn is_armored(head: &[u8]) -> bool {
    head.trim_ascii_start().starts_with(BEGIN.as_bytes())
}

/// Where the reader is, relative to the marker lines.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Before,
    Inside,
    After,
}

/// Decodes armor line by line. Its refusals travel inside `io::Error`.
pub(super) struct Reader<R> {
    source: R,
    place: Place,
    line: Vec<u8>,
    line_number: u64,
    decoded: io::Cursor<Vec<u8>>,
}

impl<R: BufRead> Reader<R> {
    /// Starts at the first byte of an armored file.
    pub fn new(source: R) -> Self {
        Self { source, place: Place::Before, line: Vec::new(), line_number: 0, decoded: Default::default() }
    }

    /// Reads one line, and returns false at the end of the file.
    fn decode_line(&mut self) -> io::Result<bool> {
        self.line.clear();
        self.line_number += 1;
        let line_bytes = self.source.by_ref().take(MAX_COLUMNS).read_until(b'\n', &mut self.line)?;
        if line_bytes == 0 {
            if self.place == Place::After {
                return Ok(false);
            }
            let refusal = refusal!(Truncated, INPUT, "the ciphertext is truncated: it has no line {END}");
            return Err(io::Error::other(refusal));
        }
        let line = self.line.trim_ascii();
        if line.is_empty() {
            return Ok(true);
        }
        match self.place {
            Place::Before if line == BEGIN.as_bytes() => self.place = Place::Inside,
            Place::Before => return Err(self.damaged("should only begin the armor")),
            Place::Inside if line == END.as_bytes() => self.place = Place::After,
            Place::Inside => {
                self.decoded.set_position(0);
                self.decoded.get_mut().clear();
                if BASE64.decode_vec(line, self.decoded.get_mut()).is_err() {
                    return Err(self.damaged("is not base64"));
                }
            }
            Place::After => return Err(self.damaged("follows the end of the armor")),
        }
        Ok(true)
    }

    fn damaged(&self, cause: &str) -> io::Error {
        let number = self.line_number;
        let refusal =
            refusal!(Malformed, INPUT, "the ciphertext was altered or damaged: line {number} {cause}");
        io::Error::other(refusal)
    }
}

impl<R: BufRead> Read for Reader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.decoded.fill_buf()?.is_empty() {
            if !self.decode_line()? {
                break;
            }
        }
        self.decoded.read(buffer)
    }
}
