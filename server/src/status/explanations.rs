//! A plain sentence for each reason for which a proof can fail. Unlike an error's message, it quotes no input.

use proverd_proto::v1::ErrorReason;

/// Says what went wrong with a proof.
pub fn explain(reason: ErrorReason) -> &'static str {
    use ErrorReason::*;
    match reason {
        BadRequest => "The request lacked a field, or had one that is not allowed.",
        WrongFileKind => "What was sent is not a .wtns file, nor inputs that this circuit can take.",
        Truncated => "The witness or the inputs were cut off before their end.",
        Malformed => "The witness or the inputs break their format.",
        LimitExceeded => "The request was over a limit on its size.",
        OutOfRange => "A value of the witness is outside the field.",
        NotOnCurve | NotInSubgroup | KeyInvalid => "The circuit's key is unsound, or cannot make proofs.",
        CurveMismatch => "The witness is for another curve than the key.",
        ProtocolMismatch | Unsupported => "The key cannot make a proof of the kind that was asked for.",
        PublicCountMismatch | WitnessLengthMismatch => {
            "The witness has another number of values than the circuit, so it is probably another circuit's."
        }
        WitnessUnsatisfied => "The witness does not satisfy the circuit's constraints.",
        R1csMismatch => "The circuit's r1cs is not the one that its key was made from.",
        NoContribution | ForgeableKey => {
            "Anyone can forge this key's proofs, and the daemon allows no such key."
        }
        InputMismatch => {
            "The inputs lack a signal, name one that the circuit does not have, or give one the wrong length."
        }
        AssertionFailed => "The inputs fail one of the circuit's assertions.",
        GeneratorInvalid => "The circuit's .wasm crashed, or does not belong to its key.",
        GeneratorOutOfMemory => "The circuit's .wasm needed more memory than --generator-memory.",
        GeneratorTimedOut => "The circuit's .wasm ran for longer than --generator-timeout.",
        UnsupportedVersion => "A file is from a version of its tool that is not read.",
        NotFound => "There is no such circuit, or a file that the request names is gone.",
        WrongState => "The circuit is not ready, or the witness already belongs to a job.",
        RequestIdConflict => "The request id had been used with another request.",
        NoSuchDevice => "The proof was pinned to a kind of device that the pool does not offer.",
        OverMemoryBudget => "The proof needs more memory than --memory-budget leaves.",
        OverQuota => "The tenant's stored files and results would pass its quota.",
        Overloaded => "A queue or the memory was full, so the caller was asked to try again.",
        Draining => "The daemon was shutting down, so the caller was asked to try again.",
        StorageFault => "The database or the object store failed, or a stored file is damaged.",
        DeviceFault => "A device failed.",
        DeadlineExceeded => "The deadline passed before the proof was made.",
        AttemptsExhausted => "Every attempt at the job ended in a fault.",
        WitnessLost => "The stored witness is damaged, or the key that sealed it is lost.",
        Cancelled => "It was cancelled, or its caller stopped waiting, or its job left this replica.",
        Unauthenticated | PermissionDenied => "The caller's token stopped working during the call.",
        Internal => "There is a bug in proverd. The log has more.",
        Unspecified | DigestMismatch | CircuitExists | HashNotNamed | SelectorMismatch | NotTrusted => {
            "The request was refused, and its caller was told why."
        }
    }
}
