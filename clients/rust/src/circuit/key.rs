//! The files of a circuit, and their registration.

use std::path::PathBuf;

use proverd_proto::v1;

use super::witness::open_file;
use crate::{
    client::Client,
    error::{Error, Result},
    source::FileSource,
    upload::StoredCopy,
};

/// The files of a circuit. Each field but the first means what the flag of its name means to
/// `proverd circuit add`.
#[derive(Clone, Debug, Default)]
#[allow(missing_docs)]
pub struct Key {
    /// A proving key, or a verifying key for a circuit that only verifies.
    pub path: PathBuf,
    pub wasm: Option<PathBuf>,
    pub r1cs: Option<PathBuf>,
    pub format: v1::KeyFormat,
    pub system: v1::ProofSystem,
    pub curve: v1::Curve,
    pub hash: v1::CommitmentHash,
    pub transcript: v1::TranscriptHash,
    pub program: Option<[u8; 32]>,
    pub vk_root: Option<[u8; 32]>,
    pub control_root: Option<[u8; 32]>,
    pub control_id: Option<[u8; 32]>,
    pub allow_forgeable_key: bool,
    pub replace: bool,
    pub drop_wasm: bool,
    pub drop_r1cs: bool,
}

impl Key {
    /// Names a key's file, and leaves the other fields at their defaults.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), ..Self::default() }
    }

    /// Adds circom's witness generator, so that the circuit proves from inputs.
    #[must_use]
    pub fn wasm(self, path: impl Into<PathBuf>) -> Self {
        Self { wasm: Some(path.into()), ..self }
    }

    pub(super) async fn register(&self, client: &Client, name: &str) -> Result<v1::Circuit> {
        if (self.drop_wasm || self.drop_r1cs) && !self.replace {
            return Err(Error::bad_request("a file can be dropped only with replace"));
        }
        let files = self.upload(client).await?;
        if !self.replace {
            return client.add_circuit(name, files).await;
        }
        let request = v1::ReplaceCircuitRequest {
            name: name.into(),
            files: Some(files),
            drop_r1cs: self.drop_r1cs,
            drop_witness_generator: self.drop_wasm,
        };
        client.replace_circuit(request).await
    }

    async fn upload(&self, client: &Client) -> Result<v1::CircuitFiles> {
        // A missing file is found before a large one is sent.
        let key = open_file(&self.path)?;
        let wasm = self.wasm.as_deref().map(open_file).transpose()?;
        let r1cs = self.r1cs.as_deref().map(open_file).transpose()?;
        let word = |value: Option<[u8; 32]>| value.map(Vec::from).unwrap_or_default().into();
        Ok(v1::CircuitFiles {
            key_sha256: upload_if_given(client, Some(key)).await?,
            witness_generator_sha256: upload_if_given(client, wasm).await?,
            r1cs_sha256: upload_if_given(client, r1cs).await?,
            format: self.format.into(),
            system: self.system.into(),
            curve: self.curve.into(),
            commitment_hash: self.hash.into(),
            transcript_hash: self.transcript.into(),
            program: word(self.program),
            vk_root: word(self.vk_root),
            control_root: word(self.control_root),
            control_id: word(self.control_id),
            allow_forgeable_key: self.allow_forgeable_key,
        })
    }
}

/// Returns the file's SHA-256, or the empty string by which the API means no file.
async fn upload_if_given(client: &Client, file: Option<FileSource>) -> Result<String> {
    let Some(file) = file else { return Ok(String::new()) };
    Ok(client.upload_artifact(file, StoredCopy::Keep, |_| ()).await?.sha256)
}
