//! The trait that describes a proof system to code that knows no mathematics.

use crate::{Host, KeySizes, ProofEncoding, Result};

/// All in which one proof system differs from another, apart from the reading of its files.
///
/// No method has a default, so that a new system cannot be taken for another by omission.
pub trait ProofSystem: Sync {
    /// The name in files, flags and most messages, such as `plonk`.
    fn name(&self) -> &'static str;

    /// The name as its authors write it, such as `PLONK`.
    fn title(&self) -> &'static str;

    /// Whether each toolchain has its own equations, so that a proof verifies only under a key of its own.
    fn has_dialects(&self) -> bool;

    /// How snarkjs's Solidity verifier takes a proof, if there is such a verifier.
    fn calldata(&self) -> Option<CalldataLayout>;

    /// How its proofs are made, unless they are only verified.
    fn proving(&self) -> Option<&'static dyn Proving>;
}

/// What it takes to make the proofs of a system.
pub trait Proving: Sync {
    /// Whether a proof can be made in this encoding.
    fn has_encoding(&self, encoding: ProofEncoding) -> bool;

    /// The rows that a key needs beyond one for each constraint and one for each public signal.
    fn extra_rows(&self) -> u32;

    /// The most rows that a key can have, if that is fewer than the limit for all systems.
    fn row_limit(&self) -> Option<u32>;

    /// An upper estimate of the memory that a loaded proving key holds.
    fn resident_bytes(&self, sizes: &KeySizes) -> u64;

    /// An upper estimate of the memory that one proof's polynomials and MSM terms take at one time.
    fn proving_bytes(&self, sizes: &KeySizes) -> u64;

    /// A number that is roughly in proportion to the time of one proof, among keys on the same curve.
    fn work_size(&self, sizes: &KeySizes) -> u64;

    /// Whether the host multiplies the witness by sparse matrices before the first program.
    fn has_matrices(&self) -> bool;

    /// Whether the host makes passes over all rows between the rounds of programs.
    fn scans_rows(&self) -> bool;

    /// Whether some MSMs take the witness itself as their scalars, and so gain from its zeros and ones.
    fn has_witness_msms(&self) -> bool;

    /// Submits and awaits the programs of one proof on BN254, from a blank key and witness. It serves a
    /// caller that has no key and wants no proof. `rows` must be a power of two, and at least 8.
    fn rehearse(&self, host: &Host, rows: u32, wires: u32) -> Result<()>;
}

/// How a proof is passed to `verifyProof` in a Solidity verifier.
#[derive(Clone, Copy, Debug)]
pub struct CalldataLayout {
    /// The length of the proof, in words of 32 bytes.
    pub proof_words: usize,
    /// How those words are grouped.
    pub arguments: ProofArguments,
}

/// The arguments of `verifyProof` that come before the public signals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProofArguments {
    /// A point of G1, one of G2 and one of G1, each as an argument of its own.
    ThreePoints,
    /// One array of all the words.
    OneArray,
}
