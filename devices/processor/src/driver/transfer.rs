//! Vectors to and from the device's memory. Elements stay in the host's Montgomery form, little-endian.

use std::io;

use ark_ec::{CurveGroup, short_weierstrass::Projective};
use ark_ff::Field;
use proverd_algebra::{BaseField, Group, PairingCurve, Point, PrimeLimbs};
use proverd_engine::{Cancel, Data, EngineError, Kind};
use zeroize::Zeroizing;

use super::control::fault;
use crate::{
    Port,
    compiler::{entries, plan::FP12_ENTRIES},
    isa::BEAT_BYTES,
    lower::{msm::SUM_BYTES, pairing::FQ12_BYTES, script::ENTRY_BYTES},
};

/// The values in one transfer.
const CHUNK: usize = 4096;
const SCALAR_BYTES: usize = 32;

pub fn put_element<F: PrimeLimbs>(bytes: &mut Vec<u8>, value: &F) {
    bytes.extend(value.montgomery_form().as_ref().iter().flat_map(|limb| limb.to_le_bytes()));
}

/// Infinity is (0, 0) on both sides.
fn put_point<G: Group>(bytes: &mut Vec<u8>, point: &Point<G>) {
    for (x, y) in point.x.to_base_prime_field_elements().zip(point.y.to_base_prime_field_elements()) {
        put_element(bytes, &x);
        put_element(bytes, &y);
    }
}

fn write_all<T>(
    port: &mut dyn Port,
    mut address: u64,
    values: &[T],
    put: fn(&mut Vec<u8>, &T),
) -> io::Result<()> {
    let mut bytes = Zeroizing::new(Vec::with_capacity(size_of::<T>() * CHUNK.min(values.len())));
    for chunk in values.chunks(CHUNK) {
        bytes.clear();
        chunk.iter().for_each(|value| put(&mut bytes, value));
        port.write_memory(address, &bytes)?;
        address += bytes.len() as u64;
    }
    Ok(())
}

pub fn write<E: PairingCurve>(port: &mut dyn Port, address: u64, kind: Kind, data: &Data) -> io::Result<()> {
    match kind {
        Kind::Scalar => write_all(port, address, data.values(), put_element::<E::Fr>),
        Kind::G1 => write_all(port, address, data.values(), put_point::<E::G1>),
        Kind::G2 => write_all(port, address, data.values(), put_point::<E::G2>),
        // Each step that takes them gets its own copy.
        Kind::Fq12 | Kind::Fq | Kind::Jubjub | Kind::JubjubScalar => Ok(()),
    }
}

pub fn erase(port: &mut dyn Port, address: u64, bytes: u64) -> io::Result<()> {
    let zeros = vec![0; bytes.min(1 << 20) as usize];
    (0..bytes).step_by(1 << 20).try_for_each(|done| {
        port.write_memory(address + done, &zeros[..zeros.len().min((bytes - done) as usize)])
    })
}

fn element<F: PrimeLimbs>(bytes: &[u8]) -> io::Result<F> {
    F::from_montgomery_le(&bytes[..F::BYTES]).ok_or_else(|| io::Error::other("it gave a value out of range"))
}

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

/// What the pairing engine has stored.
pub fn read_entries<F: BaseField>(port: &mut dyn Port, address: u64, count: usize) -> io::Result<Vec<F>> {
    let mut bytes = Zeroizing::new(vec![0; count * ENTRY_BYTES as usize]);
    port.read_memory(address, &mut bytes)?;
    let entry = |bytes: &[u8]| F::try_from_parts(|part| element(&bytes[part * BEAT_BYTES as usize..]));
    bytes.chunks(ENTRY_BYTES as usize).map(entry).collect()
}

pub fn read_fq12<E: PairingCurve>(port: &mut dyn Port, address: u64, len: usize) -> io::Result<Data> {
    let read = |index| read_entries(port, address + index * FQ12_BYTES, FP12_ENTRIES as usize);
    let values = (0..len as u64).map(read).map(|values| Ok(entries::to_fq12::<E>(&values?)));
    values.collect::<io::Result<Vec<_>>>().map(Data::new)
}

/// Turns what the cores' `msm_store`s wrote into a point like any other. Adding their sums and dividing by Z is all the
/// arithmetic that the host does on a result.
pub fn make_affine<E: PairingCurve>(
    port: &mut dyn Port,
    address: u64,
    kind: Kind,
    cores: u32,
) -> io::Result<Data> {
    let sum = match kind {
        Kind::G2 => Data::new(vec![read_total::<E::G2>(port, address, cores)?]),
        _ => Data::new(vec![read_total::<E::G1>(port, address, cores)?]),
    };
    write::<E>(port, address, kind, &sum).map(|()| sum)
}

fn read_total<G: Group>(port: &mut dyn Port, address: u64, cores: u32) -> io::Result<Point<G>> {
    let sums = (0..u64::from(cores)).map(|core| read_sum::<G>(port, address + core * SUM_BYTES));
    sums.sum::<io::Result<Projective<G>>>().map(CurveGroup::into_affine)
}

fn read_sum<G: Group>(port: &mut dyn Port, address: u64) -> io::Result<Projective<G>> {
    let mut bytes = Zeroizing::new([0; SUM_BYTES as usize]);
    port.read_memory(address, &mut *bytes)?;
    let coordinate = |index: usize| {
        G::BaseField::try_from_parts(|part| element(&bytes[(3 * part + index) * BEAT_BYTES as usize..]))
    };
    let (x, y, z) = (coordinate(0)?, coordinate(1)?, coordinate(2)?);
    // arkworks's coordinates are Jacobian.
    Ok(Projective::<G>::new_unchecked(x * z, y * z.square(), z))
}
