//! The TOML file of `proverd serve --config`, whose keys are the command's flags.

use std::{fmt::Display, path::Path};

use clap::Command;
use toml::{Table, Value};

use crate::{
    problem::{Problem, Result},
    stdio,
};

/// The flags that take a list.
const LIST_FLAGS: [&str; 4] = ["allow_origin", "circuit", "device", "countermeasures"];

/// Makes the file's values the defaults of the `serve` command, so that flags and variables beat them.
pub fn apply_file(mut serve: Command, path: &Path) -> Result<Command> {
    let mut unknown_keys = Vec::new();
    for (key, value) in read_table(path)? {
        let id = key.replace('-', "_");
        let is_flag = serve.get_arguments().any(|flag| *flag.get_id() == *id);
        if !is_flag || id == "config" || (value.is_table() && id != "circuit") {
            unknown_keys.push(format!("{key:?}"));
            continue;
        }
        let values = match &value {
            Value::Array(items) => items.iter().map(as_argument).collect(),
            single => vec![as_argument(single)],
        };
        if values.len() != 1 && !LIST_FLAGS.contains(&id.as_str()) {
            return Err(in_file(path, format!("{key} takes one value")));
        }
        serve = serve.mut_arg(id, |flag| flag.default_values(values));
    }
    if !unknown_keys.is_empty() {
        let keys = unknown_keys.join(", ");
        return Err(in_file(path, format!("unknown settings: {keys}; `proverd serve --help` lists them")));
    }
    Ok(serve)
}

fn read_table(path: &Path) -> Result<Table> {
    let bytes = stdio::read_setting(path).map_err(|error| in_file(path, error))?;
    let text = str::from_utf8(&bytes).map_err(|error| in_file(path, error))?;
    // The parser's full report would quote a line, and the line may hold a password.
    text.parse().map_err(|error: toml::de::Error| {
        let line = error.span().map_or(1, |span| text[..span.start].matches('\n').count() + 1);
        in_file(path, format!("line {line} is not valid TOML: {}", error.message()))
    })
}

/// Writes a value as it would be typed after its flag.
fn as_argument(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

fn in_file(path: &Path, problem: impl Display) -> Problem {
    Problem::bad_config(format!("{}: {problem}", path.display()))
}
