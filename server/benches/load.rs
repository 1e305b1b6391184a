//! Callers that each send one proof at a time, on a connection of their own, to a daemon on loopback.
//! `tests/peers/race.py load` or `busy` starts the daemon and runs this.

use std::{
    error::Error,
    net::{Ipv4Addr, SocketAddr},
    sync::Arc,
    time::{Duration, Instant},
};

use futures::future::try_join_all;
use proverd_algebra::lanes::Isa;
use proverd_engine::Cores;
use proverd_engine::Curve;
use proverd_proto::v1::{
    self, Verdict, circuit_ref::Reference, proof::Encoding, verifier_client::VerifierClient,
};
use proverd_protocols::{
    Format, Host, KeySources, ProofData, System, formats::Dialect, formats::lines, open_verifier,
};
use serde_json::json;
use tonic::transport::Channel;
use tonic_health::pb::{HealthCheckRequest, health_client::HealthClient};

/// How long each crowd of callers runs.
const RUN_TIME: Duration = Duration::from_secs(4);
/// The wait before each lone verification, in the daemon or not. It lets threads sleep and caches cool.
const PAUSE: Duration = Duration::from_millis(5);
const MAX_LONE_CALLS: usize = 1000;
/// Each crowd's callers that send valid proofs, and those that send invalid ones beside them.
const CROWDS: [(usize, usize); 7] = [(1, 0), (4, 0), (16, 0), (64, 0), (256, 0), (768, 0), (256, 64)];

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Returns the median, the 99th percentile and the longest.
fn milliseconds(mut times: Vec<Duration>) -> [f64; 3] {
    times.sort();
    [50, 99, 100].map(|percent| times[(times.len() - 1) * percent / 100].as_secs_f64() * 1e3)
}

async fn connect(port: u16) -> Result<Channel> {
    let address = SocketAddr::from((Ipv4Addr::LOCALHOST, port));
    Ok(Channel::from_shared(format!("http://{address}"))?.connect().await?)
}

async fn time_after_pause(work: impl AsyncFnOnce() -> Result<()>) -> Result<Duration> {
    tokio::time::sleep(PAUSE).await;
    let start = Instant::now();
    work().await?;
    Ok(start.elapsed())
}

/// Returns a host with one core and no scheduler.
fn lone_host() -> Host {
    let cores = Cores::inline();
    let isa = Isa::best();
    let cpu = Arc::new(proverd_cpu::Cpu::new(cores.clone(), isa));
    Host { cores, isa, cancel: Default::default(), engine: cpu.clone(), cpu, on_phase: Arc::new(|_| ()) }
}

/// Times a call to the daemon, the same verification with no daemon, and a call that does nothing. They
/// take turns, so that a machine whose speed drifts treats them alike.
async fn lone_calls(
    port: u16,
    key: Vec<u8>,
    proofs: &[ProofData],
    requests: &[v1::VerifyRequest],
) -> Result<serde_json::Value> {
    let host = lone_host();
    let verifier = open_verifier(&host, &KeySources::snarkjs(Arc::new(key), None))?;
    let channel = connect(port).await?;
    let mut client = VerifierClient::new(channel.clone());
    let mut health = HealthClient::new(channel);
    let mut called = Vec::new();
    let mut in_process = Vec::new();
    let mut empty = Vec::new();
    for (proof, request) in proofs.iter().zip(requests.iter().cloned()).take(MAX_LONE_CALLS) {
        let call = async || {
            assert_eq!(client.verify(request).await?.get_ref().verdict(), Verdict::Valid);
            Ok(())
        };
        called.push(time_after_pause(call).await?);
        let verify = async || {
            assert!(verifier.verify(&host, proof)?);
            Ok(())
        };
        in_process.push(time_after_pause(verify).await?);
        let ask = async || {
            health.check(HealthCheckRequest::default()).await?;
            Ok(())
        };
        empty.push(time_after_pause(ask).await?);
    }
    Ok(json!({
        "a Verify call": milliseconds(called),
        "in-process": milliseconds(in_process),
        "a health check": milliseconds(empty),
    }))
}

/// Returns the times of the calls that one caller makes in [`RUN_TIME`].
async fn one_caller(
    port: u16,
    requests: &[v1::VerifyRequest],
    first: usize,
    expected: Verdict,
) -> Result<Vec<Duration>> {
    let mut client = VerifierClient::new(connect(port).await?);
    let start = Instant::now();
    let mut times = Vec::new();
    for request in requests.iter().cycle().skip(first) {
        if start.elapsed() >= RUN_TIME {
            break;
        }
        let request = request.clone();
        let sent = Instant::now();
        assert_eq!(client.verify(request).await?.get_ref().verdict(), expected);
        times.push(sent.elapsed());
    }
    Ok(times)
}

/// Runs `count` callers at once. Returns the times of all their calls, and the time that the crowd took.
async fn crowd(
    port: u16,
    count: usize,
    requests: &[v1::VerifyRequest],
    expected: Verdict,
) -> Result<(Vec<Duration>, Duration)> {
    let start = Instant::now();
    let callers = (0..count).map(|first| one_caller(port, requests, first, expected));
    let times = try_join_all(callers).await?.concat();
    Ok((times, start.elapsed()))
}

/// Makes a request for each proof, with the public signals of the proof that is `shift` places later.
fn requests(circuit: &str, proofs: &[ProofData], shift: usize) -> Vec<v1::VerifyRequest> {
    let mut requests = Vec::new();
    for (index, data) in proofs.iter().enumerate() {
        let [proof, _] = data.files();
        let [_, public] = proofs[(index + shift) % proofs.len()].files();
        let proof = v1::SnarkjsProof {
            proof_json: String::from_utf8_lossy(proof).into(),
            public_json: String::from_utf8_lossy(public).into(),
        };
        requests.push(v1::VerifyRequest {
            circuit: Some(v1::CircuitRef { reference: Some(Reference::Name(circuit.into())) }),
            proof: Some(v1::Proof { encoding: Some(Encoding::Snarkjs(proof)) }),
            ..Default::default()
        });
    }
    requests
}

/// A proof in JSON says what it is, so only the format matters.
const DIALECT: Dialect =
    Dialect { format: Format::Snarkjs, system: System::Groth16, curve: Curve::Bn254, public_signals: 0 };

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    let [which, port, name, key, proofs_file] = &arguments[..] else {
        eprintln!("skipped: this takes lone|all PORT NAME verification_key.json proofs.jsonl");
        return Ok(());
    };
    let port = port.parse()?;
    let mut proofs = Vec::new();
    for line in std::fs::read_to_string(proofs_file)?.lines() {
        proofs.push(lines::from_line(DIALECT, line)?);
    }
    let valid = requests(name, &proofs, 0);
    let invalid = requests(name, &proofs, 1);

    println!("{}", lone_calls(port, std::fs::read(key)?, &proofs, &valid).await?);
    if which == "lone" {
        return Ok(());
    }
    for (callers, hostile) in CROWDS {
        let honest_crowd = crowd(port, callers, &valid, Verdict::Valid);
        let hostile_crowd = crowd(port, hostile, &invalid, Verdict::Invalid);
        let ((times, took), _) = tokio::try_join!(honest_crowd, hostile_crowd)?;
        let rate = times.len() as f64 / took.as_secs_f64();
        let [p50, p99, _] = milliseconds(times);
        println!(
            "{}",
            json!({ "callers": callers, "hostile": hostile, "rate": rate, "p50": p50, "p99": p99 })
        );
    }
    Ok(())
}
