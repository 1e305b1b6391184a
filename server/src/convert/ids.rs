//! The ids of jobs, uploads and requests, as requests give them.

use proverd_scheduler::{JobId, RequestId, UploadId};

use crate::problem::{Problem, Result};

const MAX_ID_LEN: usize = 64;
const MAX_REQUEST_ID_LEN: usize = 128;

/// Reads a request's required `job_id` field.
pub fn given_job_id(text: &str) -> Result<JobId> {
    check_id("job_id", "job", text)?;
    Ok(text.into())
}

/// Reads a required field that names an upload.
pub fn given_upload_id(field: &'static str, text: &str) -> Result<UploadId> {
    check_id(field, "upload", text)?;
    Ok(text.into())
}

/// Reads a `request_id` field, which may be left out.
pub fn given_request_id(text: String) -> Result<Option<RequestId>> {
    let is_printable = text.bytes().all(|byte| (b' '..=b'~').contains(&byte));
    if text.len() > MAX_REQUEST_ID_LEN || !is_printable {
        let rule = format!("a request id has at most {MAX_REQUEST_ID_LEN} printable ASCII characters");
        return Err(Problem::bad_request("request_id", rule));
    }
    Ok((!text.is_empty()).then(|| text.into()))
}

/// Refuses an id that cannot be one of ours, so that it goes into no query. `what` is "job" or "upload".
fn check_id(field: &'static str, what: &'static str, text: &str) -> Result<()> {
    if text.is_empty() {
        return Err(Problem::missing(field));
    }
    if text.len() > MAX_ID_LEN || !text.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(proverd_scheduler::Error::NotFound(what).into());
    }
    Ok(())
}
