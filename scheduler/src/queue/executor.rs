//! The trait through which the queue has its jobs done.

use proverd_engine::DeviceKind;

use crate::{
    ids::TenantName,
    store::{Failure, Job, Success},
};

/// Why an attempt at a job gave no result.
pub enum AttemptError {
    /// The job fails, since another attempt would fail in the same way.
    Refused(Failure),
    /// The service failed. The job is tried again while it has attempts left.
    Fault(String),
    /// Nothing is wrong with the job, but it cannot be done here at the moment. This costs no attempt.
    NotNow(String),
}

/// Does the work that a job's spec describes.
pub trait Executor: Send + Sync + 'static {
    /// Makes one attempt at a job. Dropping the future must stop the work.
    fn execute(&self, job: &Job) -> impl Future<Output = Result<Success, AttemptError>> + Send;

    /// Whether a job could start here without loading anything.
    fn is_warm(&self, tenant: &TenantName, spec: &[u8]) -> bool;

    /// The kind of each device here, and whether it is ready. A pinned job waits for a replica where one is.
    fn devices(&self) -> Vec<(DeviceKind, bool)> {
        Vec::new()
    }
}
