//! The files that are generated from the description in [`crate::isa`]. A test fails if the committed ones differ.

use heck::ToSnakeCase;

use crate::isa::{
    self, ENUMERATIONS, FORMATS, MICRO,
    describe::{Field, Format, OPCODE_SHIFT},
};

/// The numbers that the RTL's package declares, under their names there.
const PARAMETERS: &[(&str, u32)] = &[
    ("DesignVersion", isa::VERSION),
    ("AddressBits", isa::ADDRESS_BITS),
    ("ProgramWords", isa::PROGRAM_WORDS),
    ("ProgramStride", isa::PROGRAM_STRIDE),
    ("MaxCores", isa::MAX_CORES),
    ("OpcodeShift", OPCODE_SHIFT),
    ("Pes", isa::PES),
    ("Slots", isa::SLOTS),
    ("LogTileRows", isa::LOG_TILE_ROWS),
    ("TileColumns", isa::TILE_COLUMNS),
    ("Buckets", isa::BUCKETS),
    ("WindowsPerPass", isa::WINDOWS_PER_PASS),
    ("MsmChunk", isa::MSM_CHUNK),
    ("PackBlock", isa::PACK_BLOCK),
    ("MicrocodeWords", isa::MICROCODE_WORDS),
    ("BankEntries", isa::BANK_ENTRIES),
    ("GlobalEntries", isa::GLOBAL_ENTRIES),
    ("PairEntries", isa::PAIR_ENTRIES),
    ("AdderLatency", isa::ADDER_LATENCY),
    ("MultiplierLatency", isa::MULTIPLIER_LATENCY),
    ("DividerLatency", isa::DIVIDER_LATENCY),
];

/// A SystemVerilog enumeration with these names and values.
fn enum_typedef(name: &str, bits: u32, members: impl Iterator<Item = (&'static str, u64)>) -> String {
    let lines: Vec<_> =
        members.map(|(member, value)| format!("    {name}{member} = {bits}'d{value}")).collect();
    let members = lines.join(",\n");
    let top_bit = bits - 1;
    let type_name = name.to_snake_case();
    format!("\n  typedef enum logic [{top_bit}:0] {{\n{members}\n  }} {type_name}_e;\n")
}

fn struct_member(field: &Field) -> String {
    let type_name = match (field.enumeration, field.bits) {
        (Some(name), _) => format!("{}_e", name.to_snake_case()),
        (None, 1) => "logic".into(),
        (None, bits) => format!("logic [{}:0]", bits - 1),
    };
    format!("    {type_name} {};\n", field.name)
}

/// A packed SystemVerilog structure, which lists its highest field first.
fn struct_typedef(format: &Format) -> String {
    let members: String = format.fields.iter().rev().map(struct_member).collect();
    let type_name = format.name.to_snake_case();
    format!("\n  typedef struct packed {{\n{members}  }} {type_name}_t;\n")
}

/// The text of `rtl/isa_pkg.sv`.
pub fn package() -> String {
    let mut text =
        String::from("// Generated from src/isa/mod.rs; see docs/processor-isa.md.\npackage isa_pkg;\n");
    text += &format!("  localparam logic [31:0] DesignId = 32'h{:08x};\n", isa::ID);
    for (name, value) in PARAMETERS {
        text += &format!("  localparam int {name} = {value};\n");
    }
    for enumeration in ENUMERATIONS {
        let members = enumeration.members.iter().map(|member| (member.name, member.value));
        text += &enum_typedef(enumeration.name, enumeration.bits, members);
    }
    let opcodes = FORMATS.iter().map(|format| (format.name, format.opcode.into()));
    text += &enum_typedef("Op", u64::BITS - OPCODE_SHIFT, opcodes);
    for format in FORMATS.iter().chain([&MICRO]) {
        if !format.fields.is_empty() {
            text += &struct_typedef(format);
        }
    }
    text + "endpackage\n"
}

/// The lines of a doc comment as one paragraph.
fn prose(lines: &[&str]) -> String {
    lines.concat().trim().to_owned()
}

fn field_list(format: &Format) -> String {
    let fields: Vec<_> =
        format.fields.iter().map(|field| format!("`{}` {}", field.name, field.bits)).collect();
    fields.join(", ")
}

/// The tables of docs/processor-isa.md.
pub fn tables() -> String {
    let mut text = String::from(
        "| Opcode | Instruction | Fields and their bits, from bit 0 | Does |\n|---|---|---|---|\n",
    );
    for format in FORMATS {
        let name = format.name.to_snake_case();
        let meaning = prose(format.meaning);
        text += &format!("| {} | `{name}` | {} | {meaning} |\n", format.opcode, field_list(format));
    }
    text += &format!("\n{} Its fields, from bit 0: {}.\n", prose(MICRO.meaning), field_list(&MICRO));
    for enumeration in ENUMERATIONS {
        text += &format!("\n**{}.** {}\n\n", enumeration.name, prose(enumeration.meaning));
        text += "| Value | Name | Meaning |\n|---|---|---|\n";
        for member in enumeration.members {
            let name = member.name.to_snake_case();
            text += &format!("| {} | `{name}` | {} |\n", member.value, prose(member.meaning));
        }
    }
    text
}
