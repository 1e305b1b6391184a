use std::ops::RangeInclusive;

use sqlx::{Row, any::AnyRow, query};

use super::{InTime, Millis, Store};
use crate::Result;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Upload {
    pub id: String,
    /// `None` for a witness.
    pub sha256: Option<String>,
    pub size: u64,
    pub committed: u64,
    /// It turns false again when an artifact is found to be damaged.
    pub complete: bool,
    pub(crate) sealed_key: Option<Vec<u8>>,
    pub(crate) used_at: Millis,
}

fn upload(row: AnyRow) -> Result<Upload> {
    Ok(Upload {
        id: row.try_get("id")?,
        sha256: row.try_get("sha256")?,
        size: row.try_get::<i64, _>("size")? as u64,
        committed: row.try_get::<i64, _>("committed")? as u64,
        complete: row.try_get::<String, _>("state")? == "complete",
        sealed_key: row.try_get("sealed_key")?,
        used_at: row.try_get("used_at")?,
    })
}

/// Whether a circuit or a job uses the upload.
macro_rules! is_used {
    () => {
        "(EXISTS (SELECT 1 FROM circuits WHERE key_upload = uploads.id)
          OR EXISTS (SELECT 1 FROM circuits WHERE r1cs_upload = uploads.id)
          OR EXISTS (SELECT 1 FROM circuits WHERE generator_upload = uploads.id)
          OR EXISTS (SELECT 1 FROM jobs WHERE key_upload = uploads.id AND ended_at IS NULL)
          OR EXISTS (SELECT 1 FROM jobs WHERE r1cs_upload = uploads.id AND ended_at IS NULL)
          OR EXISTS (SELECT 1 FROM jobs WHERE generator_upload = uploads.id AND ended_at IS NULL)
          OR EXISTS (SELECT 1 FROM jobs WHERE witness_upload = uploads.id AND ended_at IS NULL)
          OR EXISTS (SELECT 1 FROM jobs WHERE result_upload = uploads.id))"
    };
}

/// Marks the uploads that meet the condition and that no circuit or job uses.
macro_rules! mark_unused {
    ($condition:literal) => {
        concat!(
            "UPDATE uploads SET state = 'erasing', sha256 = NULL, sealed_key = NULL WHERE (",
            $condition,
            ") AND NOT ",
            is_used!(),
            " RETURNING id"
        )
    };
}

impl Store {
    /// Returns the new upload, or the tenant's existing one of that digest and size.
    pub(crate) async fn insert_upload(&self, tenant: &str, new: &Upload) -> Result<Option<Upload>> {
        let insert = query(
            "INSERT INTO uploads (id, tenant, state, sha256, sealed_key, size, committed, used_at)
             VALUES ($1, $2, 'open', $3, $4, $5, 0, $6)
             ON CONFLICT (tenant, sha256, size) DO UPDATE SET used_at = $6 RETURNING *",
        );
        let insert = insert.bind(&new.id).bind(tenant).bind(&new.sha256).bind(&new.sealed_key);
        insert
            .bind(new.size as i64)
            .bind(new.used_at)
            .fetch_all(&self.writer)
            .in_time()
            .await?
            .pop()
            .map(upload)
            .transpose()
    }

    pub(crate) async fn upload(&self, tenant: &str, id: &str) -> Result<Option<Upload>> {
        let select = query("SELECT * FROM uploads WHERE tenant = $1 AND id = $2 AND state <> 'erasing'");
        select.bind(tenant).bind(id).fetch_optional(&self.reader).in_time().await?.map(upload).transpose()
    }

    /// The artifact with this digest that is complete, or else one that has been and is damaged.
    pub(crate) async fn sent_artifact(&self, tenant: &str, sha256: &str) -> Result<Option<Upload>> {
        let select = query(concat!(
            "SELECT * FROM uploads WHERE tenant = $1 AND sha256 = $2
             AND (state = 'complete' OR (committed = size AND size > 0) OR ",
            is_used!(),
            ")"
        ));
        let rows = select.bind(tenant).bind(sha256).fetch_all(&self.reader).in_time().await?;
        let found = rows.into_iter().map(upload).collect::<Result<Vec<_>>>()?;
        Ok(found.into_iter().max_by_key(|upload| upload.complete))
    }

    pub(crate) async fn incomplete_files_of_circuits(
        &self,
        tenant: &str,
        names: RangeInclusive<&str>,
    ) -> Result<Vec<Upload>> {
        let select = query(
            "SELECT uploads.* FROM circuits JOIN uploads ON uploads.id IN (key_upload, r1cs_upload, generator_upload)
             WHERE circuits.tenant = $1 AND name >= $2 AND name <= $3 AND uploads.state = 'open'",
        );
        let select = select.bind(tenant).bind(*names.start()).bind(*names.end());
        select.fetch_all(&self.reader).in_time().await?.into_iter().map(upload).collect()
    }

    /// The size of all the tenant's uploads but for one of this digest.
    pub(crate) async fn stored_bytes(&self, tenant: &str, besides: &str) -> Result<u64> {
        let select = query(
            "SELECT CAST(COALESCE(SUM(size), 0) AS BIGINT) FROM uploads
             WHERE tenant = $1 AND state <> 'erasing' AND (sha256 IS NULL OR sha256 <> $2)",
        );
        Ok(select.bind(tenant).bind(besides).fetch_one(&self.reader).in_time().await?.try_get::<i64, _>(0)?
            as u64)
    }

    /// Records progress, which never goes back. Returns nothing if the upload has been erased.
    pub(crate) async fn advance_upload(
        &self,
        id: &str,
        committed: u64,
        complete: bool,
        now: Millis,
    ) -> Result<Option<Upload>> {
        let update = query(
            "UPDATE uploads SET used_at = $4, committed = CASE WHEN committed < $2 THEN $2 ELSE committed END,
                                state = CASE WHEN $3 = 1 THEN 'complete' ELSE state END
             WHERE id = $1 AND state <> 'erasing' RETURNING *",
        );
        let update = update.bind(id).bind(committed as i64).bind(i64::from(complete)).bind(now);
        update.fetch_all(&self.writer).in_time().await?.pop().map(upload).transpose()
    }

    /// Its parts stay committed, so it is as if it had arrived and not yet passed its digest.
    pub(crate) async fn mark_upload_damaged(&self, id: &str) -> Result<()> {
        let update = query("UPDATE uploads SET state = 'open' WHERE id = $1 AND state = 'complete'");
        update.bind(id).execute(&self.writer).in_time().await?;
        Ok(())
    }

    /// Does nothing to an upload that has been emptied or erased meanwhile.
    pub(crate) async fn complete_upload(&self, id: &str, now: Millis) -> Result<()> {
        let update = query(
            "UPDATE uploads SET state = 'complete', used_at = $2 WHERE id = $1 AND state = 'open' AND committed = size",
        );
        update.bind(id).bind(now).execute(&self.writer).in_time().await?;
        Ok(())
    }

    pub(crate) async fn reopen_upload(&self, id: &str) -> Result<()> {
        let update =
            query("UPDATE uploads SET state = 'open', committed = 0 WHERE id = $1 AND state <> 'erasing'");
        update.bind(id).execute(&self.writer).in_time().await?;
        Ok(())
    }

    pub(crate) async fn mark_upload_erasing(&self, id: &str) -> Result<bool> {
        Ok(!query(mark_unused!("id = $1")).bind(id).fetch_all(&self.writer).in_time().await?.is_empty())
    }

    /// Marks what has lain idle, the witnesses of ended jobs, and what an earlier erasure left.
    pub(crate) async fn mark_stale_uploads(
        &self,
        artifacts_before: Millis,
        witnesses_before: Millis,
    ) -> Result<Vec<String>> {
        let update = query(mark_unused!(
            "state = 'erasing' OR (sha256 IS NOT NULL AND used_at < $1) OR (sha256 IS NULL AND used_at < $2)
             OR EXISTS (SELECT 1 FROM jobs WHERE witness_upload = uploads.id)"
        ));
        let rows =
            update.bind(artifacts_before).bind(witnesses_before).fetch_all(&self.writer).in_time().await?;
        rows.iter().map(|row| Ok(row.try_get("id")?)).collect()
    }

    pub(crate) async fn delete_erased_upload(&self, id: &str) -> Result<()> {
        query("DELETE FROM uploads WHERE id = $1 AND state = 'erasing'")
            .bind(id)
            .execute(&self.writer)
            .in_time()
            .await?;
        Ok(())
    }
}
