//! The devices of one replica, and what a program costs on each.

mod calibration;
mod cpu;
mod host;
mod processor;
mod tpu;

use std::{collections::HashMap, time::Duration};

use proverd_engine::{Curve, Link, Program};

pub use self::{
    calibration::Machine,
    cpu::{Cpu, Speeds},
    host::HostShare,
};
use self::{processor::Processor, tpu::Tpu};
use crate::{
    Refusal, Result, Source,
    big_t::Time,
    circuit::Circuit,
    file::{Amount, Count, CurveName, Delay, MAX_DEVICES, Name, PlanFile, SpeedsEntry},
    refuse_repeats,
};

const GIGA: f64 = 1e9;
const GIBI: f64 = (1u64 << 30) as f64;

/// Work for a device. A CPU's seconds are those of one core.
#[derive(Clone, Copy, Debug)]
pub struct Work {
    pub time: Time,
    /// The most cores that it can keep busy.
    pub width: f64,
}

pub enum Model {
    Cpu(Cpu),
    Processor(Processor),
    Tpu(Tpu),
}

impl Model {
    pub fn describe(&self) -> String {
        let counted = |count: f64, what| format!("{count} {what}{}", if count == 1.0 { "" } else { "s" });
        match self {
            Self::Cpu(cpu) => format!("CPU, {}", counted(cpu.cores.into(), "core")),
            Self::Processor(card) => {
                format!("processor, {} at {} MHz", counted(card.cores.into(), "core"), card.megahertz())
            }
            Self::Tpu(tpu) => format!("TPU, {}", counted(tpu.chips, "chip")),
        }
    }

    /// What its driver would tell the pool, and what the program really takes. `None` if it cannot run it.
    pub fn take(&self, program: &Program, wide_share: f64) -> Option<(Duration, Work)> {
        if self.room().is_some_and(|bytes| program.buffer_bytes() > bytes) {
            return None;
        }
        let (estimate, time) = match self {
            Self::Cpu(cpu) => {
                // The pool cannot see a witness's values.
                let estimate = cpu.work(program, 1.0).time.seconds() / f64::from(cpu.cores);
                return Some((Duration::from_secs_f64(estimate), cpu.work(program, wide_share)));
            }
            Self::Processor(processor) => (processor.estimate(program)?, processor.time(program)),
            Self::Tpu(tpu) => tpu.time(program).map(|time| (time.seconds(), time))?,
        };
        Some((Duration::from_secs_f64(estimate), Work { time, width: 1.0 }))
    }

    /// The bytes of buffers that it can hold, if it has a memory of its own.
    pub fn room(&self) -> Option<u64> {
        match self {
            Self::Cpu(_) => None,
            Self::Processor(processor) => processor.room(),
            Self::Tpu(tpu) => Some(tpu.room()),
        }
    }

    pub fn room_for_keys(&self) -> Option<u64> {
        if let Self::Tpu(tpu) = self { Some(tpu.room_for_keys()) } else { self.room() }
    }

    pub fn cores(&self) -> Option<u32> {
        if let Self::Cpu(cpu) = self { Some(cpu.cores) } else { None }
    }
}

/// Devices that are alike.
pub struct Group {
    pub names: Vec<String>,
    pub model: Model,
    pub link: Link,
    /// Across a network, one program's transfers overlap another's computing.
    pub is_remote: bool,
}

/// The host's CPU is the first group, as it is first in the pool.
pub struct Fleet {
    pub groups: Vec<Group>,
    pub host: Cpu,
    pub speeds_source: Source,
}

impl Fleet {
    pub fn new(file: &PlanFile, circuits: &[Circuit], machine: Machine) -> Result<Self> {
        let names = [
            names("remote", file.worker.iter().map(|entry| (&entry.name, entry.count))),
            names("fpga", file.processor.iter().map(|entry| (&entry.name, entry.count))),
            names("tensor", file.tpu.iter().map(|entry| (&entry.name, entry.count))),
        ];
        let all = || names.iter().flatten().flatten().map(String::as_str);
        if all().count() as u64 > MAX_DEVICES {
            return Err(Refusal(format!(
                "a replica can have {MAX_DEVICES} devices beside its host; add replicas"
            )));
        }
        refuse_repeats("devices", all().chain([HOST]))?;

        let curves = Vec::from_iter(
            Curve::ALL.into_iter().filter(|&curve| circuits.iter().any(|each| each.key.curve == curve)),
        );
        let stated = |owner: &str, speeds: &Option<HashMap<CurveName, SpeedsEntry>>| {
            speeds.as_ref().map(|speeds| stated_speeds(owner, speeds, &curves)).transpose()
        };
        let workers: Vec<_> =
            file.worker.iter().map(|entry| stated("a worker", &entry.speeds)).collect::<Result<_>>()?;
        let (speeds, speeds_source) = match stated("the host", &file.host.speeds)? {
            Some(_) if file.host.cores.is_none() => {
                return Err(Refusal("the host has speeds, so it needs cores too".into()));
            }
            Some(speeds) => (speeds, Source::Stated),
            None => (curves.iter().map(|&curve| (curve, machine.measure(curve))).collect(), Source::Measured),
        };
        let cores = file.host.cores.map_or(machine.threads.get() as u32, |cores| cores.0 as u32);
        let host = Cpu::new(cores, file.host.memory_gb_per_second, speeds);

        let local = Group {
            names: vec![HOST.into()],
            model: Model::Cpu(host.clone()),
            link: Link::NONE,
            is_remote: false,
        };
        let (mut groups, [worker_names, processor_names, tpu_names]) = (vec![local], names);
        for ((entry, speeds), names) in file.worker.iter().zip(workers).zip(worker_names) {
            let speeds = speeds.unwrap_or_else(|| host.speeds.clone());
            let model = Model::Cpu(Cpu::new(entry.cores.0 as u32, entry.memory_gb_per_second, speeds));
            let link = link(NETWORK, entry.link_gb_per_second, entry.link_latency_ms);
            groups.push(Group { names, model, link, is_remote: true });
        }
        for (entry, names) in file.processor.iter().zip(processor_names) {
            let processor = Processor::new(entry);
            let link = link(processor.usual_link(), entry.link_gb_per_second, entry.link_latency_ms);
            groups.push(Group { names, model: Model::Processor(processor), link, is_remote: false });
        }
        for (entry, names) in file.tpu.iter().zip(tpu_names) {
            let link = link(NETWORK, entry.link_gb_per_second, entry.link_latency_ms);
            groups.push(Group { names, model: Model::Tpu(Tpu::new(entry)), link, is_remote: true });
        }
        Ok(Self { groups, host, speeds_source })
    }

    /// In the order of the pool.
    pub fn devices(&self) -> impl Iterator<Item = (&str, &Group)> {
        self.groups.iter().flat_map(|group| group.names.iter().map(move |name| (name.as_str(), group)))
    }
}

const HOST: &str = "cpu-0";

/// What the daemon first assumes of the way to a worker.
const NETWORK: Link = Link { latency: Duration::from_millis(1), bytes_per_second: 250e6, ..Link::NONE };

fn link(usual: Link, gb_per_second: Option<Amount>, latency_ms: Option<Delay>) -> Link {
    Link {
        latency: latency_ms.map_or(usual.latency, |ms| Duration::from_secs_f64(ms.0 / 1e3)),
        bytes_per_second: gb_per_second.map_or(usual.bytes_per_second, |rate| rate.0 * GIGA),
        ..usual
    }
}

/// For each entry. Devices without a name are numbered through, as the daemon numbers them.
fn names<'a>(
    kind: &str,
    entries: impl Iterator<Item = (&'a Option<Name>, Option<Count<MAX_DEVICES>>)>,
) -> Vec<Vec<String>> {
    let mut unnamed = 0..;
    let of_entry = |(name, count): (&Option<Name>, Option<Count<MAX_DEVICES>>)| match (
        name,
        count.map_or(1, |count| count.0),
    ) {
        (Some(name), 1) => vec![name.0.clone()],
        (Some(name), count) => (0..count).map(|index| format!("{}-{index}", name.0)).collect(),
        (None, count) => {
            unnamed.by_ref().take(count as usize).map(|index| format!("{kind}-{index}")).collect()
        }
    };
    entries.map(of_entry).collect()
}

fn stated_speeds(
    owner: &str,
    entries: &HashMap<CurveName, SpeedsEntry>,
    curves: &[Curve],
) -> Result<HashMap<Curve, Speeds>> {
    let find = |&curve: &Curve| match entries.get(&CurveName(curve)) {
        Some(entry) => Ok((curve, Speeds::from(*entry))),
        None => Err(Refusal(format!("{owner} has speeds, but none for {curve}, which a circuit uses"))),
    };
    curves.iter().map(find).collect()
}
