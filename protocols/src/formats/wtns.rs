//! Witness files: section 1 has the field and the count, section 2 the plain values.

use std::io::{self, Write};

use ark_ff::{BigInteger, Field, PrimeField, Zero};
use proverd_algebra::{Curve, PairingCurve, PrimeLimbs, with_curve};

use super::{
    kind::FileKind,
    sections::{Container, Section, field_bytes, write_section, write_section_start},
};
use crate::{Host, KeyInfo, Result, Source, error::refuse};

const WTNS: Container = Container { kind: FileKind::Wtns, magic: "wtns", input: "witness", version: 2 };

const HEADER_SECTION: u32 = 1;
const VALUES_SECTION: u32 = 2;
const VALUE_BYTES: u64 = 32;
/// Room for all that comes before the values.
const START_BYTES: usize = 128;

/// Refuses what is no whole witness file, whatever its circuit.
pub fn check_layout(source: &dyn Source) -> Result<()> {
    WTNS.open(source).map(drop)
}

/// Finds the values of a witness, if its header suits the key.
pub(crate) fn values_section<'a>(source: &'a dyn Source, key: &KeyInfo) -> Result<Section<'a>> {
    let sections = WTNS.open(source)?;
    let mut header = sections.get(HEADER_SECTION, "header")?.reader();
    let curve = header.curve_of_field(false)?;
    let count = header.u32()?;
    header.finish()?;
    if curve != key.curve {
        refuse!(
            CurveMismatch,
            "witness",
            "the witness is for the curve {curve}, but the key is for {}",
            key.curve
        );
    }
    if count != key.wires {
        refuse!(
            WitnessLengthMismatch,
            "witness",
            "the circuit needs {} witness values but got {count}; generate the witness for this circuit",
            key.wires
        );
    }
    sections.sized(VALUES_SECTION, "values", VALUE_BYTES * u64::from(count))
}

/// Reads and checks the values of a witness for this key, on all cores.
pub fn read<E: PairingCurve>(host: &Host, source: &dyn Source, key: &KeyInfo) -> Result<Vec<E::Fr>> {
    let section = values_section(source, key)?;
    let mut values = vec![E::Fr::zero(); key.wires as usize];
    section.decode_into(host, &mut values, |index, bytes| match bytes {
        // Most values of many circuits are bits.
        [bit @ 0..=1, rest @ ..] if rest == [0; 31] => Ok([E::Fr::zero(), E::Fr::ONE][usize::from(*bit)]),
        _ => match E::Fr::from_le(bytes) {
            Some(value) => Ok(value),
            None => refuse!(
                OutOfRange,
                "witness",
                "witness value {index} is out of range: it is not below the field's order"
            ),
        },
    })?;
    if values.first() != Some(&E::Fr::ONE) {
        refuse!(WitnessUnsatisfied, "witness", "the first value of a witness must be 1");
    }
    Ok(values)
}

fn write_header<F: PrimeField>(out: &mut dyn Write, count: u32) -> io::Result<()> {
    WTNS.write_start(out, 2)?;
    let header = [field_bytes::<F>(), count.to_le_bytes().to_vec()].concat();
    write_section(out, HEADER_SECTION, &header)?;
    write_section_start(out, VALUES_SECTION, VALUE_BYTES * u64::from(count))
}

/// All that comes before the values of a witness, with room for them.
pub fn start_of_file(curve: Curve, wires: u32) -> Vec<u8> {
    let mut file = Vec::with_capacity(START_BYTES + VALUE_BYTES as usize * wires as usize);
    with_curve!(curve, E => write_header::<<E as PairingCurve>::Fr>(&mut file, wires))
        .expect("writing to memory cannot fail");
    file
}

/// Writes a `.wtns` file.
pub fn write<F: PrimeField>(out: &mut dyn Write, values: &[F]) -> io::Result<()> {
    write_header::<F>(out, values.len() as u32)?;
    values.iter().try_for_each(|value| out.write_all(&value.into_bigint().to_bytes_le()))
}
