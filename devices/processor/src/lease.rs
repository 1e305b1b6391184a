//! Which programs have the use of the device.
//!
//! Lone MSMs over one vector of scalars form a group, as those of a proof over its witness do. Any other program is a
//! group by itself. A group has one lease, which lasts until its last program has ended. So the scalars are sent once,
//! and are gone before another group runs.

use std::{
    convert::Infallible,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;
use proverd_engine::{Cancel, Data, EngineError};

use crate::{
    driver::{DeviceId, Driver, SortedScalars},
    owned_mutex::{OwnedGuard, OwnedMutex},
};

/// The faults that a processor has had.
#[derive(Clone, Default)]
pub struct Faults {
    pub count: u64,
    pub last_cause: String,
}

/// The sole use of a processor.
pub struct Lease {
    /// It holds `None` until the first program, and after a fault.
    pub driver: OwnedGuard<Option<Driver>>,
    /// The scalars that the group shares, or `None` for a program that is no lone MSM.
    pub scalars: Option<SortedScalars>,
    pub faults: Arc<Mutex<Faults>>,
}

impl Lease {
    /// Keeps a driver that has run something, unless that ended in a fault. Then the next program opens the board again.
    pub fn keep_unless_faulty<T>(&mut self, driver: Driver, result: &Result<T, EngineError>) {
        if let Err(EngineError::Fault(cause)) = result {
            let mut faults = self.faults.lock();
            faults.count += 1;
            faults.last_cause = cause.clone();
        } else {
            *self.driver = Some(driver);
        }
    }

    /// Takes the group's scalars off the device, if they are there.
    fn release_scalars(&mut self) -> Result<(), EngineError> {
        let Some(mut driver) = self.driver.take() else { return Ok(()) };
        let released = driver.release_scalars();
        self.keep_unless_faulty(driver, &released);
        released
    }
}

impl Drop for Lease {
    /// A group's last program may never get to leave it, as when its thread cannot be started.
    fn drop(&mut self) {
        let _ = self.release_scalars();
    }
}

/// A program's place in a group. The programs pass the lease among themselves, and the first of them acquires it.
#[derive(Default)]
pub struct ProgramGroup(Arc<OwnedMutex<Option<Lease>>>);

/// The group that is under way for some scalars on one device. It is attached to the scalars.
#[derive(Default)]
struct OpenGroup(Mutex<Weak<OwnedMutex<Option<Lease>>>>);

impl ProgramGroup {
    /// Joins the MSMs over these scalars that the device has not finished, or starts a group if there are none.
    pub fn sharing(scalars: &Data, device: DeviceId) -> Self {
        let Ok(open) = scalars.attachment(device.number(), || Ok::<_, Infallible>(OpenGroup::default()));
        let mut open = open.0.lock();
        let lease = open.upgrade().unwrap_or_default();
        *open = Arc::downgrade(&lease);
        Self(lease)
    }

    /// Waits for the group's lease, which is `None` until one of its programs has acquired it.
    pub fn lock_lease(&self, cancel: &Cancel) -> Result<OwnedGuard<Option<Lease>>, EngineError> {
        self.0.lock(cancel)
    }

    /// Leaves the group. The last to leave ends the lease, and learns whether the scalars could be erased.
    pub fn leave(self) -> Result<(), EngineError> {
        match Arc::into_inner(self.0).and_then(OwnedMutex::into_inner) {
            Some(mut lease) => lease.release_scalars(),
            None => Ok(()),
        }
    }
}
