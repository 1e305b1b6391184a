//! The operands of a pairing's steps, and the groups of pairs that share a Miller loop.

use ark_ec::AffineRepr;
use proverd_algebra::{G1, G2, PairingCurve};
use proverd_engine::{BufferId, Op, Pairs, Program};

use crate::compiler::plan::PAIRS_AT_ONCE;

/// Some Miller loops over equally many pairs each.
#[derive(Clone, Copy)]
pub struct Loops {
    /// The number of loops, which may be 0.
    pub count: u64,
    /// The pairs in each loop.
    pub pairs: u32,
}

/// The buffers that the step's Miller loop pairs, if it has one.
pub fn pair_lists(op: &Op) -> Option<Vec<Pairs>> {
    match *op {
        Op::MillerLoop(ref lists) => Some(lists.clone()),
        Op::SecretPairing { g1, g2 } => Some(vec![Pairs { g1, g2, is_prepared: false }]),
        _ => None,
    }
}

/// The number of pairs, or of values of Fp12, that a step of a pairing takes.
pub fn operand_count(program: &Program, op: &Op) -> u64 {
    let len_of = |buffer: BufferId| program.steps()[buffer].len as u64;
    match pair_lists(op) {
        Some(lists) => lists.iter().map(|pairs| len_of(pairs.g1)).sum(),
        None => op.operands().into_iter().map(len_of).sum(),
    }
}

/// The pairs that have no point at infinity. The others contribute 1, and the device never sees them.
pub fn finite_pairs<'a, E: PairingCurve>(
    g1: impl IntoIterator<Item = &'a G1<E>>,
    g2: impl IntoIterator<Item = &'a G2<E>>,
) -> impl Iterator<Item = (G1<E>, G2<E>)> {
    let pairs = g1.into_iter().copied().zip(g2.into_iter().copied());
    pairs.filter(|(p, q)| !p.is_zero() && !q.is_zero())
}

/// The Miller loops for this many pairs: the full ones, and then one for the rest.
pub fn loops(pairs: u64) -> [Loops; 2] {
    let full = pairs / u64::from(PAIRS_AT_ONCE);
    let rest = pairs % u64::from(PAIRS_AT_ONCE);
    [Loops { count: full, pairs: PAIRS_AT_ONCE }, Loops { count: rest.min(1), pairs: rest as u32 }]
}
