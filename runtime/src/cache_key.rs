//! The identities under which keys and compiled generators are kept in memory.

use proverd_protocols::Format;
use proverd_scheduler::{Digest, KeyDemand, KeyName, TenantName};

use crate::circuit_files::CircuitFiles;

/// The identity of something that is kept in memory. Two are equal only if they may share one copy.
///
/// Tenants never share one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CacheKey(KeyName);

impl CacheKey {
    /// Identifies a tenant's key by all that decides what it is once it has been read.
    pub fn of_key(tenant: &TenantName, files: &CircuitFiles) -> Self {
        let CircuitFiles { key_sha256, r1cs_sha256, curve, hashes, trusted, .. } = files;
        let name = match files.format() {
            // These files describe themselves, so nothing else changes how they are read.
            Format::Snarkjs => format!("{key_sha256}/{tenant}"),
            Format::Eip4844 => format!("{key_sha256}/setup/{tenant}"),
            format @ (Format::Bellman | Format::Sp1 | Format::Risc0) => {
                format!("{key_sha256}/{format:?}/{trusted:?}/{tenant}")
            }
            format @ (Format::Gnark | Format::Arkworks) => {
                let r1cs_sha256 = r1cs_sha256.as_deref().unwrap_or_default();
                let commitment = hashes.commitment;
                let transcript = hashes.transcript;
                format!(
                    "{key_sha256}/{format:?}/{curve:?}/{commitment:?}/{transcript:?}/{r1cs_sha256}/{tenant}"
                )
            }
        };
        Self(name.into())
    }

    /// Identifies a tenant's compiled witness generator by the digest of its `.wasm`.
    pub(crate) fn of_generator(tenant: &TenantName, wasm_sha256: &Digest) -> Self {
        Self(format!("generator/{wasm_sha256}/{tenant}").into())
    }

    /// Identifies the tables with which this setup proves cells.
    pub(crate) fn of_cell_tables(&self) -> Self {
        Self(format!("cells/{}", self.0).into())
    }

    /// Identifies the key of a runtime that has only one circuit.
    pub(crate) fn of_only_key() -> Self {
        Self("key".into())
    }

    /// Identifies the witness generator of a runtime that has only one circuit.
    pub(crate) fn of_only_generator() -> Self {
        Self("generator".into())
    }

    /// Returns the name by which admission knows it.
    pub(crate) fn name(&self) -> &KeyName {
        &self.0
    }

    /// Asks admission to keep it resident, in this much memory.
    pub(crate) fn demand(&self, bytes: u64) -> KeyDemand {
        KeyDemand { name: self.0.clone(), bytes }
    }
}
