//! A circuit with a witness, in memory and as circom's files.

use std::path::Path;

use anyhow::Result;
use ark_ff::PrimeField;
use ark_relations::gr1cs::{self, ConstraintSynthesizer, LinearCombination, Variable};
use serde_json::{Value, json};

use crate::binary::{Input, Output};

const R1CS_FILE: &str = "circuit.r1cs";
const WITNESS_FILE: &str = "witness.wtns";

// The sections of those files. Only an .r1cs has labels.
const HEADER: usize = 1;
const BODY: usize = 2;
const LABELS: usize = 3;

/// A sum of wires, as pairs of a coefficient and a wire's index.
pub type Terms<F> = Vec<(F, usize)>;

/// Constraints of the form A · B = C, with values that satisfy them.
pub struct Circuit<F> {
    /// A, B and C, each with a row for every constraint.
    pub matrices: [Vec<Terms<F>>; 3],
    /// The value of each wire: first the constant 1, then the public signals, then the rest.
    pub witness: Vec<F>,
    pub public_signals: usize,
}

/// The counts in the header of an .r1cs.
struct Counts {
    wires: usize,
    public_signals: usize,
    constraints: usize,
}

fn read_counts<F: PrimeField>(folder: &Path) -> Result<Counts> {
    let mut header = Input::open_section(&folder.join(R1CS_FILE), HEADER)?;
    header.expect_field::<F>()?;
    let wires = header.u32()?;
    let outputs = header.u32()?;
    let public_inputs = header.u32()?;
    let _private_inputs = header.u32()?;
    let _labels = header.u64()?;
    let constraints = header.u32()?;
    Ok(Counts { wires, public_signals: outputs + public_inputs, constraints })
}

/// Reads the values of the first `count` wires.
fn read_witness<F: PrimeField>(folder: &Path, count: usize) -> Result<Vec<F>> {
    let mut values = Input::open_section(&folder.join(WITNESS_FILE), BODY)?;
    (0..count).map(|_| values.element()).collect()
}

fn read_terms<F: PrimeField>(body: &mut Input) -> Result<Terms<F>> {
    let count = body.u32()?;
    let mut terms = Vec::with_capacity(count);
    for _ in 0..count {
        let wire = body.u32()?;
        terms.push((body.element()?, wire));
    }
    Ok(terms)
}

fn write_terms<F: PrimeField>(body: &mut Output, terms: &Terms<F>) -> Result<()> {
    body.u32(terms.len())?;
    for &(coefficient, wire) in terms {
        body.u32(wire)?;
        body.element(coefficient)?;
    }
    Ok(())
}

/// Returns the size and the public signals of the circuit in a folder, without loading it.
pub fn describe<F: PrimeField>(folder: &Path) -> Result<Value> {
    let counts = read_counts::<F>(folder)?;
    let first_wires = read_witness::<F>(folder, 1 + counts.public_signals)?;
    let public: Vec<_> = first_wires[1..].iter().map(F::to_string).collect();
    Ok(json!({ "constraints": counts.constraints, "public": public }))
}

impl<F: PrimeField> Circuit<F> {
    pub fn constraints(&self) -> usize {
        self.matrices[0].len()
    }

    /// The values of the public signals.
    pub fn public(&self) -> &[F] {
        &self.witness[1..=self.public_signals]
    }

    /// Reads the .r1cs and the .wtns in a folder.
    pub fn load(folder: &Path) -> Result<Self> {
        let counts = read_counts::<F>(folder)?;
        let mut body = Input::open_section(&folder.join(R1CS_FILE), BODY)?;
        let mut matrices = [(); 3].map(|()| Vec::with_capacity(counts.constraints));
        for _ in 0..counts.constraints {
            for matrix in &mut matrices {
                matrix.push(read_terms(&mut body)?);
            }
        }
        let witness = read_witness(folder, counts.wires)?;
        Ok(Self { matrices, witness, public_signals: counts.public_signals })
    }

    /// Writes an .r1cs and a .wtns to a folder.
    pub fn save(&self, folder: &Path) -> Result<()> {
        self.save_constraints(Output::create(&folder.join(R1CS_FILE))?)?;
        self.save_witness(Output::create(&folder.join(WITNESS_FILE))?)
    }

    fn save_constraints(&self, mut file: Output) -> Result<()> {
        let labels = u64::try_from(self.witness.len())?;
        file.preamble("r1cs", 1, 3)?;
        file.section(HEADER, |header| {
            header.field::<F>()?;
            header.u32(self.witness.len())?;
            header.u32(0)?; // outputs
            header.u32(self.public_signals)?;
            header.u32(0)?; // private inputs
            header.u64(labels)?;
            header.u32(self.constraints())
        })?;
        file.section(BODY, |body| {
            for row in 0..self.constraints() {
                for matrix in &self.matrices {
                    write_terms(body, &matrix[row])?;
                }
            }
            Ok(())
        })?;
        file.section(LABELS, |section| (0..labels).try_for_each(|label| section.u64(label)))?;
        file.finish()
    }

    fn save_witness(&self, mut file: Output) -> Result<()> {
        file.preamble("wtns", 2, 2)?;
        file.section(HEADER, |header| {
            header.field::<F>()?;
            header.u32(self.witness.len())
        })?;
        file.section(BODY, |body| self.witness.iter().try_for_each(|&value| body.element(value)))?;
        file.finish()
    }
}

/// Hands the circuit to ark-groth16's setup. Its prover takes the matrices as they are.
impl<F: PrimeField> ConstraintSynthesizer<F> for Circuit<F> {
    fn generate_constraints(self, system: gr1cs::ConstraintSystemRef<F>) -> gr1cs::Result<()> {
        let mut variables = vec![Variable::One];
        for &value in self.public() {
            variables.push(system.new_input_variable(|| Ok(value))?);
        }
        for &value in &self.witness[1 + self.public_signals..] {
            variables.push(system.new_witness_variable(|| Ok(value))?);
        }
        let sum = |terms: Terms<F>| {
            LinearCombination(terms.into_iter().map(|(k, wire)| (k, variables[wire])).collect())
        };
        let [all_a, all_b, all_c] = self.matrices;
        for ((a, b), c) in all_a.into_iter().zip(all_b).zip(all_c) {
            system.enforce_r1cs_constraint(|| sum(a), || sum(b), || sum(c))?;
        }
        Ok(())
    }
}
