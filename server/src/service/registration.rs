//! Binding a name to files, and describing the circuits that are bound.

use prost::Message;
use proverd_proto::v1::{self, ErrorReason};
use proverd_runtime::{CacheKey, FileLabel, FileRole, parse_circuit_name};
use proverd_scheduler::{BindingId, CircuitName, CircuitRecord, CircuitState, Upload, UploadId, now};

use super::context::Context;
use crate::{
    convert,
    problem::{Problem, Result},
};

/// What must be equal for two records to have the same files, and to use them in the same way.
#[derive(PartialEq)]
struct Identity<'a> {
    key: CacheKey,
    allows_forgeable_key: bool,
    r1cs_upload: Option<&'a UploadId>,
    generator_upload: Option<&'a UploadId>,
}

impl<'a> Identity<'a> {
    fn of(record: &'a CircuitRecord) -> Result<Self> {
        let circuit: v1::Circuit = convert::decode_record(&record.message)?;
        let files = circuit.files.unwrap_or_default();
        Ok(Self {
            allows_forgeable_key: files.allow_forgeable_key,
            key: convert::cache_key(&record.tenant, files)?,
            r1cs_upload: record.r1cs_upload.as_ref(),
            generator_upload: record.generator_upload.as_ref(),
        })
    }
}

/// Whether a stored record has the files of a new one, and uses them in the same way.
pub(super) fn have_same_files(stored: &CircuitRecord, new: &CircuitRecord) -> Result<bool> {
    // A record that this version cannot read, as a newer replica may write, has other files or flags.
    Ok(Identity::of(stored).ok() == Some(Identity::of(new)?))
}

/// Names the first of a circuit's files that is among the damaged ones.
fn first_damage(record: &CircuitRecord, damaged: &[Upload]) -> Option<Problem> {
    let files = [
        (FileRole::Key, Some(&record.key_upload)),
        (FileRole::R1cs, record.r1cs_upload.as_ref()),
        (FileRole::Wasm, record.generator_upload.as_ref()),
    ];
    for (role, upload_id) in files {
        let upload = damaged.iter().find(|upload| Some(&upload.id) == upload_id);
        if let Some(Upload { sha256: Some(sha256), .. }) = upload {
            let label = FileLabel { role, circuit: Some(record.name.clone()) };
            return Some(proverd_runtime::Error::damaged(label, sha256).into());
        }
    }
    None
}

impl Context {
    /// Writes stored circuits as they are at this moment. The records must be in the order of their names.
    pub(super) async fn describe_circuits(&self, records: &[CircuitRecord]) -> Result<Vec<v1::Circuit>> {
        let Some(first) = records.first() else { return Ok(Vec::new()) };
        let last = records.last().unwrap_or(first);
        let damaged = self.uploads.damaged_in_circuits(&self.tenant, &first.name..=&last.name).await?;
        records.iter().map(|record| self.with_present_state(record, &damaged)).collect()
    }

    /// Writes one stored circuit as it is at this moment.
    pub(super) async fn describe_circuit(&self, record: &CircuitRecord) -> Result<v1::Circuit> {
        let mut circuits = self.describe_circuits(std::slice::from_ref(record)).await?;
        Ok(circuits.remove(0))
    }

    /// Adds what a record does not hold: whether its key is in memory, and whether a file is damaged.
    fn with_present_state(&self, record: &CircuitRecord, damaged: &[Upload]) -> Result<v1::Circuit> {
        let mut circuit: v1::Circuit = convert::decode_record(&record.message)?;
        if let Some(files) = circuit.files.clone()
            && let Ok(cache_key) = convert::cache_key(&record.tenant, files)
        {
            circuit.resident = self.runtime.is_resident(&cache_key);
        }
        if record.state == CircuitState::Ready
            && let Some(problem) = first_damage(record, damaged)
        {
            circuit.set_state(v1::CircuitState::Damaged);
            circuit.problem = Some(problem.into());
        }
        Ok(circuit)
    }

    /// Finds the files for a name. Returns a record that is neither validated nor stored.
    pub(super) async fn new_record(
        &self,
        name: CircuitName,
        files: Option<v1::CircuitFiles>,
    ) -> Result<CircuitRecord> {
        let files = files.ok_or_else(|| Problem::missing("files"))?;
        let files = convert::given_files(files)?;
        let binding = self.catalog.bind(&self.tenant, files).await?;
        let circuit = v1::Circuit {
            name: name.to_string(),
            files: Some(convert::circuit_files(&binding.files)),
            state: v1::CircuitState::Validating.into(),
            create_time: Some(convert::timestamp(now())),
            ..Default::default()
        };
        Ok(CircuitRecord {
            tenant: self.tenant.clone(),
            name,
            key_upload: binding.key.upload.id,
            r1cs_upload: binding.r1cs.map(|r1cs| r1cs.upload.id),
            generator_upload: binding.generator.map(|generator| generator.upload.id),
            state: CircuitState::Validating,
            message: circuit.encode_to_vec(),
            binding: BindingId::generate(),
        })
    }

    /// Binds a free name, and starts to validate its files. Repeating that with the same files is harmless.
    pub(super) async fn register(&self, request: v1::CreateCircuitRequest) -> Result<v1::Circuit> {
        let name = parse_circuit_name(&request.name)?;
        let record = self.new_record(name, request.files).await?;
        // A disconnect must not come between binding and validating.
        self.to_its_end(|context| async move { context.bind_name(record).await }).await
    }

    async fn bind_name(&self, new: CircuitRecord) -> Result<v1::Circuit> {
        let place = self.take_validation_place()?;
        loop {
            let is_bound = self.store.bind_circuit(&new, false, self.lease_end()).await?;
            if is_bound {
                self.log_binding("circuit added", &new);
                self.validate_in_background(new.clone(), Some(place));
                return self.describe_circuit(&new).await;
            }
            // If the circuit that was in the way has been deleted since, the name is tried again.
            let Some(old) = self.store.circuit(&new.tenant, &new.name).await? else { continue };
            if have_same_files(&old, &new)? {
                return self.describe_circuit(&old).await;
            }
            let message = format!(
                "the circuit {} exists with other files or flags; use --replace, or another name",
                new.name
            );
            return Err(Problem::new(ErrorReason::CircuitExists, message).in_field("name"));
        }
    }
}
