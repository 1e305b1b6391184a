use std::sync::Arc;

use sqlx::{Row, any::AnyRow, query};

use super::{InTime, Millis, Store, stored_enum};
use crate::Result;

// Each may do all that those before it may.
stored_enum!(Role { Verify = "verify", Prove = "prove", Admin = "admin" });

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tenant {
    pub name: Arc<str>,
    /// Its weight when tenants compete for time. At least 1.
    pub share: u32,
    pub max_queued_jobs: Option<u64>,
    pub max_running_jobs: Option<u64>,
    pub max_stored_bytes: Option<u64>,
}

impl Tenant {
    /// The only tenant without authentication, and with it the operator's own.
    pub const DEFAULT: &str = "default";

    pub fn named(name: &str) -> Self {
        Self {
            name: name.into(),
            share: 1,
            max_queued_jobs: None,
            max_running_jobs: None,
            max_stored_bytes: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Token {
    pub id: String,
    pub tenant: String,
    pub role: Role,
    pub label: String,
    pub(crate) hash: Vec<u8>,
    pub created_at: Millis,
    pub revoked_at: Option<Millis>,
}

fn tenant(row: &AnyRow) -> Result<Tenant> {
    let quota = |column| row.try_get::<Option<i64>, _>(column).map(|quota| quota.map(|quota| quota as u64));
    Ok(Tenant {
        name: row.try_get::<String, _>("name")?.into(),
        share: row.try_get::<i64, _>("share")? as u32,
        max_queued_jobs: quota("max_queued_jobs")?,
        max_running_jobs: quota("max_running_jobs")?,
        max_stored_bytes: quota("max_stored_bytes")?,
    })
}

fn token(row: &AnyRow) -> Result<Token> {
    Ok(Token {
        id: row.try_get("id")?,
        tenant: row.try_get("tenant")?,
        role: Role::from_column(row.try_get("role")?)?,
        label: row.try_get("label")?,
        hash: row.try_get("hash")?,
        created_at: row.try_get("created_at")?,
        revoked_at: row.try_get("revoked_at")?,
    })
}

impl Store {
    pub async fn set_tenant(&self, tenant: &Tenant) -> Result<()> {
        let upsert = query(
            "INSERT INTO tenants (name, share, max_queued_jobs, max_running_jobs, max_stored_bytes) VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (name) DO UPDATE SET share = $2, max_queued_jobs = $3, max_running_jobs = $4, max_stored_bytes = $5",
        );
        let quotas = [tenant.max_queued_jobs, tenant.max_running_jobs, tenant.max_stored_bytes];
        let upsert = upsert.bind(&*tenant.name).bind(i64::from(tenant.share));
        let upsert = quotas
            .into_iter()
            .fold(upsert, |upsert, quota| upsert.bind(quota.map(|quota| quota.min(1 << 62) as i64)));
        upsert.execute(&self.writer).in_time().await?;
        Ok(())
    }

    /// Those that have settings of their own.
    pub async fn tenants(&self) -> Result<Vec<Tenant>> {
        query("SELECT * FROM tenants ORDER BY name")
            .fetch_all(&self.reader)
            .in_time()
            .await?
            .iter()
            .map(tenant)
            .collect()
    }

    pub(crate) async fn insert_token(&self, new: &Token) -> Result<()> {
        let insert = query(
            "INSERT INTO tokens (id, tenant, role, label, hash, created_at) VALUES ($1, $2, $3, $4, $5, $6)",
        );
        let insert = insert.bind(&new.id).bind(&new.tenant).bind(new.role.name()).bind(&new.label);
        insert.bind(&new.hash).bind(new.created_at).execute(&self.writer).in_time().await?;
        Ok(())
    }

    pub async fn tokens(&self, with_revoked: bool) -> Result<Vec<Token>> {
        let select = query("SELECT * FROM tokens WHERE revoked_at IS NULL OR $1 = 1 ORDER BY created_at, id");
        select
            .bind(i64::from(with_revoked))
            .fetch_all(&self.reader)
            .in_time()
            .await?
            .iter()
            .map(token)
            .collect()
    }

    /// Returns false if there is no such token.
    pub async fn revoke_token(&self, id: &str, now: Millis) -> Result<bool> {
        let update = query("UPDATE tokens SET revoked_at = COALESCE(revoked_at, $2) WHERE id = $1");
        Ok(update.bind(id).bind(now).execute(&self.writer).in_time().await?.rows_affected() == 1)
    }
}
