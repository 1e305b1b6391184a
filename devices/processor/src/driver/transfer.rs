//! Moving vectors to and from the device's memory, in the forms that [`crate::layout`] describes.

use std::io;

use ark_ec::{CurveGroup, short_weierstrass::Projective};
use ark_ff::{Field, Zero};
use proverd_algebra::{BaseField, Group, PairingCurve, Point, PrimeLimbs};
use proverd_engine::{Cancel, Data, EngineError, Kind};
use zeroize::Zeroizing;

use super::{control::fault, scalars::Integer};
use crate::{
    compiler::{entries, plan::FP12_ENTRIES},
    isa::BEAT_BYTES,
    layout::{self, ENTRY_BYTES, FQ12_BYTES, SUM_BYTES, put_element},
    port::Port,
};

/// The most values in one transfer.
const CHUNK: usize = 4096;
/// The most zeros in one transfer.
const ERASE_BYTES: u64 = 1 << 20;
const SCALAR_BYTES: usize = layout::SCALAR_BYTES as usize;

/// Appends x and y, and in G2 then their imaginary parts. Infinity is (0, 0) on both sides.
fn put_point<G: Group>(bytes: &mut Vec<u8>, point: &Point<G>) {
    for (x, y) in point.x.to_base_prime_field_elements().zip(point.y.to_base_prime_field_elements()) {
        put_element(bytes, &x);
        put_element(bytes, &y);
    }
}

fn write_all<'a, T: 'a>(
    port: &mut dyn Port,
    mut address: u64,
    values: impl IntoIterator<Item = &'a T>,
    put: fn(&mut Vec<u8>, &T),
) -> io::Result<()> {
    let mut values = values.into_iter().peekable();
    let mut bytes = Zeroizing::new(Vec::with_capacity(size_of::<T>() * CHUNK));
    while values.peek().is_some() {
        bytes.clear();
        for value in values.by_ref().take(CHUNK) {
            put(&mut bytes, value);
        }
        port.write_memory(address, &bytes)?;
        address += bytes.len() as u64;
    }
    Ok(())
}

/// Writes scalars as the plain integers that an MSM takes its digits from.
pub fn write_integers(port: &mut dyn Port, address: u64, integers: &[Integer]) -> io::Result<()> {
    write_all(port, address, integers, |bytes, words| {
        bytes.extend(words.iter().flat_map(|word| word.to_le_bytes()))
    })
}

/// Writes the points of a buffer that have these indices, side by side.
pub fn write_picked<E: PairingCurve>(
    port: &mut dyn Port,
    address: u64,
    kind: Kind,
    data: &Data,
    indices: impl Iterator<Item = usize>,
) -> io::Result<()> {
    if kind == Kind::G2 {
        let points = data.values();
        write_all(port, address, indices.map(|index| &points[index]), put_point::<E::G2>)
    } else {
        let points = data.values();
        write_all(port, address, indices.map(|index| &points[index]), put_point::<E::G1>)
    }
}

/// Writes a buffer of scalars or points. It skips the kinds that no step reads in place.
pub fn write<E: PairingCurve>(port: &mut dyn Port, address: u64, kind: Kind, data: &Data) -> io::Result<()> {
    match kind {
        Kind::Scalar => write_all(port, address, data.values(), put_element::<E::Fr>),
        Kind::G1 => write_all(port, address, data.values(), put_point::<E::G1>),
        Kind::G2 => write_all(port, address, data.values(), put_point::<E::G2>),
        // Each step that takes these gets its own copy, in the scratch space.
        Kind::Fq12 | Kind::Fq | Kind::Jubjub | Kind::JubjubScalar => Ok(()),
    }
}

/// Overwrites a range with zeros.
pub fn erase(port: &mut dyn Port, address: u64, bytes: u64) -> io::Result<()> {
    let zeros = vec![0; bytes.min(ERASE_BYTES) as usize];
    for done in (0..bytes).step_by(ERASE_BYTES as usize) {
        let len = ERASE_BYTES.min(bytes - done) as usize;
        port.write_memory(address + done, &zeros[..len])?;
    }
    Ok(())
}

/// Decodes the element at the start of these bytes.
fn element<F: PrimeLimbs>(bytes: &[u8]) -> io::Result<F> {
    F::from_montgomery_le(&bytes[..F::BYTES]).ok_or_else(|| io::Error::other("it gave a value out of range"))
}

/// Reads a buffer of scalars, and checks between chunks whether it has been cancelled.
pub fn read_scalars<F: PrimeLimbs>(
    port: &mut dyn Port,
    address: u64,
    len: usize,
    cancel: &Cancel,
) -> Result<Data, EngineError> {
    let mut values = Vec::with_capacity(len);
    let mut buffer = Zeroizing::new(vec![0; SCALAR_BYTES * CHUNK.min(len)]);
    while values.len() < len {
        cancel.check()?;
        let bytes = &mut buffer[..SCALAR_BYTES * CHUNK.min(len - values.len())];
        port.read_memory(address + (SCALAR_BYTES * values.len()) as u64, bytes).map_err(fault)?;
        for value in bytes.chunks(SCALAR_BYTES) {
            values.push(element::<F>(value).map_err(fault)?);
        }
    }
    Ok(Data::new(values))
}

/// Reads entries of the global bank that the pairing engine has stored.
pub fn read_entries<F: BaseField>(port: &mut dyn Port, address: u64, count: usize) -> io::Result<Vec<F>> {
    let mut bytes = Zeroizing::new(vec![0; count * ENTRY_BYTES as usize]);
    port.read_memory(address, &mut bytes)?;
    let entry = |bytes: &[u8]| F::try_from_parts(|part| element(&bytes[part * BEAT_BYTES as usize..]));
    bytes.chunks(ENTRY_BYTES as usize).map(entry).collect()
}

/// Reads values of Fp12 that the pairing engine has stored.
pub fn read_fq12<E: PairingCurve>(port: &mut dyn Port, address: u64, len: usize) -> io::Result<Data> {
    let mut values = Vec::with_capacity(len);
    for index in 0..len as u64 {
        let coefficients = read_entries(port, address + index * FQ12_BYTES, FP12_ENTRIES as usize)?;
        values.push(entries::to_fq12::<E>(&coefficients));
    }
    Ok(Data::new(values))
}

/// Adds up what the cores' `msm_store`s wrote, and writes the total back as an affine point like any other.
///
/// Adding those sums and dividing by Z is all the arithmetic that the host does on a result.
pub fn combine_sums<E: PairingCurve>(
    port: &mut dyn Port,
    address: u64,
    kind: Kind,
    cores: u32,
) -> io::Result<Data> {
    let total = match kind {
        Kind::G2 => Data::new(vec![read_total::<E::G2>(port, address, cores)?]),
        _ => Data::new(vec![read_total::<E::G1>(port, address, cores)?]),
    };
    write::<E>(port, address, kind, &total)?;
    Ok(total)
}

fn read_total<G: Group>(port: &mut dyn Port, address: u64, cores: u32) -> io::Result<Point<G>> {
    let mut total = Projective::<G>::zero();
    for core in 0..u64::from(cores) {
        total += read_sum::<G>(port, address + core * SUM_BYTES)?;
    }
    Ok(total.into_affine())
}

/// Reads one core's sum: X, Y and Z, a beat each, and in G2 then their imaginary parts.
fn read_sum<G: Group>(port: &mut dyn Port, address: u64) -> io::Result<Projective<G>> {
    let mut bytes = Zeroizing::new([0; SUM_BYTES as usize]);
    port.read_memory(address, &mut *bytes)?;
    let coordinate = |index: usize| {
        G::BaseField::try_from_parts(|part| element(&bytes[(3 * part + index) * BEAT_BYTES as usize..]))
    };
    let x = coordinate(0)?;
    let y = coordinate(1)?;
    let z = coordinate(2)?;
    // The device's coordinates are homogeneous, and arkworks's are Jacobian.
    Ok(Projective::<G>::new_unchecked(x * z, y * z.square(), z))
}
