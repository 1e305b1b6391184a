//! The files that no output may replace, so that arguments in the wrong order cost no key or witness.

use std::{path::Path, sync::Arc};

use proverd_engine::Curve;
use proverd_protocols::{
    Format, KeyHeader, KeyKind, KeySources, Source, System,
    formats::{FileKind, key_file},
};

use super::{input::peek, problems::unusable};
use crate::problem::Result;

/// Enough of a file to tell a secret key.
const SECRET_KEY_HEAD_BYTES: u64 = 4096;

/// Refuses a path that holds a key, a witness, a witness generator or an r1cs.
pub fn check_not_precious(path: &Path) -> Result<()> {
    if peek(path).is_some_and(|file| is_precious(&file)) {
        let cause = "it is a key, a witness, a .wasm or an r1cs, and will not be overwritten; remove it or name another file";
        return Err(unusable(path, cause));
    }
    Ok(())
}

fn is_precious(file: &Arc<dyn Source>) -> bool {
    match FileKind::of(&**file) {
        Ok(
            FileKind::Zkey
            | FileKind::Wtns
            | FileKind::R1cs
            | FileKind::GnarkR1cs
            | FileKind::Wasm
            | FileKind::KzgSetup,
        ) => true,
        Ok(_) => is_secret_key(file) || is_snarkjs_key(file) || is_binary_key(file),
        Err(_) => false,
    }
}

fn is_secret_key(file: &Arc<dyn Source>) -> bool {
    file.head(SECRET_KEY_HEAD_BYTES).is_ok_and(|head| key_file::is_key(&head))
}

fn is_snarkjs_key(file: &Arc<dyn Source>) -> bool {
    KeyHeader::read(&KeySources::snarkjs(file.clone(), None)).is_ok()
}

/// Such a key names neither its curve nor its system, so each is tried.
fn is_binary_key(file: &Arc<dyn Source>) -> bool {
    let mut sources = KeySources::snarkjs(file.clone(), None);
    for format in [Format::Arkworks, Format::Gnark, Format::Bellman] {
        sources.format = format;
        for curve in Curve::ALL {
            sources.curve = Some(curve);
            for system in System::ALL {
                sources.kind = Some(KeyKind::Circuit(system));
                if KeyHeader::read(&sources).is_ok() {
                    return true;
                }
            }
        }
    }
    false
}
