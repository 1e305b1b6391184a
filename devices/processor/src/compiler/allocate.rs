//! From a schedule to instructions: which operands are forwarded, and which register holds each of the others.
//!
//! A bank takes one write a cycle, so results that land together conflict. Each of the three units lands at most
//! one, so three colours always do. Among those that its neighbours leave, a value takes the emptiest bank.

use super::{
    CompileError, Settings,
    graph::{Entry, Node, Source},
    schedule::{self, Schedule},
};
use crate::isa::{BANK_ENTRIES, Micro, Space};

const BANKS: [Space; 3] = [Space::Bank0, Space::Bank1, Space::Bank2];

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

    /// The tap that has the node's result in this cycle, if the banks do not have it yet.
    fn tap(&self, id: usize, cycle: u32) -> Option<Entry> {
        let is_late = cycle == self.landing(id);
        (cycle <= self.landing(id)).then(|| (Space::Bypass, self.nodes[id].operation.unit().tap(is_late)))
    }

    fn last_read(&self, id: usize) -> Option<u32> {
        let readers =
            self.nodes.iter().zip(self.schedule).filter(|(node, _)| node.needs().any(|needed| needed == id));
        readers.map(|(_, &cycle)| cycle).filter(|&cycle| self.tap(id, cycle).is_none()).max()
    }

    fn registers(&self) -> Result<Vec<Option<Entry>>, CompileError> {
        let mut stored: Vec<_> =
            (0..self.nodes.len()).filter_map(|id| Some((id, self.last_read(id)?))).collect();
        stored.sort_by_key(|&(id, _)| self.landing(id));
        let mut registers: Vec<Option<Entry>> = vec![None; self.nodes.len()];
        let mut busy_until = [[None; BANK_ENTRIES as usize]; BANKS.len()];
        for &(id, last_read) in &stored {
            let landing = self.landing(id);
            let neighbours = stored.iter().filter(|&&(other, _)| self.landing(other) == landing);
            let colours: Vec<_> = neighbours.filter_map(|&(other, _)| Some(registers[other]?.0)).collect();
            let free = |bank: usize| {
                (0..BANK_ENTRIES).filter(move |&index| busy_until[bank][index as usize] < Some(landing))
            };
            let bank = (0..BANKS.len())
                .filter(|&bank| !colours.contains(&BANKS[bank]))
                .max_by_key(|&bank| free(bank).count());
            let (bank, index) =
                bank.and_then(|bank| Some((bank, free(bank).next()?))).ok_or(CompileError::OutOfRegisters)?;
            busy_until[bank][index as usize] = Some(last_read);
            registers[id] = Some((BANKS[bank], index));
        }
        Ok(registers)
    }
}

pub fn instructions(
    nodes: &[Node],
    schedule: &Schedule,
    settings: &Settings,
) -> Result<Vec<Micro>, CompileError> {
    let allocation = Allocation { nodes, schedule, settings };
    let (registers, length) = (allocation.registers()?, schedule::length(nodes, schedule, settings));
    let mut order: Vec<_> = (0..nodes.len()).collect();
    order.sort_by_key(|&id| schedule[id]);
    let instruction = |(position, &id): (usize, &usize)| {
        let (node, cycle, next) = (&nodes[id], schedule[id], order.get(position + 1));
        let [(left_space, left), (right_space, right)] = node.operands.map(|source| match source {
            Source::Global(entry) => entry,
            Source::Node(id) => {
                allocation.tap(id, cycle).or(registers[id]).expect("what is not forwarded is stored")
            }
        });
        let (result_space, result) = node.output.or(registers[id]).unwrap_or((Space::Bypass, 0));
        Micro {
            operation: node.operation,
            left_space,
            left,
            right_space,
            right,
            result_space,
            result,
            pause: next.map_or(length, |&next| schedule[next]) - cycle - 1,
            is_last: next.is_none(),
        }
    };
    Ok(order.iter().enumerate().map(instruction).collect())
}
