//! Opening keys of any format, system and curve, for callers that know no mathematics.

use std::sync::Arc;

use crate::{
    Format, Host, KeyHeader, KeySources, Prover, Refusal, Result, Verifier, Weakness,
    formats::{FileKind, eip4844, readers},
    key_kind::NotACircuit,
    kzg::Setup,
    limits::{MAX_KEY_JSON_BYTES, MAX_SETUP_BYTES},
};

/// The most memory for the verifying part of a `.zkey` or of an arkworks key, of which no more is read.
const VERIFYING_PART_BYTES: u64 = 6 << 20;
/// A file that is read whole is held as bytes, as text, in the parser's buffers, and as points.
const COPIES_OF_A_FILE: u64 = 4;
/// The most memory that the list of a JSON document's fields and items takes for each byte of its text.
const NODE_BYTES_PER_BYTE: u64 = 32;
/// The numbers of fields and of items have limits, and so has the memory of their lists.
const MAX_NODE_BYTES: u64 = 16 << 20;
/// The same for a KZG setup, whose lists hold only slices of its text.
const MAX_SETUP_NODE_BYTES: u64 = 2 << 20;
/// A point takes up to this many times its memory while it is written as JSON.
const EXPORTED_BYTES_PER_BYTE: u64 = 12;

/// The part of a key that verifying needs, loaded into memory.
#[derive(Clone)]
pub enum Key {
    /// A circuit's verifying key.
    Circuit(Arc<dyn Verifier>),
    /// A KZG setup.
    Setup(Arc<Setup>),
}

impl Key {
    /// An upper estimate of the memory that [`KeyHeader::read`] and [`Self::open`] take for these files.
    pub fn opening_bytes(sources: &KeySources) -> Result<u64> {
        let size = sources.key.size();
        let whole_file_bytes = COPIES_OF_A_FILE * size.min(MAX_KEY_JSON_BYTES);
        Ok(match sources.format {
            Format::Snarkjs | Format::Risc0 if FileKind::of(&*sources.key)? == FileKind::Json => {
                whole_file_bytes + (NODE_BYTES_PER_BYTE * size).min(MAX_NODE_BYTES)
            }
            Format::Snarkjs | Format::Risc0 | Format::Arkworks => VERIFYING_PART_BYTES.min(whole_file_bytes),
            Format::Gnark | Format::Sp1 | Format::Bellman => whole_file_bytes,
            Format::Eip4844 => COPIES_OF_A_FILE * size.min(MAX_SETUP_BYTES) + MAX_SETUP_NODE_BYTES,
        })
    }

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

    /// An upper estimate of the memory that [`Self::export`] takes.
    pub fn exporting_bytes(&self) -> u64 {
        EXPORTED_BYTES_PER_BYTE * self.resident_bytes()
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

/// Reads and checks all of a circuit's key that proving uses, and the header of its `.r1cs`.
pub fn open_prover(host: &Host, sources: &KeySources) -> Result<Arc<dyn Prover>> {
    let header = KeyHeader::read(sources)?;
    let info = header.require_proving()?;
    if let Some(r1cs) = &sources.r1cs {
        header.check_r1cs_header(sources.format, &**r1cs)?;
    }
    let reader = readers::find(sources.format, info.system)?;
    reader.open_prover(host, sources, info)
}
