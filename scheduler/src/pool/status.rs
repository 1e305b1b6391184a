//! What the pool tells of itself: its devices, their metrics, and where each program ran.

use std::{sync::Arc, time::Instant};

use proverd_engine::{Curve, DeviceInfo, Operator, Program, Trust};

use super::{Pool, member::Member};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceState {
    Ready,
    Draining,
    Quarantined,
}

impl DeviceState {
    pub fn name(self) -> &'static str {
        match self {
            Self::Ready => "ready",
            Self::Draining => "draining",
            Self::Quarantined => "quarantined",
        }
    }
}

pub struct DeviceStatus {
    pub name: String,
    pub info: DeviceInfo,
    pub operators: Vec<(Curve, Operator)>,
    pub trust: Trust,
    pub active_programs: u32,
    /// Since the pool was made.
    pub busy_seconds: f64,
    pub state: DeviceState,
    /// Why it is quarantined. One that is draining can have a fault too.
    pub fault: Option<String>,
}

/// Hears of each try at a program.
pub trait Observer: Send + Sync {
    /// Returns a number by which to end it.
    fn started(&self, device: &str, program: &Program) -> usize;

    fn ended(&self, run: usize, outcome: &'static str);
}

fn status(member: &Arc<Member>) -> DeviceStatus {
    let all = Curve::ALL.into_iter().flat_map(|curve| Operator::ALL.map(|operator| (curve, operator)));
    let operators = all.filter(|&(curve, operator)| member.device.supports(curve, operator)).collect();
    let (active_programs, busy_seconds) = {
        let mut usage = member.usage.lock();
        (usage.programs() as u32, usage.busy_seconds(Instant::now()))
    };
    let (name, info, health) = (member.name.clone(), member.device.info(), member.health.lock());
    let state = match (health.is_draining, &health.fault) {
        (true, _) => DeviceState::Draining,
        (_, Some(_)) => DeviceState::Quarantined,
        _ => DeviceState::Ready,
    };
    let (trust, fault) = (member.trust, health.fault.clone());
    DeviceStatus { name, info, operators, trust, active_programs, busy_seconds, state, fault }
}

impl Pool {
    pub fn devices(&self) -> Vec<DeviceStatus> {
        self.shared.members.iter().map(status).collect()
    }

    pub fn observed_by(self, observer: Arc<dyn Observer>) -> Self {
        Self { observer: Some(observer), ..self }
    }

    /// Comes before each scrape, so that a program of minutes shows before it ends.
    pub fn update_metrics(&self) {
        let (metrics, _one_at_a_time) = (&self.shared.metrics, self.shared.updating_metrics.lock());
        for device in self.devices() {
            for state in [DeviceState::Ready, DeviceState::Draining, DeviceState::Quarantined] {
                let gauge = metrics.device_state.with_label_values(&[&device.name, state.name()]);
                gauge.set((state == device.state).into());
            }
            metrics.active_programs.with_label_values(&[&device.name]).set(device.active_programs.into());
            let busy = metrics.device_busy.with_label_values(&[&device.name]);
            busy.inc_by((device.busy_seconds - busy.get()).max(0.0));
        }
    }
}
