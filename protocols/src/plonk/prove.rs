//! The prover's five rounds. NTTs, MSMs and products of values go to the engine.

use std::array::from_fn;

use ark_ff::AdditiveGroup;
use proverd_algebra::{G1, PairingCurve, Secret};
use proverd_engine::{Direction, Ran, Report, Scalars, Vector};

use super::{
    grid::Values,
    key::ProvingKey,
    layout::{EXTRA_COEFFICIENTS, FIRST_SIGMA},
    polynomial::{combine, divide, evaluate},
    proof::Proof,
    quotient::Dividend,
    snarkjs::challenge,
    verify::Challenges,
};
use crate::{
    Host, Phase, Result,
    proving::{Awaited, fresh_scalar, holds_on_cpu, powers, retry_on_bad_device, secret_program},
};

/// The number of random terms that blind each of a, b and c.
const WIRE_BLINDERS: usize = 2;
/// The number of random terms that blind z, which is opened at two points.
const Z_BLINDERS: usize = 3;

/// The polynomials of the first three rounds, and their commitments.
struct Committed<E: PairingCurve> {
    wires: [Values<E>; 3],
    z: Values<E>,
    quotient: [Values<E>; 3],
    /// The commitments to a, b, c, z and the three parts of t.
    points: [G1<E>; 7],
    challenges: Challenges<E::Fr>,
}

impl<E: PairingCurve> ProvingKey<E> {
    /// Makes a proof and verifies it. The witness must have one value for each wire.
    pub fn prove(&self, host: &Host, witness: &[E::Fr]) -> Result<(Proof<E>, Ran)> {
        let public = self.public_signals(witness);
        retry_on_bad_device(|| {
            let phase = host.enter(Phase::Evaluate);
            let columns = self.wiring.fill(host, witness, self.size())?;
            drop(phase);

            let phase = host.enter(Phase::Compute);
            let mut report = Report::default();
            let committed = self.commit_all(host, columns, public, &mut report)?;
            let proof = self.open(host, committed, public, &mut report)?;
            drop(phase);

            let _phase = host.enter(Phase::Check);
            let is_in_subgroup = proof.is_in_subgroup();
            let claim = self.verifying.claim(&proof, public)?;
            if is_in_subgroup && holds_on_cpu(host, claim)? {
                return Ok(Some((proof, report.ran)));
            }
            self.blame(host, witness, &report, is_in_subgroup)?;
            Ok(None)
        })
    }

    /// Submits and awaits the programs of one proof, for a blank key and a witness of zeros.
    pub(super) fn rehearse(&self, host: &Host) -> Result<()> {
        let mut report = Report::default();
        let columns = from_fn(|_| vec![E::Fr::ZERO; self.size()]);
        let committed = self.commit_all(host, columns, &[], &mut report)?;
        self.open(host, committed, &[], &mut report)?;
        Ok(())
    }

    /// Runs rounds 1 to 3, given the values of a, b and c in each row.
    fn commit_all(
        &self,
        host: &Host,
        columns: [Vec<E::Fr>; 3],
        public: &[E::Fr],
        report: &mut Report,
    ) -> Result<Committed<E>> {
        // Only round 3 waits for PI.
        let mut public_rows = vec![E::Fr::ZERO; self.size()];
        for (row, signal) in public_rows.iter_mut().zip(public) {
            *row = -*signal;
        }
        let public_polynomial = self.start_interpolation(host, public_rows);

        // Round 1: the wires.
        let wires = columns.each_ref().map(|values| self.start_interpolation(host, values.clone()));
        let [a, b, c] = wires.map(|wire| self.await_and_blind(wire, WIRE_BLINDERS, report));
        let wires = [a?, b?, c?];
        let [a, b, c] = self.commit(host, wires.each_ref(), report)?;
        let [beta, gamma] = self.verifying.beta_and_gamma(public, &[a, b, c]);

        // Round 2: the permutation.
        let (z_rows, _) = self.grand_product(host, columns, [beta, gamma], report)?;
        let z = self.start_interpolation(host, z_rows);
        let z = self.await_and_blind(z, Z_BLINDERS, report)?;
        let [z_point] = self.commit(host, [&z], report)?;
        let alpha = challenge::<E>(&[beta, gamma], &[z_point]);

        // Round 3: the quotient.
        let public = &public_polynomial.values(report)?;
        let dividend = Dividend { wires: &wires, z: &z, public, beta, gamma, alpha };
        let parts = self.quotient(host, &dividend, report)?;
        let quotient = self.blind_parts(parts)?;
        let [t1, t2, t3] = self.commit(host, quotient.each_ref(), report)?;
        let xi = challenge::<E>(&[alpha], &[t1, t2, t3]);

        let challenges = Challenges { beta, gamma, alpha, xi };
        Ok(Committed { wires, z, quotient, points: [a, b, c, z_point, t1, t2, t3], challenges })
    }

    /// Runs rounds 4 and 5.
    fn open(
        &self,
        host: &Host,
        committed: Committed<E>,
        public: &[E::Fr],
        report: &mut Report,
    ) -> Result<Proof<E>> {
        let Committed { wires, z, quotient, points: [a, b, c, z_point, t1, t2, t3], challenges } = committed;
        let xi = challenges.xi;
        let xi_next = xi * self.parts().omega;
        let opened_at_xi = || wires.iter().chain(&self.polynomials[FIRST_SIGMA..][..2]);

        // Round 4: the evaluations, of which z's is the last.
        let z_next = evaluate(host, &z, xi_next)?;
        let mut evaluations = [z_next; 6];
        for (value, polynomial) in evaluations.iter_mut().zip(opened_at_xi()) {
            *value = evaluate(host, polynomial, xi)?;
        }

        // Round 5: the openings. The engine sums the one at ξω while the host prepares the one at ξ.
        let opening_next = Vector::new(divide(host, z.to_vec(), xi_next)?);
        let w_next = Awaited::msm(host, &self.powers, &opening_next);
        drop(opening_next);

        let (linear, v) = self.verifying.linearise(public, challenges, evaluations)?;
        let mut terms = Vec::from_iter(linear.for_key.into_iter().zip(&self.polynomials));
        terms.push((linear.for_z, &z));
        terms.extend(linear.for_quotient.into_iter().zip(&quotient));
        terms.extend(powers(v).skip(1).zip(opened_at_xi()));
        let terms = Vec::from_iter(terms.into_iter().map(|(factor, polynomial)| (factor, &polynomial[..])));
        let sum = combine(host, &terms, z.len())?;
        let opening = Vector::new(divide(host, sum, xi)?);
        let [w] = self.commit(host, [&opening], report)?;
        let w_next = w_next.point(report)?;
        Ok(Proof { points: [a, b, c, z_point, t1, t2, t3, w, w_next], evaluations })
    }

    /// Submits the NTT that finds the polynomial with these values in the rows.
    fn start_interpolation(&self, host: &Host, values: Vec<E::Fr>) -> Awaited<E, Scalars> {
        let mut program = secret_program();
        let values = program.input(values);
        let coefficients = program.ntt(values, &self.rows.domain, Direction::Inverse);
        Awaited::start(host, program, coefficients)
    }

    /// Waits for a polynomial, and adds Xⁿ − 1 times a random one with `terms` coefficients. That leaves the
    /// rows as they are.
    fn await_and_blind(
        &self,
        polynomial: Awaited<E, Scalars>,
        terms: usize,
        report: &mut Report,
    ) -> Result<Values<E>> {
        let n = self.size();
        let coefficients = polynomial.values(report)?;
        let mut blinded = [&coefficients[..], &[E::Fr::ZERO; EXTRA_COEFFICIENTS]].concat();
        for i in 0..terms {
            blinded[n + i] = *fresh_scalar()?;
            blinded[i] = (Secret(blinded[i]) - Secret(blinded[n + i])).0;
        }
        Ok(Vector::new(blinded))
    }

    /// Moves a random term from each part of the quotient to the one below, which leaves their sum as it is.
    fn blind_parts(&self, mut parts: [Vec<E::Fr>; 3]) -> Result<[Values<E>; 3]> {
        let n = self.size();
        for i in 0..2 {
            parts[i][n] = *fresh_scalar()?;
            parts[i + 1][0] = (Secret(parts[i + 1][0]) - Secret(parts[i][n])).0;
        }
        Ok(parts.map(Vector::new))
    }
}
