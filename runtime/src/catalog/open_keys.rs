//! The cache of open keys, which is bounded by their memory.

use std::sync::Arc;

use hashlink::LruCache;
use parking_lot::Mutex;
use tokio::sync::OnceCell;

use crate::{cache_key::CacheKey, circuit::OpenKey};

/// The memory above which keys are dropped to make room for a new one.
const CAPACITY_BYTES: u64 = 32 << 20;
/// What a cell counts as while its key is being opened, or after that has failed.
const EMPTY_CELL_BYTES: u64 = 8 << 10;

/// The place of one key. Those who want it at the same time wait for one of them to open it.
type KeyCell = Arc<OnceCell<OpenKey>>;

/// The verifying parts of the keys that were used most recently.
pub(super) struct OpenKeys(Mutex<LruCache<CacheKey, KeyCell>>);

impl OpenKeys {
    pub(super) fn new() -> Self {
        Self(Mutex::new(LruCache::new_unbounded()))
    }

    /// Returns the key's cell. It makes room for a new one by dropping those that were used longest ago.
    pub(super) fn cell(&self, cache_key: &CacheKey) -> KeyCell {
        let mut cells = self.0.lock();
        if let Some(cell) = cells.get(cache_key) {
            return cell.clone();
        }
        // A cell grows when its key is opened, outside the lock, so no running total can be kept.
        let mut held_bytes: u64 = cells.iter().map(|(_, cell)| bytes_of(cell)).sum();
        while held_bytes > CAPACITY_BYTES
            && let Some((_, oldest)) = cells.remove_lru()
        {
            held_bytes = held_bytes.saturating_sub(bytes_of(&oldest));
        }
        let cell = KeyCell::default();
        cells.insert(cache_key.clone(), cell.clone());
        cell
    }
}

fn bytes_of(cell: &KeyCell) -> u64 {
    cell.get().map_or(EMPTY_CELL_BYTES, |key| key.verifying.resident_bytes())
}

#[cfg(test)]
mod tests {
    use proverd_scheduler::Digest;

    use super::*;

    #[test]
    fn the_key_that_was_used_longest_ago_makes_room() {
        let keys = OpenKeys::new();
        let cell = |number: u64| {
            let wasm_sha256 = Digest::of(&number.to_le_bytes());
            keys.cell(&CacheKey::of_generator(&"tenant".into(), &wasm_sha256))
        };
        let first = cell(0);
        let second = cell(1);
        let room = CAPACITY_BYTES / EMPTY_CELL_BYTES;
        for number in 2..=room {
            cell(number);
        }
        cell(0);
        cell(room + 1);
        assert!(Arc::ptr_eq(&first, &cell(0)));
        assert!(!Arc::ptr_eq(&second, &cell(1)));
    }
}
