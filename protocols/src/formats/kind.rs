//! Telling what a file is, so that the wrong one can be named.

use std::io;

use super::unicode;
use crate::{Refusal, Source, error::refusal};

/// How much of a file is looked at to tell its kind.
pub(super) const HEAD_BYTES: usize = 4096;
/// How much of a file must be printable for it to count as text.
const TEXT_SAMPLE_BYTES: usize = 64;

/// The fields of a KZG setup in the JSON of the consensus specs.
pub(super) const SETUP_JSON_FIELDS: [&str; 3] = ["g1_lagrange", "g2_monomial", "g1_monomial"];

/// What a file is, judged by its start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    /// A proving key of snarkjs.
    Zkey,
    /// A witness.
    Wtns,
    /// The constraints of a circuit.
    R1cs,
    /// The constraints of a circuit of gnark's, as the Go client writes them.
    GnarkR1cs,
    /// A WebAssembly module, such as a witness generator.
    Wasm,
    /// Text that starts as a JSON object or array does.
    Json,
    /// A KZG setup, as text or as JSON.
    KzgSetup,
    /// Nothing, or white space alone.
    Empty,
    /// Anything else, with the words that follow "it is" in a refusal.
    Other(&'static str),
}

/// The bytes with which binary files start. The first that matches counts.
const SIGNATURES: [(&[u8], FileKind); 11] = [
    (b"zkey", FileKind::Zkey),
    // A witness goes on with its version, 2.
    (
        b"wtns.",
        FileKind::Other("a graph of circom-witnesscalc; use the .wasm that circom makes, or a .wtns file"),
    ),
    (b"wtns", FileKind::Wtns),
    (b"r1cs", FileKind::R1cs),
    (b"gr1c", FileKind::GnarkR1cs),
    (b"ptau", FileKind::Other("a powers-of-tau file (.ptau)")),
    (b"\0asm", FileKind::Wasm),
    (b"\x1f\x8b", FileKind::Other("compressed with gzip; unpack it first")),
    (b"\x28\xb5\x2f\xfd", FileKind::Other("compressed with zstd; unpack it first")),
    (b"PK\x03\x04", FileKind::Other("a zip archive; unpack it first")),
    (b"%PDF", FileKind::Other("a PDF document")),
];

impl FileKind {
    /// Text of no kind that is known.
    pub(crate) const PLAIN_TEXT: Self = Self::Other("text that does not start as JSON does, with { or [");
    const NULL: Self = Self::Other(
        "`null`, as early versions of rapidsnark write for no public signals; write [] for those",
    );
    /// Binary data of no kind that is known.
    pub(super) const UNKNOWN: Self = Self::Other("of an unknown kind");

    /// Reads the start of a file, and tells its kind.
    pub fn of(source: &dyn Source) -> io::Result<Self> {
        let head = source.head(HEAD_BYTES as u64)?;
        Ok(Self::of_head(&head))
    }

    /// Tells the kind of the file that starts with these bytes.
    pub(crate) fn of_head(head: &[u8]) -> Self {
        if let Some((_, kind)) = SIGNATURES.iter().find(|(signature, _)| head.starts_with(signature)) {
            return *kind;
        }
        if !head.is_empty() && head.iter().all(|&byte| byte == 0) {
            return Self::Other("NUL bytes and nothing else, as a crash can leave; copy it again");
        }
        let head = without_padding(head);
        // Dropping these bytes sees through byte order marks and UTF-16.
        let text: Vec<u8> =
            head.iter().take(HEAD_BYTES).copied().filter(|byte| (1..0x80).contains(byte)).collect();
        let is_text = text.len() + 3 >= head.len().min(HEAD_BYTES) / 2;
        match text.trim_ascii_start() {
            [] if is_text => Self::Empty,
            text if is_text && starts_as_setup(text) => Self::KzgSetup,
            [b'{' | b'[', ..] if is_text => Self::Json,
            text if text.trim_ascii_end() == b"null" => Self::NULL,
            [b'<', ..] if is_text => {
                Self::Other("an HTML or XML page, as a failed download leaves; fetch it again")
            }
            text if text.starts_with(b"version https://git-lfs") => {
                Self::Other("a Git LFS pointer; run `git lfs pull`")
            }
            _ if is_text && starts_with_printable_characters(head) => Self::PLAIN_TEXT,
            _ => Self::UNKNOWN,
        }
    }

    /// The kind of a file that cannot be a run of points: one with a signature, or one of text alone.
    pub(super) fn unless_binary(bytes: &[u8]) -> Option<Self> {
        let head = &bytes[..bytes.len().min(HEAD_BYTES)];
        // A point may start with any two bytes.
        let is_signed =
            SIGNATURES.iter().any(|(signature, _)| signature.len() > 2 && head.starts_with(signature));
        if is_signed || starts_with_text_alone(head) { Some(Self::of_head(head)) } else { None }
    }

    /// The refusal of an `input` of this kind, which should be what `wanted` describes.
    pub fn instead_of(self, input: &'static str, wanted: &str) -> Refusal {
        let found = match self {
            Self::Zkey => "a proving key (.zkey)",
            Self::Wtns => "a witness (.wtns)",
            Self::R1cs => "a constraint file (.r1cs)",
            Self::GnarkR1cs => "the constraints of a circuit of gnark's (.gr1c)",
            Self::Wasm => "a WebAssembly module (.wasm)",
            Self::Json if input == "witness" => "JSON; send it as the circuit's inputs",
            Self::Json => "JSON",
            Self::KzgSetup => "a KZG setup",
            Self::Empty => "empty",
            Self::Other(description) => description,
        };
        let noun = if input == "line" { "" } else { " file" };
        refusal!(WrongFileKind, input, "the {input}{noun} should be {wanted}, but it is {found}")
    }
}

/// Drops the NUL bytes after JSON. rapidsnark's padding can be longer than its JSON.
fn without_padding(head: &[u8]) -> &[u8] {
    if !matches!(head, [b'{' | b'[', ..]) {
        return head;
    }
    let padding = head.iter().rev().take_while(|&&byte| byte == 0).count();
    &head[..head.len() - padding]
}

/// Whether over a quarter of the sample is printable, as it is even in UTF-16.
fn starts_with_printable_characters(head: &[u8]) -> bool {
    let printable = head.iter().take(TEXT_SAMPLE_BYTES).filter(|byte| byte.is_ascii_graphic()).count();
    printable > TEXT_SAMPLE_BYTES / 4
}

/// Whether the sample is all printable ASCII or white space, but for the padding after JSON.
fn starts_with_text_alone(head: &[u8]) -> bool {
    let sample = &head[..head.len().min(TEXT_SAMPLE_BYTES)];
    let Some(text) = unicode::decode(sample) else { return false };
    let is_json = text.starts_with(['{', '[']);
    let text = if is_json { text.trim_end_matches('\0') } else { &text };
    text.chars().all(|c| c.is_ascii_graphic() || unicode::is_blank(c))
}

/// Whether text starts as a KZG setup does: with one of its JSON fields, or with two counts and a point.
fn starts_as_setup(text: &[u8]) -> bool {
    const MAX_COUNT_DIGITS: usize = 20;
    /// A point has 96 hex digits. One that is a little short still marks a setup, to be refused as one.
    const MIN_POINT_DIGITS: usize = 91;

    let is_separator = |byte: &u8| !byte.is_ascii_alphanumeric() && *byte != b'_';
    let is_count = |word: &[u8]| word.len() <= MAX_COUNT_DIGITS && word.iter().all(u8::is_ascii_digit);
    let mut words = text.split(is_separator).filter(|word| !word.is_empty());
    let first_words = [(); 3].map(|()| words.next());
    match (text.first(), first_words) {
        (Some(b'{'), [Some(field), ..]) => SETUP_JSON_FIELDS.iter().any(|name| name.as_bytes() == field),
        (Some(b'0'..=b'9'), [Some(g1_count), Some(g2_count), Some(point)]) => {
            is_count(g1_count) && is_count(g2_count) && point.len() >= MIN_POINT_DIGITS
        }
        _ => false,
    }
}
