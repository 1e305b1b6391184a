//! What a device may see, and whether its results are believed.

/// What a device is allowed, or what a program needs it to be allowed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Trust {
    /// Whether it may see what derives from a witness.
    pub secrets: bool,
    /// Whether it may give a result that nothing checks afterwards.
    pub trusted: bool,
}

impl Trust {
    /// Both permissions, as a local device has them.
    pub const ALL: Self = Self { secrets: true, trusted: true };
    /// What a part of a proof needs, since the proof is verified before its release.
    pub const SECRETS: Self = Self { secrets: true, trusted: false };
    /// What a verdict or another result on public values needs.
    pub const TRUSTED: Self = Self { secrets: false, trusted: true };

    /// Whether this allows all that is needed.
    pub fn covers(self, needed: Self) -> bool {
        self.secrets >= needed.secrets && self.trusted >= needed.trusted
    }
}
