//! From a schedule to instructions: which operands are forwarded, and which register holds each of the others.
//!
//! A bank takes one write a cycle, so results that land together conflict. Each of the three units lands at most
//! one, so three colours always do. Among those that its neighbours leave, a value takes the emptiest bank.

use super::{
    error::CompileError,
    graph::{Entry, Node, Source},
    schedule::{self, Schedule},
    settings::Settings,
};
use crate::isa::{BANK_ENTRIES, Micro, Space};

/// The result of an instruction that is only forwarded.
const NOWHERE: Entry = (Space::Bypass, 0);

/// A node's result that some instruction reads from a bank.
struct StoredValue {
    node: usize,
    /// The cycle at whose end it is written.
    landing: u32,
    last_read: u32,
}

/// A register bank during allocation.
struct Bank {
    space: Space,
    /// For each register that has held a value, the cycle in which the latest one is last read.
    busy_until: [Option<u32>; BANK_ENTRIES as usize],
}

impl Bank {
    /// The registers that can take a value which lands in this cycle.
    fn free_registers(&self, landing: u32) -> impl Iterator<Item = u32> {
        let is_free = move |&index: &u32| self.busy_until[index as usize].is_none_or(|until| until < landing);
        (0..BANK_ENTRIES).filter(is_free)
    }
}

struct Allocation<'a> {
    nodes: &'a [Node],
    schedule: &'a Schedule,
    settings: &'a Settings,
}

impl Allocation<'_> {
    /// The cycle at whose end the node's result is written.
    fn landing(&self, id: usize) -> u32 {
        self.schedule[id] + self.settings.read_latency(self.nodes[id].operation) - 1
    }

    /// The bypass that has the node's result in this cycle, if the banks do not have it yet.
    fn bypass(&self, id: usize, cycle: u32) -> Option<Entry> {
        let landing = self.landing(id);
        if cycle > landing {
            return None;
        }
        let is_late = cycle == landing;
        Some((Space::Bypass, self.nodes[id].operation.unit().tap(is_late)))
    }

    /// The last cycle in which the node's result is read from a bank, if it ever is.
    fn last_read(&self, id: usize) -> Option<u32> {
        let issues = self.nodes.iter().zip(self.schedule);
        let readers = issues.filter(|(node, _)| node.needs().any(|needed| needed == id));
        readers.map(|(_, &cycle)| cycle).filter(|&cycle| self.bypass(id, cycle).is_none()).max()
    }

    /// The values that need a register, in the order of their landing.
    fn stored_values(&self) -> Vec<StoredValue> {
        let mut values = Vec::new();
        for node in 0..self.nodes.len() {
            if let Some(last_read) = self.last_read(node) {
                values.push(StoredValue { node, landing: self.landing(node), last_read });
            }
        }
        values.sort_by_key(|value| value.landing);
        values
    }

    /// The register of each node whose result needs one.
    fn registers(&self) -> Result<Vec<Option<Entry>>, CompileError> {
        let values = self.stored_values();
        let mut registers: Vec<Option<Entry>> = vec![None; self.nodes.len()];
        let mut banks = Space::BANKS.map(|space| Bank { space, busy_until: [None; _] });
        for &StoredValue { node, landing, last_read } in &values {
            let neighbours = values.iter().filter(|other| other.landing == landing);
            let written: Vec<Space> =
                neighbours.filter_map(|other| registers[other.node]).map(|(space, _)| space).collect();
            let writable = banks.iter_mut().filter(|bank| !written.contains(&bank.space));
            let emptiest = writable.max_by_key(|bank| bank.free_registers(landing).count());
            let bank = emptiest.ok_or(CompileError::OutOfRegisters)?;
            let index = bank.free_registers(landing).next().ok_or(CompileError::OutOfRegisters)?;
            bank.busy_until[index as usize] = Some(last_read);
            registers[node] = Some((bank.space, index));
        }
        Ok(registers)
    }
}

/// The instructions of a scheduled routine, in the order of their issue.
pub fn instructions(
    nodes: &[Node],
    schedule: &Schedule,
    settings: &Settings,
) -> Result<Vec<Micro>, CompileError> {
    let allocation = Allocation { nodes, schedule, settings };
    let registers = allocation.registers()?;
    let end = schedule::length(nodes, schedule, settings);
    let mut order: Vec<_> = (0..nodes.len()).collect();
    order.sort_by_key(|&id| schedule[id]);

    let mut instructions = Vec::with_capacity(order.len());
    for (position, &id) in order.iter().enumerate() {
        let node = &nodes[id];
        let cycle = schedule[id];
        let next_cycle = order.get(position + 1).map(|&next| schedule[next]);
        let locate = |source| match source {
            Source::Global(entry) => entry,
            Source::Node(id) => {
                allocation.bypass(id, cycle).or(registers[id]).expect("what is not forwarded is stored")
            }
        };
        let [(left_space, left), (right_space, right)] = node.operands.map(locate);
        let (result_space, result) = node.output.or(registers[id]).unwrap_or(NOWHERE);
        instructions.push(Micro {
            operation: node.operation,
            left_space,
            left,
            right_space,
            right,
            result_space,
            result,
            pause: next_cycle.unwrap_or(end) - cycle - 1,
            is_last: next_cycle.is_none(),
        });
    }
    Ok(instructions)
}
