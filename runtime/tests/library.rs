//! Uses the runtime as a library, with the small circuit in `tests/fixtures`.

use std::{fs, num::NonZeroUsize, path::Path, sync::Arc, time::Duration};

use parking_lot::Mutex;
use prometheus::Registry;
use proverd_engine::{
    Cancel, Curve, Data, Device, DeviceInfo, DeviceKind, Engine, Operator, Outcome, Pending, Program, Ran,
    Report, Trust, reference,
};
use proverd_protocols::{KeySources, ProofData, ProofJson, Proved, Source};
use proverd_runtime::{
    Circuit, Listener, Machine, Phase, ProveOptions, Reason, Result, Runtime, Settings, Timeline,
    VerifyRequest, Witness, WitnessForm,
};
use proverd_scheduler::{DeviceSpec, Metrics, Sender, Tenant, Watchdog};

const SCALAR_BYTES: usize = 32;

fn fixture(name: &str) -> Vec<u8> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures/bn254");
    fs::read(folder.join(name)).unwrap()
}

fn cpu_runtime() -> Runtime {
    runtime_with(Vec::new())
}

fn runtime_with(devices: Vec<DeviceSpec>) -> Runtime {
    let machine =
        Machine { threads: NonZeroUsize::new(2), memory_budget: Some(1 << 30), cpu_arithmetic: None };
    let settings = Settings { machine, ..Settings::default() };
    let registry = Registry::new();
    let watchdog = Watchdog { retest_delay: Duration::from_secs(600), ..Watchdog::default() };
    Runtime::new(&settings, devices, watchdog, &registry, &Metrics::new(&registry)).unwrap()
}

async fn open(runtime: &Runtime, key: &str, r1cs: Option<&str>) -> Circuit {
    let r1cs = r1cs.map(|name| Arc::new(fixture(name)) as Arc<dyn Source>);
    let sources = KeySources::snarkjs(Arc::new(fixture(key)), r1cs);
    let key = runtime.open_key(sources.clone()).await.unwrap();
    Circuit::standalone(key, sources, None)
}

async fn prove(runtime: &Runtime, circuit: &Circuit, wtns: Vec<u8>, listener: Listener) -> Result<Proved> {
    let witness = Witness::in_memory(WitnessForm::Wtns, Arc::new(wtns), None);
    runtime.prove(circuit, witness, &ProveOptions::default(), &Timeline::start(listener)).await
}

/// Returns the proof that snarkjs made, with `tag` as its second public signal. The true one is 7.
fn snarkjs_proof(tag: &str) -> ProofData {
    let proof = String::from_utf8(fixture("proof.json")).unwrap();
    let public = String::from_utf8(fixture("public.json")).unwrap();
    ProofData::Snarkjs(ProofJson { proof, public: public.replace("\"7\"", &format!("\"{tag}\"")) })
}

#[tokio::test]
async fn a_proof_is_made_in_phases_and_verifies() {
    let runtime = cpu_runtime();
    let circuit = open(&runtime, "circuit.zkey", None).await;
    let phases = Arc::new(Mutex::new(Vec::new()));
    let heard = phases.clone();
    let listener = Listener::new(move |phase| heard.lock().push(phase));

    let proved = prove(&runtime, &circuit, fixture("witness.wtns"), listener).await.unwrap();
    let verdict = runtime.verify(Sender::LOCAL, &circuit, proved.data, None).await.unwrap();

    assert!(verdict.is_valid);
    assert_eq!(phases.lock().first(), Some(&Phase::Waiting));
    assert_eq!(phases.lock().last(), Some(&Phase::Working(proverd_protocols::Phase::Check)));
}

#[tokio::test]
async fn a_false_statement_is_a_verdict_and_no_error() {
    let runtime = cpu_runtime();
    let circuit = open(&runtime, "verification_key.json", None).await;
    for (tag, is_true) in [("7", true), ("8", false)] {
        let verdict = runtime.verify(Sender::LOCAL, &circuit, snarkjs_proof(tag), None).await.unwrap();
        assert_eq!(verdict.is_valid, is_true);
    }
    assert_eq!(runtime.outcomes.verdicts_given(), 2);
}

#[tokio::test]
async fn each_of_many_proofs_gets_its_own_answer() {
    let runtime = cpu_runtime();
    let circuit = Arc::new(open(&runtime, "verification_key.json", None).await);
    let cases = [("7", None), ("8", None), ("7", Some(DeviceKind::Fpga)), ("-1", None), ("7", None)];
    let requests =
        cases.map(|(tag, pin)| VerifyRequest { circuit: circuit.clone(), proof: snarkjs_proof(tag), pin });

    let mut answers = Vec::new();
    for queued in runtime.verify_all(Sender::LOCAL, requests.into()).await {
        let verdict = match queued {
            Ok(pending) => pending.wait().await,
            Err(error) => Err(error),
        };
        answers.push(verdict.map(|verdict| verdict.is_valid).map_err(|error| error.reason));
    }

    assert_eq!(answers, [Ok(true), Ok(false), Err(Reason::NoSuchDevice), Err(Reason::OutOfRange), Ok(true)]);
}

#[tokio::test]
async fn a_witness_that_breaks_a_constraint_is_refused() {
    let runtime = cpu_runtime();
    let circuit = open(&runtime, "circuit.zkey", Some("circuit.r1cs")).await;
    // The last wire is a bit, and its scalar is little-endian.
    let mut wtns = fixture("witness.wtns");
    let last_wire = wtns.len() - SCALAR_BYTES;
    wtns[last_wire] = 2;

    let error = prove(&runtime, &circuit, wtns, Listener::default()).await.unwrap_err();

    assert_eq!(error.reason, Reason::WitnessUnsatisfied);
    assert_eq!(error.field, Some("witness"));
}

#[tokio::test]
async fn a_forgeable_key_gives_verdicts_only_if_its_owner_allows_it() {
    let runtime = cpu_runtime();
    let mut circuit = open(&runtime, "uncontributed.zkey", None).await;
    assert_eq!(circuit.key.warnings()[0].reason(), "NO_CONTRIBUTION");
    let proved = prove(&runtime, &circuit, fixture("witness.wtns"), Listener::default()).await.unwrap();

    let error = runtime.verify(Sender::LOCAL, &circuit, proved.data.clone(), None).await.unwrap_err();
    assert_eq!(error.reason, Reason::ForgeableKey);

    circuit.allows_forgeable_key = true;
    assert!(runtime.verify(Sender::LOCAL, &circuit, proved.data, None).await.unwrap().is_valid);
}

#[tokio::test]
async fn a_panic_is_reported_as_a_bug_and_the_runtime_goes_on() {
    let runtime = cpu_runtime();
    let tenant = Tenant::named("team");

    let error = runtime.run_light::<()>(&tenant, None, |_| panic!("on purpose")).await.unwrap_err();

    assert_eq!(error.reason, Reason::Internal);
    assert!(!error.reason.is_refusal());
    assert_eq!(runtime.run_light(&tenant, None, |_| Ok(1)).await, Ok(1));
}

/// A card that computes its first program, and answers each later one with that result.
#[derive(Default)]
struct StuckCard(Mutex<Option<Vec<Data>>>);

impl Engine for StuckCard {
    fn submit(&self, program: Program, _: &Cancel) -> Pending {
        let outputs = self.0.lock().get_or_insert_with(|| reference::run(&program)).clone();
        let report = Report::of(Ran::all_on(DeviceKind::Fpga, &program));
        Pending::new(|| Ok(Outcome { outputs, report }))
    }
}

impl Device for StuckCard {
    fn info(&self) -> DeviceInfo {
        DeviceInfo { kind: DeviceKind::Fpga, description: String::new(), memory_bytes: None }
    }

    fn supports(&self, _: Curve, _: Operator) -> bool {
        true
    }

    fn cost(&self, _: &Program) -> Duration {
        Duration::ZERO
    }
}

#[tokio::test]
async fn a_card_that_repeats_its_last_result_changes_no_verdict() {
    let device = Arc::new(StuckCard::default());
    let runtime =
        runtime_with(vec![DeviceSpec { name: "fpga-0".into(), device, trust: Trust::ALL, is_tested: true }]);
    let circuit = open(&runtime, "verification_key.json", None).await;
    // The true proof comes first, so that the stale result is one that meant "valid".
    for (tag, is_true, is_quarantined) in [("7", true, false), ("8", false, false), ("7", true, true)] {
        let verdict = runtime
            .verify(Sender::LOCAL, &circuit, snarkjs_proof(tag), Some(DeviceKind::Fpga))
            .await
            .unwrap();
        assert_eq!(verdict.is_valid, is_true);
        assert_eq!(runtime.pool.devices()[1].fault.is_some(), is_quarantined);
    }
}
