//! Memory that comes straight from the system, on huge pages.

use std::ptr::{self, NonNull};

use rustix::mm::{Advice, MapFlags, ProtFlags, madvise, mmap_anonymous, munmap};

/// The size of a huge page.
pub(super) const HUGE_PAGE: usize = 2 << 20;
/// A multiple of the base page size of every supported system.
const BASE_PAGES: usize = 64 << 10;

/// A range of whole huge pages that holds only zeros, and that nothing else refers to. Dropping it unmaps it.
pub(super) struct Mapping {
    start: NonNull<u8>,
    len: usize,
}

// SAFETY: nothing else refers to the range.
unsafe impl Send for Mapping {}

impl Mapping {
    /// The length of the mapping for a block of `size` bytes.
    pub fn len_for(size: usize) -> usize {
        size.next_multiple_of(HUGE_PAGE)
    }

    /// Maps room for `size` bytes, unless the system refuses.
    pub fn new(size: usize) -> Option<Self> {
        let len = Self::len_for(size);
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: with no address given, the mapping replaces nothing.
        let padded =
            unsafe { mmap_anonymous(ptr::null_mut(), len + HUGE_PAGE, access, MapFlags::PRIVATE) }.ok()?;
        let lead = padded.addr().next_multiple_of(HUGE_PAGE) - padded.addr();
        // SAFETY: the lead and the tail are whole pages of the new mapping, outside the range that is kept. If a
        // call fails, some address space is lost or the pages stay small.
        let start = unsafe {
            let start = padded.byte_add(lead);
            if lead > 0 {
                let _ = munmap(padded, lead);
            }
            let _ = munmap(start.byte_add(len), HUGE_PAGE - lead);
            // A last huge page that the block only partly fills would waste the rest.
            #[cfg(target_os = "linux")]
            let _ = madvise(start, size.next_multiple_of(BASE_PAGES), Advice::LinuxHugepage);
            start
        };
        Some(Self { start: NonNull::new(start.cast())?, len })
    }

    /// Takes back a block of `size` bytes.
    ///
    /// # Safety
    ///
    /// `block` must come from [`Self::into_block`] of a mapping for that size, hold only zeros again, and never be
    /// used after this.
    pub unsafe fn from_block(block: *mut u8, size: usize) -> Self {
        // SAFETY: no mapping starts at null.
        Self { start: unsafe { NonNull::new_unchecked(block) }, len: Self::len_for(size) }
    }

    /// Hands the memory over to a user.
    pub fn into_block(self) -> *mut u8 {
        std::mem::ManuallyDrop::new(self).start.as_ptr()
    }

    /// The length in bytes.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Lets the system take the pages if it runs short of memory before they are written again.
    pub fn make_reclaimable(&self) {
        // SAFETY: a page that the system takes reads as zeros, as it did before.
        #[cfg(target_os = "linux")]
        let _ = unsafe { madvise(self.start.as_ptr().cast(), self.len, Advice::LinuxFree) };
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: nothing else refers to the range. If the call fails, its memory is lost.
        let _ = unsafe { munmap(self.start.as_ptr().cast(), self.len) };
    }
}
