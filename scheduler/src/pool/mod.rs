//! The pool of devices, which is itself an engine. docs/devices.md describes what it promises.

mod audit;
mod member;
mod pinned;
pub mod placement;
mod reservation;
mod spec;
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

use self::{
    audit::DeviceResult,
    member::{FirstTest, Member},
    pinned::PinnedDevices,
    placement::{Load, Quote},
    reservation::{Reservation, Shared},
};
pub use self::{
    reservation::Observer,
    spec::{DeviceSpec, Watchdog},
    status::{DeviceState, DeviceStatus},
};
use crate::{
    error::{Error, Result},
    ids::DeviceName,
    metrics::Metrics,
};

/// The index of the local CPU, which takes whatever nothing else can and is never quarantined.
const CPU: usize = 0;

/// The wait when every device that could take a program is busy.
const BUSY_PAUSE: Duration = Duration::from_millis(250);
const ABSENCE_POLL: Duration = Duration::from_secs(1);

/// An engine that places each program on the device that will finish it first. Clones share the devices.
#[derive(Clone)]
pub struct Pool {
    shared: Arc<Shared>,
    pin: Option<DeviceKind>,
    observer: Option<Arc<dyn Observer>>,
}

impl Pool {
    /// Makes a pool of the local CPU and other devices. The others get work once they have passed a
    /// self-test.
    pub fn new(
        cpu: Arc<dyn Device>,
        threads: usize,
        others: Vec<DeviceSpec>,
        watchdog: Watchdog,
        metrics: Metrics,
    ) -> Self {
        let local =
            DeviceSpec { name: "cpu-0".into(), device: cpu.clone(), trust: Trust::ALL, is_tested: true };
        let mut members = Vec::new();
        for spec in [local].into_iter().chain(others) {
            let is_tested = spec.is_tested;
            let member = Member::new(spec, cpu.clone(), threads, watchdog, metrics.clone());
            if !is_tested {
                member.set_aside("it has not been tested yet", FirstTest::AtOnce);
            }
            members.push(member);
        }
        let loads = Mutex::new(vec![Load::new(Instant::now()); members.len()]);
        let shared = Arc::new(Shared { members, loads, metrics, updating_metrics: Mutex::default() });
        Self { shared, pin: None, observer: None }
    }

    /// The same pool, using only this kind of device for what that kind supports.
    pub fn pinned(&self, pin: Option<DeviceKind>) -> Result<Self> {
        self.check_pin(pin)?;
        Ok(Self { pin, ..self.clone() })
    }

    /// Checks that there is a device of the pinned kind that is not draining. One that is quarantined counts,
    /// since it may be back soon.
    pub fn check_pin(&self, pin: Option<DeviceKind>) -> Result<()> {
        let devices = PinnedDevices { pool: &self.shared.members, kind: pin };
        match pin {
            Some(kind) if devices.are_all_draining() => Err(Error::NoSuchDevice(kind)),
            _ => Ok(()),
        }
    }

    /// The same pool, telling `observer` where each program runs.
    pub fn observed_by(self, observer: Arc<dyn Observer>) -> Self {
        Self { observer: Some(observer), ..self }
    }

    /// The status of each device, with the local CPU first.
    pub fn devices(&self) -> Vec<DeviceStatus> {
        self.shared.members.iter().map(|member| DeviceStatus::of(member)).collect()
    }

    /// The kind of each device that has been seen, and whether it is ready.
    pub fn kinds(&self) -> Vec<(DeviceKind, bool)> {
        let seen = self.shared.members.iter().filter(|member| member.has_been_seen());
        seen.map(|member| (member.device.info().kind, member.is_ready())).collect()
    }

    /// Sets the devices' metrics. It comes before each scrape, so that a program of minutes shows before it
    /// ends.
    pub fn update_metrics(&self) {
        let _one_at_a_time = self.shared.updating_metrics.lock();
        for device in self.devices() {
            device.set_metrics(&self.shared.metrics);
        }
    }

    /// Sets aside the devices that stop answering while they are idle. It never returns.
    pub async fn watch_for_absences(&self) {
        loop {
            tokio::time::sleep(ABSENCE_POLL).await;
            self.shared.members.iter().for_each(Member::set_aside_if_absent);
        }
    }

    /// Keeps new work from a device, or lets it have work again.
    pub fn set_draining(&self, name: &DeviceName, draining: bool) -> Result<()> {
        let members = &self.shared.members;
        let index =
            members.iter().position(|member| member.name == *name).ok_or(Error::NotFound("device"))?;
        if index == CPU && draining {
            return Err(Error::WrongState("the CPU cannot be drained, since it checks every proof"));
        }
        members[index].health.lock().is_draining = draining;
        Ok(())
    }

    fn pinned_devices(&self) -> PinnedDevices<'_> {
        PinnedDevices { pool: &self.shared.members, kind: self.pin }
    }

    /// Whether the device may take the program at the moment.
    fn may_take(&self, member: &Member, program: &Program) -> bool {
        self.pin.is_none_or(|kind| kind == member.device.info().kind)
            && member.supports(program)
            && member.is_ready()
            && member.trust.covers(program.needs())
            && member.has_room_for(program)
            // A verification must not wait behind a proof, whose end is only estimated.
            && !(program.is_serial() && self.pin.is_none() && member.has_a_queue())
    }

    /// A quote from each device that may take the program and is not `excluded`, and `None` for the others.
    fn quotes(&self, program: &Program, excluded: &[usize]) -> Vec<Option<Quote>> {
        let falls_back = self.pinned_devices().cannot_run(program);
        let quotes = self.shared.members.iter().enumerate().map(|(index, member)| {
            let is_usable = self.may_take(member, program) && !excluded.contains(&index);
            let is_fallback = falls_back && index == CPU;
            (is_usable || is_fallback).then(|| member.quote(program))
        });
        quotes.collect()
    }

    /// Puts the program in the queue of the device that has been chosen for it.
    fn reserve(
        &self,
        loads: &mut [Load],
        device: usize,
        program: &Program,
        quotes: &[Option<Quote>],
    ) -> Reservation {
        let member = &self.shared.members[device];
        let now = Instant::now();
        let stands_in_queue = device != CPU || !program.is_serial();
        let mut booking = None;
        if stands_in_queue && let Some(quote) = &quotes[device] {
            if device != CPU && member.device.info().kind != DeviceKind::Cpu {
                let changes = loads[device].mode_changes(quote);
                self.shared
                    .metrics
                    .reconfigurations
                    .with_label_values(&[&member.name])
                    .inc_by(changes.into());
            }
            booking = Some(loads[device].book(quote, now));
        }
        let mut observed = None;
        if let Some(observer) = &self.observer {
            let run = observer.started(&member.name, program);
            observed = Some((observer.clone(), run));
        }
        let reservation =
            Reservation { shared: self.shared.clone(), device, booking, observed, ran_to_its_end: false };
        member.usage.lock().start(reservation.takes(), now);
        reservation
    }

    /// Reserves the device that would finish the program first, of those that are not `excluded`.
    fn place(&self, program: &Program, excluded: &[usize]) -> Result<Reservation, EngineError> {
        let quotes = self.quotes(program, excluded);
        let mut loads = self.shared.loads.lock();
        let now = Instant::now();
        let mut seen = loads.clone();
        // Serial work shares a core at once, whatever the CPU has queued.
        if program.is_serial() {
            seen[CPU] = Load::new(now);
        }
        let Some((device, _)) = placement::earliest(&seen, &quotes, now) else {
            drop(loads);
            return Err(self.pinned_devices().refusal(program));
        };
        Ok(self.reserve(&mut loads, device, program, &quotes))
    }

    /// Cuts a large MSM into parts and places each. `None` if the program is better run whole.
    fn place_parts(&self, program: &Program) -> Option<Vec<(Program, Reservation)>> {
        let parts = placement::parts(program, self.shared.members.len())?;
        let whole_quotes = self.quotes(program, &[]);
        let part_quotes: Vec<_> = parts.iter().map(|part| self.quotes(part, &[])).collect();
        let mut loads = self.shared.loads.lock();
        let devices = placement::split(&loads, &whole_quotes, &part_quotes, Instant::now())?;
        let mut placed = Vec::new();
        for (index, part) in parts.into_iter().enumerate() {
            let reservation = self.reserve(&mut loads, devices[index], &part, &part_quotes[index]);
            placed.push((part, reservation));
        }
        Some(placed)
    }

    /// Runs a program that has been placed, and blocks until it has ended.
    ///
    /// If a device fails, it is quarantined and the program goes to the next best, as it does if one is busy.
    /// Pinned work with nowhere else to go gets one more try after the self-test.
    fn run(
        &self,
        program: Program,
        mut reservation: Reservation,
        cancel: &Cancel,
    ) -> Result<Outcome, EngineError> {
        let mut failed = Vec::new();
        let mut busy = Vec::new();
        let mut has_waited_for_tests = false;
        while reservation.device != CPU {
            let device = reservation.device;
            let member = &self.shared.members[device];
            let start = Instant::now();
            // The queue's estimate falls as others leave it, but the time spent behind them stays spent.
            let longest = Cell::new(Duration::ZERO);
            let expected = || {
                let estimate = self.shared.loads.lock()[device].expected();
                longest.set(longest.get().max(estimate));
                longest.get()
            };
            // A stale product of pairings could read as a verdict.
            let (sent, factors) = program.with_fresh_factors().unzip();
            let result = member.run_watched(sent.as_ref().unwrap_or(&program), cancel, expected);
            reservation.record(&result);
            match result {
                Ok(mut outcome) => {
                    if let Some(factors) = factors {
                        factors.remove_from(&mut outcome.outputs);
                    }
                    let audit =
                        DeviceResult { member: member.clone(), program, outputs: outcome.outputs.clone() };
                    outcome.report.audits.push(Arc::new(audit));
                    return Ok(outcome);
                }
                Err(EngineError::Fault(fault)) => {
                    member.quarantine(&fault);
                    failed.push(device);
                }
                Err(EngineError::Busy) => busy.push(device),
                Err(cancelled) => {
                    member.test_if_overdue(start.elapsed(), longest.get());
                    return Err(cancelled);
                }
            }
            drop(reservation);

            let excluded = [&failed[..], &busy].concat();
            reservation = match self.place(&program, &excluded) {
                Ok(next) => next,
                Err(_) if !busy.is_empty() => {
                    busy.clear();
                    thread::sleep(BUSY_PAUSE);
                    self.place(&program, &failed)?
                }
                Err(_) if !has_waited_for_tests => {
                    self.pinned_devices().wait_for_tests(cancel)?;
                    has_waited_for_tests = true;
                    failed.clear();
                    self.place(&program, &[])?
                }
                Err(error) => return Err(error),
            };
        }
        let result = self.shared.members[CPU].device.submit(program, cancel).wait();
        reservation.record(&result);
        result
    }

    /// Starts a program that has been placed. A serial one runs only once it is waited for.
    fn start(&self, program: Program, reservation: Reservation, cancel: &Cancel) -> Pending {
        let pool = self.clone();
        let cancel = cancel.clone();
        let is_serial = program.is_serial();
        let run = move || pool.run(program, reservation, &cancel);
        if is_serial { Pending::new(run) } else { Pending::spawn(run) }
    }

    fn place_and_start(&self, program: Program, cancel: &Cancel) -> Pending {
        if let Some(parts) = self.place_parts(&program) {
            let started =
                parts.into_iter().map(|(part, reservation)| self.start(part, reservation, cancel)).collect();
            return Pending::new(move || join_parts(&program, started));
        }
        match self.place(&program, &[]) {
            Ok(reservation) => self.start(program, reservation, cancel),
            Err(error) => Pending::new(|| Err(error)),
        }
    }

    /// Waits for the self-tests of the pinned kind, and then runs the program, in stages if that kind has
    /// only some of its operators.
    fn run_pinned(&self, program: Program, cancel: &Cancel) -> Result<Outcome, EngineError> {
        let pinned = self.pinned_devices();
        pinned.wait_for_tests(cancel)?;
        let run = |stage| self.place_and_start(stage, cancel).wait();
        if pinned.support_only_part_of(&program) {
            program.run_in_stages(|operator| pinned.support(program.curve(), operator), run)
        } else {
            run(program)
        }
    }
}

/// Waits for the parts of an MSM, and adds their sums.
fn join_parts(whole: &Program, parts: Vec<Pending>) -> Result<Outcome, EngineError> {
    let mut sums = Vec::new();
    let mut report = Report::default();
    for part in parts {
        let outcome = part.wait()?;
        sums.extend(outcome.outputs);
        report.merge(outcome.report);
    }
    Ok(Outcome { outputs: vec![whole.join_msm_parts(&sums)], report })
}

impl Engine for Pool {
    fn submit(&self, program: Program, cancel: &Cancel) -> Pending {
        let pinned = self.pinned_devices();
        if !pinned.are_being_tested() && !pinned.support_only_part_of(&program) {
            return self.place_and_start(program, cancel);
        }
        let pool = self.clone();
        let cancel = cancel.clone();
        Pending::spawn(move || pool.run_pinned(program, &cancel))
    }
}
