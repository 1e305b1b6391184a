//! snarkjs's Groth16 proving keys.
//!
//! Coordinates are in Montgomery form, and infinity is all zeros. Section 4 lists the entries of A
//! and B as c·R²; C is not stored. Every point is checked to be on its curve. Only those of the
//! verifying key are checked for the subgroup: for the others that would take minutes, and the
//! check on each proof catches them.

use std::io::{self, Write};

use ark_ec::AffineRepr;
use ark_ff::{BigInteger, Field};
use proverd_algebra::{
    BaseField, Curve, G1, G2, Group, PairingCurve, Point, PointError, PrimeLimbs, curve_point,
};
use proverd_engine::Vector;

use super::{
    FileKind,
    points::Coordinate,
    r1cs,
    sections::{Container, Reader, Section, Sections, field_bytes, write_section, write_section_start},
};
use crate::{
    Host, KeyInfo, Result, Source,
    error::{refusal, refuse},
    groth16::{MatricesBuilder, ProvingKey, VerifyingKey},
};

const ZKEY: Container = Container { kind: FileKind::Zkey, magic: "zkey", input: "key", version: 1 };
const GROTH16: u32 = 1;
const COEFFICIENT_BYTES: u64 = 44;

pub(crate) fn require_snarkjs_curve(curve: Curve, input: &'static str) -> Result<()> {
    if curve == Curve::Bls12_377 {
        refuse!(CurveMismatch, input, "the {input} file is for the curve {curve}, which a .zkey cannot have");
    }
    Ok(())
}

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
        match sections.sized(1, "protocol", 4)?.reader().u32()? {
            GROTH16 => {}
            2 => refuse!(ProtocolMismatch, "key", "the key's protocol is PLONK; only Groth16 is supported"),
            10 => refuse!(ProtocolMismatch, "key", "the key's protocol is fflonk; only Groth16 is supported"),
            other => refuse!(ProtocolMismatch, "key", "the key names the unknown protocol {other}"),
        }
        let (mut info, header) = Self::header(&sections)?;
        let implied =
            sections.get(2, "header")?.len - header.left() + 18 * info.curve.coordinate_bytes() as u64;
        sections.sized(2, "header", implied)?;
        info.coefficients = sections.get(4, "coefficients")?.reader().u32()?.into();
        sections.sized(4, "coefficients", 4 + COEFFICIENT_BYTES * info.coefficients)?;
        let key = Self { info, sections };
        for points in [Points::Ic, Points::A, Points::B1, Points::B2, Points::L, Points::H] {
            key.section(points)?;
        }
        Ok(key)
    }

    /// The header's counts, and a reader that stands at its points.
    fn header(sections: &Sections<'a>) -> Result<(KeyInfo, Reader<'a>)> {
        let mut header = sections.get(2, "header")?.reader();
        let curve = header.curve_of_field(true)?;
        if header.curve_of_field(false)? != curve {
            refuse!(CurveMismatch, "key", "the two fields in the key's header are not of one curve");
        }
        require_snarkjs_curve(curve, "key")?;
        let (wires, public_signals, domain_size) = (header.u32()?, header.u32()?, header.u32()?);
        r1cs::check_sizes("key", wires, public_signals, domain_size.into())?;
        if !domain_size.is_power_of_two() {
            refuse!(
                OutOfRange,
                "key",
                "the key's domain size {domain_size} is out of range: it is not a power of two"
            );
        }
        Ok((KeyInfo { curve, public_signals, wires, domain_size, coefficients: 0 }, header))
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
        fn next<G: Group>(header: &mut Reader, name: &str) -> Result<Point<G>> {
            read_point(header.take(point_bytes::<G>())?, true, || name.into())
        }
        let (_, mut header) = Self::header(&self.sections)?;
        Ok(HeaderPoints {
            alpha: next(&mut header, "alpha")?,
            beta_g1: next(&mut header, "beta in G1")?,
            beta: next(&mut header, "beta")?,
            gamma: next(&mut header, "gamma")?,
            delta_g1: next(&mut header, "delta in G1")?,
            delta: next(&mut header, "delta")?,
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

fn point_bytes<G: Group>() -> usize {
    2 * G::BaseField::DEGREE * Coordinate::<G>::BYTES
}

#[inline]
fn read_point<G: Group>(bytes: &[u8], needs_subgroup: bool, name: impl Fn() -> String) -> Result<Point<G>> {
    if bytes.iter().all(|&byte| byte == 0) {
        return Ok(Point::<G>::zero());
    }
    let size = Coordinate::<G>::BYTES;
    let coordinate = |bytes: &[u8]| {
        G::BaseField::try_from_parts(|i| PrimeLimbs::from_montgomery_le(&bytes[i * size..][..size]).ok_or(()))
            .map_err(|()| {
                refusal!(
                    OutOfRange,
                    "key",
                    "{} of the key is off the curve: a coordinate is out of range",
                    name()
                )
            })
    };
    let (x, y) = bytes.split_at(bytes.len() / 2);
    match curve_point::<G>(coordinate(x)?, coordinate(y)?) {
        Ok(point) if !needs_subgroup || G::in_subgroup(&point) => Ok(point),
        Ok(_) | Err(PointError::OutsideSubgroup) => {
            refuse!(NotInSubgroup, "key", "{} of the key is outside the subgroup", name())
        }
        Err(PointError::OffCurve) => {
            refuse!(NotOnCurve, "key", "{} of the key is not on the curve; the file is damaged", name())
        }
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
