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
use proverd_proto::v1::{
    self, Verdict, circuit_ref::Reference, proof::Encoding, verifier_client::VerifierClient,
};
use proverd_protocols::{Format, Host, KeySources, ProofData, System, formats::lines, open_verifier};
use serde_json::json;
use tonic::transport::Channel;
use tonic_health::pb::{HealthCheckRequest, health_client::HealthClient};

const SECONDS: Duration = Duration::from_secs(4);
/// Before each lone verification, in the daemon or not. It lets threads sleep and caches cool.
const PAUSE: Duration = Duration::from_millis(5);

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The median, the 99th percentile and the longest.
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
    work().await.map(|()| start.elapsed())
}

/// A call to the daemon, the same verification with no daemon, and a call that does nothing. They
/// take turns, so that a machine whose speed drifts treats them alike.
async fn lone_calls(
    port: u16,
    key: Vec<u8>,
    proofs: &[ProofData],
    requests: &[v1::VerifyRequest],
) -> Result<serde_json::Value> {
    let (cores, isa) = (Cores::inline(), Isa::best());
    let cpu = Arc::new(proverd_cpu::Cpu::new(cores.clone(), isa));
    let host =
        Host { cores, isa, cancel: Default::default(), engine: cpu.clone(), cpu, on_phase: Arc::new(|_| ()) };
    let verifier = open_verifier(&host, &KeySources::snarkjs(Arc::new(key), None))?;
    let channel = connect(port).await?;
    let (mut client, mut health) = (VerifierClient::new(channel.clone()), HealthClient::new(channel));
    let (mut called, mut itself, mut empty) = (Vec::new(), Vec::new(), Vec::new());
    for (proof, request) in proofs.iter().zip(requests.iter().cloned()).take(1000) {
        let call = async || {
            assert_eq!(client.verify(request).await?.get_ref().verdict(), Verdict::Valid);
            Ok(())
        };
        called.push(time_after_pause(call).await?);
        let verify = async || {
            assert!(verifier.verify(&host, proof)?);
            Ok(())
        };
        itself.push(time_after_pause(verify).await?);
        let ask = async || Ok(health.check(HealthCheckRequest::default()).await.map(drop)?);
        empty.push(time_after_pause(ask).await?);
    }
    let [called, itself, empty] = [called, itself, empty].map(milliseconds);
    Ok(json!({ "a Verify call": called, "in-process": itself, "a health check": empty }))
}

/// The times of the calls that one caller makes in `SECONDS`.
async fn call(
    port: u16,
    requests: &[v1::VerifyRequest],
    first: usize,
    expected: Verdict,
) -> Result<Vec<Duration>> {
    let mut client = VerifierClient::new(connect(port).await?);
    let (start, mut times) = (Instant::now(), Vec::new());
    for request in requests.iter().cycle().skip(first).take_while(|_| start.elapsed() < SECONDS) {
        let (request, sent) = (request.clone(), Instant::now());
        assert_eq!(client.verify(request).await?.get_ref().verdict(), expected);
        times.push(sent.elapsed());
    }
    Ok(times)
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    let [which, port, name, key, proofs] = &arguments[..] else {
        eprintln!("skipped: this takes lone|all PORT NAME verification_key.json proofs.jsonl");
        return Ok(());
    };
    let (port, text) = (port.parse()?, std::fs::read_to_string(proofs)?);
    let proofs = text
        .lines()
        .map(|line| Ok(lines::from_line(Format::Snarkjs, System::Groth16, line)?))
        .collect::<Result<Vec<_>>>()?;
    // With a shift, each proof gets another's public signals.
    let [valid, invalid] = [0, 1].map(|shift| {
        let text = |index: usize, file: usize| {
            String::from_utf8_lossy(proofs[index % proofs.len()].files()[file]).into_owned()
        };
        let request = |index| v1::VerifyRequest {
            circuit: Some(v1::CircuitRef { reference: Some(Reference::Name(name.clone())) }),
            proof: Some(v1::Proof {
                encoding: Some(Encoding::Snarkjs(v1::SnarkjsProof {
                    proof_json: text(index, 0),
                    public_json: text(index + shift, 1),
                })),
            }),
            device_kind: 0,
        };
        (0..proofs.len()).map(request).collect::<Vec<_>>()
    });

    println!("{}", lone_calls(port, std::fs::read(key)?, &proofs, &valid).await?);
    if which == "lone" {
        return Ok(());
    }
    for (callers, hostile) in [(1, 0), (4, 0), (16, 0), (64, 0), (256, 0), (768, 0), (256, 64)] {
        let crowd = |count, requests, expected| {
            try_join_all((0..count).map(move |first| call(port, requests, first, expected)))
        };
        let start = Instant::now();
        let honest = async { Ok((crowd(callers, &valid, Verdict::Valid).await?.concat(), start.elapsed())) };
        let ((times, took), _) = tokio::try_join!(honest, crowd(hostile, &invalid, Verdict::Invalid))?;
        let (rate, [p50, p99, _]) = (times.len() as f64 / took.as_secs_f64(), milliseconds(times));
        println!(
            "{}",
            json!({ "callers": callers, "hostile": hostile, "rate": rate, "p50": p50, "p99": p99 })
        );
    }
    Ok(())
}
