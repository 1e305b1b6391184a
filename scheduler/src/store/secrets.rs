//! Keys that are stored sealed under the witness key.

use sqlx::{Row, query};

use super::{InTime, Store};
use crate::Result;

impl Store {
    /// The stored secret of this name, which is `new` if there was none.
    pub(crate) async fn secret(&self, name: &str, new: &[u8]) -> Result<Vec<u8>> {
        let insert = query("INSERT INTO secrets (name, sealed) VALUES ($1, $2) ON CONFLICT DO NOTHING");
        insert.bind(name).bind(new).execute(&self.writer).in_time().await?;
        Ok(query("SELECT sealed FROM secrets WHERE name = $1")
            .bind(name)
            .fetch_one(&self.writer)
            .in_time()
            .await?
            .try_get(0)?)
    }

    pub(crate) async fn replace_secret(&self, name: &str, sealed: &[u8]) -> Result<()> {
        query("UPDATE secrets SET sealed = $2 WHERE name = $1")
            .bind(name)
            .bind(sealed)
            .execute(&self.writer)
            .in_time()
            .await?;
        Ok(())
    }

    /// The ids and sealed keys of the next witness uploads, and whether an unfinished job needs each.
    pub(crate) async fn sealed_keys_after(&self, id: &str) -> Result<Vec<(String, Vec<u8>, bool)>> {
        let select = query(
            "SELECT id, sealed_key, (SELECT COUNT(*) FROM jobs WHERE witness_upload = uploads.id AND ended_at IS NULL)
             FROM uploads WHERE sealed_key IS NOT NULL AND id > $1 ORDER BY id LIMIT 1000",
        );
        let rows = select.bind(id).fetch_all(&self.reader).in_time().await?;
        rows.iter().map(|row| Ok((row.try_get(0)?, row.try_get(1)?, row.try_get::<i64, _>(2)? > 0))).collect()
    }

    /// Does nothing to an upload that has been erased meanwhile.
    pub(crate) async fn replace_sealed_key(&self, id: &str, sealed: &[u8]) -> Result<()> {
        let update = query("UPDATE uploads SET sealed_key = $2 WHERE id = $1 AND sealed_key IS NOT NULL");
        update.bind(id).bind(sealed).execute(&self.writer).in_time().await?;
        Ok(())
    }
}
