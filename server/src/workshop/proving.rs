//! Proofs: admission, the resident key, and the phases.

use std::sync::Arc;

use proverd_engine::DeviceKind;
use proverd_proto::v1;
use proverd_protocols::{
    Format, Host, KeySources, Phase, ProofEncoding, Prover, Source, formats::calldata, open_prover,
};
use proverd_scheduler::{Demand, Ticket};

use super::{Circuit, OnPhase, Origin, Timeline, Workshop, cost, outcomes, timeline::CancelOnDrop};
use crate::{
    convert,
    problem::{Problem, Result},
};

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
    fn demand(&self, circuit: &Circuit, job_priority: Option<i32>) -> Demand {
        let (key_bytes, working_bytes) =
            (circuit.key.info.resident_bytes(), circuit.key.info.working_bytes(self.cores.count()));
        Demand {
            tenant: circuit.tenant.clone(),
            key: circuit.residence.clone(),
            key_bytes,
            working_bytes,
            cost: cost::of_proof(&circuit.key.info),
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

    /// Checks all that [`Self::open_key`] did not.
    pub async fn validate(&self, circuit: &Circuit) -> Result<()> {
        if !circuit.key.info.can_prove() && circuit.sources.r1cs.is_none() {
            return Ok(());
        }
        circuit.key.info.require_proving()?;
        let check = |host: &Host, prover: &dyn Prover, sources: &KeySources, _: &mut Ticket| {
            sources.r1cs.as_ref().map_or(Ok(()), |r1cs| prover.check_r1cs(host, &**r1cs))
        };
        self.with_prover(self.host(self.cores.clone(), None)?, circuit, None, check).await
    }

    /// Refuses a proof that could not be made whatever its witness.
    pub fn check_provable(&self, circuit: &Circuit, options: &ProveOptions) -> Result<()> {
        circuit.key.info.require_proving()?;
        self.pool.check_pin(options.pin)?;
        if options.encoding_for(circuit) == ProofEncoding::Evm {
            calldata::require_curve(circuit.key.info.curve, "encoding")?;
        }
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

    /// `witness` is called only once the proof has been admitted.
    pub async fn prove(
        &self,
        circuit: &Circuit,
        witness: impl FnOnce() -> std::io::Result<Arc<dyn Source>> + Send + 'static,
        options: &ProveOptions,
        on_phase: OnPhase,
    ) -> Result<v1::ProveResponse> {
        self.check_provable(circuit, options)?;
        let timeline = Timeline::start(circuit.tenant.name.clone(), options.origin.clone(), on_phase);
        let _guard = CancelOnDrop(timeline.clone());
        let host = self.observed_host(options.pin, timeline.clone())?;
        let encoding = options.encoding_for(circuit);
        let prove = move |host: &Host, prover: &dyn Prover, sources: &KeySources, ticket: &mut Ticket| {
            prover.prove(host, sources, witness()?, encoding).inspect(|_| ticket.complete())
        };
        let result = self.with_prover(host, circuit, options.job_priority, prove).await;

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
