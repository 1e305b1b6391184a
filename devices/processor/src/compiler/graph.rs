//! Tracing: arithmetic on [`Fp2`] adds nodes to a [`Graph`] instead of computing.
//!
//! Equal nodes are made once. A negation costs nothing until it reaches an output, since the sign travels with
//! the value and turns additions into subtractions.
//!
//! Nodes are numbered as they are made, and the scheduler breaks ties by those numbers. So reordering the statements of
//! a formula can change a routine's instructions and cycles, though not its result.

use std::{
    cell::RefCell,
    ops::{Add, Mul, Neg, Sub},
};

use crate::isa::{Operation, Space};

/// A place in the pairing engine: a space, and an index into it.
///
/// In a graph it is always in the global bank, relative to one of the call's arguments or among the constants.
pub type Entry = (Space, u32);

/// Where an operand comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    /// The result of the node with this index.
    Node(usize),
    /// An entry of the global bank.
    Global(Entry),
}

/// One operation of a routine, which becomes one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Node {
    pub operation: Operation,
    /// The left and the right operand. An operation with one operand has it twice.
    pub operands: [Source; 2],
    /// Where the result goes, if it is an output of the routine. No node reads an output.
    pub output: Option<Entry>,
}

impl Node {
    /// The nodes whose results this one takes.
    pub fn needs(&self) -> impl Iterator<Item = usize> {
        self.operands.into_iter().filter_map(|source| match source {
            Source::Node(id) => Some(id),
            Source::Global(_) => None,
        })
    }

    /// Whether the node reads this offset of any of the call's arguments.
    ///
    /// Arguments may be one and the same, so only the offset counts.
    pub fn reads_offset(&self, offset: u32) -> bool {
        self.operands.into_iter().any(|source| match source {
            Source::Global((space, at)) => space != Space::Constant && at == offset,
            Source::Node(_) => false,
        })
    }
}

/// The operations of a routine that is being traced.
#[derive(Default)]
pub struct Graph {
    nodes: RefCell<Vec<Node>>,
    outputs: RefCell<Vec<(Entry, Source)>>,
}

/// A value of a routine that is being traced.
#[derive(Clone, Copy)]
pub struct Fp2<'g> {
    graph: &'g Graph,
    source: Source,
    is_negated: bool,
}

impl Graph {
    /// The value that an entry has when the routine starts.
    pub fn read(&self, space: Space, offset: u32) -> Fp2<'_> {
        Fp2 { graph: self, source: Source::Global((space, offset)), is_negated: false }
    }

    /// The values of the first `N` entries of a space.
    pub fn read_all<const N: usize>(&self, space: Space) -> [Fp2<'_>; N] {
        self.read_from(space, 0)
    }

    /// The values of `N` entries of a space, from `first` on.
    pub fn read_from<const N: usize>(&self, space: Space, first: u32) -> [Fp2<'_>; N] {
        std::array::from_fn(|offset| self.read(space, first + offset as u32))
    }

    /// Makes a value an output of the routine.
    pub fn write(&self, space: Space, offset: u32, value: Fp2) {
        let Fp2 { source, is_negated, .. } = value;
        let source = if is_negated { self.node(Operation::Negate, [source; 2]) } else { source };
        self.outputs.borrow_mut().push(((space, offset), source));
    }

    /// Makes values the outputs in the first `N` entries of a space.
    pub fn write_all<const N: usize>(&self, space: Space, values: [Fp2; N]) {
        self.write_from(space, 0, values);
    }

    /// Makes values the outputs in `N` entries of a space, from `first` on.
    pub fn write_from<const N: usize>(&self, space: Space, first: u32, values: [Fp2; N]) {
        for (offset, value) in (first..).zip(values) {
            self.write(space, offset, value);
        }
    }

    /// Finds or makes the node for an operation.
    fn node(&self, operation: Operation, mut operands: [Source; 2]) -> Source {
        if matches!(operation, Operation::Add | Operation::Multiply) {
            operands.sort();
        }
        let node = Node { operation, operands, output: None };
        let mut nodes = self.nodes.borrow_mut();
        if let Some(id) = nodes.iter().position(|other| *other == node) {
            return Source::Node(id);
        }
        nodes.push(node);
        Source::Node(nodes.len() - 1)
    }

    /// Ends the trace, and gives the nodes that lead to an output, each after those that it needs.
    pub fn finish(self) -> Vec<Node> {
        let mut nodes = self.nodes.into_inner();
        let outputs = self.outputs.into_inner();
        let copy = |source| Node { operation: Operation::Copy, operands: [source; 2], output: None };
        for &(entry, source) in &outputs {
            let mut last = match source {
                Source::Node(id) => nodes[id],
                Source::Global(_) => copy(source),
            };
            // A write waits for the readers of its entry. Two outputs must not wait for each other.
            let reads_another_output =
                outputs.iter().any(|&(other, _)| other != entry && last.reads_offset(other.1));
            if reads_another_output {
                nodes.push(last);
                last = copy(Source::Node(nodes.len() - 1));
            }
            nodes.push(Node { output: Some(entry), ..last });
        }
        without_dead_nodes(nodes)
    }
}

fn without_dead_nodes(nodes: Vec<Node>) -> Vec<Node> {
    let mut is_live: Vec<_> = nodes.iter().map(|node| node.output.is_some()).collect();
    for (id, node) in nodes.iter().enumerate().rev() {
        if is_live[id] {
            for needed in node.needs() {
                is_live[needed] = true;
            }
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
    /// Applies an operation to the two values without their signs, and gives the result this sign.
    fn apply(self, operation: Operation, other: Self, is_negated: bool) -> Self {
        Self { source: self.graph.node(operation, [self.source, other.source]), is_negated, ..self }
    }

    /// The conjugate a₀ − a₁u of a₀ + a₁u.
    pub fn conjugate(self) -> Self {
        self.apply(Operation::Conjugate, self, self.is_negated)
    }

    /// The value times u, where u² is −1.
    pub fn rotate(self) -> Self {
        self.apply(Operation::Rotate, self, self.is_negated)
    }

    /// The quotient of the real parts as plain integers. See [`Operation::Divide`].
    pub fn divide_plain(self, divisor: Self) -> Self {
        self.apply(Operation::Divide, divisor, self.is_negated != divisor.is_negated)
    }

    /// The square, by one multiplication.
    pub fn square(self) -> Self {
        self * self
    }

    /// Twice the value, by one addition.
    pub fn double(self) -> Self {
        self + self
    }

    /// Three times the value, by two additions.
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
            (false, true) => self.apply(Operation::Subtract, other, false),
            (true, false) => other.apply(Operation::Subtract, self, false),
            (false, false) | (true, true) => self.apply(Operation::Add, other, self.is_negated),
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
        self.apply(Operation::Multiply, other, self.is_negated != other.is_negated)
    }
}
