//! Whether a module starts with a field runtime that is known, and for which curve.

use proverd_algebra::Curve;
use wasmparser::{DataKind, ExternalKind, FunctionBody, Operator, Parser, Payload, TypeRef, ValType};

use super::routine::ELEMENT_BYTES;
use crate::fnv::fnv1a;

/// The runtime is this many functions, which come first.
pub(super) const RUNTIME_FUNCTIONS: usize = 81;
/// Its constants and scratch space lie below this address, after the stack pointer.
const RUNTIME_DATA: std::ops::Range<i32> = 8..1952;

/// The runtimes that the tests hold ours against, by digest. circom has had the same ones from 2.0.0 to 2.2.3.
const KNOWN: [(u64, Curve); 3] = [
    (0x67a9_b9f6_a5eb_be18, Curve::Bn254),
    (0x7e3b_1ce6_a2cc_ebd2, Curve::Bls12_381),
    (0x741b_5c12_382f_d3f1, Curve::Bls12_377),
];

/// What rewriting needs of a module.
#[derive(Default)]
pub(super) struct Outline<'a> {
    /// The index of the first function that is not imported.
    pub imported_functions: u32,
    /// The number of parameters of each type.
    pub parameter_counts: Vec<u32>,
    /// The index of each body's type.
    pub function_types: Vec<u32>,
    pub bodies: Vec<FunctionBody<'a>>,
    /// The number of data segments.
    pub segment_count: u32,
    /// The index of the function `getWitness`.
    get_witness: Option<u32>,
    getter_type: Option<u32>,
    /// What the memory starts with, by address.
    data: Vec<(i32, &'a [u8])>,
}

/// Where `getWitness` looks.
pub(super) struct WitnessLayout {
    /// The address of a table that has, for each wire, the number of its signal.
    pub wires: i32,
    /// The address of the first signal.
    pub signals: i32,
    /// The type of a function that takes nothing and returns such an address.
    pub getter_type: u32,
}

impl<'a> Outline<'a> {
    /// Parses a module, without validating it.
    pub fn of(module: &'a [u8]) -> wasmparser::Result<Self> {
        let mut outline = Self::default();
        for payload in Parser::new(0).parse_all(module) {
            outline.record(payload?)?;
        }
        Ok(outline)
    }

    fn record(&mut self, payload: Payload<'a>) -> wasmparser::Result<()> {
        match payload {
            Payload::TypeSection(types) => {
                for signature in types.into_iter_err_on_gc_types() {
                    let signature = signature?;
                    if signature.params().is_empty() && signature.results() == [ValType::I32] {
                        self.getter_type = Some(self.parameter_counts.len() as u32);
                    }
                    self.parameter_counts.push(signature.params().len() as u32);
                }
            }
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    self.imported_functions += u32::from(matches!(import?.ty, TypeRef::Func(_)));
                }
            }
            Payload::FunctionSection(types) => {
                self.function_types = types.into_iter().collect::<Result<_, _>>()?
            }
            Payload::ExportSection(exports) => {
                for export in exports {
                    let export = export?;
                    if export.name == "getWitness" && export.kind == ExternalKind::Func {
                        self.get_witness = Some(export.index);
                    }
                }
            }
            Payload::CodeSectionEntry(body) => self.bodies.push(body),
            Payload::DataSection(segments) => {
                self.segment_count = segments.count();
                for segment in segments {
                    let segment = segment?;
                    if let DataKind::Active { offset_expr, .. } = segment.kind
                        && let Operator::I32Const { value } = offset_expr.get_operators_reader().read()?
                    {
                        self.data.push((value, segment.data));
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// A hash of the runtime's instructions and constants. Calls count from its first function, since versions of
    /// circom differ in their imports.
    fn digest(&self) -> Option<u64> {
        // These set a call and a segment's address apart from plain bytes.
        const CALL_TAG: u64 = 1 << 32;
        const SEGMENT_TAG: u64 = 2 << 32;

        let mut units = Vec::new();
        for body in self.bodies.get(..RUNTIME_FUNCTIONS)? {
            let mut operators = body.get_operators_reader().ok()?;
            while !operators.eof() {
                let (operator, start) = operators.read_with_offset().ok()?;
                if let Operator::Call { function_index } = operator {
                    let place = function_index.checked_sub(self.imported_functions)?;
                    units.push(CALL_TAG | u64::from(place));
                } else {
                    let bytes = &body.as_bytes()[start - body.range().start..];
                    let len = operators.original_position() - start;
                    units.extend(bytes[..len].iter().copied().map(u64::from));
                }
            }
        }
        for &(address, bytes) in self.data.iter().filter(|(address, _)| RUNTIME_DATA.contains(address)) {
            units.push(SEGMENT_TAG | address as u64);
            units.extend(bytes.iter().copied().map(u64::from));
        }
        Some(fnv1a(units.into_iter()))
    }

    /// The curve of the module's runtime, if that runtime is known. A module that is made to collide with a known
    /// digest spoils only its own witness.
    pub fn curve(&self) -> Option<Curve> {
        let digest = self.digest()?;
        KNOWN.into_iter().find(|(known, _)| *known == digest).map(|(_, curve)| curve)
    }

    /// The element that the memory starts with at an address.
    pub fn constant(&self, address: i32) -> Option<&'a [u8]> {
        self.data.iter().rev().find_map(|&(start, bytes)| {
            let offset = usize::try_from(address.checked_sub(start)?).ok()?;
            bytes.get(offset..offset + ELEMENT_BYTES as usize)
        })
    }

    /// Reads the addresses from the first instructions of `getWitness`, if they are as circom writes them.
    pub fn witness_layout(&self) -> Option<WitnessLayout> {
        use Operator::{I32Add, I32Const, I32Load, I32Mul, I32Shl, LocalGet};

        let body_index = self.get_witness?.checked_sub(self.imported_functions)?;
        let body = self.bodies.get(body_index as usize)?;
        let start: Vec<_> = body.get_operators_reader().ok()?.into_iter().take(10).flatten().collect();
        let [
            I32Const { value: wires },
            LocalGet { local_index: 0 },
            I32Const { value: 2 },
            I32Shl,
            I32Add,
            I32Load { .. },
            I32Const { value: 40 },
            I32Mul,
            I32Const { value: signals },
            I32Add,
        ] = start[..]
        else {
            return None;
        };
        Some(WitnessLayout { wires, signals, getter_type: self.getter_type? })
    }
}
