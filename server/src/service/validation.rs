//! Validating a circuit's files, in a call or in the background under a lease.

use std::time::Duration;

use prost::Message;
use proverd_proto::{
    RETRY_DELAY,
    v1::{self, ErrorReason},
};
use proverd_protocols::KeyHeader;
use proverd_runtime::{Binding, Circuit, CircuitFiles, Reservation};
use proverd_scheduler::{CircuitRecord, CircuitState, Millis, TenantName, as_tenant, as_upkeep, now};
use tokio::time::sleep;
use tracing::Instrument;

use super::context::{Context, Service};
use crate::{
    convert,
    problem::{Problem, Result},
};

/// Tries at a validation that ends in faults, before the circuit is marked as failed. An outage is waited out.
const MAX_ATTEMPTS: u32 = 4;
/// How often a lease is renewed within its length, and leases that have run out are looked for.
const RENEWALS_PER_LEASE: u32 = 5;
/// The wait between tries at storing the end of a validation.
const RECORDING_DELAY: Duration = Duration::from_secs(5);

/// Fills in what a circuit's open key tells about it.
fn describe_key(message: &mut v1::Circuit, files: CircuitFiles, circuit: &Circuit) {
    let header = &circuit.key.header;
    let format = circuit.sources.format;
    let files = CircuitFiles {
        format: Some(format),
        kind: Some(header.kind()),
        curve: Some(header.curve()),
        ..files
    };
    message.files = Some(convert::circuit_files(&files));
    message.warnings = convert::warnings(circuit);
    match header {
        KeyHeader::Circuit(key) => {
            if key.system.has_dialects() {
                message.set_dialect(convert::format(format));
            }
            message.can_prove = key.can_prove();
            message.public_signals = key.public_signals.into();
            message.wires = key.wires.into();
            message.domain_size = key.domain_size.into();
        }
        KeyHeader::Setup(setup) => {
            message.can_prove = true;
            message.domain_size = setup.domain_size.into();
        }
    }
}

/// Returns a record as it is once its files have been refused.
fn failed(record: CircuitRecord, problem: Problem) -> CircuitRecord {
    let mut message: v1::Circuit = convert::decode_record(&record.message).unwrap_or_default();
    message.set_state(v1::CircuitState::Failed);
    message.problem = Some(problem.into());
    CircuitRecord { state: CircuitState::Failed, message: message.encode_to_vec(), ..record }
}

impl Context {
    /// Validates a new record's files, and returns the record as it is once ready. It stores nothing.
    pub(super) async fn validate(&self, record: &CircuitRecord) -> Result<CircuitRecord> {
        let mut message: v1::Circuit = convert::decode_record(&record.message)?;
        let files = convert::given_files(message.files.take().unwrap_or_default())?;
        let binding = self.catalog.bind(&record.tenant, files).await?;
        let binding = Binding { name: Some(record.name.clone()), ..binding };
        let circuit = self.catalog.open(&record.tenant, &binding).await?;
        let arithmetic = self.runtime.validate(&circuit).await?;

        describe_key(&mut message, binding.files, &circuit);
        message.set_generator_runtime(convert::generator_runtime(arithmetic));
        message.set_state(v1::CircuitState::Ready);
        for warning in &message.warnings {
            tracing::warn!(circuit = record.name.as_str(), "{}", warning.message);
        }
        Ok(CircuitRecord { state: CircuitState::Ready, message: message.encode_to_vec(), ..record.clone() })
    }

    /// Returns when a lease that is taken now runs out.
    pub(super) fn lease_end(&self) -> Millis {
        now() + self.lease.as_millis() as Millis
    }

    /// Takes the place of a validation that a call starts, or refuses it as overloaded.
    pub(super) fn take_validation_place(&self) -> Result<Reservation> {
        Ok(self.validation_places.reserve(&self.tenant, 1)?)
    }

    /// Validates a stored record on a task of its own, until it is settled, its lease is lost, or
    /// the daemon drains. One that is taken over from a stopped daemon has no place.
    pub(super) fn validate_in_background(&self, record: CircuitRecord, place: Option<Reservation>) {
        let context = self.clone();
        let span = tracing::info_span!("validate", circuit = record.name.as_str());
        let validation = async move {
            tokio::select! {
                () = as_tenant(&record.tenant, context.settle(record.clone())) => {}
                () = as_upkeep(context.hold_lease(&record)) => {}
            }
            drop(place);
        };
        tokio::spawn(self.draining.clone().run_until_cancelled_owned(validation.instrument(span)));
    }

    /// Renews a validation's lease, and returns once a renewal is turned away. A failed database is
    /// waited out.
    async fn hold_lease(&self, record: &CircuitRecord) {
        loop {
            sleep(self.lease / RENEWALS_PER_LEASE).await;
            let renewed = self.store.renew_validation(record, self.lease_end()).await;
            if renewed == Ok(false) {
                return;
            }
        }
    }

    /// Validates a record, and stores it as ready or as failed.
    async fn settle(&self, record: CircuitRecord) {
        let settled = match self.validate_with_retries(&record).await {
            Ok(ready) => ready,
            Err(problem) => failed(record, problem),
        };
        while let Err(error) = as_upkeep(self.store.settle_circuit(&settled)).await {
            tracing::error!(%error, "the validation could not be recorded");
            sleep(RECORDING_DELAY).await;
        }
        tracing::info!(state = settled.state.name(), "circuit validated");
    }

    async fn validate_with_retries(&self, record: &CircuitRecord) -> Result<CircuitRecord> {
        let mut faults = 0;
        loop {
            let problem = match self.validate(record).await {
                Ok(ready) => return Ok(ready),
                Err(problem) => problem,
            };
            tracing::warn!(reason = problem.reason_name(), "{problem}");
            let will_pass = problem.reason == ErrorReason::Overloaded || problem.is_outage;
            if !will_pass {
                faults += 1;
            }
            if !problem.is_retryable() || faults == MAX_ATTEMPTS {
                return Err(problem);
            }
            sleep(RETRY_DELAY).await;
        }
    }
}

impl Service {
    /// Takes up the validations that a stop interrupted, here or on another replica. It never returns.
    pub async fn resume_validations(self) {
        // Each record names its own tenant.
        let context = self.for_tenant(&TenantName::default());
        // A daemon that is alone need not wait for its own old leases.
        let mut leases_before = if context.store.is_shared() { now() } else { Millis::MAX };
        loop {
            match as_upkeep(context.store.claim_validations(leases_before, context.lease_end())).await {
                Ok(records) => {
                    for record in records {
                        context.validate_in_background(record, None);
                    }
                }
                Err(error) => tracing::warn!(%error, "unfinished validations could not be looked for"),
            }
            sleep(context.lease / RENEWALS_PER_LEASE).await;
            leases_before = now();
        }
    }
}
