//! The user's files. An output appears whole or not at all.

use std::{
    fs::{self, File, Permissions},
    io::{Read, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use proverd_engine::Curve;
use proverd_proto::v1::{self, ErrorReason};
use proverd_protocols::{
    FileSource, Format, KeyInfo, KeySources, ProofJson, Source, System,
    formats::{FileKind, gnark, key_file, text, wtns},
    limits::{
        MAX_INPUT_JSON_BYTES, MAX_KEY_JSON_BYTES, MAX_PROOF_JSON_BYTES, MAX_PUBLIC_JSON_BYTES,
        MAX_SETUP_BYTES,
    },
};
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use super::args::{Companions, Options};
use crate::{
    convert,
    problem::{Problem, Result},
    stdio,
    workshop::Form,
};

const MAX_PIPE_BYTES: u64 = 4 << 30;
pub const MAX_CALLDATA_BYTES: u64 = MAX_PUBLIC_JSON_BYTES;

pub fn unusable(path: &Path, problem: impl std::fmt::Display) -> Problem {
    Problem::bad_request("file", format!("{}: {problem}", path.display()))
}

pub fn json_needs_stdout() -> Problem {
    Problem::bad_request("json", "--json needs the standard output; name a file")
}

pub fn open(path: &Path) -> Result<Arc<dyn Source>> {
    let source = stdio::open(path).and_then(|file| FileSource::new(file, MAX_PIPE_BYTES));
    Ok(Arc::new(source.map_err(|error| unusable(path, error))?))
}

/// A plain file, for a look that uses nothing up.
fn peek(path: &Path) -> Option<Arc<dyn Source>> {
    let is_plain = !stdio::is_dash(path) && path.is_file();
    Some(Arc::new(is_plain.then(|| FileSource::open(path, 0))?.ok()?))
}

pub struct CircuitFiles {
    pub sources: KeySources,
    pub generator: Option<Arc<dyn Source>>,
    pub allows_forgeable_key: bool,
}

/// Refuses a key with a bad header before any of it is sent anywhere.
pub fn open_circuit(options: &Options, key: &Path, companions: &Companions) -> Result<CircuitFiles> {
    let (mut format, mut key, mut system) = (options.format(), open(key)?, options.system());
    if FileKind::of(&*key).is_ok_and(|kind| kind == FileKind::KzgSetup) {
        format = Format::Eip4844;
    }
    let is_binary = matches!(format, Format::Gnark | Format::Arkworks);
    let curve = if is_binary { Some(options.required_curve()?) } else { options.curve };
    if is_binary && key.size() <= MAX_KEY_JSON_BYTES {
        let bytes =
            text::unhexed(key.head(MAX_KEY_JSON_BYTES).map_err(proverd_protocols::Error::from)?, "key")?;
        system = system.or((format == Format::Gnark).then(|| gnark::system_of_key(&bytes)));
        key = Arc::new(bytes);
    }
    let [r1cs, generator] =
        [&companions.r1cs, &companions.wasm].map(|path| path.as_deref().map(open).transpose());
    let sources = KeySources { key, r1cs: r1cs?, format, curve, system, hashes: options.hashes() };
    let generator = generator?;
    let info = KeyInfo::read(&sources)?;
    if let Some(r1cs) = &sources.r1cs {
        info.check_r1cs_header(&**r1cs)?;
    }
    if let Some(generator) = &generator {
        info.require_proving()?;
        proverd_circom::check_file(&**generator)?;
    }
    let sources = KeySources { system: Some(info.system), ..sources };
    Ok(CircuitFiles { sources, generator, allows_forgeable_key: options.allow_forgeable_key })
}

/// Refuses a KZG setup with a bad layout before any of it is sent anywhere.
pub fn open_setup(options: &Options, path: &Path) -> Result<CircuitFiles> {
    let sources = KeySources { format: Format::Eip4844, ..KeySources::snarkjs(open(path)?, None) };
    KeyInfo::read(&sources)?;
    Ok(CircuitFiles { sources, generator: None, allows_forgeable_key: options.allow_forgeable_key })
}

/// Empty for a circuit's key, which may take longer to hash than to use.
pub fn digest_of_setup(sources: &KeySources) -> Result<String> {
    if sources.format != Format::Eip4844 {
        return Ok(String::new());
    }
    let file = sources.key.head(MAX_SETUP_BYTES).map_err(proverd_protocols::Error::from)?;
    Ok(hex::encode(Sha256::digest(file)))
}

/// Inputs come back as UTF-8.
pub fn open_witness(path: &Path) -> Result<(Form, Arc<dyn Source>)> {
    let witness = open(path)?;
    let read = || -> proverd_protocols::Result<(Form, Arc<dyn Source>)> {
        match FileKind::of(&*witness)? {
            FileKind::Wtns => return wtns::check_layout(&*witness).map(|()| (Form::Wtns, witness.clone())),
            FileKind::Json => {}
            other => return Err(other.instead_of("witness", "a .wtns file or an input.json").into()),
        }
        let inputs = text::decode(&witness.head(MAX_INPUT_JSON_BYTES + 1)?, "input", MAX_INPUT_JSON_BYTES)?;
        Ok((Form::Inputs, Arc::new(inputs.into_bytes())))
    };
    Ok(read()?)
}

/// The argument as a registered name, unless it stands for a key file. A file that is no key, such
/// as the witness generator that circom names after its circuit, does not hide a name.
pub fn circuit_name<'a>(options: &Options, argument: &'a Path) -> Option<&'a str> {
    let has_key_extension = argument
        .extension()
        .is_some_and(|extension| ["zkey", "json", "txt"].iter().any(|key| extension == *key));
    let is_key = has_key_extension
        || options.format() != Format::Snarkjs && argument.is_file()
        || peek(argument).and_then(|file| FileKind::of(&*file).ok()).is_some_and(|kind| {
            matches!(kind, FileKind::Zkey | FileKind::Json | FileKind::KzgSetup)
                || argument.extension().is_some()
        });
    argument.to_str().filter(|name| !is_key && convert::check_name(name).is_ok())
}

/// Up to one byte more than the limit.
pub fn read_head(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    stdio::open(path)
        .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
        .map_err(|error| unusable(path, error))?;
    Ok(bytes)
}

pub fn read_text(path: &Path, input: &str, form: &str, limit: u64) -> Result<String> {
    let bytes = read_head(path, limit)?;
    if bytes.len() as u64 > limit {
        return Err(Problem::new(
            ErrorReason::LimitExceeded,
            format!("the {input} is over the limit of {limit} bytes"),
        ));
    }
    text::any_unicode(&bytes).ok_or_else(|| {
        Problem::new(ErrorReason::WrongFileKind, format!("the {input} should be {form}, but it is not text"))
    })
}

pub fn read_proof_files(proof: &Path, public: &Path) -> Result<[Vec<u8>; 2]> {
    Ok([read_head(proof, MAX_PROOF_JSON_BYTES)?, read_head(public, MAX_PUBLIC_JSON_BYTES)?])
}

pub fn read_proof(proof: &Path, public: &Path) -> Result<ProofJson> {
    let [proof, public] = read_proof_files(proof, public)?;
    Ok(ProofJson {
        proof: text::decode(&proof, "proof", MAX_PROOF_JSON_BYTES)?,
        public: text::decode(&public, "public", MAX_PUBLIC_JSON_BYTES)?,
    })
}

/// Whether a file is a key, a witness, a witness generator or an r1cs.
fn is_precious(path: &Path) -> bool {
    let Some(file) = peek(path) else { return false };
    let Ok(kind) = FileKind::of(&*file) else { return false };
    let reads_as = |format, curve, system| {
        KeyInfo::read(&KeySources { format, curve, system, ..KeySources::snarkjs(file.clone(), None) })
            .is_ok()
    };
    let binary = [(Format::Arkworks, None), (Format::Gnark, None), (Format::Gnark, Some(System::Plonk))];
    matches!(kind, FileKind::Zkey | FileKind::Wtns | FileKind::R1cs | FileKind::Wasm | FileKind::KzgSetup)
        || file.head(4096).is_ok_and(|head| key_file::is_key(&head))
        || reads_as(Format::Snarkjs, None, None)
        || Curve::ALL
            .into_iter()
            .any(|curve| binary.iter().any(|&(format, system)| reads_as(format, Some(curve), system)))
}

/// Arguments in the wrong order must not cost a key or a witness.
fn refuse_precious(path: &Path) -> Result<()> {
    let problem = "it is a key, a witness, a .wasm or an r1cs, and will not be overwritten; remove it or name another file";
    if is_precious(path) { Err(unusable(path, problem)) } else { Ok(()) }
}

/// A file that is written beside its place, and moved there by [`Self::keep`].
pub struct Output {
    path: PathBuf,
    /// `None` for the standard output, a device or a pipe, which is written directly.
    draft: Option<NamedTempFile>,
}

impl Output {
    /// Fails now, before the work, if the file could not be written.
    pub fn new(path: &Path) -> Result<Self> {
        refuse_precious(path)?;
        Self::draft(path, 0o666)
    }

    /// It may replace another witness. A new one is for the user's eyes alone.
    pub fn for_witness(path: &Path) -> Result<Self> {
        let kind = peek(path).and_then(|file| FileKind::of(&*file).ok());
        if kind != Some(FileKind::Wtns) {
            refuse_precious(path)?;
        }
        Self::draft(path, 0o600)
    }

    fn draft(path: &Path, mode_if_new: u32) -> Result<Self> {
        if stdio::is_dash(path) {
            return Ok(Self { path: path.into(), draft: None });
        } else if path.is_dir() {
            return Err(unusable(path, "it is a directory"));
        } else if path.starts_with("/dev") && !path.starts_with("/dev/shm")
            || path.exists() && !path.is_file()
        {
            return Ok(Self { path: path.into(), draft: None });
        }
        let place = path
            .canonicalize()
            .or_else(|_| std::path::absolute(path))
            .map_err(|error| unusable(path, error))?;
        let directory =
            place.parent().unwrap_or(&place).canonicalize().map_err(|error| unusable(path, error))?;
        let permissions =
            fs::metadata(&place).map_or(Permissions::from_mode(mode_if_new), |old| old.permissions());
        let draft =
            tempfile::Builder::new().prefix(".proverd-").permissions(permissions).tempfile_in(&directory);
        let draft = draft.map_err(|error| unusable(path, error.kind()))?;
        Ok(Self { path: directory.join(place.file_name().unwrap_or_default()), draft: Some(draft) })
    }

    fn failed(&self, error: impl std::fmt::Display) -> Problem {
        Problem::new(
            ErrorReason::StorageFault,
            format!("{} could not be written: {error}", self.path.display()),
        )
    }

    pub fn file(&self) -> Result<File> {
        let file = match &self.draft {
            Some(draft) => draft.as_file().try_clone(),
            None if self.is_standard_output() => stdio::output(),
            None => File::options().append(true).open(&self.path),
        };
        file.map_err(|error| self.failed(error))
    }

    pub fn is_standard_output(&self) -> bool {
        stdio::is_dash(&self.path)
    }

    pub fn would_replace(&self, input: &Path) -> bool {
        self.draft.is_some() && input.canonicalize().is_ok_and(|place| place == self.path)
    }

    /// Inputs are JSON as a proof is, so only their place tells that they would be overwritten.
    pub fn spare(&self, inputs: &Path) -> Result<()> {
        let problem = "it holds the inputs, and will not be overwritten; name another file";
        if self.would_replace(inputs) { Err(unusable(inputs, problem)) } else { Ok(()) }
    }

    pub fn write(&self, bytes: &[u8]) -> Result<()> {
        self.file()?.write_all(bytes).map_err(|error| self.failed(error))
    }

    pub fn keep(mut self) -> Result<()> {
        self.draft
            .take()
            .map_or(Ok(()), |draft| draft.persist(&self.path).map(drop).map_err(|error| self.failed(error)))
    }
}

pub struct ProofOutputs {
    proof: Output,
    public: Output,
}

impl ProofOutputs {
    pub fn new(options: &Options, proof: Option<&Path>, public: Option<&Path>) -> Result<Option<Self>> {
        let Some((proof, public)) = proof.zip(public) else { return Ok(None) };
        let outputs = Self { proof: Output::new(proof)?, public: Output::new(public)? };
        if outputs.proof.draft.is_some() && outputs.proof.path == outputs.public.path {
            return Err(unusable(proof, "the proof and the public signals need a file each"));
        } else if options.json && (outputs.proof.is_standard_output() || outputs.public.is_standard_output())
        {
            return Err(json_needs_stdout());
        }
        Ok(Some(outputs))
    }

    pub fn spare(&self, inputs: &Path) -> Result<()> {
        self.proof.spare(inputs).and(self.public.spare(inputs))
    }

    /// Writes the drafts.
    pub fn write(self, response: &v1::ProveResponse) -> Result<Self> {
        let data = convert::proof_data(response.proof.clone())?;
        let [proof, public] = data.files();
        self.proof.write(proof)?;
        self.public.write(public)?;
        Ok(self)
    }

    pub fn keep(self) -> Result<()> {
        // The proof comes last, since its presence is what scripts look for.
        self.public.keep()?;
        self.proof.keep()
    }
}
