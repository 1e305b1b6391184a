//! Constraint files. Section 1 is the header; section 2 has three linear combinations for each
//! constraint, each a count and then pairs of a wire and a plain coefficient. They are read as a
//! stream and never held.

use std::io::{self, Write};

use ark_ff::{BigInteger, PrimeField};
use proverd_algebra::{Curve, PrimeLimbs};

use super::{
    kind::FileKind,
    sections::{Container, Section, Sections, field_bytes, write_section},
};
use crate::{
    Constraint, KeyInfo, Result, Source,
    constraints::{Constraints, Visit},
    error::{refusal, refuse},
    key_info::only_verifies,
    limits::{MAX_LOG_DOMAIN, MAX_PUBLIC_SIGNALS, MAX_WIRES},
};

const R1CS: Container = Container { kind: FileKind::R1cs, magic: "r1cs", input: "r1cs", version: 1 };

const HEADER_SECTION: u32 = 1;
const CONSTRAINTS_SECTION: u32 = 2;
const LABELS_SECTION: u32 = 3;
const CUSTOM_GATE_SECTIONS: [u32; 2] = [4, 5];

const COEFFICIENT_BYTES: usize = 32;
/// The length of a term: a wire and its coefficient.
pub(super) const TERM_BYTES: u64 = 4 + COEFFICIENT_BYTES as u64;
/// The length of a constraint with no terms, which is three counts.
const MIN_CONSTRAINT_BYTES: u64 = 12;
const LABEL_BYTES: u64 = 8;

/// An `.r1cs` file whose header has been read and checked.
pub struct R1cs<'a> {
    /// The curve whose scalar field the constraints are in.
    pub curve: Curve,
    /// The number of values in a witness.
    pub wires: u32,
    /// The number of public outputs and inputs.
    pub public_signals: u32,
    /// The number of constraints.
    pub constraints: u32,
    body: Section<'a>,
}

impl<'a> R1cs<'a> {
    /// Reads the header, and checks its counts against the limits and the file's layout.
    pub fn open(source: &'a dyn Source) -> Result<Self> {
        let sections = R1CS.open(source)?;
        let mut header = sections.get(HEADER_SECTION, "header")?.reader();
        let curve = header.curve_of_field(false)?;
        let wires = header.u32()?;
        let outputs = header.u32()?;
        let public_inputs = header.u32()?;
        let _private_inputs_and_labels = header.take(12)?;
        let constraints = header.u32()?;
        header.finish()?;

        refuse_custom_gates(&sections)?;
        let public_signals = outputs.saturating_add(public_inputs);
        let rows = u64::from(constraints) + u64::from(public_signals) + 1;
        check_sizes("r1cs", wires, public_signals, rows)?;
        let body = sections.get(CONSTRAINTS_SECTION, "constraints")?;
        if body.len < MIN_CONSTRAINT_BYTES * u64::from(constraints) {
            refuse!(
                Truncated,
                "r1cs",
                "the r1cs file is truncated: section 2 cannot hold {constraints} constraints"
            );
        }
        // A label for each wire: the only bytes that back the header's count of them.
        sections.sized(LABELS_SECTION, "labels", LABEL_BYTES * u64::from(wires))?;
        Ok(Self { curve, wires, public_signals, constraints, body })
    }

    /// Opens the file, if its header suits the key.
    pub(crate) fn open_for(key: &KeyInfo, source: &'a dyn Source) -> Result<Self> {
        let r1cs = Self::open(source)?;
        if r1cs.curve != key.curve {
            refuse!(
                CurveMismatch,
                "r1cs",
                "the r1cs is for the curve {}, but the key is for {}",
                r1cs.curve,
                key.curve
            );
        }
        let extra_rows = key.system.proving().ok_or_else(only_verifies)?.extra_rows();
        let rows = r1cs.constraints + r1cs.public_signals + extra_rows;
        if r1cs.wires != key.wires || r1cs.public_signals != key.public_signals || rows > key.domain_size {
            refuse!(
                R1csMismatch,
                "r1cs",
                "the r1cs is of another circuit: it has {} wires, {} public signals and {} constraints, and the key {} wires, {} public signals and {} rows",
                r1cs.wires,
                r1cs.public_signals,
                r1cs.constraints,
                key.wires,
                key.public_signals,
                key.domain_size
            );
        }
        Ok(r1cs)
    }

    /// The rows of a Groth16 key: the constraints, then one for each public wire, then padding.
    pub fn domain_size(&self) -> u32 {
        (self.constraints + self.public_signals + 1).next_power_of_two().max(2)
    }

    /// Reads the constraints in order, and passes each to `visit` with its index. Stops at the first error.
    pub fn for_each<F: PrimeLimbs>(
        &self,
        mut visit: impl FnMut(u32, &Constraint<F>) -> Result<()>,
    ) -> Result<()> {
        let mut body = self.body.reader();
        let mut constraint = Constraint::<F>::default();
        for index in 0..self.constraints {
            let out_of_range = |what| {
                refusal!(OutOfRange, "r1cs", "constraint {index} of the r1cs has a {what} out of range")
            };
            for terms in &mut constraint {
                terms.clear();
                let count = body.u32()?;
                for _ in 0..count {
                    let wire = body.u32()?;
                    if wire >= self.wires {
                        return Err(out_of_range("wire").into());
                    }
                    let Some(coefficient) = F::from_le(body.take(COEFFICIENT_BYTES)?) else {
                        return Err(out_of_range("coefficient").into());
                    };
                    terms.push((wire, coefficient));
                }
            }
            visit(index, &constraint)?;
        }
        body.finish()
    }
}

impl<F: PrimeLimbs> Constraints<F> for R1cs<'_> {
    fn count(&self) -> u32 {
        self.constraints
    }

    fn visit(&self, visit: &mut Visit<F>) -> Result<()> {
        self.for_each(visit)
    }
}

/// Refuses a circuit that uses custom gates. circom 2.0.6 writes their two lists, empty, for every circuit.
fn refuse_custom_gates(sections: &Sections) -> Result<()> {
    for id in CUSTOM_GATE_SECTIONS {
        if !sections.has(id) {
            continue;
        }
        let count = sections.get(id, "custom gates")?.reader().u32()?;
        if count > 0 {
            refuse!(
                ProtocolMismatch,
                "r1cs",
                "the r1cs uses custom gates, which neither the Groth16 protocol nor snarkjs's PLONK can prove"
            );
        }
    }
    Ok(())
}

/// Refuses the counts of a circuit if one is over its limit, or if the public signals do not fit the wires.
pub(super) fn check_sizes(input: &'static str, wires: u32, public_signals: u32, rows: u64) -> Result<()> {
    for (name, size, limit) in [
        ("wires", u64::from(wires), u64::from(MAX_WIRES)),
        ("public signals", u64::from(public_signals), u64::from(MAX_PUBLIC_SIGNALS)),
        ("rows", rows, 1 << MAX_LOG_DOMAIN),
    ] {
        if size > limit {
            refuse!(LimitExceeded, input, "the {input} has {size} {name}; the limit is {limit}");
        }
    }
    if public_signals >= wires {
        refuse!(
            OutOfRange,
            input,
            "the {input} has {public_signals} public signals, out of range for {wires} wires"
        );
    }
    Ok(())
}

/// Writes an `.r1cs` file. Wire 0 is the constant 1, and the public signals follow it.
pub fn write<F: PrimeField>(
    out: &mut dyn Write,
    wires: u32,
    public_signals: u32,
    constraints: &[Constraint<F>],
) -> io::Result<()> {
    // The wires; the outputs, public inputs and private inputs; the labels, in two halves; the constraints.
    let counts = [wires, public_signals, 0, 0, wires, 0, constraints.len() as u32];
    let header = [field_bytes::<F>(), counts.map(u32::to_le_bytes).concat()].concat();
    let labels: Vec<_> = (0..u64::from(wires)).flat_map(u64::to_le_bytes).collect();
    let mut body = Vec::new();
    for terms in constraints.iter().flatten() {
        body.extend((terms.len() as u32).to_le_bytes());
        for (wire, coefficient) in terms {
            body.extend(wire.to_le_bytes());
            body.extend(coefficient.into_bigint().to_bytes_le());
        }
    }
    R1CS.write_start(out, 3)?;
    write_section(out, HEADER_SECTION, &header)?;
    write_section(out, CONSTRAINTS_SECTION, &body)?;
    write_section(out, LABELS_SECTION, &labels)
}
