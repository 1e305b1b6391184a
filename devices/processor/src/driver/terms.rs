//! Choosing the terms of a lone MSM that the device reads.
//!
//! Half of a key's points may be infinity. The engine adds none of those, but each pass would read them. So they stay
//! on the host, and the device packs the scalars of the others side by side, by a mask.

use std::{convert::Infallible, sync::Arc};

use ark_ec::AffineRepr;
use proverd_algebra::{Group, PairingCurve, Point, with_curve};
use proverd_engine::{Curve, Data, Kind, Op, Program};

use super::scalars::{ScalarList, SortedScalars};
use crate::{isa::PACK_BLOCK, partition::msm::Share};

/// Terms are left out only if more than one in this many add nothing. Packing takes half a cycle for every term, and
/// reading a useless one takes 1.5 to 3.5 cycles in each pass.
const USELESS_ONE_IN: usize = 8;

/// The inputs of a program that is one MSM and nothing else.
#[derive(Clone, Copy)]
pub struct LoneMsm<'a> {
    curve: Curve,
    /// The kind of its points.
    pub kind: Kind,
    pub bases: &'a Data,
    is_resident: bool,
    pub scalars: &'a Data,
}

/// Which positions of a list of scalars are summed.
pub struct Selection {
    /// A bit for each position, in whole blocks, as `msm_pack` takes them. `None` if all are summed.
    pub mask: Option<Vec<u8>>,
}

impl Selection {
    fn of(is_useful: impl ExactSizeIterator<Item = bool>) -> Self {
        let len = is_useful.len();
        let mut mask = vec![0u8; len.next_multiple_of(PACK_BLOCK as usize) / 8];
        let mut useless = 0;
        for (position, is_useful) in is_useful.enumerate() {
            mask[position / 8] |= u8::from(is_useful) << (position % 8);
            useless += usize::from(!is_useful);
        }
        Self { mask: (useless * USELESS_ONE_IN > len).then_some(mask) }
    }

    /// The selected positions in a list of this length.
    fn positions(&self, len: usize) -> impl Iterator<Item = usize> {
        let is_set = |mask: &[u8], position: usize| mask[position / 8] >> (position % 8) & 1 == 1;
        (0..len).filter(move |&position| self.mask.as_deref().is_none_or(|mask| is_set(mask, position)))
    }
}

/// Terms that one run of the MSM engine sums.
pub struct TermList<'a> {
    pub scalars: &'a ScalarList,
    pub selection: Arc<Selection>,
    /// Their number and their width.
    pub shape: Share,
    /// Whether its points depend on the key alone, and so may stay. Otherwise they are as secret as the scalars.
    pub is_resident: bool,
}

impl TermList<'_> {
    /// The index of each term's point.
    pub fn point_indices(&self) -> impl Iterator<Item = usize> {
        let positions = self.selection.positions(self.scalars.values.len());
        positions.map(|position| self.scalars.point_index(position))
    }
}

/// The terms of a lone MSM, for each of the two lists of scalars.
pub struct Terms<'a> {
    pub short: TermList<'a>,
    pub long: TermList<'a>,
}

impl<'a> LoneMsm<'a> {
    /// The inputs of a program, if it is a lone MSM.
    pub fn of(program: &'a Program) -> Option<Self> {
        program.lone_msm_len()?;
        let sum = &program.steps()[program.outputs()[0]];
        let Op::Msm { bases, scalars } = sum.op else { return None };
        let bases_step = &program.steps()[bases];
        let (Op::Input(bases), Op::Input(scalars)) = (&bases_step.op, &program.steps()[scalars].op) else {
            return None;
        };
        Some(Self {
            curve: program.curve(),
            kind: sum.kind,
            bases,
            is_resident: bases_step.is_resident,
            scalars,
        })
    }

    /// Chooses its terms, given its scalars as they have been sorted.
    pub(super) fn terms<'s>(&self, sorted: &'s SortedScalars) -> Terms<'s> {
        with_curve!(self.curve, E => match self.kind {
            Kind::G2 => self.terms_in::<<E as PairingCurve>::G2>(sorted),
            _ => self.terms_in::<<E as PairingCurve>::G1>(sorted),
        })
    }

    fn terms_in<'s, G: Group>(&self, sorted: &'s SortedScalars) -> Terms<'s> {
        let short = if self.is_resident {
            self.list(&sorted.short, self.finite_points::<G>(), true)
        } else {
            self.useful_terms::<G>(&sorted.short)
        };
        Terms { short, long: self.useful_terms::<G>(&sorted.long) }
    }

    /// Selects by the key alone. The selection is attached to the key, so that a key is scanned once.
    fn finite_points<G: Group>(&self) -> Arc<Selection> {
        let is_finite = self.bases.values::<Point<G>>().iter().map(|point| !point.is_zero());
        let Ok(selection) = self.bases.attachment(0, || Ok::<_, Infallible>(Selection::of(is_finite)));
        selection
    }

    /// The terms of a list whose points are sent for this MSM only.
    fn useful_terms<'s, G: Group>(&self, scalars: &'s ScalarList) -> TermList<'s> {
        let bases = self.bases.values::<Point<G>>();
        let is_useful = |(position, &width)| width > 0 && !bases[scalars.point_index(position)].is_zero();
        let selection = Selection::of(scalars.widths.iter().enumerate().map(is_useful));
        self.list(scalars, Arc::new(selection), false)
    }

    fn list<'s>(
        &self,
        scalars: &'s ScalarList,
        selection: Arc<Selection>,
        is_resident: bool,
    ) -> TermList<'s> {
        let mut len = 0;
        let mut width = 0;
        for position in selection.positions(scalars.widths.len()) {
            len += 1;
            width = width.max(scalars.widths[position]);
        }
        let shape = Share::whole(self.curve, self.kind, len).narrowed_to(width.into());
        TermList { scalars, selection, shape, is_resident }
    }
}
