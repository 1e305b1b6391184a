//! The JSON forms of results that the command line prints and that HTTP callers get alike.

use proverd_proto::v1;
use proverd_protocols::ProofData;
use serde_json::{Map, Value, json};

use super::{fields::plain_name, proofs::proof_data};
use crate::problem::{Problem, Result};

/// Named values in the order in which text shows them. Null ones are left out.
pub type Fields = Vec<(&'static str, Value)>;

/// The fields as a JSON object.
pub fn object(fields: Fields) -> Value {
    let mut object = Map::new();
    for (name, value) in fields {
        if !value.is_null() {
            object.insert(name.into(), value);
        }
    }
    Value::Object(object)
}

/// Bytes in hex, with the 0x that Ethereum's tools expect.
pub fn prefixed_hex(bytes: &[u8]) -> String {
    format!("0x{}", hex::encode(bytes))
}

/// The fields `proof` and `public` of a line that `verify-batch` reads: snarkjs's objects, or else hex.
pub fn proof(response: &v1::ProveResponse) -> Result<Fields> {
    let parse = |text: &str| {
        serde_json::from_str(text).map_err(|_| Problem::internal("a proof was made whose JSON is broken"))
    };
    let [proof, public] = match proof_data(response.proof.clone())? {
        ProofData::Snarkjs(files) => [parse(&files.proof)?, parse(&files.public)?],
        binary => binary.files().map(|file| json!(prefixed_hex(file))),
    };
    Ok(vec![("proof", proof), ("public", public)])
}

/// The fields `reason` and `message`.
pub fn problem(problem: &Problem) -> Fields {
    vec![("reason", json!(problem.reason_name())), ("message", json!(problem.message))]
}

/// The word `valid` or `invalid`.
pub fn verdict_name(verdict: v1::Verdict) -> String {
    plain_name(verdict.as_str_name(), "VERDICT_")
}

/// A word such as `queued`.
pub fn job_state_name(state: v1::JobState) -> String {
    plain_name(state.as_str_name(), "JOB_STATE_")
}

/// The fields that say what a receipt's verdict is about.
pub fn statement(statement: &v1::ReceiptStatement) -> [(&'static str, Value); 2] {
    [
        ("program", json!(prefixed_hex(&statement.program))),
        ("public_values_digest", json!(prefixed_hex(&statement.public_values_digest))),
    ]
}

/// A field that lists the reasons of warnings, and is left out if there are none.
pub fn warning_reasons(warnings: &[v1::Warning]) -> Value {
    if warnings.is_empty() {
        return Value::Null;
    }
    warnings.iter().map(|warning| json!(warning.reason)).collect()
}
