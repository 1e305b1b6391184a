//! The freed mappings that are kept for the next proof.
//!
//! The system clears each fresh page, mostly while a proof is still on one core. A freed block has just been wiped,
//! so it is as good as a fresh one.

use super::mapping::{HUGE_PAGE, Mapping};

/// The most memory that is kept. A proof of 2^18 constraints needs 40 MiB of it.
const MAX_BYTES: usize = 48 << 20;

/// Mappings that wait to be used again, oldest first. It never allocates, since it is a part of the allocator.
pub(super) struct Spares([Option<Mapping>; MAX_BYTES / HUGE_PAGE]);

impl Spares {
    /// An empty list.
    pub const fn new() -> Self {
        Self([const { None }; _])
    }

    /// Takes a mapping for a block of `size` bytes.
    ///
    /// If there is none, the caller will map one. As much is then unmapped here, so that spares never raise the
    /// process's peak.
    pub fn take(&mut self, size: usize) -> Option<Mapping> {
        let len = Mapping::len_for(size);
        let newest_fit =
            self.0.iter().rposition(|spare| spare.as_ref().is_some_and(|spare| spare.len() == len));
        if let Some(index) = newest_fit {
            return self.remove(index);
        }
        self.shrink_to(self.bytes().saturating_sub(len));
        None
    }

    /// Keeps a mapping, in place of the oldest ones if need be. One that is too large is given back.
    pub fn keep(&mut self, mapping: Mapping) -> Option<Mapping> {
        let Some(room_for_others) = MAX_BYTES.checked_sub(mapping.len()) else { return Some(mapping) };
        self.shrink_to(room_for_others);
        mapping.make_reclaimable();
        // Every mapping has at least one huge page, so a place is free.
        let count = self.0.iter().flatten().count();
        self.0[count] = Some(mapping);
        None
    }

    fn bytes(&self) -> usize {
        self.0.iter().flatten().map(Mapping::len).sum()
    }

    fn shrink_to(&mut self, bytes: usize) {
        while self.bytes() > bytes {
            self.remove(0);
        }
    }

    fn remove(&mut self, index: usize) -> Option<Mapping> {
        let removed = self.0[index].take();
        self.0[index..].rotate_left(1);
        removed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spares_of(huge_pages: &[usize]) -> Spares {
        let mut spares = Spares::new();
        for pages in huge_pages {
            spares.keep(Mapping::new(pages * HUGE_PAGE).unwrap());
        }
        spares
    }

    fn huge_pages(spares: &Spares) -> Vec<usize> {
        spares.0.iter().flatten().map(|spare| spare.len() / HUGE_PAGE).collect()
    }

    #[test]
    fn a_mapping_serves_any_size_that_needs_as_many_pages() {
        let mut spares = spares_of(&[1, 4, 2]);
        assert_eq!(spares.take(3 * HUGE_PAGE + 1).unwrap().len(), 4 * HUGE_PAGE);
        assert_eq!(huge_pages(&spares), [1, 2]);
    }

    #[test]
    fn a_miss_frees_as_much_as_will_be_mapped() {
        let mut spares = spares_of(&[1, 2, 4]);
        assert!(spares.take(3 * HUGE_PAGE).is_none());
        assert_eq!(huge_pages(&spares), [4]);
        assert!(spares.take(100 * HUGE_PAGE).is_none());
        assert_eq!(huge_pages(&spares), [0; 0]);
    }

    #[test]
    fn the_oldest_make_room_and_the_limit_holds() {
        assert_eq!(huge_pages(&spares_of(&[10, 3, 9, 8])), [3, 9, 8]);
        assert_eq!(huge_pages(&spares_of(&[3, 25])), [3]);
        assert_eq!(huge_pages(&spares_of(&[1; 30])), [1; 24]);
    }
}
