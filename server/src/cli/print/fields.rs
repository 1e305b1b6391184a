//! Records and tables, whose text and JSON are made from the same fields.

use serde_json::{Value, json};

use super::streams::line;
use crate::{
    cli::options::Options,
    convert::json::{Fields, object},
    problem::Result,
};

/// The room for a field's name in a record.
const NAME_WIDTH: usize = 15;

/// A value as text shows it: a string has no quotes, and null is a dash.
pub fn plain_text(value: &Value) -> String {
    match value {
        Value::Null => "-".into(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// A text field, which is left out if it is empty.
pub fn if_not_empty(text: &str) -> Value {
    if text.is_empty() { Value::Null } else { json!(text) }
}

/// A field with a time in RFC 3339's form.
pub fn time(time: Option<prost_types::Timestamp>) -> Value {
    json!(time.map(|time| time.to_string()))
}

/// Prints one record: a line for each field, or a JSON object.
pub fn record(options: &Options, fields: Fields) -> Result<()> {
    if options.json {
        return line(object(fields));
    }
    for (name, value) in &fields {
        if !value.is_null() {
            line(format!("{name:<NAME_WIDTH$} {}", plain_text(value)))?;
        }
    }
    Ok(())
}

/// Prints records as a table of the named columns, or as a JSON array with all of their fields.
pub fn table(options: &Options, columns: &[&str], records: impl Iterator<Item = Fields>) -> Result<()> {
    let records = records.map(object);
    if options.json {
        return line(records.collect::<Value>());
    }
    let header: Vec<_> = columns.iter().map(|column| column.to_uppercase()).collect();
    let mut rows = vec![header];
    for record in records {
        rows.push(columns.iter().map(|column| plain_text(&record[column])).collect());
    }
    let width_of = |column: usize| rows.iter().map(|row| row[column].len()).max().unwrap_or(0);
    let widths: Vec<_> = (0..columns.len()).map(width_of).collect();
    for row in &rows {
        let cells: Vec<_> = row.iter().zip(&widths).map(|(cell, width)| format!("{cell:<width$}")).collect();
        line(cells.join("  ").trim_end())?;
    }
    Ok(())
}
