//! The prover's side of gnark's commitments: D = Σ wᵢ·Pᵢ over the committed wires, and its proof of knowledge
//! σ·D = Σ wᵢ·(σ·Pᵢ). `commitments` has the verifier's side.

use ark_ec::CurveGroup;
use ark_ec::short_weierstrass::Projective;
use proverd_algebra::{G1, PairingCurve};
use proverd_engine::{InG1, ProgramBuilder, Report, Scalars, Trust, Vector};

use super::commitments::{Commitments, folding_challenge};
use crate::{
    Host, Result,
    proving::{Awaited, powers},
};

/// What a proving key has for one commitment.
pub(crate) struct CommitmentBases<E: PairingCurve> {
    /// The wire that holds the commitment's hash.
    pub hash_wire: u32,
    /// The private wires that it commits to.
    pub wires: Vec<u32>,
    /// Pᵢ for each of those.
    pub bases: Vector<E, InG1>,
    /// σ·Pᵢ for each of those.
    pub sigma_bases: Vector<E, InG1>,
}

impl<E: PairingCurve> CommitmentBases<E> {
    /// Computes D for a solver, which needs its hash before it can go on. There must be a value for each wire.
    pub fn commit(&self, host: &Host, values: Vec<E::Fr>, report: &mut Report) -> Result<G1<E>> {
        // The point leaves unchecked. A wrong one would spoil the witness, and the caller would be blamed for that.
        let mut program = ProgramBuilder::default().needing(Trust::ALL);
        let bases = program.resident(&self.bases);
        let values = program.input::<Scalars>(values);
        let sum = program.msm(bases, values);
        Ok(Awaited::start(host, program, sum).point(report)?)
    }
}

/// The commitments of one witness, which the engine is computing.
pub(super) struct AwaitedCommitments<E: PairingCurve> {
    points: Vec<Awaited<E, InG1>>,
    proofs: Vec<Awaited<E, InG1>>,
    hashes: Vec<E::Fr>,
}

impl<E: PairingCurve> AwaitedCommitments<E> {
    /// Submits both sums of each commitment. It does not wait.
    pub fn start(host: &Host, keys: &[CommitmentBases<E>], witness: &[E::Fr]) -> Self {
        let mut awaited = Self { points: Vec::new(), proofs: Vec::new(), hashes: Vec::new() };
        for key in keys {
            let values = Vector::new(key.wires.iter().map(|&wire| witness[wire as usize]).collect());
            awaited.points.push(Awaited::msm(host, &key.bases, &values));
            awaited.proofs.push(Awaited::msm(host, &key.sigma_bases, &values));
            awaited.hashes.push(witness[key.hash_wire as usize]);
        }
        awaited
    }

    /// Waits for the sums, and folds the proofs of knowledge into one.
    pub fn wait(self, report: &mut Report) -> Result<Commitments<E>> {
        let mut points = Vec::new();
        for point in self.points {
            points.push(point.point(report)?);
        }
        // The challenge is public, so the time of these products tells nothing.
        let mut knowledge = Projective::<E::G1>::default();
        for (proof, factor) in self.proofs.into_iter().zip(powers(folding_challenge(&self.hashes))) {
            knowledge += proof.point(report)? * factor;
        }
        Ok(Commitments { points, knowledge: knowledge.into_affine() })
    }
}
