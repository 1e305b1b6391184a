//! A single-party setup, by ark-groth16, for snarkjs's form of the quadratic arithmetic program.
//! Whoever runs it could have kept the trapdoor, so its keys are for development only.

use ark_ec::{PrimeGroup, short_weierstrass::Projective};
use ark_ff::{Field, PrimeField};
use ark_groth16::{Groth16, r1cs_to_qap::R1CSToQAP};
use ark_poly::{EvaluationDomain, Radix2EvaluationDomain};
use ark_relations::gr1cs::{
    ConstraintSynthesizer, ConstraintSystemRef, LinearCombination, R1CS_PREDICATE_LABEL, SynthesisError,
    Variable,
};
use proverd_algebra::PairingCurve;
use rand::Rng;

use crate::{constraints::Constraint, proving::root_of_unity};

/// A circuit whose constraints are all in memory.
pub(crate) struct Circuit<F> {
    pub wires: u32,
    pub public_signals: u32,
    pub constraints: Vec<Constraint<F>>,
}

/// Makes a proving key with the secrets α, β and δ. τ is the first value that ark-groth16 draws from `rng`.
pub(crate) fn generate_key<E: PairingCurve>(
    circuit: Circuit<E::Fr>,
    [alpha, beta, delta]: [E::Fr; 3],
    rng: &mut impl Rng,
) -> Result<ark_groth16::ProvingKey<E::Ark>, SynthesisError> {
    // snarkjs leaves γ at the generator too.
    let gamma = E::Fr::ONE;
    let g1 = Projective::generator();
    let g2 = Projective::generator();
    Groth16::<E::Ark, SnarkjsQap>::generate_parameters_with_qap(
        circuit, alpha, beta, gamma, delta, g1, g2, rng,
    )
}

impl<F: PrimeField> ConstraintSynthesizer<F> for Circuit<F> {
    fn generate_constraints(self, system: ConstraintSystemRef<F>) -> Result<(), SynthesisError> {
        let mut variables = vec![Variable::One];
        for wire in 1..self.wires {
            let unknown = || Err(SynthesisError::AssignmentMissing);
            let variable = if wire <= self.public_signals {
                system.new_input_variable(unknown)?
            } else {
                system.new_witness_variable(unknown)?
            };
            variables.push(variable);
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
pub(crate) fn lagrange_at<F: PrimeField>(size: usize, tau: F) -> Result<Vec<F>, SynthesisError> {
    let mut domain =
        Radix2EvaluationDomain::<F>::new(size).ok_or(SynthesisError::PolynomialDegreeTooLarge)?;
    domain.group_gen = root_of_unity(size as u64);
    domain.group_gen_inv = domain.group_gen.inverse().ok_or(SynthesisError::DivisionByZero)?;
    Ok(domain.evaluate_all_lagrange_coefficients(tau))
}

/// snarkjs's reduction of constraints to polynomials.
struct SnarkjsQap;

impl R1CSToQAP for SnarkjsQap {
    fn instance_map_with_evaluation<F: PrimeField, D: EvaluationDomain<F>>(
        system: ConstraintSystemRef<F>,
        tau: &F,
    ) -> Result<(Vec<F>, Vec<F>, Vec<F>, F, usize, usize), SynthesisError> {
        let rows = system.num_constraints();
        let public_wires = system.num_instance_variables();
        let wires = public_wires + system.num_witness_variables();
        let size = (rows + public_wires).next_power_of_two().max(2);
        let lagrange = lagrange_at(size, *tau)?;
        let matrices = system.to_matrices()?;
        let [mut a, b, c] = [0, 1, 2].map(|which| {
            let mut at_tau = vec![F::ZERO; wires];
            for (row, weight) in matrices[R1CS_PREDICATE_LABEL][which].iter().zip(&lagrange) {
                for &(coefficient, wire) in row {
                    at_tau[wire] += coefficient * weight;
                }
            }
            at_tau
        });
        // A row of its own binds each public wire, even one that no constraint uses.
        for wire in 0..public_wires {
            a[wire] += lagrange[rows + wire];
        }
        let vanishing_at_tau = tau.pow([size as u64]) - F::ONE;
        Ok((a, b, c, vanishing_at_tau, wires - 1, size))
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
        let doubled_domain = lagrange_at(2 * (max_power + 1), tau)?;
        let odd_points = doubled_domain.into_iter().skip(1).step_by(2);
        Ok(odd_points.map(|lagrange| lagrange * delta_inverse).collect())
    }
}
