//! The pool of devices, which is itself an engine.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use proverd_engine::{
    Cancel, Curve, Device, DeviceInfo, DeviceKind, Engine, EngineError, Operator, Pending, Program,
};

use crate::{Error, Metrics, Result};

#[derive(Clone, Copy, Default)]
struct Load {
    programs: u32,
    /// Their modelled time.
    backlog: Duration,
    draining: bool,
}

struct Member {
    name: String,
    kind: DeviceKind,
    device: Arc<dyn Device>,
    load: Mutex<Load>,
}

pub struct DeviceStatus {
    pub name: String,
    pub info: DeviceInfo,
    pub operators: Vec<(Curve, Vec<Operator>)>,
    pub active_programs: u32,
    pub draining: bool,
}

/// Places each program on the device that will finish it first. Clones share the devices.
#[derive(Clone)]
pub struct Pool {
    /// The first is the local CPU, which takes whatever nothing else can.
    members: Arc<[Member]>,
    pin: Option<DeviceKind>,
    metrics: Metrics,
}

impl Pool {
    pub fn new(cpu: Arc<dyn Device>, others: Vec<Arc<dyn Device>>, metrics: Metrics) -> Self {
        let mut members: Vec<Member> = Vec::new();
        for device in [cpu].into_iter().chain(others) {
            let kind = device.info().kind;
            let name = format!("{kind}-{}", members.iter().filter(|member| member.kind == kind).count());
            members.push(Member { name, kind, device, load: Mutex::default() });
        }
        Self { members: members.into(), pin: None, metrics }
    }

    pub fn check_pin(&self, pin: Option<DeviceKind>) -> Result<()> {
        let is_usable =
            |kind| self.members.iter().any(|member| member.kind == kind && !member.load.lock().draining);
        pin.filter(|&kind| !is_usable(kind)).map_or(Ok(()), |kind| Err(Error::NoSuchDevice(kind)))
    }

    /// The pool, using only this kind of device for what that kind supports.
    pub fn pinned(&self, pin: Option<DeviceKind>) -> Result<Self> {
        self.check_pin(pin).map(|()| Self { pin, ..self.clone() })
    }

    pub fn devices(&self) -> Vec<DeviceStatus> {
        let status = |member: &Member| {
            let supported =
                |curve| Operator::ALL.into_iter().filter(|&op| member.device.supports(curve, op)).collect();
            let (load, operators) =
                (*member.load.lock(), Curve::ALL.map(|curve| (curve, supported(curve))).into());
            let (name, info) = (member.name.clone(), member.device.info());
            DeviceStatus { name, info, operators, active_programs: load.programs, draining: load.draining }
        };
        self.members.iter().map(status).collect()
    }

    pub fn set_draining(&self, name: &str, draining: bool) -> Result<()> {
        match self.members.iter().position(|member| member.name == name) {
            None => return Err(Error::NotFound("device")),
            Some(0) if draining => {
                return Err(Error::WrongState("the CPU cannot be drained, since it checks every proof"));
            }
            Some(index) => self.members[index].load.lock().draining = draining,
        }
        Ok(())
    }

    /// Nothing if only draining devices of the pinned kind could run the program.
    fn place(&self, program: &Program) -> Option<usize> {
        let is_able = |member: &Member| {
            self.pin.is_none_or(|kind| kind == member.kind)
                && program.operators().all(|operator| member.device.supports(program.curve(), operator))
        };
        if !self.members.iter().any(is_able) {
            return Some(0);
        }
        let finish_times = self.members.iter().enumerate().filter(|(_, member)| is_able(member)).filter_map(
            |(index, member)| {
                let load = *member.load.lock();
                (!load.draining).then(|| (load.backlog + member.device.cost(program), index))
            },
        );
        finish_times.min().map(|(_, index)| index)
    }
}

impl Engine for Pool {
    fn submit(&self, program: Program, cancel: &Cancel) -> Pending {
        let Some(index) = self.place(&program) else {
            return Pending::new(|| {
                Err(EngineError::Fault("every device of the pinned kind is draining".into()))
            });
        };
        let (pool, member) = (self.clone(), &self.members[index]);
        let cost = member.device.cost(&program);
        {
            let mut load = member.load.lock();
            (load.programs, load.backlog) = (load.programs + 1, load.backlog + cost);
        }
        let pending = member.device.submit(program, cancel);
        Pending::new(move || {
            let (result, member) = (pending.wait(), &pool.members[index]);
            let mut load = member.load.lock();
            (load.programs, load.backlog) = (load.programs - 1, load.backlog - cost);
            let outcome = match result {
                Ok(_) => "done",
                Err(EngineError::Cancelled(_)) => "cancelled",
                Err(EngineError::Fault(_)) => "fault",
            };
            pool.metrics.programs.with_label_values(&[&member.name, outcome]).inc();
            result
        })
    }
}
