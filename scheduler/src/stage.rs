//! The two stages that a piece of work can pass through.

/// A stage of work. Each has its own slots and workers, so that making a witness overlaps other work's
/// proving.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// Making a witness from inputs. Its key is a compiled witness generator.
    Generate,
    /// Proving, or any other computation on the devices.
    #[default]
    Compute,
}

impl Stage {
    pub(crate) const COUNT: usize = 2;
    pub(crate) const ALL: [Self; Self::COUNT] = [Self::Generate, Self::Compute];
}
