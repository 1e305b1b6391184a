//! One device of the pool, under its watchdog.

use std::{
    sync::{Arc, Weak, mpsc},
    thread,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use proverd_engine::{
    Cancel, Curve, Data, Device, DeviceKind, EngineError, Operator, Outcome, Program, Trust, benchmark,
};

use super::{
    placement::Quote,
    spec::{DeviceSpec, Watchdog},
    usage::Usage,
};
use crate::{ids::DeviceName, metrics::Metrics};

/// How often a thread that waits for a device looks at the time, and at whether it has been cancelled.
pub(super) const POLL: Duration = Duration::from_millis(20);
/// A device has hung once it has taken this many times as long as it should, and the timeout too.
const HANG_FACTOR: u32 = 10;
/// A device is not overdue until a caller has waited for the timeout divided by this.
const OVERDUE_DIVISOR: u32 = 30;
const MAX_RETEST_DELAY: Duration = Duration::from_secs(300);
/// A device that has served this long since its last quarantine starts again from the shortest delay.
const RESET_DELAY_AFTER: Duration = Duration::from_secs(600);
/// The operators of a self-test, each with the logarithm of its length.
const SELF_TEST: [(Operator, u32); 4] =
    [(Operator::Ntt, 6), (Operator::MsmG1, 5), (Operator::MsmG2, 3), (Operator::Pairing, 0)];

/// When a device that is set aside gets its first self-test.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum FirstTest {
    AtOnce,
    AfterDelay,
}

/// Whether a device may be given work.
pub(super) struct Health {
    pub is_draining: bool,
    /// Why it is quarantined.
    pub fault: Option<String>,
    /// True from when it is set aside until one self-test has ended, either way.
    pub is_untested: bool,
    /// The wait before its next self-test.
    retest_delay: Duration,
    ready_since: Instant,
}

/// A device, and what the pool knows of it.
pub(super) struct Member {
    pub name: DeviceName,
    pub device: Arc<dyn Device>,
    pub trust: Trust,
    pub health: Mutex<Health>,
    pub usage: Mutex<Usage>,
    /// The local CPU, against which the device's results are checked.
    cpu: Arc<dyn Device>,
    watchdog: Watchdog,
    metrics: Metrics,
    /// Has one more holder for each call into the device that has not returned.
    calls: Arc<()>,
}

impl Member {
    /// Makes a member that is ready, and creates its metrics.
    pub fn new(
        spec: DeviceSpec,
        cpu: Arc<dyn Device>,
        threads: usize,
        watchdog: Watchdog,
        metrics: Metrics,
    ) -> Arc<Self> {
        let DeviceSpec { name, device, trust, .. } = spec;
        let health = Health {
            is_draining: false,
            fault: None,
            is_untested: false,
            retest_delay: watchdog.retest_delay,
            ready_since: Instant::now(),
        };
        let is_local_cpu = Arc::ptr_eq(&device, &cpu);
        metrics.add_device(&name, !is_local_cpu);
        Arc::new(Self {
            name,
            device,
            trust,
            health: Mutex::new(health),
            usage: Mutex::new(Usage::new(threads, Instant::now())),
            cpu,
            watchdog,
            metrics,
            calls: Arc::default(),
        })
    }

    /// Whether it is neither draining nor quarantined.
    pub fn is_ready(&self) -> bool {
        let health = self.health.lock();
        !health.is_draining && health.fault.is_none()
    }

    /// Whether it has ever answered. Until then a remote device has no operators, and no known kind.
    pub fn has_been_seen(&self) -> bool {
        self.operators().next().is_some()
    }

    /// Each operator that it has, with the curve.
    pub fn operators(&self) -> impl Iterator<Item = (Curve, Operator)> {
        let all = Curve::ALL.into_iter().flat_map(|curve| Operator::ALL.map(|operator| (curve, operator)));
        all.filter(|&(curve, operator)| self.device.supports(curve, operator))
    }

    fn has_open_calls(&self) -> bool {
        Arc::strong_count(&self.calls) > 1
    }

    /// Whether it has every operator of the program.
    pub fn supports(&self, program: &Program) -> bool {
        program.operators().all(|operator| self.device.supports(program.curve(), operator))
    }

    /// Whether work would wait there behind other work, even work that has been cancelled.
    pub fn has_a_queue(&self) -> bool {
        self.device.info().kind != DeviceKind::Cpu && self.has_open_calls()
    }

    /// Whether all of the program's buffers fit in its memory.
    pub fn has_room_for(&self, program: &Program) -> bool {
        self.device.info().memory_bytes.is_none_or(|bytes| program.buffer_bytes() <= bytes)
    }

    /// What the program would cost on it.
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
        // The device gets a signal of its own, which is given however this function returns.
        let own_cancel = Cancel::default();
        let (sender, ended) = mpsc::channel();
        let _cancel_on_return = own_cancel.on_drop();
        let device = self.device.clone();
        let copy = program.clone();
        let call = self.calls.clone();
        let work = move || {
            let result = device.submit(copy, &own_cancel).wait();
            drop(call);
            let _ = sender.send(result);
        };
        let spawned = thread::Builder::new().name("device".into()).spawn(work);
        spawned.map_err(|error| EngineError::Fault(format!("no thread could be started: {error}")))?;
        let start = Instant::now();
        loop {
            let allowed = self.watchdog.timeout.max(HANG_FACTOR * expected());
            match ended.recv_timeout(POLL) {
                Ok(Err(EngineError::Cancelled(_))) => {
                    return Err(EngineError::Fault("it gave up unasked".into()));
                }
                // Another device can still do the work, so a panic here is this device's fault.
                Ok(Err(EngineError::Panicked)) | Err(mpsc::RecvTimeoutError::Disconnected) => {
                    return Err(EngineError::Fault("its driver panicked".into()));
                }
                Ok(result) => return result,
                Err(_) if start.elapsed() > allowed => {
                    return Err(EngineError::Fault(format!("it hung for {allowed:.1?}")));
                }
                Err(_) => cancel.check()?,
            }
        }
    }

    /// Tests a device on which a caller gave up, if it was late by then.
    ///
    /// Callers whose deadlines are shorter than the timeout would otherwise hide a hang for ever.
    pub fn test_if_overdue(self: &Arc<Self>, waited: Duration, expected: Duration) {
        if waited > (HANG_FACTOR * expected).max(self.watchdog.timeout / OVERDUE_DIVISOR) {
            self.set_aside("a caller gave up on it", FirstTest::AtOnce);
        }
    }

    /// Sets an idle device aside if it has stopped answering. One with work is left to the watchdog.
    pub fn set_aside_if_absent(self: &Arc<Self>) {
        if !self.has_open_calls()
            && let Some(cause) = self.device.absence()
            && self.set_aside(&cause, FirstTest::AfterDelay)
        {
            tracing::warn!(device = self.name.as_str(), fault = cause, "device does not answer");
        }
    }

    /// Sets the device aside for a fault, and reports that unless it is aside already.
    pub fn quarantine(self: &Arc<Self>, fault: &str) {
        let is_newly_aside = self.set_aside(fault, FirstTest::AfterDelay);
        if is_newly_aside {
            tracing::warn!(device = self.name.as_str(), fault, "device quarantined");
            self.metrics.quarantines.with_label_values(&[&self.name]).inc();
        }
    }

    /// Keeps work from the device until it has passed a self-test. Returns false if that is so already.
    pub fn set_aside(self: &Arc<Self>, reason: &str, first_test: FirstTest) -> bool {
        let mut health = self.health.lock();
        if health.fault.is_some() {
            return false;
        }
        if health.ready_since.elapsed() > RESET_DELAY_AFTER {
            health.retest_delay = self.watchdog.retest_delay;
        }
        health.fault = Some(reason.into());
        health.is_untested = true;
        let member = Arc::downgrade(self);
        let recover = move || Self::recover(&member, first_test);
        if let Err(error) = thread::Builder::new().name("self-test".into()).spawn(recover) {
            tracing::error!(device = self.name.as_str(), %error, "no self-test could be started");
            health.is_untested = false;
        }
        true
    }

    /// Runs self-tests until the device passes one, or the pool is gone.
    fn recover(weak: &Weak<Self>, first_test: FirstTest) {
        let mut must_wait = first_test == FirstTest::AfterDelay;
        loop {
            if must_wait {
                let Some(member) = weak.upgrade() else { return };
                let delay = member.take_retest_delay();
                // The wait must not keep the device alive.
                drop(member);
                thread::sleep(delay);
            }
            let Some(member) = weak.upgrade() else { return };
            let fault = member.self_test().err().map(EngineError::cause);
            let has_passed = fault.is_none();
            member.record_test(fault);
            if has_passed {
                return;
            }
            must_wait = true;
        }
    }

    /// Returns the wait before the next self-test, and doubles the one after it.
    fn take_retest_delay(&self) -> Duration {
        let mut health = self.health.lock();
        let delay = health.retest_delay;
        health.retest_delay = MAX_RETEST_DELAY.min(2 * delay);
        delay
    }

    fn record_test(&self, fault: Option<String>) {
        match &fault {
            Some(fault) => tracing::warn!(device = self.name.as_str(), fault, "device failed its self-test"),
            None => tracing::info!(device = self.name.as_str(), "device ready"),
        }
        let mut health = self.health.lock();
        health.fault = fault;
        health.ready_since = Instant::now();
        health.is_untested = false;
    }

    /// Reopens the device, and tries its operators on each of its curves with fresh random inputs.
    fn self_test(&self) -> Result<(), EngineError> {
        let start = Instant::now();
        while self.has_open_calls() {
            if start.elapsed() > self.watchdog.timeout {
                return Err(EngineError::Fault("it is still busy with earlier work".into()));
            }
            thread::sleep(POLL);
        }
        self.device.reopen()?;
        let cancel = Cancel::default();
        for curve in Curve::ALL {
            for (operator, log_len) in SELF_TEST {
                let Some(program) = benchmark::program(operator, curve, log_len) else { continue };
                if !self.supports(&program) {
                    continue;
                }
                let outcome = self.run_watched(&program, &cancel, || self.device.cost(&program))?;
                if !self.matches_cpu(&program, &outcome.outputs, &cancel)? {
                    return Err(EngineError::Fault("it gave a wrong result".into()));
                }
            }
        }
        Ok(())
    }

    /// Runs the program on the local CPU, and says whether that gives these outputs.
    pub fn matches_cpu(
        &self,
        program: &Program,
        outputs: &[Data],
        cancel: &Cancel,
    ) -> Result<bool, EngineError> {
        let expected = self.cpu.submit(program.clone(), cancel).wait()?;
        Ok(program.has_same_outputs(outputs, &expected.outputs))
    }
}
