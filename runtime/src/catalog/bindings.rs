//! What a circuit's name or digests stand for, and the short-lived cache of that.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use proverd_scheduler::{CircuitName, Digest, TenantName, Upload};

use crate::circuit_files::{CircuitFiles, CircuitRef};

/// The age at which a binding is looked up again, by the next call that asks for it.
const RENEWAL_AGE: Duration = Duration::from_secs(2);
/// Other calls go on using it up to this age, so that they do not all ask the database at once. It is how long
/// a change made by another replica can go unnoticed.
const LIFETIME: Duration = Duration::from_secs(4);

/// A stored file that has been found by its digest.
#[derive(Clone)]
pub struct Artifact {
    /// The digest of its bytes.
    pub sha256: Digest,
    /// The complete upload that holds them.
    pub upload: Upload,
}

/// A circuit's files, checked to exist.
#[derive(Clone)]
pub struct Binding {
    /// The circuit's name, for messages. Files that a request gives by their digests have none.
    pub name: Option<CircuitName>,
    /// The files as they were described.
    pub files: CircuitFiles,
    /// The key's file.
    pub key: Artifact,
    /// The `.r1cs`, if there is one.
    pub r1cs: Option<Artifact>,
    /// The `.wasm`, if there is one.
    pub generator: Option<Artifact>,
}

/// A tenant, and the way in which it names a circuit.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Query {
    pub(super) tenant: TenantName,
    pub(super) reference: CircuitRef,
}

/// The start of a lookup in the database, after a miss in the cache.
pub(super) struct Miss {
    asked_at: Instant,
    generation: u64,
    _renewal: Arc<()>,
}

struct Entry {
    asked_at: Instant,
    binding: Arc<Binding>,
    /// Held by the call that is looking it up again.
    renewal: Weak<()>,
}

impl Entry {
    fn is_fresh(&self) -> bool {
        self.asked_at.elapsed() < LIFETIME
    }

    fn needs_renewal(&self) -> bool {
        let is_being_renewed = self.renewal.strong_count() > 0;
        self.asked_at.elapsed() >= RENEWAL_AGE && !is_being_renewed
    }
}

#[derive(Default)]
struct Entries {
    by_query: HashMap<Query, Entry>,
    /// Counts local changes, so that a lookup which began before one is not kept.
    generation: u64,
}

/// The bindings that were looked up within the last [`LIFETIME`].
#[derive(Default)]
pub(super) struct BindingCache(Mutex<Entries>);

impl BindingCache {
    /// Returns a fresh binding, or what [`Self::insert`] needs once it has been looked up.
    pub(super) fn get(&self, query: &Query) -> Result<Arc<Binding>, Miss> {
        let mut entries = self.0.lock();
        let generation = entries.generation;
        let entry = entries.by_query.get_mut(query).filter(|entry| entry.is_fresh());
        if let Some(entry) = &entry
            && !entry.needs_renewal()
        {
            return Ok(entry.binding.clone());
        }
        let renewal = Arc::new(());
        if let Some(entry) = entry {
            entry.renewal = Arc::downgrade(&renewal);
        }
        Err(Miss { asked_at: Instant::now(), generation, _renewal: renewal })
    }

    /// Keeps a binding, unless the cache has been cleared since the miss.
    pub(super) fn insert(&self, query: Query, miss: Miss, binding: Arc<Binding>) {
        let mut entries = self.0.lock();
        entries.by_query.retain(|_, entry| entry.is_fresh());
        if entries.generation == miss.generation {
            entries.by_query.insert(query, Entry { asked_at: miss.asked_at, binding, renewal: Weak::new() });
        }
    }

    /// Forgets a binding that could not be found again.
    pub(super) fn remove(&self, query: &Query) {
        self.0.lock().by_query.remove(query);
    }

    /// Forgets every binding, and those that are being looked up.
    pub(super) fn clear(&self) {
        let mut entries = self.0.lock();
        entries.by_query.clear();
        entries.generation += 1;
    }
}
