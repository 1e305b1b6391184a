//! The scheme that a domain tag names, which is its defence against keys that are made to cancel others.

/// One of the three schemes of the draft.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Scheme {
    /// The messages of an aggregate must all differ.
    Basic,
    /// Each key is put before its message.
    Augmented,
    /// Each key has come with a proof of possession, which the caller has checked.
    Possession,
}

impl Scheme {
    /// Finds the scheme that a tag names.
    ///
    /// The draft's tags are `BLS_SIG_`, the hash's suite, a field for the scheme and `_`. That field starts
    /// with `NUL`, `AUG` or `POP`, and may go on with anything but `_`, as in `NUL:version=2`.
    ///
    /// A tag of another form names a scheme only if its last field is one of the three words, alone or before
    /// a colon, so that `MY_APP_POPULAR_` names none.
    pub fn of_tag(tag: &[u8]) -> Option<Self> {
        let fields = tag.strip_suffix(b"_")?;
        let last_separator = fields.iter().rposition(|&byte| byte == b'_')?;
        let last_field = &fields[last_separator + 1..];
        let (word, rest) = last_field.split_at_checked(3)?;
        let is_whole_word = rest.is_empty() || rest.starts_with(b":");
        if !is_whole_word && !tag.starts_with(b"BLS_SIG_") {
            return None;
        }
        match word {
            b"NUL" => Some(Self::Basic),
            b"AUG" => Some(Self::Augmented),
            b"POP" => Some(Self::Possession),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_field_decides() {
        const SUITE: &str = "BLS_SIG_BLS12381G2_XMD:SHA-256_SSWU_RO_";
        for (start, end, expected) in [
            (SUITE, "NUL_", Some(Scheme::Basic)),
            (SUITE, "NUL:version=2_", Some(Scheme::Basic)),
            (SUITE, "NUL:POP_", Some(Scheme::Basic)),
            (SUITE, "AUG:chain=7_", Some(Scheme::Augmented)),
            (SUITE, "AUGv2_", Some(Scheme::Augmented)),
            (SUITE, "POP:_", Some(Scheme::Possession)),
            ("MY_APP_", "POP_", Some(Scheme::Possession)),
            ("MY_APP_", "AUG:2_", Some(Scheme::Augmented)),
            ("MY_APP_", "POPULAR_", None),
            (SUITE, "POP", None),
            (SUITE, "pop_", None),
            (SUITE, "POP_app_", None),
            (SUITE, "", None),
            ("", "_", None),
        ] {
            assert_eq!(Scheme::of_tag(format!("{start}{end}").as_bytes()), expected, "{start}{end}");
        }
    }
}
