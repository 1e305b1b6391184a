//! A global allocator that wipes what it frees, and puts large blocks on huge pages.
//!
//! A witness passes through buffers that belong to the HTTP/2 stack, the cipher and the kernels.
//! Wiping every freed block is the only way to reach them all.
//!
//! An MSM reads its bases in random order, and on 4 KiB pages almost every read misses the TLB.
//! Mapping large blocks directly also returns them to the system when freed, so that the process's
//! size follows what admission has counted.
#![allow(unsafe_code)]

use std::{
    alloc::{GlobalAlloc, Layout, System},
    ptr,
};

use rustix::mm::{MapFlags, ProtFlags, mmap_anonymous, munmap};

/// The size of a huge page. A block of at least this size gets a mapping of its own.
const HUGE_PAGE: usize = 2 << 20;
/// A mapping's length is rounded up to this multiple of the base page size of every supported system.
const MAPPING_ALIGNMENT: usize = 64 << 10;

/// The wiping allocator, for a binary to name as its `#[global_allocator]`.
pub struct Allocator;

/// The length of the block's own mapping, if it gets one.
fn mapped_len(layout: Layout) -> Option<usize> {
    let is_mapped = layout.size() >= HUGE_PAGE && layout.align() <= HUGE_PAGE;
    is_mapped.then(|| layout.size().next_multiple_of(MAPPING_ALIGNMENT))
}

/// `len` bytes of zeros that start on a huge page, or null.
fn map(len: usize) -> *mut u8 {
    let access = ProtFlags::READ | ProtFlags::WRITE;
    // SAFETY: with no address given, the mapping replaces nothing.
    let Ok(start) = (unsafe { mmap_anonymous(ptr::null_mut(), len + HUGE_PAGE, access, MapFlags::PRIVATE) })
    else {
        return ptr::null_mut();
    };
    let lead = start.addr().next_multiple_of(HUGE_PAGE) - start.addr();
    // SAFETY: the lead and the tail are whole pages of the new mapping, outside the block. If a call
    // fails, some address space is lost or the pages stay small.
    unsafe {
        let block = start.byte_add(lead);
        if lead > 0 {
            let _ = munmap(start, lead);
        }
        let _ = munmap(block.byte_add(len), HUGE_PAGE - lead);
        #[cfg(target_os = "linux")]
        let _ = rustix::mm::madvise(block, len, rustix::mm::Advice::LinuxHugepage);
        block.cast()
    }
}

// SAFETY: a block comes from `System` or from a mapping of its own, with at least its layout's size
// and alignment. The layout alone decides which, so it is returned where it came from. The default
// `realloc` copies and frees, and so wipes too.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        match mapped_len(layout) {
            Some(len) => map(len),
            // SAFETY: the caller's layout is passed on unchanged.
            None => unsafe { System.alloc(layout) },
        }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        match mapped_len(layout) {
            Some(len) => map(len),
            // SAFETY: the caller's layout is passed on unchanged.
            None => unsafe { System.alloc_zeroed(layout) },
        }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller owns `layout.size()` bytes at `block`, and never uses them again.
        unsafe {
            block.write_bytes(0, layout.size());
            // Without this, the optimiser may drop a write to memory that is about to be freed.
            zeroize::optimization_barrier(std::slice::from_raw_parts(block, layout.size()));
            match mapped_len(layout) {
                Some(len) => _ = munmap(block.cast(), len),
                None => System.dealloc(block, layout),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_are_aligned_whole_and_keep_their_bytes_across_the_threshold() {
        for size in [HUGE_PAGE - 1, HUGE_PAGE, 3 * HUGE_PAGE + 5] {
            let small = Layout::from_size_align(100, 64).unwrap();
            // SAFETY: each block is used within its size, and freed once with its layout.
            unsafe {
                let block = Allocator.alloc_zeroed(small);
                block.add(99).write(7);
                let block = Allocator.realloc(block, small, size);
                block.add(size - 1).write(9);
                assert_eq!((block.addr() % 64, block.read(), block.add(99).read()), (0, 0, 7));
                Allocator.dealloc(block, Layout::from_size_align(size, 64).unwrap());
            }
        }
    }
}
