//! The pool of devices, which is itself an engine. docs/devices.md describes what it promises.

mod member;
mod pinned;
pub mod placement;
mod status;
mod usage;

use std::{
    cell::Cell,
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use proverd_engine::{
    Cancel, Device, DeviceKind, Engine, EngineError, Outcome, Pending, Program, Report, Trust,
};

pub use self::{
    member::{DeviceSpec, Watchdog},
    status::{DeviceState, DeviceStatus, Observer},
};
use self::{
    member::{Member, Testimony},
    placement::{Booking, Load, Quote},
    usage::Takes,
};
use crate::{Error, Metrics, Result};

/// The index of the local CPU, which takes whatever nothing else can and is never quarantined.
const CPU: usize = 0;

/// The wait when every device that could take a program is busy.
const BUSY_PAUSE: Duration = Duration::from_millis(250);

struct Shared {
    members: Vec<Arc<Member>>,
    loads: Mutex<Vec<Load>>,
    metrics: Metrics,
    updating_metrics: Mutex<()>,
}

/// Places each program on the device that will finish it first. Clones share the devices.
#[derive(Clone)]
pub struct Pool {
    shared: Arc<Shared>,
    pin: Option<DeviceKind>,
    observer: Option<Arc<dyn Observer>>,
}

/// A program's place in a device's queue.
struct Place {
    shared: Arc<Shared>,
    device: usize,
    /// `None` for serial work on the CPU, which stands in no queue.
    booking: Option<Booking>,
    /// Who hears of it, and its number there.
    observed: Option<(Arc<dyn Observer>, usize)>,
    ran_to_its_end: bool,
}

impl Drop for Place {
    fn drop(&mut self) {
        self.shared.members[self.device].usage.lock().end(self.takes(), Instant::now());
        if let Some(booking) = self.booking {
            self.shared.loads.lock()[self.device].release(booking, self.ran_to_its_end, Instant::now());
        }
    }
}

impl Place {
    fn takes(&self) -> Takes {
        if self.booking.is_some() { Takes::Whole } else { Takes::OneThread }
    }

    fn count(&mut self, result: &Result<Outcome, EngineError>) {
        let outcome = match result {
            Ok(_) => "done",
            Err(EngineError::Cancelled(_)) => "cancelled",
            Err(EngineError::Fault(_) | EngineError::TooLarge(_)) => "fault",
            Err(EngineError::Busy) => "busy",
        };
        let (metrics, name) = (&self.shared.metrics, &self.shared.members[self.device].name);
        metrics.programs.with_label_values(&[name, outcome]).inc();
        if let Ok(outcome) = result {
            metrics.count_cycles(name, &outcome.report.ran);
        }
        if let Some((observer, run)) = &self.observed {
            observer.ended(*run, outcome);
        }
        self.ran_to_its_end = result.is_ok();
    }
}

impl Pool {
    /// The other devices get work once they have passed a self-test.
    pub fn new(
        cpu: Arc<dyn Device>,
        threads: usize,
        others: Vec<DeviceSpec>,
        watchdog: Watchdog,
        metrics: Metrics,
    ) -> Self {
        let local =
            DeviceSpec { name: "cpu-0".into(), device: cpu.clone(), trust: Trust::ALL, is_tested: true };
        let enlist = |recruit: DeviceSpec| {
            let is_tested = recruit.is_tested;
            let member = Member::new(recruit, cpu.clone(), threads, watchdog, metrics.clone());
            if !is_tested {
                member.set_aside("it has not been tested yet", true);
            }
            member
        };
        let members: Vec<_> = [local].into_iter().chain(others).map(enlist).collect();
        let loads = Mutex::new(vec![Load::new(Instant::now()); members.len()]);
        let shared = Arc::new(Shared { members, loads, metrics, updating_metrics: Mutex::default() });
        Self { shared, pin: None, observer: None }
    }

    pub fn set_draining(&self, name: &str, draining: bool) -> Result<()> {
        match self.shared.members.iter().position(|member| member.name == name) {
            None => return Err(Error::NotFound("device")),
            Some(CPU) if draining => {
                return Err(Error::WrongState("the CPU cannot be drained, since it checks every proof"));
            }
            Some(index) => self.shared.members[index].health.lock().is_draining = draining,
        }
        Ok(())
    }

    /// A quote from each device that may run the program now, and has not failed at it.
    fn quotes(&self, program: &Program, failed: &[usize]) -> Vec<Option<Quote>> {
        let falls_back = self.pinned_kind_lacks(program);
        let quotes = self.shared.members.iter().enumerate().map(|(index, member)| {
            let is_usable = self.pin.is_none_or(|kind| kind == member.device.info().kind)
                && member.supports(program)
                && member.is_ready()
                && member.trust.covers(program.needs())
                && member.has_room_for(program)
                // A verification must not wait behind a proof, whose end is only estimated.
                && !(program.is_serial() && self.pin.is_none() && member.has_a_queue());
            (is_usable && !failed.contains(&index) || falls_back && index == CPU)
                .then(|| member.quote(program))
        });
        quotes.collect()
    }

    fn book(&self, loads: &mut [Load], device: usize, program: &Program, quotes: &[Option<Quote>]) -> Place {
        let quote = quotes[device].as_ref().filter(|_| device != CPU || !program.is_serial());
        let (member, now) = (&self.shared.members[device], Instant::now());
        if let Some(quote) = quote.filter(|_| device != CPU && member.device.info().kind != DeviceKind::Cpu) {
            let changes = loads[device].mode_changes(quote);
            self.shared.metrics.reconfigurations.with_label_values(&[&member.name]).inc_by(changes.into());
        }
        let booking = quote.map(|quote| loads[device].book(quote, now));
        let observed = self
            .observer
            .as_ref()
            .map(|observer| (observer.clone(), observer.started(&member.name, program)));
        let place = Place { shared: self.shared.clone(), device, booking, observed, ran_to_its_end: false };
        member.usage.lock().start(place.takes(), now);
        place
    }

    fn place(&self, program: &Program, failed: &[usize]) -> Result<Place, EngineError> {
        let quotes = self.quotes(program, failed);
        let (mut loads, now) = (self.shared.loads.lock(), Instant::now());
        let mut seen = loads.clone();
        // Serial work shares a core at once, whatever the CPU has queued.
        if program.is_serial() {
            seen[CPU] = Load::new(now);
        }
        let Some((device, _)) = placement::earliest(&seen, &quotes, now) else {
            drop(loads);
            return Err(self.obstacles(program));
        };
        Ok(self.book(&mut loads, device, program, &quotes))
    }

    fn place_parts(&self, program: &Program) -> Option<Vec<(Program, Place)>> {
        let parts = placement::parts(program, self.shared.members.len())?;
        let (whole, quotes) =
            (self.quotes(program, &[]), parts.iter().map(|part| self.quotes(part, &[])).collect::<Vec<_>>());
        let mut loads = self.shared.loads.lock();
        let devices = placement::split(&loads, &whole, &quotes, Instant::now())?;
        let placed = parts.into_iter().zip(devices).zip(&quotes).map(|((part, device), quotes)| {
            let place = self.book(&mut loads, device, &part, quotes);
            (part, place)
        });
        Some(placed.collect())
    }

    /// If a device fails, it is quarantined and the program goes to the next best, as it does if one is busy.
    /// Pinned work with nowhere else to go gets one more try after the self-test.
    fn run(&self, program: Program, mut place: Place, cancel: &Cancel) -> Result<Outcome, EngineError> {
        let (mut failed, mut busy, mut has_waited) = (Vec::new(), Vec::new(), false);
        while place.device != CPU {
            let (member, start) = (&self.shared.members[place.device], Instant::now());
            // The queue's estimate falls as others leave it, but the time spent behind them stays spent.
            let longest = Cell::new(Duration::ZERO);
            let expected = || {
                longest.set(longest.get().max(self.shared.loads.lock()[place.device].expected()));
                longest.get()
            };
            let result = member.run_watched(&program, cancel, expected);
            place.count(&result);
            match result {
                Ok(mut outcome) => {
                    let outputs = outcome.outputs.clone();
                    outcome.report.audits.push(Arc::new(Testimony {
                        member: member.clone(),
                        program,
                        outputs,
                    }));
                    return Ok(outcome);
                }
                Err(EngineError::Fault(fault)) => {
                    member.quarantine(&fault);
                    failed.push(place.device);
                }
                Err(EngineError::Busy) => busy.push(place.device),
                Err(cancelled) => {
                    member.test_if_overdue(start.elapsed(), longest.get());
                    return Err(cancelled);
                }
            }
            drop(place);
            place = match self.place(&program, &[&failed[..], &busy].concat()) {
                Err(_) if !busy.is_empty() => {
                    busy.clear();
                    thread::sleep(BUSY_PAUSE);
                    self.place(&program, &failed)?
                }
                Err(_) if !has_waited => {
                    self.await_tests(cancel)?;
                    (failed, has_waited) = (Vec::new(), true);
                    self.place(&program, &[])?
                }
                placed => placed?,
            };
        }
        let result = self.shared.members[CPU].device.submit(program, cancel).wait();
        place.count(&result);
        result
    }

    fn start(&self, program: Program, place: Place, cancel: &Cancel) -> Pending {
        let (pool, cancel, is_serial) = (self.clone(), cancel.clone(), program.is_serial());
        let run = move || pool.run(program, place, &cancel);
        if is_serial { Pending::new(run) } else { Pending::spawn(run) }
    }

    fn place_and_start(&self, program: Program, cancel: &Cancel) -> Pending {
        let Some(parts) = self.place_parts(&program) else {
            return match self.place(&program, &[]) {
                Ok(place) => self.start(program, place, cancel),
                Err(error) => Pending::new(|| Err(error)),
            };
        };
        let parts: Vec<_> = parts.into_iter().map(|(part, place)| self.start(part, place, cancel)).collect();
        Pending::new(move || {
            let (mut sums, mut report) = (Vec::new(), Report::default());
            for part in parts {
                let outcome = part.wait()?;
                sums.extend(outcome.outputs);
                report.merge(outcome.report);
            }
            Ok(Outcome { outputs: vec![program.join_msm_parts(&sums)], report })
        })
    }
}

impl Engine for Pool {
    fn submit(&self, program: Program, cancel: &Cancel) -> Pending {
        if !self.awaits_tests() && !self.needs_stages(&program) {
            return self.place_and_start(program, cancel);
        }
        let (pool, cancel) = (self.clone(), cancel.clone());
        Pending::spawn(move || pool.run_pinned(program, &cancel))
    }
}
