//! A mock daemon on loopback. It turns calls away when told to, and records what reaches it.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, SystemTime},
};

use futures::stream::{self, BoxStream};
use parking_lot::Mutex;
use proverd_client::{Client, ClientBuilder};
use proverd_proto::v1::{
    self,
    circuits_server::{Circuits, CircuitsServer},
    jobs_server::{Jobs, JobsServer},
    prover_server::{Prover, ProverServer},
    stream_prove_request::Part,
    stream_prove_response::Event,
    verifier_server::{Verifier, VerifierServer},
    verify_result::Outcome,
};
use tonic::{
    Code, Request, Response, Status, Streaming,
    transport::{Server, server::TcpIncoming},
};
use tonic_types::{ErrorDetails, StatusExt};

type Reply<T> = Result<Response<T>, Status>;
type Replies<T> = BoxStream<'static, Result<T, Status>>;

/// How often the mock's clients try a call.
pub const MAX_TRIES: u32 = 5;
/// How long a call is silent before it is cut off.
const SILENCE: Duration = Duration::from_millis(550);

/// What the mock has been told, and what it has seen.
#[derive(Default)]
pub struct State {
    /// How many more calls are turned away as overloaded.
    pub overloads: u32,
    /// How many more calls are ended after a silence, with no reason, as a proxy does.
    pub cuts: u32,
    /// The request id of each `SubmitJob` call.
    pub request_ids: Vec<String>,
    /// The calls that could have been turned away.
    pub calls: u32,
    /// The `authorization` header of the latest of them.
    pub authorization: Option<String>,
    /// The latest upload, as it was created.
    pub upload: v1::Upload,
    /// The bytes of the upload, or of the streamed witness.
    pub stored: Vec<u8>,
    /// The offset of each `WriteUpload` call that was taken.
    pub offsets: Vec<u64>,
    /// The latest job, as it was submitted.
    pub submitted: Option<v1::SubmitJobRequest>,
    /// The `WatchJob` calls. The first is cut off, as by a restart.
    pub watches: u32,
}

#[derive(Clone)]
pub struct Mock {
    pub state: Arc<Mutex<State>>,
    pub port: u16,
}

impl Mock {
    pub fn start(state: State) -> Self {
        let incoming = TcpIncoming::bind("127.0.0.1:0".parse().unwrap()).unwrap().with_nodelay(Some(true));
        let mock = Self { state: Arc::new(Mutex::new(state)), port: incoming.local_addr().unwrap().port() };
        let routes = Server::builder()
            .add_service(CircuitsServer::new(mock.clone()))
            .add_service(JobsServer::new(mock.clone()))
            .add_service(ProverServer::new(mock.clone()))
            .add_service(VerifierServer::new(mock.clone()));
        tokio::spawn(routes.serve_with_incoming(incoming));
        mock
    }

    /// Returns the settings of a client for this mock, which owe nothing to the environment.
    pub fn builder(&self) -> ClientBuilder {
        let address = format!("127.0.0.1:{}", self.port);
        Client::builder().server(address).no_token().retries(MAX_TRIES, Duration::from_millis(1))
    }

    pub async fn client(&self) -> Client {
        self.builder().connect().await.unwrap()
    }

    async fn cut_off_if_told(&self) -> Result<(), Status> {
        if self.state.lock().cuts == 0 {
            return Ok(());
        }
        self.state.lock().cuts -= 1;
        tokio::time::sleep(SILENCE).await;
        Err(Status::unavailable("504 Gateway Timeout"))
    }

    fn admit<T>(&self, request: &Request<T>) -> Result<(), Status> {
        let mut state = self.state.lock();
        state.calls += 1;
        let header = request.metadata().get("authorization");
        state.authorization = header.map(|header| header.to_str().unwrap().into());
        if state.overloads == 0 {
            return Ok(());
        }
        state.overloads -= 1;
        let details = ErrorDetails::with_error_info("OVERLOADED", "proverd", HashMap::new());
        Err(Status::with_error_details(Code::ResourceExhausted, "too busy", details))
    }
}

fn replies<T: Send + 'static>(messages: Vec<T>) -> Reply<Replies<T>> {
    Ok(Response::new(Box::pin(stream::iter(messages.into_iter().map(Ok)))))
}

fn unused<T>() -> Reply<T> {
    Err(Status::unimplemented("no test makes this call"))
}

fn valid() -> v1::VerifyResponse {
    v1::VerifyResponse { verdict: v1::Verdict::Valid.into(), ..Default::default() }
}

/// It finds any proof valid, and refuses a request that has none.
#[tonic::async_trait]
impl Verifier for Mock {
    type StreamVerifyStream = Replies<v1::VerifyResult>;

    async fn verify(&self, request: Request<v1::VerifyRequest>) -> Reply<v1::VerifyResponse> {
        self.admit(&request)?;
        if request.get_ref().proof.is_none() {
            let metadata = HashMap::from([("circuit".to_owned(), "transfer".to_owned())]);
            let mut details = ErrorDetails::with_error_info("BAD_REQUEST", "proverd", metadata);
            details.add_bad_request_violation("proof", "no proof");
            return Err(Status::with_error_details(Code::InvalidArgument, "no proof", details));
        }
        Ok(Response::new(valid()))
    }

    async fn batch_verify(&self, request: Request<v1::BatchVerifyRequest>) -> Reply<v1::BatchVerifyResponse> {
        self.admit(&request)?;
        let mut results = Vec::new();
        for item in request.into_inner().requests {
            let outcome = match item.proof {
                Some(_) => Outcome::Response(valid()),
                None => Outcome::Problem(v1::Problem {
                    code: Code::InvalidArgument as i32,
                    reason: "BAD_REQUEST".into(),
                    field: "proof".into(),
                    ..Default::default()
                }),
            };
            results.push(v1::VerifyResult { outcome: Some(outcome) });
        }
        Ok(Response::new(v1::BatchVerifyResponse { results }))
    }

    async fn stream_verify(
        &self,
        _: Request<Streaming<v1::StreamVerifyRequest>>,
    ) -> Reply<Self::StreamVerifyStream> {
        unused()
    }
}

#[tonic::async_trait]
impl Prover for Mock {
    type CommitStream = Replies<v1::CommitResponse>;

    async fn commit(&self, _: Request<Streaming<v1::CommitRequest>>) -> Reply<Self::CommitStream> {
        Err(Status::unimplemented("the Rust client does not commit"))
    }

    type StreamProveStream = Replies<v1::StreamProveResponse>;

    async fn stream_prove(
        &self,
        request: Request<Streaming<v1::StreamProveRequest>>,
    ) -> Reply<Self::StreamProveStream> {
        self.admit(&request)?;
        let mut messages = request.into_inner();
        while let Some(message) = messages.message().await? {
            if let Some(Part::WtnsChunk(chunk)) = message.part {
                self.state.lock().stored.extend(chunk);
            }
        }
        let events = [
            Event::Phase(v1::Phase::Waiting.into()),
            Event::Phase(v1::Phase::Compute.into()),
            Event::Phase(v1::Phase::Compute.into()),
            Event::Result(v1::ProveResponse::default()),
        ];
        replies(events.map(|event| v1::StreamProveResponse { event: Some(event) }).into())
    }

    async fn prove(&self, _: Request<v1::ProveRequest>) -> Reply<v1::ProveResponse> {
        unused()
    }
}

#[tonic::async_trait]
impl Jobs for Mock {
    type WatchJobStream = Replies<v1::Job>;

    async fn submit_job(&self, request: Request<v1::SubmitJobRequest>) -> Reply<v1::Job> {
        self.admit(&request)?;
        self.state.lock().request_ids.push(request.get_ref().request_id.clone());
        self.cut_off_if_told().await?;
        self.state.lock().submitted = Some(request.into_inner());
        Ok(Response::new(v1::Job { id: "job".into(), ..Default::default() }))
    }

    async fn watch_job(&self, _: Request<v1::WatchJobRequest>) -> Reply<Self::WatchJobStream> {
        let mut state = self.state.lock();
        state.watches += 1;
        if state.watches == 1 {
            return replies(vec![v1::Job { phase: v1::Phase::Compute.into(), ..Default::default() }]);
        }
        replies(vec![v1::Job {
            end_time: Some(SystemTime::now().into()),
            outcome: Some(v1::job::Outcome::Prove(v1::ProveResponse::default())),
            ..Default::default()
        }])
    }

    async fn get_job(&self, _: Request<v1::GetJobRequest>) -> Reply<v1::Job> {
        unused()
    }

    async fn list_jobs(&self, _: Request<v1::ListJobsRequest>) -> Reply<v1::ListJobsResponse> {
        unused()
    }

    async fn cancel_job(&self, _: Request<v1::CancelJobRequest>) -> Reply<v1::Job> {
        unused()
    }

    async fn delete_job(&self, _: Request<v1::DeleteJobRequest>) -> Reply<()> {
        unused()
    }
}

/// It takes what is in `stored` for the start of any upload.
#[tonic::async_trait]
impl Circuits for Mock {
    type DownloadArtifactStream = Replies<v1::DownloadArtifactResponse>;
    type ExportVerifyingKeyStream = Replies<v1::ExportVerifyingKeyResponse>;

    async fn create_upload(&self, request: Request<v1::CreateUploadRequest>) -> Reply<v1::Upload> {
        let v1::CreateUploadRequest { kind, size_bytes, sha256, .. } = request.into_inner();
        let mut state = self.state.lock();
        let committed_bytes = state.stored.len() as u64;
        let complete = committed_bytes == size_bytes;
        state.upload =
            v1::Upload { id: "upload".into(), kind, size_bytes, sha256, committed_bytes, complete };
        Ok(Response::new(state.upload.clone()))
    }

    async fn write_upload(&self, request: Request<Streaming<v1::WriteUploadRequest>>) -> Reply<v1::Upload> {
        self.admit(&request)?;
        let mut messages = request.into_inner();
        let first = messages.message().await?.unwrap();
        self.state.lock().offsets.push(first.offset);
        let mut next = Some(first);
        while let Some(message) = next {
            self.state.lock().stored.extend(message.data);
            next = messages.message().await?;
        }
        self.cut_off_if_told().await?;
        let state = self.state.lock();
        let committed_bytes = state.stored.len() as u64;
        let complete = committed_bytes == state.upload.size_bytes;
        Ok(Response::new(v1::Upload { committed_bytes, complete, ..state.upload.clone() }))
    }

    async fn get_upload(&self, _: Request<v1::GetUploadRequest>) -> Reply<v1::Upload> {
        let state = self.state.lock();
        Ok(Response::new(v1::Upload { committed_bytes: state.stored.len() as u64, ..state.upload.clone() }))
    }

    async fn delete_upload(&self, _: Request<v1::DeleteUploadRequest>) -> Reply<()> {
        unused()
    }

    async fn download_artifact(
        &self,
        _: Request<v1::DownloadArtifactRequest>,
    ) -> Reply<Self::DownloadArtifactStream> {
        unused()
    }

    async fn create_circuit(&self, _: Request<v1::CreateCircuitRequest>) -> Reply<v1::Circuit> {
        unused()
    }

    async fn replace_circuit(&self, _: Request<v1::ReplaceCircuitRequest>) -> Reply<v1::Circuit> {
        unused()
    }

    async fn get_circuit(&self, _: Request<v1::GetCircuitRequest>) -> Reply<v1::Circuit> {
        unused()
    }

    async fn list_circuits(&self, _: Request<v1::ListCircuitsRequest>) -> Reply<v1::ListCircuitsResponse> {
        unused()
    }

    async fn prune_circuit(&self, _: Request<v1::PruneCircuitRequest>) -> Reply<v1::Circuit> {
        unused()
    }

    async fn delete_circuit(&self, _: Request<v1::DeleteCircuitRequest>) -> Reply<()> {
        unused()
    }

    async fn export_verifying_key(
        &self,
        _: Request<v1::ExportVerifyingKeyRequest>,
    ) -> Reply<Self::ExportVerifyingKeyStream> {
        unused()
    }
}
