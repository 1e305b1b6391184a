//! What a proof is made from.

use std::{fs, path::Path, sync::Arc};

use bytes::Bytes;
use serde::Serialize;

use super::values::to_json;
use crate::{
    error::{Error, Result},
    prove::WitnessFormat,
    source::{FileSource, UploadSource},
};

/// A circuit's inputs, or a whole witness.
#[derive(Clone)]
pub struct Witness {
    pub(super) format: WitnessFormat,
    pub(super) source: Arc<dyn UploadSource>,
}

impl Witness {
    /// Takes the inputs by name, such as a `json!` object or a struct.
    ///
    /// Give an integer that no Rust type holds as a string of digits.
    pub fn inputs(inputs: &impl Serialize) -> Result<Self> {
        Ok(Self::input_json(to_json(inputs, "the inputs")?))
    }

    /// Takes the bytes of a `.wtns`.
    pub fn wtns(bytes: impl Into<Bytes>) -> Self {
        Self { format: WitnessFormat::Wtns, source: Arc::new(bytes.into()) }
    }

    /// Reads a `.json` of inputs, or opens a `.wtns`.
    pub fn file(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        if !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")) {
            return Ok(Self { format: WitnessFormat::Wtns, source: Arc::new(open_file(path)?) });
        }
        let bytes = fs::read(path).map_err(|error| Error::unusable_path(path, &error))?;
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        Ok(Self::input_json(text.into_owned()))
    }

    fn input_json(text: String) -> Self {
        Self { format: WitnessFormat::InputJson, source: Arc::new(text.into_bytes()) }
    }
}

pub(super) fn open_file(path: &Path) -> Result<FileSource> {
    FileSource::open(path).map_err(|error| Error::unusable_path(path, &error))
}
