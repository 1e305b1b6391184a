//! The job state machine. docs/jobs.md draws it.

use sqlx::query;

use super::{
    database::Store,
    failure::Failure,
    job::{Ending, Job, JobPhase, JobState, NewJob, job_from_row, jobs_from_rows},
    usage::{quota_as_column, with_quota},
};
use crate::{
    clock::{self, Millis},
    error::Result,
    ids::{JobId, RequestId, TenantName, UploadId},
};

/// Text that sorts after every job's id, since an id starts with a hex digit.
const AFTER_EVERY_ID: &str = "g";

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

/// [`JOBS_PER_STATEMENT`] as a literal, which `concat!` can put in SQL.
macro_rules! jobs_per_statement {
    () => {
        500
    };
}

/// The most jobs that one statement of a sweep changes.
pub(crate) const JOBS_PER_STATEMENT: usize = jobs_per_statement!();

/// A condition that holds for the first [`JOBS_PER_STATEMENT`] of the jobs that meet this one, in the order of
/// an indexed column.
///
/// The condition is repeated because PostgreSQL checks only the outer one again for a row that has changed
/// meanwhile.
macro_rules! first_few {
    ($condition:literal, $order:literal) => {
        concat!(
            $condition,
            " AND id IN (SELECT id FROM jobs WHERE ",
            $condition,
            " ORDER BY ",
            $order,
            " LIMIT ",
            jobs_per_statement!(),
            ")"
        )
    };
}

/// Fails the jobs that meet the condition, with the time in $1.
macro_rules! fail_where {
    ($condition:expr) => {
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
    /// Queues a job with this many attempts. Returns nothing if the tenant has `max_queued` jobs queued, or if
    /// the request id or the witness already belongs to a job.
    pub async fn insert_job(&self, new: &NewJob, attempts: u32, max_queued: u64) -> Result<Option<Job>> {
        let insert = query(with_quota!(
            self,
            counter: "queued_jobs", tenant: "$2", adds: "1", limit: "$17",
            "INSERT INTO jobs (id, tenant, request_id, request_fingerprint, witness_fingerprint, spec, key_upload,
                               r1cs_upload, witness_upload, priority, deadline, created_at, needs, cost, attempts_left,
                               generator_upload, state)
             SELECT $1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, 'queued'
             WHERE (SELECT has_room FROM quota)
             ON CONFLICT DO NOTHING RETURNING *",
        ));
        let insert = insert
            .bind(&new.id)
            .bind(&new.tenant)
            .bind(&new.request_id)
            .bind(&new.request_fingerprint)
            .bind(&new.witness_fingerprint)
            .bind(&new.spec)
            .bind(&new.key_upload)
            .bind(&new.r1cs_upload)
            .bind(&new.witness_upload)
            .bind(i64::from(new.priority))
            .bind(new.deadline)
            .bind(new.created_at)
            .bind(new.needs.as_column())
            .bind(new.cost as i64)
            .bind(i64::from(attempts))
            .bind(&new.generator_upload)
            .bind(quota_as_column(Some(max_queued)));
        let rows = self.write_returning(insert).await?;
        Ok(jobs_from_rows(rows)?.pop())
    }

    /// Reads one of the tenant's jobs.
    pub async fn job(&self, tenant: &TenantName, id: &JobId) -> Result<Option<Job>> {
        let select = query("SELECT * FROM jobs WHERE tenant = $1 AND id = $2").bind(tenant).bind(id);
        let row = self.read_optional(select).await?;
        row.map(job_from_row).transpose()
    }

    /// Reads the tenant's job that has this request id.
    pub async fn job_of_request(&self, tenant: &TenantName, request_id: &RequestId) -> Result<Option<Job>> {
        let select =
            query("SELECT * FROM jobs WHERE tenant = $1 AND request_id = $2").bind(tenant).bind(request_id);
        let row = self.read_optional(select).await?;
        row.map(job_from_row).transpose()
    }

    /// Whether a job has this witness, or had it.
    pub(crate) async fn is_witness_taken(&self, upload_id: &UploadId) -> Result<bool> {
        let select = query("SELECT id FROM jobs WHERE witness_upload = $1").bind(upload_id);
        let row = self.read_optional(select).await?;
        Ok(row.is_some())
    }

    /// Lists the tenant's jobs without their results, newest first, from before the given id.
    pub async fn list_jobs(
        &self,
        tenant: &TenantName,
        state: Option<JobState>,
        before: Option<&JobId>,
        limit: u32,
    ) -> Result<Vec<Job>> {
        let before = before.map_or(AFTER_EVERY_ID, JobId::as_str);
        let page = |sql| query(sql).bind(tenant).bind(before).bind(i64::from(limit));
        let select = match state {
            Some(state) => page(list!("AND state = $4")).bind(state.name()),
            None => page(list!("")),
        };
        let rows = self.read_all(select).await?;
        jobs_from_rows(rows)
    }

    /// Stores the phase of an attempt, unless that is no longer the job's.
    pub(crate) async fn set_phase(&self, attempt: &Job, phase: JobPhase) -> Result<()> {
        let update = query(
            "UPDATE jobs SET phase = $3 WHERE id = $1 AND attempt = $2 AND state = 'running' AND phase <> $3",
        );
        let update = update.bind(&attempt.given.id).bind(attempt.attempt).bind(i64::from(phase.0));
        self.write(update).await?;
        Ok(())
    }

    /// Extends an attempt's lease. Returns false, and changes nothing, if the attempt is no longer the job's.
    pub async fn renew_lease(&self, attempt: &Job, until: Millis) -> Result<bool> {
        let update =
            query("UPDATE jobs SET lease_until = $3 WHERE id = $1 AND attempt = $2 AND state = 'running'");
        let update = update.bind(&attempt.given.id).bind(attempt.attempt).bind(until);
        self.write_if(update).await
    }

    /// Stores how a job ended. Returns false, and changes nothing, if the attempt is no longer the job's, or if
    /// its result would take the tenant's stored bytes past `max_stored`.
    ///
    /// A result that is no longer than the job's witness always fits, since the witness is erased next.
    pub async fn end_job(
        &self,
        attempt: &Job,
        ending: &Ending,
        max_stored: Option<u64>,
        now: Millis,
    ) -> Result<bool> {
        let (success, failure) = match ending {
            Ending::Succeeded(success) => (Some(success), None),
            Ending::Failed(failure) => (None, Some(failure)),
        };
        let update = query(with_quota!(
            self,
            counter: "stored_bytes", tenant: "$10", adds: "length($4)", limit: "$11",
            "UPDATE jobs SET state = $3, result = $4, failure_reason = $5, failure_message = $6, failure_field = $7,
                             ended_at = $8, result_upload = $9, lease_until = NULL
             WHERE ((SELECT has_room FROM quota) OR length($4) <= (SELECT size FROM uploads WHERE id = $12))
               AND id = $1 AND attempt = $2 AND state = 'running'",
        ));
        // A failure must be stored even for a tenant that is over its quota.
        let limit = if success.is_some() { max_stored } else { None };
        // PostgreSQL's text cannot hold a NUL.
        let message = failure.map(|failure| failure.message.replace('\0', " "));
        let update = update
            .bind(&attempt.given.id)
            .bind(attempt.attempt)
            .bind(ending.state().name())
            .bind(success.map(|success| &success.result))
            .bind(failure.map(|failure| failure.reason.name()))
            .bind(message)
            .bind(failure.map(|failure| &failure.field))
            .bind(now)
            .bind(success.and_then(|success| success.upload.as_ref()))
            .bind(&attempt.given.tenant)
            .bind(quota_as_column(limit))
            .bind(&attempt.given.witness_upload);
        self.write_if(update).await
    }

    /// Puts a job back in the queue. Returns false, and changes nothing, if the attempt is no longer the
    /// job's.
    ///
    /// `refund` is for an attempt that was stopped through no fault of the job's.
    pub async fn requeue_job(&self, attempt: &Job, not_before: Millis, refund: bool) -> Result<bool> {
        let update = query(
            "UPDATE jobs SET state = 'queued', lease_until = NULL, not_before = $3, attempts_left = attempts_left + $4
             WHERE id = $1 AND attempt = $2 AND state = 'running'",
        );
        let update =
            update.bind(&attempt.given.id).bind(attempt.attempt).bind(not_before).bind(i64::from(refund));
        self.write_if(update).await
    }

    /// Cancels a job that has not ended. Returns the job if this call ended it.
    pub async fn cancel_job(&self, tenant: &TenantName, id: &JobId, now: Millis) -> Result<Option<Job>> {
        let update = query(
            "UPDATE jobs SET state = 'cancelled', lease_until = NULL, ended_at = $3
             WHERE tenant = $1 AND id = $2 AND ended_at IS NULL RETURNING *",
        );
        let rows = self.write_returning(update.bind(tenant).bind(id).bind(now)).await?;
        Ok(jobs_from_rows(rows)?.pop())
    }

    /// Fails the unfinished job that has this witness, and returns it.
    pub(crate) async fn fail_job_of_witness(
        &self,
        upload_id: &UploadId,
        failure: Failure,
    ) -> Result<Option<Job>> {
        let update = query(fail_where!("witness_upload = $4 AND ended_at IS NULL"));
        let update =
            update.bind(clock::now()).bind(failure.reason.name()).bind(failure.message).bind(upload_id);
        let rows = self.write_returning(update).await?;
        Ok(jobs_from_rows(rows)?.pop())
    }

    /// Fails the jobs that are past their deadline. Takes back those whose lease ended before
    /// `leases_before`, to be queued again or, with no attempt left, failed. Returns all that changed.
    ///
    /// One call takes only a few hundred jobs of each kind.
    pub async fn expire_jobs(&self, now: Millis, leases_before: Millis) -> Result<Vec<Job>> {
        let late = Failure::deadline();
        let fail_late = query(fail_where!(first_few!("ended_at IS NULL AND deadline <= $1", "deadline")))
            .bind(now)
            .bind(late.reason.name())
            .bind(late.message);
        let lost = Failure::attempts_exhausted("the daemon stopped while running it");
        let fail_lost =
            query(fail_where!(first_few!("lease_until < $4 AND attempts_left <= 0", "lease_until")))
                .bind(now)
                .bind(lost.reason.name())
                .bind(lost.message)
                .bind(leases_before);
        let requeue_lost = query(concat!(
            "UPDATE jobs SET state = 'queued', lease_until = NULL WHERE ",
            first_few!("lease_until < $1 AND attempts_left > 0", "lease_until"),
            " RETURNING *"
        ));
        let requeue_lost = requeue_lost.bind(leases_before);

        let mut changed = Vec::new();
        for statement in [fail_late, fail_lost, requeue_lost] {
            let rows = self.write_returning(statement).await?;
            changed.extend(jobs_from_rows(rows)?);
        }
        Ok(changed)
    }

    /// Deletes a job. Returns false if there is no such job, or it has not ended.
    pub(crate) async fn delete_ended_job(&self, tenant: &TenantName, id: &JobId) -> Result<bool> {
        let delete = query("DELETE FROM jobs WHERE tenant = $1 AND id = $2 AND ended_at IS NOT NULL")
            .bind(tenant)
            .bind(id);
        self.write_if(delete).await
    }

    /// Deletes old jobs in small steps, so that other writers get their turn.
    pub(crate) async fn delete_jobs_ended_before(&self, time: Millis) -> Result<()> {
        let sql = concat!(
            "DELETE FROM jobs WHERE id IN (SELECT id FROM jobs WHERE ended_at < $1 LIMIT ",
            jobs_per_statement!(),
            ")"
        );
        loop {
            let deleted = self.write(query(sql).bind(time)).await?;
            if deleted == 0 {
                return Ok(());
            }
        }
    }
}
