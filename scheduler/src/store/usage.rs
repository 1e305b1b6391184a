//! What each tenant holds of its quotas, and the guard that keeps a statement within one.
//!
//! Triggers keep the counts in the table `tenant_usage`, so a check costs the same for a queue of any length.
//! On PostgreSQL each changed row leaves a version of a count that the rest of its statement must step over,
//! so a statement changes no more than a few hundred jobs or uploads.

use sqlx::{Row, query};

use super::database::Store;
use crate::{error::Result, ids::TenantName};

/// The largest quota that the database is given, since its numbers are signed.
const MAX_QUOTA: u64 = 1 << 62;

/// What a tenant holds, on all replicas together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// How many of its jobs wait for a worker.
    pub queued_jobs: u64,
    /// How many of its jobs a worker holds.
    pub running_jobs: u64,
    /// The results of its jobs, and the stated sizes of its uploads.
    pub stored_bytes: u64,
}

/// A quota as it is stored or bound. `None` is no limit.
pub(super) fn quota_as_column(quota: Option<u64>) -> Option<i64> {
    quota.map(|quota| quota.min(MAX_QUOTA) as i64)
}

/// Gives a statement the guard `(SELECT has_room FROM quota)`, which holds if the tenant's counter can grow by
/// `adds` and stay within `limit`. Those two and `tenant` are SQL, and a null limit is none.
///
/// SQLite has one writer at a time. On PostgreSQL the guard takes a lock, unless there is no limit. A statement
/// must evaluate the guard whatever its other conditions. Then that one lock comes before the lock on any row,
/// and so cannot deadlock with one.
macro_rules! with_quota {
    (
        $store:expr,
        counter: $counter:literal, tenant: $tenant:literal, adds: $adds:literal, limit: $limit:literal,
        $statement:expr $(,)?
    ) => {
        if $store.is_shared() {
            concat!(
                "WITH quota (has_room) AS (SELECT ",
                concat!(
                    "is_within_quota(",
                    $tenant,
                    ", '",
                    $counter,
                    "', ",
                    $adds,
                    ", ",
                    $limit,
                    ") IS NOT FALSE) "
                ),
                $statement
            )
        } else {
            concat!(
                concat!("WITH quota (has_room) AS (SELECT ", $limit, " IS NULL"),
                concat!(" OR COALESCE(SUM(", $counter, "), 0) + ", $adds, " <= ", $limit),
                concat!(" FROM tenant_usage WHERE tenant = ", $tenant, " AND ", $limit, " IS NOT NULL) "),
                $statement
            )
        }
    };
}

pub(super) use with_quota;

impl Store {
    /// Reads what a tenant holds.
    pub async fn usage(&self, tenant: &TenantName) -> Result<Usage> {
        let select = query(
            "SELECT CAST(COALESCE(SUM(queued_jobs), 0) AS BIGINT), CAST(COALESCE(SUM(running_jobs), 0) AS BIGINT),
                    CAST(COALESCE(SUM(stored_bytes), 0) AS BIGINT)
             FROM tenant_usage WHERE tenant = $1",
        );
        let row = self.read_one(select.bind(tenant)).await?;
        let count = |column| row.try_get::<i64, _>(column).map(|count| count as u64);
        Ok(Usage { queued_jobs: count(0)?, running_jobs: count(1)?, stored_bytes: count(2)? })
    }
}
