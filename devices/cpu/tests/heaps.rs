//! The limit on glibc's heaps. It holds for a whole process, so this test is a program of its own.
#![cfg(target_env = "gnu")]

use std::{collections::HashSet, sync::Barrier, thread};

use proverd_cpu::Allocator;

/// glibc starts each heap but the first at a multiple of this.
const HEAP_ALIGNMENT: usize = 64 << 20;

#[test]
fn many_threads_share_one_heap_for_each_core() {
    Allocator::limit_heaps();
    let cores = thread::available_parallelism().unwrap().get();
    let threads = 8 * cores;

    // A thread that has ended leaves its heap to the next, so all stay until each has allocated.
    let all_have_allocated = Barrier::new(threads);
    let find_heap = || {
        let block = std::hint::black_box(vec![1u8; 4096]);
        all_have_allocated.wait();
        block.as_ptr().addr() / HEAP_ALIGNMENT
    };
    let heaps: HashSet<usize> = thread::scope(|scope| {
        let started: Vec<_> = (0..threads).map(|_| scope.spawn(find_heap)).collect();
        started.into_iter().map(|thread| thread.join().unwrap()).collect()
    });

    // The first heap may lie across a boundary, and the test's own thread had a heap before the limit.
    assert!(heaps.len() <= cores + 2, "{} heaps on {cores} cores", heaps.len());
}
