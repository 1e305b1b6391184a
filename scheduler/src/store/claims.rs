//! Looking at the queue, and taking a job from it. Only the count costs more for a longer queue.

use sqlx::{Row, query};

use super::{
    database::Store,
    job::{Job, jobs_from_rows},
    needs::Needs,
    tenants::Tenant,
    usage::{quota_as_column, with_quota},
};
use crate::{
    clock::Millis,
    error::Result,
    ids::{JobId, TenantName},
};

/// What a worker needs to choose a job.
pub struct QueuedJob {
    pub id: JobId,
    pub needs: Needs,
    pub priority: i32,
    pub deadline: Option<Millis>,
    pub spec: Vec<u8>,
}

/// The queued jobs of one tenant that have the same needs.
pub(crate) struct Line {
    pub tenant: TenantName,
    pub needs: Needs,
    /// How many there are.
    pub jobs: u64,
    /// Their modelled time together, in microseconds.
    pub cost: u64,
    /// How many jobs that tenant has running, whatever their needs.
    pub tenants_running: u64,
}

/// The jobs of tenant $1 that could start at time $2, and have the needs $3.
///
/// SQLite compiles a statement anew for each run if a bare parameter may change its plan, as these two and a
/// `LIMIT` may. The casts hide them.
macro_rules! ready {
    () => {
        "FROM jobs WHERE state = 'queued' AND tenant = CAST($1 AS TEXT) AND needs = CAST($3 AS TEXT)
         AND not_before <= $2 AND (deadline IS NULL OR deadline > $2)"
    };
}

/// Starts an attempt at the ready job that `$which` selects, with a lease until $4, unless the tenant has $5
/// jobs running.
macro_rules! claim {
    ($store:expr, $which:literal, $lock:literal) => {
        with_quota!(
            $store,
            counter: "running_jobs", tenant: "$1", adds: "1", limit: "$5",
            concat!(
                "UPDATE jobs SET state = 'running', attempt = attempt + 1, attempts_left = attempts_left - 1, phase = 0,
                                 started_at = $2, lease_until = $4
                 WHERE (SELECT has_room FROM quota) AND state = 'queued' AND id = (SELECT id ",
                ready!(),
                $which,
                $lock,
                ") RETURNING *"
            )
        )
    };
}

impl Store {
    /// The names of the tenants that have a queued job. Each step of the recursion skips to the next tenant
    /// in the index.
    pub async fn waiting_tenants(&self) -> Result<Vec<TenantName>> {
        let select = query(
            "WITH RECURSIVE waiting (name) AS (
                 SELECT (SELECT tenant FROM jobs WHERE state = 'queued' ORDER BY tenant LIMIT 1)
                 UNION ALL
                 SELECT (SELECT tenant FROM jobs WHERE state = 'queued' AND tenant > name ORDER BY tenant LIMIT 1)
                 FROM waiting WHERE name IS NOT NULL)
             SELECT name FROM waiting WHERE name IS NOT NULL",
        );
        let rows = self.read_all(select).await?;
        rows.iter().map(|row| Ok(row.try_get(0)?)).collect()
    }

    /// Counts the queued jobs of every tenant, by their needs.
    pub(crate) async fn count_lines(&self) -> Result<Vec<Line>> {
        let select = query(
            "SELECT tenant, needs, COUNT(*), CAST(SUM(cost) AS BIGINT),
                    (SELECT COUNT(*) FROM jobs WHERE state = 'running' AND tenant = queued.tenant)
             FROM jobs AS queued WHERE state = 'queued' GROUP BY tenant, needs",
        );
        let rows = self.read_all(select).await?;
        let lines = rows.iter().map(|row| {
            let number = |column| row.try_get::<i64, _>(column).map(|number| number as u64);
            Ok(Line {
                tenant: row.try_get(0)?,
                needs: Needs::from_column(row.try_get(1)?),
                jobs: number(2)?,
                cost: number(3)?,
                tenants_running: number(4)?,
            })
        });
        lines.collect()
    }

    /// The tenant's first jobs with these needs that could start at `now`, in order of priority and age.
    pub async fn next_jobs(
        &self,
        tenant: &TenantName,
        needs: &Needs,
        now: Millis,
        limit: u32,
    ) -> Result<Vec<QueuedJob>> {
        let select = query(concat!(
            "SELECT id, priority, deadline, spec ",
            ready!(),
            " ORDER BY priority DESC, id LIMIT CAST($4 AS BIGINT)"
        ));
        let select = select.bind(tenant).bind(now).bind(needs.as_column()).bind(i64::from(limit));
        let rows = self.read_all(select).await?;
        let queued = rows.iter().map(|row| {
            Ok(QueuedJob {
                id: row.try_get("id")?,
                needs: needs.clone(),
                priority: row.try_get::<i64, _>("priority")? as i32,
                deadline: row.try_get("deadline")?,
                spec: row.try_get("spec")?,
            })
        });
        queued.collect()
    }

    /// Starts a new attempt at the job with this id, or with no id at the first in its line. Starts none
    /// if the tenant has as many jobs running as it may.
    ///
    /// On PostgreSQL a job that another replica is claiming is skipped, and not waited for.
    pub async fn claim_job(
        &self,
        tenant: &Tenant,
        needs: &Needs,
        id: Option<&JobId>,
        now: Millis,
        lease_until: Millis,
    ) -> Result<Option<Job>> {
        let update = query(match (id, self.is_shared()) {
            (None, false) => claim!(self, " ORDER BY priority DESC, id LIMIT 1", ""),
            (None, true) => claim!(self, " ORDER BY priority DESC, id LIMIT 1", " FOR UPDATE SKIP LOCKED"),
            (Some(_), false) => claim!(self, " AND id = $6", ""),
            (Some(_), true) => claim!(self, " AND id = $6", " FOR UPDATE SKIP LOCKED"),
        });
        let max_running = quota_as_column(tenant.max_running_jobs);
        let mut update =
            update.bind(&tenant.name).bind(now).bind(needs.as_column()).bind(lease_until).bind(max_running);
        if let Some(id) = id {
            update = update.bind(id);
        }
        let rows = self.write_returning(update).await?;
        Ok(jobs_from_rows(rows)?.pop())
    }
}
