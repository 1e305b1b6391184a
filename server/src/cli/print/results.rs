//! The results that several commands print: values, verdicts, and what is said of a proof.

use std::fmt::Display;

use proverd_proto::v1::{self, ErrorReason, job::Outcome};
use serde_json::{Value, json};

use super::{
    fields::{if_not_empty, plain_text},
    runs::{clocks, provenance, ran},
    streams::line,
};
use crate::{
    cli::options::Options,
    convert::json::{self, object, statement, verdict_name, warning_reasons},
    problem::{Problem, Result},
};

/// Prints whichever form of a result `--json` chooses.
pub fn text_or_json(options: &Options, text: impl Display, json: Value) -> Result<()> {
    if options.json { line(json) } else { line(text) }
}

/// Prints a value by itself, or in JSON with the devices that gave it.
pub fn result(options: &Options, value: Option<Value>, runs: &[v1::OperatorRun]) -> Result<()> {
    if options.json {
        let operators = if runs.is_empty() { Value::Null } else { ran(runs) };
        let fields = vec![("result", value.unwrap_or_default()), ("ran", operators), ("clock", clocks(runs))];
        return line(object(fields));
    }
    match value {
        Some(value) => line(plain_text(&value)),
        None => Ok(()),
    }
}

/// Prints the result of a pairing or an MSM in hex, as the EIPs encode it.
pub fn computed(options: &Options, outcome: &Outcome) -> Result<()> {
    let (result, runs) = match outcome {
        // A pairing check answers with a word of 32 bytes, which is 0 or 1.
        Outcome::Pairing(product) if product.value.is_empty() => {
            (format!("{:064x}", u8::from(product.is_one)), &product.ran)
        }
        Outcome::Pairing(product) => (hex::encode(&product.value), &product.ran),
        Outcome::Msm(sum) => (hex::encode(&sum.point), &sum.ran),
        Outcome::Ntt(_) | Outcome::Prove(_) | Outcome::Problem(_) => {
            return Err(Problem::new(
                ErrorReason::WrongState,
                "the job's result can be fetched only over gRPC",
            ));
        }
    };
    text_or_json(options, &result, json!({ "result": result, "ran": ran(runs) }))
}

/// Prints a proof and where it came from, in JSON only.
pub fn proved(options: &Options, response: &v1::ProveResponse) -> Result<()> {
    if !options.json {
        return Ok(());
    }
    let mut fields = json::proof(response)?;
    fields.extend(provenance(&response.key_sha256, &response.ran));
    fields.push(("warnings", warning_reasons(&response.warnings)));
    line(object(fields))
}

/// Prints a verdict by itself, or in JSON with the key and the devices that gave it.
pub fn verdict(options: &Options, response: &v1::VerifyResponse) -> Result<()> {
    let verdict = verdict_name(response.verdict());
    let mut fields = vec![
        ("verdict", json!(verdict)),
        ("key_sha256", if_not_empty(&response.key_sha256)),
        ("ran", ran(&response.ran)),
        ("warnings", warning_reasons(&response.warnings)),
    ];
    fields.extend(response.statement.iter().flat_map(statement));
    text_or_json(options, verdict, object(fields))
}
