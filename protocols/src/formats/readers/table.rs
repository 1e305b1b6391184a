//! The table from a format and a proof system to the reader of their files.

use super::{
    arkworks_groth16::ArkworksGroth16,
    files::{gnark_key, json_key},
    gnark_groth16::GnarkGroth16,
    gnark_plonk::GnarkPlonk,
    reader::Reader,
    snarkjs_groth16::SnarkjsGroth16,
    snarkjs_plonk::SnarkjsPlonk,
};
use crate::{
    Format, KeyInfo, KeyKind, KeySources, Refusal, Result, Source, System,
    error::refuse,
    formats::{gnark, kind::FileKind, snarkjs, zkey},
    gnark_hashes::HashChoices,
    key_kind::NotACircuit,
};

static READERS: &[(Format, System, &dyn Reader)] = &[
    (Format::Snarkjs, System::Groth16, &SnarkjsGroth16),
    (Format::Snarkjs, System::Plonk, &SnarkjsPlonk),
    (Format::Gnark, System::Groth16, &GnarkGroth16),
    (Format::Gnark, System::Plonk, &GnarkPlonk),
    (Format::Arkworks, System::Groth16, &ArkworksGroth16),
];

/// The reader of this system's files in this format.
pub(crate) fn find(format: Format, system: System) -> Result<&'static dyn Reader, Refusal> {
    for &(row_format, row_system, reader) in READERS {
        if row_format == format && row_system == system {
            return Ok(reader);
        }
    }
    refuse!(ProtocolMismatch, "key", "the protocol {} is not read in this format", system.name())
}

/// Reads the header of a circuit's key, and checks the file's layout. It follows the system that the file
/// shows, and not the one that was given, so that a key of another system can be named for what it is.
pub(crate) fn key_info(sources: &KeySources) -> Result<KeyInfo> {
    let system = system_of_key(sources)?;
    find(sources.format, system)?.key_info(sources)
}

/// The hashes that the owner of such a key may name.
pub(crate) fn hash_choices(format: Format, kind: KeyKind) -> HashChoices {
    let reader = kind.system().and_then(|system| find(format, system));
    reader.map_or(HashChoices::NONE, |reader| reader.hash_choices())
}

/// The system that a key file names or shows.
fn system_of_key(sources: &KeySources) -> Result<System> {
    match sources.format {
        Format::Snarkjs => system_of_snarkjs_key(&*sources.key),
        Format::Gnark => {
            // A missing curve is refused before any fault of the file.
            sources.given_curve()?;
            let file = gnark_key(&*sources.key)?;
            Ok(gnark::system_of_key(&file))
        }
        Format::Arkworks => Ok(System::IF_UNNAMED),
        Format::Eip4844 => Err(Refusal::from(NotACircuit).into()),
    }
}

fn system_of_snarkjs_key(key: &dyn Source) -> Result<System> {
    match FileKind::of(key)? {
        FileKind::Zkey => zkey::system_of_key(key),
        FileKind::Json => Ok(snarkjs::system_of_key(&json_key(key)?)?),
        FileKind::KzgSetup => refuse!(
            WrongFileKind,
            "key",
            "the key file is a KZG setup, so its format must be given as KEY_FORMAT_EIP4844_SETUP"
        ),
        other => {
            let wanted =
                "a .zkey or a verification_key.json, unless its format is given as gnark or arkworks";
            Err(other.instead_of("key", wanted).into())
        }
    }
}
