//! Callers that each send one proof at a time, on a connection of their own, to a daemon on loopback.
//! `tests/peers/race.py load` starts the daemon and runs this.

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
use proverd_protocols::{Format, Host, KeySources, ProofData, formats::lines, open_verifier};
use serde_json::json;

const SECONDS: Duration = Duration::from_secs(4);
/// Before each lone verification, in the daemon or not. It lets threads sleep and caches cool.
const PAUSE: Duration = Duration::from_millis(5);

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn milliseconds(mut times: Vec<Duration>) -> [f64; 2] {
    times.sort();
    [50, 99].map(|percent| times[times.len() * percent / 100].as_secs_f64() * 1e3)
}

/// The median time to parse and check one proof, with no daemon.
fn verification_itself(key: Vec<u8>, proofs: &[ProofData]) -> Result<f64> {
    let (cores, isa) = (Cores::inline(), Isa::best());
    let cpu = Arc::new(proverd_cpu::Cpu::new(cores.clone(), isa));
    let host =
        Host { cores, isa, cancel: Default::default(), engine: cpu.clone(), cpu, on_phase: Arc::new(|_| ()) };
    let (verifier, mut times) =
        (open_verifier(&host, &KeySources::snarkjs(Arc::new(key), None))?, Vec::new());
    for proof in proofs.iter().take(500) {
        std::thread::sleep(PAUSE);
        let start = Instant::now();
        assert!(verifier.verify(&host, proof)?);
        times.push(start.elapsed());
    }
    Ok(milliseconds(times)[0])
}

/// The times of the calls that one caller makes in `SECONDS`.
async fn call(
    port: u16,
    requests: &[v1::VerifyRequest],
    first: usize,
    expected: Verdict,
    pause: Duration,
) -> Result<Vec<Duration>> {
    let mut client =
        VerifierClient::connect(format!("http://{}", SocketAddr::from((Ipv4Addr::LOCALHOST, port)))).await?;
    let (start, mut times) = (Instant::now(), Vec::new());
    for request in requests.iter().cycle().skip(first).take_while(|_| start.elapsed() < SECONDS) {
        let (request, sent) = (request.clone(), Instant::now());
        assert_eq!(client.verify(request).await?.get_ref().verdict(), expected);
        times.push(sent.elapsed());
        if !pause.is_zero() {
            tokio::time::sleep(pause).await;
        }
    }
    Ok(times)
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    let [port, name, key, proofs] = &arguments[..] else {
        eprintln!("skipped: this takes PORT NAME verification_key.json proofs.jsonl");
        return Ok(());
    };
    let (port, text) = (port.parse()?, std::fs::read_to_string(proofs)?);
    let proofs =
        text.lines().map(|line| Ok(lines::from_line(Format::Snarkjs, line)?)).collect::<Result<Vec<_>>>()?;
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

    let itself = verification_itself(std::fs::read(key)?, &proofs)?;

    let [p50, p99] = milliseconds(call(port, &valid, 0, Verdict::Valid, PAUSE).await?);
    println!("{}", json!({ "itself": itself, "p50": p50, "p99": p99 }));
    for (callers, hostile) in [(1, 0), (4, 0), (16, 0), (64, 0), (256, 0), (768, 0), (256, 64)] {
        let crowd = |count, requests, expected| {
            try_join_all((0..count).map(move |first| call(port, requests, first, expected, Duration::ZERO)))
        };
        let start = Instant::now();
        let honest = async { Ok((crowd(callers, &valid, Verdict::Valid).await?.concat(), start.elapsed())) };
        let ((times, took), _) = tokio::try_join!(honest, crowd(hostile, &invalid, Verdict::Invalid))?;
        let (rate, [p50, p99]) = (times.len() as f64 / took.as_secs_f64(), milliseconds(times));
        println!(
            "{}",
            json!({ "callers": callers, "hostile": hostile, "rate": rate, "p50": p50, "p99": p99 })
        );
    }
    Ok(())
}
