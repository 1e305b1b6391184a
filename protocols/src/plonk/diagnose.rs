//! Finding what is wrong with a key, an r1cs or a witness. It all runs on the CPU, and each check of
//! a whole list is one check of a random combination.

use ark_ec::AffineRepr;
use ark_ff::{Field, UniformRand, Zero};
use proverd_algebra::{G1, Group, PairingCurve, msm_small_vartime};
use proverd_engine::{Finding, Report, Vector};

use super::{grid::values_on, key::ProvingKey, layout::FIRST_SIGMA, polynomial::combine};
use crate::{
    Claim, Host, Refusal, Result,
    claim::Equation,
    constraints::{Constraints, broken_constraint, dot, foreign_constraint},
    error::{refusal, refuse},
    proving::{holds_on_cpu, powers},
};

/// What each row's gate comes to, which should be zero.
struct Gates<F> {
    /// The gates of the r1cs's constraints, in order.
    constraints: Vec<F>,
    /// The gates of all rows, with zeros in place of those of the constraints.
    others: Vec<F>,
}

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
    /// Refuses a key whose parts do not agree with each other.
    pub fn check_key(&self, host: &Host) -> Result<()> {
        let host = &host.on_cpu();
        self.check_powers(host)?;
        self.check_polynomials(host)?;
        self.check_wiring(host)
    }

    /// Refuses constraints that the key was not made from. A constraint's gate is A·B − C, or its negative,
    /// for any values of the wires.
    pub fn check_constraints(&self, host: &Host, constraints: &dyn Constraints<E::Fr>) -> Result<()> {
        let probe = self.random_witness();
        let gates = self.gates(host, &probe)?.constraints;
        if gates.len() != constraints.count() as usize {
            refuse!(
                R1csMismatch,
                "r1cs",
                "the r1cs is of another circuit: it has {} constraints, and the key {}",
                constraints.count(),
                gates.len()
            );
        }
        constraints.visit(&mut |index, [a, b, c]| {
            host.cancel.check()?;
            let expected = dot(a, &probe) * dot(b, &probe) - dot(c, &probe);
            let gate = gates[index as usize];
            if gate != expected && gate != -expected {
                return Err(foreign_constraint(index).into());
            }
            Ok(())
        })
    }

    /// Finds out why a proof did not verify. Returns `Ok` if a device was at fault, and so has been
    /// quarantined.
    pub(super) fn blame(
        &self,
        host: &Host,
        witness: &[E::Fr],
        report: &Report,
        is_in_subgroup: bool,
    ) -> Result<()> {
        self.check_key(host)?;
        let first_broken = self.gates(host, witness)?.constraints.iter().position(|gate| !gate.is_zero());
        if let Some(index) = first_broken {
            return Err(broken_constraint(index as u32).into());
        }

        let findings = host.audit(report)?;
        if findings.contains(&Finding::Wrong) {
            return Ok(());
        }
        if findings.contains(&Finding::BadInputs) || !is_in_subgroup {
            return Err(outside_subgroup().into());
        }
        Err(damaged("the witness meets its gates, but the proof does not verify").into())
    }

    /// Checks that each power is τ times the last: e(Σ ρⁱ·Pᵢ₊₁, H) = e(Σ ρⁱ·Pᵢ, τ·H).
    fn check_powers(&self, host: &Host) -> Result<()> {
        let rho = random::<E::Fr>();
        let count = self.powers.len();
        let weights = Vector::new(powers(rho).take(count).collect());
        let [all] = self.commit(host, [&weights], &mut Report::default())?;

        let first = self.powers[0];
        let last = self.powers[count - 1];
        let later = msm_small_vartime(host.isa, &[all, first], &[E::Fr::ONE, -E::Fr::ONE]);
        let earlier = msm_small_vartime(host.isa, &[all, last], &[-rho, rho * weights[count - 1]]);
        if ![all, first, last].iter().all(E::G1::in_subgroup) {
            return Err(outside_subgroup().into());
        }

        let pairs = vec![(later, self.parts().h), (earlier, self.parts().tau_h)];
        let claim = Claim::new::<E>(vec![Equation { pairs, ..Equation::default() }]);
        if first != G1::<E>::generator() || !holds_on_cpu(host, claim)? {
            return Err(damaged("its powers of tau do not suit its point X_2").into());
        }
        Ok(())
    }

    /// Checks that the polynomials are those that the verifying key commits to.
    fn check_polynomials(&self, host: &Host) -> Result<()> {
        let weights = [(); 8].map(|()| random::<E::Fr>());
        let terms = Vec::from_iter(weights.into_iter().zip(self.polynomials.iter().map(|each| &each[..])));
        let sum = Vector::new(combine(host, &terms, self.powers.len())?);
        let [commitment] = self.commit(host, [&sum], &mut Report::default())?;
        if commitment != msm_small_vartime(host.isa, &self.parts().polynomials, &weights) {
            return Err(damaged("its polynomials are not those that its header commits to").into());
        }
        Ok(())
    }

    /// Checks what holds for any values of the wires, whether or not they meet the constraints.
    fn check_wiring(&self, host: &Host) -> Result<()> {
        let witness = self.random_witness();
        let columns = self.wiring.fill(host, &witness, self.size())?;
        let (_, product) = self.grand_product(host, columns, [random(), random()], &mut Report::default())?;
        if product != E::Fr::ONE {
            return Err(damaged("its maps of wires do not suit its permutation").into());
        }
        let gates = self.gates(host, &witness)?;
        if !gates.others.iter().all(Zero::is_zero) {
            return Err(damaged("its additions or public signals do not suit its gates").into());
        }
        Ok(())
    }

    fn random_witness(&self) -> Vec<E::Fr> {
        (0..self.wires).map(|wire| if wire == 0 { E::Fr::ONE } else { random() }).collect()
    }

    fn gates(&self, host: &Host, witness: &[E::Fr]) -> Result<Gates<E::Fr>> {
        // Each gate takes the place of its row's c.
        let [a, b, mut gates] = self.wiring.fill(host, witness, self.size())?;
        let selectors = values_on(host, &self.polynomials[..FIRST_SIGMA], &self.rows.domain)?;
        let [qm, ql, qr, qo, qc] = std::array::from_fn(|i| &selectors[i][..]);
        host.cores.map_chunks(&host.cancel, &mut gates, |start, gates| {
            for (i, c) in (start..).zip(gates) {
                *c = a[i] * (b[i] * qm[i] + ql[i]) + b[i] * qr[i] + *c * qo[i] + qc[i];
            }
        })?;
        for (gate, signal) in gates.iter_mut().zip(self.public_signals(witness)) {
            *gate -= signal;
        }

        let rows = self.wiring.constraint_rows(self.parts().public_signals, self.wires);
        let mut constraints = Vec::with_capacity(rows.len());
        for row in rows {
            constraints.push(std::mem::take(&mut gates[row]));
        }
        Ok(Gates { constraints, others: gates })
    }
}
