//! The prover. It makes the proof with no blinding first, which needs no MSM for B in G1:
//!
//!   A = α + Σ wᵢ·Aᵢ,   B = β + Σ wᵢ·Bᵢ,   C = Σ wᵢ·Lᵢ + Σ hⱼ·Hⱼ,
//!
//! where hⱼ is a·b − c at the j-th point of the odd coset. snarkjs's H points are Lagrange points of
//! the doubled domain, so there is no division by the vanishing polynomial. Those of arkworks and
//! gnark are for the coefficients of the quotient, which any coset gives; on the odd one the divisor is just −2.

use ark_ec::{AffineRepr, CurveGroup};
use proverd_algebra::{G1, PairingCurve, lanes::TunedField};
use proverd_engine::{Direction, InG1, Ran, Report, Scalars, Vector};

use super::{
    blind,
    commitments::Commitments,
    committing::AwaitedCommitments,
    diagnose,
    key::{Domains, KeyExtras, ProvingKey},
    proof::{Proof, Unblinded},
};
use crate::{
    CommitmentHash, Host, Phase, Result,
    proving::{Awaited, fresh_scalar, holds_on_cpu, retry_on_bad_device, secret_program},
};

impl<E: PairingCurve> ProvingKey<E> {
    /// Makes a proof and verifies it. The witness must have one value for each wire. `hash` is the one that
    /// its commitments were hashed with.
    pub fn prove(
        &self,
        host: &Host,
        extras: &dyn KeyExtras<E>,
        witness: &Vector<E, Scalars>,
        hash: CommitmentHash,
    ) -> Result<(Proof<E>, Commitments<E>, Ran)> {
        retry_on_bad_device(|| {
            let mut report = Report::default();
            let unblinded = self.unblinded(host, witness, || extras.b_in_g1(host), &mut report)?;

            let phase = host.enter(Phase::Blind);
            let proof = self.blinded(&unblinded)?;
            drop(phase);

            let _phase = host.enter(Phase::Check);
            let commitments = &unblinded.commitments;
            let claim = self.verifying.claim(&proof, commitments, self.public_signals(witness), hash);
            if proof.is_in_subgroups() && commitments.is_in_subgroup() && holds_on_cpu(host, claim)? {
                return Ok(Some((proof, unblinded.commitments, report.ran)));
            }
            diagnose::blame(host, self, extras, witness, hash, &unblinded, &report)?;
            Ok(None)
        })
    }

    /// Submits and awaits the programs of one proof, for a blank key and a witness of zeros.
    pub(super) fn rehearse(&self, host: &Host) -> Result<()> {
        let witness = Vector::new(vec![E::Fr::default(); self.wires()]);
        let b_in_g1 = || Ok(vec![G1::<E>::generator(); self.wires()]);
        self.unblinded(host, &witness, b_in_g1, &mut Report::default())?;
        Ok(())
    }

    /// Computes A, B, C and the commitments. `b_in_g1` is called only if A is infinity.
    fn unblinded(
        &self,
        host: &Host,
        witness: &Vector<E, Scalars>,
        b_in_g1: impl FnOnce() -> Result<Vec<G1<E>>>,
        report: &mut Report,
    ) -> Result<Unblinded<E>> {
        let phase = host.enter(Phase::Evaluate);
        let products = self.matrices.evaluate(host, witness)?;
        drop(phase);

        // All sums start before any is awaited, so that several devices can share them.
        let _phase = host.enter(Phase::Compute);
        let h = self.start_quotient(host, products);
        let b = Awaited::msm(host, &self.b, witness);
        let a = Awaited::msm(host, &self.a, witness);
        let l = Awaited::msm(host, &self.l, witness);
        let commitments = AwaitedCommitments::start(host, &self.commitments, witness);

        let a = (self.verifying.alpha + a.point(report)?).into_affine();
        let b = (self.verifying.beta + b.point(report)?).into_affine();
        let l = l.point(report)?;
        let h = h.point(report)?;
        let commitments = commitments.wait(report)?;
        let proof = Proof::<E> { a, b, c: (l + h).into_affine() };
        if !proof.a.is_zero() {
            return Ok(Unblinded { proof, b_g1: None, commitments });
        }

        let bases = Vector::<E, InG1>::new(b_in_g1()?);
        let sum = Awaited::msm(host, &bases, witness).point(report)?;
        Ok(Unblinded { proof, b_g1: Some((self.beta_g1 + sum).into_affine()), commitments })
    }

    /// Submits Σ hⱼ·Hⱼ as one program, given the values of a and b in each row.
    fn start_quotient(&self, host: &Host, [a, b]: [Vec<E::Fr>; 2]) -> Awaited<E, InG1> {
        let mut program = secret_program();
        let a = program.input::<Scalars>(a);
        let b = program.input::<Scalars>(b);
        let c = program.mul(a, b);
        let Domains { rows, coset } = &self.domains;
        let [a, b] = [a, b].map(|values| {
            let coefficients = program.ntt(values, rows, Direction::Inverse);
            program.ntt(coefficients, coset, Direction::Forward)
        });
        let product = program.mul(a, b);
        let c = program.ntt(c, rows, Direction::Inverse);
        let scalars = if self.h_takes_coefficients {
            // The NTT is linear, so c need not go to the coset and back.
            let product = program.ntt(product, coset, Direction::Inverse);
            let difference = program.sub(product, c);
            program.scale(difference, -E::Fr::from(2u64).invert_vartime())
        } else {
            let c = program.ntt(c, coset, Direction::Forward);
            program.sub(product, c)
        };
        let bases = program.resident(&self.h);
        let sum = program.msm(bases, scalars);
        Awaited::start(host, program, sum)
    }

    /// Blinds a proof with fresh randomness.
    fn blinded(&self, Unblinded { proof, b_g1, .. }: &Unblinded<E>) -> Result<Proof<E>> {
        let r = fresh_scalar::<E::Fr>()?;
        let s = fresh_scalar::<E::Fr>()?;
        let delta = self.verifying.delta;
        Ok(match *b_g1 {
            None => blind::rerandomise(proof, delta, &r, &s),
            Some(b_g1) => blind::classical(proof, b_g1, self.delta_g1, delta, &r, &s),
        })
    }
}
