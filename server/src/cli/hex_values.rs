//! Values in hex, as arguments and lines give them.

use bytes::Bytes;
use proverd_protocols::formats::text;

use crate::problem::Result;

/// The bytes of a value, for a request. A refusal calls the value the `input`.
pub fn unhex(digits: &str, input: &'static str) -> Result<Bytes> {
    Ok(text::hex(digits, input)?.into())
}

/// The bytes of each of a list of values.
pub fn unhex_each(
    values: impl IntoIterator<Item = impl AsRef<str>>,
    input: &'static str,
) -> Result<Vec<Bytes>> {
    values.into_iter().map(|digits| unhex(digits.as_ref(), input)).collect()
}
