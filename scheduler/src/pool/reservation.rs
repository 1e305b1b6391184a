//! A program's place on a device, from when it is placed until it has ended.

use std::{sync::Arc, time::Instant};

use parking_lot::Mutex;
use proverd_engine::{EngineError, Outcome, Program};

use super::{
    member::Member,
    placement::{Booking, Load},
    usage::Takes,
};
use crate::{
    ids::DeviceName,
    metrics::{Metrics, ProgramEnd},
};

/// What the clones of a pool and its reservations share.
pub(super) struct Shared {
    pub members: Vec<Arc<Member>>,
    /// The load of each member, in the same order.
    pub loads: Mutex<Vec<Load>>,
    pub metrics: Metrics,
    /// It is held while the devices' metrics are set, since two scrapes would add the same busy time twice.
    pub updating_metrics: Mutex<()>,
}

/// Hears of each try at a program.
pub trait Observer: Send + Sync {
    /// Notes that a program has been placed on a device, and returns a number by which to end it.
    fn started(&self, device: &DeviceName, program: &Program) -> usize;

    /// Notes how a try has ended.
    fn ended(&self, run: usize, outcome: ProgramEnd);
}

/// A program's place in a device's queue. Dropping it gives the place up, which takes the lock of the loads.
pub(super) struct Reservation {
    pub shared: Arc<Shared>,
    /// The device's index among the members.
    pub device: usize,
    /// `None` for serial work on the CPU, which stands in no queue.
    pub booking: Option<Booking>,
    /// Who hears of the program, and its number there.
    pub observed: Option<(Arc<dyn Observer>, usize)>,
    pub ran_to_its_end: bool,
}

impl Reservation {
    /// How much of the device the program takes.
    pub fn takes(&self) -> Takes {
        if self.booking.is_some() { Takes::Whole } else { Takes::OneThread }
    }

    /// Tells the metrics and the observer how the try ended.
    pub fn record(&mut self, result: &Result<Outcome, EngineError>) {
        let end = ProgramEnd::of(result);
        let metrics = &self.shared.metrics;
        let name = &self.shared.members[self.device].name;
        metrics.programs.with_label_values(&[name.as_str(), end.name()]).inc();
        if let Ok(outcome) = result {
            metrics.count_cycles(name, &outcome.report.ran);
        }
        if let Some((observer, run)) = &self.observed {
            observer.ended(*run, end);
        }
        self.ran_to_its_end = result.is_ok();
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.shared.members[self.device].usage.lock().end(self.takes(), Instant::now());
        if let Some(booking) = self.booking {
            self.shared.loads.lock()[self.device].release(booking, self.ran_to_its_end, Instant::now());
        }
    }
}
