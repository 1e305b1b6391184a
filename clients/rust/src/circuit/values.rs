//! Rust's values as the JSON and the bytes that the API takes.

use std::io;

use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};

use crate::error::{Error, Result};

/// Writes compact JSON, and fails on a float.
///
/// serde_json reads an integer beyond 64 bits as a float. That has been rounded, so the proof would be of
/// another statement.
struct NoFloats;

fn float_error() -> io::Error {
    io::Error::other("a number is a float; give a large integer as a string")
}

impl Formatter for NoFloats {
    fn write_f32<W: ?Sized + io::Write>(&mut self, _: &mut W, _: f32) -> io::Result<()> {
        Err(float_error())
    }

    fn write_f64<W: ?Sized + io::Write>(&mut self, _: &mut W, _: f64) -> io::Result<()> {
        Err(float_error())
    }
}

/// Writes a value as JSON, with every integer exact. `name` is for the error.
pub(super) fn to_json(value: &impl Serialize, name: &str) -> Result<String> {
    let mut json = Vec::new();
    value
        .serialize(&mut Serializer::with_formatter(&mut json, NoFloats))
        .map_err(|error| Error::malformed(format!("{name} cannot be written as JSON: {error}")))?;
    Ok(String::from_utf8_lossy(&json).into_owned())
}

/// Reads a field that must be there, in hex with or without `0x`.
pub(super) fn from_hex(field: Option<String>, name: &str) -> Result<Vec<u8>> {
    let bytes = field.and_then(|text| hex::decode(text.strip_prefix("0x").unwrap_or(&text)).ok());
    bytes.ok_or_else(|| Error::malformed(format!("{name} should be bytes in hex")))
}
