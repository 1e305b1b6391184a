//! List scheduling against a reservation table.
//!
//! Nodes are taken in order of priority, and each gets the first cycle in which its operands, the issue slot and
//! its unit are ready. The first trial's priority is the longest path to an output. Each later one shakes the best
//! priorities so far, and is kept unless it is worse.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{Settings, graph::Node};
use crate::isa::Unit;

/// The cycle in which each node is issued.
pub type Schedule = Vec<u32>;

struct Problem<'a> {
    nodes: &'a [Node],
    settings: &'a Settings,
    /// For each node, the nodes that wait for it and by how many cycles.
    followers: Vec<Vec<(usize, u32)>>,
    /// For each node, how many waits it has.
    waits: Vec<usize>,
}

#[derive(Default)]
struct Reservations {
    issue: Vec<bool>,
    global_write: Vec<bool>,
    divider_free: u32,
}

fn is_taken(row: &[bool], cycle: u32) -> bool {
    row.get(cycle as usize).is_some_and(|&is_taken| is_taken)
}

fn take(row: &mut Vec<bool>, cycle: u32) {
    row.resize(row.len().max(cycle as usize + 1), false);
    row[cycle as usize] = true;
}

impl Reservations {
    fn reserve(&mut self, node: &Node, latency: u32, mut cycle: u32) -> u32 {
        let (divides, is_output) = (node.operation.unit() == Unit::Divider, node.output.is_some());
        if divides {
            cycle = cycle.max(self.divider_free);
        }
        while is_taken(&self.issue, cycle) || is_output && is_taken(&self.global_write, cycle + latency) {
            cycle += 1;
        }
        take(&mut self.issue, cycle);
        if is_output {
            take(&mut self.global_write, cycle + latency);
        }
        if divides {
            self.divider_free = cycle + latency;
        }
        cycle
    }
}

impl<'a> Problem<'a> {
    fn new(nodes: &'a [Node], settings: &'a Settings) -> Self {
        let (mut followers, mut waits) = (vec![Vec::new(); nodes.len()], vec![0; nodes.len()]);
        for (id, node) in nodes.iter().enumerate() {
            let operands = node.needs().map(|needed| (needed, settings.use_latency(nodes[needed].operation)));
            let overwrites = |other: &usize| {
                *other != id && node.output.is_some_and(|(_, offset)| nodes[*other].reads_offset(offset))
            };
            for (earlier, cycles) in
                operands.chain((0..nodes.len()).filter(overwrites).map(|reader| (reader, 1)))
            {
                followers[earlier].push((id, cycles));
                waits[id] += 1;
            }
        }
        Self { nodes, settings, followers, waits }
    }

    fn longest_paths(&self) -> Vec<f32> {
        let mut paths: Vec<_> =
            self.nodes.iter().map(|node| self.settings.read_latency(node.operation)).collect();
        // Outputs have no followers, and all other followers come later.
        for (id, followers) in self.followers.iter().enumerate().rev() {
            paths[id] =
                followers.iter().map(|&(next, cycles)| cycles + paths[next]).fold(paths[id], u32::max);
        }
        paths.into_iter().map(|path| path as f32).collect()
    }

    fn place(&self, priorities: &[f32]) -> Schedule {
        let (mut cycles, mut waits, mut table) =
            (vec![0; self.nodes.len()], self.waits.clone(), Reservations::default());
        let mut ready: Vec<_> = (0..waits.len()).filter(|&id| waits[id] == 0).collect();
        while let Some(best) =
            (0..ready.len()).max_by(|&a, &b| priorities[ready[a]].total_cmp(&priorities[ready[b]]))
        {
            let id = ready.swap_remove(best);
            let node = &self.nodes[id];
            cycles[id] = table.reserve(node, self.settings.latency(node.operation), cycles[id]);
            for &(next, wait) in &self.followers[id] {
                (cycles[next], waits[next]) = (cycles[next].max(cycles[id] + wait), waits[next] - 1);
                ready.extend((waits[next] == 0).then_some(next));
            }
        }
        cycles
    }
}

/// The cycles until the next routine may start.
pub fn length(nodes: &[Node], schedule: &Schedule, settings: &Settings) -> u32 {
    nodes
        .iter()
        .zip(schedule)
        .map(|(node, cycle)| cycle + settings.read_latency(node.operation))
        .max()
        .unwrap_or(1)
}

pub fn schedule(nodes: &[Node], settings: &Settings) -> Schedule {
    let (problem, mut rng) = (Problem::new(nodes, settings), ChaCha8Rng::seed_from_u64(settings.seed));
    let mut priorities = problem.longest_paths();
    let mut best = problem.place(&priorities);
    for _ in 1..settings.trials {
        let mut shake =
            |priority: &f32| priority + if rng.gen_ratio(1, 8) { rng.gen_range(-8.0..8.0) } else { 0.0 };
        let shaken: Vec<_> = priorities.iter().map(&mut shake).collect();
        let trial = problem.place(&shaken);
        if length(nodes, &trial, settings) <= length(nodes, &best, settings) {
            (priorities, best) = (shaken, trial);
        }
    }
    best
}
