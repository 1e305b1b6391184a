//! One device of the pool, under its watchdog.

use std::{
    sync::{Arc, Weak, mpsc},
    thread,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use proverd_engine::{
    Audit, Cancel, Curve, Data, Device, DeviceKind, EngineError, Finding, Operator, Outcome, Program, Trust,
    benchmark,
};

use super::{placement::Quote, usage::Usage};
use crate::Metrics;

pub(super) const POLL: Duration = Duration::from_millis(20);
/// A device has hung once it has taken this many times as long as it should, and the timeout too.
const PATIENCE: u32 = 10;
const MAX_REST: Duration = Duration::from_secs(300);
/// A device that has served this long since its last quarantine starts again from the shortest rest.
const FORGIVEN_AFTER: Duration = Duration::from_secs(600);

#[derive(Clone, Copy, Debug)]
pub struct Watchdog {
    /// The least time that a program gets.
    pub timeout: Duration,
    /// The wait before a first self-test. It doubles with each failure.
    pub rest: Duration,
}

impl Default for Watchdog {
    fn default() -> Self {
        Self { timeout: Duration::from_secs(30), rest: Duration::from_secs(1) }
    }
}

/// A device for [`super::Pool::new`].
pub struct DeviceSpec {
    /// Unique in the pool.
    pub name: String,
    pub device: Arc<dyn Device>,
    pub trust: Trust,
    /// Spares it the first self-test.
    pub is_tested: bool,
}

pub(super) struct Health {
    pub is_draining: bool,
    /// Why it is quarantined.
    pub fault: Option<String>,
    /// From when it is set aside until one self-test has ended, either way.
    pub is_untested: bool,
    rest: Duration,
    ready_since: Instant,
}

pub(super) struct Member {
    pub name: String,
    pub device: Arc<dyn Device>,
    pub trust: Trust,
    pub health: Mutex<Health>,
    pub usage: Mutex<Usage>,
    /// The local CPU, which judges the others.
    judge: Arc<dyn Device>,
    watchdog: Watchdog,
    metrics: Metrics,
    /// Has one more holder for each call into the device that has not returned.
    calls: Arc<()>,
}

impl Member {
    pub fn new(
        recruit: DeviceSpec,
        judge: Arc<dyn Device>,
        threads: usize,
        watchdog: Watchdog,
        metrics: Metrics,
    ) -> Arc<Self> {
        let DeviceSpec { name, device, trust, .. } = recruit;
        let health = Health {
            is_draining: false,
            fault: None,
            is_untested: false,
            rest: watchdog.rest,
            ready_since: Instant::now(),
        };
        metrics.add_device(&name, !Arc::ptr_eq(&device, &judge));
        Arc::new(Self {
            name,
            device,
            trust,
            health: Mutex::new(health),
            usage: Mutex::new(Usage::new(threads, Instant::now())),
            judge,
            watchdog,
            metrics,
            calls: Arc::default(),
        })
    }

    pub fn is_ready(&self) -> bool {
        let health = self.health.lock();
        !health.is_draining && health.fault.is_none()
    }

    /// A remote device has no operators, and no known kind, until it has first answered.
    pub fn has_been_seen(&self) -> bool {
        Curve::ALL
            .into_iter()
            .any(|curve| Operator::ALL.into_iter().any(|operator| self.device.supports(curve, operator)))
    }

    pub fn supports(&self, program: &Program) -> bool {
        program.operators().all(|operator| self.device.supports(program.curve(), operator))
    }

    /// Whether work would wait there behind other work, even work that has been cancelled.
    pub fn has_a_queue(&self) -> bool {
        self.device.info().kind != DeviceKind::Cpu && Arc::strong_count(&self.calls) > 1
    }

    pub fn has_room_for(&self, program: &Program) -> bool {
        self.device.info().memory_bytes.is_none_or(|bytes| program.buffer_bytes() <= bytes)
    }

    pub fn quote(&self, program: &Program) -> Quote {
        Quote::new(program, self.device.cost(program), self.device.link(), |data| self.device.holds(data))
    }

    /// Runs the program, and gives up on it once it is late by `expected`, which may grow meanwhile. The
    /// device is called on a thread of its own, which is left behind if it never returns.
    pub fn run_watched(
        &self,
        program: &Program,
        cancel: &Cancel,
        expected: impl Fn() -> Duration,
    ) -> Result<Outcome, EngineError> {
        cancel.check()?;
        let (own_cancel, (sender, ended)) = (Cancel::default(), mpsc::channel());
        let (device, copy, call, _guard) =
            (self.device.clone(), program.clone(), self.calls.clone(), own_cancel.on_drop());
        let work = move || {
            let result = device.submit(copy, &own_cancel).wait();
            drop(call);
            drop(sender.send(result));
        };
        let spawned = thread::Builder::new().name("device".into()).spawn(work);
        spawned.map_err(|error| EngineError::Fault(format!("no thread could be started: {error}")))?;
        let start = Instant::now();
        loop {
            let allowed = self.watchdog.timeout.max(PATIENCE * expected());
            match ended.recv_timeout(POLL) {
                Ok(Err(EngineError::Cancelled(_))) => {
                    return Err(EngineError::Fault("it gave up unasked".into()));
                }
                Ok(result) => return result,
                Err(mpsc::RecvTimeoutError::Disconnected) => {
                    return Err(EngineError::Fault("its driver panicked".into()));
                }
                Err(_) if start.elapsed() > allowed => {
                    return Err(EngineError::Fault(format!("it hung for {allowed:.1?}")));
                }
                Err(_) => cancel.check()?,
            }
        }
    }

    /// Callers whose deadlines are shorter than the timeout would otherwise hide a hang for ever.
    pub fn test_if_overdue(self: &Arc<Self>, waited: Duration, expected: Duration) {
        if waited > (PATIENCE * expected).max(self.watchdog.timeout / 30) {
            self.set_aside("a caller gave up on it", true);
        }
    }

    pub fn quarantine(self: &Arc<Self>, fault: &str) {
        if self.set_aside(fault, false) {
            tracing::warn!(device = self.name, fault, "device quarantined");
            self.metrics.quarantines.with_label_values(&[&self.name]).inc();
        }
    }

    /// Keeps work from it until it has passed a self-test. Returns false if that is so already.
    pub fn set_aside(self: &Arc<Self>, reason: &str, is_new: bool) -> bool {
        let mut health = self.health.lock();
        if health.fault.is_some() {
            return false;
        } else if health.ready_since.elapsed() > FORGIVEN_AFTER {
            health.rest = self.watchdog.rest;
        }
        (health.fault, health.is_untested) = (Some(reason.into()), true);
        let member = Arc::downgrade(self);
        if let Err(error) =
            thread::Builder::new().name("self-test".into()).spawn(move || Self::recover(&member, is_new))
        {
            tracing::error!(device = self.name, %error, "no self-test could be started");
            health.is_untested = false;
        }
        true
    }

    /// Ends once the device is back, or the pool is gone.
    fn recover(member: &Weak<Self>, mut is_new: bool) -> Option<()> {
        loop {
            if !std::mem::take(&mut is_new) {
                let resting = member.upgrade()?;
                let rest = resting.health.lock().rest;
                resting.health.lock().rest = MAX_REST.min(2 * rest);
                drop(resting);
                thread::sleep(rest);
            }
            let member = member.upgrade()?;
            let fault = member.self_test().err().map(|error| error.cause());
            match &fault {
                Some(fault) => tracing::warn!(device = member.name, fault, "device failed its self-test"),
                None => tracing::info!(device = member.name, "device ready"),
            }
            let mut health = member.health.lock();
            (health.fault, health.ready_since, health.is_untested) = (fault, Instant::now(), false);
            health.fault.as_ref()?;
        }
    }

    /// Each of its operators on each of its curves, on fresh random inputs.
    fn self_test(&self) -> Result<(), EngineError> {
        let start = Instant::now();
        while Arc::strong_count(&self.calls) > 1 {
            if start.elapsed() > self.watchdog.timeout {
                return Err(EngineError::Fault("it is still busy with earlier work".into()));
            }
            thread::sleep(POLL);
        }
        self.device.reopen()?;
        let (cancel, sizes) = (
            Cancel::default(),
            [(Operator::Ntt, 6), (Operator::MsmG1, 5), (Operator::MsmG2, 3), (Operator::Pairing, 0)],
        );
        let programs = Curve::ALL
            .into_iter()
            .flat_map(|curve| sizes.map(|(operator, log_len)| benchmark::program(operator, curve, log_len)));
        for program in programs.flatten().filter(|program| self.supports(program)) {
            let outcome = self.run_watched(&program, &cancel, || self.device.cost(&program))?;
            if !self.is_right(&program, &outcome.outputs, &cancel)? {
                return Err(EngineError::Fault("it gave a wrong result".into()));
            }
        }
        Ok(())
    }

    fn is_right(&self, program: &Program, outputs: &[Data], cancel: &Cancel) -> Result<bool, EngineError> {
        Ok(program.has_same_outputs(outputs, &self.judge.submit(program.clone(), cancel).wait()?.outputs))
    }
}

/// What a device said, kept until the proof that it went into has been checked.
pub(super) struct Testimony {
    pub member: Arc<Member>,
    pub program: Program,
    pub outputs: Vec<Data>,
}

impl Audit for Testimony {
    fn audit(&self, cancel: &Cancel) -> Result<Finding, EngineError> {
        Ok(if self.member.is_right(&self.program, &self.outputs, cancel)? {
            Finding::Right
        } else if !self.program.has_inputs_in_subgroups(cancel)? {
            Finding::BadInputs
        } else {
            self.member.quarantine("it gave a wrong result");
            Finding::Wrong
        })
    }
}
