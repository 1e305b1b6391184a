//! The witnesses of jobs: checking one that is submitted, and fetching it for its proof.

use std::sync::Arc;

use proverd_protocols::{KeyHeader, Source, formats::FileKind};
use proverd_scheduler::{Demand, Slot, Stage};

use crate::{
    circuit::Circuit,
    error::Result,
    input::Input,
    runtime::Runtime,
    stored::StoredFile,
    witness::{Witness, WitnessForm},
};

fn check_header(key: &KeyHeader, form: WitnessForm, witness: &dyn Source) -> proverd_protocols::Result<()> {
    match form {
        WitnessForm::Wtns => key.check_witness_header(witness),
        WitnessForm::Inputs => match FileKind::of(witness)? {
            FileKind::Json => Ok(()),
            other => Err(other.instead_of("input", "JSON").into()),
        },
    }
}

impl Runtime {
    /// Checks a witness's size and header. Inputs are read in full only by their job, within its memory.
    pub async fn check_witness(&self, circuit: &Circuit, form: WitnessForm, witness: Input) -> Result<()> {
        circuit.check_witness_size(form, witness.size())?;
        let Some(file) = witness.stored() else {
            // It takes less time than handing it to another thread would.
            return Ok(check_header(&circuit.key.header, form, &witness)?);
        };
        let demand = Demand::brief(circuit.tenant.clone(), Slot::BriefStorage, file.reading_bytes());
        let key = circuit.key.header.clone();
        self.run_brief(demand, None, move |_| check_header(&key, form, &witness)).await
    }

    /// Reads a job's witness into memory, so that its work waits for no storage once it has a slot.
    pub async fn fetch_witness(&self, form: WitnessForm, file: &StoredFile) -> Result<Witness> {
        let stage = match form {
            WitnessForm::Wtns => Stage::Compute,
            WitnessForm::Inputs => Stage::Generate,
        };
        let mut parked = self.admission.park_fetched(stage, file.size() + file.reading_bytes()).await;
        let bytes = file.read_all().await?;
        parked.keep_only(file.size());
        Ok(Witness { parked: Some(parked), ..Witness::in_memory(form, Arc::new(bytes), None) })
    }
}
