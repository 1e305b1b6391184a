//! The files that derive from the description. A test fails if the committed ones differ.

use heck::ToSnakeCase;

use super::{
    ADDRESS_BITS, BANK_ENTRIES, BUCKETS, DIVIDER_LATENCY, ENUMERATIONS, FORMATS, GLOBAL_ENTRIES, ID,
    LOG_TILE_ROWS, MAX_CORES, MICRO, MICROCODE_WORDS, MSM_CHUNK, MULTIPLIER_LATENCY, PAIR_ENTRIES, PES,
    PROGRAM_STRIDE, PROGRAM_WORDS, SLOTS, TILE_COLUMNS, VERSION, WINDOWS_PER_PASS,
    describe::{Field, Format, OPCODE_SHIFT},
};

fn enumeration(name: &str, bits: u32, members: impl Iterator<Item = (&'static str, u64)>) -> String {
    let members: Vec<_> =
        members.map(|(member, value)| format!("    {name}{member} = {bits}'d{value}")).collect();
    format!(
        "\n  typedef enum logic [{}:0] {{\n{}\n  }} {}_e;\n",
        bits - 1,
        members.join(",\n"),
        name.to_snake_case()
    )
}

fn member(field: &Field) -> String {
    let kind = match (field.enumeration, field.bits) {
        (Some(name), _) => format!("{}_e", name.to_snake_case()),
        (None, 1) => "logic".into(),
        (None, bits) => format!("logic [{}:0]", bits - 1),
    };
    format!("    {kind} {};\n", field.name)
}

/// `rtl/isa_pkg.sv`.
pub fn package() -> String {
    let mut text =
        String::from("// Generated from src/isa/mod.rs; see docs/processor-isa.md.\npackage isa_pkg;\n");
    text += &format!("  localparam logic [31:0] DesignId = 32'h{ID:08x};\n");
    let numbers = [
        ("DesignVersion", VERSION),
        ("AddressBits", ADDRESS_BITS),
        ("ProgramWords", PROGRAM_WORDS),
        ("ProgramStride", PROGRAM_STRIDE),
        ("MaxCores", MAX_CORES),
        ("OpcodeShift", OPCODE_SHIFT),
        ("Pes", PES),
        ("Slots", SLOTS),
        ("LogTileRows", LOG_TILE_ROWS),
        ("TileColumns", TILE_COLUMNS),
        ("Buckets", BUCKETS),
        ("WindowsPerPass", WINDOWS_PER_PASS),
        ("MsmChunk", MSM_CHUNK),
        ("MicrocodeWords", MICROCODE_WORDS),
        ("BankEntries", BANK_ENTRIES),
        ("GlobalEntries", GLOBAL_ENTRIES),
        ("PairEntries", PAIR_ENTRIES),
        ("MultiplierLatency", MULTIPLIER_LATENCY),
        ("DividerLatency", DIVIDER_LATENCY),
    ];
    text.extend(numbers.map(|(name, value)| format!("  localparam int {name} = {value};\n")));
    for each in ENUMERATIONS {
        text +=
            &enumeration(each.name, each.bits, each.members.iter().map(|&(name, value, _)| (name, value)));
    }
    text += &enumeration("Op", 64 - OPCODE_SHIFT, FORMATS.iter().map(|each| (each.name, each.opcode.into())));
    for format in FORMATS.iter().chain([&MICRO]).filter(|format| !format.fields.is_empty()) {
        let members: String = format.fields.iter().rev().map(member).collect();
        text += &format!("\n  typedef struct packed {{\n{members}  }} {}_t;\n", format.name.to_snake_case());
    }
    text + "endpackage\n"
}

/// The tables of docs/processor-isa.md.
pub fn tables() -> String {
    let prose = |lines: &[&str]| lines.concat().trim().to_owned();
    let mut text = String::from(
        "| Opcode | Instruction | Fields and their bits, from bit 0 | Does |\n|---|---|---|---|\n",
    );
    let fields = |format: &Format| {
        Vec::from_iter(format.fields.iter().map(|field| format!("`{}` {}", field.name, field.bits)))
            .join(", ")
    };
    for format in FORMATS {
        let (name, meaning) = (format.name.to_snake_case(), prose(format.meaning));
        text += &format!("| {} | `{name}` | {} | {meaning} |\n", format.opcode, fields(format));
    }
    text += &format!("\n{} Its fields, from bit 0: {}.\n", prose(MICRO.meaning), fields(&MICRO));
    for each in ENUMERATIONS {
        text += &format!(
            "\n**{}.** {}\n\n| Value | Name | Meaning |\n|---|---|---|\n",
            each.name,
            prose(each.meaning)
        );
        for &(name, value, meaning) in each.members {
            text += &format!("| {value} | `{}` | {} |\n", name.to_snake_case(), prose(meaning));
        }
    }
    text
}
