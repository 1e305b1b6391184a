//! Files that hold one key, in hex or as its bytes. No refusal quotes one, and no table is indexed by its digits.

use zeroize::Zeroizing;

use super::{FileKind, age, text};
use crate::{
    Refusal,
    error::{refusal, refuse},
    ipe,
};

/// The file's text, without the byte order mark and the white space around it.
pub(crate) fn text_of(file: &[u8]) -> Option<Zeroizing<String>> {
    let whole = Zeroizing::new(text::any_unicode(file)?);
    Some(whole.trim_start_matches('\u{feff}').trim().to_owned().into())
}

/// Names a file of one of the schemes that has been given in another's place.
pub(crate) fn misplaced(file: &[u8]) -> Option<FileKind> {
    if age::is_encrypted(file) {
        Some(FileKind::Other("an encrypted file (age)"))
    } else {
        ipe::describe(file).map(FileKind::Other)
    }
}

/// The key's bytes, of which there may be any of `lengths`.
pub fn read(file: &[u8], input: &'static str, lengths: &[usize]) -> Result<Zeroizing<Vec<u8>>, Refusal> {
    let instead = |kind: FileKind| Err(kind.instead_of(input, "hex"));
    if let Some(kind) = misplaced(file) {
        return instead(kind);
    }
    // One random key in 2^44 looks like text.
    let is_plain = file.iter().fold(true, |all, byte| all & matches!(byte, b'\t'..=b'\r' | b' '..=b'~'));
    if !is_plain && lengths.contains(&file.len()) {
        return Ok(file.to_vec().into());
    }
    let times =
        |factor: usize| lengths.iter().map(|len| (factor * len).to_string()).collect::<Vec<_>>().join(" or ");
    let Some(text) = text_of(file) else {
        let (len, wanted) = (file.len(), times(1));
        refuse!(
            WrongFileKind,
            input,
            "the {input} file should be hex, or {wanted} bytes, but it is {len} bytes"
        );
    };
    let unquoted = text.trim_matches(['"', '\'']);
    let digits = unquoted.strip_prefix("0x").or(unquoted.strip_prefix("0X")).unwrap_or(unquoted);
    let digits = Zeroizing::new(digits.split_whitespace().collect::<String>());
    match base16ct::mixed::decode_vec(&*digits).map(Zeroizing::new) {
        Ok(key) if lengths.contains(&key.len()) => Ok(key),
        _ if text.is_empty() => instead(FileKind::Empty),
        _ if text.starts_with('{') && text.contains("\"kdf\"") => {
            instead(FileKind::Other("a keystore (EIP-2335) under a password; export the key from it first"))
        }
        _ if text.starts_with(['{', '[']) => instead(FileKind::Json),
        _ if text.starts_with("-----BEGIN") => instead(FileKind::Other("a PEM file")),
        _ => Err(match digits.chars().position(|digit| !digit.is_ascii_hexdigit()) {
            Some(place) => refusal!(
                Malformed,
                input,
                "the {input} should be hex, but something else follows its first {place} digits"
            ),
            None => refusal!(
                Malformed,
                input,
                "the {input} has {} hex digits; it should have {}",
                digits.len(),
                times(2)
            ),
        }),
    }
}

/// A line of hex.
pub fn write(key: &[u8]) -> Zeroizing<Vec<u8>> {
    let mut line = Zeroizing::new(vec![b'\n'; 2 * key.len() + 1]);
    base16ct::lower::encode(key, &mut line).expect("the line has room");
    line
}

/// Whether the file is a key of one of the schemes, as their commands write it.
pub fn is_key(file: &[u8]) -> bool {
    let is_hex_key = || text::any_unicode(file).is_some() && read(file, "key", &[32, 48, 96]).is_ok();
    ipe::describe(file).is_some() || is_hex_key()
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
