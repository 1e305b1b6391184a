//! The stable reasons for which work is refused or fails.

use proverd_protocols::Reason as RefusalReason;

/// Defines [`Reason`] from one list, so that each variant stands beside its name.
macro_rules! reasons {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        /// Why work was refused or failed.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Reason {
            $($(#[$doc])* $variant,)*
        }

        impl Reason {
            /// Every reason.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name that logs, traces and callers see, such as `NOT_ON_CURVE`.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

reasons! {
    /// A part of the request is missing or not allowed.
    BadRequest = "BAD_REQUEST",
    /// A file is of another kind than its place needs.
    WrongFileKind = "WRONG_FILE_KIND",
    /// A file lacks bytes that its lengths and counts claim.
    Truncated = "TRUNCATED",
    /// A file breaks its format.
    Malformed = "MALFORMED",
    /// A size or a count is over its documented limit.
    LimitExceeded = "LIMIT_EXCEEDED",
    /// A number is negative or not below its modulus, or an index is out of bounds.
    OutOfRange = "OUT_OF_RANGE",
    /// A point is not on its curve.
    NotOnCurve = "NOT_ON_CURVE",
    /// A point is outside the subgroup of prime order.
    NotInSubgroup = "NOT_IN_SUBGROUP",
    /// The inputs are not all for one supported curve.
    CurveMismatch = "CURVE_MISMATCH",
    /// The inputs are not all of one supported proof system.
    ProtocolMismatch = "PROTOCOL_MISMATCH",
    /// The number of public signals is not the key's.
    PublicCountMismatch = "PUBLIC_COUNT_MISMATCH",
    /// The number of witness values is not the key's.
    WitnessLengthMismatch = "WITNESS_LENGTH_MISMATCH",
    /// The witness does not satisfy the circuit.
    WitnessUnsatisfied = "WITNESS_UNSATISFIED",
    /// The key is degenerate, or gives proofs that do not verify.
    KeyInvalid = "KEY_INVALID",
    /// The r1cs is not the one that the key was made from.
    R1csMismatch = "R1CS_MISMATCH",
    /// Anyone can forge the key's proofs, and the settings allow no such key, even to prove.
    NoContribution = "NO_CONTRIBUTION",
    /// Anyone can forge the key's proofs, so a verdict under it would mean nothing.
    ForgeableKey = "FORGEABLE_KEY",
    /// An input signal is unknown, missing or of the wrong length, or a commitment is not its blob's.
    InputMismatch = "INPUT_MISMATCH",
    /// The inputs fail one of the circuit's assertions, or make it divide by zero.
    AssertionFailed = "ASSERTION_FAILED",
    /// The witness generator is no module of circom 2, or it crashed.
    GeneratorInvalid = "GENERATOR_INVALID",
    /// The witness generator hit its limit of memory.
    GeneratorOutOfMemory = "GENERATOR_OUT_OF_MEMORY",
    /// The witness generator hit its limit of time.
    GeneratorTimedOut = "GENERATOR_TIMED_OUT",
    /// A proof of gnark's holds only with a hash that its circuit does not name.
    HashNotNamed = "HASH_NOT_NAMED",
    /// A file is from a version of its tool whose form is not read.
    UnsupportedVersion = "UNSUPPORTED_VERSION",
    /// A receipt is for another version of its zkVM than the key is.
    SelectorMismatch = "SELECTOR_MISMATCH",
    /// A receipt's program, root or exit code is not one that the circuit trusts.
    NotTrusted = "NOT_TRUSTED",
    /// The bytes of an upload do not have its digest.
    DigestMismatch = "DIGEST_MISMATCH",
    /// There is no such circuit, job, upload or device.
    NotFound = "NOT_FOUND",
    /// The request id was used with another request.
    RequestIdConflict = "REQUEST_ID_CONFLICT",
    /// The circuit, job, upload or device is not in a state that allows the work.
    WrongState = "WRONG_STATE",
    /// The pool has no device of the pinned kind, or each one is drained.
    NoSuchDevice = "NO_SUCH_DEVICE",
    /// The work could never fit the memory budget.
    OverMemoryBudget = "OVER_MEMORY_BUDGET",
    /// The tenant's stored files would pass its quota.
    OverQuota = "OVER_QUOTA",
    /// A queue is full.
    Overloaded = "OVERLOADED",
    /// The database or the artifact store failed, or a stored file is damaged.
    StorageFault = "STORAGE_FAULT",
    /// A device or a worker failed.
    DeviceFault = "DEVICE_FAULT",
    /// A stored witness is damaged, or the key that sealed it is lost.
    WitnessLost = "WITNESS_LOST",
    /// The work was cancelled.
    Cancelled = "CANCELLED",
    /// There is a bug in proverd, such as a task that panicked.
    Internal = "INTERNAL",
}

impl Reason {
    /// Whether the request is at fault, and not the service.
    pub fn is_refusal(self) -> bool {
        !matches!(
            self,
            Self::Overloaded
                | Self::StorageFault
                | Self::DeviceFault
                | Self::WitnessLost
                | Self::Cancelled
                | Self::Internal
        )
    }
}

impl From<RefusalReason> for Reason {
    fn from(reason: RefusalReason) -> Self {
        macro_rules! same_name {
            ($($name:ident)*) => {
                match reason {
                    $(RefusalReason::$name => Self::$name),*
                }
            };
        }
        same_name!(
            WrongFileKind Truncated Malformed LimitExceeded OutOfRange NotOnCurve NotInSubgroup
            CurveMismatch ProtocolMismatch PublicCountMismatch WitnessLengthMismatch WitnessUnsatisfied
            KeyInvalid R1csMismatch InputMismatch AssertionFailed GeneratorInvalid GeneratorOutOfMemory
            GeneratorTimedOut HashNotNamed UnsupportedVersion SelectorMismatch NotTrusted
        )
    }
}
