//! What commands print. Text and JSON are made from the same fields.

use std::{
    fmt::Display,
    io::{ErrorKind, Write, stderr, stdout},
    time::Duration,
};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use proverd_proto::v1::{self, ErrorReason, job::Outcome};
use proverd_protocols::{BinaryProof, CommitmentHash, TranscriptHash, formats::calldata};
use serde_json::{Map, Value, json};

use super::args::Options;
use crate::{
    convert::{given_hashes, plain_name},
    problem::{Problem, Result},
};

pub fn line(text: impl Display) -> Result<()> {
    bytes(format!("{text}\n").as_bytes())
}

/// A reader that has left, as `head` does, is no error.
pub fn bytes(bytes: &[u8]) -> Result<()> {
    match stdout().write_all(bytes).and_then(|()| stdout().flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Problem::new(ErrorReason::StorageFault, format!("the output could not be written: {error}")))
        }
        _ => Ok(()),
    }
}

pub fn error(message: &str) {
    let _ = writeln!(stderr(), "error: {message}");
}

pub fn warning(message: &str) {
    let _ = writeln!(stderr(), "warning: {message}");
}

/// A line of a circuit's `log()`.
pub fn logged(line: &str) {
    let _ = writeln!(stderr(), "{line}");
}

pub fn warnings(warnings: &[v1::Warning]) {
    warnings.iter().for_each(|each| warning(&each.message));
}

/// Bars show only on a terminal, and vanish when dropped.
fn bar(len: u64, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::new(len).with_style(style.progress_chars("=> ")).with_finish(ProgressFinish::AndClear)
}

fn ticking(bar: ProgressBar) -> ProgressBar {
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(100));
    }
    bar
}

pub fn spinner(message: &'static str) -> ProgressBar {
    ticking(bar(0, "{spinner} {msg} ({elapsed})").with_message(message))
}

pub fn bytes_bar(message: String, bytes: u64) -> ProgressBar {
    bar(bytes, "{msg} [{bar:30}] {bytes}/{total_bytes}, {eta} left").with_message(message)
}

pub fn lines_bar(bytes: Option<u64>) -> ProgressBar {
    let template = if bytes.is_some() {
        "verifying [{bar:30}] {msg} done, {eta} left"
    } else {
        "{spinner} {msg} verified"
    };
    bar(bytes.unwrap_or(0), template).with_message("0")
}

pub fn phase_bar() -> ProgressBar {
    ticking(bar(v1::Phase::Check as u64, "{spinner} proving [{bar:30}] {msg} ({elapsed})"))
}

pub fn show_phase(bar: &ProgressBar, phase: v1::Phase) {
    bar.set_position(phase as u64);
    bar.set_message(phase_name(phase).unwrap_or_else(|| "queued".into()));
}

fn phase_name(phase: v1::Phase) -> Option<String> {
    (phase != v1::Phase::Unspecified).then(|| plain_name(phase.as_str_name(), "PHASE_"))
}

pub fn verdict_name(verdict: v1::Verdict) -> String {
    plain_name(verdict.as_str_name(), "VERDICT_")
}

pub fn ran(runs: &[v1::OperatorRun]) -> Value {
    let kinds = |run: &v1::OperatorRun| {
        run.device_kinds().map(|kind| plain_name(kind.as_str_name(), "DEVICE_KIND_")).collect()
    };
    Value::Object(runs.iter().map(|run| (run.operator.clone(), kinds(run))).collect())
}

/// The cycles of each operator that ran on a device with a clock, and the share of them that its PEs were busy.
fn clocks(runs: &[v1::OperatorRun]) -> Value {
    let counts = |run: &v1::OperatorRun| {
        let clock = run.clock?;
        Some((run.operator.clone(), json!({ "cycles": clock.cycles, "utilisation": utilisation(&clock) })))
    };
    let counts: serde_json::Map<_, _> = runs.iter().filter_map(counts).collect();
    if counts.is_empty() { Value::Null } else { Value::Object(counts) }
}

pub fn utilisation(clock: &v1::ClockCounts) -> f64 {
    (1000.0 * clock.busy_pe_cycles as f64 / clock.pe_cycles.max(1) as f64).round() / 1000.0
}

/// Named values in the order in which text shows them. Null ones are left out.
pub type Fields = Vec<(&'static str, Value)>;

fn object(fields: Fields) -> Value {
    Value::Object(
        fields
            .into_iter()
            .filter(|(_, value)| !value.is_null())
            .map(|(name, value)| (name.into(), value))
            .collect::<Map<_, _>>(),
    )
}

fn plain(value: &Value) -> String {
    match value {
        Value::Null => "-".into(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

fn given(text: &str) -> Value {
    json!(Some(text).filter(|text| !text.is_empty()))
}

fn time(time: Option<prost_types::Timestamp>) -> Value {
    json!(time.map(|time| time.to_string()))
}

fn reasons(warnings: &[v1::Warning]) -> Value {
    json!((!warnings.is_empty()).then(|| warnings.iter().map(|warning| &warning.reason).collect::<Vec<_>>()))
}

pub fn record(options: &Options, fields: Fields) -> Result<()> {
    if options.json {
        return line(object(fields));
    }
    fields
        .iter()
        .filter(|(_, value)| !value.is_null())
        .try_for_each(|(name, value)| line(format!("{name:<15} {}", plain(value))))
}

pub fn table(options: &Options, columns: &[&str], records: impl Iterator<Item = Fields>) -> Result<()> {
    if options.json {
        return line(records.map(object).collect::<Value>());
    }
    let mut rows = vec![columns.iter().map(|column| column.to_uppercase()).collect::<Vec<_>>()];
    rows.extend(
        records.map(object).map(|record| columns.iter().map(|column| plain(&record[column])).collect()),
    );
    let widths: Vec<_> =
        (0..columns.len()).map(|i| rows.iter().map(|row| row[i].len()).max().unwrap_or(0)).collect();
    rows.iter().try_for_each(|row| {
        line(
            row.iter()
                .zip(&widths)
                .map(|(cell, width)| format!("{cell:<width$}"))
                .collect::<Vec<_>>()
                .join("  ")
                .trim_end(),
        )
    })
}

fn circuit_fields(circuit: &v1::Circuit) -> Fields {
    let (files, problem) =
        (circuit.files.clone().unwrap_or_default(), circuit.problem.clone().unwrap_or_default());
    let is_validated = matches!(circuit.state(), v1::CircuitState::Ready | v1::CircuitState::Damaged);
    let if_ready = |value: Value| if is_validated { value } else { Value::Null };
    let hashes = given_hashes(&files).unwrap_or_default();
    let if_proving = |value: Value| if circuit.can_prove { value } else { Value::Null };
    let unless_setup =
        |value: Value| if files.system() == v1::ProofSystem::Kzg { Value::Null } else { value };
    vec![
        ("name", json!(circuit.name)),
        ("state", json!(plain_name(circuit.state().as_str_name(), "CIRCUIT_STATE_"))),
        ("reason", given(&problem.reason)),
        ("message", given(&problem.message)),
        ("format", if_ready(json!(plain_name(files.format().as_str_name(), "KEY_FORMAT_")))),
        ("system", if_ready(json!(plain_name(files.system().as_str_name(), "PROOF_SYSTEM_")))),
        (
            "dialect",
            json!((circuit.dialect != 0).then(|| plain_name(circuit.dialect().as_str_name(), "KEY_FORMAT_"))),
        ),
        ("curve", if_ready(json!(plain_name(files.curve().as_str_name(), "CURVE_")))),
        ("hash", json!(hashes.commitment.map(CommitmentHash::name))),
        ("transcript", json!(hashes.transcript.map(TranscriptHash::name))),
        ("allow_forgeable_key", json!(files.allow_forgeable_key.then_some(true))),
        ("can_prove", if_ready(json!(circuit.can_prove))),
        ("public_signals", unless_setup(if_ready(json!(circuit.public_signals)))),
        ("wires", unless_setup(if_proving(json!(circuit.wires)))),
        ("domain_size", if_proving(json!(circuit.domain_size))),
        ("resident", if_proving(json!(circuit.resident))),
        ("key_sha256", given(&files.key_sha256)),
        ("r1cs_sha256", given(&files.r1cs_sha256)),
        ("wasm_sha256", given(&files.witness_generator_sha256)),
        (
            "wasm_runtime",
            json!(
                (circuit.generator_runtime != 0)
                    .then(|| plain_name(circuit.generator_runtime().as_str_name(), "GENERATOR_RUNTIME_"))
            ),
        ),
        ("warnings", reasons(&circuit.warnings)),
        ("created", time(circuit.create_time)),
    ]
}

pub fn circuit(options: &Options, circuit: &v1::Circuit) -> Result<()> {
    record(options, circuit_fields(circuit))
}

pub fn circuits(options: &Options, circuits: &[v1::Circuit]) -> Result<()> {
    table(
        options,
        &["name", "state", "system", "curve", "wires", "public_signals", "created"],
        circuits.iter().map(circuit_fields),
    )
}

fn job_fields(job: &v1::Job) -> Fields {
    let (problem, runs) = match &job.outcome {
        Some(Outcome::Problem(problem)) => (problem.clone(), None),
        Some(
            Outcome::Prove(v1::ProveResponse { ran: runs, .. })
            | Outcome::Pairing(v1::ComputePairingResponse { ran: runs, .. })
            | Outcome::Msm(v1::ComputeMsmResponse { ran: runs, .. })
            | Outcome::Ntt(v1::ComputeNttResponse { ran: runs, .. }),
        ) => (v1::Problem::default(), Some(&runs[..])),
        None => Default::default(),
    };
    vec![
        ("id", json!(job.id)),
        ("state", json!(plain_name(job.state().as_str_name(), "JOB_STATE_"))),
        ("phase", json!(phase_name(job.phase()))),
        ("reason", given(&problem.reason)),
        ("message", given(&problem.message)),
        ("circuit", given(&job.circuit_name)),
        ("key_sha256", given(&job.key_sha256)),
        ("request_id", given(&job.request_id)),
        ("priority", json!(job.priority)),
        ("attempts", json!(job.attempts)),
        ("deadline", time(job.deadline)),
        ("created", time(job.create_time)),
        ("started", time(job.start_time)),
        ("ended", time(job.end_time)),
        ("ran", runs.map_or(Value::Null, ran)),
        ("clock", runs.map_or(Value::Null, clocks)),
    ]
}

pub fn job(options: &Options, job: &v1::Job) -> Result<()> {
    record(options, job_fields(job))
}

pub fn jobs(options: &Options, jobs: &[v1::Job]) -> Result<()> {
    table(options, &["id", "state", "circuit", "priority", "created"], jobs.iter().map(job_fields))
}

pub fn devices(options: &Options, devices: &[v1::Device]) -> Result<()> {
    let fields = |device: &v1::Device| {
        vec![
            ("name", json!(device.name)),
            ("kind", json!(plain_name(device.kind().as_str_name(), "DEVICE_KIND_"))),
            ("state", json!(plain_name(device.state().as_str_name(), "DEVICE_STATE_"))),
            ("programs", json!(device.active_programs)),
            ("secrets", json!(device.secrets)),
            ("trusted", json!(device.trusted)),
            ("description", json!(device.description)),
            ("fault", given(&device.fault)),
        ]
    };
    table(
        options,
        &["name", "kind", "state", "programs", "secrets", "trusted", "description", "fault"],
        devices.iter().map(fields),
    )
}

/// The key and the devices that gave a result.
pub fn provenance(key_sha256: &str, runs: &[v1::OperatorRun]) -> Fields {
    vec![("key_sha256", given(key_sha256)), ("ran", ran(runs)), ("clock", clocks(runs))]
}

/// A value by itself, or in JSON with the devices that gave it.
pub fn result(options: &Options, value: Option<Value>, runs: &[v1::OperatorRun]) -> Result<()> {
    if !options.json {
        return value.map_or(Ok(()), |value| line(plain(&value)));
    }
    let operators = if runs.is_empty() { Value::Null } else { ran(runs) };
    line(object(vec![("result", value.unwrap_or_default()), ("ran", operators), ("clock", clocks(runs))]))
}

pub fn proved(options: &Options, proved: &v1::ProveResponse) -> Result<()> {
    let mut fields = provenance(&proved.key_sha256, &proved.ran);
    fields.push(("warnings", reasons(&proved.warnings)));
    if options.json { line(object(fields)) } else { Ok(()) }
}

pub fn verdict(options: &Options, response: &v1::VerifyResponse) -> Result<()> {
    let verdict = verdict_name(response.verdict());
    let fields = vec![
        ("verdict", json!(verdict)),
        ("key_sha256", given(&response.key_sha256)),
        ("ran", ran(&response.ran)),
        ("warnings", reasons(&response.warnings)),
    ];
    if options.json { line(object(fields)) } else { line(verdict) }
}

pub fn calldata(options: &Options, words: &BinaryProof) -> Result<()> {
    let arguments = calldata::to_arguments(words);
    line(if options.json { format!("[{arguments}]") } else { arguments })
}
