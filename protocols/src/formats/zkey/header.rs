//! The first two sections of a key, which name its protocol and its curve, and give its sizes.

use proverd_algebra::Curve;

use crate::{
    KeyInfo, Result, Source, System,
    error::refuse,
    formats::{
        kind::FileKind,
        r1cs,
        sections::{Container, Reader, Sections},
    },
};

/// The container of a key's sections.
pub(super) const ZKEY: Container =
    Container { kind: FileKind::Zkey, magic: "zkey", input: "key", version: 1 };

/// The section with the number of the protocol.
pub(super) const PROTOCOL_SECTION: u32 = 1;
/// The section with the fields, the counts and the fixed points.
pub(super) const HEADER_SECTION: u32 = 2;

/// snarkjs's number for Groth16.
pub(super) const GROTH16: u32 = 1;
const PLONK: u32 = 2;
const FFLONK: u32 = 10;

/// The length of a scalar, on both of snarkjs's curves.
pub(super) const SCALAR_BYTES: usize = 32;

/// Refuses a curve that snarkjs does not have.
pub(super) fn require_snarkjs_curve(curve: Curve, input: &'static str) -> Result<()> {
    if curve == Curve::Bls12_377 {
        refuse!(CurveMismatch, input, "the {input} file is for the curve {curve}, which a .zkey cannot have");
    }
    Ok(())
}

/// The system that a key names.
pub(crate) fn system_of_key(source: &dyn Source) -> Result<System> {
    read_system(&ZKEY.open(source)?)
}

fn read_system(sections: &Sections) -> Result<System> {
    let protocol = sections.sized(PROTOCOL_SECTION, "protocol", 4)?.reader().u32()?;
    match protocol {
        GROTH16 => Ok(System::Groth16),
        PLONK => Ok(System::Plonk),
        FFLONK => Ok(System::Fflonk),
        other => refuse!(ProtocolMismatch, "key", "the key names the unknown protocol {other}"),
    }
}

/// Reads the fields and the counts with which every header starts. The reader stands after them.
pub(super) fn header_start<'a>(sections: &Sections<'a>) -> Result<(KeyInfo, Reader<'a>)> {
    let system = read_system(sections)?;
    let mut header = sections.get(HEADER_SECTION, "header")?.reader();
    let curve = header.curve_of_field(true)?;
    if header.curve_of_field(false)? != curve {
        refuse!(CurveMismatch, "key", "the two fields in the key's header are not of one curve");
    }
    require_snarkjs_curve(curve, "key")?;

    let wires = header.u32()?;
    let public_signals = header.u32()?;
    let domain_size = header.u32()?;
    r1cs::check_sizes("key", wires, public_signals, domain_size.into())?;
    if !domain_size.is_power_of_two() {
        refuse!(
            OutOfRange,
            "key",
            "the key's domain size {domain_size} is out of range: it is not a power of two"
        );
    }
    let info =
        KeyInfo { system, curve, public_signals, wires, domain_size, coefficients: 0, committed_wires: 0 };
    Ok((info, header))
}

/// Refuses a header that does not have just `len` more bytes.
pub(super) fn check_header_rest(sections: &Sections, header: &Reader, len: u64) -> Result<()> {
    let already_read = sections.get(HEADER_SECTION, "header")?.len - header.left();
    sections.sized(HEADER_SECTION, "header", already_read + len)?;
    Ok(())
}
