//! The user's files. An output appears whole or not at all.

use std::{
    fs::{self, File, Permissions},
    io::Write,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use proverd_proto::v1::{self, ErrorReason, proof::Encoding};
use proverd_protocols::{
    FileSource, KeyInfo, KeySources, ProofJson, Source,
    formats::{FileKind, text},
    limits::{MAX_PROOF_JSON_BYTES, MAX_PUBLIC_JSON_BYTES},
};
use tempfile::NamedTempFile;

use crate::{
    convert,
    problem::{Problem, Result},
};

const MAX_PIPE_BYTES: u64 = 4 << 30;

fn unusable(path: &Path, problem: impl std::fmt::Display) -> Problem {
    Problem::bad_request("file", format!("{}: {problem}", path.display()))
}

pub fn open(path: &Path) -> Result<Arc<dyn Source>> {
    Ok(Arc::new(FileSource::open(path, MAX_PIPE_BYTES).map_err(|error| unusable(path, error))?))
}

/// Refuses a key with a bad header before any of it is sent anywhere.
pub fn open_circuit(key: &Path, r1cs: Option<&Path>) -> Result<KeySources> {
    let sources = KeySources { key: open(key)?, r1cs: r1cs.map(open).transpose()? };
    let info = KeyInfo::read(&*sources.key)?;
    if let Some(r1cs) = &sources.r1cs {
        info.check_r1cs_header(&**r1cs)?;
    }
    Ok(sources)
}

pub fn open_witness(path: &Path) -> Result<Arc<dyn Source>> {
    let witness = open(path)?;
    proverd_protocols::formats::wtns::check_layout(&*witness)?;
    Ok(witness)
}

fn kind_of(path: &Path) -> Option<FileKind> {
    path.is_file().then(|| FileKind::of(&*open(path).ok()?).ok()).flatten()
}

/// The argument as a registered name, unless it stands for a key file. A file that is no key, such
/// as the witness generator that circom names after its circuit, does not hide a name.
pub fn circuit_name(argument: &Path) -> Option<&str> {
    let has_key_extension =
        argument.extension().is_some_and(|extension| extension == "zkey" || extension == "json");
    let is_key = has_key_extension
        || kind_of(argument).is_some_and(|kind| {
            matches!(kind, FileKind::Zkey | FileKind::Json) || argument.extension().is_some()
        });
    argument.to_str().filter(|name| !is_key && convert::check_name(name).is_ok())
}

pub fn read_proof(proof: &Path, public: &Path) -> Result<ProofJson> {
    let read = |path, input, limit: u64| -> Result<String> {
        let source = FileSource::open(path, limit + 1).and_then(|source| source.head(limit + 1));
        Ok(text::decode(&source.map_err(|error| unusable(path, error))?, input, limit)?)
    };
    Ok(ProofJson {
        proof: read(proof, "proof", MAX_PROOF_JSON_BYTES)?,
        public: read(public, "public", MAX_PUBLIC_JSON_BYTES)?,
    })
}

/// A file that is written beside its place, and moved there by [`Self::keep`].
pub struct Output {
    path: PathBuf,
    /// `None` for a device or a pipe, which is written directly.
    draft: Option<NamedTempFile>,
}

impl Output {
    /// Fails now, before the work, if the file could not be written.
    pub fn new(path: &Path) -> Result<Self> {
        // Arguments in the wrong order must not cost a key or a witness.
        let is_precious = |kind| match kind {
            FileKind::Json => open(path).is_ok_and(|file| KeyInfo::read(&*file).is_ok()),
            kind => matches!(kind, FileKind::Zkey | FileKind::Wtns | FileKind::R1cs),
        };
        if kind_of(path).is_some_and(is_precious) {
            return Err(unusable(
                path,
                "it is a key, a witness or an r1cs, and will not be overwritten; remove it or name another file",
            ));
        }
        if path.is_dir() {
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
        let permissions = fs::metadata(&place).map_or(Permissions::from_mode(0o666), |old| old.permissions());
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
        let file = self.draft.as_ref().map_or_else(
            || File::options().append(true).open(&self.path),
            |draft| draft.as_file().try_clone(),
        );
        file.map_err(|error| self.failed(error))
    }

    fn write(&self, text: &str) -> Result<()> {
        self.file()?.write_all(text.as_bytes()).map_err(|error| self.failed(error))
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
    pub fn new(proof: Option<&Path>, public: Option<&Path>) -> Result<Option<Self>> {
        let Some((proof, public)) = proof.zip(public) else { return Ok(None) };
        let outputs = Self { proof: Output::new(proof)?, public: Output::new(public)? };
        if outputs.proof.draft.is_some() && outputs.proof.path == outputs.public.path {
            return Err(unusable(proof, "the proof and the public signals need a file each"));
        }
        Ok(Some(outputs))
    }

    /// Writes the drafts.
    pub fn write(self, response: &v1::ProveResponse) -> Result<Self> {
        let Some(Encoding::Snarkjs(json)) = response.proof.as_ref().and_then(|proof| proof.encoding.as_ref())
        else {
            return Err(Problem::new(
                ErrorReason::WrongState,
                "the job's proof is not in snarkjs's encoding; fetch it over gRPC",
            ));
        };
        self.proof.write(&json.proof_json)?;
        self.public.write(&json.public_json)?;
        Ok(self)
    }

    pub fn keep(self) -> Result<()> {
        // The proof comes last, since its presence is what scripts look for.
        self.public.keep()?;
        self.proof.keep()
    }
}
