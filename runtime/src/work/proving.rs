//! Making proofs: admission, the resident key, and the phases.

use std::sync::Arc;

use proverd_engine::DeviceKind;
use proverd_protocols::{Format, Host, KeySources, ProofEncoding, Proved, Prover, open_prover};
use proverd_scheduler::{Digest, Ticket};

use super::generating::blame_generator;
use crate::{
    circuit::Circuit,
    error::{Error, Result},
    outcomes::ProofOutcome,
    phase::Phase,
    reason::Reason,
    runtime::Runtime,
    timeline::{CancelOnDrop, Listener, Origin, Timeline},
    witness::{Witness, WitnessForm},
};

/// The choices for one proof. The default suits a plain call.
#[derive(Clone, Debug, Default)]
pub struct ProveOptions {
    /// The kind of device that is to do the work, if it matters.
    pub pin: Option<DeviceKind>,
    /// How the proof is to be written. By default it is as the key's own toolchain writes it.
    pub encoding: Option<ProofEncoding>,
    /// The priority of the job that the proof is for. A call has none.
    pub job_priority: Option<i32>,
    /// The names that its timeline shows.
    pub origin: Origin,
}

impl ProveOptions {
    fn encoding_for(&self, circuit: &Circuit) -> ProofEncoding {
        self.encoding.unwrap_or(match circuit.sources.format {
            Format::Arkworks => ProofEncoding::Arkworks,
            // Keys of the last two formats make no proofs, and are refused before this matters.
            Format::Snarkjs | Format::Gnark | Format::Eip4844 => ProofEncoding::Snarkjs,
        })
    }
}

impl Runtime {
    /// Refuses a proof that could not be made whatever its witness.
    pub fn check_provable(&self, circuit: &Circuit, options: &ProveOptions) -> Result<()> {
        let key = circuit.key.header.require_proving()?;
        self.pool.check_pin(options.pin)?;
        key.check_encoding(options.encoding_for(circuit))?;
        self.admission.check_fits(&self.key_demand(circuit, None))?;
        Ok(())
    }

    /// Makes a proof, and verifies it on the CPU before returning it. Dropping the future cancels it.
    pub async fn prove(
        &self,
        circuit: &Circuit,
        witness: Witness,
        options: &ProveOptions,
        listener: Listener,
    ) -> Result<Proved> {
        self.check_provable(circuit, options)?;
        let timeline = Timeline::start(circuit.tenant.name.clone(), options.origin.clone(), listener);
        let _cancel_on_drop = CancelOnDrop(timeline.clone());
        let host = self.observed_host(options.pin, timeline.clone())?;
        let result = self.generate_and_prove(host, circuit, witness, options, &timeline).await;
        self.report(circuit, &timeline, result.as_ref().err());
        result
    }

    /// Makes a host whose phases and programs are written to `timeline`.
    fn observed_host(&self, pin: Option<DeviceKind>, timeline: Arc<Timeline>) -> Result<Host> {
        let pool = self.pool.pinned(pin)?.observed_by(timeline.clone());
        let recent_proofs = self.recent_proofs.clone();
        let on_phase = Arc::new(move |phase: proverd_protocols::Phase| {
            let has_just_started = timeline.enter(Phase::Working(phase));
            if has_just_started {
                recent_proofs.add(timeline.clone());
            }
        });
        Ok(Host { on_phase, ..self.host_on(self.cores.clone(), pool) })
    }

    async fn generate_and_prove(
        &self,
        host: Host,
        circuit: &Circuit,
        mut witness: Witness,
        options: &ProveOptions,
        timeline: &Timeline,
    ) -> Result<Proved> {
        let is_generated = witness.form == WitnessForm::Inputs;
        if is_generated {
            let file = self.generate(&host, circuit, options.job_priority, witness.source).await?;
            witness.parked = Some(self.admission.park(file.len() as u64));
            witness.source = Arc::new(file);
            timeline.enter(Phase::Waiting);
        }
        let encoding = options.encoding_for(circuit);
        let prove = move |host: &Host, prover: &dyn Prover, sources: &KeySources, ticket: &mut Ticket| {
            let file = witness.source;
            // From here on, the witness's memory counts as the proof's.
            drop(witness.memory);
            drop(witness.parked);
            let proved = prover.prove(host, sources, file, encoding)?;
            ticket.complete();
            Ok(proved)
        };
        let result = self.with_prover(&host, circuit, options.job_priority, prove).await;
        if is_generated { result.map_err(blame_generator) } else { result }
    }

    /// Waits for admission, and for the proving key to be in memory, and then runs `work`.
    ///
    /// `work` completes the ticket if it proves.
    pub(super) async fn with_prover<R: Send + 'static>(
        &self,
        host: &Host,
        circuit: &Circuit,
        job_priority: Option<i32>,
        work: impl FnOnce(&Host, &dyn Prover, &KeySources, &mut Ticket) -> proverd_protocols::Result<R>
        + Send
        + 'static,
    ) -> Result<R> {
        let demand = self.key_demand(circuit, job_priority);
        let key_file = circuit.stored_key.as_deref();
        let admitted = self.admit_with_files(host, demand, key_file, circuit.stored_r1cs.as_deref()).await?;
        let sources = circuit.sources.clone();
        admitted
            .run(move |host, mut ticket| {
                let prover = ticket.key(&host.cancel, || {
                    let _phase = host.enter(proverd_protocols::Phase::LoadKey);
                    open_prover(host, &sources)
                })?;
                work(host, &*prover, &sources, &mut ticket)
            })
            .await
    }

    /// Ends the timeline, and puts the proof's end in the metrics and the log.
    fn report(&self, circuit: &Circuit, timeline: &Timeline, error: Option<&Error>) {
        let outcome = error.map_or(ProofOutcome::Proved, ProofOutcome::of_error);
        let reason = error.map(|error| error.reason);
        timeline.end(outcome, reason);
        self.outcomes.proof_counter(outcome).inc();
        let mut phases = Vec::new();
        for (phase, seconds) in timeline.record().phase_seconds() {
            self.outcomes.observe_phase(phase, seconds);
            phases.push(format!("{}={:.1}ms", phase.name(), seconds * 1e3));
        }
        tracing::info!(
            key = circuit.key_sha256.as_ref().map_or("", Digest::as_str),
            outcome = outcome.name(),
            reason = reason.map(Reason::name),
            phases = phases.join(" "),
            "proof ended"
        );
    }
}
