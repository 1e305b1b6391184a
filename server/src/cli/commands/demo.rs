//! `proverd demo`: a whole round trip with nothing to prepare: a key, a daemon, a proof, and two verdicts.

use std::{ffi::OsStr, path::Path, sync::Arc, time::Instant};

use futures::{FutureExt, channel::oneshot};
use proverd_algebra::Bn254;
use proverd_client::Client;
use proverd_engine::DeviceKind;
use proverd_proto::v1::{self, Verdict, circuit_ref::Reference, proof::Encoding};
use proverd_protocols::{KeyHeader, KeySources, demo::hash_chain, formats::zkey::setup_groth16};
use proverd_runtime::WitnessForm;
use serde_json::json;

use super::circuit::{self, Replacing};
use crate::{
    cli::{
        backend::Backend,
        environment,
        fault::system_fault,
        files::{CircuitSources, WitnessFile},
        options::Options,
        print,
        progress::Bars,
        remote,
    },
    config::ServeConfig,
    convert::json::verdict_name,
    daemon::Daemon,
    problem::Result,
};

/// The length of the chain of fifth powers.
const ROUNDS: u32 = 1000;
/// A fifth power is three multiplications.
const CONSTRAINTS: u32 = 3 * ROUNDS;

/// Starts a daemon in a temporary folder, makes the round trip, and stops the daemon.
pub async fn run(options: &Options) -> Result<()> {
    let data_dir = tempfile::Builder::new().prefix("proverd-demo-").tempdir().map_err(system_fault)?;
    let config = daemon_config(options, data_dir.path())?;
    let daemon = Daemon::open(&config).await?;
    let mut options = options.clone();
    options.server = Some(format!("http://{}", daemon.address));

    let (stop, stopped) = oneshot::channel::<()>();
    let visit = async {
        let result = round_trip(&options).await;
        drop(stop);
        result
    };
    let serve = daemon.run(stopped.map(drop).into_stream());
    let (visited, served) = tokio::join!(visit, serve);
    visited.and(served)
}

fn daemon_config(options: &Options, data_dir: &Path) -> Result<ServeConfig> {
    // The variables of a real daemon must not point this one at its database.
    let parser = environment::parser_for::<ServeConfig>().mut_args(|flag| flag.env(None));
    let device = if options.pin()? == Some(DeviceKind::Rtl) { DeviceKind::Rtl } else { DeviceKind::Cpu };
    let flags = ["--listen=127.0.0.1:0", "--http=127.0.0.1:0", "--device", device.name(), "--data-dir"];
    let mut arguments = Vec::from(flags.map(OsStr::new));
    arguments.push(data_dir.as_os_str());
    environment::parse(parser, &arguments)
}

/// Tells a step of the story. JSON has only the figures at the end.
fn say(options: &Options, text: String) -> Result<()> {
    if options.json { Ok(()) } else { print::line(text) }
}

async fn round_trip(options: &Options) -> Result<()> {
    let client = remote::connect(options).await?;
    say(options, format!("Started a daemon on {}.", options.server().unwrap_or_default()))?;

    let (circuit, witness) = register(&client).await?;
    let statement = "I know the start of this chain of fifth powers";
    say(options, format!("Registered a circuit of {CONSTRAINTS} constraints on BN254: \"{statement}\"."))?;

    let device_kind = options.device_kind()?.into();
    let request = v1::ProveRequest { circuit: Some(circuit.clone()), device_kind, ..Default::default() };
    let start = Instant::now();
    let proved = Backend::prove(&client, request, witness, Bars::Shown).await?;
    let seconds = start.elapsed().as_secs_f64();
    let Some(Encoding::Snarkjs(proof)) = proved.proof.and_then(|proof| proof.encoding) else {
        return Err(system_fault("the daemon gave no proof"));
    };
    let end = proof.public_json.trim_matches(|c: char| !c.is_ascii_digit());
    say(options, format!("Proved it in {:.0} ms. The chain ends at {end}.", seconds * 1e3))?;

    let false_proof = v1::SnarkjsProof { public_json: "[\"1\"]".into(), ..proof.clone() };
    let trials = [(proof, "that end", Verdict::Valid), (false_proof, "another end", Verdict::Invalid)];
    for (proof, claim, expected) in trials {
        let proof = v1::Proof { encoding: Some(Encoding::Snarkjs(proof)) };
        let request = v1::VerifyRequest { circuit: Some(circuit.clone()), proof: Some(proof), device_kind };
        let verdict = client.verify(request).await?.verdict();
        if verdict != expected {
            return Err(system_fault(format!("the proof got the wrong verdict for {claim}")));
        }
        say(options, format!("For {claim}, the proof is {}.", verdict_name(verdict)))?;
    }
    if options.json {
        print::line(json!({ "seconds": seconds, "ran": print::ran(&proved.ran) }))?;
    }
    Ok(())
}

/// Makes the circuit and its key, and registers them. Returns the circuit's name and a witness for it.
async fn register(client: &Client) -> Result<(v1::CircuitRef, WitnessFile)> {
    let files = hash_chain::<Bn254>(ROUNDS, rand::random());
    let mut zkey = Vec::new();
    tokio::task::block_in_place(|| setup_groth16(&files.r1cs, &mut zkey))?;
    let key = KeySources::snarkjs(Arc::new(zkey), Some(Arc::new(files.r1cs)));
    let header = KeyHeader::read(&key)?;
    let sources = CircuitSources { key, header, generator: None, allows_forgeable_key: false };
    let registered = circuit::add(client, "demo".into(), sources, Replacing::default()).await?;

    let circuit = v1::CircuitRef { reference: Some(Reference::Name(registered.name)) };
    let witness = WitnessFile { form: WitnessForm::Wtns, source: Arc::new(files.witness) };
    Ok((circuit, witness))
}
