//! Gives freed memory back to the system before the process outgrows its budget.

use std::{fs, time::Duration};

use proverd_cpu::Allocator;
use rustix::param::page_size;
use tokio::{task::spawn_blocking, time::sleep};

const INTERVAL: Duration = Duration::from_millis(500);

/// Trims the heap whenever the process takes over half of its budget. Below that, freed memory is kept, since
/// using it again is quicker than asking for more. It never returns.
pub async fn keep_within(memory_budget: u64) {
    loop {
        sleep(INTERVAL).await;
        if resident_bytes().is_some_and(|bytes| bytes > memory_budget / 2) {
            let _ = spawn_blocking(Allocator::trim).await;
        }
    }
}

fn resident_bytes() -> Option<u64> {
    let sizes = fs::read_to_string("/proc/self/statm").ok()?;
    let pages: u64 = sizes.split(' ').nth(1)?.parse().ok()?;
    Some(pages * page_size() as u64)
}
