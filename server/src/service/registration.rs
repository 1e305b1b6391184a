//! Binding a name to files, and validating them.

use std::time::Duration;

use prost::Message;
use proverd_proto::v1::{self, ErrorReason};
use proverd_protocols::System;
use proverd_scheduler::{CircuitRecord, CircuitState, Millis, Upload, now};
use tracing::Instrument;
use uuid::Uuid;

use super::{Api, Service};
use crate::{
    catalog::{Binding, cache_key},
    convert,
    problem::{Problem, RETRY_DELAY, Result},
    stored::Label,
};

/// Tries at a validation that ends in faults, before the circuit is marked as failed.
const VALIDATION_ATTEMPTS: u32 = 4;

/// Equal for two records that have the same files, and use them in the same way.
fn reading(record: &CircuitRecord) -> Result<(String, bool, [Option<&String>; 2])> {
    let files = v1::Circuit::decode(&record.message[..])?.files.unwrap_or_default();
    let companions = [record.r1cs_upload.as_ref(), record.generator_upload.as_ref()];
    Ok((cache_key(&record.tenant, &files), files.allow_forgeable_key, companions))
}

/// Names the first of a circuit's files that is among the damaged ones.
fn damage(record: &CircuitRecord, damaged: &[Upload]) -> Option<Problem> {
    let files = [
        ("key", Some(&record.key_upload)),
        ("r1cs", record.r1cs_upload.as_ref()),
        ("wasm", record.generator_upload.as_ref()),
    ];
    files.into_iter().find_map(|(role, id)| {
        let upload = damaged.iter().find(|upload| Some(&upload.id) == id)?;
        let label = Label { role, circuit: Some(record.name.as_str().into()) };
        Some(Problem::damaged(label, upload.sha256.as_deref()?))
    })
}

impl Api {
    /// The records must be in the order of their names.
    pub(super) async fn describe_circuits(&self, records: &[CircuitRecord]) -> Result<Vec<v1::Circuit>> {
        let Some((first, last)) = records.first().zip(records.last()) else { return Ok(Vec::new()) };
        let damaged = self.uploads.damaged_in_circuits(&self.tenant, &first.name..=&last.name).await?;
        let describe = |record: &CircuitRecord| {
            let mut circuit = v1::Circuit::decode(&record.message[..])?;
            let key = circuit.files.as_ref().map(|files| cache_key(&record.tenant, files));
            circuit.resident = key.is_some_and(|key| self.workshop.admission.is_resident(&key));
            if let Some(problem) = damage(record, &damaged).filter(|_| record.state == CircuitState::Ready) {
                circuit.set_state(v1::CircuitState::Damaged);
                circuit.problem = Some(problem.into());
            }
            Ok(circuit)
        };
        records.iter().map(describe).collect()
    }

    pub(super) async fn describe_circuit(&self, record: &CircuitRecord) -> Result<v1::Circuit> {
        Ok(self.describe_circuits(std::slice::from_ref(record)).await?.remove(0))
    }

    pub(super) async fn new_record(
        &self,
        name: String,
        files: Option<v1::CircuitFiles>,
    ) -> Result<CircuitRecord> {
        convert::check_name(&name)?;
        let binding =
            self.catalog.bind(&self.tenant, files.ok_or_else(|| Problem::missing("files"))?).await?;
        let circuit = v1::Circuit {
            name: name.clone(),
            files: Some(binding.files),
            state: v1::CircuitState::Validating.into(),
            create_time: Some(convert::timestamp(now())),
            ..Default::default()
        };
        Ok(CircuitRecord {
            tenant: self.tenant.to_string(),
            name,
            key_upload: binding.key.id,
            r1cs_upload: binding.r1cs.map(|r1cs| r1cs.id),
            generator_upload: binding.generator.map(|generator| generator.id),
            state: CircuitState::Validating,
            message: circuit.encode_to_vec(),
            binding: Uuid::new_v4().to_string(),
        })
    }

    pub(super) async fn register(&self, request: v1::CreateCircuitRequest) -> Result<v1::Circuit> {
        let new = self.new_record(request.name, request.files).await?;
        // On a task of its own, so that a disconnect cannot come between binding and validating.
        let api = self.clone();
        let bind = tokio::spawn(async move {
            loop {
                if api.store.bind_circuit(&new, false, api.lease_end()).await? {
                    api.validate_in_background(new.clone());
                    return api.describe_circuit(&new).await;
                }
                match api.store.circuit(&new.tenant, &new.name).await? {
                    Some(old) if reading(&old)? == reading(&new)? => return api.describe_circuit(&old).await,
                    Some(_) => {
                        let message = format!(
                            "the circuit {} exists with other files or flags; use --replace, or another name",
                            new.name
                        );
                        return Err(Problem::new(ErrorReason::CircuitExists, message).in_field("name"));
                    }
                    None => {}
                }
            }
        });
        bind.await.map_err(proverd_scheduler::Error::from)?
    }

    /// The record as it is once ready.
    pub(super) async fn validated(&self, record: &CircuitRecord) -> Result<CircuitRecord> {
        let message = v1::Circuit::decode(&record.message[..])?;
        let binding = self.catalog.bind(&record.tenant, message.files.clone().unwrap_or_default()).await?;
        let binding = Binding { name: Some(record.name.as_str().into()), ..binding };
        let circuit = self.catalog.open(&record.tenant, &binding).await?;
        let generator_runtime = self.workshop.validate(&circuit).await?.into();
        let info = &circuit.key.info;
        let files = v1::CircuitFiles {
            format: convert::format(circuit.sources.format).into(),
            system: convert::system(info.system).into(),
            curve: convert::curve(info.curve).into(),
            ..binding.files
        };
        let ready = v1::Circuit {
            dialect: if info.system == System::Plonk { files.format } else { 0 },
            files: Some(files),
            state: v1::CircuitState::Ready.into(),
            warnings: circuit.key.warnings(),
            can_prove: info.can_prove() || info.system == System::Kzg,
            public_signals: info.public_signals.into(),
            wires: info.wires.into(),
            domain_size: info.domain_size.into(),
            generator_runtime,
            ..message
        };
        for warning in &ready.warnings {
            tracing::warn!(circuit = record.name, "{}", warning.message);
        }
        Ok(CircuitRecord { state: CircuitState::Ready, message: ready.encode_to_vec(), ..record.clone() })
    }

    fn lease_end(&self) -> Millis {
        now() + self.lease.as_millis() as Millis
    }

    fn validate_in_background(&self, record: CircuitRecord) {
        let (api, span) = (self.clone(), tracing::info_span!("validate", circuit = record.name));
        let settle = async move {
            let hold_lease = async {
                tokio::time::sleep(api.lease / 5).await;
                while api.store.renew_validation(&record, api.lease_end()).await != Ok(false) {
                    tokio::time::sleep(api.lease / 5).await;
                }
            };
            tokio::select! {
                () = api.settle(record.clone()) => {}
                () = hold_lease => {}
            }
        };
        tokio::spawn(self.draining.clone().run_until_cancelled_owned(settle.instrument(span)));
    }

    async fn settle(&self, record: CircuitRecord) {
        let mut faults = 0;
        let settled = loop {
            let problem = match self.validated(&record).await {
                Ok(ready) => break ready,
                Err(problem) => problem,
            };
            tracing::warn!(reason = problem.reason_name(), "{problem}");
            faults += u32::from(problem.reason != ErrorReason::Overloaded);
            if !problem.is_retryable() || faults == VALIDATION_ATTEMPTS {
                let mut failed = v1::Circuit::decode(&record.message[..]).unwrap_or_default();
                (failed.state, failed.problem) = (v1::CircuitState::Failed.into(), Some(problem.into()));
                break CircuitRecord {
                    state: CircuitState::Failed,
                    message: failed.encode_to_vec(),
                    ..record
                };
            }
            tokio::time::sleep(RETRY_DELAY).await;
        };
        while let Err(error) = self.store.settle_circuit(&settled).await {
            tracing::error!(%error, "the validation could not be recorded");
            tokio::time::sleep(Duration::from_secs(5)).await;
        }
        tracing::info!(state = settled.state.name(), "circuit validated");
    }
}

impl Service {
    /// Takes up the validations that a stop interrupted, here or on another replica. It never returns.
    pub async fn resume_validations(self) {
        let (api, store) = (self.for_tenant(""), &self.0.store);
        // A daemon that is alone need not wait for its own old leases.
        let mut leases_before = if store.is_shared() { now() } else { Millis::MAX };
        loop {
            match store.claim_validations(leases_before, api.lease_end()).await {
                Ok(records) => records.into_iter().for_each(|record| api.validate_in_background(record)),
                Err(error) => tracing::warn!(%error, "unfinished validations could not be looked for"),
            }
            tokio::time::sleep(api.lease / 5).await;
            leases_before = now();
        }
    }
}
