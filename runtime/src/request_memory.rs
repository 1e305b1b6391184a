//! Memory for the bytes of requests and replies, shared fairly among tenants.
//!
//! Each call has an [`Account`], and holds memory through that account's [`Reservation`]s. A slow client keeps
//! its memory only until another call needs it, and calls that write to storage leave room for those that do not.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use bytes::Bytes;
use parking_lot::Mutex;
use proverd_scheduler::{Tenant, TenantName, guarded_bytes};
use tokio::{
    select,
    sync::Semaphore,
    time::{Instant, sleep},
};
use tokio_util::sync::CancellationToken;

use crate::{
    error::{Error, Result},
    reason::Reason,
};

/// A client that sends or reads at least this fast is never slow.
const MIN_BYTES_PER_SECOND: f64 = 65_536.0;
/// How far a client may fall behind [`MIN_BYTES_PER_SECOND`] before it is slow.
const GRACE: Duration = Duration::from_secs(5);
/// Calls that write to storage leave one part in this many of their tenant's memory to its other calls.
const HEADROOM_ONE_PART_IN: u64 = 4;
/// How long a call that is under way may wait for memory, and how often it asks.
const MAX_WAIT_FOR_MEMORY: Duration = Duration::from_secs(60);
const MEMORY_POLL: Duration = Duration::from_millis(20);

/// What a call's memory is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// Computing or reading.
    Work,
    /// Waiting for storage, which may hang. Proofs and verifications must still find memory then.
    Storing,
}

/// Who holds the memory of one budget.
struct Usage {
    free: u64,
    by_tenant: HashMap<TenantName, u64>,
    /// The accounts that are waiting for a slow client, oldest first.
    slow: Vec<Account>,
}

impl Usage {
    fn held_by(&self, tenant: &TenantName) -> u64 {
        self.by_tenant.get(tenant).copied().unwrap_or(0)
    }

    fn has_room(&self, account: &Account, bytes: u64) -> bool {
        let held = self.held_by(account.tenant());
        let is_only_call = held == account.bytes();
        if is_only_call {
            return bytes <= self.free;
        }
        let bytes = bytes + account.headroom();
        let Some(left_free) = self.free.checked_sub(bytes) else { return false };
        !account.is_capped() || held + bytes <= left_free
    }

    /// Finds a slow client whose memory `needy` may have. A tenant cannot take from one that holds less.
    fn slow_account_for(&self, needy: &Account) -> Option<Account> {
        let held = self.held_by(needy.tenant());
        let mut others = self.slow.iter().filter(|slow| !slow.is(needy) && slow.bytes() > 0);
        others.find(|slow| self.held_by(slow.tenant()) >= held).cloned()
    }

    fn take(&mut self, account: &Account, bytes: u64) {
        self.free -= bytes;
        account.0.bytes.fetch_add(bytes, Relaxed);
        *self.by_tenant.entry(account.tenant().clone()).or_default() += bytes;
    }

    fn give_back(&mut self, account: &Account, bytes: u64) {
        self.free += bytes;
        account.0.bytes.fetch_sub(bytes, Relaxed);
        let held = self.by_tenant.remove(account.tenant()).unwrap_or(0);
        if held > bytes {
            self.by_tenant.insert(account.tenant().clone(), held - bytes);
        }
    }
}

/// A budget of bytes that calls hold while their requests arrive and their replies leave.
///
/// It refuses at once, but for a few calls that are under way. Streams that were left unread would stall the
/// others on their connection, and replies that waited would be charged to nobody.
#[derive(Clone)]
pub struct RequestMemory {
    usage: Arc<Mutex<Usage>>,
    total: u64,
}

impl RequestMemory {
    /// Makes a budget of `bytes`, all of them free.
    pub fn new(bytes: u64) -> Self {
        let usage = Usage { free: bytes, by_tenant: HashMap::new(), slow: Vec::new() };
        Self { usage: Arc::new(Mutex::new(usage)), total: bytes }
    }

    /// Returns the size of the budget.
    pub fn total(&self) -> u64 {
        self.total
    }

    /// Opens an empty account for one call of a tenant.
    pub fn account(&self, tenant: &TenantName, purpose: Purpose) -> Account {
        Account(Arc::new(AccountState {
            memory: self.clone(),
            tenant: tenant.clone(),
            purpose,
            bytes: AtomicU64::new(0),
            patience: Mutex::new(GRACE),
            reclaimed: CancellationToken::new(),
        }))
    }

    /// Takes `bytes` for [`Purpose::Work`], in an account of their own. See [`Account::reserve`].
    pub fn reserve(&self, tenant: &TenantName, bytes: u64) -> Result<Reservation> {
        self.account(tenant, Purpose::Work).reserve(bytes.max(1))
    }
}

/// All that one call holds of a [`RequestMemory`], and the pace of its client.
#[derive(Clone)]
pub struct Account(Arc<AccountState>);

struct AccountState {
    memory: RequestMemory,
    tenant: TenantName,
    purpose: Purpose,
    /// The sum of its reservations. It changes only under the lock of the budget's usage.
    bytes: AtomicU64,
    /// How much longer the client may be waited for before it is slow.
    patience: Mutex<Duration>,
    /// Set once its memory has gone to another call.
    reclaimed: CancellationToken,
}

impl Account {
    /// Takes `bytes`, from slow clients if need be, or refuses as overloaded.
    ///
    /// Beyond its first call, a tenant must leave free as much as it holds, so that greedy ones cannot shut
    /// out the rest. The default tenant is the operator's, and may take all. A call that is larger than a
    /// tenant's most counts as that most.
    pub fn reserve(&self, bytes: u64) -> Result<Reservation> {
        let most = self.tenants_most() - self.headroom();
        let mut usage = self.0.memory.usage.lock();
        self.check_not_reclaimed()?;
        let bytes = bytes.min(most - self.bytes());
        while !usage.has_room(self, bytes) {
            let slow = usage.slow_account_for(self).ok_or(proverd_scheduler::Error::Overloaded)?;
            usage.give_back(&slow, slow.bytes());
            slow.0.reclaimed.cancel();
        }
        usage.take(self, bytes);
        Ok(Reservation { account: self.clone(), bytes })
    }

    /// Does what [`Self::reserve`] does, but waits a while for the memory if it gets a permit from `waiters`.
    pub async fn reserve_or_wait(&self, bytes: u64, waiters: &Semaphore) -> Result<Reservation> {
        let mut reserved = self.reserve(bytes);
        if reserved.is_err()
            && let Ok(_permit) = waiters.try_acquire()
        {
            let start = Instant::now();
            while reserved.is_err() && start.elapsed() < MAX_WAIT_FOR_MEMORY {
                self.check_not_reclaimed()?;
                sleep(MEMORY_POLL).await;
                reserved = self.reserve(bytes);
            }
        }
        reserved
    }

    /// Waits for something outside the daemon, such as the client's next bytes or a key from the bucket.
    ///
    /// It fails if that is slow and another call needs the memory. The caller must then end the call,
    /// and drop all that the account stood for.
    pub async fn wait_outside<T>(&self, transfer: impl Future<Output = T>) -> Result<T> {
        let start = Instant::now();
        let output = select! {
            biased;
            output = transfer => output,
            () = self.0.reclaimed.cancelled() => return Err(too_slow()),
            never = self.list_when_slow() => never,
        };
        let mut patience = self.0.patience.lock();
        *patience = patience.saturating_sub(start.elapsed());
        self.check_not_reclaimed()?;
        Ok(output)
    }

    /// Credits the client with bytes that it has sent or read.
    pub fn record_progress(&self, bytes: usize) {
        let earned = Duration::from_secs_f64(bytes as f64 / MIN_BYTES_PER_SECOND);
        let mut patience = self.0.patience.lock();
        // Time cannot be saved up, or a fast start would pay for a long trickle.
        *patience = GRACE.min(*patience) + earned;
    }

    /// Returns the tenant whose call this is.
    pub fn tenant(&self) -> &TenantName {
        &self.0.tenant
    }

    /// Lists the account as slow, from when its patience runs out until this is dropped. It never returns.
    async fn list_when_slow<T>(&self) -> T {
        let patience = *self.0.patience.lock();
        sleep(patience).await;
        let _listing = SlowListing::new(self);
        std::future::pending().await
    }

    /// Fails if the account's memory has gone to another call, so that this one must end.
    pub fn check_not_reclaimed(&self) -> Result<()> {
        if self.0.reclaimed.is_cancelled() { Err(too_slow()) } else { Ok(()) }
    }

    fn bytes(&self) -> u64 {
        self.0.bytes.load(Relaxed)
    }

    fn is_capped(&self) -> bool {
        self.tenant().as_str() != Tenant::DEFAULT
    }

    /// The most that the account's tenant can hold.
    fn tenants_most(&self) -> u64 {
        let total = self.0.memory.total;
        if self.is_capped() { total / 2 } else { total }
    }

    /// What the account must leave to its tenant's other calls.
    fn headroom(&self) -> u64 {
        match self.0.purpose {
            Purpose::Work => 0,
            Purpose::Storing => self.tenants_most() / HEADROOM_ONE_PART_IN,
        }
    }

    fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

fn too_slow() -> Error {
    Error::new(
        Reason::Overloaded,
        "this call was waiting for its client or for storage, and its memory was needed; try again shortly",
    )
}

/// An account's entry among the slow ones, which is removed when this is dropped.
struct SlowListing<'a>(&'a Account);

impl<'a> SlowListing<'a> {
    fn new(account: &'a Account) -> Self {
        account.0.memory.usage.lock().slow.push(account.clone());
        Self(account)
    }
}

impl Drop for SlowListing<'_> {
    fn drop(&mut self) {
        let Self(account) = self;
        let mut usage = account.0.memory.usage.lock();
        if let Some(index) = usage.slow.iter().position(|slow| slow.is(account)) {
            usage.slow.remove(index);
        }
    }
}

/// A part of a [`RequestMemory`], which is given back when this is dropped.
pub struct Reservation {
    account: Account,
    bytes: u64,
}

impl Reservation {
    /// Returns the account that it belongs to.
    pub fn account(&self) -> &Account {
        &self.account
    }

    /// Changes its size, once the need is known. Only growing can be refused.
    pub fn resize(&mut self, bytes: u64) -> Result<()> {
        if bytes > self.bytes {
            let mut more = self.account.reserve(bytes - self.bytes)?;
            self.bytes += std::mem::take(&mut more.bytes);
        } else {
            drop(Self { account: self.account.clone(), bytes: self.bytes - bytes });
            self.bytes = bytes;
        }
        Ok(())
    }

    /// Makes it at least this large.
    pub fn grow_to(&mut self, bytes: u64) -> Result<()> {
        self.resize(bytes.max(self.bytes))
    }

    /// Ties the reservation to `data`, so that it lasts as long as any slice of that.
    pub fn attach(self, data: Vec<u8>) -> Bytes {
        guarded_bytes(data, self)
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        let mut usage = self.account.0.memory.usage.lock();
        // An account that was reclaimed has given everything back already.
        if !self.account.0.reclaimed.is_cancelled() {
            usage.give_back(&self.account, self.bytes);
        }
    }
}

#[cfg(test)]
mod tests;
