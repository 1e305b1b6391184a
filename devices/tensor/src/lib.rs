//! The tensor worker as a local device. The worker itself is the Python package beside this crate.
//!
//! This crate is a part of `proverd`; its Rust interface is not stable.
#![doc(hidden)]

mod child;
mod install;

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

pub use install::{InstallError, Installation};
use parking_lot::RwLock;
use proverd_engine::{
    Cancel, Curve, Data, Device, DeviceInfo, DeviceKind, Engine, EngineError, Link, Operator, Pending,
    Program,
};

use self::child::Child;

/// The device that runs programs on a worker of its own. It has no operators until [`Device::reopen`] has
/// started the worker.
pub struct Tensor {
    installation: Installation,
    child: RwLock<Option<Arc<Child>>>,
    /// Whether a program has succeeded since it was last opened.
    has_worked: Arc<AtomicBool>,
}

impl Tensor {
    /// Makes the device, and does not start its worker.
    pub fn new(installation: Installation) -> Self {
        Self { installation, child: RwLock::default(), has_worked: Arc::default() }
    }

    fn child(&self) -> Option<Arc<Child>> {
        self.child.read().clone()
    }
}

impl Engine for Tensor {
    fn submit(&self, program: Program, cancel: &Cancel) -> Pending {
        let Some(child) = self.child() else {
            return Pending::new(|| Err(EngineError::Fault("its worker has not started".into())));
        };
        let pending = child.remote.submit(program, cancel);
        let has_worked = self.has_worked.clone();
        Pending::new(move || {
            let outcome = pending.wait()?;
            has_worked.store(true, Ordering::Relaxed);
            Ok(outcome)
        })
    }
}

impl Device for Tensor {
    fn info(&self) -> DeviceInfo {
        match self.child() {
            Some(child) => child.remote.info(),
            None => {
                DeviceInfo { kind: DeviceKind::Tensor, description: String::new(), memory_bytes: Some(0) }
            }
        }
    }

    fn supports(&self, curve: Curve, operator: Operator) -> bool {
        self.child().is_some_and(|child| child.remote.supports(curve, operator))
    }

    fn cost(&self, program: &Program) -> Duration {
        self.child().map_or(Duration::ZERO, |child| child.remote.cost(program))
    }

    fn link(&self) -> Link {
        self.child().map_or(Link::NONE, |child| child.remote.link())
    }

    fn holds(&self, input: &Data) -> bool {
        self.child().is_some_and(|child| child.remote.holds(input))
    }

    fn absence(&self) -> Option<String> {
        self.child()?.remote.absence()
    }

    /// Starts a worker, in place of any earlier one. A worker that answers is kept once, since it may only
    /// have been slow to compile a kernel.
    fn reopen(&self) -> Result<(), EngineError> {
        if let Some(old) = self.child() {
            if self.has_worked.swap(false, Ordering::Relaxed) && old.remote.reopen().is_ok() {
                return Ok(());
            }
            // Only one process can have the chips. Its description stays, so that pinned work waits for the
            // next.
            old.stop();
        }
        let child = Child::start(&self.installation)
            .map_err(|cause| EngineError::Fault(format!("the tensor worker did not start: {cause}")))?;
        child.remote.reopen()?;
        *self.child.write() = Some(Arc::new(child));
        Ok(())
    }
}
