//! A circuit's proof on one fleet, with every cost worked out before the clock starts.

use proverd_engine::Program;
use proverd_protocols::System;
use proverd_scheduler::placement::{self, Quote};

use crate::{
    big_t::{Time, Unit},
    circuit::Circuit,
    devices::{Fleet, Group, HostShare, Work},
    script::{Call, Script},
};

#[derive(Clone, Copy)]
pub enum Action {
    OnHost(Work),
    Call(Call),
}

/// A program's way through one device.
#[derive(Clone, Copy)]
pub struct Visit {
    /// The next two are for a remote device. A card's transfers are part of its work.
    pub delay: f64,
    pub transfer: f64,
    pub work: Work,
}

/// A program or a part of one. For each device, `None` if it cannot run there.
pub struct Offers {
    pub quotes: Vec<Option<Quote>>,
    pub visits: Vec<Option<Visit>>,
}

pub struct Task {
    pub whole: Offers,
    /// Empty unless the pool would think of splitting it.
    pub parts: Vec<Offers>,
    pub part_quotes: Vec<Vec<Option<Quote>>>,
}

pub struct Recipe {
    pub actions: Vec<Action>,
    pub tasks: Vec<Task>,
    /// Whether some device has the operators for a program, but not the memory.
    pub outgrows_a_device: bool,
}

impl Recipe {
    pub fn new(circuit: &Circuit, fleet: &Fleet) -> Self {
        let (script, devices) = (Script::of(&circuit.key), fleet.devices().count());
        let task = |program: &Program| {
            // Only Groth16's lone MSMs have the witness itself for scalars.
            let is_of_witness = circuit.key.system == System::Groth16 && program.lone_msm_len().is_some();
            let offers = |program: &Program| {
                offers(program, if is_of_witness { circuit.wide_share } else { 1.0 }, fleet)
            };
            let parts = Vec::from_iter(placement::parts(program, devices).iter().flatten().map(offers));
            Task {
                whole: offers(program),
                part_quotes: parts.iter().map(|part| part.quotes.clone()).collect(),
                parts,
            }
        };
        let largest = script.programs.iter().map(Program::buffer_bytes).max();
        Self {
            actions: actions(&script.calls, HostShare::new(&fleet.host, &circuit.key)),
            tasks: script.programs.iter().map(task).collect(),
            outgrows_a_device: fleet
                .groups
                .iter()
                .filter_map(|group| group.model.room())
                .any(|room| Some(room) < largest),
        }
    }
}

/// The host's work between rounds is spread evenly over them.
fn actions(calls: &[Call], host: HostShare) -> Vec<Action> {
    let starts_round =
        |index: usize| index > 0 && matches!(calls[index - 1..=index], [Call::Await(_), Call::Submit(_)]);
    let gaps = (0..calls.len()).filter(|&index| starts_round(index)).count();
    let mut actions = Vec::from(host.before.map(Action::OnHost));
    for (index, &call) in calls.iter().enumerate() {
        if starts_round(index) {
            actions
                .push(Action::OnHost(Work { time: host.between.time * (1.0 / gaps as f64), ..host.between }));
        }
        actions.push(Action::Call(call));
    }
    actions.push(Action::OnHost(host.after));
    actions
}

fn offers(program: &Program, wide_share: f64, fleet: &Fleet) -> Offers {
    let each =
        |group: &Group| std::iter::repeat_n(offer(program, wide_share, group).unzip(), group.names.len());
    let (quotes, visits) = fleet.groups.iter().flat_map(each).unzip();
    Offers { quotes, visits }
}

fn offer(program: &Program, wide_share: f64, group: &Group) -> Option<(Quote, Visit)> {
    let (estimate, work) = group.model.take(program, wide_share)?;
    // In the steady state every key is resident.
    let quote = Quote::new(program, estimate, group.link, |_| true);
    let (delay, transfer) =
        (group.link.latency.as_secs_f64(), quote.passing_bytes as f64 / group.link.bytes_per_second);
    let visit = match group.is_remote {
        true => Visit { delay, transfer, work },
        false => {
            let time = work.time + Time::on(Unit::Link, delay + transfer);
            Visit { delay: 0.0, transfer: 0.0, work: Work { time, ..work } }
        }
    };
    Some((quote, visit))
}
