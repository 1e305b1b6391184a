//! The fields that say which devices ran the operators behind a result.

use proverd_proto::v1;
use serde_json::{Map, Value, json};

use super::fields::if_not_empty;
use crate::convert::{json::Fields, plain_name};

/// The kinds of device that ran each operator.
pub fn ran(runs: &[v1::OperatorRun]) -> Value {
    let mut operators = Map::new();
    for run in runs {
        let kinds = run.device_kinds().map(|kind| plain_name(kind.as_str_name(), "DEVICE_KIND_"));
        operators.insert(run.operator.clone(), kinds.collect());
    }
    Value::Object(operators)
}

/// The cycles and the utilisation of each operator that ran on a device with a clock, or null if none did.
pub fn clocks(runs: &[v1::OperatorRun]) -> Value {
    let mut operators = Map::new();
    for run in runs {
        if let Some(clock) = &run.clock {
            let counts = json!({ "cycles": clock.cycles, "utilisation": utilisation(clock) });
            operators.insert(run.operator.clone(), counts);
        }
    }
    if operators.is_empty() { Value::Null } else { Value::Object(operators) }
}

/// The share of their cycles that a device's processing elements were busy, to three decimal places.
pub fn utilisation(clock: &v1::ClockCounts) -> f64 {
    let thousandths = 1000.0 * clock.busy_pe_cycles as f64 / clock.pe_cycles.max(1) as f64;
    thousandths.round() / 1000.0
}

/// The key and the devices that gave a result.
pub fn provenance(key_sha256: &str, runs: &[v1::OperatorRun]) -> Fields {
    vec![("key_sha256", if_not_empty(key_sha256)), ("ran", ran(runs)), ("clock", clocks(runs))]
}
