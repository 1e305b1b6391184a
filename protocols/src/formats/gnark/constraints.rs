//! The constraints of a circuit of gnark's, as the Go client writes them. docs/gnark.md gives the layout.
//!
//! gnark's own file changes with its versions. An `.r1cs` has no place for commitments, and is four times as long, since
//! it spells out every coefficient.

use std::marker::PhantomData;

use proverd_algebra::PrimeLimbs;

use crate::{
    Constraint, KeyInfo, Refusal, Result, Source,
    constraints::{Constraints, Visit},
    error::{refusal, refuse},
    formats::{
        FileKind,
        sections::{Container, Reader, Section},
    },
    limits::MAX_TERMS,
};

const GR1C: Container = Container { kind: FileKind::GnarkR1cs, magic: "gr1c", input: "r1cs", version: 1 };

const HEADER_SECTION: u32 = 1;
const COEFFICIENTS_SECTION: u32 = 2;
const A_SECTION: u32 = 3;
const B_SECTION: u32 = 4;
const C_SECTION: u32 = 5;
const COMMITMENTS_SECTION: u32 = 6;

const COEFFICIENT_BYTES: u64 = 32;
/// The length of a wire and the index of its coefficient.
const TERM_BYTES: u64 = 8;

/// gnark merges the terms of a wire, so a row has no more than there are wires. That bounds a row's memory by the key's.
/// This many are allowed all the same, for a circuit that was built by other means.
const MAX_TERMS_OF_SMALL_CIRCUIT: u32 = 1 << 12;

/// The wires of one commitment.
pub(super) struct CommittedWires {
    /// The wire that holds its hash.
    pub hash_wire: u32,
    /// The private wires that it commits to.
    pub wires: Vec<u32>,
}

/// A file of constraints whose header suits its key.
pub(crate) struct ConstraintsFile<'a, F> {
    wires: u32,
    constraints: u32,
    table: Section<'a>,
    /// A, B and C.
    matrices: [Section<'a>; 3],
    commitments: Section<'a>,
    field: PhantomData<F>,
}

/// The refusal of constraints that a key was not made from.
pub(super) fn of_another_circuit(evidence: impl std::fmt::Display) -> Refusal {
    refusal!(
        R1csMismatch,
        "r1cs",
        "the key is of another circuit, or of this one as another version of gnark compiles it: {evidence}"
    )
}

impl<'a, F: PrimeLimbs> ConstraintsFile<'a, F> {
    /// Reads the header, and checks it against the key's.
    pub fn open_for(key: &KeyInfo, source: &'a dyn Source) -> Result<Self> {
        let sections = GR1C.open(source)?;
        let mut header = sections.get(HEADER_SECTION, "header")?.reader();
        let curve = header.curve_of_field(false)?;
        let wires = header.u32()?;
        let public_signals = header.u32()?;
        let constraints = header.u32()?;
        let coefficients = header.u32()?;
        header.finish()?;
        if curve != key.curve {
            refuse!(
                CurveMismatch,
                "r1cs",
                "the circuit is for the curve {curve}, but the key is for {}",
                key.curve
            );
        }
        if wires != key.wires || public_signals != key.public_signals || constraints > key.domain_size {
            return Err(of_another_circuit(format_args!(
                "the circuit has {wires} wires, {public_signals} public signals and {constraints} constraints, and the \
                 key {} wires, {} public signals and {} rows",
                key.wires, key.public_signals, key.domain_size
            ))
            .into());
        }
        let file = Self {
            wires,
            constraints,
            table: sections.sized(
                COEFFICIENTS_SECTION,
                "coefficients",
                COEFFICIENT_BYTES * u64::from(coefficients),
            )?,
            matrices: [
                sections.get(A_SECTION, "A")?,
                sections.get(B_SECTION, "B")?,
                sections.get(C_SECTION, "C")?,
            ],
            commitments: sections.get(COMMITMENTS_SECTION, "commitments")?,
            field: PhantomData,
        };
        // The matrices count their terms and coefficients in 32 bits.
        if file.max_terms_in_a_and_b() + u64::from(coefficients) > MAX_TERMS {
            refuse!(LimitExceeded, "r1cs", "the circuit's A and B are over the limit of {MAX_TERMS} terms");
        }
        Ok(file)
    }

    /// An upper bound on the terms of the two matrices that a prover holds.
    pub(super) fn max_terms_in_a_and_b(&self) -> u64 {
        let [a, b, _] = &self.matrices;
        (a.len + b.len) / TERM_BYTES
    }

    fn coefficient_count(&self) -> u32 {
        (self.table.len / COEFFICIENT_BYTES) as u32
    }

    /// Reads the table of coefficients.
    pub(super) fn coefficients(&self) -> Result<Vec<F>> {
        let mut table = self.table.reader();
        let read = |index| {
            let out_of_range =
                || refusal!(OutOfRange, "r1cs", "coefficient {index} of the r1cs is out of range");
            Ok(F::from_le(table.take(COEFFICIENT_BYTES as usize)?).ok_or_else(out_of_range)?)
        };
        (0..self.coefficient_count()).map(read).collect()
    }

    /// Passes each row of A or B to `visit`, as wires with indices into the table.
    pub(super) fn for_each_row(
        &self,
        matrix: u32,
        mut visit: impl FnMut(&[(u32, u32)]) -> Result<()>,
    ) -> Result<()> {
        let mut rows = self.matrices[matrix as usize].reader();
        let mut row = Vec::new();
        for index in 0..self.constraints {
            self.read_row(&mut rows, index, &mut row)?;
            visit(&row)?;
        }
        rows.finish()
    }

    fn read_row(&self, rows: &mut Reader, index: u32, row: &mut Vec<(u32, u32)>) -> Result<()> {
        row.clear();
        let terms = rows.u32()?;
        if terms > self.wires.max(MAX_TERMS_OF_SMALL_CIRCUIT) {
            refuse!(OutOfRange, "r1cs", "constraint {index} of the r1cs has more terms than there are wires");
        }
        for _ in 0..terms {
            let wire = rows.u32()?;
            let coefficient = rows.u32()?;
            if wire >= self.wires || coefficient >= self.coefficient_count() {
                refuse!(
                    OutOfRange,
                    "r1cs",
                    "constraint {index} of the r1cs has a wire or a coefficient out of range"
                );
            }
            row.push((wire, coefficient));
        }
        Ok(())
    }

    /// Reads the wires of the commitments, which must have as many as `lengths` says. No wire's number is checked.
    pub(super) fn commitments(&self, lengths: &[usize]) -> Result<Vec<CommittedWires>> {
        let mut section = self.commitments.reader();
        let count = section.u32()?;
        if count as usize != lengths.len() {
            let evidence = format!("the circuit has {count} commitments, and the key {}", lengths.len());
            return Err(of_another_circuit(evidence).into());
        }
        let mut commitments = Vec::new();
        for (index, &in_key) in lengths.iter().enumerate() {
            let hash_wire = section.u32()?;
            let len = section.u32()?;
            if len as usize != in_key {
                let evidence =
                    format!("commitment {index} has {len} wires in the circuit, and {in_key} in the key");
                return Err(of_another_circuit(evidence).into());
            }
            let wires = (0..len).map(|_| section.u32()).collect::<Result<_>>()?;
            commitments.push(CommittedWires { hash_wire, wires });
        }
        section.finish()?;
        Ok(commitments)
    }
}

impl<F: PrimeLimbs> Constraints<F> for ConstraintsFile<'_, F> {
    fn count(&self) -> u32 {
        self.constraints
    }

    fn visit(&self, visit: &mut Visit<F>) -> Result<()> {
        let table = self.coefficients()?;
        let mut matrices = self.matrices.map(Section::reader);
        let mut row = Vec::new();
        let mut constraint = Constraint::<F>::default();
        for index in 0..self.constraints {
            for (rows, terms) in matrices.iter_mut().zip(&mut constraint) {
                self.read_row(rows, index, &mut row)?;
                terms.clear();
                terms.extend(row.iter().map(|&(wire, coefficient)| (wire, table[coefficient as usize])));
            }
            visit(index, &constraint)?;
        }
        matrices.into_iter().try_for_each(Reader::finish)
    }
}
