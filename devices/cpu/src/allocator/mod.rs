//! A global allocator that wipes what it frees, and puts large blocks on huge pages.
//!
//! A witness passes through buffers that belong to the HTTP/2 stack, the cipher and the kernels.
//! Wiping every freed block is the only way to reach them all.
//!
//! An MSM reads its bases in random order, and on 4 KiB pages almost every read misses the TLB.
//! Mapping large blocks directly also returns them to the system when freed, but for a few [`spares`],
//! so that the process's size follows what admission has counted.
#![allow(unsafe_code)]

mod mapping;
mod spares;

use std::{
    alloc::{GlobalAlloc, Layout, System},
    ptr,
    sync::{Mutex, MutexGuard, PoisonError},
};

use self::{
    mapping::{HUGE_PAGE, Mapping},
    spares::Spares,
};

/// The wiping allocator, for a binary to name as its `#[global_allocator]`.
pub struct Allocator;

impl Allocator {
    /// Has the threads share one heap of small blocks for each core. Call it before any thread starts.
    ///
    /// glibc's default is eight for each of the host's cores, whatever the cgroup allows. As work moves between
    /// threads, every heap grows to the peak of that work.
    pub fn limit_heaps() {
        #[cfg(target_env = "gnu")]
        // glibc has read this variable already, and an operator's own limit stands.
        if std::env::var_os("MALLOC_ARENA_MAX").is_none() {
            let cores = std::thread::available_parallelism().map_or(1, usize::from);
            // SAFETY: the call only stores the number.
            unsafe { libc::mallopt(libc::M_ARENA_MAX, cores as libc::c_int) };
        }
    }

    /// Returns the freed small blocks to the system. It takes some milliseconds.
    ///
    /// glibc keeps them for the threads that freed them, so without this each group of threads holds its own peak.
    pub fn trim() {
        #[cfg(target_env = "gnu")]
        // SAFETY: any thread may call it at any time.
        unsafe {
            libc::malloc_trim(0);
        }
    }
}

fn spares() -> MutexGuard<'static, Spares> {
    // Unlike parking_lot's, this lock never allocates.
    static SPARES: Mutex<Spares> = Mutex::new(Spares::new());
    SPARES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Whether the block gets a mapping of its own.
fn is_mapped(layout: Layout) -> bool {
    layout.size() >= HUGE_PAGE && layout.align() <= HUGE_PAGE
}

/// `size` bytes of zeros that start on a huge page, or null.
fn mapped_block(size: usize) -> *mut u8 {
    let spare = spares().take(size);
    spare.or_else(|| Mapping::new(size)).map_or(ptr::null_mut(), Mapping::into_block)
}

// SAFETY: a block comes from `System` or from a mapping of its own, with at least its layout's size
// and alignment. The layout alone decides which, so it is returned where it came from. The default
// `realloc` copies and frees, and so wipes too.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if is_mapped(layout) {
            return mapped_block(layout.size());
        }
        // SAFETY: the caller's layout is passed on unchanged.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        if is_mapped(layout) {
            return mapped_block(layout.size());
        }
        // SAFETY: the caller's layout is passed on unchanged.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller owns `layout.size()` bytes at `block`, and never uses them again. The rest of a
        // mapping was never written, so the wipe leaves it all zeros.
        unsafe {
            block.write_bytes(0, layout.size());
            // Without this, the optimiser may drop a write to memory that is about to be freed.
            zeroize::optimization_barrier(std::slice::from_raw_parts(block, layout.size()));
            if is_mapped(layout) {
                let too_large = spares().keep(Mapping::from_block(block, layout.size()));
                // Unmapping a key takes milliseconds, so it waits until the lock is free.
                drop(too_large);
            } else {
                System.dealloc(block, layout);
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

    #[test]
    fn a_block_that_is_used_again_holds_only_zeros() {
        for size in [5 * HUGE_PAGE, 5 * HUGE_PAGE - 7, 4 * HUGE_PAGE + 1, 5 * HUGE_PAGE] {
            let layout = Layout::from_size_align(size, 8).unwrap();
            // SAFETY: each block is used within its size, and freed once with its layout.
            unsafe {
                let block = Allocator.alloc_zeroed(layout);
                assert!(std::slice::from_raw_parts(block, size).iter().all(|&byte| byte == 0));
                block.write_bytes(0xa5, size);
                Allocator.dealloc(block, layout);
            }
        }
    }
}
