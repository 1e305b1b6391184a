//! The secret of a proof: a `.wtns` file or an `input.json`.

use std::{path::Path, sync::Arc};

use proverd_protocols::{
    Source,
    formats::{FileKind, text, wtns},
    limits::MAX_INPUT_JSON_BYTES,
};
use proverd_runtime::WitnessForm;

use super::input::open;
use crate::problem::Result;

/// An open witness. Inputs are UTF-8, whatever their file was in.
pub struct WitnessFile {
    pub form: WitnessForm,
    pub source: Arc<dyn Source>,
}

impl WitnessFile {
    /// Opens a witness of either form, which its first bytes tell.
    pub fn open(path: &Path) -> Result<Self> {
        let file = open(path)?;
        Ok(Self::read(file)?)
    }

    fn read(file: Arc<dyn Source>) -> proverd_protocols::Result<Self> {
        match FileKind::of(&*file)? {
            FileKind::Wtns => {
                wtns::check_layout(&*file)?;
                Ok(Self { form: WitnessForm::Wtns, source: file })
            }
            FileKind::Json => {
                let bytes = file.head(MAX_INPUT_JSON_BYTES + 1)?;
                let inputs = text::decode(&bytes, "input", MAX_INPUT_JSON_BYTES)?;
                Ok(Self { form: WitnessForm::Inputs, source: Arc::new(inputs.into_bytes()) })
            }
            other => Err(other.instead_of("witness", "a .wtns file or an input.json").into()),
        }
    }
}
