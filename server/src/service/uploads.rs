//! The upload calls of the Circuits service.

use proverd_proto::v1::{self, ErrorReason, UploadKind};
use proverd_scheduler::{Error, PART_BYTES, Upload};
use tonic::{Status, Streaming};

use super::{Api, Replies, checked_id, next_chunk};
use crate::{
    convert,
    problem::{Problem, Result},
};

const DOWNLOAD_CHUNK_BYTES: u64 = 256 << 10;

pub(super) fn describe(upload: Upload) -> v1::Upload {
    v1::Upload {
        id: upload.id,
        kind: if upload.sha256.is_some() { UploadKind::Artifact } else { UploadKind::Witness }.into(),
        size_bytes: upload.size,
        sha256: upload.sha256.unwrap_or_default(),
        committed_bytes: upload.committed,
        complete: upload.complete,
    }
}

impl Api {
    pub(super) async fn begin_upload(&self, request: v1::CreateUploadRequest) -> Result<v1::Upload> {
        let sha256 = match convert::known("kind", request.kind)? {
            UploadKind::Unspecified => return Err(Problem::missing("kind")),
            UploadKind::Artifact => Some(convert::digest("sha256", &request.sha256)?),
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
        let upload = match request.recheck {
            true => self.uploads.create_anew(&self.tenant, request.size_bytes, sha256).await?,
            false => self.uploads.create(&self.tenant, request.size_bytes, sha256).await?,
        };
        Ok(describe(upload))
    }

    pub(super) async fn find_upload(&self, id: &str) -> Result<Upload> {
        Ok(self.uploads.get(&self.tenant, checked_id("upload_id", "upload", id)?).await?)
    }

    pub(super) async fn receive_upload(
        &self,
        mut stream: Streaming<v1::WriteUploadRequest>,
    ) -> Result<v1::Upload, Status> {
        let first = next_chunk(&mut stream).await?.ok_or_else(|| Problem::missing("upload_id"))?;
        let upload = self.find_upload(&first.upload_id).await?;
        // A witness's part is in memory three times while it is sealed.
        let copies = if upload.sha256.is_some() { 1 } else { 3 };
        let _memory = self.workshop.intake.reserve(&self.tenant, copies * upload.size.min(PART_BYTES))?;
        let mut writer = self
            .uploads
            .writer(upload, first.offset)
            .map_err(|error| Problem::from(error).in_field("offset"))?;
        let mut next = Some(first);
        while let Some(chunk) = next {
            writer.write(&chunk.data).await.map_err(Problem::from)?;
            next = next_chunk(&mut stream).await?;
        }
        Ok(describe(writer.finish().await.map_err(Problem::from)?))
    }

    pub(super) async fn send_artifact(
        &self,
        request: v1::DownloadArtifactRequest,
    ) -> Result<Replies<v1::DownloadArtifactResponse>> {
        let upload =
            self.uploads.artifact(&self.tenant, &convert::digest("sha256", &request.sha256)?).await?;
        if request.offset > upload.size {
            return Err(Problem::bad_request(
                "offset",
                format!("the artifact has only {} bytes", upload.size),
            ));
        }
        let chunks = futures::stream::try_unfold(
            (self.uploads.reader(&upload)?, request.offset),
            async |(reader, offset)| {
                if offset == reader.size() {
                    return Ok(None);
                }
                let data = reader.read(offset, DOWNLOAD_CHUNK_BYTES).await.map_err(Problem::from)?;
                let next = (reader, offset + data.len() as u64);
                Ok(Some((v1::DownloadArtifactResponse { data }, next)))
            },
        );
        Ok(Box::pin(chunks))
    }

    pub(super) async fn erase_upload(&self, id: &str) -> Result<()> {
        if !self.uploads.erase(&self.find_upload(id).await?.id).await? {
            return Err(Error::WrongState("a circuit or a job uses the upload").into());
        }
        self.catalog.forget_bindings();
        Ok(())
    }
}
