//! Witness files: section 1 has the field and the count, section 2 the plain values.

use std::io::{self, Write};

use ark_ff::{BigInteger, Field, PrimeField, Zero};
use proverd_algebra::{Curve, PairingCurve, PrimeLimbs, with_curve};

use super::{
    FileKind,
    sections::{Container, Section, field_bytes, write_section, write_section_start},
};
use crate::{
    Host, KeyInfo, Result, Source,
    error::{refusal, refuse},
};

const WTNS: Container = Container { kind: FileKind::Wtns, magic: "wtns", input: "witness", version: 2 };

/// Refuses what is no whole witness file, whatever its circuit.
pub fn check_layout(source: &dyn Source) -> Result<()> {
    WTNS.open(source).map(drop)
}

pub(crate) fn values_section<'a>(source: &'a dyn Source, key: &KeyInfo) -> Result<Section<'a>> {
    let sections = WTNS.open(source)?;
    let mut header = sections.get(1, "header")?.reader();
    let (curve, count) = (header.curve_of_field(false)?, header.u32()?);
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
    sections.sized(2, "values", 32 * u64::from(count))
}

pub fn read<E: PairingCurve>(host: &Host, source: &dyn Source, key: &KeyInfo) -> Result<Vec<E::Fr>> {
    let section = values_section(source, key)?;
    let mut values = vec![E::Fr::zero(); key.wires as usize];
    section.decode_into(host, &mut values, |index, bytes| match bytes {
        // Most values of many circuits are bits.
        [bit @ 0..=1, rest @ ..] if rest == [0; 31] => Ok([E::Fr::zero(), E::Fr::ONE][usize::from(*bit)]),
        _ => Ok(E::Fr::from_le(bytes).ok_or_else(|| {
            refusal!(
                OutOfRange,
                "witness",
                "witness value {index} is out of range: it is not below the field's order"
            )
        })?),
    })?;
    if values.first() != Some(&E::Fr::ONE) {
        refuse!(WitnessUnsatisfied, "witness", "the first value of a witness must be 1");
    }
    Ok(values)
}

fn write_header<F: PrimeField>(out: &mut dyn Write, count: u32) -> io::Result<()> {
    WTNS.write_start(out, 2)?;
    write_section(out, 1, &[field_bytes::<F>(), count.to_le_bytes().to_vec()].concat())?;
    write_section_start(out, 2, 32 * u64::from(count))
}

/// All that comes before the values of a witness, with room for them.
pub fn start_of_file(curve: Curve, wires: u32) -> Vec<u8> {
    let mut file = Vec::with_capacity(128 + 32 * wires as usize);
    with_curve!(curve, E => write_header::<<E as PairingCurve>::Fr>(&mut file, wires))
        .expect("writing to memory cannot fail");
    file
}

pub fn write<F: PrimeField>(out: &mut dyn Write, values: &[F]) -> io::Result<()> {
    write_header::<F>(out, values.len() as u32)?;
    values.iter().try_for_each(|value| out.write_all(&value.into_bigint().to_bytes_le()))
}
