//! A proving key, as it is held in memory.

use ark_ec::AffineRepr;
use ark_ff::{FftField, Field};
use proverd_algebra::{G1, G2, PairingCurve};
use proverd_engine::{Domain, InG1, InG2, Vector};

use super::{
    committing::CommitmentBases,
    matrices::{Matrices, MatricesBuilder},
    verify::VerifyingKey,
};
use crate::{Host, Result, constraints::Constraints, proving::root_of_unity};

/// All of a key that almost every proof needs. Its points are on their curves.
pub(crate) struct ProvingKey<E: PairingCurve> {
    /// The key that each new proof is checked with.
    pub verifying: VerifyingKey<E>,
    pub beta_g1: G1<E>,
    pub delta_g1: G1<E>,
    pub matrices: Matrices<E::Fr>,
    /// Aᵢ for each wire.
    pub a: Vector<E, InG1>,
    /// Bᵢ for each wire.
    pub b: Vector<E, InG2>,
    /// Lᵢ for each wire. Infinity stands for the public wires, so that A, B and L take the same scalars.
    pub l: Vector<E, InG1>,
    /// Hⱼ for each row.
    pub h: Vector<E, InG1>,
    /// Whether H is for the coefficients of the quotient, and not for values on the coset.
    pub h_takes_coefficients: bool,
    /// Whether the matrices came with the key, as a `.zkey`'s do, and not from the circuit's constraints.
    pub has_own_matrices: bool,
    pub domains: Domains<E>,
    /// One for each commitment of `verifying`. Infinity stands in L for their wires.
    pub commitments: Vec<CommitmentBases<E>>,
}

impl<E: PairingCurve> ProvingKey<E> {
    /// A key with no constraints whose points are all generators.
    pub(super) fn blank(rows: u32, wires: u32) -> Result<Self> {
        let g1 = G1::<E>::generator();
        let g2 = G2::<E>::generator();
        Ok(Self {
            verifying: VerifyingKey::new(g1, g2, g2, g2, vec![g1])?,
            beta_g1: g1,
            delta_g1: g1,
            matrices: MatricesBuilder::new(rows as usize, 0).finish(),
            a: Vector::new(vec![g1; wires as usize]),
            b: Vector::new(vec![g2; wires as usize]),
            l: Vector::new(vec![g1; wires as usize]),
            h: Vector::new(vec![g1; rows as usize]),
            h_takes_coefficients: false,
            has_own_matrices: true,
            domains: Domains::of_snarkjs(rows),
            commitments: Vec::new(),
        })
    }

    /// The number of values in a witness.
    pub(super) fn wires(&self) -> usize {
        self.a.len()
    }

    /// The public signals among the values of a witness.
    pub fn public_signals<'a>(&self, witness: &'a [E::Fr]) -> &'a [E::Fr] {
        &witness[1..=self.verifying.public_signals()]
    }
}

/// What a prover needs so seldom that it is fetched each time, and not held with the key.
pub(crate) trait KeyExtras<E: PairingCurve> {
    /// Bᵢ in G1 for each wire.
    fn b_in_g1(&self, host: &Host) -> Result<Vec<G1<E>>>;

    /// The circuit's constraints, if they were given.
    fn constraints(&self) -> Result<Option<Box<dyn Constraints<E::Fr> + '_>>>;

    /// What to tell the owner of a key that turns out to be bad.
    fn advice(&self) -> &'static str;
}

/// The points at which the polynomials of a proof are evaluated.
pub(crate) struct Domains<E: PairingCurve> {
    /// One point for each row.
    pub rows: Domain<E>,
    /// The odd coset of those points.
    pub coset: Domain<E>,
}

impl<E: PairingCurve> Domains<E> {
    /// The domains with snarkjs's roots of unity.
    pub fn of_snarkjs(size: u32) -> Self {
        let root = root_of_unity(2 * u64::from(size));
        Self::with_root(size, root)
            .expect("5 is not a square in snarkjs's fields, and the size is within the limit")
    }

    /// The domains with arkworks' roots of unity.
    pub fn of_arkworks(size: u32) -> Self {
        let root = E::Fr::get_root_of_unity(2 * u64::from(size));
        root.and_then(|root| Self::with_root(size, root)).expect("the size is within the limit")
    }

    /// The domains whose rows are the powers of `root`, or `None` unless its order is the size.
    pub fn with_root_of_rows(size: u32, root: E::Fr) -> Option<Self> {
        Self::with_root(size, root.sqrt()?)
    }

    /// The domains of this size, or `None` unless the order of `root` is twice the size.
    fn with_root(size: u32, root: E::Fr) -> Option<Self> {
        let rows = Domain::plain(size.ilog2(), root.square())?;
        let coset = Domain::odd_coset(size.ilog2(), root)?;
        Some(Self { rows, coset })
    }
}
