//! Keys that are stored sealed under the witness key.

use sqlx::{Row, query};

use super::database::Store;
use crate::{error::Result, ids::UploadId};

/// The key of one witness upload, sealed under a witness key.
pub(crate) struct SealedKey {
    pub upload_id: UploadId,
    pub sealed: Vec<u8>,
    /// Whether an unfinished job needs the witness.
    pub is_needed: bool,
}

impl Store {
    /// The stored secret of this name, which is `new` if there was none.
    pub(crate) async fn secret_or_insert(&self, name: &str, new: &[u8]) -> Result<Vec<u8>> {
        let insert = query("INSERT INTO secrets (name, sealed) VALUES ($1, $2) ON CONFLICT DO NOTHING");
        self.write(insert.bind(name).bind(new)).await?;
        let select = query("SELECT sealed FROM secrets WHERE name = $1").bind(name);
        let row = self.read_one(select).await?;
        Ok(row.try_get(0)?)
    }

    /// Overwrites the stored secret of this name.
    pub(crate) async fn replace_secret(&self, name: &str, sealed: &[u8]) -> Result<()> {
        let update = query("UPDATE secrets SET sealed = $2 WHERE name = $1");
        self.write(update.bind(name).bind(sealed)).await?;
        Ok(())
    }

    /// A page of the sealed keys of witness uploads, in order of id.
    pub(crate) async fn sealed_keys_after(&self, id: &UploadId) -> Result<Vec<SealedKey>> {
        let select = query(
            "SELECT id, sealed_key, (SELECT COUNT(*) FROM jobs WHERE witness_upload = uploads.id AND ended_at IS NULL)
             FROM uploads WHERE sealed_key IS NOT NULL AND id > $1 ORDER BY id LIMIT 1000",
        );
        let rows = self.read_all(select.bind(id)).await?;
        let keys = rows.iter().map(|row| {
            Ok(SealedKey {
                upload_id: row.try_get(0)?,
                sealed: row.try_get(1)?,
                is_needed: row.try_get::<i64, _>(2)? > 0,
            })
        });
        keys.collect()
    }

    /// Stores an upload's key under another seal, unless the upload has been erased meanwhile.
    pub(crate) async fn replace_sealed_key(&self, id: &UploadId, sealed: &[u8]) -> Result<()> {
        let update = query("UPDATE uploads SET sealed_key = $2 WHERE id = $1 AND sealed_key IS NOT NULL");
        self.write(update.bind(id).bind(sealed)).await?;
        Ok(())
    }
}
