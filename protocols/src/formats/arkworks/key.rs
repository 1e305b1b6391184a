//! The layout of keys. A proving key starts with its verifying key.
//!
//! Nothing says whether a file is compressed, but its counts add up to its size in only one of the two ways.

use ark_ec::AffineRepr;
use proverd_algebra::{Curve, Group, PairingCurve, Point};

use super::encoding::{FORMAT, layout};
use crate::{
    Error, Host, KeyInfo, Reason, Refusal, Result, Source, System,
    error::{refusal, refuse},
    formats::{
        cursor::Cursor,
        kind::{FileKind, HEAD_BYTES},
        r1cs,
        sections::Section,
    },
    groth16::VerifyingKey,
    limits::{MAX_PUBLIC_SIGNALS, MAX_WIRES},
    points::Layout,
};

/// The length of the count with which a list starts.
const COUNT_BYTES: u64 = 8;

/// Where a run of points is.
#[derive(Clone, Copy)]
pub(super) struct List {
    name: &'static str,
    start: u64,
    count: usize,
}

/// The lists that only a proving key has.
#[derive(Clone, Copy)]
pub(super) struct Queries {
    /// β and δ in G1.
    pub beta_and_delta: List,
    pub a: List,
    pub b_g1: List,
    pub b_g2: List,
    pub h: List,
    pub l: List,
}

impl Queries {
    /// Whether H is for the coefficients of the quotient. ark-groth16's own reduction has a point for each,
    /// one fewer than the rows. ark-circom's has one for each row, as snarkjs does.
    pub fn has_coefficients(&self) -> bool {
        (self.h.count + 1).is_power_of_two()
    }

    fn domain_size(&self) -> usize {
        self.h.count + usize::from(self.has_coefficients())
    }

    /// Whether the lists have a point for each wire that they should, and H suits some domain.
    fn agree(&self, public_wires: usize) -> bool {
        let wires = self.a.count;
        self.b_g1.count == wires
            && self.b_g2.count == wires
            && public_wires + self.l.count == wires
            && self.domain_size().is_power_of_two()
    }
}

/// Walks from one list of a key to the next, and reads only their counts.
struct Walk<'a> {
    source: &'a dyn Source,
    offset: u64,
}

impl Walk<'_> {
    /// Reads the count of the next list.
    fn count(&mut self, name: &str) -> Result<u64> {
        if self.source.size() < self.offset + COUNT_BYTES {
            return Err(truncated(name).into());
        }
        let mut count = [0; COUNT_BYTES as usize];
        self.source.read_at(self.offset, &mut count)?;
        self.offset += COUNT_BYTES;
        Ok(u64::from_le_bytes(count))
    }

    /// Passes over the points that follow a count.
    fn points(&mut self, name: &'static str, count: u64, point_bytes: u64) -> Result<List> {
        let start = self.offset;
        if count > (self.source.size() - start) / point_bytes {
            return Err(truncated(name).into());
        }
        self.offset += count * point_bytes;
        Ok(List { name, start, count: count as usize })
    }

    /// Passes over the next list.
    fn list(&mut self, name: &'static str, point_bytes: u64) -> Result<List> {
        let count = self.count(name)?;
        self.points(name, count, point_bytes)
    }

    /// Passes over all that follows the verifying key in a proving key.
    fn queries(&mut self, g1_bytes: u64, g2_bytes: u64) -> Result<Queries> {
        let beta_and_delta = List { name: "beta and delta", start: self.offset, count: 2 };
        self.offset += 2 * g1_bytes;
        Ok(Queries {
            beta_and_delta,
            a: self.list("A", g1_bytes)?,
            b_g1: self.list("B1", g1_bytes)?,
            b_g2: self.list("B2", g2_bytes)?,
            h: self.list("H", g1_bytes)?,
            l: self.list("L", g1_bytes)?,
        })
    }

    fn has_more(&self) -> bool {
        self.offset < self.source.size()
    }
}

fn truncated(list: &str) -> Refusal {
    refusal!(Truncated, "key", "the key is truncated: it ends inside its {list} points")
}

/// A proving or verifying key whose lists have been found, and fill its file.
pub(crate) struct KeyFile<'a> {
    source: &'a dyn Source,
    layout: Layout,
    ic: List,
    /// The length of the verifying key.
    verifying_bytes: u64,
    queries: Option<Queries>,
}

impl<'a> KeyFile<'a> {
    /// Finds the lists of a key, compressed or not.
    pub fn open<E: PairingCurve>(source: &'a dyn Source) -> Result<Self> {
        let mut result = Self::open_as::<E>(source, layout::<E>(true));
        if matches!(&result, Err(Error::Refused(refusal)) if refusal.reason == Reason::CurveMismatch) {
            result = Self::open_as::<E>(source, layout::<E>(false));
        }
        let head = source.head(HEAD_BYTES as u64)?;
        match FileKind::unless_binary(&head) {
            Some(kind) if result.is_err() => Err(kind.instead_of("key", FORMAT).into()),
            _ => result,
        }
    }

    fn open_as<E: PairingCurve>(source: &'a dyn Source, layout: Layout) -> Result<Self> {
        let g1_bytes = layout.point_bytes::<E::G1>() as u64;
        let g2_bytes = layout.point_bytes::<E::G2>() as u64;
        // α, β, γ and δ come before the first list.
        let mut walk = Walk { source, offset: g1_bytes + 3 * g2_bytes };

        // Read in the wrong layout, the first count is a piece of a coordinate.
        let ic_count = walk.count("IC")?;
        if !(1..=u32::MAX.into()).contains(&ic_count) {
            refuse!(
                CurveMismatch,
                "key",
                "the key is not an arkworks Groth16 key for the curve {}, or is truncated",
                E::CURVE
            );
        }
        let ic = walk.points("IC", ic_count, g1_bytes)?;
        let public_signals = ic_count as u32 - 1;
        if public_signals > MAX_PUBLIC_SIGNALS {
            refuse!(
                LimitExceeded,
                "key",
                "the key has {public_signals} public signals; the limit is {MAX_PUBLIC_SIGNALS}"
            );
        }
        let verifying = Self { source, layout, ic, verifying_bytes: walk.offset, queries: None };
        if !walk.has_more() {
            return Ok(verifying);
        }

        let queries = walk.queries(g1_bytes, g2_bytes)?;
        if walk.has_more() || !queries.agree(ic.count) {
            refuse!(
                Malformed,
                "key",
                "the lengths of the proving key's sections do not agree with each other or with its size"
            );
        }
        let wires = queries.a.count.min(MAX_WIRES as usize + 1) as u32;
        r1cs::check_sizes("key", wires, public_signals, queries.domain_size() as u64)?;
        Ok(Self { queries: Some(queries), ..verifying })
    }

    /// Describes the key. A proving key has no matrices, so without an r1cs it only verifies.
    pub fn info(&self, curve: Curve, r1cs: Option<&dyn Source>) -> KeyInfo {
        let verifying = KeyInfo::verifying(System::Groth16, curve, self.ic.count as u32 - 1);
        let Some((queries, r1cs)) = self.queries.zip(r1cs) else { return verifying };
        KeyInfo {
            wires: queries.a.count as u32,
            domain_size: queries.domain_size() as u32,
            coefficients: r1cs.size() / r1cs::TERM_BYTES + self.ic.count as u64,
            ..verifying
        }
    }

    /// The start of the file, which is a whole verifying key.
    pub fn verifying_file(&self) -> Result<Vec<u8>> {
        Ok(self.source.head(self.verifying_bytes)?)
    }

    /// Reads the verifying key. `file` is what [`Self::verifying_file`] gave.
    pub fn verifying_key<E: PairingCurve>(&self, host: &Host, file: &[u8]) -> Result<VerifyingKey<E>> {
        let mut head = Cursor { rest: file, input: "key" };
        let alpha = head.point(self.layout, "alpha")?;
        let beta = head.point(self.layout, "beta")?;
        let gamma = head.point(self.layout, "gamma")?;
        let delta = head.point(self.layout, "delta")?;
        let ic = self.points(host, self.ic, 0)?;
        Ok(VerifyingKey::new(alpha, beta, gamma, delta, ic)?)
    }

    /// The lists of a proving key. Refuses a verifying key.
    pub(super) fn queries(&self) -> Result<Queries, Refusal> {
        self.queries.ok_or_else(|| refusal!(WrongFileKind, "key", "the key is a verifying key"))
    }

    /// Reads the list's points, after `skip` points at infinity. As in a `.zkey`, only IC, β and δ are checked
    /// for the subgroup.
    pub(super) fn points<G: Group>(&self, host: &Host, list: List, skip: usize) -> Result<Vec<Point<G>>> {
        // H may be padded with one more point.
        let mut points = Vec::with_capacity(skip + list.count + 1);
        points.resize(skip + list.count, Point::<G>::zero());
        let layout = self.layout;
        let needs_subgroup = list.start <= self.verifying_bytes;
        let len = (list.count * layout.point_bytes::<G>()) as u64;
        let section = Section::at(self.source, "key", list.start, len);
        section.decode_into(host, &mut points[skip..], |index, bytes| {
            let name = format_args!("{} point {index} of the key", list.name);
            if needs_subgroup {
                Ok(layout.read(bytes, "key", name)?)
            } else {
                Ok(layout.read_on_curve(bytes, "key", name)?)
            }
        })?;
        Ok(points)
    }
}
