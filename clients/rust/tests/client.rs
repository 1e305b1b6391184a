//! The client against a mock daemon on loopback.

mod mock;

use std::{fs, sync::mpsc};

use bytes::Bytes;
use mock::{MAX_TRIES, Mock, State};
use proverd_client::{
    Client, ConnectError, FileSource, JobEvent, JobOptions, Key, MAX_INLINE_BYTES, Stage, StoredCopy,
    Witness, WitnessFormat, proof_of, transport,
    v1::{self, ErrorReason, Phase, Verdict, submit_job_request::Work, witness},
};
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;
use tonic::{Code, transport::Endpoint};

fn with_proof() -> v1::VerifyRequest {
    v1::VerifyRequest { proof: Some(v1::Proof::default()), ..Default::default() }
}

/// Returns bytes that span several chunks, and in which no two chunks are alike.
fn large_file() -> Vec<u8> {
    (0..700_000u32).map(|index| (index % 251) as u8).collect()
}

fn file_with(bytes: &[u8]) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    fs::write(file.path(), bytes).unwrap();
    file
}

#[tokio::test]
async fn an_overloaded_call_is_retried() {
    let mock = Mock::start(State { overloads: 2, ..State::default() });
    let response = mock.client().await.verify(with_proof()).await.unwrap();
    assert_eq!(response.verdict(), Verdict::Valid);
    assert_eq!(mock.state.lock().calls, 3);
}

#[tokio::test]
async fn the_tries_run_out() {
    let mock = Mock::start(State { overloads: 100, ..State::default() });
    let error = mock.client().await.verify(with_proof()).await.unwrap_err();
    assert_eq!(error.reason, ErrorReason::Overloaded);
    assert!(error.is_retryable());
    assert_eq!(mock.state.lock().calls, MAX_TRIES);
}

#[tokio::test]
async fn a_refusal_keeps_its_details_and_is_not_retried() {
    let mock = Mock::start(State::default());
    let error = mock.client().await.verify(v1::VerifyRequest::default()).await.unwrap_err();
    assert_eq!(error.code, Code::InvalidArgument);
    assert_eq!(error.reason, ErrorReason::BadRequest);
    assert_eq!(error.field, "proof");
    assert_eq!(error.metadata["circuit"], "transfer");
    assert_eq!(error.to_string(), "no proof");
    assert!(error.is_refusal());
    assert_eq!(mock.state.lock().calls, 1);
}

#[tokio::test]
async fn each_item_of_a_batch_has_its_own_result() {
    let mock = Mock::start(State::default());
    let requests = vec![with_proof(), v1::VerifyRequest::default()];
    let results = mock.client().await.verify_batch(requests).await.unwrap();
    assert_eq!(results[0].as_ref().unwrap().verdict(), Verdict::Valid);
    assert_eq!(results[1].as_ref().unwrap_err().field, "proof");
}

#[tokio::test]
async fn an_upload_resumes_where_the_daemon_says() {
    const STORED: usize = 300_000;
    let bytes = large_file();
    let file = file_with(&bytes);
    let mock = Mock::start(State { stored: bytes[..STORED].into(), overloads: 1, ..State::default() });
    let (sender, reports) = mpsc::channel();
    let on_progress = move |progress| {
        let _ = sender.send(progress);
    };

    let source = FileSource::open(file.path()).unwrap();
    let upload = mock.client().await.upload_artifact(source, StoredCopy::Keep, on_progress).await.unwrap();

    assert!(upload.complete);
    assert_eq!(upload.sha256, hex::encode(Sha256::digest(&bytes)));
    assert_eq!(mock.state.lock().offsets, [STORED as u64]);
    assert!(mock.state.lock().stored == bytes);
    let sending = reports.try_iter().filter(|progress| progress.stage == Stage::Sending);
    let sent: Vec<u64> = sending.map(|progress| progress.done_bytes).collect();
    assert_eq!(sent.iter().min(), Some(&(STORED as u64)));
    assert_eq!(sent.iter().max(), Some(&(bytes.len() as u64)));
}

#[tokio::test]
async fn an_upload_that_is_cut_off_while_it_is_hashed_is_not_sent_again() {
    let mock = Mock::start(State { cuts: 1, ..State::default() });
    let upload = mock.client().await.upload_artifact(large_file(), StoredCopy::Keep, |_| ()).await.unwrap();
    assert!(upload.complete);
    assert_eq!(mock.state.lock().offsets, [0, upload.size_bytes]);
}

#[tokio::test]
async fn a_submission_that_is_cut_off_is_repeated_only_under_one_request_id() {
    let mock = Mock::start(State { cuts: 2, ..State::default() });
    let client = mock.client().await;
    let unsafe_to_repeat = || async { client.jobs().submit_job(v1::SubmitJobRequest::default()).await };
    assert!(client.retry(unsafe_to_repeat).await.unwrap_err().is_cut_off());

    client.submit_job(v1::SubmitJobRequest::default()).await.unwrap();
    let ids = mock.state.lock().request_ids.clone();
    assert!(matches!(&ids[..], [_, first, second] if !first.is_empty() && first == second), "{ids:?}");
}

#[tokio::test]
async fn a_missed_deadline_is_not_called_a_cancellation() {
    // It accepts the connection, and never answers.
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let builder = Client::builder().server(silent.local_addr().unwrap().to_string()).no_token();
    let client = builder.connect().await.unwrap();
    let call = || async {
        let mut request = tonic::Request::new(with_proof());
        request.set_timeout(std::time::Duration::from_millis(10));
        client.verifier().verify(request).await
    };
    assert_eq!(client.retry(call).await.unwrap_err().code, Code::DeadlineExceeded);
}

#[tokio::test]
async fn a_file_that_the_daemon_has_is_not_sent() {
    let mock = Mock::start(State { stored: large_file(), ..State::default() });
    let upload = mock.client().await.upload_artifact(large_file(), StoredCopy::Keep, |_| ()).await.unwrap();
    assert!(upload.complete);
    assert_eq!(mock.state.lock().calls, 0);
}

#[tokio::test]
async fn a_file_that_shrinks_is_blamed() {
    let file = file_with(&large_file());
    let source = FileSource::open(file.path()).unwrap();
    file.as_file().set_len(10).unwrap();
    let mock = Mock::start(State::default());
    let error = mock.client().await.upload_witness(source, |_| ()).await.unwrap_err();
    assert_eq!(error.field, "file");
    assert!(error.is_refusal());
}

#[tokio::test]
async fn proving_streams_the_witness_and_reports_the_phases() {
    let mock = Mock::start(State { overloads: 1, ..State::default() });
    let client = mock.client().await;
    let mut phases = Vec::new();
    let on_phase = |phase| phases.push(phase);
    client.prove(Default::default(), WitnessFormat::Wtns, large_file(), |_| (), on_phase).await.unwrap();
    assert_eq!(phases, [Phase::Waiting, Phase::Compute]);
    assert!(mock.state.lock().stored == large_file());
}

async fn submitted_witness(mock: &Mock, bytes: Vec<u8>) -> witness::Source {
    let client = mock.client().await;
    let options = JobOptions::default();
    client.submit_proof(Default::default(), WitnessFormat::Wtns, bytes, options, |_| ()).await.unwrap();
    let submitted = mock.state.lock().submitted.take().unwrap();
    let Some(Work::Prove(request)) = submitted.work else { panic!("the job is not a proof") };
    request.witness.unwrap().source.unwrap()
}

#[tokio::test]
async fn only_a_large_witness_is_uploaded_and_without_its_digest() {
    let mock = Mock::start(State::default());
    let small = submitted_witness(&mock, vec![7; 100]).await;
    assert!(small == witness::Source::Wtns(vec![7; 100].into()));

    let large = submitted_witness(&mock, vec![7; MAX_INLINE_BYTES as usize + 1]).await;
    assert!(large == witness::Source::WtnsUploadId("upload".into()));
    assert_eq!(mock.state.lock().upload.sha256, "");
}

#[tokio::test]
async fn a_wait_outlasts_the_end_of_its_call() {
    let mock = Mock::start(State::default());
    let mut events = Vec::new();
    let job = mock.client().await.wait_for_job("job", |event| events.push(event)).await.unwrap();
    assert_eq!(events, [JobEvent::Phase(Phase::Compute), JobEvent::Reconnecting]);
    proof_of(job).unwrap();
}

#[tokio::test]
async fn a_token_is_sent_on_loopback_from_a_file_in_any_unicode() {
    let text = "\u{feff}sesame\r\n";
    let utf_16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes(), &utf_16] {
        let file = file_with(bytes);
        let mock = Mock::start(State::default());
        let client = mock.builder().token_file(file.path()).connect().await.unwrap();
        client.verify(with_proof()).await.unwrap();
        assert_eq!(mock.state.lock().authorization.as_deref(), Some("Bearer sesame"));
    }
}

#[tokio::test]
async fn a_token_or_a_secret_is_not_sent_in_the_clear() {
    let mock = Mock::start(State::default());
    // This address is not loopback's, yet a call to it would reach only the mock.
    let builder = mock.builder().server(format!("0.0.0.0:{}", mock.port));
    for (builder, expected) in
        [(builder.clone().token("sesame"), "the token"), (builder.sends_secret("the key"), "the key")]
    {
        let error = builder.connect().await.unwrap_err();
        assert!(
            matches!(&error, ConnectError::SecretInTheClear { secret, .. } if secret == expected),
            "{error}"
        );
    }
}

#[test]
fn only_tls_and_loopback_keep_a_secret() {
    for (url, expected) in [
        ("http://localhost:1", false),
        ("http://127.0.0.2:1", false),
        ("http://[::1]:1", false),
        ("http://[::ffff:127.0.0.1]:1", false),
        ("https://prover.example:1", false),
        ("http://prover.example:1", true),
        ("http://localhost.example:1", true),
    ] {
        assert_eq!(transport::is_in_the_clear(&Endpoint::from_static(url)), expected, "{url}");
    }
}

/// This is checked by compiling it.
#[allow(dead_code)]
fn every_future_is_send(client: &Client) {
    fn is_send(_: impl Send) {}

    let request = v1::ComputeMsmRequest::default();
    is_send(client.retry(|| async { client.pairings().compute_msm(request.clone()).await }));
    is_send(Client::builder().connect());
    let circuit = client.circuit("c");
    is_send(circuit.add(Key::default()));
    is_send(circuit.prove(Witness::wtns(Vec::new())));
    is_send(circuit.submit(Witness::wtns(Vec::new()), JobOptions::default()));
    is_send(circuit.verify(&v1::Proof::default()));
    is_send(circuit.verify_stream(futures::stream::iter([v1::Proof::default()])));
    is_send(client.job("j").wait());
    is_send(client.upload_artifact(Bytes::new(), StoredCopy::Keep, |_| ()));
    is_send(client.upload_witness(Bytes::new(), |_| ()));
    is_send(client.payload(Bytes::new(), |_| ()));
    is_send(client.prove(Default::default(), WitnessFormat::Wtns, Bytes::new(), |_| (), |_| ()));
    is_send(client.submit_proof(
        Default::default(),
        WitnessFormat::Wtns,
        Bytes::new(),
        Default::default(),
        |_| (),
    ));
    is_send(client.submit_job(Default::default()));
    is_send(client.wait_for_job("", |_| ()));
    is_send(client.list_jobs(Default::default(), 1));
    is_send(client.verify(Default::default()));
    is_send(client.verify_batch(Vec::new()));
    is_send(client.add_circuit("", Default::default()));
    is_send(client.replace_circuit(Default::default()));
    is_send(client.list_circuits());
    is_send(client.export_verifying_key(Default::default()));
}
