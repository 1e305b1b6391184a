//! Turns bytes into text, in the encodings that editors and shells save.

use encoding_rs::{Encoding, UTF_8};

const MARK: char = '\u{feff}';

/// Decodes UTF-8, or the UTF-16 that a byte order mark announces, and removes the mark.
///
/// Returns `None` if the bytes are not such text. The result is the only copy that is made, so a
/// caller that wipes it leaves no secret behind.
pub fn decode(bytes: &[u8]) -> Option<String> {
    let encoding = Encoding::for_bom(bytes).map_or(UTF_8, |(encoding, _)| encoding);
    let mut text = encoding.decode_without_bom_handling_and_without_replacement(bytes)?.into_owned();
    let mark_bytes = text.len() - without_mark(&text).len();
    text.drain(..mark_bytes);
    Some(text)
}

/// Skips the byte order mark of text that came as a string, such as a file's contents in a request.
///
/// A file that was converted by a tool which ignores marks has more than one, so all are skipped.
pub fn without_mark(text: &str) -> &str {
    text.trim_start_matches(MARK)
}

/// Whether a character shows nothing: white space, or a byte order mark that joining two texts left inside.
pub fn is_blank(character: char) -> bool {
    character.is_whitespace() || character == MARK
}

#[cfg(test)]
mod tests {
    use super::*;

    fn utf16(text: &str, unit_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
        text.encode_utf16().flat_map(unit_bytes).collect()
    }

    #[test]
    fn every_encoding_gives_the_same_text_without_a_mark() {
        const TEXT: &str = "τ = 1\r\n";
        assert_eq!(decode(TEXT.as_bytes()).as_deref(), Some(TEXT));
        for marked in [format!("\u{feff}{TEXT}"), format!("\u{feff}\u{feff}{TEXT}")] {
            let little_endian = utf16(&marked, u16::to_le_bytes);
            let big_endian = utf16(&marked, u16::to_be_bytes);
            for bytes in [marked.into_bytes(), little_endian, big_endian] {
                assert_eq!(decode(&bytes).as_deref(), Some(TEXT));
            }
        }
    }

    #[test]
    fn broken_text_is_not_repaired() {
        for bytes in [&b"a\xff"[..], b"\xff\xfea", b"\xff\xfe\x00\xd8a\x00"] {
            assert_eq!(decode(bytes), None);
        }
    }
}
