//! Drives the client for the scenarios that all packages share. `tests/clients/README.md` has the protocol.

use std::{env, fs, io, thread, time::Duration};

use futures::{Stream, StreamExt, TryStreamExt, channel::mpsc, future::ready};
use proverd_client::{
    Circuit, Client, ConnectError, Error, JobOptions, Key, Proof, Receipt, Result, Verifiable, Witness,
    v1::{self, ErrorReason},
};
use serde_json::{Value, from_value, json};

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn bytes(value: &Value) -> Vec<u8> {
    hex::decode(text(value).trim_start_matches("0x")).unwrap()
}

fn key_of(command: &Value) -> Key {
    let options = &command["options"];
    let name = |prefix: &str, option: &str| format!("{prefix}_{}", text(&options[option]).to_uppercase());
    let word = |option: &str| bytes(&options[option]).try_into().ok();
    Key {
        wasm: options["wasm"].as_str().map(Into::into),
        r1cs: options["r1cs"].as_str().map(Into::into),
        format: v1::KeyFormat::from_str_name(&name("KEY_FORMAT", "format")).unwrap_or_default(),
        system: v1::ProofSystem::from_str_name(&name("PROOF_SYSTEM", "system")).unwrap_or_default(),
        curve: v1::Curve::from_str_name(&name("CURVE", "curve")).unwrap_or_default(),
        hash: v1::CommitmentHash::from_str_name(&name("COMMITMENT_HASH", "hash")).unwrap_or_default(),
        program: word("program"),
        vk_root: word("vk_root"),
        control_root: word("control_root"),
        control_id: word("control_id"),
        replace: options["replace"] == true,
        drop_wasm: options["drop_wasm"] == true,
        ..Key::new(text(&command["key"]))
    }
}

fn witness_of(command: &Value) -> Result<Witness> {
    let (kind, value) = command["witness"].as_object().unwrap().iter().next().unwrap();
    match kind.as_str() {
        "file" => Witness::file(text(value)),
        "bytes" => Ok(Witness::wtns(fs::read(text(value)).unwrap())),
        _ => {
            let mut inputs = value.as_object().unwrap().clone();
            for input in inputs.values_mut().filter(|input| input.is_object()) {
                *input = input["big"].take();
            }
            Witness::inputs(&inputs)
        }
    }
}

fn item_of(item: Value) -> v1::Proof {
    if item["encoding"] == "gnark" {
        let binary = v1::BinaryProof {
            proof: bytes(&item["proof"]).into(),
            public_signals: bytes(&item["public"]).into(),
        };
        return v1::Proof { encoding: Some(v1::proof::Encoding::Gnark(binary)) };
    }
    match item.get("public") {
        Some(_) => from_value::<Proof>(item).unwrap().to_message().unwrap(),
        None => from_value::<Receipt>(item).unwrap().to_message().unwrap(),
    }
}

async fn stream(circuit: &Circuit, lines: impl Stream<Item = Value>) -> Result<()> {
    let items = lines.take_while(|line| ready(!line.is_null())).map(item_of);
    let say = |verdict: proverd_client::Verdict| {
        let refusal = verdict.error.map(|error| error.reason.short_name());
        println!(
            "{}",
            json!({"valid": verdict.is_valid, "key_sha256": verdict.key_sha256, "refusal": refusal})
        );
        ready(Ok(()))
    };
    circuit.verify_stream(items).try_for_each(say).await
}

async fn run(client: &Client, command: &Value, lines: impl Stream<Item = Value>) -> Result<Value> {
    let circuit = client.circuit(text(&command["circuit"]));
    let job = client.job(text(&command["job"]));
    Ok(match text(&command["call"]) {
        "add" => json!(circuit.add(key_of(command)).await?.files.unwrap().key_sha256),
        "prove" => json!(circuit.prove(witness_of(command)?).await?),
        "submit" => {
            let options = JobOptions {
                request_id: command["request_id"].as_str().map(Into::into),
                priority: command["priority"].as_i64().unwrap_or_default() as i32,
                deadline: command["deadline_ms"].as_u64().map(Duration::from_millis),
            };
            json!(circuit.submit(witness_of(command)?, options).await?.id())
        }
        "wait" => json!(job.wait().await?),
        "cancel" => job.cancel().await.map(|()| Value::Null)?,
        "verify" => json!(circuit.verify(&item_of(command["item"].clone())).await?),
        _ => stream(&circuit, lines).await.map(|()| Value::Null)?,
    })
}

fn failure(reason: &str, message: String, is_refused: bool, is_retryable: bool) -> Value {
    json!({"error": {"reason": reason, "message": message, "refused": is_refused, "retryable": is_retryable}})
}

fn call_failure(error: Error) -> Value {
    let has_no_reason = error.reason == ErrorReason::Unspecified && error.is_retryable();
    let reason = if has_no_reason { "UNAVAILABLE" } else { error.reason.short_name() };
    failure(reason, error.to_string(), error.is_refusal(), error.is_retryable())
}

fn connect_failure(error: ConnectError) -> Value {
    match error {
        ConnectError::Unreachable { .. } => failure("UNAVAILABLE", error.to_string(), false, true),
        _ => failure("BAD_REQUEST", error.to_string(), true, false),
    }
}

#[tokio::main]
async fn main() {
    let [max_tries, delay_ms] = [1, 2].map(|place| env::args().nth(place).unwrap().parse::<u32>().unwrap());
    let builder = Client::builder().retries(max_tries, Duration::from_millis(delay_ms.into()));
    let (sender, mut lines) = mpsc::unbounded::<Value>();
    thread::spawn(move || {
        for line in io::stdin().lines() {
            sender.unbounded_send(line.unwrap().parse().unwrap()).unwrap();
        }
    });

    let connection = tokio::sync::OnceCell::new();
    while let Some(command) = lines.next().await {
        let timeout = command["timeout_ms"].as_u64().map_or(Duration::MAX, Duration::from_millis);
        let answer = match connection.get_or_try_init(|| builder.clone().connect()).await {
            Err(error) => connect_failure(error),
            Ok(client) => match tokio::time::timeout(timeout, run(client, &command, &mut lines)).await {
                Ok(result) => result.map_or_else(call_failure, |value| json!({"ok": value})),
                Err(_) => json!({"error": {"reason": "DEADLINE_EXCEEDED"}}),
            },
        };
        println!("{answer}");
    }
}
