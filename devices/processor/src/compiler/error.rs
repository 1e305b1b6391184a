//! The ways in which compiling or interpreting microcode can fail.

/// Why there is no correct microcode for some settings.
#[derive(Debug, thiserror::Error)]
pub enum CompileError {
    /// The register allocator found no free register.
    #[error("a routine has more values alive than the three banks hold")]
    OutOfRegisters,
    /// The interpreter stopped at a hazard, which is a bug in the compiler.
    #[error("the schedule has a hazard: {0}")]
    Hazard(#[from] Hazard),
    /// The interpreter reached a wrong value, which is a bug in the compiler.
    #[error("the schedule's pairing differs from arkworks's")]
    WrongResult,
}

/// A mistake of timing in microcode. The RTL has no scoreboard, so it would compute nonsense.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Hazard {
    /// An instruction reads an entry that holds nothing yet.
    #[error("an operand is read before it is written")]
    Unwritten,
    /// An instruction reads a bypass in the wrong cycle.
    #[error("an operand is forwarded from a unit that has no result then")]
    NothingToForward,
    /// A bank gets more than its one write in a cycle.
    #[error("two results land in one bank together")]
    WriteConflict,
    /// A division starts before the previous one has ended.
    #[error("the divider is still busy")]
    DividerBusy,
    /// The last instruction's pause is too short.
    #[error("the routine ends before its results have landed")]
    EndsEarly,
}
