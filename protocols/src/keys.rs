//! Opening keys of any format, system and curve, for callers that know no mathematics.

use std::sync::Arc;

use crate::{
    Host, KeyHeader, KeySources, Prover, Refusal, Result, Verifier, Weakness,
    formats::{eip4844, readers},
    key_kind::NotACircuit,
    kzg::Setup,
};

/// The part of a key that verifying needs, loaded into memory.
#[derive(Clone)]
pub enum Key {
    /// A circuit's verifying key.
    Circuit(Arc<dyn Verifier>),
    /// A KZG setup.
    Setup(Arc<Setup>),
}

impl Key {
    /// Reads a verifying key, that part of a proving key, or a setup. `header` must be that of `sources`.
    pub fn open(host: &Host, sources: &KeySources, header: &KeyHeader) -> Result<Self> {
        match header {
            KeyHeader::Circuit(info) => {
                let reader = readers::find(sources.format, info.system)?;
                Ok(Self::Circuit(reader.open_verifier(host, sources, info)?))
            }
            KeyHeader::Setup(_) => {
                let setup = Setup::new(eip4844::read(&*sources.key)?)?;
                Ok(Self::Setup(Arc::new(setup)))
            }
        }
    }

    /// The verifier of a circuit's proofs. Refuses a setup.
    pub fn verifier(&self) -> Result<&Arc<dyn Verifier>, Refusal> {
        match self {
            Self::Circuit(verifier) => Ok(verifier),
            Self::Setup(_) => Err(NotACircuit.into()),
        }
    }

    /// Why anyone can forge this key's proofs, if that shows. Finding out takes some milliseconds.
    pub fn weakness(&self) -> Option<Weakness> {
        match self {
            Self::Circuit(verifier) => verifier.weakness(),
            Self::Setup(setup) => setup.weakness(),
        }
    }

    /// An upper estimate of the key's memory, with what the CPU attaches to it.
    pub fn resident_bytes(&self) -> u64 {
        match self {
            Self::Circuit(verifier) => verifier.resident_bytes(),
            Self::Setup(setup) => setup.resident_bytes(),
        }
    }

    /// The verifying key, or the setup, as a file in its own format.
    pub fn export(&self) -> Vec<u8> {
        match self {
            Self::Circuit(verifier) => verifier.export(),
            Self::Setup(setup) => eip4844::to_text(setup.compressed()).into_bytes(),
        }
    }
}

/// Reads a circuit's verifying key, or that part of its proving key.
pub fn open_verifier(host: &Host, sources: &KeySources) -> Result<Arc<dyn Verifier>> {
    let header = KeyHeader::read(sources)?;
    let key = Key::open(host, sources, &header)?;
    Ok(key.verifier()?.clone())
}

/// Reads and checks all of a circuit's key that proving uses.
pub fn open_prover(host: &Host, sources: &KeySources) -> Result<Arc<dyn Prover>> {
    let header = KeyHeader::read(sources)?;
    let info = header.require_proving()?;
    let reader = readers::find(sources.format, info.system)?;
    reader.open_prover(host, sources, info)
}
