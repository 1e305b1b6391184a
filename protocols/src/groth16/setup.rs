//! A single-party setup, by ark-groth16, for snarkjs's form of the quadratic arithmetic program.
//! Whoever runs it could have kept the trapdoor, so its keys are for development only.

use std::io::{self, Write};

use ark_ec::{PrimeGroup, short_weierstrass::Projective};
use ark_ff::{Field, PrimeField, UniformRand};
use ark_groth16::{Groth16, r1cs_to_qap::R1CSToQAP};
use ark_poly::{EvaluationDomain, Radix2EvaluationDomain};
use ark_relations::gr1cs::{
    ConstraintSynthesizer, ConstraintSystemRef, LinearCombination, R1CS_PREDICATE_LABEL, SynthesisError,
    Variable,
};
use proverd_algebra::{PairingCurve, with_curve};
use rand::{Rng, rngs::OsRng};

use super::root_of_unity;
use crate::{
    Result, Source,
    formats::{
        r1cs::{Constraint, R1cs},
        zkey,
    },
};

/// Writes a `.zkey` for an `.r1cs` file.
pub fn setup(r1cs: &dyn Source, out: &mut dyn Write) -> Result<()> {
    let r1cs = R1cs::open(r1cs)?;
    zkey::require_snarkjs_curve(r1cs.curve, "r1cs")?;
    with_curve!(r1cs.curve, E => setup_with::<E>(&r1cs, UniformRand::rand(&mut OsRng), &mut OsRng, out))
}

/// ark-groth16 draws τ from `rng` first.
fn setup_with<E: PairingCurve>(
    r1cs: &R1cs,
    [alpha, beta, delta]: [E::Fr; 3],
    rng: &mut impl Rng,
    out: &mut dyn Write,
) -> Result<()> {
    let (mut constraints, mut entries) = (Vec::new(), Vec::new());
    r1cs.for_each::<E::Fr>(|row, constraint| {
        for (matrix, terms) in (0..2).zip(constraint) {
            entries.extend(terms.iter().map(|&(wire, coefficient)| (matrix, row, wire, coefficient)));
        }
        constraints.push(constraint.clone());
        Ok(())
    })?;
    entries.extend((0..=r1cs.public_signals).map(|wire| (0, r1cs.constraints + wire, wire, E::Fr::ONE)));
    let circuit = Circuit { wires: r1cs.wires, public_signals: r1cs.public_signals, constraints };
    let (g1, g2) = (Projective::generator(), Projective::generator());
    // snarkjs leaves γ at the generator too.
    let key = Groth16::<E::Ark, SnarkjsQap>::generate_parameters_with_qap(
        circuit,
        alpha,
        beta,
        E::Fr::ONE,
        delta,
        g1,
        g2,
        rng,
    );
    Ok(zkey::groth16::write::<E>(out, &key.map_err(io::Error::other)?, &entries)?)
}

struct Circuit<F> {
    wires: u32,
    public_signals: u32,
    constraints: Vec<Constraint<F>>,
}

impl<F: PrimeField> ConstraintSynthesizer<F> for Circuit<F> {
    fn generate_constraints(self, system: ConstraintSystemRef<F>) -> Result<(), SynthesisError> {
        let mut variables = vec![Variable::One];
        for wire in 1..self.wires {
            let unknown = || Err(SynthesisError::AssignmentMissing);
            let is_public = wire <= self.public_signals;
            variables.push(if is_public {
                system.new_input_variable(unknown)
            } else {
                system.new_witness_variable(unknown)
            }?);
        }
        for constraint in self.constraints {
            let [a, b, c] = constraint.map(|terms| {
                LinearCombination(terms.into_iter().map(|(wire, k)| (k, variables[wire as usize])).collect())
            });
            system.enforce_r1cs_constraint(|| a, || b, || c)?;
        }
        Ok(())
    }
}

/// The Lagrange polynomials of snarkjs's domain of this size, at τ.
fn lagrange_at<F: PrimeField>(size: usize, tau: F) -> Result<Vec<F>, SynthesisError> {
    let mut domain =
        Radix2EvaluationDomain::<F>::new(size).ok_or(SynthesisError::PolynomialDegreeTooLarge)?;
    domain.group_gen = root_of_unity(size as u64);
    domain.group_gen_inv = domain.group_gen.inverse().ok_or(SynthesisError::DivisionByZero)?;
    Ok(domain.evaluate_all_lagrange_coefficients(tau))
}

struct SnarkjsQap;

impl R1CSToQAP for SnarkjsQap {
    fn instance_map_with_evaluation<F: PrimeField, D: EvaluationDomain<F>>(
        system: ConstraintSystemRef<F>,
        tau: &F,
    ) -> Result<(Vec<F>, Vec<F>, Vec<F>, F, usize, usize), SynthesisError> {
        let (rows, public_wires) = (system.num_constraints(), system.num_instance_variables());
        let (size, wires) =
            ((rows + public_wires).next_power_of_two().max(2), public_wires + system.num_witness_variables());
        let lagrange = lagrange_at(size, *tau)?;
        let matrices = system.to_matrices()?;
        let [mut a, b, c] = [0, 1, 2].map(|which| {
            let mut at_tau = vec![F::ZERO; wires];
            for (row, weight) in matrices[R1CS_PREDICATE_LABEL][which].iter().zip(&lagrange) {
                row.iter().for_each(|&(coefficient, wire)| at_tau[wire] += coefficient * weight);
            }
            at_tau
        });
        // A row of its own binds each public wire, even one that no constraint uses.
        (0..public_wires).for_each(|wire| a[wire] += lagrange[rows + wire]);
        Ok((a, b, c, tau.pow([size as u64]) - F::ONE, wires - 1, size))
    }

    fn witness_map_from_matrices<F: PrimeField, D: EvaluationDomain<F>>(
        _: &[Vec<Vec<(F, usize)>>],
        _: usize,
        _: usize,
        _: &[F],
    ) -> Result<Vec<F>, SynthesisError> {
        // Only ark-groth16's prover calls this, and this type serves its setup alone.
        Err(SynthesisError::AssignmentMissing)
    }

    fn h_query_scalars<F: PrimeField, D: EvaluationDomain<F>>(
        max_power: usize,
        tau: F,
        _vanishing_at_tau: F,
        delta_inverse: F,
    ) -> Result<Vec<F>, SynthesisError> {
        Ok(lagrange_at(2 * (max_power + 1), tau)?
            .into_iter()
            .skip(1)
            .step_by(2)
            .map(|odd| odd * delta_inverse)
            .collect())
    }
}

#[cfg(test)]
pub(super) mod trapdoor {
    use rand::{SeedableRng, rngs::StdRng};

    use super::*;

    /// A key whose α cancels Σ wᵢ·Aᵢ(τ) for this witness, as only the maker of a key could arrange.
    pub fn key_with_a_at_infinity<E: PairingCurve>(r1cs: &R1cs, witness: &[E::Fr]) -> Vec<u8> {
        let rng = || StdRng::seed_from_u64(5);
        let lagrange = lagrange_at(r1cs.domain_size() as usize, E::Fr::rand(&mut rng())).unwrap();
        let public = witness.iter().take(r1cs.public_signals as usize + 1);
        let mut sum: E::Fr = public.zip(&lagrange[r1cs.constraints as usize..]).map(|(w, l)| *w * l).sum();
        let add_row = |row: u32, [a, ..]: &Constraint<E::Fr>| {
            a.iter().for_each(|&(wire, k)| sum += k * witness[wire as usize] * lagrange[row as usize]);
            Ok(())
        };
        r1cs.for_each(add_row).unwrap();
        let mut key = Vec::new();
        setup_with::<E>(r1cs, [-sum, 11u64.into(), 13u64.into()], &mut rng(), &mut key).unwrap();
        key
    }
}
