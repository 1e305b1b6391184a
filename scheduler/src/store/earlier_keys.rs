//! The keys that circuits had before their present ones. Triggers on the table of circuits add them.

use sqlx::{Row, query};

use super::database::Store;
use crate::{
    error::Result,
    ids::{CircuitName, Digest, TenantName},
};

impl Store {
    /// The messages that a circuit had with its earlier keys, the latest first.
    pub async fn earlier_keys(
        &self,
        tenant: &TenantName,
        name: &CircuitName,
        limit: u32,
    ) -> Result<Vec<Vec<u8>>> {
        let select = query(
            "SELECT message FROM earlier_keys WHERE tenant = $1 AND name = $2 ORDER BY generation DESC LIMIT $3",
        );
        let rows = self.read_all(select.bind(tenant).bind(name).bind(i64::from(limit))).await?;
        rows.iter().map(|row| Ok(row.try_get("message")?)).collect()
    }

    /// The message that a circuit has, or last had, with the key of this digest.
    pub async fn circuit_with_key(
        &self,
        tenant: &TenantName,
        name: &CircuitName,
        key_sha256: &Digest,
    ) -> Result<Option<Vec<u8>>> {
        let select = query(
            "SELECT message FROM (
                 SELECT key_upload, message FROM circuits WHERE tenant = $1 AND name = $2
                 UNION ALL
                 SELECT key_upload, message FROM earlier_keys WHERE tenant = $1 AND name = $2
             ) AS bound WHERE key_upload IN (SELECT id FROM uploads WHERE tenant = $1 AND sha256 = $3)",
        );
        let row = self.read_optional(select.bind(tenant).bind(name).bind(key_sha256)).await?;
        Ok(row.map(|row| row.try_get("message")).transpose()?)
    }

    /// Forgets a circuit's earlier key of this digest, or all of them. Returns how many there were.
    pub async fn prune_earlier_keys(
        &self,
        tenant: &TenantName,
        name: &CircuitName,
        key_sha256: Option<&Digest>,
    ) -> Result<u64> {
        let of_circuit = |sql| query(sql).bind(tenant).bind(name);
        let delete = match key_sha256 {
            None => of_circuit("DELETE FROM earlier_keys WHERE tenant = $1 AND name = $2"),
            Some(digest) => of_circuit(
                "DELETE FROM earlier_keys WHERE tenant = $1 AND name = $2
                 AND key_upload IN (SELECT id FROM uploads WHERE tenant = $1 AND sha256 = $3)",
            )
            .bind(digest),
        };
        self.write(delete).await
    }
}
