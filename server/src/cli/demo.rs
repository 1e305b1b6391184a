//! A whole round trip with nothing to prepare: a key, a daemon, a proof, and two verdicts.

use std::{sync::Arc, time::Instant};

use clap::Args;
use futures::{FutureExt, channel::oneshot};
use proverd_algebra::Bn254;
use proverd_engine::DeviceKind;
use proverd_proto::v1::{self, ErrorReason, Verdict, circuit_ref::Reference, proof::Encoding};
use proverd_protocols::{KeySources, Source, demo::hash_chain, groth16};
use serde_json::json;

use super::{
    args::{Options, Replacing},
    circuit,
    client::Client,
    files::CircuitFiles,
    parse_group, print, prove, system_fault,
};
use crate::{
    daemon::{Config, Daemon},
    problem::{Problem, Result},
    workshop::Form,
};

const ROUNDS: u32 = 1000;

pub async fn run(options: &Options) -> Result<()> {
    let data_dir = tempfile::Builder::new().prefix("proverd-demo-").tempdir().map_err(system_fault)?;
    // The variables of a real daemon must not point this one at its database.
    let flags = Config::augment_args(clap::Command::new("proverd")).mut_args(|flag| flag.env(None));
    let device = if options.pin()? == Some(DeviceKind::Rtl) { "--device=rtl" } else { "--device=cpu" };
    let [listen, http, device, data] =
        ["--listen=127.0.0.1:0", "--http=127.0.0.1:0", device, "--data-dir"].map(AsRef::as_ref);
    let daemon =
        Daemon::open(&parse_group(flags, &[listen, http, device, data, data_dir.path().as_ref()])?).await?;
    let mut options = options.clone();
    options.server = Some(format!("http://{}", daemon.address));
    let (stop, stopped) = oneshot::channel::<()>();
    let visit = round_trip(&options).inspect(move |_| drop(stop));
    let (visited, served) = tokio::join!(visit, daemon.run(stopped.map(drop).into_stream()));
    visited.and(served)
}

async fn round_trip(options: &Options) -> Result<()> {
    let say = |text: String| if options.json { Ok(()) } else { print::line(text) };
    let client = Client::connect(options).await?;
    say(format!("Started a daemon on {}.", options.server().unwrap_or_default()))?;

    let (files, mut key) = (hash_chain::<Bn254>(ROUNDS, rand::random()), Vec::new());
    tokio::task::block_in_place(|| groth16::setup(&files.r1cs, &mut key))?;
    let sources = KeySources::snarkjs(Arc::new(key), Some(Arc::new(files.r1cs)));
    let circuit = circuit::add(
        &client,
        "demo".into(),
        CircuitFiles { sources, generator: None, allows_forgeable_key: false },
        Replacing::default(),
    )
    .await?;
    say(format!(
        "Registered a circuit of {} constraints on BN254: \"I know the start of this chain of fifth powers\".",
        3 * ROUNDS
    ))?;

    let (circuit, device_kind) =
        (Some(v1::CircuitRef { reference: Some(Reference::Name(circuit.name)) }), options.device_kind()?);
    let (start, witness): (_, Arc<dyn Source>) = (Instant::now(), Arc::new(files.witness));
    let request = v1::ProveRequest { circuit: circuit.clone(), device_kind, ..Default::default() };
    let proved = prove::in_one_call(&client, request, Form::Wtns, &witness).await?;
    let seconds = start.elapsed().as_secs_f64();
    let Some(Encoding::Snarkjs(proof)) = proved.proof.and_then(|proof| proof.encoding) else {
        return Err(system_fault("the daemon gave no proof"));
    };
    say(format!(
        "Proved it in {:.0} ms. The chain ends at {}.",
        seconds * 1e3,
        proof.public_json.trim_matches(|c: char| !c.is_ascii_digit())
    ))?;

    let false_claim = v1::SnarkjsProof { public_json: "[\"1\"]".into(), ..proof.clone() };
    for (proof, claim, expected) in
        [(proof, "that end", Verdict::Valid), (false_claim, "another end", Verdict::Invalid)]
    {
        let proof = Some(v1::Proof { encoding: Some(Encoding::Snarkjs(proof)) });
        let verdict = client
            .verifier()
            .verify(v1::VerifyRequest { circuit: circuit.clone(), proof, device_kind })
            .await?
            .get_ref()
            .verdict();
        if verdict != expected {
            return Err(Problem::new(
                ErrorReason::DeviceFault,
                format!("the proof got the wrong verdict for {claim}"),
            ));
        }
        say(format!("For {claim}, the proof is {}.", print::verdict_name(verdict)))?;
    }
    if options.json {
        print::line(json!({ "seconds": seconds, "ran": print::ran(&proved.ran) }))
    } else {
        Ok(())
    }
}
