//! Looking at the queue, and taking a job from it. Only the count costs more for a longer queue.

use sqlx::{Row, query};

use super::{InTime, Job, Millis, Store, jobs::jobs};
use crate::{Result, Tenant};

/// What a worker needs to choose a job.
pub struct Queued {
    pub id: String,
    pub needs: String,
    pub priority: i32,
    pub deadline: Option<Millis>,
    pub spec: Vec<u8>,
}

/// The queued jobs of one tenant that have the same needs.
pub(crate) struct Line {
    pub tenant: String,
    pub needs: String,
    pub jobs: u64,
    pub cost: u64,
    /// All that tenant's running jobs.
    pub tenants_running: u64,
}

/// The jobs of tenant $1 that could start at time $2, and have the needs $3.
macro_rules! ready {
    () => {
        "FROM jobs WHERE state = 'queued' AND tenant = $1 AND needs = $3 AND not_before <= $2
         AND (deadline IS NULL OR deadline > $2)"
    };
}

macro_rules! claim {
    ($which:literal, $lock:literal) => {
        concat!(
            "UPDATE jobs SET state = 'running', attempt = attempt + 1, attempts_left = attempts_left - 1, phase = 0,
                             started_at = $2, lease_until = $4
             WHERE state = 'queued' AND id = (SELECT id ",
            ready!(),
            $which,
            $lock,
            ") AND ($5 < 0 OR $5 > (SELECT COUNT(*) FROM jobs WHERE state = 'running' AND tenant = $1)) RETURNING *"
        )
    };
}

impl Store {
    /// Those with a queued job. Each step of the recursion skips to the next tenant in the index.
    pub async fn waiting_tenants(&self) -> Result<Vec<String>> {
        let select = query(
            "WITH RECURSIVE waiting (name) AS (
                 SELECT (SELECT tenant FROM jobs WHERE state = 'queued' ORDER BY tenant LIMIT 1)
                 UNION ALL
                 SELECT (SELECT tenant FROM jobs WHERE state = 'queued' AND tenant > name ORDER BY tenant LIMIT 1)
                 FROM waiting WHERE name IS NOT NULL)
             SELECT name FROM waiting WHERE name IS NOT NULL",
        );
        select.fetch_all(&self.reader).in_time().await?.iter().map(|row| Ok(row.try_get(0)?)).collect()
    }

    pub(crate) async fn count_lines(&self) -> Result<Vec<Line>> {
        let select = query(
            "SELECT tenant, needs, COUNT(*), CAST(SUM(cost) AS BIGINT),
                    (SELECT COUNT(*) FROM jobs WHERE state = 'running' AND tenant = queued.tenant)
             FROM jobs AS queued WHERE state = 'queued' GROUP BY tenant, needs",
        );
        let rows = select.fetch_all(&self.reader).in_time().await?;
        let lines = rows.iter().map(|row| {
            let number = |column| row.try_get::<i64, _>(column).map(|number| number as u64);
            let (tenant, needs) = (row.try_get(0)?, row.try_get(1)?);
            Ok(Line { tenant, needs, jobs: number(2)?, cost: number(3)?, tenants_running: number(4)? })
        });
        lines.collect()
    }

    pub async fn next_jobs(&self, tenant: &str, needs: &str, now: Millis, limit: u32) -> Result<Vec<Queued>> {
        let select = query(concat!(
            "SELECT id, priority, deadline, spec ",
            ready!(),
            " ORDER BY priority DESC, id LIMIT $4"
        ));
        let rows = select
            .bind(tenant)
            .bind(now)
            .bind(needs)
            .bind(i64::from(limit))
            .fetch_all(&self.reader)
            .in_time()
            .await?;
        let queued = rows.iter().map(|row| {
            let (id, priority) = (row.try_get("id")?, row.try_get::<i64, _>("priority")? as i32);
            Ok(Queued {
                id,
                needs: needs.into(),
                priority,
                deadline: row.try_get("deadline")?,
                spec: row.try_get("spec")?,
            })
        });
        queued.collect()
    }

    /// Starts a new attempt at this job, or else at the first in its line. On PostgreSQL a job
    /// that another replica is claiming is skipped, and not waited for.
    pub async fn claim_job(
        &self,
        tenant: &Tenant,
        needs: &str,
        id: Option<&str>,
        now: Millis,
        lease_until: Millis,
    ) -> Result<Option<Job>> {
        let update = query(match (id, self.is_shared()) {
            (None, false) => claim!(" ORDER BY priority DESC, id LIMIT 1", ""),
            (None, true) => claim!(" ORDER BY priority DESC, id LIMIT 1", " FOR UPDATE SKIP LOCKED"),
            (Some(_), false) => claim!(" AND id = $6", ""),
            (Some(_), true) => claim!(" AND id = $6", " FOR UPDATE SKIP LOCKED"),
        });
        let update = update
            .bind(&*tenant.name)
            .bind(now)
            .bind(needs)
            .bind(lease_until)
            .bind(tenant.max_running_jobs.map_or(-1, |most| most as i64));
        let update = id.into_iter().fold(update, |update, id| update.bind(id));
        Ok(jobs(update.fetch_all(&self.writer).in_time().await?)?.pop())
    }
}
