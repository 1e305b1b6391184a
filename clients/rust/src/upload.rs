//! Resumable uploads, which send only what the daemon lacks.

use bytes::Bytes;
use futures::{Stream, stream};
use proverd_proto::v1::{self, UploadKind, payload};
use sha2::{Digest, Sha256};

use crate::{
    chunks::{Chunks, Progress, Stage, Transfer},
    client::Client,
    error::Result,
    proxy::noting_cuts,
    source::UploadSource,
};

/// The most bytes that a request carries itself. More would not fit in one message with the rest of it.
pub const MAX_INLINE_BYTES: u64 = 3 << 20;

/// What to do about a file that the daemon already has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StoredCopy {
    /// It is sent again only if the daemon has found it damaged.
    Keep,
    /// The daemon reads and hashes it once more, which takes time.
    Recheck,
}

impl Client {
    /// Uploads a file that is no secret, such as a key. Requests then name it by the result's `sha256`.
    ///
    /// If an earlier upload of the same bytes was cut off, this one resumes where that one stopped.
    pub async fn upload_artifact(
        &self,
        source: impl UploadSource,
        stored_copy: StoredCopy,
        on_progress: impl Fn(Progress) + Send + Sync + 'static,
    ) -> Result<v1::Upload> {
        let transfer = Transfer::new(source, on_progress);
        let sha256 = sha256_of(&transfer).await?;
        let request = v1::CreateUploadRequest {
            kind: UploadKind::Artifact.into(),
            size_bytes: transfer.size(),
            sha256,
            recheck: stored_copy == StoredCopy::Recheck,
        };
        self.upload(request, &transfer).await
    }

    /// Uploads a witness or inputs for one job, which then names it by the result's `id`.
    ///
    /// It is not hashed, since its digest would confirm a guess at it.
    pub async fn upload_witness(
        &self,
        source: impl UploadSource,
        on_progress: impl Fn(Progress) + Send + Sync + 'static,
    ) -> Result<v1::Upload> {
        let transfer = Transfer::new(source, on_progress);
        let request = v1::CreateUploadRequest {
            kind: UploadKind::Witness.into(),
            size_bytes: transfer.size(),
            ..Default::default()
        };
        self.upload(request, &transfer).await
    }

    /// Makes the operands of a pairing product, an MSM or an NTT into a request's payload.
    ///
    /// They are uploaded first if they are over [`MAX_INLINE_BYTES`].
    pub async fn payload(
        &self,
        operands: Bytes,
        on_progress: impl Fn(Progress) + Send + Sync + 'static,
    ) -> Result<v1::Payload> {
        if operands.size() <= MAX_INLINE_BYTES {
            return Ok(v1::Payload { source: Some(payload::Source::Data(operands)) });
        }
        let upload = self.upload_artifact(operands, StoredCopy::Keep, on_progress).await?;
        Ok(v1::Payload { source: Some(payload::Source::Sha256(upload.sha256)) })
    }

    async fn upload(&self, request: v1::CreateUploadRequest, transfer: &Transfer) -> Result<v1::Upload> {
        let create = || async { self.circuits().create_upload(request.clone()).await };
        let created = self.retry_through_cuts(create).await?;
        let upload_id = created.id.clone();
        // Only the first try knows how far the upload has come.
        let mut known = Some(created);
        self.retries.run_through_cuts(|| self.write_rest(&upload_id, known.take(), transfer)).await
    }

    /// Sends what the daemon lacks. If that is nothing, the call only waits for the daemon to hash the file.
    async fn write_rest(
        &self,
        upload_id: &str,
        known: Option<v1::Upload>,
        transfer: &Transfer,
    ) -> Result<v1::Upload> {
        let upload = match known {
            Some(upload) => upload,
            None => {
                let request = v1::GetUploadRequest { upload_id: upload_id.into() };
                noting_cuts(self.circuits().get_upload(request)).await?.into_inner()
            }
        };
        if upload.complete {
            return Ok(upload);
        }
        let chunks = transfer.chunks(Stage::Sending, upload.committed_bytes);
        let written = noting_cuts(self.circuits().write_upload(write_requests(&upload, chunks))).await;
        transfer.check_reads()?;
        Ok(written?.into_inner())
    }
}

/// Returns the messages of `WriteUpload`: one that says where the bytes go, and then the bytes.
fn write_requests(upload: &v1::Upload, chunks: Chunks) -> impl Stream<Item = v1::WriteUploadRequest> + use<> {
    let first = v1::WriteUploadRequest {
        upload_id: upload.id.clone(),
        offset: upload.committed_bytes,
        data: Bytes::new(),
    };
    let rest = chunks.map(|data| v1::WriteUploadRequest { data, ..Default::default() });
    stream::iter([first].into_iter().chain(rest))
}

async fn sha256_of(transfer: &Transfer) -> Result<String> {
    let mut hasher = Sha256::new();
    for chunk in transfer.chunks(Stage::Hashing, 0) {
        // A large key takes minutes, during which other tasks must run and this one can be cancelled.
        tokio::task::yield_now().await;
        hasher.update(chunk);
    }
    transfer.check_reads()?;
    Ok(hex::encode(hasher.finalize()))
}
