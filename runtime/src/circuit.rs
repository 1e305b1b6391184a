//! A circuit whose key is open, and what can be asked of it without doing any work.

use std::{fmt, sync::Arc};

use proverd_protocols::{Key, KeyHeader, KeySources, Source, Weakness, limits::MAX_INPUT_JSON_BYTES};
use proverd_scheduler::{Digest, Tenant};

use crate::{
    cache_key::CacheKey,
    cost,
    error::{Error, Result},
    reason::Reason,
    request_memory::Reservation,
    stored::StoredFile,
    witness::WitnessForm,
};

/// Something that does not stop the work, but that its owner should know.
#[derive(Clone, Copy, Debug)]
pub enum Warning {
    /// The key's setup had no contribution or can be guessed, so anyone can forge its proofs.
    NoContribution(Weakness),
}

impl Warning {
    /// The stable name of its cause.
    pub fn reason(&self) -> &'static str {
        match self {
            Self::NoContribution(_) => Reason::NoContribution.name(),
        }
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoContribution(weakness) => fmt::Display::fmt(weakness, f),
        }
    }
}

/// The header and the verifying part of a key. Its proving part is loaded only for a proof.
#[derive(Clone)]
pub struct OpenKey {
    /// The key's kind, curve and sizes.
    pub header: KeyHeader,
    /// What verifies under it.
    pub verifying: Key,
    /// Why anyone can forge its proofs, if that shows.
    pub weakness: Option<Weakness>,
    /// Stands for its memory for as long as a catalog or a call has it.
    pub(crate) _memory: Option<Arc<Reservation>>,
}

impl OpenKey {
    /// Returns what the key's owner should know about it.
    pub fn warnings(&self) -> Vec<Warning> {
        self.weakness.into_iter().map(Warning::NoContribution).collect()
    }
}

/// A circuit's `.wasm`, not yet compiled.
#[derive(Clone)]
pub struct GeneratorFile {
    pub(crate) cache_key: CacheKey,
    pub(crate) source: Arc<dyn Source>,
    /// The same file as `source`, if it is an upload.
    pub(crate) stored: Option<Arc<StoredFile>>,
}

/// A tenant's circuit or KZG setup, ready to be worked with.
#[derive(Clone)]
pub struct Circuit {
    /// The tenant that its work is charged to.
    pub tenant: Tenant,
    /// The digest of the key's file. A standalone circuit has none unless its maker sets it.
    pub key_sha256: Option<Digest>,
    /// Whether its owner wants verdicts even if anyone can forge its proofs.
    pub allows_forgeable_key: bool,
    /// The part of the key that is always in memory.
    pub key: OpenKey,
    /// The files from which the rest is read.
    pub sources: KeySources,
    /// Its witness generator, if it has one.
    pub generator: Option<GeneratorFile>,
    /// The key of `sources`, if it is an upload.
    pub(crate) stored_key: Option<Arc<StoredFile>>,
    /// The r1cs of `sources`, if it is an upload.
    pub(crate) stored_r1cs: Option<Arc<StoredFile>>,
    pub(crate) cache_key: CacheKey,
}

impl Circuit {
    /// Makes the default tenant's circuit from files that no catalog knows, such as those of a command.
    ///
    /// All standalone circuits have one identity in memory, so a runtime must be used with only one.
    pub fn standalone(key: OpenKey, sources: KeySources, generator: Option<Arc<dyn Source>>) -> Self {
        Self {
            tenant: Tenant::named(Tenant::DEFAULT),
            key_sha256: None,
            allows_forgeable_key: false,
            key,
            sources,
            generator: generator.map(|source| GeneratorFile {
                cache_key: CacheKey::of_only_generator(),
                source,
                stored: None,
            }),
            stored_key: None,
            stored_r1cs: None,
            cache_key: CacheKey::of_only_key(),
        }
    }

    /// Returns its witness generator, or refuses inputs because it has none.
    pub fn require_generator(&self) -> Result<&GeneratorFile> {
        self.generator.as_ref().ok_or_else(|| {
            let message = "the witness is JSON, but the circuit has no witness generator; give its .wasm \
                           with --wasm, or send a .wtns file";
            Error::new(Reason::WrongFileKind, message).in_field("witness")
        })
    }

    /// Refuses a witness of a form or a size that the circuit cannot take.
    pub fn check_witness_size(&self, form: WitnessForm, bytes: u64) -> Result<()> {
        match form {
            WitnessForm::Wtns => {
                let key = self.key.header.require_proving()?;
                if bytes > key.max_witness_bytes() {
                    let message = format!(
                        "the witness file is too large for this circuit, which needs {} values",
                        key.wires
                    );
                    return Err(Error::new(Reason::WitnessLengthMismatch, message).in_field("witness"));
                }
            }
            WitnessForm::Inputs => {
                self.require_generator()?;
                if bytes > MAX_INPUT_JSON_BYTES {
                    let message = format!("the input JSON is over the limit of {MAX_INPUT_JSON_BYTES} bytes");
                    return Err(Error::new(Reason::LimitExceeded, message).in_field("witness"));
                }
            }
        }
        Ok(())
    }

    /// Returns the modelled time of one proof from a witness of this form, in microseconds.
    pub fn proof_cost(&self, form: WitnessForm) -> Result<u64> {
        let generating = match form {
            WitnessForm::Wtns => 0,
            WitnessForm::Inputs => cost::of_generating(self.key.header.require_proving()?),
        };
        Ok(generating + cost::of_proof(&self.key.header))
    }
}
