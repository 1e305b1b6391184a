//! The body of a JSON call. It is charged before it is buffered, as a message of gRPC is.

use bytes::Bytes;
use http::header::CONTENT_LENGTH;
use proverd_proto::v1::ErrorReason;
use proverd_protocols::{formats::text, limits::MAX_INPUT_JSON_BYTES};
use proverd_runtime::Reservation;
use tonic::{Code, Request};

use super::{inbox::Inbox, rpc::unless_stalled};
use crate::problem::{Problem, Result};

/// A body that has not been read yet.
pub(super) struct PlainBody {
    inbox: Inbox,
    /// Its `Content-Length`, which hyper holds the client to.
    pub stated_bytes: Option<u64>,
}

impl PlainBody {
    /// Returns the body of a request.
    pub fn of<T>(request: &Request<T>) -> Result<Self> {
        let length = request.metadata().as_ref().get(CONTENT_LENGTH);
        let stated_bytes = length.and_then(|length| length.to_str().ok()?.parse().ok());
        Ok(Self { inbox: Inbox::of(request)?.clone(), stated_bytes })
    }

    /// Reads all of it, and makes `memory` large enough for it. A slow client may lose that memory.
    ///
    /// `check_size` refuses a body that is too large, before it is read if its length is stated.
    pub async fn read(
        self,
        memory: &mut Reservation,
        check_size: impl Fn(u64) -> Result<()>,
    ) -> Result<Vec<u8>> {
        let account = memory.account().clone();
        let mut bytes = Vec::new();
        let mut make_room = |bytes: &mut Vec<u8>, needed: usize| {
            check_size(needed as u64)?;
            if needed > bytes.capacity() {
                let capacity = needed.max(2 * bytes.capacity());
                memory.grow_to(capacity as u64)?;
                bytes.reserve_exact(capacity - bytes.len());
            }
            Ok::<_, Problem>(())
        };

        make_room(&mut bytes, self.stated_bytes.unwrap_or(0) as usize)?;
        while let Some(chunk) = account.wait_outside(self.next_chunk()).await?? {
            account.record_progress(chunk.len());
            let needed = bytes.len() + chunk.len();
            make_room(&mut bytes, needed)?;
            bytes.extend_from_slice(&chunk);
        }
        Ok(bytes)
    }

    async fn next_chunk(&self) -> Result<Option<Bytes>> {
        match unless_stalled(self.inbox.next_bytes()).await? {
            Ok(chunk) => Ok(chunk),
            // These come from the check of the token, which goes on while a body is read.
            Err(status) if matches!(status.code(), Code::Unauthenticated | Code::Unavailable) => {
                Err(status.into())
            }
            Err(_) => {
                Err(Problem::new(ErrorReason::Truncated, "the request's body broke off before its end"))
            }
        }
    }
}

/// Decodes a body that should be an `input.json`.
pub(super) fn inputs_text(body: Vec<u8>) -> Result<String> {
    let mut problem = match text::decode(&body, "input", MAX_INPUT_JSON_BYTES) {
        Ok(text) => return Ok(text),
        Err(refusal) => Problem::from(refusal),
    };
    if problem.reason == ErrorReason::WrongFileKind {
        problem.message += "; send an input.json, or a .wtns with Content-Type: application/octet-stream";
    }
    Err(problem)
}
