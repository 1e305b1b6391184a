//! The layout of a Groth16 proving key, from gnark 0.10 on. After the domain and one byte of no use here come:
//!
//! | Written by | Then |
//! |---|---|
//! | `WriteTo`, `WriteRawTo` | α, β, δ, the lists A, B, Z and K; β, δ and the list B in G2; the wires; the commitments' lists |
//! | `WriteDump` | α, β, δ; β and δ in G2; the wires; all lists in the same order, as Go has them in memory |
//!
//! The wires are their number, how many are at infinity in A and in B, a byte for each wire in A and then in B that
//! says whether it is, and the number of commitments. The lists A and B leave those wires out.

use ark_ec::AffineRepr;
use proverd_algebra::{G1, Group, PairingCurve, Point};

use super::{
    domain::{DOMAIN_BYTES, DUMP_MARKER, Domain, curve_of_proving_key},
    groth16::KeyFile,
};
use crate::{
    Host, KeyInfo, Refusal, Result, Source,
    error::{refusal, refuse},
    formats::{
        montgomery_points::{Check, point_bytes, read_point},
        sections::Section,
    },
    key_sizes::COEFFICIENT_BYTES,
    limits::{MAX_COMMITMENTS, MAX_LOG_DOMAIN, MAX_WIRES},
    points::Layout,
};

/// The marker, the domain, its last byte and the longest α.
const HEAD_BYTES: u64 = 8 + DOMAIN_BYTES as u64 + 1 + 96;

/// Where a run of points is.
#[derive(Clone, Copy, Default)]
pub(super) struct List {
    pub name: &'static str,
    start: u64,
    pub count: usize,
}

/// The lists that each key has.
#[derive(Default)]
pub(super) struct Lists {
    pub a: List,
    pub b_g1: List,
    /// A point for each coefficient of the quotient, in bit-reversed order.
    pub z: List,
    /// A point for each private wire that is in no commitment, and is the hash of none.
    pub k: List,
    pub b_g2: List,
}

/// The lists of one commitment.
pub(super) struct CommitmentLists {
    pub bases: List,
    pub sigma_bases: List,
}

/// Where the file says which wires the list A, or the lists B, leave out.
#[derive(Clone, Copy)]
pub(super) struct InfinityFlags {
    start: u64,
    /// How many are set, as the file states it.
    count: u64,
}

/// A proving key whose lists have been found, and fill its file.
pub(crate) struct ProvingKeyFile<'a, E: PairingCurve> {
    source: &'a dyn Source,
    /// That of the points in the lists. A dump has none.
    layout: Option<Layout>,
    pub(super) domain: Domain<E::Fr>,
    pub(super) beta_g1: G1<E>,
    pub(super) delta_g1: G1<E>,
    pub(super) wires: u32,
    pub(super) infinity_in_a: InfinityFlags,
    pub(super) infinity_in_b: InfinityFlags,
    pub(super) lists: Lists,
    pub(super) commitments: Vec<CommitmentLists>,
}

/// Walks through a key, and reads only its counts and single points.
struct Walk<'a> {
    source: &'a dyn Source,
    offset: u64,
    /// That of the single points, and of the lists unless the key is a dump.
    layout: Layout,
    is_dump: bool,
}

impl Walk<'_> {
    /// Passes over so many items, and returns where they start.
    fn skip(&mut self, count: u64, item_bytes: usize, name: &str) -> Result<u64, Refusal> {
        let start = self.offset;
        if count > (self.source.size() - start) / item_bytes as u64 {
            refuse!(Truncated, "key", "the proving key is truncated: it ends inside {name}; copy it again");
        }
        self.offset += count * item_bytes as u64;
        Ok(start)
    }

    fn fill(&mut self, bytes: &mut [u8], name: &str) -> Result<()> {
        let start = self.skip(1, bytes.len(), name)?;
        Ok(self.source.read_at(start, bytes)?)
    }

    fn array<const N: usize>(&mut self, name: &str) -> Result<[u8; N]> {
        let mut bytes = [0; N];
        self.fill(&mut bytes, name)?;
        Ok(bytes)
    }

    /// Reads a point of the subgroup.
    fn point<G: Group>(&mut self, name: &str) -> Result<Point<G>> {
        let mut bytes = vec![0; self.layout.point_bytes::<G>()];
        self.fill(&mut bytes, name)?;
        Ok(self.layout.read(&bytes, "key", format_args!("{name} of the proving key"))?)
    }

    fn list<G: Group>(&mut self, name: &'static str) -> Result<List> {
        let place = format!("its {name} points");
        let count = if self.is_dump {
            u64::from_le_bytes(self.array(&place)?)
        } else {
            u32::from_be_bytes(self.array(&place)?).into()
        };
        // A dump's points are as long as raw ones.
        let start = self.skip(count, self.layout.point_bytes::<G>(), &place)?;
        Ok(List { name, start, count: count as usize })
    }

    /// Passes over A, B, Z and K.
    fn lists_in_g1<G: Group>(&mut self, lists: &mut Lists) -> Result<()> {
        lists.a = self.list::<G>("A")?;
        lists.b_g1 = self.list::<G>("B1")?;
        lists.z = self.list::<G>("Z")?;
        lists.k = self.list::<G>("K")?;
        Ok(())
    }
}

fn check_limit(name: &str, size: u64, limit: u32) -> Result<u32, Refusal> {
    if size > limit.into() {
        refuse!(LimitExceeded, "key", "the key has {size} {name}; the limit is {limit}");
    }
    Ok(size as u32)
}

fn from_other_setup() -> Refusal {
    refusal!(KeyInvalid, "key", "the proving key and the verifying key are not from the same setup")
}

/// Reads the domain, and finds how the points after it are written. `alpha` is that of the verifying key.
fn read_head<'a, E: PairingCurve>(
    source: &'a dyn Source,
    start: u64,
    alpha: &G1<E>,
) -> Result<(Domain<E::Fr>, Walk<'a>)> {
    let mut head = vec![0; HEAD_BYTES.min(source.size() - start) as usize];
    source.read_at(start, &mut head)?;
    let is_dump = head.starts_with(&DUMP_MARKER);
    let marker_bytes = if is_dump { DUMP_MARKER.len() } else { 0 };
    let Some(domain) = Domain::read(&head[marker_bytes..]) else {
        let found = curve_of_proving_key(&head).map_or("another curve".into(), |curve| curve.to_string());
        refuse!(
            CurveMismatch,
            "key",
            "the proving key is for {found}, but the verifying key is for {}",
            E::CURVE
        );
    };

    let after_domain = &head[marker_bytes + DOMAIN_BYTES..];
    let starts_with_alpha =
        |compressed| after_domain.starts_with(&Layout::FlagsFirst { compressed }.write(alpha));
    if starts_with_alpha(true) || starts_with_alpha(false) {
        refuse!(
            UnsupportedVersion,
            "key",
            "the proving key is from gnark 0.9 or earlier, whose keys later versions cannot read; make it again with the \
             gnark that compiles the circuit"
        );
    }
    // The byte after the domain says whether gnark is to compute its twiddle factors.
    let [_, first_of_alpha, ..] = *after_domain else {
        refuse!(Truncated, "key", "the proving key is truncated: it ends after its domain; copy it again");
    };
    let layout = Layout::of_gnark::<E::G1>(if is_dump { 0 } else { first_of_alpha });
    let offset = start + (marker_bytes + DOMAIN_BYTES + 1) as u64;
    Ok((domain, Walk { source, offset, layout, is_dump }))
}

impl<'a, E: PairingCurve> ProvingKeyFile<'a, E> {
    /// Finds the lists of the proving key that follows `verifying` in its file, and checks that the two belong together.
    pub fn open(source: &'a dyn Source, verifying: &KeyFile<E>) -> Result<Self> {
        let (domain, mut walk) = read_head::<E>(source, verifying.len as u64, &verifying.alpha)?;
        check_limit("rows", domain.size, 1 << MAX_LOG_DOMAIN)?;
        let mut lists = Lists::default();
        let alpha = walk.point("alpha")?;
        let beta_g1 = walk.point("beta in G1")?;
        let delta_g1 = walk.point("delta in G1")?;
        if !walk.is_dump {
            walk.lists_in_g1::<E::G1>(&mut lists)?;
        }
        let beta = walk.point("beta")?;
        let delta = walk.point("delta")?;
        if (alpha, beta, delta) != (verifying.alpha, verifying.beta, verifying.delta) {
            return Err(from_other_setup().into());
        }
        if !walk.is_dump {
            lists.b_g2 = walk.list::<E::G2>("B2")?;
        }

        let wires = u64::from_be_bytes(walk.array("its counts")?);
        let left_out_of_a = u64::from_be_bytes(walk.array("its counts")?);
        let left_out_of_b = u64::from_be_bytes(walk.array("its counts")?);
        let infinity_in_a = InfinityFlags { start: walk.skip(wires, 1, "its wires")?, count: left_out_of_a };
        let infinity_in_b = InfinityFlags { start: walk.skip(wires, 1, "its wires")?, count: left_out_of_b };
        let commitment_count = u32::from_be_bytes(walk.array("its count of commitments")?);
        check_limit("commitments", commitment_count.into(), MAX_COMMITMENTS)?;

        if walk.is_dump {
            walk.lists_in_g1::<E::G1>(&mut lists)?;
            lists.b_g2 = walk.list::<E::G2>("B2")?;
        }
        let mut commitments = Vec::new();
        for _ in 0..commitment_count {
            let bases = walk.list::<E::G1>("commitment")?;
            let sigma_bases = walk.list::<E::G1>("commitment's sigma")?;
            commitments.push(CommitmentLists { bases, sigma_bases });
        }
        if walk.offset < source.size() {
            refuse!(
                Malformed,
                "key",
                "the proving key has {} bytes after its end",
                source.size() - walk.offset
            );
        }

        let key = Self {
            source,
            layout: (!walk.is_dump).then_some(walk.layout),
            domain,
            beta_g1,
            delta_g1,
            wires: check_limit("wires", wires, MAX_WIRES)?,
            infinity_in_a,
            infinity_in_b,
            lists,
            commitments,
        };
        key.check_counts(verifying)?;
        Ok(key)
    }

    fn check_counts(&self, verifying: &KeyFile<E>) -> Result<(), Refusal> {
        let Lists { a, b_g1, z, k, b_g2 } = self.lists;
        let fills_wires = |list: List, flags: InfinityFlags| {
            flags.count.checked_add(list.count as u64) == Some(self.wires.into())
        };
        let is_whole =
            |lists: &CommitmentLists| lists.bases.count > 0 && lists.bases.count == lists.sigma_bases.count;
        let agree = fills_wires(a, self.infinity_in_a)
            && fills_wires(b_g1, self.infinity_in_b)
            && b_g2.count == b_g1.count
            && z.count as u64 == self.domain.size - 1
            && self.commitments.iter().all(is_whole);
        if !agree {
            refuse!(Malformed, "key", "the lengths of the proving key's lists do not agree with each other");
        }
        // Each wire has its point in the verifying key, in K, or in a commitment.
        let in_verifying_key = 1 + verifying.public_signals + self.commitments.len();
        if self.commitments.len() != verifying.commitment_count()
            || in_verifying_key + k.count + self.committed_wires() != self.wires as usize
        {
            return Err(from_other_setup());
        }
        Ok(())
    }

    fn committed_wires(&self) -> usize {
        self.commitments.iter().map(|lists| lists.bases.count).sum()
    }

    /// Adds what proving needs to the header of the verifying key. `r1cs_bytes` is the size of the constraints' file.
    pub fn info(&self, verifying: KeyInfo, r1cs_bytes: u64) -> KeyInfo {
        KeyInfo {
            wires: self.wires,
            // One row has no quotient, and stays without one if an empty row is added.
            domain_size: self.domain.size.max(2) as u32,
            // The matrices take no more memory than their file.
            coefficients: r1cs_bytes.div_ceil(COEFFICIENT_BYTES),
            committed_wires: self.committed_wires() as u32,
            ..verifying
        }
    }

    /// Reads a list's points, with room for `capacity`. As in a `.zkey`, they are not checked for the subgroup.
    pub(super) fn points<G: Group>(&self, host: &Host, list: List, capacity: usize) -> Result<Vec<Point<G>>> {
        let mut points = Vec::with_capacity(capacity);
        points.resize(list.count, Point::<G>::zero());
        let point_bytes = self.layout.map_or(point_bytes::<G>(), Layout::point_bytes::<G>);
        let section = Section::at(self.source, "key", list.start, (list.count * point_bytes) as u64);
        section.decode_into(host, &mut points, |index, bytes| match self.layout {
            Some(layout) => Ok(layout.read_on_curve(
                bytes,
                "key",
                format_args!("{} point {index} of the key", list.name),
            )?),
            None => read_point(bytes, Check::OnCurve, || format!("{} point {index}", list.name)),
        })?;
        Ok(points)
    }

    /// Reads for each wire whether a list leaves it out.
    pub(super) fn left_out(&self, flags: InfinityFlags) -> Result<Vec<bool>> {
        let mut bytes = vec![0; self.wires as usize];
        self.source.read_at(flags.start, &mut bytes)?;
        let count = bytes.iter().filter(|&&byte| byte == 1).count() as u64;
        if count != flags.count || bytes.iter().any(|&byte| byte > 1) {
            refuse!(Malformed, "key", "the proving key's marks of points at infinity are damaged");
        }
        Ok(bytes.into_iter().map(|byte| byte == 1).collect())
    }
}
