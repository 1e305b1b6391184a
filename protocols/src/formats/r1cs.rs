//! Constraint files. Section 1 is the header; section 2 has three linear combinations for each
//! constraint, each a count and then pairs of a wire and a plain coefficient. They are read as a
//! stream and never held.

use std::io::{self, Write};

use ark_ff::{BigInteger, Field, PrimeField};
use proverd_algebra::{Curve, PrimeLimbs};

use super::{
    FileKind,
    sections::{Container, Section, field_bytes, write_section},
};
use crate::{
    KeyInfo, Refusal, Result, Source, System,
    error::{refusal, refuse},
    limits::{MAX_LOG_DOMAIN, MAX_PUBLIC_SIGNALS, MAX_WIRES},
};

const R1CS: Container = Container { kind: FileKind::R1cs, magic: "r1cs", input: "r1cs", version: 1 };

/// The terms (wire, coefficient) of A, B and C in A·B = C.
pub type Constraint<F> = [Vec<(u32, F)>; 3];

pub(crate) fn dot<F: Field>(terms: &[(u32, F)], values: &[F]) -> F {
    terms.iter().map(|&(wire, coefficient)| coefficient * values[wire as usize]).sum()
}

pub struct R1cs<'a> {
    pub curve: Curve,
    pub wires: u32,
    pub public_signals: u32,
    pub constraints: u32,
    body: Section<'a>,
}

impl<'a> R1cs<'a> {
    pub fn open(source: &'a dyn Source) -> Result<Self> {
        let sections = R1CS.open(source)?;
        let mut header = sections.get(1, "header")?.reader();
        let (curve, wires) = (header.curve_of_field(false)?, header.u32()?);
        let public_signals = header.u32()?.saturating_add(header.u32()?);
        let _private_inputs_and_labels = header.take(12)?;
        let constraints = header.u32()?;
        header.finish()?;
        // circom 2.0.6 writes these two lists for every circuit.
        let is_used = |id| {
            Ok::<_, crate::Error>(sections.has(id) && sections.get(id, "custom gates")?.reader().u32()? > 0)
        };
        if is_used(4)? || is_used(5)? {
            refuse!(
                ProtocolMismatch,
                "r1cs",
                "the r1cs uses custom gates, which neither the Groth16 protocol nor snarkjs's PLONK can prove"
            );
        }
        check_sizes("r1cs", wires, public_signals, u64::from(constraints) + u64::from(public_signals) + 1)?;
        let body = sections.get(2, "constraints")?;
        if body.len < 12 * u64::from(constraints) {
            refuse!(
                Truncated,
                "r1cs",
                "the r1cs file is truncated: section 2 cannot hold {constraints} constraints"
            );
        }
        // A label for each wire: the only bytes that back the header's count of them.
        sections.sized(3, "labels", 8 * u64::from(wires))?;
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
        if (r1cs.wires, r1cs.public_signals) != (key.wires, key.public_signals)
            || r1cs.constraints + r1cs.public_signals + u32::from(key.system == System::Groth16)
                > key.domain_size
        {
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

    pub(crate) fn other_constraint(index: u32) -> Refusal {
        refusal!(
            R1csMismatch,
            "r1cs",
            "the r1cs is of another circuit: its constraint {index} is not the key's"
        )
    }

    pub(crate) fn broken_constraint(index: u32) -> Refusal {
        refusal!(
            WitnessUnsatisfied,
            "witness",
            "the witness breaks constraint {index} (counted from 0); generate it again"
        )
    }

    /// The rows of a Groth16 key: the constraints, then one for each public wire, then padding.
    pub fn domain_size(&self) -> u32 {
        (self.constraints + self.public_signals + 1).next_power_of_two().max(2)
    }

    /// Stops at the first error that `visit` returns.
    pub fn for_each<F: PrimeLimbs>(
        &self,
        mut visit: impl FnMut(u32, &Constraint<F>) -> Result<()>,
    ) -> Result<()> {
        let (mut body, mut constraint) = (self.body.reader(), Constraint::<F>::default());
        for index in 0..self.constraints {
            let out_of_range = |what| {
                refusal!(OutOfRange, "r1cs", "constraint {index} of the r1cs has a {what} out of range")
            };
            for terms in &mut constraint {
                terms.clear();
                for _ in 0..body.u32()? {
                    let wire = Some(body.u32()?)
                        .filter(|&wire| wire < self.wires)
                        .ok_or_else(|| out_of_range("wire"))?;
                    terms
                        .push((wire, F::from_le(body.take(32)?).ok_or_else(|| out_of_range("coefficient"))?));
                }
            }
            visit(index, &constraint)?;
        }
        body.finish()
    }
}

pub(super) fn check_sizes(input: &'static str, wires: u32, public_signals: u32, rows: u64) -> Result<()> {
    let sizes = [
        ("wires", u64::from(wires), u64::from(MAX_WIRES)),
        ("public signals", u64::from(public_signals), u64::from(MAX_PUBLIC_SIGNALS)),
        ("rows", rows, 1 << MAX_LOG_DOMAIN),
    ];
    if let Some((name, size, limit)) = sizes.into_iter().find(|(_, size, limit)| size > limit) {
        refuse!(LimitExceeded, input, "the {input} has {size} {name}; the limit is {limit}");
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

/// Wire 0 is the constant 1, and the public signals follow it.
pub fn write<F: PrimeField>(
    out: &mut dyn Write,
    wires: u32,
    public_signals: u32,
    constraints: &[Constraint<F>],
) -> io::Result<()> {
    let counts = [wires, public_signals, 0, 0, wires, 0, constraints.len() as u32];
    let mut body = Vec::new();
    for terms in constraints.iter().flatten() {
        body.extend((terms.len() as u32).to_le_bytes());
        for (wire, coefficient) in terms {
            body.extend(wire.to_le_bytes());
            body.extend(coefficient.into_bigint().to_bytes_le());
        }
    }
    R1CS.write_start(out, 3)?;
    write_section(out, 1, &[field_bytes::<F>(), counts.map(u32::to_le_bytes).concat()].concat())?;
    write_section(out, 2, &body)?;
    write_section(out, 3, &(0..u64::from(wires)).flat_map(u64::to_le_bytes).collect::<Vec<_>>())
}
