//! The kinds of slot that work runs in, and how many there are of each.

/// The most cores that count towards the slots for light work.
const MAX_CORES: usize = 64;

/// A kind of slot. Each has a line of its own, so that work waits only for work of its own kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    /// For making a witness from inputs.
    Generate,
    /// For a proof, or another computation on all cores.
    Compute,
    /// For either of those, if it cannot do without the object store while it runs.
    LongStorage,
    /// For a call's small computation on one core.
    Light,
    /// For parsing or writing a verifying key.
    VerifyingKey,
    /// For reading the header of a file that is only in the object store.
    BriefStorage,
}

impl Slot {
    /// Every kind, in the order of their numbers.
    pub(super) const ALL: [Self; 6] = [
        Self::Generate,
        Self::Compute,
        Self::LongStorage,
        Self::Light,
        Self::VerifyingKey,
        Self::BriefStorage,
    ];

    /// How many there are, on a machine with `cores` that makes `proofs` at a time.
    pub(super) fn count(self, proofs: usize, cores: usize) -> usize {
        // One tenant gets half of the slots of a kind that keeps spares.
        match self {
            Self::Generate | Self::Compute => proofs,
            Self::LongStorage => 2 * proofs,
            Self::Light => 2 * cores.clamp(2, MAX_CORES),
            Self::VerifyingKey => 4,
            Self::BriefStorage => 16,
        }
    }

    /// Whether each tenant leaves as many slots free as it holds, so that another need not wait at all.
    pub(super) fn keeps_spares(self) -> bool {
        !matches!(self, Self::Generate | Self::Compute)
    }

    /// Whether its work takes seconds at most, where a proof may take an hour.
    pub(super) fn is_brief(self) -> bool {
        matches!(self, Self::Light | Self::VerifyingKey | Self::BriefStorage)
    }

    /// The memory that comes with a slot, out of what is set aside for the process itself. Work that needs
    /// no more never waits for memory.
    pub(super) fn included_bytes(self) -> u64 {
        match self {
            Self::Generate | Self::Compute | Self::LongStorage => 0,
            Self::Light | Self::BriefStorage => 1 << 20,
            // It is enough for any `.zkey`, and for Ethereum's KZG setup.
            Self::VerifyingKey => 6 << 20,
        }
    }

    /// The number of a tenant's waiting calls at which its next is turned away.
    pub(super) fn max_waiting_calls(self) -> usize {
        if self.is_brief() { 4096 } else { 1024 }
    }
}
