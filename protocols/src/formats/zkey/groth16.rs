//! Groth16 keys. Section 4 lists the entries of A and B as c·R²; C is not stored.

use std::io::{self, Write};

use ark_ec::AffineRepr;
use ark_ff::{BigInteger, Field};
use proverd_algebra::{G1, G2, Group, PairingCurve, Point, PrimeLimbs};
use proverd_engine::Vector;

use super::{GROTH16, ZKEY, check_header_rest, header_point, header_start, point_bytes, read_point};
use crate::{
    Host, KeyInfo, Result, Source,
    error::refuse,
    formats::sections::{Section, Sections, field_bytes, write_section, write_section_start},
    groth16::{MatricesBuilder, ProvingKey, VerifyingKey},
};

const COEFFICIENT_BYTES: u64 = 44;

/// A section that is an array of points.
#[derive(Clone, Copy)]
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
        (match self {
            Self::Ic => key.public_signals + 1,
            Self::A | Self::B1 | Self::B2 => key.wires,
            Self::L => key.wires - key.public_signals - 1,
            Self::H => key.domain_size,
        }) as usize
    }
}

/// A key whose header has been read, and whose sections all have the lengths that it implies.
pub struct Zkey<'a> {
    pub info: KeyInfo,
    sections: Sections<'a>,
}

struct HeaderPoints<E: PairingCurve> {
    alpha: G1<E>,
    beta_g1: G1<E>,
    beta: G2<E>,
    gamma: G2<E>,
    delta_g1: G1<E>,
    delta: G2<E>,
}

impl<'a> Zkey<'a> {
    pub fn open(source: &'a dyn Source) -> Result<Self> {
        let sections = ZKEY.open(source)?;
        let (mut info, header) = header_start(&sections)?;
        check_header_rest(&sections, &header, 18 * info.curve.coordinate_bytes() as u64)?;
        info.coefficients = sections.get(4, "coefficients")?.reader().u32()?.into();
        sections.sized(4, "coefficients", 4 + COEFFICIENT_BYTES * info.coefficients)?;
        let key = Self { info, sections };
        for points in [Points::Ic, Points::A, Points::B1, Points::B2, Points::L, Points::H] {
            key.section(points)?;
        }
        Ok(key)
    }

    fn section(&self, points: Points) -> Result<Section<'a>> {
        let coordinates = if matches!(points, Points::B2) { 4 } else { 2 };
        let len = points.count(&self.info) as u64 * coordinates * self.info.curve.coordinate_bytes() as u64;
        self.sections.sized(points as u32, points.name(), len)
    }

    /// The section's points, after `skip` points at infinity.
    fn points<G: Group>(&self, host: &Host, points: Points, skip: usize) -> Result<Vec<Point<G>>> {
        let mut values = vec![Point::<G>::zero(); skip + points.count(&self.info)];
        self.section(points)?.decode_into(host, &mut values[skip..], |index, bytes| {
            read_point(bytes, matches!(points, Points::Ic), || format!("{} point {index}", points.name()))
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

    pub fn verifying_key<E: PairingCurve>(&self, host: &Host) -> Result<VerifyingKey<E>> {
        let HeaderPoints { alpha, beta, gamma, delta, .. } = self.header_points::<E>()?;
        Ok(VerifyingKey::new(alpha, beta, gamma, delta, self.points(host, Points::Ic, 0)?)?)
    }

    pub fn b_in_g1<E: PairingCurve>(&self, host: &Host) -> Result<Vec<G1<E>>> {
        self.points(host, Points::B1, 0)
    }

    pub fn proving_key<E: PairingCurve>(&self, host: &Host) -> Result<ProvingKey<E>> {
        let HeaderPoints { beta_g1, delta_g1, .. } = self.header_points::<E>()?;
        if beta_g1.is_zero() || delta_g1.is_zero() {
            refuse!(KeyInvalid, "key", "the key has beta or delta at infinity");
        }
        let verifying = self.verifying_key(host)?;
        // Checked now, but not kept: almost no proof needs these points.
        self.b_in_g1::<E>(host)?;
        let matrices = self.matrices(host)?.finish();
        let (domain, coset) = crate::groth16::domains(self.info.domain_size);
        Ok(ProvingKey {
            info: self.info.clone(),
            verifying,
            beta_g1,
            delta_g1,
            matrices,
            a: Vector::new(self.points(host, Points::A, 0)?),
            b: Vector::new(self.points(host, Points::B2, 0)?),
            l: Vector::new(self.points(host, Points::L, Points::Ic.count(&self.info))?),
            h: Vector::new(self.points(host, Points::H, 0)?),
            h_takes_coefficients: false,
            domain,
            coset,
        })
    }

    fn matrices<F: PrimeLimbs>(&self, host: &Host) -> Result<MatricesBuilder<F>> {
        let mut body = self.sections.get(4, "coefficients")?.reader();
        let count = body.u32()?;
        let mut matrices = MatricesBuilder::new(self.info.domain_size as usize, count as usize);
        for index in 0..count {
            host.cancel.check()?;
            let (matrix, row, wire) = (body.u32()?, body.u32()?, body.u32()?);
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
            let Some(times_radix) = F::from_montgomery_le(body.take(32)?) else {
                refuse!(
                    OutOfRange,
                    "key",
                    "coefficient {index} of the key is out of range: it is not below the field's order"
                );
            };
            matrices.push(matrix, row, wire, times_radix);
        }
        Ok(matrices)
    }
}

fn encode_point<G: Group>(point: &Point<G>) -> Vec<u8> {
    let parts = point.x.to_base_prime_field_elements().chain(point.y.to_base_prime_field_elements());
    parts.flat_map(|part| part.montgomery_form().to_bytes_le()).collect()
}

fn write_points<G: Group>(out: &mut dyn Write, section: Points, points: &[Point<G>]) -> io::Result<()> {
    write_section_start(out, section as u32, points.len() as u64 * point_bytes::<G>() as u64)?;
    points.iter().try_for_each(|point| out.write_all(&encode_point(point)))
}

/// Writes a key with no record of a ceremony. Entries are (matrix, row, wire, coefficient).
pub(crate) fn write<E: PairingCurve>(
    out: &mut dyn Write,
    key: &ark_groth16::ProvingKey<E::Ark>,
    entries: &[(u32, u32, u32, E::Fr)],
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
    ZKEY.write_start(out, 10)?;
    write_section(out, 1, &GROTH16.to_le_bytes())?;
    write_section(out, 2, &header.concat())?;
    write_points(out, Points::Ic, &key.vk.gamma_abc_g1)?;
    write_section_start(out, 4, 4 + COEFFICIENT_BYTES * entries.len() as u64)?;
    out.write_all(&u32::try_from(entries.len()).map_err(io::Error::other)?.to_le_bytes())?;
    for &(matrix, row, wire, coefficient) in entries {
        out.write_all([matrix, row, wire].map(u32::to_le_bytes).as_flattened())?;
        out.write_all(&(coefficient * E::Fr::montgomery_radix()).montgomery_form().to_bytes_le())?;
    }
    write_points(out, Points::A, &key.a_query)?;
    write_points(out, Points::B1, &key.b_g1_query)?;
    write_points(out, Points::B2, &key.b_g2_query)?;
    write_points(out, Points::L, &key.l_query)?;
    write_points(out, Points::H, &key.h_query)?;
    // The hash of the circuit, which only a ceremony uses, and a count of no contributions.
    write_section(out, 10, &[0; 68])
}
