//! The room that is left where the data directory is.

use std::path::PathBuf;

use prometheus::{IntGauge, Registry};
use proverd_scheduler::register;

/// Less than one part of an upload.
const FULL_BELOW: i64 = 8 << 20;

pub struct Disk {
    path: PathBuf,
    size: IntGauge,
    available: IntGauge,
}

impl Disk {
    pub fn new(path: PathBuf, registry: &Registry) -> Self {
        let gauge = |name, help| register(registry, IntGauge::new(name, help));
        Self {
            path,
            size: gauge("proverd_disk_size_bytes", "The size of the data directory's file system."),
            available: gauge("proverd_disk_available_bytes", "The room that is left on it."),
        }
    }

    /// Updates the metrics, and returns whether it is full.
    pub fn measure(&self) -> bool {
        let Ok(found) = rustix::fs::statvfs(&self.path) else { return false };
        let bytes = |blocks: u64| blocks.saturating_mul(found.f_frsize).try_into().unwrap_or(i64::MAX);
        self.size.set(bytes(found.f_blocks));
        self.available.set(bytes(found.f_bavail));
        found.f_blocks > 0 && bytes(found.f_bavail) < FULL_BELOW
    }
}
