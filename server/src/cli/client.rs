//! The connection to a daemon, and the sending of files over it.

use std::sync::Arc;

use bytes::Bytes;
use futures::{Stream, StreamExt, stream};
use indicatif::ProgressBar;
use parking_lot::Mutex;
use proverd_proto::v1::{
    self, ErrorReason, UploadKind, circuits_client::CircuitsClient, devices_client::DevicesClient,
    jobs_client::JobsClient, pairings_client::PairingsClient, prover_client::ProverClient,
    verifier_client::VerifierClient,
};
use proverd_protocols::Source;
use sha2::{Digest, Sha256};
use tonic::{Code, service::interceptor::InterceptedService};

use super::{args::Options, files::CircuitFiles, print};
use crate::{
    convert,
    problem::{Problem, RETRY_DELAY, Result},
    tls::{self, ClientTls},
};

type Channel = InterceptedService<tonic::transport::Channel, proverd_remote::Bearer>;

const DEFAULT_SERVER: &str = "127.0.0.1:50051";
const CHUNK_BYTES: u64 = 256 << 10;
/// More would not fit in one message with the rest of its request.
pub const MAX_INLINE_BYTES: u64 = 3 << 20;
/// Tries at a call that the daemon turns away as overloaded, a second apart.
const MAX_TRIES: u32 = 120;

#[derive(Clone)]
pub struct Client(Channel);

/// What to do about a file that the daemon already has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum StoredCopy {
    /// It is sent again only if the daemon has found it damaged.
    Keep,
    /// The daemon reads and hashes it once more, which takes time.
    Recheck,
}

/// A file on its way out. A request stream cannot carry an error, so a failed read is kept here.
pub struct Sending {
    source: Arc<dyn Source>,
    failure: Arc<Mutex<Option<Problem>>>,
}

impl Sending {
    pub fn new(source: &Arc<dyn Source>) -> Self {
        Self { source: source.clone(), failure: Arc::default() }
    }

    pub fn chunks(&self, from: u64, progress: ProgressBar) -> impl Stream<Item = Bytes> + use<> {
        let (source, failure) = (self.source.clone(), self.failure.clone());
        stream::iter((from..source.size()).step_by(CHUNK_BYTES as usize).map_while(move |offset| {
            let mut chunk = vec![0; CHUNK_BYTES.min(source.size() - offset) as usize];
            if let Err(error) = source.read_at(offset, &mut chunk) {
                *failure.lock() = Some(Problem::bad_request(
                    "file",
                    format!("a file could not be read, or changed: {error}"),
                ));
                return None;
            }
            progress.set_position(offset + chunk.len() as u64);
            Some(chunk.into())
        }))
    }

    /// A failed read explains the call's result better than the daemon can.
    pub fn explain<T>(&self, result: Result<T>) -> Result<T> {
        self.failure.lock().take().map_or(result, Err)
    }
}

/// Repeats a call for as long as the daemon says that it is too busy.
pub async fn patiently<T>(mut call: impl AsyncFnMut() -> Result<T>) -> Result<T> {
    for _ in 1..MAX_TRIES {
        match call().await {
            Err(problem) if problem.reason == ErrorReason::Overloaded => {
                tokio::time::sleep(RETRY_DELAY.mul_f64(0.5 + rand::random::<f64>())).await;
            }
            result => return result,
        }
    }
    call().await
}

impl Client {
    pub async fn connect(options: &Options) -> Result<Self> {
        Self::connect_with_secret(options, None).await
    }

    /// `secret` names a key that will be sent. Neither it nor the token crosses a network in the clear.
    pub async fn connect_with_secret(options: &Options, secret: Option<&str>) -> Result<Self> {
        let (certificate, key) = (options.client_cert.as_deref(), options.client_key.as_deref());
        let files = ClientTls { authorities: options.server_ca.as_deref(), certificate, key };
        let endpoint = files.endpoint("--server", options.server().unwrap_or(DEFAULT_SERVER))?;
        let token = tls::token(options.token_file.as_deref(), "PROVERD_TOKEN")?;
        if let Some(secret) = secret.or(token.is_some().then_some("the token")) {
            tls::check_for_secret(secret, &endpoint, options.allow_plaintext)?;
        }
        let bearer = tls::bearer(token.as_deref());
        endpoint.connect().await.map(|channel| Self(InterceptedService::new(channel, bearer))).map_err(
            |error| {
                let (url, cause) = (endpoint.uri(), tls::root_cause(&error));
                let advice = match cause.contains("certificate") {
                    true => "check --server-ca",
                    false => "start one with `proverd serve`, or give --server",
                };
                let message = format!("no daemon answers at {url}: {cause}; {advice}");
                Problem { code: Code::Unavailable, ..Problem::new(ErrorReason::Unspecified, message) }
            },
        )
    }

    pub fn circuits(&self) -> CircuitsClient<Channel> {
        CircuitsClient::new(self.0.clone())
    }

    pub fn jobs(&self) -> JobsClient<Channel> {
        JobsClient::new(self.0.clone())
    }

    pub fn pairings(&self) -> PairingsClient<Channel> {
        PairingsClient::new(self.0.clone())
    }

    pub fn prover(&self) -> ProverClient<Channel> {
        ProverClient::new(self.0.clone())
    }

    pub fn verifier(&self) -> VerifierClient<Channel> {
        VerifierClient::new(self.0.clone())
    }

    pub fn devices(&self) -> DevicesClient<Channel> {
        DevicesClient::new(self.0.clone())
    }

    pub async fn upload_circuit(
        &self,
        CircuitFiles { sources, generator, allows_forgeable_key }: CircuitFiles,
        stored_copy: StoredCopy,
    ) -> Result<v1::CircuitFiles> {
        let digest = async |label, file: Option<&Arc<dyn Source>>| match file {
            Some(file) => {
                self.send(label, UploadKind::Artifact, file, stored_copy).await.map(|upload| upload.sha256)
            }
            None => Ok(String::new()),
        };
        Ok(v1::CircuitFiles {
            key_sha256: digest("key", Some(&sources.key)).await?,
            r1cs_sha256: digest("r1cs", sources.r1cs.as_ref()).await?,
            witness_generator_sha256: digest("witness generator", generator.as_ref()).await?,
            format: convert::format(sources.format).into(),
            system: sources.system.map_or(0, |system| convert::system(system).into()),
            curve: sources.curve.map_or(0, |curve| convert::curve(curve).into()),
            allow_forgeable_key: allows_forgeable_key,
            commitment_hash: convert::commitment_hash(sources.hashes.commitment).into(),
            transcript_hash: convert::transcript_hash(sources.hashes.transcript).into(),
        })
    }

    /// Sends only what the daemon lacks.
    pub async fn upload(
        &self,
        label: &str,
        kind: UploadKind,
        source: &Arc<dyn Source>,
    ) -> Result<v1::Upload> {
        self.send(label, kind, source, StoredCopy::Keep).await
    }

    async fn send(
        &self,
        label: &str,
        kind: UploadKind,
        source: &Arc<dyn Source>,
        stored_copy: StoredCopy,
    ) -> Result<v1::Upload> {
        let recheck = stored_copy == StoredCopy::Recheck;
        let (sending, size_bytes) = (Sending::new(source), source.size());
        let mut sha256 = String::new();
        if kind == UploadKind::Artifact {
            let chunks = sending.chunks(0, print::bytes_bar(format!("hashing the {label}"), size_bytes));
            let digest = chunks.fold(Sha256::new(), async |hasher, chunk| {
                // Lets Ctrl-C through.
                tokio::task::yield_now().await;
                hasher.chain_update(chunk)
            });
            sha256 = sending.explain(Ok(hex::encode(digest.await.finalize())))?;
        }
        let upload = self
            .circuits()
            .create_upload(v1::CreateUploadRequest { kind: kind.into(), size_bytes, sha256, recheck })
            .await?
            .into_inner();
        if upload.complete {
            return Ok(upload);
        }
        patiently(async || {
            let first = v1::WriteUploadRequest {
                upload_id: upload.id.clone(),
                offset: upload.committed_bytes,
                data: Bytes::new(),
            };
            let chunks =
                sending.chunks(first.offset, print::bytes_bar(format!("sending the {label}"), size_bytes));
            let messages = stream::iter([first])
                .chain(chunks.map(|data| v1::WriteUploadRequest { data, ..Default::default() }));
            sending.explain(
                self.circuits()
                    .write_upload(messages)
                    .await
                    .map(tonic::Response::into_inner)
                    .map_err(Problem::from),
            )
        })
        .await
    }
}
