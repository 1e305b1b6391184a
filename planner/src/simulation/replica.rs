//! One daemon on a virtual clock. The scheduler's own placement decides where each program runs.

use std::time::{Duration, Instant};

use proverd_scheduler::placement::{self, Booking, Load};

use super::{
    Arrival, Run, Usage,
    recipe::{Action, Offers, Recipe, Visit},
    station::{Discipline, Station},
};
use crate::{
    devices::{Fleet, Work},
    script::Call,
};

const HOST: usize = 0;

/// A device's stations, in the order in which a program passes them.
const DELAY: usize = 0;
const TRANSFER: usize = 1;
const COMPUTE: usize = 2;
const STATIONS: usize = 3;

enum Owner {
    Host { slot: usize },
    Program { slot: usize, task: usize, booking: Booking, visit: Visit },
}

/// A proof that has been admitted.
#[derive(Default)]
struct Slot {
    arrival: usize,
    next_action: usize,
    /// For each task.
    parts_running: Vec<usize>,
    awaited: Option<usize>,
}

pub struct Replica<'a> {
    recipes: &'a [Recipe],
    arrivals: &'a [Arrival],
    /// Placement wants instants, but uses only their differences.
    origin: Instant,
    now: f64,
    loads: Vec<Load>,
    stations: Vec<Station<Owner>>,
    slots: Vec<Slot>,
    free_slots: Vec<usize>,
    run: Run,
}

impl<'a> Replica<'a> {
    pub fn new(
        fleet: &Fleet,
        recipes: &'a [Recipe],
        concurrent_proofs: usize,
        arrivals: &'a [Arrival],
    ) -> Self {
        let (origin, devices) = (Instant::now(), fleet.devices().count());
        let disciplines = fleet.devices().flat_map(|(_, group)| {
            let computing =
                group.model.cores().map_or(Discipline::InTurn, |cores| Discipline::Sharing(cores.into()));
            [Discipline::Sharing(f64::INFINITY), Discipline::InTurn, computing]
        });
        Self {
            recipes,
            arrivals,
            origin,
            now: 0.0,
            loads: vec![Load::new(origin); devices],
            stations: disciplines.map(Station::new).collect(),
            slots: (0..concurrent_proofs).map(|_| Slot::default()).collect(),
            free_slots: (0..concurrent_proofs).collect(),
            run: Run { seconds: 0.0, latencies: Vec::new(), usage: vec![Usage::default(); devices] },
        }
    }

    /// Proofs are admitted in the order of their arrival, as slots come free.
    pub fn run(mut self) -> Run {
        let mut admitted = 0;
        loop {
            let ends = self.stations.iter().map(Station::next_end).enumerate();
            let (station, end) =
                ends.fold((0, f64::INFINITY), |first, next| if next.1 < first.1 { next } else { first });
            if let Some(arrival) = self.arrivals.get(admitted).filter(|arrival| arrival.at <= end)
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
        self.run.latencies.push((arrival.circuit, self.now - arrival.at));
        self.free_slots.push(slot);
    }

    fn place(&mut self, slot: usize, recipe: &Recipe, index: usize) {
        let (task, now) = (&recipe.tasks[index], self.instant());
        if !task.parts.is_empty()
            && let Some(devices) = placement::split(&self.loads, &task.whole.quotes, &task.part_quotes, now)
        {
            task.parts.iter().zip(devices).for_each(|(part, device)| self.start(slot, index, part, device));
        } else {
            let (device, _) =
                placement::earliest(&self.loads, &task.whole.quotes, now).expect("the CPU takes anything");
            self.start(slot, index, &task.whole, device);
        }
    }

    fn start(&mut self, slot: usize, task: usize, offers: &Offers, device: usize) {
        let offer = offers.quotes[device].as_ref().zip(offers.visits[device]);
        let ((quote, visit), now) =
            (offer.expect("placement picks a device that has quoted"), self.instant());
        let owner = Owner::Program { slot, task, booking: self.loads[device].book(quote, now), visit };
        self.slots[slot].parts_running[task] += 1;
        if visit.transfer > 0.0 {
            self.stations[device * STATIONS + DELAY].add(owner, visit.delay, 1.0, self.now);
        } else {
            self.compute(device, owner, visit.work);
        }
    }

    fn compute(&mut self, device: usize, owner: Owner, work: Work) {
        self.run.usage[device].working = self.run.usage[device].working + work.time;
        self.stations[device * STATIONS + COMPUTE].add(owner, work.time.seconds(), work.width, self.now);
    }

    fn end_job(&mut self, station: usize) {
        let (owner, device) = (self.stations[station].end_next(), station / STATIONS);
        match (station % STATIONS, &owner) {
            (_, &Owner::Host { slot }) => self.proceed(slot),
            (DELAY, &Owner::Program { visit, .. }) => {
                self.run.usage[device].transferring += visit.transfer;
                self.stations[device * STATIONS + TRANSFER].add(owner, visit.transfer, 1.0, self.now);
            }
            (TRANSFER, &Owner::Program { visit, .. }) => self.compute(device, owner, visit.work),
            (_, &Owner::Program { slot, task, booking, .. }) => {
                let now = self.instant();
                self.loads[device].release(booking, true, now);
                let proof = &mut self.slots[slot];
                proof.parts_running[task] -= 1;
                if proof.parts_running[task] == 0
                    && proof.awaited.take_if(|awaited| *awaited == task).is_some()
                {
                    self.proceed(slot);
                }
            }
        }
    }
}
