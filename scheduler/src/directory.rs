//! Tenants and their tokens, held in memory so that no call has to ask the database.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::RwLock;
use rand::{RngCore, rngs::OsRng};
use sha2::{Digest, Sha256};

use crate::{Error, Result, Role, Store, Tenant, Token, now};

const REFRESH: Duration = Duration::from_secs(1);
/// A revocation takes effect within this, even on a replica that has lost the database.
const MAX_AGE: Duration = Duration::from_secs(5);
/// Unknown tokens make no more queries than one in this time.
const MIN_AGE: Duration = Duration::from_millis(100);

const PREFIX: &str = "proverd_";

struct Snapshot {
    /// When the reading began.
    taken: Instant,
    tenants: HashMap<Arc<str>, Tenant>,
    /// Those that are not revoked, by their hashes.
    tokens: HashMap<Vec<u8>, Token>,
}

pub struct Directory {
    store: Store,
    /// An admin token of the default tenant that comes from the settings, and is not stored.
    operator: Option<TokenHash>,
    snapshot: RwLock<Snapshot>,
    refreshing: tokio::sync::Mutex<()>,
}

/// All that is stored of a token. It has 256 random bits, so a fast hash is enough.
#[derive(Clone, PartialEq, Eq)]
pub struct TokenHash(Vec<u8>);

impl TokenHash {
    pub fn of(secret: &str) -> Self {
        Self(Sha256::digest(secret).to_vec())
    }
}

/// Returns the token and its secret, which cannot be had again.
pub async fn issue_token(store: &Store, tenant: &str, role: Role, label: &str) -> Result<(Token, String)> {
    let mut bytes = [0; 40];
    OsRng.fill_bytes(&mut bytes);
    let id = hex::encode(&bytes[..8]);
    let secret = format!("{PREFIX}{id}_{}", hex::encode(&bytes[8..]));
    let (tenant, label, hash) = (tenant.into(), label.into(), TokenHash::of(&secret).0);
    let token = Token { id, tenant, role, label, hash, created_at: now(), revoked_at: None };
    store.insert_token(&token).await.map(|()| (token, secret))
}

async fn read(store: &Store) -> Result<Snapshot> {
    let taken = Instant::now();
    let tenants = store.tenants().await?.into_iter().map(|tenant| (tenant.name.clone(), tenant)).collect();
    let tokens = store.tokens(false).await?.into_iter().map(|token| (token.hash.clone(), token)).collect();
    Ok(Snapshot { taken, tenants, tokens })
}

impl Directory {
    pub async fn open(store: Store, operator: Option<TokenHash>) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            snapshot: RwLock::new(read(&store).await?),
            store,
            operator,
            refreshing: Default::default(),
        }))
    }

    /// Never returns.
    pub async fn follow(&self) {
        loop {
            tokio::time::sleep(REFRESH).await;
            if let Err(error) = self.refresh().await {
                tracing::warn!(%error, "tenants and tokens could not be read");
            }
        }
    }

    /// Sees every change that was made before the call.
    pub async fn refresh(&self) -> Result<()> {
        let asked = Instant::now();
        let read_anew = async {
            let _one_at_a_time = self.refreshing.lock().await;
            let taken = self.snapshot.read().taken;
            if taken < asked {
                tokio::time::sleep(MIN_AGE.saturating_sub(taken.elapsed())).await;
                let snapshot = read(&self.store).await?;
                *self.snapshot.write() = snapshot;
            }
            Ok(())
        };
        tokio::time::timeout(MAX_AGE, read_anew)
            .await
            .map_err(|_| Error::Database("it does not answer".into()))?
    }

    /// One that has no settings of its own has the defaults.
    pub fn tenant(&self, name: &str) -> Tenant {
        self.snapshot.read().tenants.get(name).cloned().unwrap_or_else(|| Tenant::named(name))
    }

    /// The tenant and the role of a token that is known and not revoked.
    pub fn holder(&self, hash: &TokenHash) -> Result<Option<(String, Role)>> {
        if self.operator.as_ref() == Some(hash) {
            return Ok(Some((Tenant::DEFAULT.into(), Role::Admin)));
        }
        let snapshot = self.snapshot.read();
        if snapshot.taken.elapsed() > MAX_AGE {
            return Err(Error::Database("tokens cannot be checked while it does not answer".into()));
        }
        Ok(snapshot.tokens.get(&hash.0).map(|token| (token.tenant.clone(), token.role)))
    }

    /// The same, but a token that was issued a moment ago works too.
    pub async fn find_holder(&self, hash: &TokenHash) -> Result<Option<(String, Role)>> {
        if let Ok(found @ Some(_)) = self.holder(hash) {
            return Ok(found);
        }
        self.refresh().await?;
        self.holder(hash)
    }
}
