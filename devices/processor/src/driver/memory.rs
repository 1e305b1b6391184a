//! The device's memory: who has which part, and which of the host's vectors are there.

use std::{
    collections::BTreeMap,
    convert::Infallible,
    sync::{
        Arc, Weak,
        atomic::{AtomicU64, Ordering},
    },
};

use hashlink::LinkedHashMap;
use parking_lot::Mutex;
use proverd_engine::Data;

/// The length of each free range, by its address. No two touch.
type FreeList = Mutex<BTreeMap<u64, u64>>;

/// The alignment of every block, so that bursts are as long as AXI allows.
const PAGE: u64 = 4096;

/// A range of the device's memory, which is free again once this is dropped.
pub struct Block {
    pub address: u64,
    pub bytes: u64,
    free: Arc<FreeList>,
}

impl Drop for Block {
    /// Merges the range with its free neighbours.
    fn drop(&mut self) {
        let mut free = self.free.lock();
        let free_after = free.remove(&(self.address + self.bytes)).unwrap_or(0);
        let bytes = self.bytes + free_after;
        match free.range_mut(..self.address).next_back() {
            Some((&address, free_before)) if address + *free_before == self.address => *free_before += bytes,
            _ => {
                free.insert(self.address, bytes);
            }
        }
    }
}

/// The block in which one device holds a vector, if it does.
///
/// It is attached to the vector, so that the block is freed when the host drops the vector.
#[derive(Default)]
struct ResidentSlot(Mutex<Option<Arc<Block>>>);

/// The way in which a vector lies in the device's memory. It may be there in both.
#[derive(Clone, Copy)]
pub enum Form {
    Whole,
    /// Without its points at infinity.
    Finite,
}

/// The identity of a processor within this process, which tells its resident vectors from another's.
#[derive(Clone, Copy)]
pub struct DeviceId(u64);

impl DeviceId {
    /// Makes an identity that no other processor has.
    pub fn unique() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }

    /// The number under which the processor attaches things to a vector.
    pub fn number(self) -> u64 {
        self.0
    }

    fn slot_of(self, data: &Data, form: Form) -> Arc<ResidentSlot> {
        let key = self.0 << 1 | form as u64;
        let Ok(slot) = data.attachment(key, || Ok::<_, Infallible>(ResidentSlot::default()));
        slot
    }

    /// Whether the vector is resident in this device's memory, in either form. A key is rarely wanted in both.
    pub fn holds(self, data: &Data) -> bool {
        [Form::Whole, Form::Finite].into_iter().any(|form| self.slot_of(data, form).0.lock().is_some())
    }
}

/// The end of memory to allocate from. Each kind of block has its own, so that neither splits the other's room.
#[derive(Clone, Copy)]
pub enum End {
    /// For resident vectors.
    Low,
    /// For the buffers of one program.
    High,
}

/// The allocator of one device's memory, which evicts the least recently used residents to make room.
pub struct Memory {
    device: DeviceId,
    bytes: u64,
    free: Arc<FreeList>,
    /// The slots of the resident vectors, the least recently used first.
    ///
    /// The key is the slot's address on the host, which the weak reference keeps from being reused.
    residents: LinkedHashMap<usize, Weak<ResidentSlot>>,
}

impl Memory {
    /// Makes an allocator with this many bytes, all free.
    pub fn new(device: DeviceId, bytes: u64) -> Self {
        let free = Arc::new(Mutex::new(BTreeMap::from([(0, bytes)])));
        Self { device, bytes, free, residents: LinkedHashMap::new() }
    }

    /// Allocates whole pages, and evicts residents if it must. One that a program is using stays until that ends.
    pub fn allocate(&mut self, bytes: u64, end: End) -> Option<Block> {
        let bytes = bytes.max(1).next_multiple_of(PAGE);
        loop {
            if let Some(block) = self.take_free(bytes, end) {
                return Some(block);
            }
            if self.residents.is_empty() {
                return None;
            }
            self.evict_oldest();
        }
    }

    /// Allocates the very top of the memory, and evicts the residents that lie there.
    ///
    /// It is for a block that outlasts several programs. Anywhere else, it could split the room that one of them needs.
    pub fn allocate_top(&mut self, bytes: u64) -> Option<Block> {
        let start = self.bytes.checked_sub(bytes.next_multiple_of(PAGE))?;
        for slot in self.residents.values().filter_map(Weak::upgrade) {
            slot.0.lock().take_if(|block| block.address + block.bytes > start);
        }
        self.allocate(bytes, End::High)
    }

    /// Cuts a block from the large enough free range that is nearest to this end.
    fn take_free(&self, bytes: u64, end: End) -> Option<Block> {
        let mut free = self.free.lock();
        let mut large_enough = free.iter().filter(|&(_, &room)| room >= bytes);
        let (&start, &room) = match end {
            End::Low => large_enough.next()?,
            End::High => large_enough.next_back()?,
        };
        let (address, rest_address) = match end {
            End::Low => (start, start + bytes),
            End::High => (start + room - bytes, start),
        };
        free.remove(&start);
        if room > bytes {
            free.insert(rest_address, room - bytes);
        }
        Some(Block { address, bytes, free: self.free.clone() })
    }

    fn evict_oldest(&mut self) {
        let Some((_, oldest)) = self.residents.pop_front() else { return };
        let Some(slot) = oldest.upgrade() else { return };
        let block = slot.0.lock().take();
        drop(block);
    }

    /// Gives the block that holds the vector, if one does, and counts that as a use.
    pub fn use_resident(&mut self, data: &Data, form: Form) -> Option<Arc<Block>> {
        let block = self.device.slot_of(data, form).0.lock().clone()?;
        self.keep_resident(data, form, block.clone());
        Some(block)
    }

    /// Records that the block holds the vector, which becomes the most recently used.
    pub fn keep_resident(&mut self, data: &Data, form: Form, block: Arc<Block>) {
        let slot = self.device.slot_of(data, form);
        *slot.0.lock() = Some(block);
        // The vectors that the host has dropped have freed their blocks already.
        self.residents.retain(|_, other| other.strong_count() > 0);
        // Inserting also moves a key that is there to the back.
        self.residents.insert(Arc::as_ptr(&slot).addr(), Arc::downgrade(&slot));
    }

    /// Evicts every resident vector.
    pub fn evict_all(&mut self) {
        while !self.residents.is_empty() {
            self.evict_oldest();
        }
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
            let mut memory = Memory::new(DeviceId::unique(), 40 * PAGE);
            let mut blocks = Vec::<(Block, u64)>::new();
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

    /// A memory that three residents of a page each fill, in their order.
    fn full_memory(device: DeviceId) -> (Memory, [Data; 3]) {
        let mut memory = Memory::new(device, 3 * PAGE);
        let vectors = [0, 1, 2].map(|i| Data::new(vec![i]));
        for data in &vectors {
            let block = memory.allocate(PAGE, End::Low).unwrap();
            memory.keep_resident(data, Form::Whole, Arc::new(block));
        }
        (memory, vectors)
    }

    #[test]
    fn the_top_is_taken_from_whichever_resident_has_it() {
        let device = DeviceId::unique();
        let (mut memory, vectors) = full_memory(device);
        assert_eq!(memory.allocate_top(PAGE - 1).unwrap().address, 2 * PAGE);
        assert_eq!(vectors.each_ref().map(|data| device.holds(data)), [true, true, false]);
        assert!(memory.allocate_top(3 * PAGE + 1).is_none());
    }

    #[test]
    fn the_resident_used_longest_ago_makes_room() {
        let device = DeviceId::unique();
        let (mut memory, vectors) = full_memory(device);
        memory.use_resident(&vectors[0], Form::Whole).unwrap();
        let block = memory.allocate(PAGE, End::Low).unwrap();
        assert_eq!(vectors.each_ref().map(|data| device.holds(data)), [true, false, true]);

        drop(vectors);
        drop(block);
        assert_eq!(*memory.free.lock(), [(0, 3 * PAGE)].into());
    }
}
