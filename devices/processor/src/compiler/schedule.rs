//! List scheduling against a reservation table.
//!
//! Nodes are taken in order of priority, and each gets the first cycle in which its operands, the issue slot and
//! its unit are ready. The first trial's priority is the longest path to an output. Each later one shakes the best
//! priorities so far, and is kept unless it is worse.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{graph::Node, settings::Settings};
use crate::isa::Unit;

/// A trial shakes one in this many priorities.
const SHAKE_ONE_IN: u32 = 8;
/// The most cycles by which a shake moves a priority.
const MAX_SHAKE: f32 = 8.0;

/// The cycle in which each node is issued.
pub type Schedule = Vec<u32>;

/// A node that must be issued some cycles after another.
#[derive(Clone, Copy)]
struct Successor {
    node: usize,
    delay: u32,
}

/// The order that a routine's nodes must keep.
struct Dependencies<'a> {
    nodes: &'a [Node],
    settings: &'a Settings,
    /// For each node, the nodes that wait for it.
    successors: Vec<Vec<Successor>>,
    /// For each node, how often it is a successor.
    predecessor_counts: Vec<usize>,
}

/// The cycles in which one resource is taken.
#[derive(Default)]
struct Resource(Vec<bool>);

impl Resource {
    fn is_taken(&self, cycle: u32) -> bool {
        self.0.get(cycle as usize) == Some(&true)
    }

    fn take(&mut self, cycle: u32) {
        let cycle = cycle as usize;
        if cycle >= self.0.len() {
            self.0.resize(cycle + 1, false);
        }
        self.0[cycle] = true;
    }
}

#[derive(Default)]
struct ReservationTable {
    issue: Resource,
    /// The global bank's one write port, which outputs need.
    global_write: Resource,
    /// The first cycle in which the divider can start again.
    divider_free: u32,
}

impl ReservationTable {
    /// Reserves and gives the first cycle, from `earliest` on, in which the node can be issued.
    fn reserve(&mut self, node: &Node, latency: u32, earliest: u32) -> u32 {
        let divides = node.operation.unit() == Unit::Divider;
        let is_output = node.output.is_some();
        let mut cycle = if divides { earliest.max(self.divider_free) } else { earliest };
        while self.issue.is_taken(cycle) || (is_output && self.global_write.is_taken(cycle + latency)) {
            cycle += 1;
        }
        self.issue.take(cycle);
        if is_output {
            self.global_write.take(cycle + latency);
        }
        if divides {
            self.divider_free = cycle + latency;
        }
        cycle
    }
}

impl<'a> Dependencies<'a> {
    fn new(nodes: &'a [Node], settings: &'a Settings) -> Self {
        let mut successors = vec![Vec::new(); nodes.len()];
        let mut predecessor_counts = vec![0; nodes.len()];
        for (id, node) in nodes.iter().enumerate() {
            let mut wait_for = |earlier: usize, delay: u32| {
                successors[earlier].push(Successor { node: id, delay });
                predecessor_counts[id] += 1;
            };
            for needed in node.needs() {
                wait_for(needed, settings.use_latency(nodes[needed].operation));
            }
            // An output also waits for the readers of the entry that it overwrites.
            let Some((_, offset)) = node.output else { continue };
            for (reader, other) in nodes.iter().enumerate() {
                if reader != id && other.reads_offset(offset) {
                    wait_for(reader, 1);
                }
            }
        }
        Self { nodes, settings, successors, predecessor_counts }
    }

    /// For each node, the cycles of the longest path from it to the end of the routine.
    fn longest_paths(&self) -> Vec<f32> {
        let mut paths: Vec<_> =
            self.nodes.iter().map(|node| self.settings.read_latency(node.operation)).collect();
        // Outputs have no successors, and all other successors come later.
        for (id, successors) in self.successors.iter().enumerate().rev() {
            for successor in successors {
                paths[id] = paths[id].max(successor.delay + paths[successor.node]);
            }
        }
        paths.into_iter().map(|path| path as f32).collect()
    }

    /// Schedules the nodes, always taking the ready one that has the highest priority.
    fn schedule(&self, priorities: &[f32]) -> Schedule {
        // Until a node is placed, this has the earliest cycle that its predecessors allow.
        let mut cycles = vec![0; self.nodes.len()];
        let mut unplaced_predecessors = self.predecessor_counts.clone();
        let mut table = ReservationTable::default();
        let mut ready: Vec<_> = (0..self.nodes.len()).filter(|&id| unplaced_predecessors[id] == 0).collect();
        while let Some(id) = take_most_urgent(&mut ready, priorities) {
            let node = &self.nodes[id];
            cycles[id] = table.reserve(node, self.settings.latency(node.operation), cycles[id]);
            for &Successor { node: next, delay } in &self.successors[id] {
                cycles[next] = cycles[next].max(cycles[id] + delay);
                unplaced_predecessors[next] -= 1;
                if unplaced_predecessors[next] == 0 {
                    ready.push(next);
                }
            }
        }
        cycles
    }
}

/// Removes the node of the highest priority. Among equals it is the last.
fn take_most_urgent(ready: &mut Vec<usize>, priorities: &[f32]) -> Option<usize> {
    let position = (0..ready.len()).max_by(|&a, &b| priorities[ready[a]].total_cmp(&priorities[ready[b]]))?;
    Some(ready.swap_remove(position))
}

/// The same priorities, with a few moved at random.
fn shake(priorities: &[f32], rng: &mut ChaCha8Rng) -> Vec<f32> {
    let mut shaken = priorities.to_vec();
    for priority in &mut shaken {
        if rng.gen_ratio(1, SHAKE_ONE_IN) {
            *priority += rng.gen_range(-MAX_SHAKE..MAX_SHAKE);
        }
    }
    shaken
}

/// The cycles from a routine's start until the next routine may start.
pub fn length(nodes: &[Node], schedule: &Schedule, settings: &Settings) -> u32 {
    let ends = nodes.iter().zip(schedule).map(|(node, cycle)| cycle + settings.read_latency(node.operation));
    ends.max().unwrap_or(1)
}

/// The shortest schedule that the settings' trials find for a routine.
pub fn schedule(nodes: &[Node], settings: &Settings) -> Schedule {
    let dependencies = Dependencies::new(nodes, settings);
    let mut rng = ChaCha8Rng::seed_from_u64(settings.seed);
    let mut priorities = dependencies.longest_paths();
    let mut best = dependencies.schedule(&priorities);
    for _ in 1..settings.trials {
        let shaken = shake(&priorities, &mut rng);
        let trial = dependencies.schedule(&shaken);
        if length(nodes, &trial, settings) <= length(nodes, &best, settings) {
            priorities = shaken;
            best = trial;
        }
    }
    best
}
