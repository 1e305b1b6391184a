//! Builds the devices of one replica from the tables of a plan.

use std::{collections::HashMap, time::Duration};

use proverd_engine::{Curve, Link};

use super::{
    calibration::Machine,
    cpu::{Cpu, Speeds},
    model::Model,
    processor::Processor,
    tpu::Tpu,
    work::GIGA,
};
use crate::{
    circuit::Circuit,
    error::{Refusal, Result, refuse_repeats},
    figure::Source,
    file::{HostEntry, MAX_DEVICES, PlanFile, SpeedsEntry},
    values::{Amount, Count, CurveName, Delay, Name},
};

const HOST_NAME: &str = "cpu-0";

/// What the daemon first assumes of the way to a worker.
const NETWORK: Link = Link { latency: Duration::from_millis(1), bytes_per_second: 250e6, ..Link::NONE };

/// Devices that are alike.
pub struct Group {
    /// The name of each.
    pub names: Vec<String>,
    /// The costs and the memory of each.
    pub model: Model,
    /// The way from the host to each.
    pub link: Link,
    /// Whether they are across a network, where one program's transfers overlap another's computing.
    pub is_remote: bool,
}

/// All devices of one replica.
pub struct Fleet {
    /// The devices. The host's CPU is the first group, as it is first in the pool.
    pub groups: Vec<Group>,
    /// The host's CPU, which also does the work outside the engine.
    pub host: Cpu,
    /// Whether the host's speeds were stated or measured.
    pub speeds_source: Source,
}

impl Fleet {
    /// Checks the plan's devices, and then measures `machine` if the plan states no speeds for the host.
    pub fn new(file: &PlanFile, circuits: &[Circuit], machine: Machine) -> Result<Self> {
        let worker_names = names("remote", file.worker.iter().map(|entry| (&entry.name, entry.count)));
        let processor_names = names("fpga", file.processor.iter().map(|entry| (&entry.name, entry.count)));
        let tpu_names = names("tensor", file.tpu.iter().map(|entry| (&entry.name, entry.count)));
        check_names(worker_names.iter().chain(&processor_names).chain(&tpu_names).flatten())?;

        let is_used = |curve: &Curve| circuits.iter().any(|circuit| circuit.key.curve == *curve);
        let curves: Vec<_> = Curve::ALL.into_iter().filter(is_used).collect();
        let mut worker_speeds = Vec::new();
        for entry in &file.worker {
            worker_speeds.push(stated_speeds("a worker", entry.speeds.as_ref(), &curves)?);
        }
        let (host, speeds_source) = host_cpu(&file.host, &curves, machine)?;

        let mut groups = vec![Group {
            names: vec![HOST_NAME.into()],
            model: Model::Cpu(host.clone()),
            link: Link::NONE,
            is_remote: false,
        }];
        for ((entry, speeds), names) in file.worker.iter().zip(worker_speeds).zip(worker_names) {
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

    /// Lists each device by its name, in the order of the pool.
    pub fn devices(&self) -> impl Iterator<Item = (&str, &Group)> {
        self.groups.iter().flat_map(|group| group.names.iter().map(move |name| (name.as_str(), group)))
    }
}

/// Returns the host's CPU, and where its speeds come from.
fn host_cpu(entry: &HostEntry, curves: &[Curve], machine: Machine) -> Result<(Cpu, Source)> {
    let (speeds, source) = match stated_speeds("the host", entry.speeds.as_ref(), curves)? {
        Some(_) if entry.cores.is_none() => {
            return Err(Refusal("the host has speeds, so it needs cores too".into()));
        }
        Some(speeds) => (speeds, Source::Stated),
        None => {
            let mut speeds = HashMap::new();
            for &curve in curves {
                speeds.insert(curve, machine.measure(curve));
            }
            (speeds, Source::Measured)
        }
    };
    let cores = entry.cores.map_or(machine.threads.get() as u32, |cores| cores.0 as u32);
    Ok((Cpu::new(cores, entry.memory_gb_per_second, speeds), source))
}

/// Returns the `usual` link, changed by what the plan states.
fn link(usual: Link, gb_per_second: Option<Amount>, latency_ms: Option<Delay>) -> Link {
    Link {
        latency: latency_ms.map_or(usual.latency, |ms| Duration::from_secs_f64(ms.0 / 1e3)),
        bytes_per_second: gb_per_second.map_or(usual.bytes_per_second, |rate| rate.0 * GIGA),
        ..usual
    }
}

/// Names the devices of each table. Those without a name are numbered through, as the daemon numbers them.
fn names<'a>(
    prefix: &str,
    entries: impl Iterator<Item = (&'a Option<Name>, Option<Count<MAX_DEVICES>>)>,
) -> Vec<Vec<String>> {
    let mut names = Vec::new();
    let mut unnamed = 0..;
    for (name, count) in entries {
        let count = count.map_or(1, |count| count.0 as usize);
        names.push(match name {
            Some(Name(name)) if count == 1 => vec![name.clone()],
            Some(Name(name)) => (0..count).map(|index| format!("{name}-{index}")).collect(),
            None => unnamed.by_ref().take(count).map(|index| format!("{prefix}-{index}")).collect(),
        });
    }
    names
}

/// Refuses too many devices beside the host, or two with one name.
fn check_names<'a>(names: impl Iterator<Item = &'a String> + Clone) -> Result<()> {
    if names.clone().count() as u64 > MAX_DEVICES {
        return Err(Refusal(format!(
            "a replica can have {MAX_DEVICES} devices beside its host; add replicas"
        )));
    }
    refuse_repeats("devices", names.map(String::as_str).chain([HOST_NAME]))
}

/// Reads the speeds of a CPU, if it has any. They must then cover all of `curves`.
fn stated_speeds(
    owner: &str,
    entries: Option<&HashMap<CurveName, SpeedsEntry>>,
    curves: &[Curve],
) -> Result<Option<HashMap<Curve, Speeds>>> {
    let Some(entries) = entries else { return Ok(None) };
    let mut speeds = HashMap::new();
    for &curve in curves {
        let Some(&entry) = entries.get(&CurveName(curve)) else {
            return Err(Refusal(format!("{owner} has speeds, but none for {curve}, which a circuit uses")));
        };
        speeds.insert(curve, Speeds::from(entry));
    }
    Ok(Some(speeds))
}
