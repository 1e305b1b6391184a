use proverd_engine::Program;

/// What the processor does against side channels, beyond its complete formulas and its addition for every bit.
/// docs/side-channels.md gives the reasons and the costs.
#[derive(Clone, Copy, Debug)]
pub struct Countermeasures {
    /// This and the next are off only to measure what they do.
    pub randomises_coordinates: bool,
    pub splits_scalars: bool,
    pub blinds_pairings: bool,
    pub pads_msms: bool,
}

impl Countermeasures {
    pub const USUAL: Self =
        Self { randomises_coordinates: true, splits_scalars: true, blinds_pairings: false, pads_msms: false };

    /// A verification has nothing to hide.
    pub(crate) fn pads(&self, program: &Program) -> bool {
        self.pads_msms && program.needs().secrets
    }
}
