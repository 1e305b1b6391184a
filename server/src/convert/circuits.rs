//! Circuits: their files, and what is said about their keys.

use proverd_proto::v1::{self, circuit_ref::Reference};
use proverd_protocols::{CommitmentHash, Format, KeyKind, NamedHashes, System, TranscriptHash};
use proverd_remote::names::curve;
use proverd_runtime::{
    CacheKey, Circuit, CircuitFiles, CircuitRef, Error, GeneratorArithmetic, Result, parse_digest,
    parse_name_and_key,
};
use proverd_scheduler::{CircuitName, TenantName};

use super::{
    fields::{given_curve, known},
    receipts::{given_trusted_values, trusted_values},
};

/// Writes a key's format.
pub fn format(format: Format) -> v1::KeyFormat {
    match format {
        Format::Snarkjs => v1::KeyFormat::Snarkjs,
        Format::Gnark => v1::KeyFormat::Gnark,
        Format::Arkworks => v1::KeyFormat::Arkworks,
        Format::Bellman => v1::KeyFormat::Bellman,
        Format::Sp1 => v1::KeyFormat::Sp1,
        Format::Risc0 => v1::KeyFormat::Risc0,
        Format::Eip4844 => v1::KeyFormat::Eip4844Setup,
    }
}

/// Reads a `format` field. A key is snarkjs's unless it says otherwise.
pub fn given_format(number: i32) -> Result<Format> {
    Ok(named_format(number)?.unwrap_or(Format::Snarkjs))
}

fn named_format(number: i32) -> Result<Option<Format>> {
    Ok(match known("format", number)? {
        v1::KeyFormat::Unspecified => None,
        v1::KeyFormat::Snarkjs => Some(Format::Snarkjs),
        v1::KeyFormat::Gnark => Some(Format::Gnark),
        v1::KeyFormat::Arkworks => Some(Format::Arkworks),
        v1::KeyFormat::Bellman => Some(Format::Bellman),
        v1::KeyFormat::Sp1 => Some(Format::Sp1),
        v1::KeyFormat::Risc0 => Some(Format::Risc0),
        v1::KeyFormat::Eip4844Setup => Some(Format::Eip4844),
    })
}

/// Writes a key's proof system. The API counts a KZG setup as one.
pub fn system(kind: KeyKind) -> v1::ProofSystem {
    match kind {
        KeyKind::Circuit(System::Groth16) => v1::ProofSystem::Groth16,
        KeyKind::Circuit(System::Plonk) => v1::ProofSystem::Plonk,
        KeyKind::Circuit(System::Fflonk) => v1::ProofSystem::Fflonk,
        KeyKind::Setup => v1::ProofSystem::Kzg,
    }
}

/// Reads a `system` field, which may be left out.
pub fn given_system(number: i32) -> Result<Option<KeyKind>> {
    Ok(match known("system", number)? {
        v1::ProofSystem::Unspecified => None,
        v1::ProofSystem::Groth16 => Some(KeyKind::Circuit(System::Groth16)),
        v1::ProofSystem::Plonk => Some(KeyKind::Circuit(System::Plonk)),
        v1::ProofSystem::Fflonk => Some(KeyKind::Circuit(System::Fflonk)),
        v1::ProofSystem::Kzg => Some(KeyKind::Setup),
    })
}

/// Writes the hash of gnark's commitments, if one is named.
pub fn commitment_hash(hash: Option<CommitmentHash>) -> v1::CommitmentHash {
    match hash {
        None => v1::CommitmentHash::Unspecified,
        Some(CommitmentHash::Rfc9380) => v1::CommitmentHash::Rfc9380,
        Some(CommitmentHash::Keccak256) => v1::CommitmentHash::Keccak256,
        Some(CommitmentHash::Sha256) => v1::CommitmentHash::Sha256,
    }
}

/// Writes the hash of gnark's PLONK transcript, if one is named.
pub fn transcript_hash(hash: Option<TranscriptHash>) -> v1::TranscriptHash {
    match hash {
        None => v1::TranscriptHash::Unspecified,
        Some(TranscriptHash::Sha256) => v1::TranscriptHash::Sha256,
        Some(TranscriptHash::Keccak256) => v1::TranscriptHash::Keccak256,
    }
}

/// Reads a `commitment_hash` field, which may be left out.
pub(super) fn given_commitment_hash(number: i32) -> Result<Option<CommitmentHash>> {
    Ok(match known("commitment_hash", number)? {
        v1::CommitmentHash::Unspecified => None,
        v1::CommitmentHash::Rfc9380 => Some(CommitmentHash::Rfc9380),
        v1::CommitmentHash::Keccak256 => Some(CommitmentHash::Keccak256),
        v1::CommitmentHash::Sha256 => Some(CommitmentHash::Sha256),
    })
}

/// Reads the hashes that a circuit's files name for gnark's proofs.
pub fn given_hashes(files: &v1::CircuitFiles) -> Result<NamedHashes> {
    let commitment = given_commitment_hash(files.commitment_hash)?;
    let transcript = match known("transcript_hash", files.transcript_hash)? {
        v1::TranscriptHash::Unspecified => None,
        v1::TranscriptHash::Sha256 => Some(TranscriptHash::Sha256),
        v1::TranscriptHash::Keccak256 => Some(TranscriptHash::Keccak256),
    };
    Ok(NamedHashes { commitment, transcript })
}

/// Writes a circuit's files. It gives back what [`given_files`] was given.
pub fn circuit_files(files: &CircuitFiles) -> v1::CircuitFiles {
    v1::CircuitFiles {
        key_sha256: files.key_sha256.to_string(),
        r1cs_sha256: files.r1cs_sha256.as_deref().unwrap_or_default().into(),
        witness_generator_sha256: files.generator_sha256.as_deref().unwrap_or_default().into(),
        format: files.format.map(format).unwrap_or_default().into(),
        system: files.kind.map(system).unwrap_or_default().into(),
        curve: files.curve.map(curve).unwrap_or_default().into(),
        allow_forgeable_key: files.allows_forgeable_key,
        commitment_hash: commitment_hash(files.hashes.commitment).into(),
        transcript_hash: transcript_hash(files.hashes.transcript).into(),
        ..trusted_values(files.trusted)
    }
}

/// Reads a circuit's files.
pub fn given_files(files: v1::CircuitFiles) -> Result<CircuitFiles> {
    let if_given = |field, text: &str| (!text.is_empty()).then(|| parse_digest(field, text)).transpose();
    Ok(CircuitFiles {
        format: named_format(files.format)?,
        kind: given_system(files.system)?,
        hashes: given_hashes(&files)?,
        trusted: given_trusted_values(&files)?,
        curve: given_curve(files.curve)?,
        allows_forgeable_key: files.allow_forgeable_key,
        key_sha256: parse_digest("key_sha256", &files.key_sha256)?,
        r1cs_sha256: if_given("r1cs_sha256", &files.r1cs_sha256)?,
        generator_sha256: if_given("witness_generator_sha256", &files.witness_generator_sha256)?,
    })
}

/// Reads a request's required `circuit` field.
pub fn given_circuit(circuit: Option<v1::CircuitRef>) -> Result<CircuitRef> {
    match circuit.and_then(|circuit| circuit.reference) {
        None => Err(Error::missing("circuit")),
        Some(Reference::Name(text)) => Ok(match parse_name_and_key(&text)? {
            (name, None) => CircuitRef::Name(name),
            (name, Some(key_sha256)) => CircuitRef::NameAndKey(name, key_sha256),
        }),
        Some(Reference::Files(files)) => Ok(CircuitRef::Files(given_files(files)?)),
    }
}

/// Returns the name in a `circuit` field, if it has one that a circuit could have.
pub fn circuit_name(circuit: Option<&v1::CircuitRef>) -> Option<CircuitName> {
    let Reference::Name(text) = circuit?.reference.as_ref()? else { return None };
    let (name, _) = parse_name_and_key(text).ok()?;
    Some(name)
}

/// Returns the identity under which the key of a tenant's stored circuit or job is kept in memory.
pub fn cache_key(tenant: &TenantName, files: v1::CircuitFiles) -> Result<CacheKey> {
    Ok(CacheKey::of_key(tenant, &given_files(files)?))
}

/// Writes the digest of a circuit's key. It is empty if the circuit has none.
pub(super) fn key_sha256(circuit: &Circuit) -> String {
    circuit.key_sha256.clone().map(String::from).unwrap_or_default()
}

/// Writes the warnings about a circuit's key.
pub fn warnings(circuit: &Circuit) -> Vec<v1::Warning> {
    let warnings = circuit.key.warnings().into_iter();
    warnings
        .map(|warning| v1::Warning { reason: warning.reason().into(), message: warning.to_string() })
        .collect()
}

/// Writes whose arithmetic a circuit's witness generator runs on, if it has one.
pub fn generator_runtime(arithmetic: Option<GeneratorArithmetic>) -> v1::GeneratorRuntime {
    match arithmetic {
        None => v1::GeneratorRuntime::Unspecified,
        Some(GeneratorArithmetic::Native) => v1::GeneratorRuntime::Native,
        Some(GeneratorArithmetic::Module) => v1::GeneratorRuntime::Module,
    }
}
