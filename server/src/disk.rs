//! The room that is left where the data directory is.

use std::path::PathBuf;

use prometheus::{IntGauge, Registry};
use proverd_scheduler::register;

/// The room below which the disk counts as full: less than one part of an upload.
const FULL_BELOW_BYTES: i64 = 8 << 20;

/// The file system of the data directory, and its two metrics.
pub struct Disk {
    path: PathBuf,
    size: IntGauge,
    available: IntGauge,
}

impl Disk {
    /// Registers the metrics of the file system that holds `path`.
    pub fn new(path: PathBuf, registry: &Registry) -> Self {
        let gauge = |name, help| register(registry, IntGauge::new(name, help));
        Self {
            path,
            size: gauge("proverd_disk_size_bytes", "The size of the data directory's file system."),
            available: gauge("proverd_disk_available_bytes", "The room that is left on it."),
        }
    }

    /// Measures the file system again. If that fails, the metrics keep their values.
    pub fn update_metrics(&self) {
        if let Some(usage) = self.measure() {
            self.size.set(usage.size_bytes);
            self.available.set(usage.available_bytes);
        }
    }

    /// Returns whether it is too full for uploads. One that reports no size never is.
    pub fn is_full(&self) -> bool {
        self.measure().is_some_and(|usage| usage.size_bytes > 0 && usage.available_bytes < FULL_BELOW_BYTES)
    }

    fn measure(&self) -> Option<Usage> {
        let found = rustix::fs::statvfs(&self.path).ok()?;
        let bytes = |blocks: u64| blocks.saturating_mul(found.f_frsize).try_into().unwrap_or(i64::MAX);
        Some(Usage { size_bytes: bytes(found.f_blocks), available_bytes: bytes(found.f_bavail) })
    }
}

struct Usage {
    size_bytes: i64,
    available_bytes: i64,
}
