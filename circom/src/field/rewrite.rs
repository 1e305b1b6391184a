//! A module with our runtime in place of circom's.
//!
//! The new runtime has as many functions as the old, so no other function changes its index. In order, they are:
//! the imports, a small function for each routine, the two that say where the witness lies, and fillers.

use wasm_encoder::{
    CodeSection, DataCountSection, Encode, EntityType, ExportKind, Function, FunctionSection,
    InstructionSink, Module, RawSection,
};
use wasmparser::{BinaryReader, Parser, Payload};

use super::{
    calls::{self, Call},
    constants::Arrays,
    inline::{self, Scratch},
    recognise::{Outline, RUNTIME_FUNCTIONS, WitnessLayout},
    routine::Routine,
};

/// The export that returns [`WitnessLayout::wires`].
pub(crate) const WIRES_EXPORT: &str = "proverd.wires";
/// The export that returns [`WitnessLayout::signals`].
pub(crate) const SIGNALS_EXPORT: &str = "proverd.signals";

/// Inline code costs time to compile, so it goes where it may well run often: in loops, and in functions with
/// at most this many calls of the runtime.
const FEW_CALLS: usize = 64;
const MAX_INLINED_PER_FUNCTION: usize = 2_000;
const MAX_INLINED_PER_MODULE: usize = 16_000;
/// Fewer elements are copied faster one by one.
const MIN_ARRAY_LEN: usize = 4;
/// The flags that start a passive data segment.
const PASSIVE: u8 = 1;
/// A module is not rewritten if a function has this many parameters and locals.
const TOO_MANY_LOCALS: u32 = 1 << 16;

struct Rewriter<'a> {
    outline: &'a Outline<'a>,
    /// The number of calls that have gone inline so far.
    inlined: usize,
    arrays: Arrays,
}

/// A part of a function's instructions that is replaced.
enum Edit<'a> {
    Call(&'a Call),
    Array { start: usize, end: usize, instructions: Vec<u8> },
}

impl Rewriter<'_> {
    /// The index of a routine's import, unless circom's code for it is kept.
    fn import_of(&self, routine: Routine) -> Option<u32> {
        let place = Routine::IMPORTED.iter().position(|other| *other == routine)?;
        Some(self.outline.imported_functions + place as u32)
    }

    /// The index of the small function that stands for a routine.
    fn function_of(&self, routine: Routine) -> u32 {
        self.defined(Routine::all().take_while(|other| *other != routine).count())
    }

    /// The index of a function of the new runtime that is not imported.
    fn defined(&self, place: usize) -> u32 {
        self.outline.imported_functions + (Routine::IMPORTED.len() + place) as u32
    }

    fn parameter_count(&self, body_index: usize) -> Option<u32> {
        let signature = *self.outline.function_types.get(body_index)?;
        self.outline.parameter_counts.get(signature as usize).copied()
    }

    /// One edit for neighbouring calls that fill an array with constants, if that pays.
    fn array_edit(&mut self, calls: &[Call]) -> Option<Edit<'static>> {
        if calls.len() < MIN_ARRAY_LEN {
            return None;
        }
        let copies: Vec<_> = calls.iter().map(|call| call.constant).collect::<Option<_>>()?;
        let instructions = self.arrays.copy_at_once(self.outline, &copies)?;
        Some(Edit::Array { start: copies.first()?.start, end: calls.last()?.end, instructions })
    }

    fn edits<'a>(&mut self, calls: &'a [Call]) -> Vec<Edit<'a>> {
        let mut edits = Vec::new();
        for neighbours in calls.chunk_by(Call::fills_array_with) {
            match self.array_edit(neighbours) {
                Some(edit) => edits.push(edit),
                None => edits.extend(neighbours.iter().map(Edit::Call)),
            }
        }
        edits
    }

    /// A function that is not the runtime's, with its calls redirected and with locals for the inline code.
    fn function(&mut self, body_index: usize) -> Option<Vec<u8>> {
        let body = &self.outline.bodies[body_index];
        let calls = calls::find(body, self.outline.imported_functions)?;
        let edits = self.edits(&calls);
        let is_hot = |call: &Call| call.is_in_loop || edits.len() <= FEW_CALLS;
        let hot_calls = edits.iter().filter(|edit| matches!(edit, Edit::Call(call) if is_hot(call))).count();
        let may_inline =
            hot_calls <= MAX_INLINED_PER_FUNCTION && self.inlined + hot_calls <= MAX_INLINED_PER_MODULE;
        if may_inline {
            self.inlined += hot_calls;
        }

        let mut first_free = self.parameter_count(body_index)?;
        for group in body.get_locals_reader().ok()? {
            let (group_len, _) = group.ok()?;
            first_free = first_free.checked_add(group_len).filter(|count| *count < TOO_MANY_LOCALS)?;
        }
        let header_len = body.get_operators_reader().ok()?.original_position() - body.range().start;
        let (locals, instructions) = body.as_bytes().split_at(header_len);
        let more_locals = inline::LOCALS.map(|(count, kind)| [encoded(&count), encoded(&kind)].concat());
        let mut bytes = extended(locals, &more_locals)?;
        let mut copied = 0;
        for edit in &edits {
            let (start, end) = match edit {
                Edit::Call(Call { start, end, .. }) | Edit::Array { start, end, .. } => (*start, *end),
            };
            bytes.extend_from_slice(&instructions[copied..start]);
            copied = end;
            match edit {
                Edit::Array { instructions, .. } => bytes.extend_from_slice(instructions),
                Edit::Call(call) if may_inline && is_hot(call) => {
                    let fallback = self.import_of(call.routine).unwrap_or(self.function_of(call.routine));
                    let scratch = Scratch::starting_at(first_free);
                    inline::emit(&mut InstructionSink::new(&mut bytes), call.routine, fallback, scratch);
                }
                Edit::Call(call) => _ = InstructionSink::new(&mut bytes).call(self.function_of(call.routine)),
            }
        }
        bytes.extend_from_slice(&instructions[copied..]);
        Some(bytes)
    }

    /// The body of a routine's function: circom's own if it is kept, and otherwise the inline code.
    fn routine(&self, routine: Routine) -> Option<Vec<u8>> {
        let Some(import) = self.import_of(routine) else {
            return Some(self.outline.bodies[routine as usize].as_bytes().to_vec());
        };
        let mut function = Function::new(inline::LOCALS);
        let parameters = self.parameter_count(routine as usize)?;
        let code = &mut function.instructions();
        for parameter in 0..parameters {
            code.local_get(parameter);
        }
        inline::emit(code, routine, import, Scratch::starting_at(parameters));
        code.end();
        Some(function.into_raw_body())
    }

    /// The types and the bodies of all functions that are not imported.
    fn functions(&mut self, layout: &WitnessLayout) -> Option<(FunctionSection, CodeSection)> {
        let mut types = FunctionSection::new();
        let mut code = CodeSection::new();
        for routine in Routine::all() {
            types.function(self.outline.function_types[routine as usize]);
            code.raw(&self.routine(routine)?);
        }
        let addresses = [layout.wires, layout.signals].into_iter().chain(std::iter::repeat(0));
        let getters_and_fillers = RUNTIME_FUNCTIONS - Routine::IMPORTED.len() - Routine::all().count();
        for address in addresses.take(getters_and_fillers) {
            let mut getter = Function::new([]);
            getter.instructions().i32_const(address).end();
            types.function(layout.getter_type);
            code.function(&getter);
        }
        for body_index in RUNTIME_FUNCTIONS..self.outline.bodies.len() {
            types.function(self.outline.function_types[body_index]);
            code.raw(&self.function(body_index)?);
        }
        Some((types, code))
    }
}

fn encoded(item: &(impl Encode + ?Sized)) -> Vec<u8> {
    let mut bytes = Vec::new();
    item.encode(&mut bytes);
    bytes
}

/// One of WebAssembly's vectors, a count and then the items, with more items.
fn extended(vector: &[u8], items: &[Vec<u8>]) -> Option<Vec<u8>> {
    let mut reader = BinaryReader::new(vector, 0);
    let count = reader.read_var_u32().ok()?.checked_add(items.len() as u32)?;
    Some([&encoded(&count), &vector[reader.current_position()..], &items.concat()].concat())
}

/// Rewrites a module to use our runtime. `None` if the module's runtime is not known, or the module is broken.
pub(crate) fn replace_runtime(module: &[u8]) -> Option<Vec<u8>> {
    let outline = Outline::of(module).ok()?;
    if outline.bodies.len() != outline.function_types.len() {
        return None;
    }
    let curve = outline.curve()?;
    let mut rewriter = Rewriter { outline: &outline, inlined: 0, arrays: Arrays::default() };
    let (types, code) = rewriter.functions(&outline.witness_layout()?)?;
    let imports = Routine::IMPORTED.map(|routine| {
        let signature = EntityType::Function(outline.function_types[routine as usize]);
        [encoded(curve.name()), encoded(&*routine.import_name()), encoded(&signature)].concat()
    });
    let exports = [(WIRES_EXPORT, 0), (SIGNALS_EXPORT, 1)].map(|(name, place)| {
        let getter = rewriter.defined(Routine::all().count() + place);
        [encoded(name), encoded(&ExportKind::Func), encoded(&getter)].concat()
    });
    let mut passive_segment = vec![PASSIVE];
    rewriter.arrays.bytes[..].encode(&mut passive_segment);
    let segments = [passive_segment];

    let mut rewritten = Module::new();
    for payload in Parser::new(0).parse_all(module) {
        let payload = payload.ok()?;
        let Some((id, range)) = payload.as_section() else { continue };
        let data = module.get(range)?;
        match payload {
            Payload::ImportSection(_) => {
                rewritten.section(&RawSection { id, data: &extended(data, &imports)? })
            }
            Payload::ExportSection(_) => {
                rewritten.section(&RawSection { id, data: &extended(data, &exports)? })
            }
            Payload::FunctionSection(_) => rewritten.section(&types),
            // Code that uses a passive segment needs their count before it.
            Payload::DataCountSection { .. } => continue,
            Payload::CodeSectionStart { .. } => {
                rewritten.section(&DataCountSection { count: outline.segment_count + 1 }).section(&code)
            }
            Payload::DataSection(_) => {
                rewritten.section(&RawSection { id, data: &extended(data, &segments)? })
            }
            // It may have the names of the old functions.
            Payload::CustomSection(_) => continue,
            _ => rewritten.section(&RawSection { id, data }),
        };
    }
    Some(rewritten.finish())
}
