//! The device's memory: who has which part, and which of the host's vectors are there.

use std::{
    collections::BTreeMap,
    convert::Infallible,
    sync::{
        Arc, Weak,
        atomic::{AtomicU64, Ordering},
    },
};

use parking_lot::Mutex;
use proverd_engine::Data;

/// The length of each free range, by its address. No two touch.
type FreeList = Mutex<BTreeMap<u64, u64>>;

/// So that bursts are as long as AXI allows.
const PAGE: u64 = 4096;

/// A range that is free again once this is dropped.
pub struct Block {
    pub address: u64,
    pub bytes: u64,
    free: Arc<FreeList>,
}

impl Drop for Block {
    fn drop(&mut self) {
        let mut free = self.free.lock();
        let bytes = self.bytes + free.remove(&(self.address + self.bytes)).unwrap_or(0);
        match free.range_mut(..self.address).next_back() {
            Some((&address, before)) if address + *before == self.address => *before += bytes,
            _ => drop(free.insert(self.address, bytes)),
        }
    }
}

/// Attached to a resident vector, so that its block is freed when the host drops the vector.
#[derive(Default)]
struct Residence(Mutex<Option<Arc<Block>>>);

/// Tells one device's residents from another's.
#[derive(Clone, Copy)]
pub struct Owner(u64);

impl Owner {
    pub fn unique() -> Self {
        static OWNERS: AtomicU64 = AtomicU64::new(0);
        Self(OWNERS.fetch_add(1, Ordering::Relaxed))
    }

    fn cache_key(self, data: &Data) -> Arc<Residence> {
        let Ok(cache_key) = data.attachment(self.0, || Ok::<_, Infallible>(Residence::default()));
        cache_key
    }

    pub fn holds(self, data: &Data) -> bool {
        self.cache_key(data).0.lock().is_some()
    }
}

/// Residents gather at the low end and passing buffers at the high, so that neither splits the other's room.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum End {
    Low,
    High,
}

pub struct Memory {
    owner: Owner,
    free: Arc<FreeList>,
    /// The one used longest ago comes first.
    residents: Vec<Weak<Residence>>,
}

impl Memory {
    pub fn new(owner: Owner, bytes: u64) -> Self {
        Self { owner, free: Arc::new(Mutex::new([(0, bytes)].into())), residents: Vec::new() }
    }

    /// Evicts residents if it must. One that a program is using stays until that ends.
    pub fn allocate(&mut self, bytes: u64, end: End) -> Option<Block> {
        let bytes = bytes.max(1).next_multiple_of(PAGE);
        loop {
            let mut free = self.free.lock();
            let mut large_enough = free.iter().filter(|&(_, &room)| room >= bytes);
            let found = if end == End::Low { large_enough.next() } else { large_enough.next_back() };
            if let Some((&start, &room)) = found {
                let (address, rest) =
                    if end == End::Low { (start, start + bytes) } else { (start + room - bytes, start) };
                free.remove(&start);
                free.extend((room > bytes).then_some((rest, room - bytes)));
                return Some(Block { address, bytes, free: self.free.clone() });
            }
            drop(free);
            self.evict_oldest()?;
        }
    }

    fn evict_oldest(&mut self) -> Option<()> {
        let oldest = (!self.residents.is_empty()).then(|| self.residents.remove(0))?;
        drop(oldest.upgrade().map(|cache_key| cache_key.0.lock().take()));
        Some(())
    }

    pub fn resident(&mut self, data: &Data) -> Option<Arc<Block>> {
        let block = self.owner.cache_key(data).0.lock().clone()?;
        self.keep(data, block.clone());
        Some(block)
    }

    /// Records that the block holds the vector.
    pub fn keep(&mut self, data: &Data, block: Arc<Block>) {
        let cache_key = self.owner.cache_key(data);
        *cache_key.0.lock() = Some(block);
        let newest = Arc::downgrade(&cache_key);
        self.residents.retain(|other| other.strong_count() > 0 && !other.ptr_eq(&newest));
        self.residents.push(newest);
    }

    pub fn evict_all(&mut self) {
        while self.evict_oldest().is_some() {}
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        self.evict_all();
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn blocks_never_overlap_and_all_memory_comes_back(steps in prop::collection::vec((0..9 * PAGE, 0..16usize), 0..60)) {
            let (mut memory, mut blocks) = (Memory::new(Owner::unique(), 40 * PAGE), Vec::<(Block, u64)>::new());
            for (bytes, dropped) in steps {
                if dropped < blocks.len() {
                    blocks.swap_remove(dropped);
                }
                let Some(new) = memory.allocate(bytes, [End::Low, End::High][dropped % 2]) else { continue };
                prop_assert!(new.address + bytes <= 40 * PAGE);
                for (old, old_bytes) in &blocks {
                    prop_assert!(old.address + old_bytes <= new.address || new.address + bytes <= old.address);
                }
                blocks.push((new, bytes));
            }
            drop(blocks);
            prop_assert!(memory.allocate(40 * PAGE, End::Low).is_some());
        }
    }

    #[test]
    fn the_resident_used_longest_ago_makes_room() {
        let owner = Owner::unique();
        let (mut memory, vectors) = (Memory::new(owner, 3 * PAGE), [0, 1, 2].map(|i| Data::new(vec![i])));
        for data in &vectors {
            let block = memory.allocate(PAGE, End::Low).unwrap();
            memory.keep(data, Arc::new(block));
        }
        memory.resident(&vectors[0]).unwrap();
        let block = memory.allocate(PAGE, End::Low).unwrap();
        assert_eq!(vectors.each_ref().map(|data| owner.holds(data)), [true, false, true]);

        drop((vectors, block));
        assert_eq!(*memory.free.lock(), [(0, 3 * PAGE)].into());
    }
}
