//! The ids of jobs and uploads, as requests give them.

use proverd_scheduler::{JobId, UploadId};

use crate::problem::{Problem, Result};

const MAX_ID_LEN: usize = 64;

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
