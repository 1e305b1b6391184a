//! What the pool tells of each device, in the API and in metrics.

use std::time::Instant;

use proverd_engine::{Curve, DeviceInfo, Operator, Trust};

use super::member::Member;
use crate::{ids::DeviceName, metrics::Metrics};

/// Whether a device takes work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceState {
    /// It takes work.
    Ready,
    /// An operator has asked that it get no new work.
    Draining,
    /// It gets no work until it has passed a self-test.
    Quarantined,
}

impl DeviceState {
    /// The value of the label `state`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ready => "ready",
            Self::Draining => "draining",
            Self::Quarantined => "quarantined",
        }
    }
}

/// One device of the pool at one time.
pub struct DeviceStatus {
    /// Its name in the pool.
    pub name: DeviceName,
    /// What it says of itself.
    pub info: DeviceInfo,
    /// Each operator that it has, with the curve.
    pub operators: Vec<(Curve, Operator)>,
    /// What it is allowed.
    pub trust: Trust,
    /// The programs that are running or queued on it.
    pub active_programs: u32,
    /// The time in which it has had work, since the pool was made.
    pub busy_seconds: f64,
    /// Whether it takes work.
    pub state: DeviceState,
    /// Why it is quarantined. One that is draining can have a fault too.
    pub fault: Option<String>,
}

impl DeviceStatus {
    /// Reads a member's status.
    pub(super) fn of(member: &Member) -> Self {
        let operators = member.operators().collect();
        let mut usage = member.usage.lock();
        let active_programs = usage.programs() as u32;
        let busy_seconds = usage.busy_seconds(Instant::now());
        drop(usage);
        let info = member.device.info();
        let health = member.health.lock();
        let state = if health.is_draining {
            DeviceState::Draining
        } else if health.fault.is_some() {
            DeviceState::Quarantined
        } else {
            DeviceState::Ready
        };
        Self {
            name: member.name.clone(),
            info,
            operators,
            trust: member.trust,
            active_programs,
            busy_seconds,
            state,
            fault: health.fault.clone(),
        }
    }

    /// Shows it in the device's metrics.
    pub(super) fn set_metrics(&self, metrics: &Metrics) {
        for state in [DeviceState::Ready, DeviceState::Draining, DeviceState::Quarantined] {
            let gauge = metrics.device_state.with_label_values(&[self.name.as_str(), state.name()]);
            gauge.set((state == self.state).into());
        }
        metrics.active_programs.with_label_values(&[&self.name]).set(self.active_programs.into());
        let busy = metrics.device_busy.with_label_values(&[&self.name]);
        busy.inc_by((self.busy_seconds - busy.get()).max(0.0));
    }
}
