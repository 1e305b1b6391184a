//! The table of uploads. Their bytes are in the object store.

use std::ops::RangeInclusive;

use sqlx::{Row, any::AnyRow, query};

use super::{
    database::Store,
    usage::{quota_as_column, with_quota},
};
use crate::{
    clock::Millis,
    error::Result,
    ids::{CircuitName, Digest, TenantName, UploadId},
};

/// The record of a stored file: an artifact, or a witness.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Upload {
    /// Its id, which is unique among all tenants.
    pub id: UploadId,
    /// The tenant that it belongs to.
    pub tenant: TenantName,
    /// The digest of an artifact. `None` for a witness.
    pub sha256: Option<Digest>,
    /// The length that was stated for it, in bytes.
    pub size: u64,
    /// How many of its first bytes are stored.
    pub committed: u64,
    /// Whether it has arrived whole. It turns false again when an artifact is found to be damaged.
    pub complete: bool,
    /// The key of a witness, sealed under a witness key.
    pub(crate) sealed_key: Option<Vec<u8>>,
    /// When it was last written or asked for.
    pub(crate) used_at: Millis,
}

fn upload_from_row(row: AnyRow) -> Result<Upload> {
    Ok(Upload {
        id: row.try_get("id")?,
        tenant: row.try_get("tenant")?,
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
          OR EXISTS (SELECT 1 FROM earlier_keys WHERE key_upload = uploads.id)
          OR EXISTS (SELECT 1 FROM jobs WHERE key_upload = uploads.id AND ended_at IS NULL)
          OR EXISTS (SELECT 1 FROM jobs WHERE r1cs_upload = uploads.id AND ended_at IS NULL)
          OR EXISTS (SELECT 1 FROM jobs WHERE generator_upload = uploads.id AND ended_at IS NULL)
          OR EXISTS (SELECT 1 FROM jobs WHERE witness_upload = uploads.id AND ended_at IS NULL)
          OR EXISTS (SELECT 1 FROM jobs WHERE result_upload = uploads.id))"
    };
}

/// The start of a statement that marks uploads as being erased. One that was complete has no write under way, so
/// it counts as having been idle for ever.
macro_rules! mark_erasing {
    () => {
        "UPDATE uploads SET state = 'erasing', sha256 = NULL, sealed_key = NULL,
                            used_at = CASE WHEN state = 'complete' THEN 0 ELSE used_at END"
    };
}

/// Whether nothing uses the upload, and it is an artifact that has been idle since $1, a witness that has been
/// idle since $2, or the witness of a job.
macro_rules! is_stale {
    () => {
        concat!(
            "state <> 'erasing' AND ((sha256 IS NOT NULL AND used_at < $1) OR (sha256 IS NULL AND used_at < $2)
                                     OR EXISTS (SELECT 1 FROM jobs WHERE witness_upload = uploads.id)) AND NOT ",
            is_used!()
        )
    };
}

impl Store {
    /// Stores an empty upload. Returns it, or the tenant's existing one of that digest and size. Returns nothing
    /// if a new one would take the tenant's stored bytes past `max_stored`.
    pub(crate) async fn insert_upload(
        &self,
        new: &Upload,
        max_stored: Option<u64>,
    ) -> Result<Option<Upload>> {
        let tenant = &new.tenant;
        let insert = query(with_quota!(
            self,
            counter: "stored_bytes", tenant: "$2", adds: "$5", limit: "$7",
            "INSERT INTO uploads (id, tenant, state, sha256, sealed_key, size, committed, used_at)
             SELECT $1, $2, 'open', $3, $4, $5, 0, $6 WHERE (SELECT has_room FROM quota)
             ON CONFLICT (tenant, sha256, size) DO UPDATE SET used_at = $6 RETURNING *",
        ));
        let insert = insert
            .bind(&new.id)
            .bind(tenant)
            .bind(&new.sha256)
            .bind(&new.sealed_key)
            .bind(new.size as i64)
            .bind(new.used_at)
            .bind(quota_as_column(max_stored));
        let mut rows = self.write_returning(insert).await?;
        if rows.is_empty()
            && let Some(sha256) = &new.sha256
        {
            // An artifact that is there already needs no room.
            let touch = query(
                "UPDATE uploads SET used_at = $4 WHERE tenant = $1 AND sha256 = $2 AND size = $3 RETURNING *",
            );
            let touch = touch.bind(tenant).bind(sha256).bind(new.size as i64).bind(new.used_at);
            rows = self.write_returning(touch).await?;
        }
        rows.pop().map(upload_from_row).transpose()
    }

    /// Reads one of the tenant's uploads, unless it is being erased.
    pub(crate) async fn upload(&self, tenant: &TenantName, id: &UploadId) -> Result<Option<Upload>> {
        let select = query("SELECT * FROM uploads WHERE tenant = $1 AND id = $2 AND state <> 'erasing'");
        let row = self.read_optional(select.bind(tenant).bind(id)).await?;
        row.map(upload_from_row).transpose()
    }

    /// The artifact with this digest that is complete, or else one that has been and is damaged.
    pub(crate) async fn sent_artifact(&self, tenant: &TenantName, sha256: &Digest) -> Result<Option<Upload>> {
        let all_sent = query(
            "SELECT * FROM uploads WHERE tenant = $1 AND sha256 = $2
             AND (state = 'complete' OR (committed = size AND size > 0))",
        );
        let mut rows = self.read_all(all_sent.bind(tenant).bind(sha256)).await?;
        if rows.is_empty() {
            // It is a statement of its own, since one that names the table of jobs waits while that is locked.
            let being_sent_again =
                query(concat!("SELECT * FROM uploads WHERE tenant = $1 AND sha256 = $2 AND ", is_used!()));
            rows = self.read_all(being_sent_again.bind(tenant).bind(sha256)).await?;
        }
        let found = rows.into_iter().map(upload_from_row).collect::<Result<Vec<_>>>()?;
        Ok(found.into_iter().max_by_key(|upload| upload.complete))
    }

    /// The uploads that are not complete, of the tenant's circuits whose names are in this range.
    pub(crate) async fn incomplete_files_of_circuits(
        &self,
        tenant: &TenantName,
        names: RangeInclusive<&CircuitName>,
    ) -> Result<Vec<Upload>> {
        let select = query(
            "SELECT uploads.* FROM circuits JOIN uploads ON uploads.id IN (key_upload, r1cs_upload, generator_upload)
             WHERE circuits.tenant = $1 AND name >= $2 AND name <= $3 AND uploads.state = 'open'",
        );
        let select = select.bind(tenant).bind(*names.start()).bind(*names.end());
        let rows = self.read_all(select).await?;
        rows.into_iter().map(upload_from_row).collect()
    }

    /// Records progress, which never goes back. Returns nothing if the upload has been erased.
    pub(crate) async fn advance_upload(
        &self,
        id: &UploadId,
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
        let mut rows = self.write_returning(update).await?;
        rows.pop().map(upload_from_row).transpose()
    }

    /// Marks an upload as used, which puts off its expiry. Returns nothing if it has been erased.
    pub(crate) async fn touch_upload(&self, id: &UploadId, now: Millis) -> Result<Option<Upload>> {
        self.advance_upload(id, 0, false, now).await
    }

    /// Marks an artifact as not complete. Its parts stay committed, so it is as if it had arrived and not yet
    /// passed its digest.
    pub(crate) async fn mark_upload_damaged(&self, id: &UploadId) -> Result<()> {
        let update = query("UPDATE uploads SET state = 'open' WHERE id = $1 AND state = 'complete'");
        self.write(update.bind(id)).await?;
        Ok(())
    }

    /// Marks an upload as complete, unless it has been emptied or erased meanwhile.
    pub(crate) async fn complete_upload(&self, id: &UploadId, now: Millis) -> Result<()> {
        let update = query(
            "UPDATE uploads SET state = 'complete', used_at = $2 WHERE id = $1 AND state = 'open' AND committed = size",
        );
        self.write(update.bind(id).bind(now)).await?;
        Ok(())
    }

    /// Marks an upload as empty, so that it can be sent again.
    pub(crate) async fn reopen_upload(&self, id: &UploadId) -> Result<()> {
        let update =
            query("UPDATE uploads SET state = 'open', committed = 0 WHERE id = $1 AND state <> 'erasing'");
        self.write(update.bind(id)).await?;
        Ok(())
    }

    /// Starts to erase an upload, by clearing its key and its digest. Returns false if a circuit or a job
    /// uses it.
    pub(crate) async fn mark_upload_erasing(&self, id: &UploadId) -> Result<bool> {
        let update = query(concat!(mark_erasing!(), " WHERE id = $1 AND NOT ", is_used!()));
        self.write_if(update.bind(id)).await
    }

    /// Does what [`Self::mark_upload_erasing`] does, and stops counting the upload against its tenant's quota.
    pub(crate) async fn write_off_upload(&self, id: &UploadId) -> Result<bool> {
        let update =
            query(concat!(mark_erasing!(), ", size = 0, committed = 0 WHERE id = $1 AND NOT ", is_used!()));
        self.write_if(update.bind(id)).await
    }

    /// Starts to erase what has lain idle, and the witnesses of ended jobs.
    pub(crate) async fn mark_stale_uploads(
        &self,
        artifacts_before: Millis,
        witnesses_before: Millis,
    ) -> Result<()> {
        // PostgreSQL checks only the outer condition again for an upload that has been used meanwhile.
        let sql = concat!(
            mark_erasing!(),
            " WHERE ",
            is_stale!(),
            " AND id IN (SELECT id FROM uploads WHERE ",
            is_stale!(),
            " LIMIT 500)"
        );
        loop {
            let marked = self.write(query(sql).bind(artifacts_before).bind(witnesses_before)).await?;
            if marked == 0 {
                return Ok(());
            }
        }
    }

    /// The uploads that are being erased, but for those that only wait for a late write to land.
    pub(crate) async fn uploads_to_remove(&self, settled_before: Millis) -> Result<Vec<UploadId>> {
        let select = query("SELECT id FROM uploads WHERE state = 'erasing' AND (size > 0 OR used_at < $1)");
        let rows = self.read_all(select.bind(settled_before)).await?;
        rows.iter().map(|row| Ok(row.try_get("id")?)).collect()
    }

    /// Ends an erasure, once the upload's parts are gone.
    ///
    /// An upload that was still being written at `settled_before` may yet get a part. Its row stays, with no
    /// size, so that its parts are removed once more.
    pub(crate) async fn end_erasure(&self, id: &UploadId, settled_before: Millis) -> Result<()> {
        let delete = query("DELETE FROM uploads WHERE id = $1 AND state = 'erasing' AND used_at < $2");
        let is_deleted = self.write_if(delete.bind(id).bind(settled_before)).await?;
        if !is_deleted {
            let empty =
                query("UPDATE uploads SET size = 0, committed = 0 WHERE id = $1 AND state = 'erasing'");
            self.write(empty.bind(id)).await?;
        }
        Ok(())
    }
}
