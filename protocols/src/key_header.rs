//! Reading the header of any key, and checking it against what its owner said.

use proverd_algebra::Curve;

use crate::{
    Format, KeyInfo, KeyKind, KeySources, Refusal, Result, Source, System, Zkvm,
    error::refuse,
    formats::{eip4844, readers, wtns},
    key_info::only_verifies,
    key_kind::NotACircuit,
    kzg::SetupInfo,
    system::protocol_mismatch,
};

/// What is known of a key before it is loaded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum KeyHeader {
    /// The header of a circuit's proving or verifying key.
    Circuit(KeyInfo),
    /// The size of a KZG setup.
    Setup(SetupInfo),
}

impl KeyHeader {
    /// Reads the header, checks the file's layout, and refuses a key that is not what `sources` says.
    pub fn read(sources: &KeySources) -> Result<Self> {
        let header = if sources.format == Format::Eip4844 {
            Self::Setup(SetupInfo::of(&eip4844::read(&*sources.key)?))
        } else {
            Self::Circuit(readers::key_info(sources)?)
        };
        sources.check(&header)?;
        Ok(header)
    }

    /// What the key is for.
    pub fn kind(&self) -> KeyKind {
        match self {
            Self::Circuit(info) => KeyKind::Circuit(info.system),
            Self::Setup(_) => KeyKind::Setup,
        }
    }

    /// The curve of the key's points.
    pub fn curve(&self) -> Curve {
        match self {
            Self::Circuit(info) => info.curve,
            Self::Setup(_) => SetupInfo::CURVE,
        }
    }

    /// The header of a circuit's key. Refuses a setup.
    pub fn circuit(&self) -> Result<&KeyInfo, Refusal> {
        match self {
            Self::Circuit(info) => Ok(info),
            Self::Setup(_) => Err(NotACircuit.into()),
        }
    }

    /// Whether this is a circuit's proving key.
    pub fn can_prove(&self) -> bool {
        matches!(self, Self::Circuit(info) if info.can_prove())
    }

    /// The header of a circuit's proving key. Refuses a setup, and a key that only verifies.
    pub fn require_proving(&self) -> Result<&KeyInfo> {
        let info = self.circuit()?;
        if !info.can_prove() {
            return Err(only_verifies().into());
        }
        Ok(info)
    }

    /// Refuses a witness whose header does not suit this key, without reading its values.
    pub fn check_witness_header(&self, witness: &dyn Source) -> Result<()> {
        let info = self.require_proving()?;
        wtns::values_section(witness, info)?;
        Ok(())
    }

    /// Refuses an `.r1cs` whose header does not suit this key, without reading its constraints.
    pub fn check_r1cs_header(&self, format: Format, r1cs: &dyn Source) -> Result<()> {
        let info = self.require_proving()?;
        readers::find(format, info.system)?.check_r1cs_header(info, r1cs)
    }

    /// An upper estimate of the memory that the key holds once it is loaded for proving.
    pub fn resident_bytes(&self) -> u64 {
        match self {
            Self::Circuit(info) => info.resident_bytes(),
            Self::Setup(info) => info.resident_bytes(),
        }
    }

    /// An upper estimate of the memory that loading the key, or one proof, takes beside the key itself.
    pub fn working_bytes(&self, cores: usize) -> u64 {
        match self {
            Self::Circuit(info) => info.working_bytes(cores),
            Self::Setup(info) => info.working_bytes(cores),
        }
    }

    /// A number that is roughly in proportion to the time of one proof, among keys on the same curve.
    pub fn work_size(&self) -> u64 {
        match self {
            Self::Circuit(info) => info.work_size(),
            Self::Setup(info) => info.domain_size.into(),
        }
    }
}

impl KeySources {
    /// Refuses a key that is not on the curve or of the kind that was given, or has no use for a named hash or
    /// a trusted value.
    pub fn check(&self, found: &KeyHeader) -> Result<(), Refusal> {
        let curve = found.curve();
        if self.curve.is_some_and(|given| given != curve) {
            refuse!(CurveMismatch, "curve", "the key is for the curve {curve}, not the one given");
        }

        let kind = found.kind();
        if let Some(expected) = self.expected_kind()
            && expected != kind
        {
            return Err(protocol_mismatch("key", kind.name(), expected.name()));
        }

        let choices = readers::hash_choices(self.format, kind);
        if self.hashes.commitment.is_some() && !choices.commitments {
            refuse!(ProtocolMismatch, "commitment_hash", "--hash is only for gnark's keys");
        }
        if self.hashes.transcript.is_some() && !choices.transcript {
            refuse!(ProtocolMismatch, "transcript_hash", "--transcript is only for gnark's PLONK keys");
        }
        self.check_trusted_values()
    }

    /// A value that the key has no use for must not seem to restrict what it verifies.
    fn check_trusted_values(&self) -> Result<(), Refusal> {
        let allowed: &[&str] = match self.format.zkvm() {
            Some(Zkvm::Sp1) => &["program", "vk_root"],
            Some(Zkvm::Risc0) => &["program", "control_root", "control_id"],
            None => &[],
        };
        for (field, value) in self.trusted.by_field() {
            if value.is_some() && !allowed.contains(&field) {
                refuse!(
                    ProtocolMismatch,
                    field,
                    "--{} is not for this format; --format sp1 takes --program and --vk-root, and --format risc0 \
                     takes --program, --control-root and --control-id",
                    field.replace('_', "-")
                );
            }
        }
        Ok(())
    }

    /// The kind that the key must be of, or `None` if it may be any that it names.
    fn expected_kind(&self) -> Option<KeyKind> {
        if self.kind.is_none() && !self.format.describes_its_keys() {
            return Some(KeyKind::Circuit(System::IF_UNNAMED));
        }
        self.kind
    }
}
