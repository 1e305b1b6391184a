//! The trusted setup of EIP-4844, as c-kzg's `trusted_setup.txt` or as the consensus specs' JSON.
//!
//! The text is two counts, then in hex the G1 points in Lagrange form, the powers of τ in G2 and, in
//! later files, the powers of τ in G1. Points stay compressed here, since few uses need them all.

use serde::Deserialize;

use super::{FileKind, kind::SETUP_JSON_FIELDS, text, unicode};
use crate::{
    Refusal, Result, Source,
    error::{refusal, refuse},
    kzg::{CompressedSetup, G1_POWER, G2_POWER, LAGRANGE},
    limits::{MAX_JSON_ITEMS, MAX_SETUP_BYTES, MAX_SETUP_POINTS},
};

#[derive(Deserialize)]
struct Json<'a> {
    #[serde(borrow)]
    g1_lagrange: Vec<&'a str>,
    g2_monomial: Vec<&'a str>,
    #[serde(default)]
    g1_monomial: Vec<&'a str>,
}

/// Reads a setup in either form.
pub fn read(source: &dyn Source) -> Result<CompressedSetup> {
    let kind = FileKind::of(source)?;
    let wrong_kind = || kind.instead_of("setup", "a KZG setup, such as trusted_setup.txt");
    if ![FileKind::KzgSetup, FileKind::Json, FileKind::PLAIN_TEXT].contains(&kind) {
        return Err(wrong_kind().into());
    }
    if source.size() > MAX_SETUP_BYTES {
        refuse!(LimitExceeded, "setup", "the setup is over the limit of {MAX_SETUP_BYTES} bytes");
    }
    let Some(text) = unicode::decode(&source.head(MAX_SETUP_BYTES)?) else {
        refuse!(Malformed, "setup", "the setup is not UTF-8 or UTF-16 text");
    };
    let text = text.trim_start();
    if !text.starts_with(['{', '[']) {
        return Ok(from_text(text)?);
    }
    let [lagrange_field, ..] = SETUP_JSON_FIELDS;
    if kind == FileKind::Json && !text.contains(lagrange_field) {
        return Err(wrong_kind().into());
    }
    Ok(from_json(text)?)
}

fn from_text(text: &str) -> Result<CompressedSetup, Refusal> {
    let mut words = text.split_ascii_whitespace();
    let g1 = words.next().and_then(|word| word.parse::<usize>().ok());
    let g2 = words.next().and_then(|word| word.parse::<usize>().ok());
    let (Some(g1), Some(g2)) = (g1, g2) else {
        refuse!(
            WrongFileKind,
            "setup",
            "the setup file should start as trusted_setup.txt does, with its counts of G1 and G2 points"
        );
    };
    check_counts(g1, g2)?;
    // Older files end before the powers of τ in G1.
    let older = g1 + g2;
    let whole = older + g1;
    let points: Vec<_> = words.take(whole + 1).collect();
    if points.len() > whole {
        refuse!(Malformed, "setup", "the setup goes on after the {whole} points that its counts call for");
    }
    if points.len() != older && points.len() != whole {
        refuse!(
            Truncated,
            "setup",
            "the setup is truncated: it has {} points, and its counts call for {whole}, or {older} without the monomial part",
            points.len()
        );
    }
    from_lists(&points[..g1], &points[g1..older], &points[older..])
}

fn from_json(text: &str) -> Result<CompressedSetup, Refusal> {
    // An item of a list takes far more memory than its text, so they are counted before any is kept.
    if text.matches(',').count() > MAX_JSON_ITEMS {
        refuse!(
            LimitExceeded,
            "setup",
            "the setup's JSON is over the limit of {MAX_SETUP_POINTS} points in a list"
        );
    }
    let Json { g1_lagrange, g2_monomial, g1_monomial } = match serde_json::from_str(text) {
        Ok(json) => json,
        Err(error) if error.is_eof() => refuse!(Truncated, "setup", "the setup's JSON is truncated"),
        Err(error) => refuse!(Malformed, "setup", "the setup's JSON is broken: {error}"),
    };
    let lagrange = g1_lagrange.len();
    let monomial = g1_monomial.len();
    check_counts(lagrange, g2_monomial.len())?;
    if monomial != 0 && monomial != lagrange {
        refuse!(Malformed, "setup", "the setup has {lagrange} Lagrange points but {monomial} monomial ones");
    }
    from_lists(&g1_lagrange, &g2_monomial, &g1_monomial)
}

fn from_lists(lagrange: &[&str], g2_powers: &[&str], g1_powers: &[&str]) -> Result<CompressedSetup, Refusal> {
    Ok(CompressedSetup {
        lagrange: unhex(lagrange, LAGRANGE)?,
        g2_powers: unhex(g2_powers, G2_POWER)?,
        g1_powers: unhex(g1_powers, G1_POWER)?,
    })
}

/// Writes the setup as c-kzg does.
pub fn to_text(setup: &CompressedSetup) -> String {
    let counts = [setup.lagrange.len(), setup.g2_powers.len()].map(|count| count.to_string());
    let lines = counts
        .into_iter()
        .chain(setup.lagrange.iter().map(hex::encode))
        .chain(setup.g2_powers.iter().map(hex::encode))
        .chain(setup.g1_powers.iter().map(hex::encode));
    lines.map(|line| line + "\n").collect()
}

fn check_counts(g1: usize, g2: usize) -> Result<(), Refusal> {
    if g1.max(g2) > MAX_SETUP_POINTS {
        refuse!(
            LimitExceeded,
            "setup",
            "the setup counts {g1} G1 and {g2} G2 points; the limit for each is {MAX_SETUP_POINTS}"
        );
    }
    if g1.min(g2) < 2 || !g1.is_power_of_two() {
        refuse!(
            Malformed,
            "setup",
            "the setup counts {g1} G1 and {g2} G2 points; it needs two or more of each, and a power of two in G1"
        );
    }
    Ok(())
}

/// Decodes a list of points, of which a refusal calls each `name`.
fn unhex<const BYTES: usize>(words: &[&str], name: &str) -> Result<Vec<[u8; BYTES]>, Refusal> {
    let mut points = Vec::with_capacity(words.len());
    for (index, word) in words.iter().enumerate() {
        let Some(point) = text::hex_run(word).and_then(|bytes| bytes.try_into().ok()) else {
            return Err(bad_point(word, 2 * BYTES, name, index));
        };
        points.push(point);
    }
    Ok(points)
}

/// The refusal of a `word` that is not so many hex `digits`.
fn bad_point(word: &str, digits: usize, name: &str, index: usize) -> Refusal {
    let len = word.len();
    if len < digits && word.bytes().all(|digit| digit.is_ascii_hexdigit()) {
        refusal!(
            Truncated,
            "setup",
            "{name} {index} of the setup is truncated: it has {len} of its {digits} hex digits"
        )
    } else {
        refusal!(Malformed, "setup", "{name} {index} of the setup should be {digits} hex digits")
    }
}
