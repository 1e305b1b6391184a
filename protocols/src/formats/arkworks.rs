//! ark-groth16's canonical serialisation. A list starts with its length in 64 little-endian bits.
//!
//! Nothing says whether a file is compressed, but its counts add up to its size in only one of the two
//! ways. A proving key starts with its verifying key.

use ark_ec::AffineRepr;
use ark_ff::{BigInteger, PrimeField};
use proverd_algebra::{Curve, G1, Group, PairingCurve, Point, PrimeLimbs};

use super::{FileKind, cursor::Cursor, points::Layout, r1cs, sections::Section};
use crate::{
    BinaryProof, Error, Host, KeyInfo, Reason, Refusal, Result, Source, System,
    error::{refusal, refuse},
    groth16::{Proof, VerifyingKey},
    limits::{MAX_PUBLIC_SIGNALS, MAX_WIRES},
};

const FORMAT: &str = "in arkworks' binary form";

fn layout<E: PairingCurve>(compressed: bool) -> Layout {
    if E::CURVE == Curve::Bls12_381 {
        Layout::FlagsFirst { compressed }
    } else {
        Layout::FlagsLast { compressed }
    }
}

/// Where a run of points is.
#[derive(Clone, Copy)]
pub(crate) struct List {
    name: &'static str,
    start: u64,
    pub count: usize,
}

/// The lists that only a proving key has.
#[derive(Clone, Copy)]
pub(crate) struct Queries {
    beta_and_delta: List,
    pub a: List,
    pub b_g1: List,
    pub b_g2: List,
    pub h: List,
    pub l: List,
}

/// A key whose lists have been found, and fill its file.
pub struct Key<'a> {
    source: &'a dyn Source,
    layout: Layout,
    ic: List,
    verifying_bytes: u64,
    pub(crate) queries: Option<Queries>,
}

impl<'a> Key<'a> {
    pub fn open<E: PairingCurve>(source: &'a dyn Source) -> Result<Self> {
        let is_misread = |result: &Result<Self>| matches!(result, Err(Error::Refused(refusal)) if refusal.reason == Reason::CurveMismatch);
        let mut result = Self::open_as::<E>(source, layout::<E>(true));
        if is_misread(&result) {
            result = Self::open_as::<E>(source, layout::<E>(false));
        }
        match FileKind::unless_binary(&source.head(4096)?) {
            Some(kind) if result.is_err() => Err(kind.instead_of("key", FORMAT).into()),
            _ => result,
        }
    }

    fn open_as<E: PairingCurve>(source: &'a dyn Source, layout: Layout) -> Result<Self> {
        let (size, g1, g2) =
            (source.size(), layout.point_bytes::<E::G1>() as u64, layout.point_bytes::<E::G2>() as u64);
        let truncated =
            |name| refusal!(Truncated, "key", "the key is truncated: it ends inside its {name} points");
        let list = |at: &mut u64, name: &'static str, point_bytes: u64| -> Result<List> {
            let (mut count, start) = ([0; 8], *at + 8);
            let left = size.checked_sub(start).ok_or_else(|| truncated(name))?;
            source.read_at(*at, &mut count)?;
            let count = u64::from_le_bytes(count);
            // Read in the wrong layout, the first count is a piece of a coordinate.
            if name == "IC" && !(1..=u32::MAX.into()).contains(&count) {
                refuse!(
                    CurveMismatch,
                    "key",
                    "the key is not an arkworks Groth16 key for the curve {}, or is truncated",
                    E::CURVE
                );
            } else if count > left / point_bytes {
                return Err(truncated(name).into());
            }
            *at = start + count * point_bytes;
            Ok(List { name, start, count: count as usize })
        };
        let mut at = g1 + 3 * g2;
        let ic = list(&mut at, "IC", g1)?;
        if ic.count > MAX_PUBLIC_SIGNALS as usize + 1 {
            refuse!(
                LimitExceeded,
                "key",
                "the key has {} public signals; the limit is {MAX_PUBLIC_SIGNALS}",
                ic.count - 1
            );
        }
        let mut key = Self { source, layout, ic, verifying_bytes: at, queries: None };
        if at < size {
            let beta_and_delta = List { name: "beta and delta", start: at, count: 2 };
            at += 2 * g1;
            let (a, b_g1, b_g2) =
                (list(&mut at, "A", g1)?, list(&mut at, "B1", g1)?, list(&mut at, "B2", g2)?);
            let (h, l) = (list(&mut at, "H", g1)?, list(&mut at, "L", g1)?);
            let queries = Queries { beta_and_delta, a, b_g1, b_g2, h, l };
            if at < size
                || [b_g1.count, b_g2.count, ic.count + l.count] != [a.count; 3]
                || queries.domain_size().is_none()
            {
                refuse!(
                    Malformed,
                    "key",
                    "the lengths of the proving key's sections do not agree with each other or with its size"
                );
            }
            let (wires, rows) = (a.count.min(MAX_WIRES as usize + 1), queries.domain_size().unwrap_or(0));
            r1cs::check_sizes("key", wires as u32, ic.count as u32 - 1, rows as u64)?;
            key.queries = Some(queries);
        }
        Ok(key)
    }

    /// A proving key has no matrices, so without an r1cs it only verifies.
    pub fn info(&self, curve: Curve, r1cs: Option<&dyn Source>) -> KeyInfo {
        let verifying = KeyInfo::verifying(System::Groth16, curve, self.ic.count as u32 - 1);
        let Some((queries, r1cs)) = self.queries.zip(r1cs) else { return verifying };
        let (wires, domain_size) = (queries.a.count as u32, queries.domain_size().unwrap_or(0) as u32);
        KeyInfo { wires, domain_size, coefficients: r1cs.size() / 36 + self.ic.count as u64, ..verifying }
    }

    /// The list's points, after `skip` points at infinity. Only those of the verifying key are checked
    /// for the subgroup, as in a `.zkey`.
    pub(crate) fn points<G: Group>(&self, host: &Host, list: List, skip: usize) -> Result<Vec<Point<G>>> {
        let mut points = Vec::with_capacity(skip + list.count + 1);
        points.resize(skip + list.count, Point::<G>::zero());
        let (len, layout) = ((list.count * self.layout.point_bytes::<G>()) as u64, self.layout);
        let section = Section::at(self.source, "key", list.start, len);
        section.decode_into(host, &mut points[skip..], |index, bytes| {
            let name = format_args!("{} point {index} of the key", list.name);
            Ok(if list.start <= self.verifying_bytes {
                layout.read(bytes, "key", name)
            } else {
                layout.read_on_curve(bytes, "key", name)
            }?)
        })?;
        Ok(points)
    }

    pub fn verifying_key<E: PairingCurve>(&self, host: &Host) -> Result<VerifyingKey<E>> {
        let (file, layout) = (self.source.head(self.verifying_bytes)?, self.layout);
        let mut head = Cursor { rest: &file, input: "key" };
        let (alpha, beta) = (head.point(layout, "alpha")?, head.point(layout, "beta")?);
        let (gamma, delta) = (head.point(layout, "gamma")?, head.point(layout, "delta")?);
        let mut key = VerifyingKey::new(alpha, beta, gamma, delta, self.points(host, self.ic, 0)?)?;
        key.file = Some(file);
        Ok(key)
    }

    pub(crate) fn beta_and_delta<E: PairingCurve>(
        &self,
        host: &Host,
        queries: &Queries,
    ) -> Result<[G1<E>; 2]> {
        self.points(host, queries.beta_and_delta, 0).map(|points| [points[0], points[1]])
    }
}

impl Queries {
    /// ark-groth16's own reduction has an H point for each coefficient of the quotient, one fewer than
    /// the rows. ark-circom's has one for each row, as snarkjs does.
    pub fn has_coefficients(&self) -> bool {
        (self.h.count + 1).is_power_of_two()
    }

    pub fn domain_size(&self) -> Option<usize> {
        Some(self.h.count + usize::from(self.has_coefficients())).filter(|size| size.is_power_of_two())
    }
}

pub fn read_proof<E: PairingCurve>(bytes: &[u8]) -> Result<Proof<E>, Refusal> {
    let layout = layout::<E>(bytes.len() <= 4 * E::Fq::BYTES);
    Cursor::read_all(bytes, "proof", FORMAT, |proof| {
        // The whole length comes first, since points that are read in the wrong layout would mislead.
        let mut points =
            Cursor { rest: proof.take(4 * layout.point_bytes::<E::G1>(), "its points")?, input: "proof" };
        Ok(Proof {
            a: points.point(layout, "A")?,
            b: points.point(layout, "B")?,
            c: points.point(layout, "C")?,
        })
    })
}

pub fn read_public<E: PairingCurve>(bytes: &[u8]) -> Result<Vec<E::Fr>, Refusal> {
    Cursor::read_all(bytes, "public", FORMAT, |file| {
        let count = u64::from_le_bytes(file.array("its count")?);
        file.public_signals(count, PrimeLimbs::from_le)
    })
}

/// A list of scalars, from big-endian values.
pub fn write_public(values: &[[u8; 32]]) -> Vec<u8> {
    let count = (values.len() as u64).to_le_bytes();
    count.into_iter().chain(values.iter().flat_map(|value| value.iter().rev().copied())).collect()
}

/// Compressed.
pub fn write_proof<E: PairingCurve>(proof: &Proof<E>, public: &[E::Fr]) -> BinaryProof {
    let (layout, count) = (layout::<E>(true), (public.len() as u64).to_le_bytes());
    BinaryProof {
        proof: [layout.write(&proof.a), layout.write(&proof.b), layout.write(&proof.c)].concat(),
        public: count
            .into_iter()
            .chain(public.iter().flat_map(|value| value.into_bigint().to_bytes_le()))
            .collect(),
    }
}
