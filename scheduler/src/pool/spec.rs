//! What a pool is made from: its devices, and the limits of its watchdog.

use std::{sync::Arc, time::Duration};

use proverd_engine::{Device, Trust};

use crate::ids::DeviceName;

/// When a device counts as hung, and how soon one that has failed is tested again.
#[derive(Clone, Copy, Debug)]
pub struct Watchdog {
    /// The least time that a program gets.
    pub timeout: Duration,
    /// The wait between a quarantine and the first self-test. It doubles with each failure.
    pub retest_delay: Duration,
}

impl Default for Watchdog {
    fn default() -> Self {
        Self { timeout: Duration::from_secs(30), retest_delay: Duration::from_secs(1) }
    }
}

/// A device that is to join a pool.
pub struct DeviceSpec {
    /// Its name, which is unique in the pool.
    pub name: DeviceName,
    /// The device itself.
    pub device: Arc<dyn Device>,
    /// What it is allowed.
    pub trust: Trust,
    /// Whether it has been tested already, which spares it the first self-test.
    pub is_tested: bool,
}
