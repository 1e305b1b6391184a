//! The hashes that gnark lets a prover choose. Nothing in a key or a proof says which it chose.

use ark_ff::PrimeField;
use proverd_algebra::{Group, Point, bls12_381::expand_message};
use sha2::{Digest, Sha256};
use sha3::Keccak256;

use crate::{Refusal, error::refusal, points::Layout};

/// A point as gnark hashes it.
pub(crate) fn raw_point<G: Group>(point: &Point<G>) -> Vec<u8> {
    Layout::FlagsFirst { compressed: false }.write(point)
}

/// How a commitment becomes a public signal: gnark's `WithProverHashToFieldFunction`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CommitmentHash {
    /// RFC 9380's `hash_to_field`.
    #[default]
    Rfc9380,
    /// Keccak-256, which `WithProverTargetSolidityVerifier` chooses for Groth16.
    Keccak256,
    /// Plain SHA-256.
    Sha256,
}

impl CommitmentHash {
    const ALL: [Self; 3] = [Self::Rfc9380, Self::Keccak256, Self::Sha256];

    /// The value of `--hash` that chooses it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Rfc9380 => "rfc9380",
            Self::Keccak256 => "keccak256",
            Self::Sha256 => "sha256",
        }
    }

    /// Hashes a message to a scalar. Only RFC 9380's hash takes the tag.
    pub(crate) fn to_field<F: PrimeField>(self, message: &[u8], tag: &str) -> F {
        match self {
            Self::Rfc9380 => F::from_be_bytes_mod_order(&expand_message::<48>(message, tag.as_bytes())),
            Self::Keccak256 => F::from_be_bytes_mod_order(&Keccak256::digest(message)),
            Self::Sha256 => F::from_be_bytes_mod_order(&Sha256::digest(message)),
        }
    }
}

/// How PLONK draws its challenges.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TranscriptHash {
    /// SHA-256, which is gnark's default.
    #[default]
    Sha256,
    /// Keccak-256.
    Keccak256,
}

impl TranscriptHash {
    const ALL: [Self; 2] = [Self::Sha256, Self::Keccak256];

    /// The value of `--transcript` that chooses it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Sha256 => "sha256",
            Self::Keccak256 => "keccak256",
        }
    }

    /// Hashes a message.
    pub(crate) fn digest(self, message: &[u8]) -> [u8; 32] {
        match self {
            Self::Sha256 => Sha256::digest(message).into(),
            Self::Keccak256 => Keccak256::digest(message).into(),
        }
    }
}

/// The hashes that the owner of a key has named. One that is not named is gnark's default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct NamedHashes {
    /// What `--hash` gave.
    pub commitment: Option<CommitmentHash>,
    /// What `--transcript` gave.
    pub transcript: Option<TranscriptHash>,
}

/// One way in which a proof may have been made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Hashes {
    pub commitment: CommitmentHash,
    /// `WithProverChallengeHashFunction`.
    pub challenges: TranscriptHash,
    /// `WithProverKZGFoldingHashFunction`, which draws the last challenge.
    pub folding: TranscriptHash,
}

impl Hashes {
    /// A transcript is Keccak's if either of gnark's two options for it is.
    fn transcript(self) -> TranscriptHash {
        if self.challenges == self.folding { self.challenges } else { TranscriptHash::Keccak256 }
    }
}

/// Which of the hashes a prover has a choice of, and a key's proofs depend on.
#[derive(Clone, Copy)]
pub(crate) struct HashChoices {
    pub commitments: bool,
    pub transcript: bool,
}

impl HashChoices {
    /// For a key whose hashes are fixed.
    pub const NONE: Self = Self { commitments: false, transcript: false };
}

impl NamedHashes {
    /// The hashes that a proof is checked with first.
    pub(crate) fn expected(self) -> Hashes {
        let transcript = self.transcript.unwrap_or_default();
        Hashes {
            commitment: self.commitment.unwrap_or_default(),
            challenges: transcript,
            folding: transcript,
        }
    }

    /// All else that a proof may have been made with. No hash that was named is replaced by another.
    pub(crate) fn alternatives(self, choices: HashChoices) -> Vec<Hashes> {
        let expected = self.expected();
        let commitments = if choices.commitments { &CommitmentHash::ALL[..] } else { &[expected.commitment] };
        let transcripts = if choices.transcript { &TranscriptHash::ALL[..] } else { &[expected.challenges] };
        let mut alternatives = Vec::new();
        for &commitment in commitments {
            for &challenges in transcripts {
                for &folding in transcripts {
                    let hashes = Hashes { commitment, challenges, folding };
                    if hashes != expected && self.allows(hashes) {
                        alternatives.push(hashes);
                    }
                }
            }
        }
        alternatives
    }

    /// Whether `hashes` has each hash that was named.
    fn allows(self, hashes: Hashes) -> bool {
        self.commitment.is_none_or(|named| named == hashes.commitment)
            && self.transcript.is_none_or(|named| named == hashes.transcript())
    }

    /// Refuses a proof that holds with `found`, unless those are hashes that were asked for.
    pub(crate) fn require(self, found: Hashes) -> Result<(), Refusal> {
        let expected = self.expected();
        let mut flags = Vec::new();
        if found.commitment != expected.commitment {
            flags.push(format!("--hash {}", found.commitment.name()));
        }
        if found.transcript() != expected.transcript() {
            flags.push(format!("--transcript {}", found.transcript().name()));
        }
        if flags.is_empty() {
            return Ok(());
        }
        Err(refusal!(
            HashNotNamed,
            "proof",
            "the proof fails with gnark's default hashes, but holds with others; if its prover is meant to use those, give {} with the key file or to `circuit add`",
            flags.join(" ")
        ))
    }
}
