//! A job as it is stored.

use sqlx::{Row, any::AnyRow};

use super::{
    failure::{Failure, FailureReason},
    needs::Needs,
    stored_enum::stored_enum,
};
use crate::{
    clock::Millis,
    error::Result,
    ids::{JobId, RequestId, TenantName, UploadId},
};

stored_enum! {
    /// Where a job is in its life.
    JobState {
        /// It waits for a worker.
        Queued = "queued",
        /// A worker holds its lease.
        Running = "running",
        /// It has ended with a result.
        Succeeded = "succeeded",
        /// It has ended with a [`Failure`].
        Failed = "failed",
        /// A client has ended it.
        Cancelled = "cancelled",
    }
}

impl JobState {
    /// Whether the job has ended, and so will not change again.
    pub fn is_final(self) -> bool {
        !matches!(self, Self::Queued | Self::Running)
    }
}

/// How far a running job has come, in its executor's own numbering.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct JobPhase(pub i32);

impl JobPhase {
    /// The phase of a job that is not running, or whose executor has reported none.
    pub const NONE: Self = Self(0);
}

/// What a job that succeeded leaves.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Success {
    /// The result, in the executor's own encoding.
    pub result: Vec<u8>,
    /// The id of an artifact that the result names. It is kept for as long as the job.
    pub upload: Option<UploadId>,
}

/// How a job ended, unless it was cancelled.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    /// It gave a result.
    Succeeded(Success),
    /// It was refused, was late, or ran out of attempts.
    Failed(Failure),
}

impl Ending {
    pub(crate) fn state(&self) -> JobState {
        match self {
            Self::Succeeded(_) => JobState::Succeeded,
            Self::Failed(_) => JobState::Failed,
        }
    }
}

/// What is fixed when a job is submitted.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NewJob {
    /// Its id, which is unique among all tenants.
    pub id: JobId,
    /// The name of the tenant that it belongs to.
    pub tenant: TenantName,
    /// The client's name for the request, which is unique within the tenant.
    pub request_id: Option<RequestId>,
    /// A keyed hash of the request, by which a repeat is told from a conflict. Only a job with a request id
    /// has one.
    pub request_fingerprint: Option<Vec<u8>>,
    /// A keyed hash of the witness, for the same use.
    pub witness_fingerprint: Option<Vec<u8>>,
    /// The executor's description of the work. It holds no secret.
    pub spec: Vec<u8>,
    /// The id of the upload with the key, or with the operands of a computation.
    pub key_upload: Option<UploadId>,
    /// The id of the upload with the circuit's constraints.
    pub r1cs_upload: Option<UploadId>,
    /// The id of the upload with the witness generator.
    pub generator_upload: Option<UploadId>,
    /// The id of the upload with the witness or the inputs. It is erased when the job ends.
    pub witness_upload: Option<UploadId>,
    /// Its rank among its tenant's jobs. The highest goes first.
    pub priority: i32,
    /// When the job fails if it has not ended.
    pub deadline: Option<Millis>,
    /// What a worker must offer to claim it.
    pub needs: Needs,
    /// Its modelled time, in microseconds.
    pub cost: u64,
    /// When it was submitted.
    pub created_at: Millis,
}

/// A job, as it was when it was read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Job {
    /// What was fixed when it was submitted.
    pub given: NewJob,
    /// Where it is in its life.
    pub state: JobState,
    /// The number of its latest attempt, counted from 1. A worker can write only while this is its own.
    pub attempt: i64,
    /// How many more attempts it may start.
    pub attempts_left: i64,
    /// Its phase, as its worker last stored it.
    pub phase: JobPhase,
    /// Its result or its failure. A list of jobs leaves results out.
    pub ending: Option<Ending>,
    /// When its latest attempt started.
    pub started_at: Option<Millis>,
    /// When it reached a final state.
    pub ended_at: Option<Millis>,
}

pub(super) fn job_from_row(row: AnyRow) -> Result<Job> {
    let state = JobState::from_column(row.try_get("state")?)?;
    let ending = match state {
        JobState::Succeeded => {
            let upload = row.try_get("result_upload")?;
            let result: Option<Vec<u8>> = row.try_get("result")?;
            result.map(|result| Ending::Succeeded(Success { result, upload }))
        }
        JobState::Failed => Some(Ending::Failed(Failure {
            reason: FailureReason::from_name(row.try_get("failure_reason")?),
            message: row.try_get("failure_message")?,
            field: row.try_get("failure_field")?,
        })),
        _ => None,
    };
    let given = NewJob {
        id: row.try_get("id")?,
        tenant: row.try_get("tenant")?,
        request_id: row.try_get("request_id")?,
        request_fingerprint: row.try_get("request_fingerprint")?,
        witness_fingerprint: row.try_get("witness_fingerprint")?,
        spec: row.try_get("spec")?,
        key_upload: row.try_get("key_upload")?,
        r1cs_upload: row.try_get("r1cs_upload")?,
        generator_upload: row.try_get("generator_upload")?,
        witness_upload: row.try_get("witness_upload")?,
        priority: row.try_get::<i64, _>("priority")? as i32,
        deadline: row.try_get("deadline")?,
        needs: Needs::from_column(row.try_get("needs")?),
        cost: row.try_get::<i64, _>("cost")? as u64,
        created_at: row.try_get("created_at")?,
    };
    Ok(Job {
        given,
        state,
        attempt: row.try_get("attempt")?,
        attempts_left: row.try_get("attempts_left")?,
        phase: JobPhase(row.try_get::<i64, _>("phase")? as i32),
        ending,
        started_at: row.try_get("started_at")?,
        ended_at: row.try_get("ended_at")?,
    })
}

pub(super) fn jobs_from_rows(rows: Vec<AnyRow>) -> Result<Vec<Job>> {
    rows.into_iter().map(job_from_row).collect()
}
