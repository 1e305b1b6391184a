use std::sync::Arc;

use proverd_proto::v1::{self, job::Outcome, pairings_server::Pairings, payload};
use proverd_protocols::Source;
use proverd_scheduler::Upload;
use tonic::{Request, Response};

use super::{Api, Reply, Service, reply};
use crate::{
    convert,
    problem::{Problem, Result},
    stored::{self, Label},
    workshop::{Caller, Task},
};

/// A longer result would not fit in one message with the rest of its response.
const MAX_INLINE_RESULT: usize = 3 << 20;

pub(super) enum Input {
    Inline(bytes::Bytes),
    Artifact(Upload),
}

impl Input {
    pub fn size(&self) -> u64 {
        match self {
            Self::Inline(bytes) => bytes.len() as u64,
            Self::Artifact(upload) => upload.size,
        }
    }
}

impl Api {
    pub(super) async fn take_input(&self, task: &mut Task) -> Result<Input> {
        let (field, payload) = task.payload();
        match payload.take().and_then(|payload| payload.source).ok_or_else(|| Problem::missing(field))? {
            payload::Source::Data(bytes) => Ok(Input::Inline(bytes)),
            payload::Source::Sha256(digest) => {
                let upload = self.uploads.artifact(&self.tenant, &convert::digest(field, &digest)?).await;
                upload.map(Input::Artifact).map_err(|error| Problem::from(error).in_field(field))
            }
        }
    }

    /// Returns the id of the upload too, if the result had to be stored as one.
    pub(super) async fn compute(&self, caller: Caller, mut task: Task) -> Result<(Outcome, Option<String>)> {
        let input: Arc<dyn Source> = match self.take_input(&mut task).await? {
            Input::Inline(bytes) => Arc::new(Vec::from(bytes)),
            Input::Artifact(upload) => stored::source(&self.uploads, &upload, Label::of("operands"))?,
        };
        let (mut outcome, _memory) =
            self.workshop.compute(&self.directory.tenant(&self.tenant), caller, &task, input).await?;
        let mut upload_id = None;
        if let Outcome::Ntt(v1::ComputeNttResponse {
            values: Some(v1::Payload { source: Some(source) }), ..
        }) = &mut outcome
            && let payload::Source::Data(bytes) = source
            && bytes.len() > MAX_INLINE_RESULT
        {
            let upload = self.uploads.put_artifact(&self.tenant, bytes.clone()).await?;
            (*source, upload_id) =
                (payload::Source::Sha256(upload.sha256.unwrap_or_default()), Some(upload.id));
        }
        Ok((outcome, upload_id))
    }

    async fn compute_now<T, R>(
        &self,
        request: Request<T>,
        task: fn(T) -> Task,
        result: fn(Outcome) -> Option<R>,
    ) -> Reply<R> {
        let caller = Caller::Call(self.sender(&request));
        let (outcome, _) = self.until_stopped(self.compute(caller, task(request.into_inner()))).await?;
        Ok(Response::new(result(outcome).expect("a task gives its own kind of outcome")))
    }
}

macro_rules! only {
    ($kind:path) => {
        |outcome| if let $kind(response) = outcome { Some(response) } else { None }
    };
}

#[tonic::async_trait]
impl Pairings for Service {
    async fn compute_pairing(
        &self,
        request: Request<v1::ComputePairingRequest>,
    ) -> Reply<v1::ComputePairingResponse> {
        let api = self.for_caller(&request)?;
        api.compute_now(request, Task::Pairing, only!(Outcome::Pairing)).await
    }

    async fn compute_msm(&self, request: Request<v1::ComputeMsmRequest>) -> Reply<v1::ComputeMsmResponse> {
        let api = self.for_caller(&request)?;
        api.compute_now(request, Task::Msm, only!(Outcome::Msm)).await
    }

    async fn compute_ntt(&self, request: Request<v1::ComputeNttRequest>) -> Reply<v1::ComputeNttResponse> {
        let api = self.for_caller(&request)?;
        api.compute_now(request, Task::Ntt, only!(Outcome::Ntt)).await
    }

    async fn hash_to_curve(
        &self,
        request: Request<v1::HashToCurveRequest>,
    ) -> Reply<v1::HashToCurveResponse> {
        let api = self.for_caller(&request)?;
        reply(api.workshop.hash_to_curve(request.into_inner())).await
    }

    async fn verify_signatures(
        &self,
        request: Request<v1::VerifySignaturesRequest>,
    ) -> Reply<v1::CheckResults> {
        let api = self.for_caller(&request)?;
        reply(api.workshop.verify_signatures(api.sender(&request), request.into_inner())).await
    }

    async fn aggregate_signatures(
        &self,
        request: Request<v1::AggregateSignaturesRequest>,
    ) -> Reply<v1::AggregateSignaturesResponse> {
        let api = self.for_caller(&request)?;
        reply(api.workshop.aggregate(request.into_inner())).await
    }

    async fn encrypt_to_identity(
        &self,
        request: Request<v1::EncryptToIdentityRequest>,
    ) -> Reply<v1::EncryptToIdentityResponse> {
        let api = self.for_caller(&request)?;
        reply(api.workshop.encrypt_to_identity(request.into_inner())).await
    }

    async fn commit_to_blob(
        &self,
        request: Request<v1::CommitToBlobRequest>,
    ) -> Reply<v1::CommitToBlobResponse> {
        let api = self.for_caller(&request)?;
        reply(api.commit_to_blob(request.into_inner())).await
    }

    async fn open_blob(&self, request: Request<v1::OpenBlobRequest>) -> Reply<v1::OpenBlobResponse> {
        let api = self.for_caller(&request)?;
        reply(api.open_blob(request.into_inner())).await
    }

    async fn verify_openings(
        &self,
        request: Request<v1::VerifyOpeningsRequest>,
    ) -> Reply<v1::VerifyOpeningsResponse> {
        let api = self.for_caller(&request)?;
        reply(api.verify_openings(api.sender(&request), request.into_inner())).await
    }
}
