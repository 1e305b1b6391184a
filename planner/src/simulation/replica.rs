//! One daemon on a virtual clock. The scheduler's own placement decides where each program runs.

use std::time::{Duration, Instant};

use proverd_scheduler::placement::{self, Booking, Load};

use super::{
    recipe::{Action, Offers, Recipe, Visit},
    run::{Arrival, Completion, Run, Usage},
    station::{Discipline, Station},
};
use crate::{
    devices::{Fleet, Group, Work},
    script::Call,
};

/// The index of the host's CPU among the devices.
const HOST: usize = 0;

/// What a station of a device stands for.
#[derive(Clone, Copy)]
enum Stage {
    /// The latency of a remote device's link, which programs wait out side by side.
    Delay,
    /// The bandwidth of that link.
    Transfer,
    /// The device itself.
    Compute,
}

impl Stage {
    /// All stages, in the order in which a program passes them.
    const ALL: [Self; 3] = [Self::Delay, Self::Transfer, Self::Compute];
}

/// Whose job a station serves.
enum Owner {
    Host { slot: usize },
    Program { slot: usize, task: usize, booking: Booking, visit: Visit },
}

/// A proof that has been admitted.
#[derive(Default)]
struct Slot {
    /// Its index among the arrivals.
    arrival: usize,
    next_action: usize,
    /// How many parts of each task are running.
    parts_running: Vec<usize>,
    /// The task that it waits for.
    awaited: Option<usize>,
}

/// The state of one daemon during a run.
pub struct Replica<'a> {
    recipes: &'a [Recipe],
    arrivals: &'a [Arrival],
    /// The instant that stands for the start. Placement wants instants, but uses only their differences.
    origin: Instant,
    /// The seconds on the virtual clock.
    now: f64,
    loads: Vec<Load>,
    /// The stations of each device in turn, one for each stage.
    stations: Vec<Station<Owner>>,
    slots: Vec<Slot>,
    free_slots: Vec<usize>,
    run: Run,
}

impl<'a> Replica<'a> {
    /// Makes an idle replica, to which `arrivals` will come in the order of their times.
    pub fn new(
        fleet: &Fleet,
        recipes: &'a [Recipe],
        concurrent_proofs: usize,
        arrivals: &'a [Arrival],
    ) -> Self {
        let origin = Instant::now();
        let devices = fleet.devices().count();
        let mut stations = Vec::new();
        for (_, group) in fleet.devices() {
            stations.extend(Stage::ALL.map(|stage| Station::new(discipline(stage, group))));
        }
        Self {
            recipes,
            arrivals,
            origin,
            now: 0.0,
            loads: vec![Load::new(origin); devices],
            stations,
            slots: (0..concurrent_proofs).map(|_| Slot::default()).collect(),
            free_slots: (0..concurrent_proofs).collect(),
            run: Run { seconds: 0.0, proofs: Vec::new(), usage: vec![Usage::default(); devices] },
        }
    }

    /// Runs until all proofs have ended. They are admitted in the order of their arrival, as slots come free.
    pub fn run(mut self) -> Run {
        let mut admitted = 0;
        loop {
            let (station, end) = self.first_end();
            if let Some(arrival) = self.arrivals.get(admitted)
                && arrival.at <= end
                && let Some(slot) = self.free_slots.pop()
            {
                self.now = self.now.max(arrival.at);
                let parts_running = vec![0; self.recipes[arrival.circuit].tasks.len()];
                self.slots[slot] = Slot { arrival: admitted, parts_running, ..Slot::default() };
                admitted += 1;
                self.proceed(slot);
            } else if end.is_finite() {
                self.now = end;
                self.end_job(station);
            } else {
                return Run { seconds: self.now, ..self.run };
            }
        }
    }

    /// Finds the station whose job ends first, and when. The time is infinite if all are idle.
    fn first_end(&self) -> (usize, f64) {
        let mut first = 0;
        let mut end = f64::INFINITY;
        for (index, station) in self.stations.iter().enumerate() {
            if station.next_end() < end {
                first = index;
                end = station.next_end();
            }
        }
        (first, end)
    }

    /// Gives a job to one of a device's stations.
    fn enqueue(&mut self, device: usize, stage: Stage, owner: Owner, seconds: f64, width: f64) {
        let station = device * Stage::ALL.len() + stage as usize;
        self.stations[station].add(owner, seconds, width, self.now);
    }

    fn instant(&self) -> Instant {
        self.origin + Duration::from_secs_f64(self.now)
    }

    /// Takes a proof's next actions, until it has to wait.
    fn proceed(&mut self, slot: usize) {
        let arrival = self.arrivals[self.slots[slot].arrival];
        let recipe = &self.recipes[arrival.circuit];
        while let Some(&action) = recipe.actions.get(self.slots[slot].next_action) {
            self.slots[slot].next_action += 1;
            match action {
                Action::OnHost(work) => return self.compute(HOST, Owner::Host { slot }, work),
                Action::Call(Call::Submit(task)) => self.place(slot, recipe, task),
                Action::Call(Call::Await(task)) if self.slots[slot].parts_running[task] > 0 => {
                    self.slots[slot].awaited = Some(task);
                    return;
                }
                Action::Call(Call::Await(_)) => {}
            }
        }
        self.run.proofs.push(Completion { circuit: arrival.circuit, latency_seconds: self.now - arrival.at });
        self.free_slots.push(slot);
    }

    /// Starts a task whole or in parts, wherever the scheduler would.
    fn place(&mut self, slot: usize, recipe: &Recipe, index: usize) {
        let task = &recipe.tasks[index];
        let now = self.instant();
        if !task.parts.is_empty()
            && let Some(devices) = placement::split(&self.loads, &task.whole.quotes, &task.part_quotes, now)
        {
            for (part, device) in task.parts.iter().zip(devices) {
                self.start(slot, index, part, device);
            }
        } else {
            let (device, _) =
                placement::earliest(&self.loads, &task.whole.quotes, now).expect("the CPU takes anything");
            self.start(slot, index, &task.whole, device);
        }
    }

    fn start(&mut self, slot: usize, task: usize, offers: &Offers, device: usize) {
        let offer = offers.quotes[device].as_ref().zip(offers.visits[device]);
        let (quote, visit) = offer.expect("placement picks a device that has quoted");
        let now = self.instant();
        let booking = self.loads[device].book(quote, now);
        let owner = Owner::Program { slot, task, booking, visit };
        self.slots[slot].parts_running[task] += 1;
        if visit.transfer > 0.0 {
            self.enqueue(device, Stage::Delay, owner, visit.delay, 1.0);
        } else {
            self.compute(device, owner, visit.work);
        }
    }

    fn compute(&mut self, device: usize, owner: Owner, work: Work) {
        self.run.usage[device].working = self.run.usage[device].working + work.time;
        self.enqueue(device, Stage::Compute, owner, work.time.seconds(), work.width);
    }

    /// Ends a station's next job, and passes its owner on.
    fn end_job(&mut self, station: usize) {
        let owner = self.stations[station].end_next();
        let device = station / Stage::ALL.len();
        let stage = Stage::ALL[station % Stage::ALL.len()];
        match (stage, &owner) {
            (_, &Owner::Host { slot }) => self.proceed(slot),
            (Stage::Delay, &Owner::Program { visit, .. }) => {
                self.run.usage[device].transferring += visit.transfer;
                self.enqueue(device, Stage::Transfer, owner, visit.transfer, 1.0);
            }
            (Stage::Transfer, &Owner::Program { visit, .. }) => self.compute(device, owner, visit.work),
            (Stage::Compute, &Owner::Program { slot, task, booking, .. }) => {
                let now = self.instant();
                self.loads[device].release(booking, true, now);
                let proof = &mut self.slots[slot];
                proof.parts_running[task] -= 1;
                if proof.parts_running[task] == 0 && proof.awaited == Some(task) {
                    proof.awaited = None;
                    self.proceed(slot);
                }
            }
        }
    }
}

fn discipline(stage: Stage, group: &Group) -> Discipline {
    match (stage, group.model.cores()) {
        (Stage::Delay, _) => Discipline::Sharing(f64::INFINITY),
        (Stage::Compute, Some(cores)) => Discipline::Sharing(cores.into()),
        (Stage::Transfer, _) | (Stage::Compute, None) => Discipline::InTurn,
    }
}
