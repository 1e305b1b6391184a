//! The table from a format and a proof system to the reader of their files.

use super::{
    arkworks_groth16::ArkworksGroth16, bellman_groth16::BellmanGroth16, files::json_key,
    gnark_groth16::GnarkGroth16, gnark_plonk::GnarkPlonk, reader::Reader, risc0::Risc0,
    snarkjs_fflonk::SnarkjsFflonk, snarkjs_groth16::SnarkjsGroth16, snarkjs_plonk::SnarkjsPlonk, sp1::Sp1,
};
use crate::{
    Format, KeyInfo, KeyKind, KeySources, Refusal, Result, Source, System,
    error::{refusal, refuse},
    formats::{
        gnark,
        kind::{FileKind, HEAD_BYTES},
        snarkjs::Document,
        zkey,
    },
    gnark_hashes::HashChoices,
    key_kind::NotACircuit,
};

static READERS: &[(Format, System, &dyn Reader)] = &[
    (Format::Snarkjs, System::Groth16, &SnarkjsGroth16),
    (Format::Snarkjs, System::Plonk, &SnarkjsPlonk),
    (Format::Snarkjs, System::Fflonk, &SnarkjsFflonk),
    (Format::Gnark, System::Groth16, &GnarkGroth16),
    (Format::Gnark, System::Plonk, &GnarkPlonk),
    (Format::Arkworks, System::Groth16, &ArkworksGroth16),
    (Format::Bellman, System::Groth16, &BellmanGroth16),
    (Format::Sp1, System::Groth16, &Sp1(&GnarkGroth16)),
    (Format::Sp1, System::Plonk, &Sp1(&GnarkPlonk)),
    (Format::Risc0, System::Groth16, &Risc0),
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

/// Reads the header of a circuit's key, and checks the file's layout. A system that the file shows counts
/// before the one that was given, so that a key of another system can be named for what it is.
pub(crate) fn key_info(sources: &KeySources) -> Result<KeyInfo> {
    let key = &*sources.key;
    let system = match sources.format {
        Format::Snarkjs => match FileKind::of(key)? {
            FileKind::Zkey => zkey::system_of_key(key)?,
            FileKind::Json => return json_key_info(key),
            other => return Err(not_a_snarkjs_key(other).into()),
        },
        Format::Gnark => {
            // A missing curve is refused before any fault of the file.
            sources.given_curve()?;
            gnark_system(key)?
        }
        Format::Sp1 => gnark_system(key)?,
        Format::Arkworks | Format::Bellman | Format::Risc0 => given_system(sources),
        Format::Eip4844 => return Err(Refusal::from(NotACircuit).into()),
    };
    find(sources.format, system)?.key_info(sources)
}

/// The hashes that the owner of such a key may name.
pub(crate) fn hash_choices(format: Format, kind: KeyKind) -> HashChoices {
    let reader = kind.system().and_then(|system| find(format, system));
    reader.map_or(HashChoices::NONE, |reader| reader.hash_choices())
}

/// Parses a `verification_key.json`, and has the reader of its system read the header.
fn json_key_info(key: &dyn Source) -> Result<KeyInfo> {
    let text = json_key(key)?;
    let document = Document::key(&text)?;
    let reader = find(Format::Snarkjs, document.system()?)?;
    Ok(reader.json_key_info(document)?)
}

/// The system that the start of a key of gnark's shows. Refuses a proving key that is by itself.
fn gnark_system(key: &dyn Source) -> Result<System> {
    let head = key.head(HEAD_BYTES as u64)?;
    if gnark::starts_as_proving_key(&head) {
        refuse!(
            WrongFileKind,
            "key",
            "the key file is a proving key of gnark's, which lacks what verifying needs; give its verifying key, or to \
             prove, one file with that and then the proving key"
        );
    }
    Ok(gnark::system_of_key(&head))
}

/// The system to read a key as when its file shows none: the one that was given, if the format has it.
fn given_system(sources: &KeySources) -> System {
    match sources.kind {
        Some(KeyKind::Circuit(system)) if find(sources.format, system).is_ok() => system,
        _ => System::IF_UNNAMED,
    }
}

/// The refusal of a file of this kind, where a key of snarkjs's is needed.
fn not_a_snarkjs_key(kind: FileKind) -> Refusal {
    if kind == FileKind::KzgSetup {
        return refusal!(
            WrongFileKind,
            "key",
            "the key file is a KZG setup, so its format must be given as KEY_FORMAT_EIP4844_SETUP"
        );
    }
    let wanted =
        "a .zkey or a verification_key.json, unless its format is given as gnark, arkworks, bellman or sp1";
    kind.instead_of("key", wanted)
}
