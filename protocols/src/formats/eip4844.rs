//! The trusted setup of EIP-4844, as c-kzg's `trusted_setup.txt` or as the consensus specs' JSON.
//!
//! The text is two counts, then in hex the G1 points in Lagrange form, the powers of τ in G2 and, in
//! later files, the powers of τ in G1. Points stay compressed here, since few uses need them all.

use serde::Deserialize;

use super::{FileKind, text};
use crate::{
    Refusal, Result, Source,
    error::{refusal, refuse},
    limits::{MAX_SETUP_BYTES, MAX_SETUP_POINTS},
};

const JSON_FIELDS: [&str; 3] = ["g1_lagrange", "g2_monomial", "g1_monomial"];

pub(crate) const LAGRANGE: &str = "Lagrange point";
pub(crate) const G2_POWER: &str = "G2 point";
pub(crate) const G1_POWER: &str = "monomial point";

/// Its counts are within the limits, and that of the Lagrange points is a power of two.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SetupFile {
    /// In the natural order of the domain, which is not a blob's.
    pub(crate) lagrange: Vec<[u8; 48]>,
    pub(crate) g2_powers: Vec<[u8; 96]>,
    /// As many as the Lagrange points, or none.
    pub(crate) g1_powers: Vec<[u8; 48]>,
}

#[derive(Deserialize)]
struct Json<'a> {
    #[serde(borrow)]
    g1_lagrange: Vec<&'a str>,
    g2_monomial: Vec<&'a str>,
    #[serde(default)]
    g1_monomial: Vec<&'a str>,
}

/// Whether text starts as a setup does.
pub(super) fn is_start(text: &[u8]) -> bool {
    let mut words =
        text.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_').filter(|w| !w.is_empty());
    let is_count = |word: &[u8]| word.len() <= 20 && word.iter().all(u8::is_ascii_digit);
    match (text.first(), [(); 3].map(|()| words.next())) {
        (Some(b'{'), [Some(field), ..]) => JSON_FIELDS.iter().any(|name| name.as_bytes() == field),
        (Some(b'0'..=b'9'), [Some(g1), Some(g2), Some(point)]) => {
            is_count(g1) && is_count(g2) && point.len() > 90
        }
        _ => false,
    }
}

impl SetupFile {
    pub fn read(source: &dyn Source) -> Result<Self> {
        let kind = FileKind::of(source)?;
        let wrong_kind = || kind.instead_of("setup", "a KZG setup, such as trusted_setup.txt");
        if ![FileKind::KzgSetup, FileKind::Json, FileKind::PLAIN_TEXT].contains(&kind) {
            return Err(wrong_kind().into());
        } else if source.size() > MAX_SETUP_BYTES {
            refuse!(LimitExceeded, "setup", "the setup is over the limit of {MAX_SETUP_BYTES} bytes");
        }
        let text = text::any_unicode(&source.head(MAX_SETUP_BYTES)?)
            .ok_or_else(|| refusal!(Malformed, "setup", "the setup is not UTF-8 or UTF-16 text"))?;
        let text = text.trim_start_matches('\u{feff}').trim_start();
        Ok(match text.starts_with(['{', '[']) {
            true if !text.contains(JSON_FIELDS[0]) && kind == FileKind::Json => Err(wrong_kind()),
            true => Self::from_json(text),
            false => Self::from_text(text),
        }?)
    }

    fn from_text(text: &str) -> Result<Self, Refusal> {
        let mut words = text.split_ascii_whitespace();
        let mut count = || words.next().and_then(|word| word.parse::<usize>().ok());
        let (Some(g1), Some(g2)) = (count(), count()) else {
            refuse!(
                WrongFileKind,
                "setup",
                "the setup file should start as trusted_setup.txt does, with its counts of G1 and G2 points"
            );
        };
        check_counts(g1, g2)?;
        let (older, whole) = (g1 + g2, 2 * g1 + g2);
        let points: Vec<_> = words.take(whole + 1).collect();
        if points.len() > whole {
            refuse!(
                Malformed,
                "setup",
                "the setup goes on after the {whole} points that its counts call for"
            );
        } else if points.len() != older && points.len() != whole {
            refuse!(
                Truncated,
                "setup",
                "the setup is truncated: it has {} points, and its counts call for {whole}, or {older} without the monomial part",
                points.len()
            );
        }
        Self::from_lists(&points[..g1], &points[g1..older], &points[older..])
    }

    fn from_json(text: &str) -> Result<Self, Refusal> {
        let Json { g1_lagrange, g2_monomial, g1_monomial } =
            serde_json::from_str(text).map_err(|error| match error.is_eof() {
                true => refusal!(Truncated, "setup", "the setup's JSON is truncated"),
                false => refusal!(Malformed, "setup", "the setup's JSON is broken: {error}"),
            })?;
        let (lagrange, monomial) = (g1_lagrange.len(), g1_monomial.len());
        check_counts(lagrange, g2_monomial.len())?;
        if monomial != 0 && monomial != lagrange {
            refuse!(
                Malformed,
                "setup",
                "the setup has {lagrange} Lagrange points but {monomial} monomial ones"
            );
        }
        Self::from_lists(&g1_lagrange, &g2_monomial, &g1_monomial)
    }

    fn from_lists(lagrange: &[&str], g2_powers: &[&str], g1_powers: &[&str]) -> Result<Self, Refusal> {
        Ok(Self {
            lagrange: unhex(lagrange, LAGRANGE)?,
            g2_powers: unhex(g2_powers, G2_POWER)?,
            g1_powers: unhex(g1_powers, G1_POWER)?,
        })
    }

    /// As c-kzg writes it.
    pub fn to_text(&self) -> String {
        let counts = [self.lagrange.len(), self.g2_powers.len()].map(|count| count.to_string());
        let lines = counts
            .into_iter()
            .chain(self.lagrange.iter().map(hex::encode))
            .chain(self.g2_powers.iter().map(hex::encode))
            .chain(self.g1_powers.iter().map(hex::encode));
        lines.map(|line| line + "\n").collect()
    }
}

fn check_counts(g1: usize, g2: usize) -> Result<(), Refusal> {
    if g1.max(g2) > MAX_SETUP_POINTS {
        refuse!(
            LimitExceeded,
            "setup",
            "the setup counts {g1} G1 and {g2} G2 points; the limit for each is {MAX_SETUP_POINTS}"
        );
    } else if g1.min(g2) < 2 || !g1.is_power_of_two() {
        refuse!(
            Malformed,
            "setup",
            "the setup counts {g1} G1 and {g2} G2 points; it needs two or more of each, and a power of two in G1"
        );
    }
    Ok(())
}

fn unhex<const BYTES: usize>(points: &[&str], name: &str) -> Result<Vec<[u8; BYTES]>, Refusal> {
    let read = |(index, word): (usize, &&str)| {
        text::hex_run(word).and_then(|bytes| bytes.try_into().ok()).ok_or_else(|| {
            let digits = 2 * BYTES;
            match word.len() < digits && word.bytes().all(|digit| digit.is_ascii_hexdigit()) {
                true => refusal!(
                    Truncated,
                    "setup",
                    "{name} {index} of the setup is truncated: it has {} of its {digits} hex digits",
                    word.len()
                ),
                false => {
                    refusal!(Malformed, "setup", "{name} {index} of the setup should be {digits} hex digits")
                }
            }
        })
    };
    points.iter().enumerate().map(read).collect()
}
