//! One line of a batch: its text, and the JSON object on it.

use std::fmt::Display;

use proverd_proto::v1::ErrorReason;
use proverd_protocols::formats::unicode;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::value::RawValue;

use super::content::Content;
use crate::problem::{Problem, Result};

/// Removes white space and byte order marks. Any line may have a mark, since `cat` keeps that of each file.
pub fn trim(line: &str) -> &str {
    line.trim_matches(unicode::is_blank)
}

/// Refuses a line which shows that its file is not one JSON object to a line, and names the cause.
pub fn check_is_one_object(line: &str, content: Content) -> Result<()> {
    let cause = if line.starts_with('{') && line.contains("}\r{") {
        "its lines end in CR alone; end them in LF or CRLF".into()
    } else if line.starts_with(['[', ']', '"', '}']) || line == "{" {
        format!(
            "it is not a whole JSON object; the file needs one on each line, as `jq -c` writes them, or one array of \
             them. {}",
            content.advice_for_one_item()
        )
    } else {
        return Ok(());
    };
    Err(Problem::new(ErrorReason::Malformed, cause))
}

/// The field `id` of a line, if the line is an object that has one.
pub fn id_of(line: &str) -> Option<Box<RawValue>> {
    #[derive(Deserialize)]
    struct Identified {
        id: Box<RawValue>,
    }

    let Identified { id } = serde_json::from_str(line).ok()?;
    line.starts_with('{').then_some(id)
}

/// Reads the fields of a line.
pub fn parse_json<Fields: DeserializeOwned>(line: &str) -> Result<Fields> {
    serde_json::from_str(line).map_err(broken_json)
}

/// Refuses a line whose JSON does not parse, or has the wrong fields.
pub fn broken_json(cause: impl Display) -> Problem {
    Problem::new(ErrorReason::Malformed, format!("the line's JSON is broken: {cause}"))
}
