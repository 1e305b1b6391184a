//! Sorting the terms of a lone MSM on the host, so that the device reads few that add nothing.
//!
//! The engine skips a zero digit, but each pass still reads every term, and takes a doubling for each of its bits. Real
//! witnesses are mostly bits with a few long values, and half of a key's points may be infinity. So:
//!
//! - A key's points at infinity never go to the device, and neither do their scalars.
//! - The passes end at the longest scalar.
//! - If few scalars are long, their terms are gathered into a second list, and only that gets the upper passes.

use std::{convert::Infallible, sync::Arc};

use ark_ec::AffineRepr;
use ark_ff::{BigInteger, PrimeField};
use proverd_algebra::{Group, PairingCurve, Point, with_curve};
use proverd_engine::{Curve, Data, Kind, Op, Program};

use crate::{model, partition::msm::Share};

/// The widths that are tried as the limit of a short scalar.
const SHORT_WIDTHS: [u32; 6] = [1, 8, 16, 32, 64, 128];
/// About what PCIe moves in a cycle of the card. Gathered points have to be sent with each MSM.
const LINK_BYTES_PER_CYCLE: f64 = 32.0;
/// A width this near to the full one is taken for it, so that random scalars take the cycles that the model says.
const NEARLY_FULL_BITS: u32 = 16;

/// A scalar as a plain integer.
pub type Integer = [u64; 4];

/// Where the points of a list of terms come from.
pub enum Points {
    /// They are the finite points of this resident input.
    FiniteOf(Data),
    /// They have been picked for this list, and so are as secret as its scalars.
    Gathered(Data),
}

/// Terms that one run of the MSM engine sums.
pub struct TermList {
    pub points: Points,
    pub scalars: Vec<Integer>,
    /// Their number and their width.
    pub shape: Share,
}

/// A lone MSM as one or two lists, whose sums add up to its own.
pub struct SortedMsm {
    /// The kind of its points.
    pub kind: Kind,
    pub lists: Vec<TermList>,
}

impl SortedMsm {
    /// Sorts the terms of a program, if it is a lone MSM. `cores` is the number that will share each list.
    pub fn of(program: &Program, cores: u32) -> Option<Self> {
        program.lone_msm_len()?;
        let sum = &program.steps()[program.outputs()[0]];
        let Op::Msm { bases, scalars } = sum.op else { return None };
        let bases_step = &program.steps()[bases];
        let (Op::Input(bases), Op::Input(scalars)) = (&bases_step.op, &program.steps()[scalars].op) else {
            return None;
        };
        let terms = Terms {
            curve: program.curve(),
            kind: sum.kind,
            bases,
            is_resident: bases_step.is_resident,
            scalars,
        };
        let lists = with_curve!(terms.curve, E => match sum.kind {
            Kind::G2 => terms.sort::<<E as PairingCurve>::G2>(cores),
            _ => terms.sort::<<E as PairingCurve>::G1>(cores),
        });
        Some(Self { kind: sum.kind, lists })
    }
}

/// Whether each point of a vector is finite. It is attached to the vector, so that a key is scanned once.
struct Finite(Vec<bool>);

fn finite_among<G: Group>(points: &Data) -> Arc<Finite> {
    let scan = || Finite(points.values::<Point<G>>().iter().map(|point| !point.is_zero()).collect());
    let Ok(finite) = points.attachment(0, || Ok::<_, Infallible>(scan()));
    finite
}

/// A term whose point is finite.
struct Term {
    index: u32,
    width: u32,
    scalar: Integer,
}

impl Term {
    fn new<F: PrimeField>(index: usize, scalar: &F) -> Self {
        // Leaving the Montgomery form takes a product, which most values of many witnesses can do without.
        let integer = match scalar {
            zero if zero.is_zero() => F::BigInt::from(0u8),
            one if one.is_one() => F::BigInt::from(1u8),
            other => other.into_bigint(),
        };
        let scalar = integer.as_ref().try_into().expect("a scalar has four words on every curve");
        Self { index: index as u32, width: integer.num_bits(), scalar }
    }
}

/// The inputs of a lone MSM.
struct Terms<'a> {
    curve: Curve,
    kind: Kind,
    bases: &'a Data,
    is_resident: bool,
    scalars: &'a Data,
}

impl Terms<'_> {
    fn sort<G: Group>(&self, cores: u32) -> Vec<TermList> {
        let Finite(is_finite) = &*finite_among::<G>(self.bases);
        let scalars = self.scalars.values::<G::ScalarField>().iter().enumerate();
        let with_finite_points = scalars.filter(|&(index, _)| is_finite[index]);
        let terms: Vec<_> = with_finite_points.map(|(index, scalar)| Term::new(index, scalar)).collect();

        let limit = self.best_limit(&terms, cores);
        let short = if self.is_resident {
            let unless_long =
                |term: &Term| if term.width <= limit { term.scalar } else { Integer::default() };
            TermList {
                points: Points::FiniteOf(self.bases.clone()),
                scalars: terms.iter().map(unless_long).collect(),
                shape: self.shape(terms.len(), limit),
            }
        } else {
            self.gather::<G>(terms.iter().filter(|term| (1..=limit).contains(&term.width)))
        };
        let long = self.gather::<G>(terms.iter().filter(|term| term.width > limit));
        if long.scalars.is_empty() { vec![short] } else { vec![short, long] }
    }

    fn gather<'t, G: Group>(&self, terms: impl Iterator<Item = &'t Term> + Clone) -> TermList {
        let bases = self.bases.values::<Point<G>>();
        let points: Vec<_> = terms.clone().map(|term| bases[term.index as usize]).collect();
        let width = terms.clone().map(|term| term.width).max().unwrap_or(0);
        TermList {
            shape: self.shape(points.len(), width),
            points: Points::Gathered(Data::new(points)),
            scalars: terms.map(|term| term.scalar).collect(),
        }
    }

    fn shape(&self, len: usize, width: u32) -> Share {
        let full = Share::whole(self.curve, self.kind, len as u64);
        if width + NEARLY_FULL_BITS > full.scalar_bits {
            full
        } else {
            Share { scalar_bits: width.max(1), ..full }
        }
    }

    /// The width of the longest short scalar with which the model expects the fewest cycles.
    fn best_limit(&self, terms: &[Term], cores: u32) -> u32 {
        let longest = terms.iter().map(|term| term.width).max().unwrap_or(0);
        let cycles = |shape: Share| model::msm::summing(shape.among(cores)[0]);
        let cycles_with = |limit: u32| {
            let long = self.shape(terms.iter().filter(|term| term.width > limit).count(), longest);
            let sending = (long.len * long.point_bytes()) as f64 / LINK_BYTES_PER_CYCLE;
            let for_long = if long.len == 0 { 0.0 } else { cycles(long) + sending };
            (cycles(self.shape(terms.len(), limit)) + for_long) as u64
        };
        let limits = SHORT_WIDTHS.into_iter().filter(|&width| width < longest).chain([longest]);
        limits.min_by_key(|&limit| cycles_with(limit)).unwrap_or(longest)
    }
}
