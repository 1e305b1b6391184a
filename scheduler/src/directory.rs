//! Tenants and their tokens, held in memory so that no call has to ask the database.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::RwLock;
use rand::{RngCore, rngs::OsRng};

use crate::{
    clock::{millis, now},
    error::{Error, Result},
    ids::{TenantName, TokenId},
    store::{Role, Store, Tenant, Token, TokenHash, as_urgent},
};

const REFRESH_INTERVAL: Duration = Duration::from_secs(1);
/// A revocation takes effect within this, even on a replica that has lost the database.
const MAX_AGE: Duration = Duration::from_secs(5);
/// Unknown tokens make no more queries than one in this time.
const MIN_AGE: Duration = Duration::from_millis(100);

const TOKEN_PREFIX: &str = "proverd_";
const TOKEN_ID_BYTES: usize = 8;
const TOKEN_SECRET_BYTES: usize = 32;

/// Stores a new token. Returns it and its secret, which cannot be had again.
pub async fn issue_token(
    store: &Store,
    tenant: &TenantName,
    role: Role,
    label: &str,
    lifetime: Option<Duration>,
) -> Result<(Token, String)> {
    let mut random = [0; TOKEN_ID_BYTES + TOKEN_SECRET_BYTES];
    OsRng.fill_bytes(&mut random);
    let (id, secret) = random.split_at(TOKEN_ID_BYTES);
    let id = hex::encode(id);
    let secret = format!("{TOKEN_PREFIX}{id}_{}", base16ct::lower::encode_string(secret));
    let token = Token {
        id: id.into(),
        tenant: tenant.clone(),
        role,
        label: label.into(),
        hash: TokenHash::of(&secret),
        created_at: now(),
        expires_at: lifetime.map(|lifetime| now() + millis(lifetime)),
        revoked_at: None,
    };
    store.insert_token(&token).await?;
    Ok((token, secret))
}

/// Whom a token stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Holder {
    /// The tenant that it acts for.
    pub tenant: TenantName,
    /// What it allows.
    pub role: Role,
    /// The token's id. The operator's token from the settings has none.
    pub token_id: Option<TokenId>,
}

/// The tenants and tokens as they were at one time.
struct Snapshot {
    /// When the reading began.
    taken: Instant,
    tenants: HashMap<TenantName, Tenant>,
    /// The tokens that worked then.
    tokens: HashMap<TokenHash, Token>,
}

impl Snapshot {
    async fn read(store: &Store) -> Result<Self> {
        let taken = Instant::now();
        let tenants = store.tenants().await?;
        let tokens = store.tokens(false).await?;
        Ok(Self {
            taken,
            tenants: tenants.into_iter().map(|tenant| (tenant.name.clone(), tenant)).collect(),
            tokens: tokens.into_iter().map(|token| (token.hash.clone(), token)).collect(),
        })
    }
}

/// A recent copy of the database's tenants and tokens.
pub struct Directory {
    store: Store,
    /// An admin token of the default tenant that comes from the settings, and is not stored.
    operator: Option<TokenHash>,
    snapshot: RwLock<Snapshot>,
    refreshing: tokio::sync::Mutex<()>,
}

impl Directory {
    /// Reads the first copy. [`Self::follow`] keeps it current.
    pub async fn open(store: Store, operator: Option<TokenHash>) -> Result<Arc<Self>> {
        let snapshot = RwLock::new(Snapshot::read(&store).await?);
        Ok(Arc::new(Self { store, operator, snapshot, refreshing: Default::default() }))
    }

    /// Refreshes the copy at intervals. It never returns.
    pub async fn follow(&self) {
        loop {
            tokio::time::sleep(REFRESH_INTERVAL).await;
            if let Err(error) = self.refresh().await {
                tracing::warn!(%error, "tenants and tokens could not be read");
            }
        }
    }

    /// Brings the copy up to date with every change that was made before the call.
    pub async fn refresh(&self) -> Result<()> {
        let asked = Instant::now();
        match tokio::time::timeout(MAX_AGE, self.read_if_older_than(asked)).await {
            Ok(result) => result,
            Err(_) => Err(Error::Database("it does not answer".into())),
        }
    }

    /// Reads the database, unless another caller has begun to do so since `asked`.
    async fn read_if_older_than(&self, asked: Instant) -> Result<()> {
        let _one_at_a_time = self.refreshing.lock().await;
        let taken = self.snapshot.read().taken;
        if taken < asked {
            tokio::time::sleep(MIN_AGE.saturating_sub(taken.elapsed())).await;
            let snapshot = as_urgent(Snapshot::read(&self.store)).await?;
            *self.snapshot.write() = snapshot;
        }
        Ok(())
    }

    /// The settings of a tenant. One that has none of its own has the defaults.
    pub fn tenant(&self, name: &TenantName) -> Tenant {
        self.snapshot.read().tenants.get(name).cloned().unwrap_or_else(|| Tenant::named(name))
    }

    /// The holder of a token that is known, is not revoked, and has not expired.
    pub fn holder(&self, hash: &TokenHash) -> Result<Option<Holder>> {
        if self.operator.as_ref() == Some(hash) {
            return Ok(Some(Holder { tenant: Tenant::DEFAULT.into(), role: Role::Admin, token_id: None }));
        }
        let snapshot = self.snapshot.read();
        if snapshot.taken.elapsed() > MAX_AGE {
            return Err(Error::Database("tokens cannot be checked while it does not answer".into()));
        }
        let token = snapshot.tokens.get(hash).filter(|token| token.expires_at.is_none_or(|end| now() < end));
        Ok(token.map(|token| Holder {
            tenant: token.tenant.clone(),
            role: token.role,
            token_id: Some(token.id.clone()),
        }))
    }

    /// Does what [`Self::holder`] does, but also finds a token that was issued a moment ago.
    pub async fn find_holder(&self, hash: &TokenHash) -> Result<Option<Holder>> {
        if let Ok(found @ Some(_)) = self.holder(hash) {
            return Ok(found);
        }
        self.refresh().await?;
        self.holder(hash)
    }
}
