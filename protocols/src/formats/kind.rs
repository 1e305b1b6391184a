//! Telling what a file is, so that the wrong one can be named.

use std::io;

use crate::{Refusal, Source, error::refusal};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    Zkey,
    Wtns,
    R1cs,
    Wasm,
    Json,
    KzgSetup,
    Empty,
    Other(&'static str),
}

const SIGNATURES: [(&[u8], FileKind); 10] = [
    (b"zkey", FileKind::Zkey),
    // A witness goes on with its version, 2.
    (
        b"wtns.",
        FileKind::Other("a graph of circom-witnesscalc; use the .wasm that circom makes, or a .wtns file"),
    ),
    (b"wtns", FileKind::Wtns),
    (b"r1cs", FileKind::R1cs),
    (b"ptau", FileKind::Other("a powers-of-tau file (.ptau)")),
    (b"\0asm", FileKind::Wasm),
    (b"\x1f\x8b", FileKind::Other("compressed with gzip; unpack it first")),
    (b"\x28\xb5\x2f\xfd", FileKind::Other("compressed with zstd; unpack it first")),
    (b"PK\x03\x04", FileKind::Other("a zip archive; unpack it first")),
    (b"%PDF", FileKind::Other("a PDF document")),
];

impl FileKind {
    pub(crate) const PLAIN_TEXT: Self = Self::Other("text that does not start as JSON does, with { or [");
    const NULL: Self = Self::Other(
        "`null`, as early versions of rapidsnark write for no public signals; write [] for those",
    );
    pub(super) const UNKNOWN: Self = Self::Other("of an unknown kind");

    pub fn of(source: &dyn Source) -> io::Result<Self> {
        Ok(Self::of_head(&source.head(4096)?))
    }

    pub(crate) fn of_head(head: &[u8]) -> Self {
        if let Some((_, kind)) = SIGNATURES.iter().find(|(signature, _)| head.starts_with(signature)) {
            return *kind;
        }
        if !head.is_empty() && head.iter().all(|&byte| byte == 0) {
            return Self::Other("NUL bytes and nothing else, as a crash can leave; copy it again");
        }
        // rapidsnark's padding can be longer than its JSON.
        let padding = head.iter().rev().take_while(|&&byte| byte == 0).count();
        let head = if matches!(head, [b'{' | b'[', ..]) { &head[..head.len() - padding] } else { head };
        // Dropping these bytes sees through byte order marks and UTF-16.
        let text: Vec<u8> = head.iter().take(4096).copied().filter(|byte| (1..0x80).contains(byte)).collect();
        let is_text = text.len() + 3 >= head.len().min(4096) / 2;
        match text.trim_ascii_start() {
            [] if is_text => Self::Empty,
            text if is_text && super::eip4844::is_start(text) => Self::KzgSetup,
            [b'{' | b'[', ..] if is_text => Self::Json,
            text if text.trim_ascii_end() == b"null" => Self::NULL,
            [b'<', ..] if is_text => {
                Self::Other("an HTML or XML page, as a failed download leaves; fetch it again")
            }
            text if text.starts_with(b"version https://git-lfs") => {
                Self::Other("a Git LFS pointer; run `git lfs pull`")
            }
            _ if is_text && head.iter().take(64).filter(|byte| byte.is_ascii_graphic()).count() > 16 => {
                Self::PLAIN_TEXT
            }
            _ => Self::UNKNOWN,
        }
    }

    /// The kind of a file that cannot be a run of points: one with a signature, or one of text alone.
    pub(super) fn unless_binary(bytes: &[u8]) -> Option<Self> {
        let head = &bytes[..bytes.len().min(4096)];
        let is_signed =
            SIGNATURES.iter().any(|(signature, _)| signature.len() > 2 && head.starts_with(signature));
        let is_plain = |text: String| {
            let is_json = text.starts_with(['{', '[']);
            let text = if is_json { text.trim_end_matches('\0') } else { &text };
            text.chars().take(64).all(|c| c.is_ascii_graphic() || c.is_whitespace() || c == '\u{feff}')
        };
        (is_signed || super::text::any_unicode(&head[..head.len().min(64)]).is_some_and(is_plain))
            .then(|| Self::of_head(head))
    }

    pub fn instead_of(self, input: &'static str, wanted: &str) -> Refusal {
        let found = match self {
            Self::Zkey => "a proving key (.zkey)",
            Self::Wtns => "a witness (.wtns)",
            Self::R1cs => "a constraint file (.r1cs)",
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
