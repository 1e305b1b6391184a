//! Files that hold one key, in hex or as its bytes. No refusal quotes one, and no table is indexed by its digits.

use zeroize::Zeroizing;

use super::{FileKind, age, ipe_file, text, unicode};
use crate::{
    Refusal,
    error::{refusal, refuse},
    points::{COMPRESSED_G1_BYTES, COMPRESSED_G2_BYTES, SCALAR_BYTES},
};

/// Returns the text of a secret file, without the white space around it.
pub(crate) fn text_of(file: &[u8]) -> Option<Zeroizing<String>> {
    let whole = Zeroizing::new(unicode::decode(file)?);
    Some(Zeroizing::new(whole.trim().to_owned()))
}

/// Names a file of one of the schemes that has been given in another's place.
pub(crate) fn misplaced(file: &[u8]) -> Option<FileKind> {
    age::kind_of(file).or_else(|| ipe_file::kind_of(file))
}

/// Reads a key whose size in bytes is one of `lengths`.
pub fn read(file: &[u8], input: &'static str, lengths: &[usize]) -> Result<Zeroizing<Vec<u8>>, Refusal> {
    if let Some(kind) = misplaced(file) {
        return Err(kind.instead_of(input, "hex"));
    }
    // One random key in 2^44 looks like text. The fold has no branch on a byte.
    let is_plain = file.iter().fold(true, |all, byte| all & matches!(byte, b'\t'..=b'\r' | b' '..=b'~'));
    if !is_plain && lengths.contains(&file.len()) {
        return Ok(Zeroizing::new(file.to_vec()));
    }
    let Some(text) = text_of(file) else {
        let wanted = either_of(lengths.iter().copied());
        let len = file.len();
        refuse!(
            WrongFileKind,
            input,
            "the {input} file should be hex, or {wanted} bytes, but it is {len} bytes"
        );
    };
    let unquoted = text.trim_matches(['"', '\'']);
    let unprefixed = text::after_hex_prefix(unquoted).unwrap_or(unquoted);
    let digits = Zeroizing::new(unprefixed.split_whitespace().collect::<String>());
    if let Some(key) = text::hex_digits(&digits).map(Zeroizing::new)
        && lengths.contains(&key.len())
    {
        return Ok(key);
    }
    if let Some(kind) = other_kind(&text) {
        return Err(kind.instead_of(input, "hex"));
    }
    if let Some(place) = digits.chars().position(|digit| !digit.is_ascii_hexdigit()) {
        return Err(text::stray_character(input, place));
    }
    let wanted = either_of(lengths.iter().map(|len| 2 * len));
    Err(refusal!(Malformed, input, "the {input} has {} hex digits; it should have {wanted}", digits.len()))
}

/// Names text that is commonly given in the place of a key.
fn other_kind(text: &str) -> Option<FileKind> {
    if text.is_empty() {
        Some(FileKind::Empty)
    } else if text.starts_with('{') && text.contains("\"kdf\"") {
        Some(FileKind::Other("a keystore (EIP-2335) under a password; export the key from it first"))
    } else if text.starts_with(['{', '[']) {
        Some(FileKind::Json)
    } else if text.starts_with("-----BEGIN") {
        Some(FileKind::Other("a PEM file"))
    } else {
        None
    }
}

/// Lists numbers as "48 or 96".
fn either_of(numbers: impl Iterator<Item = usize>) -> String {
    let numbers: Vec<_> = numbers.map(|number| number.to_string()).collect();
    numbers.join(" or ")
}

/// Returns a key's file, which is a line of hex.
pub fn write(key: &[u8]) -> Zeroizing<Vec<u8>> {
    let mut line = Zeroizing::new(vec![b'\n'; 2 * key.len() + 1]);
    base16ct::lower::encode(key, &mut line).expect("the line has room");
    line
}

/// Whether the file is a key of one of the schemes, as their commands write it.
pub fn is_key(file: &[u8]) -> bool {
    if ipe_file::kind_of(file).is_some() {
        return true;
    }
    let lengths = [SCALAR_BYTES, COMPRESSED_G1_BYTES, COMPRESSED_G2_BYTES];
    text_of(file).is_some() && read(file, "key", &lengths).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEY: &str = "00c1f2e3d4a5b697887766554433221100ffeeddccbbaa998877665544332211";

    #[test]
    fn a_key_is_read_however_it_was_saved() {
        let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
        let key = hex::decode(KEY).unwrap();
        for file in [
            write(&key).to_vec(),
            key.clone(),
            format!("\u{feff}\r\n0x{}\r\n\r\n", KEY.to_uppercase()).into(),
            format!("\"0x{KEY}\"").into(),
            format!("{}\n{}\n", &KEY[..60], &KEY[60..]).into(),
            utf16(&format!("\u{feff}{KEY}\r\n")),
        ] {
            assert_eq!(*read(&file, "key", &[32]).unwrap(), key);
        }
    }

    #[test]
    fn what_is_no_key_is_named_and_never_quoted() {
        for (file, cause) in [
            (" \n".into(), "it is empty"),
            (KEY[..32].into(), "has 32 hex digits; it should have 64"),
            (KEY[..63].into(), "has 63 hex digits"),
            (format!("{KEY}\n{KEY}\n"), "has 128 hex digits"),
            (format!("{KEY} # mine"), "follows its first 64 digits"),
            (format!(r#"{{"crypto": {{"kdf": {{}}, "cipher": "{KEY}"}}}}"#), "EIP-2335"),
            ("age-encryption.org/v1\n".into(), "an encrypted file"),
        ] {
            let message = read(file.as_bytes(), "key", &[32]).err().unwrap().message;
            assert!(message.contains(cause) && !message.contains(&KEY[..8]), "{message}");
        }
    }
}
