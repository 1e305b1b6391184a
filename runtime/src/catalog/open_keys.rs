//! The cache of open keys, which is bounded by their memory.

use std::{cmp::Reverse, collections::HashMap, sync::Arc};

use hashlink::LruCache;
use parking_lot::Mutex;
use proverd_scheduler::TenantName;
use tokio::sync::OnceCell;

use crate::{cache_key::CacheKey, circuit::OpenKey, error::Result, request_memory::RequestMemory};

/// The memory above which keys are dropped to make room for a new one.
const CAPACITY_BYTES: u64 = 32 << 20;
/// What a cell counts as while its key is being opened, or after that has failed.
const EMPTY_CELL_BYTES: u64 = 8 << 10;

/// The place of one key. Those who want it at the same time wait for one of them to open it.
type KeyCell = Arc<OnceCell<OpenKey>>;

/// The cells by their keys, each with its tenant. The least recently used comes first.
type Cells = LruCache<CacheKey, (TenantName, KeyCell)>;

/// The verifying parts of the keys that were used most recently.
pub(super) struct OpenKeys {
    cells: Mutex<Cells>,
    /// Bounds all open keys, since a call may go on using one that the cache has dropped.
    memory: RequestMemory,
}

impl OpenKeys {
    /// Makes an empty cache, for a process with this memory budget.
    pub(super) fn new(budget: u64) -> Self {
        // A tenant gets half, and that must be more than the cache can hold for it.
        let memory = RequestMemory::new(2 * CAPACITY_BYTES + budget / 16);
        Self { cells: Mutex::new(LruCache::new_unbounded()), memory }
    }

    /// Returns the key's cell, which is empty if the key is new.
    pub(super) fn cell(&self, tenant: &TenantName, cache_key: &CacheKey) -> KeyCell {
        let mut cells = self.cells.lock();
        if let Some((_, cell)) = cells.get(cache_key) {
            return cell.clone();
        }
        make_room(&mut cells, tenant, 0);
        let cell = KeyCell::default();
        cells.insert(cache_key.clone(), (tenant.clone(), cell.clone()));
        cell
    }

    /// Makes room for a key that has just been opened, and charges it to its tenant until it is dropped.
    ///
    /// It is refused as overloaded if the tenant's calls are using too many keys that left the cache.
    pub(super) fn charge(&self, tenant: &TenantName, cache_key: &CacheKey, key: OpenKey) -> Result<OpenKey> {
        let bytes = key.verifying.resident_bytes();
        let mut cells = self.cells.lock();
        // Other keys may have been used while this one was opened, and its own cell must be the last to go.
        cells.get(cache_key);
        make_room(&mut cells, tenant, bytes.min(CAPACITY_BYTES - EMPTY_CELL_BYTES));
        drop(cells);
        let memory = self.memory.reserve(tenant, bytes)?;
        Ok(OpenKey { _memory: Some(Arc::new(memory)), ..key })
    }
}

/// Drops keys until `bytes` more of the tenant's would fit. The tenant that would hold the most loses the key that
/// it used longest ago, so one that goes through many keys drops only its own.
fn make_room(cells: &mut Cells, tenant: &TenantName, bytes: u64) {
    // A cell grows when its key is opened, outside the lock, so no running totals can be kept.
    let mut held_bytes = HashMap::from([(tenant.clone(), bytes)]);
    for (_, (owner, cell)) in cells.iter() {
        *held_bytes.entry(owner.clone()).or_default() += bytes_of(cell);
    }
    while held_bytes.values().sum::<u64>() > CAPACITY_BYTES {
        // The newest cell is spared, since it may be the one that the room is for.
        let older = cells.iter().take(cells.len().saturating_sub(1));
        let victim = older.min_by_key(|(_, (owner, _))| Reverse(held_bytes[owner]));
        let Some(cache_key) = victim.map(|(cache_key, _)| cache_key.clone()) else { return };
        if let Some((owner, cell)) = cells.remove(&cache_key) {
            held_bytes.entry(owner).and_modify(|held| *held = held.saturating_sub(bytes_of(&cell)));
        }
    }
}

fn bytes_of(cell: &KeyCell) -> u64 {
    cell.get().map_or(EMPTY_CELL_BYTES, |key| key.verifying.resident_bytes())
}

#[cfg(test)]
mod tests {
    use prometheus::Registry;
    use proverd_protocols::KeySources;
    use proverd_scheduler::{Digest, Metrics, Watchdog};

    use super::*;
    use crate::{Runtime, Settings};

    #[tokio::test]
    async fn keys_count_against_their_tenant_for_as_long_as_a_call_has_them() {
        let registry = Registry::new();
        let metrics = Metrics::new(&registry);
        let runtime =
            Runtime::new(&Settings::default(), Vec::new(), Watchdog::default(), &registry, &metrics).unwrap();
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/fixtures/bn254/verification_key.json");
        let sources = KeySources::snarkjs(Arc::new(std::fs::read(path).unwrap()), None);
        let key = runtime.open_key(sources).await.unwrap();

        let keys = OpenKeys::new(0);
        let charge = |tenant: &str| keys.charge(&tenant.into(), &CacheKey::of_only_key(), key.clone());
        let in_use: Vec<_> = (0..10_000).map_while(|_| charge("greedy").ok()).collect();
        assert_eq!(in_use.len() as u64, CAPACITY_BYTES / key.verifying.resident_bytes());
        assert!(charge("modest").is_ok());
        drop(in_use);
        assert!(charge("greedy").is_ok());
    }

    #[test]
    fn the_tenant_with_the_most_loses_the_key_that_it_used_longest_ago() {
        let keys = OpenKeys::new(1 << 30);
        let cell = |number: u64| {
            let wasm_sha256 = Digest::of(&number.to_le_bytes());
            keys.cell(&"tenant".into(), &CacheKey::of_generator(&"tenant".into(), &wasm_sha256))
        };
        let of_another_tenant = || keys.cell(&"another".into(), &CacheKey::of_only_key());
        let oldest_of_all = of_another_tenant();
        let first = cell(0);
        let second = cell(1);
        let room = CAPACITY_BYTES / EMPTY_CELL_BYTES;
        for number in 2..room {
            cell(number);
        }
        cell(0);
        cell(room + 1);
        assert!(Arc::ptr_eq(&first, &cell(0)));
        assert!(!Arc::ptr_eq(&second, &cell(1)));
        assert!(Arc::ptr_eq(&oldest_of_all, &of_another_tenant()));
    }
}
