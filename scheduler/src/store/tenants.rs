//! The tables of tenants and their tokens.

use std::fmt;

use sha2::{Digest, Sha256};
use sqlx::{Row, any::AnyRow, query};

use super::{database::Store, stored_enum::stored_enum, usage::quota_as_column};
use crate::{
    clock::{Millis, now},
    error::Result,
    ids::{TenantName, TokenId},
};

stored_enum! {
    /// What a token allows. Each role may do all that those before it may.
    Role {
        /// Checking proofs and pairings, and reading circuits.
        Verify = "verify",
        /// Also proving, jobs, uploads and downloads.
        Prove = "prove",
        /// Also creating and deleting circuits, and for the default tenant managing devices.
        Admin = "admin",
    }
}

/// An owner of circuits and jobs, with its share of time and its quotas.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tenant {
    /// Its name.
    pub name: TenantName,
    /// Its weight when tenants compete for time. At least 1.
    pub share: u32,
    /// The most jobs that it may have queued. `None` leaves that to the queue's setting.
    pub max_queued_jobs: Option<u64>,
    /// The most jobs that it may have running, on all replicas together.
    pub max_running_jobs: Option<u64>,
    /// The most that its uploads and its jobs' results may take together.
    pub max_stored_bytes: Option<u64>,
}

impl Tenant {
    /// The name of the only tenant without authentication, and of the operator's own with it.
    pub const DEFAULT: &str = "default";

    /// A tenant with the default settings.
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

/// The hash of a token's secret, which is all that is stored of it. A secret has 256 random bits, so a fast
/// hash is enough.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct TokenHash(Vec<u8>);

impl TokenHash {
    /// Hashes a secret as a client sends it.
    pub fn of(secret: &str) -> Self {
        Self(Sha256::digest(secret).to_vec())
    }
}

/// The operator chooses a secret freely, so its hash could confirm a guess and is never printed.
impl fmt::Debug for TokenHash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("TokenHash(..)")
    }
}

/// A bearer token, without its secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Token {
    /// Its id, which is also a part of its secret.
    pub id: TokenId,
    /// The name of the tenant that it acts for.
    pub tenant: TenantName,
    /// What it allows.
    pub role: Role,
    /// A note for people.
    pub label: String,
    pub(crate) hash: TokenHash,
    /// When it was issued.
    pub created_at: Millis,
    /// When it stops working by itself.
    pub expires_at: Option<Millis>,
    /// When it was first revoked.
    pub revoked_at: Option<Millis>,
}

fn tenant_from_row(row: &AnyRow) -> Result<Tenant> {
    let quota = |column| row.try_get::<Option<i64>, _>(column).map(|quota| quota.map(|quota| quota as u64));
    Ok(Tenant {
        name: row.try_get("name")?,
        share: row.try_get::<i64, _>("share")? as u32,
        max_queued_jobs: quota("max_queued_jobs")?,
        max_running_jobs: quota("max_running_jobs")?,
        max_stored_bytes: quota("max_stored_bytes")?,
    })
}

fn token_from_row(row: &AnyRow) -> Result<Token> {
    Ok(Token {
        id: row.try_get("id")?,
        tenant: row.try_get("tenant")?,
        role: Role::from_column(row.try_get("role")?)?,
        label: row.try_get("label")?,
        hash: TokenHash(row.try_get("hash")?),
        created_at: row.try_get("created_at")?,
        expires_at: row.try_get("expires_at")?,
        revoked_at: row.try_get("revoked_at")?,
    })
}

impl Store {
    /// Stores a tenant's settings, in place of any that it had.
    pub async fn set_tenant(&self, tenant: &Tenant) -> Result<()> {
        let upsert = query(
            "INSERT INTO tenants (name, share, max_queued_jobs, max_running_jobs, max_stored_bytes) VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (name) DO UPDATE SET share = $2, max_queued_jobs = $3, max_running_jobs = $4, max_stored_bytes = $5",
        );
        let upsert = upsert
            .bind(&tenant.name)
            .bind(i64::from(tenant.share))
            .bind(quota_as_column(tenant.max_queued_jobs))
            .bind(quota_as_column(tenant.max_running_jobs))
            .bind(quota_as_column(tenant.max_stored_bytes));
        self.write(upsert).await?;
        Ok(())
    }

    /// Lists the tenants that have settings of their own.
    pub async fn tenants(&self) -> Result<Vec<Tenant>> {
        let rows = self.read_all(query("SELECT * FROM tenants ORDER BY name")).await?;
        rows.iter().map(tenant_from_row).collect()
    }

    pub(crate) async fn insert_token(&self, new: &Token) -> Result<()> {
        // The expiry comes first, so that a crash cannot leave a token that lasts for ever.
        if let Some(expires_at) = new.expires_at {
            let insert = query("INSERT INTO token_expiries (id, expires_at) VALUES ($1, $2)");
            self.write(insert.bind(&new.id).bind(expires_at)).await?;
        }
        let insert = query(
            "INSERT INTO tokens (id, tenant, role, label, hash, created_at) VALUES ($1, $2, $3, $4, $5, $6)",
        );
        let insert = insert
            .bind(&new.id)
            .bind(&new.tenant)
            .bind(new.role.name())
            .bind(&new.label)
            .bind(&new.hash.0)
            .bind(new.created_at);
        self.write(insert).await?;
        Ok(())
    }

    /// Lists the tokens of all tenants, oldest first. `with_ended` adds those that are revoked or have expired.
    pub async fn tokens(&self, with_ended: bool) -> Result<Vec<Token>> {
        let select = query(
            "SELECT * FROM tokens LEFT JOIN token_expiries USING (id)
             WHERE $1 = 1 OR (revoked_at IS NULL AND (expires_at IS NULL OR expires_at > $2)) ORDER BY created_at, id",
        );
        let rows = self.read_all(select.bind(i64::from(with_ended)).bind(now())).await?;
        rows.iter().map(token_from_row).collect()
    }

    /// Revokes a token. Returns false if there is no such token.
    pub async fn revoke_token(&self, id: &TokenId, now: Millis) -> Result<bool> {
        let update = query("UPDATE tokens SET revoked_at = COALESCE(revoked_at, $2) WHERE id = $1");
        self.write_if(update.bind(id).bind(now)).await
    }
}
