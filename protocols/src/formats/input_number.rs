//! A value of an `input.json`. snarkjs hands each to JavaScript's `BigInt`, and this reads what that reads,
//! as long as nothing is rounded or made up on the way.

use num_bigint::{BigInt, BigUint};

use crate::limits::MAX_NUMBER_DIGITS;

/// Why a value is not read as a number.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum NumberError {
    /// It has a fraction, or is no number at all.
    NotWhole,
    /// It has a point or an exponent, and JavaScript would take it for another number.
    Rounded,
    /// It has more digits than the limit.
    TooLong,
}

/// Reads the JSON text of one value as an integer.
pub(super) fn read(item: &str) -> Result<BigInt, NumberError> {
    match item {
        "true" => Ok(1.into()),
        "false" => Ok(0.into()),
        _ if item.starts_with('"') => {
            let text: String = serde_json::from_str(item).map_err(|_| NumberError::NotWhole)?;
            integer(text.trim())
        }
        _ if item.contains(['.', 'e', 'E']) => exact_double(item),
        _ => integer(item),
    }
}

/// Reads a sign and digits, in decimal or after `0x`, `0o` or `0b`.
fn integer(text: &str) -> Result<BigInt, NumberError> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let (radix, digits) = match unsigned.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => (16, digits),
        Some(("0o" | "0O", digits)) => (8, digits),
        Some(("0b" | "0B", digits)) => (2, digits),
        _ => (10, unsigned),
    };
    if !digits.chars().all(|digit| digit.is_digit(radix)) {
        return Err(NumberError::NotWhole);
    }
    // A binary digit holds a quarter of what a hex digit does.
    let most_digits = if radix == 2 { 4 * MAX_NUMBER_DIGITS } else { MAX_NUMBER_DIGITS };
    if digits.len() > most_digits {
        return Err(NumberError::TooLong);
    }
    let magnitude = BigUint::parse_bytes(digits.as_bytes(), radix).ok_or(NumberError::NotWhole)?;
    let magnitude = BigInt::from(magnitude);
    Ok(if text.starts_with('-') { -magnitude } else { magnitude })
}

/// Reads a bare number with a point or an exponent, if it is exactly a whole double.
///
/// Any other, such as the `1.2345678901234568e+29` that JavaScript writes for a large number, has lost
/// digits or is about to.
fn exact_double(text: &str) -> Result<BigInt, NumberError> {
    if text.len() > MAX_NUMBER_DIGITS {
        return Err(NumberError::TooLong);
    }
    let double: f64 = text.parse().map_err(|_| NumberError::NotWhole)?;
    if double.is_finite() && double.fract() != 0.0 {
        return Err(NumberError::NotWhole);
    }
    // Formatting gives all of a double's digits. Rounding changes a number by far less than a factor of
    // ten, so the two are equal if their digits are, apart from zeros at the ends.
    let rounded = format!("{double:.0}");
    let significant = |number: &str| number.replace(['-', '.'], "").trim_matches('0').to_owned();
    let mantissa = text.split(['e', 'E']).next().unwrap_or(text);
    if significant(mantissa) != significant(&rounded) {
        return Err(NumberError::Rounded);
    }
    integer(&rounded)
}
