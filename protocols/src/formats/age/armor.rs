//! The text form of a file: base64 between two marker lines.

use std::io::{self, BufRead, Read, Write};

use base64::{Engine, engine::general_purpose::STANDARD as BASE64};

use super::INPUT;
use crate::error::refusal;

pub const BEGIN: &str = "-----BEGIN AGE ENCRYPTED FILE-----";
const END: &str = "-----END AGE ENCRYPTED FILE-----";
/// 64 columns.
const LINE_BYTES: usize = 48;
const MAX_COLUMNS: u64 = 1 << 16;

pub struct Writer<W> {
    out: W,
    pending: Vec<u8>,
}

impl<W: Write> Writer<W> {
    pub fn new(mut out: W) -> io::Result<Self> {
        writeln!(out, "{BEGIN}").map(|()| Self { out, pending: Vec::new() })
    }

    fn write_lines(&mut self, len: usize) -> io::Result<()> {
        let mut text = String::with_capacity(2 * len);
        for line in self.pending[..len].chunks(LINE_BYTES) {
            BASE64.encode_string(line, &mut text);
            text.push('\n');
        }
        self.pending.drain(..len);
        self.out.write_all(text.as_bytes())
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.write_lines(self.pending.len())?;
        writeln!(self.out, "{END}")
    }
}

impl<W: Write> Write for Writer<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.pending.extend_from_slice(bytes);
        self.write_lines(self.pending.len() / LINE_BYTES * LINE_BYTES).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

#[derive(Clone, Copy)]
enum Place {
    Before,
    Inside,
    After,
}

/// It overlooks the white space that mail and editors add, since what it decodes is authenticated.
pub struct Reader<R> {
    source: R,
    place: Place,
    line: Vec<u8>,
    line_number: u64,
    decoded: io::Cursor<Vec<u8>>,
}

impl<R: BufRead> Reader<R> {
    pub fn new(source: R) -> Self {
        Self { source, place: Place::Before, line: Vec::new(), line_number: 0, decoded: Default::default() }
    }

    /// False at the end of the file.
    fn decode_line(&mut self) -> io::Result<bool> {
        self.line.clear();
        self.line_number += 1;
        let has_ended = self.source.by_ref().take(MAX_COLUMNS).read_until(b'\n', &mut self.line)? == 0;
        let (line, number) = (self.line.trim_ascii(), self.line_number);
        let damaged = |cause| {
            io::Error::other(refusal!(
                Malformed,
                INPUT,
                "the ciphertext was altered or damaged: line {number} {cause}"
            ))
        };
        match self.place {
            Place::After if has_ended => return Ok(false),
            _ if has_ended => {
                let refusal = refusal!(Truncated, INPUT, "the ciphertext is truncated: it has no line {END}");
                return Err(io::Error::other(refusal));
            }
            _ if line.is_empty() => {}
            Place::Before if line == BEGIN.as_bytes() => self.place = Place::Inside,
            Place::Before => return Err(damaged("should only begin the armor")),
            Place::Inside if line == END.as_bytes() => self.place = Place::After,
            Place::Inside => {
                self.decoded.set_position(0);
                self.decoded.get_mut().clear();
                BASE64.decode_vec(line, self.decoded.get_mut()).map_err(|_| damaged("is not base64"))?;
            }
            Place::After => return Err(damaged("follows the end of the armor")),
        }
        Ok(true)
    }
}

impl<R: BufRead> Read for Reader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.decoded.fill_buf()?.is_empty() && self.decode_line()? {}
        self.decoded.read(buffer)
    }
}
