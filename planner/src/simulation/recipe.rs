//! A circuit's proof on one fleet, with every cost worked out before the clock starts.

use proverd_engine::Program;
use proverd_scheduler::placement::{self, Quote};

use crate::{
    big_t::{Time, Unit},
    circuit::Circuit,
    devices::{Fleet, Group, HostShare, Work},
    script::{Call, Script},
    values::proving,
};

/// One step of a proof.
#[derive(Clone, Copy)]
pub enum Action {
    /// Work on the host's CPU, outside the engine.
    OnHost(Work),
    /// A call to the engine.
    Call(Call),
}

/// A program's way through one device.
#[derive(Clone, Copy)]
pub struct Visit {
    /// The latency of a remote device's link, in seconds.
    pub delay: f64,
    /// The seconds on a remote device's link. A card's transfers are part of its work.
    pub transfer: f64,
    /// What the device itself does.
    pub work: Work,
}

/// What each device offers for a program or a part of one, or `None` where it cannot run.
pub struct Offers {
    /// What the pool is told.
    pub quotes: Vec<Option<Quote>>,
    /// What it really takes.
    pub visits: Vec<Option<Visit>>,
}

/// One program of a proof, with the ways to place it.
pub struct Task {
    /// The offers for all of it on one device.
    pub whole: Offers,
    /// The offers for each part, or none unless the pool would think of splitting it.
    pub parts: Vec<Offers>,
    /// The quotes of `parts`, in the form that placement takes.
    pub part_quotes: Vec<Vec<Option<Quote>>>,
}

/// The steps and the costs of one circuit's proof.
pub struct Recipe {
    /// The steps, in order.
    pub actions: Vec<Action>,
    /// The programs, by the numbers that calls give them.
    pub tasks: Vec<Task>,
    /// Whether some device has the operators for a program, but not the memory.
    pub outgrows_a_device: bool,
}

impl Recipe {
    /// Records a circuit's proof, and costs it on each device.
    pub fn new(circuit: &Circuit, fleet: &Fleet) -> Self {
        let script = Script::of(&circuit.key);
        let largest_bytes = script.programs.iter().map(Program::buffer_bytes).max().unwrap_or(0);
        let mut rooms = fleet.groups.iter().filter_map(|group| group.model.room());
        Self {
            actions: actions(&script.calls, HostShare::new(&fleet.host, &circuit.key)),
            tasks: script.programs.iter().map(|program| Task::new(program, circuit, fleet)).collect(),
            outgrows_a_device: rooms.any(|room| room < largest_bytes),
        }
    }
}

impl Task {
    fn new(program: &Program, circuit: &Circuit, fleet: &Fleet) -> Self {
        // Only a lone MSM can have the witness itself for scalars.
        let is_of_witness =
            proving(circuit.key.system).has_witness_msms() && program.lone_msm_len().is_some();
        let wide_share = if is_of_witness { circuit.wide_share } else { 1.0 };
        let parts = placement::parts(program, fleet.devices().count());
        let parts: Vec<_> = parts.iter().flatten().map(|part| offers(part, wide_share, fleet)).collect();
        Self {
            whole: offers(program, wide_share, fleet),
            part_quotes: parts.iter().map(|part| part.quotes.clone()).collect(),
            parts,
        }
    }
}

/// Puts the host's work among the calls. That between rounds is spread evenly over them.
fn actions(calls: &[Call], host: HostShare) -> Vec<Action> {
    let starts_round =
        |index: usize| index > 0 && matches!(calls[index - 1..=index], [Call::Await(_), Call::Submit(_)]);
    let gaps = (0..calls.len()).filter(|&index| starts_round(index)).count();
    let mut actions = Vec::from(host.before.map(Action::OnHost));
    for (index, &call) in calls.iter().enumerate() {
        if starts_round(index) {
            let time = host.between.time * (1.0 / gaps as f64);
            actions.push(Action::OnHost(Work { time, ..host.between }));
        }
        actions.push(Action::Call(call));
    }
    actions.push(Action::OnHost(host.after));
    actions
}

fn offers(program: &Program, wide_share: f64, fleet: &Fleet) -> Offers {
    let mut quotes = Vec::new();
    let mut visits = Vec::new();
    for group in &fleet.groups {
        let (quote, visit) = offer(program, wide_share, group).unzip();
        quotes.extend(std::iter::repeat_n(quote, group.names.len()));
        visits.extend(std::iter::repeat_n(visit, group.names.len()));
    }
    Offers { quotes, visits }
}

fn offer(program: &Program, wide_share: f64, group: &Group) -> Option<(Quote, Visit)> {
    let (estimate, work) = group.model.cost(program, wide_share)?;
    // In the steady state every key is resident.
    let quote = Quote::new(program, estimate, group.link, |_| true);
    let delay = group.link.latency.as_secs_f64();
    let transfer = quote.passing_bytes as f64 / group.link.bytes_per_second;
    let visit = if group.is_remote {
        Visit { delay, transfer, work }
    } else {
        let time = work.time + Time::on(Unit::Link, delay + transfer);
        Visit { delay: 0.0, transfer: 0.0, work: Work { time, ..work } }
    };
    Some((quote, visit))
}
