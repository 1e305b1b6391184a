//! The settings against side channels. docs/side-channels.md gives their reasons and their costs.

use proverd_engine::Program;

/// What the processor does against side channels, beyond its complete formulas and its addition for every bit.
#[derive(Clone, Copy, Debug)]
pub struct Countermeasures {
    /// Gives the points of a secret multiplication random projective factors. It is off only to measure its effect.
    pub randomises_coordinates: bool,
    /// Splits a secret scalar into two random shares. It is off only to measure its effect.
    pub splits_scalars: bool,
    /// Computes a secret pairing as e(aP, Q/a), for a random a.
    pub blinds_pairings: bool,
    /// Makes an MSM over secrets take the same cycles for any scalars.
    pub pads_msms: bool,
}

impl Countermeasures {
    /// The defaults: secret multiplications are protected, and the two costly options are off.
    pub const USUAL: Self =
        Self { randomises_coordinates: true, splits_scalars: true, blinds_pairings: false, pads_msms: false };

    /// Whether this program's MSMs are padded. A program without secrets has nothing to hide.
    pub(crate) fn pads(&self, program: &Program) -> bool {
        self.pads_msms && program.needs().secrets
    }
}
