//! The receipts of zkVMs, and what the owner of a key trusts in them.

use sha2::{Digest, Sha256};

/// A word of the EVM, in big-endian.
pub type Word = [u8; 32];

/// A zkVM whose receipts wrap a proof on BN254.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Zkvm {
    /// Succinct's SP1, with Groth16 or PLONK.
    Sp1,
    /// RISC Zero, with Groth16.
    Risc0,
}

impl Zkvm {
    /// The value of `--format` for its keys.
    pub fn name(self) -> &'static str {
        match self {
            Self::Sp1 => "sp1",
            Self::Risc0 => "risc0",
        }
    }

    /// The name as its makers write it.
    pub fn title(self) -> &'static str {
        match self {
            Self::Sp1 => "SP1",
            Self::Risc0 => "RISC Zero",
        }
    }

    /// The digest of a program's public values as its contract takes it, from their SHA-256.
    pub(crate) fn digest_from(self, mut sha256: Word) -> Word {
        if self == Self::Sp1 {
            // It must fit in one scalar.
            sha256[0] &= 0x1f;
        }
        sha256
    }
}

/// What a program has made public, which RISC Zero calls its journal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PublicValues {
    /// The bytes themselves.
    Bytes(Vec<u8>),
    /// Their SHA-256, which is all that verifying needs.
    Sha256(Word),
}

impl PublicValues {
    /// The SHA-256 of the bytes.
    pub fn sha256(&self) -> Word {
        match self {
            Self::Bytes(bytes) => Sha256::digest(bytes).into(),
            Self::Sha256(digest) => *digest,
        }
    }
}

/// A proof that a program has run to its end, as bytes that have not been checked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Receipt {
    /// The zkVM that made it.
    pub zkvm: Zkvm,
    /// SP1's `vkey`, or RISC Zero's image id.
    pub program: Word,
    /// What the program has made public.
    pub public_values: PublicValues,
    /// SP1's proof, or RISC Zero's seal. Each starts with the selector of its verifier.
    pub proof: Vec<u8>,
}

impl Receipt {
    /// The digest of the public values, as the maker's contract computes it.
    pub fn public_values_digest(&self) -> Word {
        self.zkvm.digest_from(self.public_values.sha256())
    }
}

/// What the owner of a zkVM's key trusts beside the key. A maker's contract has these as its constants.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct TrustedValues {
    /// The one program whose receipts are verified. Without it, those of any program are.
    pub program: Option<Word>,
    /// The root of SP1's recursion keys, from version 6 on.
    pub vk_root: Option<Word>,
    /// The root of RISC Zero's recursion programs.
    pub control_root: Option<Word>,
    /// The id of the program that RISC Zero's Groth16 circuit checks.
    pub control_id: Option<Word>,
}

impl TrustedValues {
    /// Each value, after the name of its field in the API.
    pub fn by_field(&self) -> [(&'static str, Option<Word>); 4] {
        [
            ("program", self.program),
            ("vk_root", self.vk_root),
            ("control_root", self.control_root),
            ("control_id", self.control_id),
        ]
    }
}
