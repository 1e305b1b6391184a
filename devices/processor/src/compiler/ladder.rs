//! The routines and the script that multiply by a secret scalar, with one doubling and one addition for each bit.
//!
//! The engine has no branch and no selection, so the scalar reaches it as data. With B = (k + 2ⁿ − 1)/2 mod r,
//! k = Σ (2bᵢ − 1)·2ⁱ over the n bits of B. So every digit is 1 or −1, no addition is a dummy, and the sum is never at
//! infinity on its way. On the BLS curves Q = (βx, −y) is u²·P, where u is the curve's seed. There B is cut into
//! B₁ + B₂·u², and a step adds ±P ± Q. Elsewhere Q is the neutral point.
//!
//! The table holds the sums and differences of the coordinates of P + Q and P − Q. A step gets its two digits s and t
//! as ρ, stρ, sρ and tρ, and six products make of them the point sP + tQ, scaled by 2ρ.
//!
//! Randomising draws ρ anew for each step. Equal values in a row would still show the digits in a single trace, so
//! each of the four has a random factor of its own too, and the table's entries have the product of the other three.

use std::{array::from_fn, sync::OnceLock};

use ark_ff::PrimeField;
use proverd_algebra::{PairingCurve, jubjub, pairing::Family};

use super::{
    graph::{Graph, Node},
    laws::{Form, Law, Projective, normalise},
    microcode::Microcode,
    script::Script,
};
use crate::{
    countermeasures::Countermeasures,
    isa::{
        GLOBAL_ENTRIES, PAIR_ENTRIES,
        Space::{self, Constant, First, Result as State, Second},
    },
};

// Where the ladder's values lie in the global bank. All before the table are loaded at the start.
/// The constant of the group's law.
const LAW: u32 = 0;
/// Montgomery's R.
const RADIX: u32 = 1;
/// What the endomorphism multiplies x by.
const BETA: u32 = 2;
/// What the coordinates of P are scaled by.
const SCALE: u32 = 3;
/// What the table's entries are scaled by, one for each of a step's four values.
const WEIGHTS: u32 = 4;
const P: u32 = 8;
const Q: u32 = 11;
/// The running sum of each share of the scalar.
const SUMS: [u32; 2] = [14, 17];
/// The sums, and then the differences, of the coordinates of P + Q and P − Q.
const TABLE: [u32; 2] = [20, 23];
/// The steps for which each share's digits have room at once.
const STEPS_AT_ONCE: u32 = 28;
/// Each share's digits, as four values for each step.
const DIGITS: [u32; 2] = [26, 26 + STEPS_AT_ONCE * PAIR_ENTRIES];
const _: () = assert!(DIGITS[1] + STEPS_AT_ONCE * PAIR_ENTRIES <= GLOBAL_ENTRIES);

/// The entries that are loaded at the start.
const FIRST_INPUTS: u32 = TABLE[0];
/// The index of the coordinate that negating a point negates.
const SIGNED_COORDINATE: usize = 1;

/// A routine of the ladder.
///
/// All are called with `result` at 0. The steps have each share's digits at `first` and `second`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Routine {
    /// Scales the projective coordinates of P.
    Randomise,
    /// Makes Q from P.
    Endomorphism,
    /// Makes the table from P and Q.
    Table,
    /// Doubles the first share's sum, and adds the point that its digits select.
    Step,
    /// Takes a step of both shares. Each fills the cycles in which the other waits for its products.
    SplitStep,
    /// Adds the second share's sum to the first's.
    Join,
    /// Puts the affine coordinates of the first share's sum in place of P.
    Normalise,
}

fn trace_table<'g>(graph: &'g Graph, law: &Law<'g>) {
    let p = graph.read_from(State, P);
    let [qx, qy, qz] = graph.read_from(State, Q);
    let plus = law.add(p, [qx, qy, qz]);
    let minus = law.add(p, [qx, -qy, qz]);
    // Each entry has the weight of the value that a step multiplies it by.
    let weight = |coordinate: usize, half: u32| {
        let first_value = if coordinate == SIGNED_COORDINATE { 2 } else { 0 };
        graph.read(Constant, WEIGHTS + first_value + half)
    };
    let sums: Projective = from_fn(|i| (plus[i] + minus[i]) * weight(i, 0));
    graph.write_from(State, TABLE[0], sums);
    let differences: Projective = from_fn(|i| (plus[i] - minus[i]) * weight(i, 1));
    graph.write_from(State, TABLE[1], differences);
}

/// Traces a step of the sum that lies at `sum`, whose digits are in this space.
fn trace_step<'g>(graph: &'g Graph, law: &Law<'g>, sum: u32, digits: Space) {
    let [rho, st_rho, s_rho, t_rho] = graph.read_all(digits);
    let sums: Projective = graph.read_from(State, TABLE[0]);
    let differences: Projective = graph.read_from(State, TABLE[1]);
    let addend = from_fn(|i| match i {
        SIGNED_COORDINATE => s_rho * sums[i] + t_rho * differences[i],
        _ => rho * sums[i] + st_rho * differences[i],
    });
    let doubled = law.double(graph.read_from(State, sum));
    graph.write_from(State, sum, law.add(doubled, addend));
}

fn trace(form: Form, routine: Routine) -> Vec<Node> {
    let graph = Graph::default();
    let constant = |at| graph.read(Constant, at);
    let point = |at| graph.read_from::<3>(State, at);
    let law = Law { form, constant: constant(LAW) };
    match routine {
        Routine::Randomise => {
            let scaled = point(P).map(|coordinate| coordinate * constant(SCALE));
            graph.write_from(State, P, scaled);
        }
        Routine::Endomorphism => {
            let [x, y, z] = point(P);
            graph.write_from(State, Q, [x * constant(BETA), -y, z]);
        }
        Routine::Table => trace_table(&graph, &law),
        Routine::Step => trace_step(&graph, &law, SUMS[0], First),
        Routine::SplitStep => {
            trace_step(&graph, &law, SUMS[0], First);
            trace_step(&graph, &law, SUMS[1], Second);
        }
        Routine::Join => graph.write_from(State, SUMS[0], law.add(point(SUMS[0]), point(SUMS[1]))),
        Routine::Normalise => graph.write_from(State, P, normalise(point(SUMS[0]), constant(RADIX))),
    }
    graph.finish()
}

/// The ladder's routines for curves of this form. They are compiled on first use.
pub fn microcode(form: Form) -> &'static Microcode<Routine> {
    use Routine::*;
    static COMPILED: [OnceLock<Microcode<Routine>>; 2] = [const { OnceLock::new() }; _];
    let all = [Randomise, Endomorphism, Table, Step, SplitStep, Join, Normalise];
    COMPILED[form as usize].get_or_init(|| Microcode::for_rtl(all, |routine| trace(form, routine)))
}

/// The ladder for one group: all that its instructions depend on.
#[derive(Clone, Copy)]
pub struct Ladder {
    form: Form,
    /// The multiple of P that Q is, unless Q is the neutral point.
    pub(super) eigenvalue: Option<u128>,
    /// The number of steps, which is the bits in each part of a recoded scalar.
    pub(super) steps: u32,
}

impl Ladder {
    /// The ladder for Jubjub.
    pub const JUBJUB: Self =
        Self { form: Form::Edwards, eigenvalue: None, steps: jubjub::Scalar::MODULUS_BIT_SIZE };

    /// The ladder for both G1 and G2 of a curve.
    pub fn of<E: PairingCurve>() -> Self {
        let form = Form::Weierstrass;
        match E::PARAMETERS.family {
            Family::Bls12 => {
                let seed_squared = u128::from(E::PARAMETERS.seed).pow(2);
                // r is below u⁴, so neither part of B reaches u².
                Self { form, eigenvalue: Some(seed_squared), steps: seed_squared.ilog2() + 1 }
            }
            Family::Bn(_) => Self { form, eigenvalue: None, steps: E::Fr::MODULUS_BIT_SIZE },
        }
    }

    /// How many steps each round of loading digits serves.
    pub(super) fn rounds(self) -> impl Iterator<Item = u32> {
        (0..self.steps).step_by(STEPS_AT_ONCE as usize).map(move |done| STEPS_AT_ONCE.min(self.steps - done))
    }

    /// The number of inputs that the script takes if the scalar is split.
    pub(super) fn max_inputs(self) -> usize {
        (FIRST_INPUTS + 2 * PAIR_ENTRIES * self.steps) as usize
    }

    /// The script of one multiplication. Its outputs are the product's two affine coordinates.
    pub fn script(self, countermeasures: Countermeasures) -> Script<Routine> {
        let splits = countermeasures.splits_scalars;
        let step = if splits { Routine::SplitStep } else { Routine::Step };
        let mut script = Script::new(microcode(self.form));
        script.load(0, FIRST_INPUTS);
        if countermeasures.randomises_coordinates {
            script.call(Routine::Randomise, [0; 3]);
        }
        if self.eigenvalue.is_some() {
            script.call(Routine::Endomorphism, [0; 3]);
        }
        script.call(Routine::Table, [0; 3]);
        for steps in self.rounds() {
            script.load(DIGITS[0], steps * PAIR_ENTRIES);
            if splits {
                script.load(DIGITS[1], steps * PAIR_ENTRIES);
            }
            script.call_advancing(step, [0, DIGITS[0], DIGITS[1]], steps);
        }
        if splits {
            script.call(Routine::Join, [0; 3]);
        }
        script.call(Routine::Normalise, [0; 3]);
        script.store(P, 2);
        script
    }
}
