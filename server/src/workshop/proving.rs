//! Proofs: admission, the resident key, and the phases.

use std::{io, sync::Arc};

use proverd_engine::DeviceKind;
use proverd_proto::v1::{self, ErrorReason};
use proverd_protocols::{
    Format, Host, KeySources, Phase, ProofEncoding, Proved, Prover, Source, System,
    limits::MAX_INPUT_JSON_BYTES, open_prover,
};
use proverd_scheduler::{Demand, Stage, Ticket};

use super::{
    Circuit, OnPhase, Origin, Reservation, Timeline, Workshop, cost, generating::blame_generator, outcomes,
    timeline::CancelOnDrop,
};
use crate::{
    convert,
    problem::{Problem, Result},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Wtns,
    /// An `input.json`.
    Inputs,
}

pub type ReadWitness = Box<dyn Fn() -> io::Result<Arc<dyn Source>> + Send + Sync>;

/// The secret of a proof.
pub struct Witness {
    pub form: Form,
    pub size: u64,
    /// Called only for work that has been admitted.
    pub read: ReadWitness,
    /// Stands for its memory until the proof has been admitted, from when it counts as the proof's.
    pub memory: Option<Reservation>,
}

impl Witness {
    pub fn in_memory(form: Form, source: Arc<dyn Source>, memory: Option<Reservation>) -> Self {
        Self { form, size: source.size(), read: Box::new(move || Ok(source.clone())), memory }
    }
}

impl Circuit {
    /// Refuses a witness of a form or a size that the circuit cannot take.
    pub fn check_witness_size(&self, form: Form, bytes: u64) -> Result<()> {
        let key = &self.key.info;
        let (reason, message) = match form {
            Form::Wtns if bytes > key.max_witness_bytes() => (
                ErrorReason::WitnessLengthMismatch,
                format!("the witness file is too large for this circuit, which needs {} values", key.wires),
            ),
            Form::Inputs if self.require_generator().map(|_| bytes > MAX_INPUT_JSON_BYTES)? => (
                ErrorReason::LimitExceeded,
                format!("the input JSON is over the limit of {MAX_INPUT_JSON_BYTES} bytes"),
            ),
            _ => return Ok(()),
        };
        Err(Problem::new(reason, message).in_field("witness"))
    }
}

pub struct ProveOptions {
    pub pin: Option<DeviceKind>,
    pub encoding: v1::ProofEncoding,
    pub job_priority: Option<i32>,
    pub origin: Origin,
}

impl ProveOptions {
    pub fn of(request: &v1::ProveRequest, job_priority: Option<i32>) -> Result<Self> {
        let circuit_name = match request.circuit.as_ref().and_then(|circuit| circuit.reference.as_ref()) {
            Some(v1::circuit_ref::Reference::Name(name)) => name,
            _ => "",
        };
        Ok(Self {
            pin: convert::pin(request.device_kind)?,
            encoding: convert::known("encoding", request.encoding)?,
            job_priority,
            origin: Origin { circuit_name: circuit_name.into(), ..Origin::default() },
        })
    }

    fn encoding_for(&self, circuit: &Circuit) -> ProofEncoding {
        match (self.encoding, circuit.sources.format) {
            (v1::ProofEncoding::Evm, _) => ProofEncoding::Evm,
            (v1::ProofEncoding::Arkworks, _) | (v1::ProofEncoding::Unspecified, Format::Arkworks) => {
                ProofEncoding::Arkworks
            }
            _ => ProofEncoding::Snarkjs,
        }
    }
}

impl Workshop {
    pub(super) fn demand(&self, circuit: &Circuit, job_priority: Option<i32>) -> Demand {
        let (key_bytes, working_bytes) =
            (circuit.key.info.resident_bytes(), circuit.key.info.working_bytes(self.cores.count()));
        Demand {
            tenant: circuit.tenant.clone(),
            stage: Stage::Compute,
            key: circuit.cache_key.clone(),
            key_bytes,
            working_bytes,
            cost: cost::of_proof(&circuit.key.info),
            later_cost: 0,
            job_priority,
        }
    }

    /// Waits for admission, and for the proving key to be in memory. `work` completes the ticket if it proves.
    async fn with_prover<R: Send + 'static>(
        &self,
        host: Host,
        circuit: &Circuit,
        job_priority: Option<i32>,
        work: impl FnOnce(&Host, &dyn Prover, &KeySources, &mut Ticket) -> proverd_protocols::Result<R>
        + Send
        + 'static,
    ) -> Result<R> {
        let (mut ticket, sources) =
            (self.admission.admit(self.demand(circuit, job_priority)).await?, circuit.sources.clone());
        Self::blocking(host, move |host| {
            let prover = ticket.key(&host.cancel, || {
                let _phase = host.enter(Phase::LoadKey);
                open_prover(host, &sources)
            })?;
            work(host, &*prover, &sources, &mut ticket)
        })
        .await
    }

    /// Checks all that [`Self::open_key`] did not. Returns how its witness generator computes, if it has one.
    pub async fn validate(&self, circuit: &Circuit) -> Result<v1::GeneratorRuntime> {
        let mut runtime = v1::GeneratorRuntime::Unspecified;
        if !circuit.key.info.can_prove() && circuit.sources.r1cs.is_none() && circuit.generator.is_none() {
            if circuit.key.info.system == System::Kzg {
                self.validate_setup(circuit).await?;
            }
            return Ok(runtime);
        }
        circuit.key.info.require_proving()?;
        let check = |host: &Host, prover: &dyn Prover, sources: &KeySources, _: &mut Ticket| {
            prover.validate(host, sources.r1cs.as_deref())
        };
        let host = self.host(self.cores.clone(), None)?;
        if circuit.generator.is_some() {
            runtime = self.validate_generator(&host, circuit).await?;
        }
        self.with_prover(host, circuit, None, check).await?;
        Ok(runtime)
    }

    /// Refuses a proof that could not be made whatever its witness.
    pub fn check_provable(&self, circuit: &Circuit, options: &ProveOptions) -> Result<()> {
        circuit.key.info.require_proving()?;
        self.pool.check_pin(options.pin)?;
        circuit.key.info.check_encoding(options.encoding_for(circuit))?;
        Ok(self.admission.check_fits(&self.demand(circuit, None))?)
    }

    fn observed_host(&self, pin: Option<DeviceKind>, timeline: Arc<Timeline>) -> Result<Host> {
        let (pool, recent) = (self.pool.pinned(pin)?.observed_by(timeline.clone()), self.recent.clone());
        let on_phase = Arc::new(move |phase| {
            if timeline.enter(convert::phase(phase)) {
                recent.add(timeline.clone());
            }
        });
        Ok(Host { on_phase, ..self.host_on(self.cores.clone(), pool) })
    }

    fn report(&self, circuit: &Circuit, timeline: &Timeline, problem: Option<&Problem>) {
        let (outcome, reason) =
            (problem.map_or("proved", outcomes::label), problem.map(Problem::reason_name));
        timeline.end(outcome, reason.map(Into::into));
        self.outcomes.proofs.with_label_values(&[outcome]).inc();
        let mut phases = Vec::new();
        for (name, seconds) in timeline.record().phase_seconds() {
            self.outcomes.phase_seconds.with_label_values(&[name]).observe(seconds);
            phases.push(format!("{name}={:.1}ms", seconds * 1e3));
        }
        tracing::info!(key = circuit.key_sha256, outcome, reason, phases = phases.join(" "), "proof ended");
    }

    async fn generate_and_prove(
        &self,
        host: Host,
        circuit: &Circuit,
        mut witness: Witness,
        options: &ProveOptions,
        timeline: &Timeline,
    ) -> Result<Proved> {
        let mut parked = None;
        if witness.form == Form::Inputs {
            let file =
                self.generate(&host, circuit, options.job_priority, (witness.size, witness.read)).await?;
            parked = Some(self.admission.park(file.len() as u64));
            witness = Witness::in_memory(Form::Wtns, Arc::new(file), witness.memory);
            timeline.enter(v1::Phase::Waiting);
        }
        let (encoding, is_generated) = (options.encoding_for(circuit), parked.is_some());
        let prove = move |host: &Host, prover: &dyn Prover, sources: &KeySources, ticket: &mut Ticket| {
            let file = (witness.read)()?;
            drop((witness, parked));
            prover.prove(host, sources, file, encoding).inspect(|_| ticket.complete())
        };
        let result = self.with_prover(host, circuit, options.job_priority, prove).await;
        if is_generated { result.map_err(blame_generator) } else { result }
    }

    pub async fn prove(
        &self,
        circuit: &Circuit,
        witness: Witness,
        options: &ProveOptions,
        on_phase: OnPhase,
    ) -> Result<v1::ProveResponse> {
        self.check_provable(circuit, options)?;
        let timeline = Timeline::start(circuit.tenant.name.clone(), options.origin.clone(), on_phase);
        let _guard = CancelOnDrop(timeline.clone());
        let host = self.observed_host(options.pin, timeline.clone())?;
        let result = self.generate_and_prove(host, circuit, witness, options, &timeline).await;

        self.report(circuit, &timeline, result.as_ref().err());
        let proved = result?;
        Ok(v1::ProveResponse {
            proof: Some(convert::proof(proved.data)),
            key_sha256: circuit.key_sha256.clone(),
            ran: convert::ran(&proved.ran),
            warnings: circuit.key.warnings(),
        })
    }
}
