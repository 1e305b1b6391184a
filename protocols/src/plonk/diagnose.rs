//! Finding what is wrong with a key, an r1cs or a witness. It all runs on the CPU, and each check of
//! a whole list is one check of a random combination.

use ark_ec::AffineRepr;
use ark_ff::{Field, UniformRand, Zero};
use proverd_algebra::{G1, Group, PairingCurve, msm_small_vartime};
use proverd_engine::{Finding, Report, Vector};

use super::{FIRST_SIGMA, ProvingKey, key::values_on, polynomial::combine, verify::powers};
use crate::{
    Claim, Host, Refusal, Result, Source,
    claim::{self, Equation},
    error::{refusal, refuse},
    formats::r1cs::{R1cs, dot},
    proving::audit,
};

fn random<F: UniformRand>() -> F {
    F::rand(&mut rand::thread_rng())
}

fn damaged(symptom: &str) -> Refusal {
    refusal!(
        KeyInvalid,
        "key",
        "the key is damaged: {symptom}; copy it again, or run `snarkjs plonk setup` anew"
    )
}

fn outside_subgroup() -> Refusal {
    refusal!(
        NotInSubgroup,
        "key",
        "the key has powers of tau outside the subgroup; check its .ptau with `snarkjs powersoftau verify`"
    )
}

impl<E: PairingCurve> ProvingKey<E> {
    fn random_witness(&self) -> Vec<E::Fr> {
        (0..self.info.wires).map(|wire| if wire == 0 { E::Fr::ONE } else { random() }).collect()
    }

    /// What each row's gate comes to, which should be zero: for the rows of constraints, and for the rest.
    fn gates(&self, host: &Host, witness: &[E::Fr]) -> Result<[Vec<E::Fr>; 2]> {
        let [a, b, mut gates] = self.wiring.fill(host, witness, self.size())?;
        let selectors = values_on(host, &self.polynomials[..FIRST_SIGMA], &self.rows.domain)?;
        let [qm, ql, qr, qo, qc] = std::array::from_fn(|i| &selectors[i][..]);
        host.cores.map_chunks(&host.cancel, &mut gates, |start, gates| {
            for (i, c) in (start..).zip(gates) {
                *c = a[i] * (b[i] * qm[i] + ql[i]) + b[i] * qr[i] + *c * qo[i] + qc[i];
            }
        })?;
        let public = &witness[1..=self.info.public_signals as usize];
        gates.iter_mut().zip(public).for_each(|(gate, signal)| *gate -= signal);
        let rows = self.wiring.constraint_rows(self.info.public_signals, self.info.wires);
        Ok([rows.into_iter().map(|row| std::mem::take(&mut gates[row])).collect(), gates])
    }

    /// That each power is τ times the last: e(Σ ρⁱ·Pᵢ₊₁, H) = e(Σ ρⁱ·Pᵢ, τ·H).
    fn check_powers(&self, host: &Host) -> Result<()> {
        let (parts, rho, last) = (&self.verifying.0.parts, random::<E::Fr>(), self.powers.len() - 1);
        let weights = Vector::new(powers(rho).take(last + 1).collect());
        let [all] = self.commit(host, [&weights], &mut Report::default())?;
        let (first, one) = (self.powers[0], E::Fr::ONE);
        let later = msm_small_vartime(host.isa, &[all, first], &[one, -one]);
        let earlier = msm_small_vartime(host.isa, &[all, self.powers[last]], &[-rho, rho * weights[last]]);
        if ![all, first, self.powers[last]].iter().all(E::G1::in_subgroup) {
            return Err(outside_subgroup().into());
        }
        let pairs = vec![(later, parts.h), (earlier, parts.tau_h)];
        let claim = Claim::new::<E>(vec![Equation { pairs, ..Equation::default() }]);
        if first != G1::<E>::generator()
            || !claim::check(&*host.cpu, host.isa, &host.cancel, &[claim])?.valid[0]
        {
            return Err(damaged("its powers of tau do not suit its point X_2").into());
        }
        Ok(())
    }

    /// Refuses a key whose parts do not agree with each other.
    pub(super) fn check_key(&self, host: &Host) -> Result<()> {
        let (host, report) = (&host.on_cpu(), &mut Report::default());
        self.check_powers(host)?;
        let weights = [(); 8].map(|()| random::<E::Fr>());
        let terms = Vec::from_iter(weights.into_iter().zip(self.polynomials.iter().map(|each| &each[..])));
        let [sum] = self.commit(host, [&Vector::new(combine(host, &terms, self.powers.len())?)], report)?;
        if sum != msm_small_vartime(host.isa, &self.verifying.0.parts.polynomials, &weights) {
            return Err(damaged("its polynomials are not those that its header commits to").into());
        }
        // These hold for any values of the wires, whether or not they meet the constraints.
        let witness = self.random_witness();
        let columns = self.wiring.fill(host, &witness, self.size())?;
        if self.grand_product(host, columns, [random(), random()], report)?.1 != E::Fr::ONE {
            return Err(damaged("its maps of wires do not suit its permutation").into());
        } else if !self.gates(host, &witness)?[1].iter().all(Zero::is_zero) {
            return Err(damaged("its additions or public signals do not suit its gates").into());
        }
        Ok(())
    }

    /// A constraint's gate is A·B − C, or its negative, for any values of the wires.
    pub(super) fn check_r1cs(&self, host: &Host, source: &dyn Source) -> Result<()> {
        let (r1cs, probe) = (R1cs::open_for(&self.info, source)?, self.random_witness());
        let [gates, _] = self.gates(host, &probe)?;
        if gates.len() != r1cs.constraints as usize {
            refuse!(
                R1csMismatch,
                "r1cs",
                "the r1cs is of another circuit: it has {} constraints, and the key {}",
                r1cs.constraints,
                gates.len()
            );
        }
        r1cs.for_each(|index, [a, b, c]| {
            host.cancel.check()?;
            let (expected, gate) = (dot(a, &probe) * dot(b, &probe) - dot(c, &probe), gates[index as usize]);
            if gate != expected && gate != -expected {
                return Err(R1cs::other_constraint(index).into());
            }
            Ok(())
        })
    }

    /// Finds out why a proof did not verify. Returns if a device was at fault, and so has been quarantined.
    pub(super) fn blame(
        &self,
        host: &Host,
        witness: &[E::Fr],
        report: &Report,
        is_inside: bool,
    ) -> Result<()> {
        self.check_key(host)?;
        if let Some(index) = self.gates(host, witness)?[0].iter().position(|gate| !gate.is_zero()) {
            return Err(R1cs::broken_constraint(index as u32).into());
        }
        let findings = audit(host, report)?;
        if findings.contains(&Finding::Wrong) {
            Ok(())
        } else if findings.contains(&Finding::BadInputs) || !is_inside {
            Err(outside_subgroup().into())
        } else {
            Err(damaged("the witness meets its gates, but the proof does not verify").into())
        }
    }
}
