//! The job state machine. docs/jobs.md draws it.

use sqlx::{Row, any::AnyRow, query};

use super::{InTime, Millis, Store, stored_enum};
use crate::Result;

stored_enum!(JobState {
    Queued = "queued",
    Running = "running",
    Succeeded = "succeeded",
    Failed = "failed",
    Cancelled = "cancelled"
});

impl JobState {
    pub fn is_final(self) -> bool {
        !matches!(self, Self::Queued | Self::Running)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Failure {
    /// The name of one of the API's error reasons.
    pub reason: String,
    pub message: String,
    pub field: String,
}

impl Failure {
    pub(crate) fn deadline() -> Self {
        Self {
            reason: "DEADLINE_EXCEEDED".into(),
            message: "the job's deadline passed".into(),
            field: String::new(),
        }
    }

    pub(crate) fn witness_key_lost() -> Self {
        let message = "the job's witness was sealed under a witness key that is lost; submit it again, under a new request id";
        Self { reason: "WITNESS_LOST".into(), message: message.into(), field: String::new() }
    }

    pub(crate) fn attempts_exhausted(last_fault: &str) -> Self {
        let message = format!("every attempt at the job ended in a fault; the last: {last_fault}");
        Self { reason: "ATTEMPTS_EXHAUSTED".into(), message, field: String::new() }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Success {
    pub result: Vec<u8>,
    /// An artifact that the result names. It is kept for as long as the job.
    pub upload: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    Succeeded(Success),
    Failed(Failure),
}

/// What is fixed when a job is submitted.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NewJob {
    pub id: String,
    pub tenant: String,
    pub request_id: Option<String>,
    pub request_fingerprint: Option<Vec<u8>>,
    pub witness_fingerprint: Option<Vec<u8>>,
    /// The executor's description of the work. It holds no secret.
    pub spec: Vec<u8>,
    /// A key, or the operands of a computation.
    pub key_upload: Option<String>,
    pub r1cs_upload: Option<String>,
    pub generator_upload: Option<String>,
    pub witness_upload: Option<String>,
    pub priority: i32,
    pub deadline: Option<Millis>,
    /// What a worker must offer to claim it: a kind of device or nothing, then "+generator" for a job from inputs.
    pub needs: String,
    /// Its modelled time, in microseconds.
    pub cost: u64,
    pub created_at: Millis,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Job {
    pub given: NewJob,
    pub state: JobState,
    pub attempt: i64,
    pub attempts_left: i64,
    /// As its worker last stored it.
    pub phase: i32,
    pub ending: Option<Ending>,
    pub started_at: Option<Millis>,
    pub ended_at: Option<Millis>,
}

fn job(row: AnyRow) -> Result<Job> {
    let state = JobState::from_column(row.try_get("state")?)?;
    let ending = match state {
        JobState::Succeeded => {
            let upload = row.try_get("result_upload")?;
            row.try_get::<Option<_>, _>("result")?.map(|result| Ending::Succeeded(Success { result, upload }))
        }
        JobState::Failed => Some(Ending::Failed(Failure {
            reason: row.try_get("failure_reason")?,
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
        needs: row.try_get("needs")?,
        cost: row.try_get::<i64, _>("cost")? as u64,
        created_at: row.try_get("created_at")?,
    };
    let (attempt, attempts_left) = (row.try_get("attempt")?, row.try_get("attempts_left")?);
    let (started_at, ended_at) = (row.try_get("started_at")?, row.try_get("ended_at")?);
    let phase = row.try_get::<i64, _>("phase")? as i32;
    Ok(Job { given, state, attempt, attempts_left, phase, ending, started_at, ended_at })
}

pub(super) fn jobs(rows: Vec<AnyRow>) -> Result<Vec<Job>> {
    rows.into_iter().map(job).collect()
}

/// Selects whole jobs but for their results, which can be large.
macro_rules! list {
    ($condition:literal) => {
        concat!(
            "SELECT id, tenant, request_id, request_fingerprint, witness_fingerprint, spec, key_upload, r1cs_upload,
                    generator_upload, witness_upload, priority, deadline, needs, cost, state, attempt, attempts_left, phase,
                    NULL AS result, result_upload, failure_reason, failure_message, failure_field, created_at, started_at,
                    ended_at
             FROM jobs WHERE tenant = $1 AND id < $2 ",
            $condition,
            " ORDER BY id DESC LIMIT $3"
        )
    };
}

/// Fails the jobs that meet the condition, with the time in $1.
macro_rules! fail_where {
    ($condition:literal) => {
        concat!(
            "UPDATE jobs SET state = 'failed', lease_until = NULL, ended_at = $1,
                             failure_reason = $2, failure_message = $3, failure_field = ''
             WHERE ",
            $condition,
            " RETURNING *"
        )
    };
}

impl Store {
    /// Returns nothing if the request id or the witness already belongs to a job.
    pub async fn insert_job(&self, new: &NewJob, attempts: u32) -> Result<Option<Job>> {
        let insert = query(
            "INSERT INTO jobs (id, tenant, request_id, request_fingerprint, witness_fingerprint, spec, key_upload,
                               r1cs_upload, witness_upload, priority, deadline, created_at, needs, cost, attempts_left,
                               generator_upload, state)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, 'queued')
             ON CONFLICT DO NOTHING RETURNING *",
        );
        let insert = insert.bind(&new.id).bind(&new.tenant).bind(&new.request_id);
        let insert = insert.bind(&new.request_fingerprint).bind(&new.witness_fingerprint).bind(&new.spec);
        let insert = insert.bind(&new.key_upload).bind(&new.r1cs_upload).bind(&new.witness_upload);
        let insert = insert.bind(i64::from(new.priority)).bind(new.deadline).bind(new.created_at);
        let insert = insert.bind(&new.needs).bind(new.cost as i64).bind(i64::from(attempts));
        let insert = insert.bind(&new.generator_upload);
        Ok(jobs(insert.fetch_all(&self.writer).in_time().await?)?.pop())
    }

    pub async fn job(&self, tenant: &str, id: &str) -> Result<Option<Job>> {
        let select = query("SELECT * FROM jobs WHERE tenant = $1 AND id = $2").bind(tenant).bind(id);
        select.fetch_optional(&self.reader).in_time().await?.map(job).transpose()
    }

    pub(crate) async fn job_of_request(&self, tenant: &str, request_id: &str) -> Result<Option<Job>> {
        let select =
            query("SELECT * FROM jobs WHERE tenant = $1 AND request_id = $2").bind(tenant).bind(request_id);
        select.fetch_optional(&self.reader).in_time().await?.map(job).transpose()
    }

    /// Newest first, from before the given id, and without results.
    pub async fn list_jobs(
        &self,
        tenant: &str,
        state: Option<JobState>,
        before: Option<&str>,
        limit: u32,
    ) -> Result<Vec<Job>> {
        // Every id starts with a hex digit.
        let bound = |sql| query(sql).bind(tenant).bind(before.unwrap_or("g")).bind(i64::from(limit));
        let select =
            state.map_or_else(|| bound(list!("")), |state| bound(list!("AND state = $4")).bind(state.name()));
        jobs(select.fetch_all(&self.reader).in_time().await?)
    }

    pub(crate) async fn set_phase(&self, attempt: &Job, phase: i32) -> Result<()> {
        let update = query(
            "UPDATE jobs SET phase = $3 WHERE id = $1 AND attempt = $2 AND state = 'running' AND phase <> $3",
        );
        update
            .bind(&attempt.given.id)
            .bind(attempt.attempt)
            .bind(i64::from(phase))
            .execute(&self.writer)
            .in_time()
            .await?;
        Ok(())
    }

    /// This and the next two return false, and change nothing, if the attempt is no longer the job's.
    pub async fn renew_lease(&self, attempt: &Job, until: Millis) -> Result<bool> {
        let update =
            query("UPDATE jobs SET lease_until = $3 WHERE id = $1 AND attempt = $2 AND state = 'running'");
        let update = update.bind(&attempt.given.id).bind(attempt.attempt).bind(until);
        Ok(update.execute(&self.writer).in_time().await?.rows_affected() == 1)
    }

    pub async fn end_job(&self, attempt: &Job, ending: &Ending, now: Millis) -> Result<bool> {
        let (state, success, failure) = match ending {
            Ending::Succeeded(success) => (JobState::Succeeded, Some(success), None),
            Ending::Failed(failure) => (JobState::Failed, None, Some(failure)),
        };
        let update = query(
            "UPDATE jobs SET state = $3, result = $4, failure_reason = $5, failure_message = $6, failure_field = $7,
                             ended_at = $8, result_upload = $9, lease_until = NULL
             WHERE id = $1 AND attempt = $2 AND state = 'running'",
        );
        let update = update
            .bind(&attempt.given.id)
            .bind(attempt.attempt)
            .bind(state.name())
            .bind(success.map(|s| &s.result));
        let update = update
            .bind(failure.map(|f| &f.reason))
            // PostgreSQL's text cannot hold a NUL.
            .bind(failure.map(|f| f.message.replace('\0', " ")))
            .bind(failure.map(|f| &f.field));
        let update = update.bind(now).bind(success.and_then(|s| s.upload.as_ref()));
        Ok(update.execute(&self.writer).in_time().await?.rows_affected() == 1)
    }

    /// `refund` is for an attempt that was stopped through no fault of the job's.
    pub async fn requeue_job(&self, attempt: &Job, not_before: Millis, refund: bool) -> Result<bool> {
        let update = query(
            "UPDATE jobs SET state = 'queued', lease_until = NULL, not_before = $3, attempts_left = attempts_left + $4
             WHERE id = $1 AND attempt = $2 AND state = 'running'",
        );
        let update =
            update.bind(&attempt.given.id).bind(attempt.attempt).bind(not_before).bind(i64::from(refund));
        Ok(update.execute(&self.writer).in_time().await?.rows_affected() == 1)
    }

    /// Returns the job if this call ended it.
    pub async fn cancel_job(&self, tenant: &str, id: &str, now: Millis) -> Result<Option<Job>> {
        let update = query(
            "UPDATE jobs SET state = 'cancelled', lease_until = NULL, ended_at = $3
             WHERE tenant = $1 AND id = $2 AND ended_at IS NULL RETURNING *",
        );
        Ok(jobs(update.bind(tenant).bind(id).bind(now).fetch_all(&self.writer).in_time().await?)?.pop())
    }

    /// Fails the unfinished job that has this witness, and returns it.
    pub(crate) async fn fail_job_of_witness(&self, upload_id: &str, failure: Failure) -> Result<Option<Job>> {
        let update = query(fail_where!("witness_upload = $4 AND ended_at IS NULL"));
        let update = update.bind(super::now()).bind(failure.reason).bind(failure.message).bind(upload_id);
        Ok(jobs(update.fetch_all(&self.writer).in_time().await?)?.pop())
    }

    /// Fails the jobs that are past their deadline. Takes back those whose lease ended before
    /// `leases_before`, to be queued again or, with no attempt left, failed. Returns all that changed.
    pub async fn expire_jobs(&self, now: Millis, leases_before: Millis) -> Result<Vec<Job>> {
        let (late, lost) =
            (Failure::deadline(), Failure::attempts_exhausted("the daemon stopped while running it"));
        let statements = [
            query(fail_where!("ended_at IS NULL AND deadline <= $1")).bind(now).bind(late.reason).bind(late.message),
            query(fail_where!("lease_until < $4 AND attempts_left <= 0")).bind(now).bind(lost.reason).bind(lost.message).bind(leases_before),
            query("UPDATE jobs SET state = 'queued', lease_until = NULL WHERE lease_until < $1 AND attempts_left > 0 RETURNING *")
                .bind(leases_before),
        ];
        let mut changed = Vec::new();
        for statement in statements {
            changed.extend(jobs(statement.fetch_all(&self.writer).in_time().await?)?);
        }
        Ok(changed)
    }

    pub(crate) async fn delete_ended_job(&self, tenant: &str, id: &str) -> Result<bool> {
        let delete = query("DELETE FROM jobs WHERE tenant = $1 AND id = $2 AND ended_at IS NOT NULL")
            .bind(tenant)
            .bind(id);
        Ok(delete.execute(&self.writer).in_time().await?.rows_affected() == 1)
    }

    /// In small steps, so that other writers get their turn.
    pub(crate) async fn delete_jobs_ended_before(&self, time: Millis) -> Result<()> {
        let sql = "DELETE FROM jobs WHERE id IN (SELECT id FROM jobs WHERE ended_at < $1 LIMIT 500)";
        while query(sql).bind(time).execute(&self.writer).in_time().await?.rows_affected() > 0 {}
        Ok(())
    }
}
