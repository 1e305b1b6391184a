//! Groth16 keys. Section 4 lists the entries of A and B as c·R²; C is not stored.

use std::io::{self, Write};

use ark_ec::AffineRepr;
use ark_ff::BigInteger;
use proverd_algebra::{G1, G2, Group, PairingCurve, Point, PrimeLimbs};
use proverd_engine::Vector;

use super::header::{
    GROTH16, HEADER_SECTION, PROTOCOL_SECTION, SCALAR_BYTES, ZKEY, check_header_rest, header_start,
};
use crate::{
    Host, KeyInfo, Result, Source,
    error::refuse,
    formats::{
        montgomery_points::{Check, encode_point, header_point, point_bytes, read_point},
        sections::{Section, Sections, field_bytes, write_section, write_section_start},
    },
    groth16::{Domains, Matrices, MatricesBuilder, ProvingKey, VerifyingKey},
};

const COEFFICIENTS_SECTION: u32 = 4;
const CEREMONY_SECTION: u32 = 10;
const SECTION_COUNT: u32 = 10;

/// The length of an entry: its matrix, row and wire, and its coefficient.
const ENTRY_BYTES: u64 = 3 * 4 + SCALAR_BYTES as u64;
/// The header ends with three points of G1 and three of G2.
const HEADER_COORDINATES: u64 = 3 * 2 + 3 * 4;
/// The hash of the circuit, which only a ceremony uses, and a count of no contributions.
const NO_CEREMONY: [u8; 68] = [0; 68];

/// An entry of the matrix A or B.
pub(super) struct Entry<F> {
    pub matrix: u32,
    pub row: u32,
    pub wire: u32,
    pub coefficient: F,
}

/// A section that is an array of points, with its id.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Points {
    Ic = 3,
    A = 5,
    B1 = 6,
    B2 = 7,
    L = 8,
    H = 9,
}

impl Points {
    fn name(self) -> &'static str {
        match self {
            Self::Ic => "IC",
            Self::A => "A",
            Self::B1 => "B1",
            Self::B2 => "B2",
            Self::L => "C",
            Self::H => "H",
        }
    }

    fn count(self, key: &KeyInfo) -> usize {
        let count = match self {
            Self::Ic => key.public_signals + 1,
            Self::A | Self::B1 | Self::B2 => key.wires,
            Self::L => key.wires - key.public_signals - 1,
            Self::H => key.domain_size,
        };
        count as usize
    }
}

/// A key whose header has been read, and whose sections all have the lengths that it implies.
pub(crate) struct Zkey<'a> {
    pub info: KeyInfo,
    sections: Sections<'a>,
}

/// The fixed points of a key, which are all in their subgroups.
struct HeaderPoints<E: PairingCurve> {
    alpha: G1<E>,
    beta_g1: G1<E>,
    beta: G2<E>,
    gamma: G2<E>,
    delta_g1: G1<E>,
    delta: G2<E>,
}

impl<'a> Zkey<'a> {
    /// Reads the header, and checks the file's layout.
    pub fn open(source: &'a dyn Source) -> Result<Self> {
        let sections = ZKEY.open(source)?;
        let (mut info, header) = header_start(&sections)?;
        check_header_rest(&sections, &header, HEADER_COORDINATES * info.curve.coordinate_bytes() as u64)?;
        info.coefficients = sections.get(COEFFICIENTS_SECTION, "coefficients")?.reader().u32()?.into();
        sections.sized(COEFFICIENTS_SECTION, "coefficients", 4 + ENTRY_BYTES * info.coefficients)?;
        let key = Self { info, sections };
        for points in [Points::Ic, Points::A, Points::B1, Points::B2, Points::L, Points::H] {
            key.section(points)?;
        }
        Ok(key)
    }

    fn section(&self, points: Points) -> Result<Section<'a>> {
        let coordinates = if points == Points::B2 { 4 } else { 2 };
        let len = points.count(&self.info) as u64 * coordinates * self.info.curve.coordinate_bytes() as u64;
        self.sections.sized(points as u32, points.name(), len)
    }

    /// Reads the section's points, after `skip` points at infinity.
    fn points<G: Group>(&self, host: &Host, points: Points, skip: usize) -> Result<Vec<Point<G>>> {
        let check = if points == Points::Ic { Check::InSubgroup } else { Check::OnCurve };
        let mut values = vec![Point::<G>::zero(); skip + points.count(&self.info)];
        self.section(points)?.decode_into(host, &mut values[skip..], |index, bytes| {
            read_point(bytes, check, || format!("{} point {index}", points.name()))
        })?;
        Ok(values)
    }

    fn header_points<E: PairingCurve>(&self) -> Result<HeaderPoints<E>> {
        let (_, mut header) = header_start(&self.sections)?;
        Ok(HeaderPoints {
            alpha: header_point(&mut header, "alpha")?,
            beta_g1: header_point(&mut header, "beta in G1")?,
            beta: header_point(&mut header, "beta")?,
            gamma: header_point(&mut header, "gamma")?,
            delta_g1: header_point(&mut header, "delta in G1")?,
            delta: header_point(&mut header, "delta")?,
        })
    }

    /// Reads the part of the key that verifying uses.
    pub fn verifying_key<E: PairingCurve>(&self, host: &Host) -> Result<VerifyingKey<E>> {
        let HeaderPoints { alpha, beta, gamma, delta, .. } = self.header_points::<E>()?;
        let ic = self.points(host, Points::Ic, 0)?;
        Ok(VerifyingKey::new(alpha, beta, gamma, delta, ic)?)
    }

    /// Reads the points of B in G1, which a loaded key does not keep.
    pub fn b_in_g1<E: PairingCurve>(&self, host: &Host) -> Result<Vec<G1<E>>> {
        self.points(host, Points::B1, 0)
    }

    /// Reads and checks all that proving uses.
    pub fn proving_key<E: PairingCurve>(&self, host: &Host) -> Result<ProvingKey<E>> {
        let HeaderPoints { beta_g1, delta_g1, .. } = self.header_points::<E>()?;
        if beta_g1.is_zero() || delta_g1.is_zero() {
            refuse!(KeyInvalid, "key", "the key has beta or delta at infinity");
        }
        let verifying = self.verifying_key(host)?;
        // These points are checked but not kept, since almost no proof needs them.
        self.b_in_g1::<E>(host)?;
        let matrices = self.matrices(host)?;
        Ok(ProvingKey {
            verifying,
            beta_g1,
            delta_g1,
            matrices,
            a: Vector::new(self.points(host, Points::A, 0)?),
            b: Vector::new(self.points(host, Points::B2, 0)?),
            l: Vector::new(self.points(host, Points::L, Points::Ic.count(&self.info))?),
            h: Vector::new(self.points(host, Points::H, 0)?),
            h_takes_coefficients: false,
            has_own_matrices: true,
            commitments: Vec::new(),
            domains: Domains::of_snarkjs(self.info.domain_size),
        })
    }

    fn matrices<F: PrimeLimbs>(&self, host: &Host) -> Result<Matrices<F>> {
        let mut body = self.sections.get(COEFFICIENTS_SECTION, "coefficients")?.reader();
        let count = body.u32()?;
        let mut matrices = MatricesBuilder::new(self.info.domain_size as usize, count as usize);
        for index in 0..count {
            host.cancel.check()?;
            let matrix = body.u32()?;
            let row = body.u32()?;
            let wire = body.u32()?;
            let bounds = [
                ("matrix", matrix, 2),
                ("row", row, self.info.domain_size),
                ("signal", wire, self.info.wires),
            ];
            if let Some((name, value, bound)) = bounds.into_iter().find(|(_, value, bound)| value >= bound) {
                refuse!(
                    OutOfRange,
                    "key",
                    "coefficient {index} of the key is out of range: it names {name} {value} of {bound}"
                );
            }
            let Some(times_radix) = F::from_montgomery_le(body.take(SCALAR_BYTES)?) else {
                refuse!(
                    OutOfRange,
                    "key",
                    "coefficient {index} of the key is out of range: it is not below the field's order"
                );
            };
            matrices.push(matrix, row, wire, times_radix);
        }
        // The buffer of the file is freed before sorting takes more memory.
        drop(body);
        Ok(matrices.finish())
    }
}

fn write_entries<F: PrimeLimbs>(out: &mut dyn Write, entries: &[Entry<F>]) -> io::Result<()> {
    write_section_start(out, COEFFICIENTS_SECTION, 4 + ENTRY_BYTES * entries.len() as u64)?;
    let count = u32::try_from(entries.len()).map_err(io::Error::other)?;
    out.write_all(&count.to_le_bytes())?;
    for &Entry { matrix, row, wire, coefficient } in entries {
        let times_radix = coefficient * F::montgomery_radix();
        out.write_all([matrix, row, wire].map(u32::to_le_bytes).as_flattened())?;
        out.write_all(&times_radix.montgomery_form().to_bytes_le())?;
    }
    Ok(())
}

fn write_points<G: Group>(out: &mut dyn Write, section: Points, points: &[Point<G>]) -> io::Result<()> {
    write_section_start(out, section as u32, points.len() as u64 * point_bytes::<G>() as u64)?;
    points.iter().try_for_each(|point| out.write_all(&encode_point(point)))
}

/// Writes a key with no record of a ceremony.
pub(super) fn write<E: PairingCurve>(
    out: &mut dyn Write,
    key: &ark_groth16::ProvingKey<E::Ark>,
    entries: &[Entry<E::Fr>],
) -> io::Result<()> {
    let counts = [key.a_query.len(), key.vk.gamma_abc_g1.len() - 1, key.h_query.len()];
    let header = [
        field_bytes::<E::Fq>(),
        field_bytes::<E::Fr>(),
        counts.map(|count| (count as u32).to_le_bytes()).concat(),
        encode_point(&key.vk.alpha_g1),
        encode_point(&key.beta_g1),
        encode_point(&key.vk.beta_g2),
        encode_point(&key.vk.gamma_g2),
        encode_point(&key.delta_g1),
        encode_point(&key.vk.delta_g2),
    ];
    ZKEY.write_start(out, SECTION_COUNT)?;
    write_section(out, PROTOCOL_SECTION, &GROTH16.to_le_bytes())?;
    write_section(out, HEADER_SECTION, &header.concat())?;
    write_points(out, Points::Ic, &key.vk.gamma_abc_g1)?;
    write_entries(out, entries)?;
    write_points(out, Points::A, &key.a_query)?;
    write_points(out, Points::B1, &key.b_g1_query)?;
    write_points(out, Points::B2, &key.b_g2_query)?;
    write_points(out, Points::L, &key.l_query)?;
    write_points(out, Points::H, &key.h_query)?;
    write_section(out, CEREMONY_SECTION, &NO_CEREMONY)
}
