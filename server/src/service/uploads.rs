//! Receiving, sending and erasing stored files, for the Circuits service.

use futures::stream;
use proverd_proto::v1::{self, ErrorReason, UploadKind};
use proverd_runtime::{Account, Purpose, parse_digest};
use proverd_scheduler::{Error, PART_BYTES, Upload, UploadReader};
use tonic::{Status, Streaming};

use super::{
    context::Context,
    rpc::{ReplyStream, next_chunk, next_chunk_holding},
};
use crate::{
    convert,
    problem::{Problem, Result},
};

const DOWNLOAD_CHUNK_BYTES: u64 = 256 << 10;
/// A witness's part is in memory this many times while it is sealed.
pub(super) const COPIES_WHILE_SEALING: u64 = 3;

/// Writes how far an upload has come. Only an artifact has a digest.
pub(super) fn describe_upload(upload: Upload) -> v1::Upload {
    let kind = if upload.sha256.is_some() { UploadKind::Artifact } else { UploadKind::Witness };
    v1::Upload {
        id: upload.id.into(),
        kind: kind.into(),
        size_bytes: upload.size,
        sha256: upload.sha256.map(String::from).unwrap_or_default(),
        committed_bytes: upload.committed,
        complete: upload.complete,
    }
}

/// An artifact that is being sent.
struct Download {
    reader: UploadReader,
    offset: u64,
}

impl Download {
    /// Returns the next chunk and the rest of the download, or nothing at the end of the file.
    async fn next(mut self) -> Result<Option<(v1::DownloadArtifactResponse, Self)>, Status> {
        if self.offset == self.reader.size() {
            return Ok(None);
        }
        let data = self.reader.read(self.offset, DOWNLOAD_CHUNK_BYTES).await.map_err(Problem::from)?;
        self.offset += data.len() as u64;
        Ok(Some((v1::DownloadArtifactResponse { data }, self)))
    }
}

impl Context {
    /// Begins an upload, or returns the one that a known digest has.
    pub(super) async fn begin_upload(&self, request: v1::CreateUploadRequest) -> Result<v1::Upload> {
        let sha256 = match convert::known("kind", request.kind)? {
            UploadKind::Unspecified => return Err(Problem::missing("kind")),
            UploadKind::Artifact => Some(parse_digest("sha256", &request.sha256)?),
            UploadKind::Witness if request.sha256.is_empty() => None,
            UploadKind::Witness => {
                return Err(Problem::bad_request("sha256", "a witness must not come with its digest"));
            }
        };
        if request.size_bytes > self.max_upload_bytes {
            let message = format!(
                "the file has {} bytes; the limit is {} (--max-upload)",
                request.size_bytes, self.max_upload_bytes
            );
            return Err(Problem::new(ErrorReason::LimitExceeded, message).in_field("size_bytes"));
        }
        let upload = if request.recheck {
            self.uploads.create_rechecked(&self.tenant, request.size_bytes, sha256).await?
        } else {
            self.uploads.create(&self.tenant, request.size_bytes, sha256).await?
        };
        Ok(describe_upload(upload))
    }

    /// Finds one of the tenant's uploads by the id that a request gave.
    pub(super) async fn find_upload(&self, id: &str) -> Result<Upload> {
        let id = convert::given_upload_id("upload_id", id)?;
        Ok(self.uploads.get(&self.tenant, &id).await?)
    }

    /// Opens an account for bytes that are on their way to the object store.
    pub(super) fn storing_account(&self) -> Account {
        self.runtime.witness_memory.account(&self.tenant, Purpose::Storing)
    }

    /// Stores the chunks of a stream in the upload that its first message names.
    pub(super) async fn receive_upload(
        &self,
        mut stream: Streaming<v1::WriteUploadRequest>,
    ) -> Result<v1::Upload, Status> {
        let first = next_chunk(&mut stream).await?.ok_or_else(|| Problem::missing("upload_id"))?;
        let upload = self.find_upload(&first.upload_id).await?;
        let copies = if upload.sha256.is_some() { 1 } else { COPIES_WHILE_SEALING };
        let held_bytes = copies * upload.size.min(PART_BYTES);
        let memory = self.storing_account().reserve(held_bytes).map_err(Problem::from)?;
        memory.account().record_progress(first.data.len());

        let writer = self.uploads.writer(upload, first.offset);
        let mut writer = writer.map_err(|error| Problem::from(error).in_field("offset"))?;
        let mut next = Some(first);
        while let Some(chunk) = next {
            writer.write(&chunk.data).await.map_err(Problem::from)?;
            drop(chunk);
            next = next_chunk_holding(&mut stream, &memory).await?;
        }
        let upload = writer.finish().await.map_err(Problem::from)?;
        Ok(describe_upload(upload))
    }

    /// Returns the chunks of an artifact, which are read as the client takes them.
    pub(super) async fn send_artifact(
        &self,
        request: v1::DownloadArtifactRequest,
    ) -> Result<ReplyStream<v1::DownloadArtifactResponse>> {
        let sha256 = parse_digest("sha256", &request.sha256)?;
        let upload = self.uploads.artifact(&self.tenant, &sha256).await?;
        if request.offset > upload.size {
            return Err(Problem::bad_request(
                "offset",
                format!("the artifact has only {} bytes", upload.size),
            ));
        }
        let download = Download { reader: self.uploads.reader(&upload)?, offset: request.offset };
        Ok(Box::pin(stream::try_unfold(download, Download::next)))
    }

    /// Erases an upload, unless something uses it.
    pub(super) async fn erase_upload(&self, id: &str) -> Result<()> {
        let upload = self.find_upload(id).await?;
        let is_erased = self.uploads.erase(&upload.id).await?;
        if !is_erased {
            return Err(Error::WrongState("a circuit or a job uses the upload").into());
        }
        self.catalog.forget_bindings();
        Ok(())
    }
}
