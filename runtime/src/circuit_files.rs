//! A circuit as its owner describes it: the digests of its files, and how they are to be read.

use std::hash::{Hash, Hasher};

use proverd_engine::Curve;
use proverd_protocols::{Format, KeyKind, NamedHashes, TrustedValues};
use proverd_scheduler::{CircuitName, Digest};

/// The uploaded files of a circuit, and what their owner says about its key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CircuitFiles {
    /// The digest of a proving key, a verifying key or a KZG setup.
    pub key_sha256: Digest,
    /// The digest of the circuit's `.r1cs`, if it has one.
    pub r1cs_sha256: Option<Digest>,
    /// The digest of the circuit's `.wasm`, if it has one.
    pub generator_sha256: Option<Digest>,
    /// How the key is written, if that was given. [`Self::format`] applies the default.
    pub format: Option<Format>,
    /// The proof system that the key must be of, or that it must be a setup.
    pub kind: Option<KeyKind>,
    /// The curve. It is needed for a key that does not name its own, and otherwise checked.
    pub curve: Option<Curve>,
    /// The hashes with which gnark made the key's proofs.
    pub hashes: NamedHashes,
    /// What is trusted in the receipts of a zkVM.
    pub trusted: TrustedValues,
    /// Whether the owner wants verdicts even if anyone can forge the key's proofs.
    pub allows_forgeable_key: bool,
}

impl CircuitFiles {
    /// Returns how the key is written, which is as snarkjs does unless another format was given.
    pub fn format(&self) -> Format {
        self.format.unwrap_or(Format::Snarkjs)
    }
}

impl Hash for CircuitFiles {
    /// Hashes only the digests and the trusted values, since the other fields have few values.
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key_sha256.hash(state);
        self.r1cs_sha256.hash(state);
        self.generator_sha256.hash(state);
        self.trusted.hash(state);
    }
}

/// The way in which a request names its circuit.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum CircuitRef {
    /// By the name under which it is registered.
    Name(CircuitName),
    /// By its name, and the digest of its present key or of an earlier one. It only verifies.
    NameAndKey(CircuitName, Digest),
    /// By its uploaded files, with no registration.
    Files(CircuitFiles),
}
