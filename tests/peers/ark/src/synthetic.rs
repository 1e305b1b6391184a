//! Circuits of any size that cost a prover what real ones do.
//!
//! That cost depends on the number of rows, on how wide the values are, and on which wires appear
//! in A and in B, since a wire that is absent from one drops out of its MSMs. Each shape repeats a
//! round of a made-up hash until the rows run out. The seed picks the public signals, which start
//! the hash. It has no effect on the constraints, so one key serves every seed.

use std::str::FromStr;

use anyhow::{Error, Result, bail, ensure};
use ark_ff::PrimeField;
use rand::{Rng, SeedableRng, rngs::StdRng};

use crate::circuit::{Circuit, Terms};

const PUBLIC_SIGNALS: usize = 4;
/// Groth16 adds a row for each public signal and for the constant. One more is left empty.
const RESERVED_ROWS: usize = PUBLIC_SIGNALS + 2;
/// The wire whose value is 1.
const ONE: usize = 0;
/// A real hash has few round constants, which matters to a prover that stores each only once.
const ROUND_CONSTANTS: usize = 64;
const WORD_BITS: usize = 32;
/// Enough for the sum of three words.
const CARRY_BITS: usize = 2;

/// The kind of circuit to imitate.
#[derive(Clone, Copy)]
pub enum Shape {
    /// Like Poseidon. Values are full-width, 75% of the wires are in A, and 50% in B.
    Dense,
    /// Like SHA-256. 99% of the values are 0 or 1, 50% of the wires are in A, and 25% in B.
    Bits,
}

impl FromStr for Shape {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "dense" => Ok(Self::Dense),
            "bits" => Ok(Self::Bits),
            _ => bail!("{name:?} is neither `dense` nor `bits`"),
        }
    }
}

/// Makes a circuit that fills all but one of the 2^`log_n` rows of its Groth16 key.
pub fn generate<F: PrimeField>(shape: Shape, log_n: u32, seed: u64) -> Result<Circuit<F>> {
    ensure!((5..=22).contains(&log_n), "LOG_N must be from 5 to 22");
    let rows = (1 << log_n) - RESERVED_ROWS;

    let mut rng = StdRng::seed_from_u64(seed);
    let mut witness = vec![F::ONE];
    witness.extend((0..PUBLIC_SIGNALS).map(|_| match shape {
        Shape::Dense => F::rand(&mut rng),
        Shape::Bits => F::from(rng.r#gen::<u32>()),
    }));
    let circuit = Circuit { matrices: Default::default(), witness, public_signals: PUBLIC_SIGNALS };

    let mut builder = Builder { circuit };
    let constants = &mut StdRng::seed_from_u64(u64::MAX);
    match shape {
        Shape::Dense => builder.dense_rounds(rows, constants),
        Shape::Bits => builder.bit_rounds(rows, constants),
    }
    Ok(builder.cut_to(rows))
}

/// Adds constraints to a circuit, and works out the value of each new wire as it goes.
struct Builder<F> {
    circuit: Circuit<F>,
}

impl<F: PrimeField> Builder<F> {
    /// Each round mixes the state and raises the result to the fifth power. Of its four wires, x
    /// and x² are in A and B, x⁴ is in A alone, and x⁵ is in neither.
    fn dense_rounds(&mut self, rows: usize, rng: &mut StdRng) {
        let weights: [F; PUBLIC_SIGNALS] = std::array::from_fn(|_| F::rand(rng));
        let constants: [F; ROUND_CONSTANTS] = std::array::from_fn(|_| F::rand(rng));
        let mut state: Vec<usize> = (1..=PUBLIC_SIGNALS).collect();
        for &constant in constants.iter().cycle() {
            if self.circuit.constraints() >= rows {
                break;
            }
            let mut mix = vec![(constant, ONE)];
            mix.extend(weights.into_iter().zip(state.iter().copied()));
            let x = self.sum(mix);
            let x2 = self.product(x, x);
            let x4 = self.product(x2, x2);
            let x5 = self.product(x4, x);
            state.remove(0);
            state.push(x5);
        }
    }

    /// Each round makes a word: (newest rotated XOR previous) + oldest + a constant. That takes
    /// four wires a bit. The word's own bit is in A and B, the rotated copy is in A alone, and the
    /// XOR and its copy are in neither. circom makes such copies between components.
    fn bit_rounds(&mut self, rows: usize, rng: &mut StdRng) {
        let constants: [u32; ROUND_CONSTANTS] = std::array::from_fn(|_| rng.r#gen());
        let mut words: Vec<_> = (1..=PUBLIC_SIGNALS).map(|wire| self.low_word(wire)).collect();
        for &constant in constants.iter().cycle() {
            if self.circuit.constraints() >= rows {
                break;
            }
            let oldest = words.remove(0);
            let previous = &words[words.len() - 2];
            let newest = &words[words.len() - 1];
            let mut mixed = Vec::new();
            for (place, &bit) in previous.iter().enumerate() {
                let rotated = self.copy(newest[(place + 7) % WORD_BITS]);
                let xor = self.xor(rotated, bit);
                mixed.push(self.copy(xor));
            }
            let addends = [vec![(F::from(constant), ONE)], as_number(&oldest), as_number(&mixed)];
            let total = self.sum(addends.concat());
            words.push(self.low_word(total));
        }
    }

    /// Drops the end of the last round, so that exactly `rows` constraints and their wires remain.
    fn cut_to(mut self, rows: usize) -> Circuit<F> {
        for matrix in &mut self.circuit.matrices {
            matrix.truncate(rows);
        }
        let all_terms = self.circuit.matrices.iter().flatten().flatten();
        let last_wire = all_terms.map(|&(_, wire)| wire).fold(PUBLIC_SIGNALS, usize::max);
        self.circuit.witness.truncate(last_wire + 1);
        self.circuit
    }

    fn value(&self, wire: usize) -> F {
        self.circuit.witness[wire]
    }

    fn new_wire(&mut self, value: F) -> usize {
        self.circuit.witness.push(value);
        self.circuit.witness.len() - 1
    }

    /// Requires that a · b = c.
    fn require(&mut self, a: Terms<F>, b: Terms<F>, c: Terms<F>) {
        for (matrix, terms) in self.circuit.matrices.iter_mut().zip([a, b, c]) {
            matrix.push(terms);
        }
    }

    /// Requires that a wire equals a sum. As in circom's output, A and B are empty.
    fn require_sum(&mut self, wire: usize, mut terms: Terms<F>) {
        terms.push((-F::ONE, wire));
        self.require(Vec::new(), Vec::new(), terms);
    }

    fn sum(&mut self, terms: Terms<F>) -> usize {
        let value = terms.iter().map(|&(coefficient, wire)| coefficient * self.value(wire)).sum();
        let result = self.new_wire(value);
        self.require_sum(result, terms);
        result
    }

    fn copy(&mut self, wire: usize) -> usize {
        self.sum(vec![(F::ONE, wire)])
    }

    fn product(&mut self, x: usize, y: usize) -> usize {
        let result = self.new_wire(self.value(x) * self.value(y));
        self.require(vec![(F::ONE, x)], vec![(F::ONE, y)], vec![(F::ONE, result)]);
        result
    }

    /// For bits, 2x · y = x + y - (x XOR y).
    fn xor(&mut self, x: usize, y: usize) -> usize {
        let result = self.new_wire(F::from(self.value(x) != self.value(y)));
        let c = vec![(F::ONE, x), (F::ONE, y), (-F::ONE, result)];
        self.require(vec![(F::from(2u64), x)], vec![(F::ONE, y)], c);
        result
    }

    /// Splits a wire into a word and its carry, and returns the word's bits, lowest first.
    fn low_word(&mut self, wire: usize) -> Vec<usize> {
        let number = self.value(wire).into_bigint().as_ref()[0];
        let mut bits = Vec::new();
        for place in 0..WORD_BITS + CARRY_BITS {
            let bit = self.new_wire(F::from((number >> place) & 1));
            self.require(vec![(-F::ONE, ONE), (F::ONE, bit)], vec![(F::ONE, bit)], Vec::new());
            bits.push(bit);
        }
        self.require_sum(wire, as_number(&bits));
        bits.truncate(WORD_BITS);
        bits
    }
}

/// The number that has these bits, lowest first.
fn as_number<F: PrimeField>(bits: &[usize]) -> Terms<F> {
    bits.iter().enumerate().map(|(place, &bit)| (F::from(1u64 << place), bit)).collect()
}
