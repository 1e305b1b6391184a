//! A key or a KZG setup, and the files that come with it.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use clap::Args;
use proverd_proto::v1;
use proverd_protocols::{
    Format, KeyHeader, KeyKind, KeySources, Source,
    formats::{FileKind, gnark, text},
    limits::MAX_KEY_JSON_BYTES,
};

use super::{
    input::{open, peek_kind},
    other_format::advise_on_format,
};
use crate::{cli::options::Options, convert, problem::Result};

/// An argument with one of these extensions is a file, even if it does not exist.
const KEY_EXTENSIONS: [&str; 3] = ["zkey", "json", "txt"];

/// The files that may come with a proving key's.
#[derive(Args, Default)]
pub struct Companions {
    /// circom's witness generator, so that proofs can be made from an input.json
    #[arg(long, value_name = "FILE")]
    pub wasm: Option<PathBuf>,
    /// The circuit's .r1cs, so that a bad witness is refused with the constraint that it breaks
    #[arg(long, value_name = "FILE")]
    pub r1cs: Option<PathBuf>,
}

/// The open files of a circuit or a KZG setup, and what the flags say of them.
pub struct CircuitSources {
    pub key: KeySources,
    pub header: KeyHeader,
    /// circom's witness generator.
    pub generator: Option<Arc<dyn Source>>,
    pub allows_forgeable_key: bool,
}

impl CircuitSources {
    /// Opens a key or a KZG setup. One with a bad header is refused before any of it is sent anywhere.
    pub fn open(options: &Options, path: &Path, companions: &Companions) -> Result<Self> {
        let with_advice = |problem| advise_on_format(options, path, problem);
        let mut key = open_key(options, path).map_err(with_advice)?;
        key.r1cs = companions.r1cs.as_deref().map(open).transpose()?;
        let generator = companions.wasm.as_deref().map(open).transpose()?;

        let header = KeyHeader::read(&key).map_err(|error| with_advice(error.into()))?;
        if let Some(r1cs) = &key.r1cs {
            header.check_r1cs_header(key.format, &**r1cs)?;
        }
        if let Some(generator) = &generator {
            header.require_proving()?;
            proverd_circom::check_file(&**generator)?;
        }
        key.kind = Some(header.kind());
        Ok(Self { key, header, generator, allows_forgeable_key: options.allow_forgeable_key })
    }

    /// Opens a KZG setup. One with a bad layout is refused before any of it is sent anywhere.
    pub fn open_setup(options: &Options, path: &Path) -> Result<Self> {
        let key = KeySources { format: Format::Eip4844, ..KeySources::snarkjs(open(path)?, None) };
        let header = KeyHeader::read(&key)?;
        Ok(Self { key, header, generator: None, allows_forgeable_key: options.allow_forgeable_key })
    }

    /// How the files are to be read, as the API says it. Their digests are left empty.
    pub fn describe(&self) -> v1::CircuitFiles {
        let key = &self.key;
        v1::CircuitFiles {
            format: convert::format(key.format).into(),
            system: key.kind.map_or(v1::ProofSystem::Unspecified, convert::system).into(),
            curve: key.curve.map_or(v1::Curve::Unspecified, convert::curve).into(),
            allow_forgeable_key: self.allows_forgeable_key,
            commitment_hash: convert::commitment_hash(key.hashes.commitment).into(),
            transcript_hash: convert::transcript_hash(key.hashes.transcript).into(),
            ..convert::trusted_values(key.trusted)
        }
    }
}

/// Opens the key alone, and settles its format and curve.
fn open_key(options: &Options, path: &Path) -> Result<KeySources> {
    let mut key = open(path)?;
    let is_setup = FileKind::of(&*key).is_ok_and(|kind| kind == FileKind::KzgSetup);
    let format = if is_setup { Format::Eip4844 } else { options.key_format() };
    let curve = if format.describes_its_keys() { options.curve } else { Some(options.required_curve()?) };
    let mut system = options.system;
    if format.is_binary() && key.size() <= MAX_KEY_JSON_BYTES {
        let file = key.head(MAX_KEY_JSON_BYTES).map_err(proverd_protocols::Error::from)?;
        let bytes = text::unhexed(file, "key")?;
        // The API never guesses a key's system, so the command line tells it from the bytes.
        if format == Format::Gnark && system.is_none() {
            system = Some(gnark::system_of_key(&bytes));
        }
        key = Arc::new(bytes);
    }
    let kind = system.map(KeyKind::Circuit);
    Ok(KeySources {
        key,
        r1cs: None,
        format,
        curve,
        kind,
        hashes: options.hashes(),
        trusted: options.trusted_values(),
    })
}

/// The argument as the name of a registered circuit, unless it stands for a key file.
pub fn circuit_name<'a>(options: &Options, argument: &'a Path) -> Option<&'a str> {
    if is_key_file(options, argument) {
        return None;
    }
    // A bad digest after a name is left for the daemon to refuse as such.
    let starts_with_name = |text: &&str| {
        let name = text.split_once('@').map_or(*text, |(name, _)| name);
        proverd_runtime::parse_circuit_name(name).is_ok()
    };
    argument.to_str().filter(starts_with_name)
}

/// A file that is no key, such as the witness generator that circom names after its circuit, does not hide
/// a name.
fn is_key_file(options: &Options, argument: &Path) -> bool {
    let extension = argument.extension();
    if extension.is_some_and(|extension| KEY_EXTENSIONS.iter().any(|known| extension == *known)) {
        return true;
    }
    if options.key_format().is_binary() && argument.is_file() {
        return true;
    }
    match peek_kind(argument) {
        Some(FileKind::Zkey | FileKind::Json | FileKind::KzgSetup) => true,
        Some(_) => extension.is_some() || argument.as_os_str().as_encoded_bytes().contains(&b'@'),
        None => false,
    }
}
