//! Tracing: arithmetic on [`Fp2`] adds nodes to a [`Graph`] instead of computing.
//!
//! Equal nodes are made once. A negation costs nothing until it reaches an output, since the sign travels with
//! the value and turns additions into subtractions.

use std::{
    cell::RefCell,
    ops::{Add, Mul, Neg, Sub},
};

use crate::isa::{Operation, Space};

/// An entry of the global bank, relative to one of the call's arguments or among the constants.
pub type Entry = (Space, u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    Node(usize),
    Global(Entry),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Node {
    pub operation: Operation,
    /// An operation with one operand has it twice.
    pub operands: [Source; 2],
    /// Where an output goes. No node reads an output.
    pub output: Option<Entry>,
}

impl Node {
    pub fn needs(&self) -> impl Iterator<Item = usize> {
        self.operands.into_iter().filter_map(|source| match source {
            Source::Node(id) => Some(id),
            Source::Global(_) => None,
        })
    }

    /// Arguments may be one and the same, so only the offset counts.
    pub fn reads_offset(&self, offset: u32) -> bool {
        let is_there = |source| matches!(source, Source::Global((space, at)) if space != Space::Constant && at == offset);
        self.operands.into_iter().any(is_there)
    }
}

#[derive(Default)]
pub struct Graph {
    nodes: RefCell<Vec<Node>>,
    outputs: RefCell<Vec<(Entry, Source)>>,
}

#[derive(Clone, Copy)]
pub struct Fp2<'g> {
    graph: &'g Graph,
    source: Source,
    is_negated: bool,
}

impl Graph {
    pub fn read(&self, space: Space, offset: u32) -> Fp2<'_> {
        Fp2 { graph: self, source: Source::Global((space, offset)), is_negated: false }
    }

    pub fn read_all<const N: usize>(&self, space: Space) -> [Fp2<'_>; N] {
        self.read_from(space, 0)
    }

    pub fn read_from<const N: usize>(&self, space: Space, first: u32) -> [Fp2<'_>; N] {
        std::array::from_fn(|offset| self.read(space, first + offset as u32))
    }

    pub fn write(&self, space: Space, offset: u32, value: Fp2) {
        let Fp2 { source, is_negated, .. } = value;
        let source = if is_negated { self.node(Operation::Negate, [source; 2]) } else { source };
        self.outputs.borrow_mut().push(((space, offset), source));
    }

    pub fn write_all<const N: usize>(&self, space: Space, values: [Fp2; N]) {
        self.write_from(space, 0, values);
    }

    pub fn write_from<const N: usize>(&self, space: Space, first: u32, values: [Fp2; N]) {
        (first..).zip(values).for_each(|(offset, value)| self.write(space, offset, value));
    }

    fn node(&self, operation: Operation, mut operands: [Source; 2]) -> Source {
        if matches!(operation, Operation::Add | Operation::Multiply) {
            operands.sort();
        }
        let (node, mut nodes) = (Node { operation, operands, output: None }, self.nodes.borrow_mut());
        Source::Node(nodes.iter().position(|other| *other == node).unwrap_or_else(|| {
            nodes.push(node);
            nodes.len() - 1
        }))
    }

    /// The nodes that lead to an output, each after those that it needs.
    pub fn finish(self) -> Vec<Node> {
        let (mut nodes, outputs) = (self.nodes.into_inner(), self.outputs.into_inner());
        let copy = |source| Node { operation: Operation::Copy, operands: [source; 2], output: None };
        for &(entry, source) in &outputs {
            let mut last = match source {
                Source::Node(id) => nodes[id],
                Source::Global(_) => copy(source),
            };
            // A write waits for the readers of its entry. Two outputs must not wait for each other.
            if outputs.iter().any(|&(other, _)| other != entry && last.reads_offset(other.1)) {
                nodes.push(last);
                last = copy(Source::Node(nodes.len() - 1));
            }
            nodes.push(Node { output: Some(entry), ..last });
        }
        without_dead(nodes)
    }
}

fn without_dead(nodes: Vec<Node>) -> Vec<Node> {
    let mut is_live: Vec<_> = nodes.iter().map(|node| node.output.is_some()).collect();
    for (id, node) in nodes.iter().enumerate().rev() {
        if is_live[id] {
            node.needs().for_each(|needed| is_live[needed] = true);
        }
    }
    let renumber = |source| match source {
        Source::Node(id) => Source::Node(is_live[..id].iter().filter(|&&is_live| is_live).count()),
        global => global,
    };
    let live = nodes.into_iter().zip(&is_live).filter(|&(_, &is_live)| is_live);
    live.map(|(node, _)| Node { operands: node.operands.map(renumber), ..node }).collect()
}

impl Fp2<'_> {
    fn with(self, operation: Operation, other: Self, is_negated: bool) -> Self {
        Self { source: self.graph.node(operation, [self.source, other.source]), is_negated, ..self }
    }

    pub fn conjugate(self) -> Self {
        self.with(Operation::Conjugate, self, self.is_negated)
    }

    /// Times u, where u² is −1.
    pub fn rotate(self) -> Self {
        self.with(Operation::Rotate, self, self.is_negated)
    }

    /// See [`Operation::Divide`].
    pub fn divide_plain(self, divisor: Self) -> Self {
        self.with(Operation::Divide, divisor, self.is_negated != divisor.is_negated)
    }

    pub fn square(self) -> Self {
        self * self
    }

    pub fn double(self) -> Self {
        self + self
    }

    pub fn triple(self) -> Self {
        self.double() + self
    }
}

impl Neg for Fp2<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        Self { is_negated: !self.is_negated, ..self }
    }
}

impl Add for Fp2<'_> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        match (self.is_negated, other.is_negated) {
            (false, true) => self.with(Operation::Subtract, other, false),
            (true, false) => other.with(Operation::Subtract, self, false),
            (both, _) => self.with(Operation::Add, other, both),
        }
    }
}

impl Sub for Fp2<'_> {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.add(-other)
    }
}

impl Mul for Fp2<'_> {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        self.with(Operation::Multiply, other, self.is_negated != other.is_negated)
    }
}
