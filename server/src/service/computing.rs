//! Pairing products, MSMs and NTTs whose operands or results may be stored files.

use bytes::Bytes;
use proverd_proto::v1::{self, job::Outcome, payload};
use proverd_runtime::{
    FileLabel, FileRole, Input, MAX_INLINE_RESULT_BYTES, Requester, StoredFile, parse_digest,
};
use proverd_scheduler::{Upload, UploadId};

use super::context::Context;
use crate::{
    convert::{Task, calls},
    problem::{Problem, Result},
};

/// The input of a task.
pub(super) enum Operands {
    /// Bytes that came in the request.
    Inline(Bytes),
    /// A file that was uploaded before.
    Artifact(Upload),
}

impl Operands {
    pub(super) fn size(&self) -> u64 {
        match self {
            Self::Inline(bytes) => bytes.len() as u64,
            Self::Artifact(upload) => upload.size,
        }
    }
}

/// The result of a call or a job.
pub(super) struct Finished {
    pub(super) outcome: Outcome,
    /// The upload that holds the result, if that was too long for the outcome.
    pub(super) upload_id: Option<UploadId>,
}

impl Context {
    /// Takes the payload out of a task, and finds the file that it names, if it names one.
    pub(super) async fn take_operands(&self, task: &mut Task) -> Result<Operands> {
        let (field, payload) = task.payload();
        match payload.take().and_then(|payload| payload.source) {
            None => Err(Problem::missing(field)),
            Some(payload::Source::Data(bytes)) => Ok(Operands::Inline(bytes)),
            Some(payload::Source::Sha256(digest)) => {
                let sha256 = parse_digest(field, &digest)?;
                let artifact = self.catalog.find_artifact(&self.tenant, field, &sha256).await?;
                Ok(Operands::Artifact(artifact.upload))
            }
        }
    }

    /// Runs a task, and stores a result that is too long for a message.
    pub(super) async fn compute(&self, requester: Requester, mut task: Task) -> Result<Finished> {
        let input = match self.take_operands(&mut task).await? {
            Operands::Inline(bytes) => Input::Bytes(bytes),
            Operands::Artifact(upload) => {
                Input::Stored(StoredFile::open(&self.uploads, &upload, FileLabel::of(FileRole::Operands))?)
            }
        };
        let tenant = self.tenant_settings();
        let (mut outcome, _memory) = calls::compute(&self.runtime, &tenant, requester, &task, input).await?;
        // Only an NTT's result grows with its input.
        let upload_id = match &mut outcome {
            Outcome::Ntt(v1::ComputeNttResponse { values: Some(values), .. }) => {
                self.store_if_long(values).await?
            }
            _ => None,
        };
        Ok(Finished { outcome, upload_id })
    }

    /// Replaces bytes that are too long with the digest of a new artifact, and returns that upload's id.
    async fn store_if_long(&self, payload: &mut v1::Payload) -> Result<Option<UploadId>> {
        let bytes = match &payload.source {
            Some(payload::Source::Data(bytes)) if bytes.len() > MAX_INLINE_RESULT_BYTES => bytes.clone(),
            _ => return Ok(None),
        };
        let upload = self.uploads.put_artifact(&self.tenant, bytes).await?;
        payload.source = Some(payload::Source::Sha256(upload.sha256.map(String::from).unwrap_or_default()));
        Ok(Some(upload.id))
    }
}
