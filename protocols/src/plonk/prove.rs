//! The prover's five rounds. NTTs, MSMs and products of values go to the engine.

use std::{array::from_fn, sync::Arc};

use ark_ec::AffineRepr;
use ark_ff::AdditiveGroup;
use proverd_algebra::{G1, G2, Group, PairingCurve, Secret};
use proverd_engine::{Direction, Report, Scalars, Vector};

use super::{
    EXTRA_COEFFICIENTS, FIRST_SIGMA, KeyParts, Proof, ProvingKey, SnarkjsKey, VerifyingKey, Wiring,
    key::Values,
    polynomial::{combine, divide, evaluate},
    quotient::Dividend,
    snarkjs::challenge,
    verify::{Challenges, powers},
};
use crate::{
    Host, KeyInfo, KeySources, Phase, ProofData, ProofEncoding, Proved, Prover, Result, Source, claim,
    formats::{calldata, snarkjs},
    proving::{Awaited, fresh_scalar, read_witness, retry_on_bad_device, root_of_unity, secret_program},
};

/// The polynomials of the first three rounds, and their commitments.
struct Committed<E: PairingCurve> {
    wires: [Values<E>; 3],
    z: Values<E>,
    quotient: [Values<E>; 3],
    points: [G1<E>; 7],
    challenges: Challenges<E::Fr>,
}

impl<E: PairingCurve> ProvingKey<E> {
    fn interpolate(&self, host: &Host, values: Vec<E::Fr>) -> Awaited<E, Scalars> {
        let mut program = secret_program();
        let values = program.input(values);
        let coefficients = program.ntt(values, &self.rows.domain, Direction::Inverse);
        Awaited::start(host, program, coefficients)
    }

    /// Adds Xⁿ − 1 times a random polynomial with `terms` coefficients, which leaves the rows as they are.
    fn blinded(&self, coefficients: &[E::Fr], terms: usize) -> Result<Values<E>> {
        let mut blinded = [coefficients, &[E::Fr::ZERO; EXTRA_COEFFICIENTS]].concat();
        for i in 0..terms {
            blinded[self.size() + i] = *fresh_scalar()?;
            blinded[i] = (Secret(blinded[i]) - Secret(blinded[self.size() + i])).0;
        }
        Ok(Vector::new(blinded))
    }

    /// Moves a random term from each part of the quotient to the one below, which leaves their sum as it is.
    fn blinded_parts(&self, mut parts: [Vec<E::Fr>; 3]) -> Result<[Values<E>; 3]> {
        for i in 0..2 {
            parts[i][self.size()] = *fresh_scalar()?;
            parts[i + 1][0] = (Secret(parts[i + 1][0]) - Secret(parts[i][self.size()])).0;
        }
        Ok(parts.map(Vector::new))
    }

    pub(super) fn commit<const N: usize>(
        &self,
        host: &Host,
        polynomials: [&Values<E>; N],
        report: &mut Report,
    ) -> Result<[G1<E>; N]> {
        let sums = polynomials.map(|coefficients| Awaited::msm(host, &self.powers, coefficients));
        let mut points = [G1::<E>::default(); N];
        for (point, sum) in points.iter_mut().zip(sums) {
            *point = sum.point(report)?;
        }
        Ok(points)
    }

    fn commit_all(
        &self,
        host: &Host,
        columns: [Vec<E::Fr>; 3],
        public: &[E::Fr],
        report: &mut Report,
    ) -> Result<Committed<E>> {
        let mut public_rows = vec![E::Fr::ZERO; self.size()];
        public_rows.iter_mut().zip(public).for_each(|(row, signal)| *row = -*signal);
        let public_polynomial = self.interpolate(host, public_rows);
        let wires = columns.each_ref().map(|values| self.interpolate(host, values.clone()));
        let [a, b, c] = wires.map(|wire| self.blinded(&wire.values(report)?, 2));
        let wires = [a?, b?, c?];
        let [a, b, c] = self.commit(host, wires.each_ref(), report)?;
        let [beta, gamma] = self.verifying.beta_and_gamma(public, &[a, b, c]);

        let (z, _) = self.grand_product(host, columns, [beta, gamma], report)?;
        let z = self.blinded(&self.interpolate(host, z).values(report)?, 3)?;
        let [z_point] = self.commit(host, [&z], report)?;
        let alpha = challenge::<E>(&[beta, gamma], &[z_point]);

        let public = &public_polynomial.values(report)?;
        let parts =
            self.quotient(host, &Dividend { wires: &wires, z: &z, public, beta, gamma, alpha }, report)?;
        let quotient = self.blinded_parts(parts)?;
        let [t1, t2, t3] = self.commit(host, quotient.each_ref(), report)?;
        let challenges = Challenges { beta, gamma, alpha, xi: challenge::<E>(&[alpha], &[t1, t2, t3]) };
        Ok(Committed { wires, z, quotient, points: [a, b, c, z_point, t1, t2, t3], challenges })
    }

    fn open(
        &self,
        host: &Host,
        committed: Committed<E>,
        public: &[E::Fr],
        report: &mut Report,
    ) -> Result<Proof<E>> {
        let Committed { wires, z, quotient, points: [a, b, c, z_point, t1, t2, t3], challenges } = committed;
        let (xi, xi_next) = (challenges.xi, challenges.xi * self.verifying.0.parts.omega);
        let at_xi = || wires.iter().chain(&self.polynomials[FIRST_SIGMA..][..2]);
        let mut evaluations = [evaluate(host, &z, xi_next)?; 6];
        for (value, polynomial) in evaluations.iter_mut().zip(at_xi()) {
            *value = evaluate(host, polynomial, xi)?;
        }

        let w_next = Awaited::msm(host, &self.powers, &Vector::new(divide(host, z.to_vec(), xi_next)?));
        let (linear, v) = self.verifying.linearise(public, challenges, evaluations)?;
        let terms = (linear.for_key.into_iter().zip(&self.polynomials))
            .chain([(linear.for_z, &z)])
            .chain(linear.for_quotient.into_iter().zip(&quotient))
            .chain(powers(v).skip(1).zip(at_xi()));
        let terms = Vec::from_iter(terms.map(|(factor, polynomial)| (factor, &polynomial[..])));
        let opening = Vector::new(divide(host, combine(host, &terms, z.len())?, xi)?);
        let [w] = self.commit(host, [&opening], report)?;
        Ok(Proof { points: [a, b, c, z_point, t1, t2, t3, w, w_next.point(report)?], evaluations })
    }

    pub(crate) fn rehearse(host: &Host, info: KeyInfo) -> Result<()> {
        let (g, h, rows) = (G1::<E>::generator(), G2::<E>::generator(), info.domain_size);
        let verifying = SnarkjsKey(VerifyingKey::new(KeyParts {
            rows: rows.into(),
            omega: root_of_unity(rows.into()),
            public_signals: 0,
            shifts: [2u64, 3].map(E::Fr::from),
            polynomials: [g; 8],
            commitment_selectors: Vec::new(),
            g,
            h,
            tau_h: h,
        })?);
        let zeros = || vec![E::Fr::ZERO; rows as usize];
        let wiring = Wiring { additions: Vec::new(), columns: Default::default() };
        let (polynomials, powers) =
            (from_fn(|_| Vector::new(zeros())), vec![g; rows as usize + EXTRA_COEFFICIENTS]);
        let (key, mut report) =
            (Self::new(host, info, verifying, wiring, polynomials, powers)?, Report::default());
        let committed = key.commit_all(host, from_fn(|_| zeros()), &[], &mut report)?;
        key.open(host, committed, &[], &mut report).map(drop)
    }
}

impl<E: PairingCurve> Prover for ProvingKey<E> {
    fn prove(
        &self,
        host: &Host,
        sources: &KeySources,
        file: Arc<dyn Source>,
        encoding: ProofEncoding,
    ) -> Result<Proved> {
        self.info.check_encoding(encoding)?;
        let witness = read_witness::<E>(host, &self.info, sources, file)?;
        let public = &witness[1..=self.info.public_signals as usize];
        retry_on_bad_device(|| {
            let phase = host.enter(Phase::Evaluate);
            let columns = self.wiring.fill(host, &witness, self.size())?;
            drop(phase);

            let (phase, mut report) = (host.enter(Phase::Compute), Report::default());
            let committed = self.commit_all(host, columns, public, &mut report)?;
            let proof = self.open(host, committed, public, &mut report)?;
            drop(phase);

            let _phase = host.enter(Phase::Check);
            let is_inside = proof.points.iter().all(|point| point.is_on_curve() && E::G1::in_subgroup(point));
            let claim = self.verifying.claim_of(&proof, public)?;
            if !is_inside || !claim::check(&*host.cpu, host.isa, &host.cancel, &[claim])?.valid[0] {
                return self.blame(host, &witness, &report, is_inside).map(|()| None);
            }
            let data = match encoding {
                ProofEncoding::Evm => ProofData::Evm(calldata::write_plonk(&proof, public)),
                _ => ProofData::Snarkjs(snarkjs::plonk::write_proof(&proof, public)),
            };
            Ok(Some(Proved { data, ran: report.ran }))
        })
    }

    fn validate(&self, host: &Host, r1cs: Option<&dyn Source>) -> Result<()> {
        self.check_key(host)?;
        r1cs.map_or(Ok(()), |r1cs| self.check_r1cs(host, r1cs))
    }
}
