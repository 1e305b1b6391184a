//! Proving and verifying on this machine. The daemon and in-process commands both go through here.

mod gate;
mod phases;
mod settings;

use std::sync::Arc;

use prometheus::{HistogramOpts, HistogramVec, IntCounterVec, Opts, Registry, exponential_buckets};
use proverd_algebra::lanes::Isa;
use proverd_cpu::Cpu;
use proverd_engine::{Cancel, Cores, Curve, DeviceKind};
use proverd_proto::v1::{self, ErrorReason, ProofEncoding, proof::Encoding};
use proverd_protocols::{
    Host, KeyInfo, KeySources, Phase, ProofJson, Prover, Source, Verifier, Warning,
    formats::calldata::Calldata, open_prover, open_verifier,
};
use proverd_scheduler::{Admission, Demand, Metrics, Pool, register};

use self::{gate::Gate, phases::PhaseClock};
pub use self::{gate::Intake, phases::OnPhase, settings::Settings};
use crate::{
    convert,
    problem::{Problem, Result},
};

/// What the process takes before any work: its code, stacks, database and cache of verifying keys.
const BASE_BYTES: u64 = 96 << 20;
const MAX_WAITING_VERIFICATIONS: usize = 4096;

/// The header and the verifying part of a key.
#[derive(Clone)]
pub struct OpenKey {
    pub info: KeyInfo,
    pub verifier: Arc<dyn Verifier>,
}

impl OpenKey {
    pub fn warnings(&self) -> Vec<v1::Warning> {
        self.verifier.warnings().into_iter().map(convert::warning).collect()
    }
}

#[derive(Clone)]
pub struct Circuit {
    /// Equal for two circuits only if they may share a resident key.
    pub residence: String,
    pub key_sha256: String,
    pub key: OpenKey,
    pub sources: KeySources,
}

pub struct ProveOptions {
    pub pin: Option<DeviceKind>,
    pub encoding: ProofEncoding,
    pub job_priority: Option<i32>,
}

impl ProveOptions {
    pub fn of(request: &v1::ProveRequest, job_priority: Option<i32>) -> Result<Self> {
        Ok(Self {
            pin: convert::pin(request.device_kind)?,
            encoding: convert::known("encoding", request.encoding)?,
            job_priority,
        })
    }
}

pub struct Workshop {
    pub pool: Pool,
    pub admission: Arc<Admission>,
    /// For witnesses and uploads.
    pub intake: Intake,
    /// For request messages, apart so that a large witness cannot shut them out.
    pub messages: Intake,
    cores: Cores,
    isa: Isa,
    cpu: Arc<Cpu>,
    /// Small work, which never waits behind a proof.
    light_work: Gate,
    require_contribution: bool,
    phase_seconds: HistogramVec,
    proofs: IntCounterVec,
    verifications: IntCounterVec,
}

struct CancelOnDrop(Cancel);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

fn outcome_label(problem: &Problem) -> &'static str {
    if problem.is_refusal() { "refused" } else { "fault" }
}

impl Workshop {
    pub fn new(settings: &Settings, registry: &Registry, metrics: &Metrics) -> Result<Self> {
        let cores =
            Cores::new(settings.threads()).map_err(|error| Problem::new(ErrorReason::DeviceFault, error))?;
        let isa = settings.cpu_arithmetic.unwrap_or_else(Isa::best);
        let (cpu, budget) = (Arc::new(Cpu::new(cores.clone(), isa)), settings.memory_budget());
        let for_proofs = (budget - budget / 8).saturating_sub(BASE_BYTES);
        let counters =
            |name, help| register(registry, IntCounterVec::new(Opts::new(name, help), &["outcome"]));
        let phase_seconds = exponential_buckets(0.001, 3.0, 13).and_then(|buckets| {
            let options =
                HistogramOpts::new("proverd_proof_phase_seconds", "Time that proofs spent in each phase.");
            HistogramVec::new(options.buckets(buckets), &["phase"])
        });
        Ok(Self {
            pool: Pool::new(cpu.clone(), Vec::new(), metrics.clone()),
            admission: Admission::new(for_proofs, settings.concurrent_proofs.get(), metrics.clone()),
            intake: Intake::new(budget / 16),
            messages: Intake::new(budget / 16),
            light_work: Gate::new(2 * cores.count().min(64), MAX_WAITING_VERIFICATIONS),
            cores,
            isa,
            cpu,
            require_contribution: settings.require_contribution,
            phase_seconds: register(registry, phase_seconds),
            proofs: counters("proverd_proofs_total", "Attempts at a proof that ran to their end."),
            verifications: counters("proverd_verifications_total", "Proofs that clients had verified."),
        })
    }

    fn host(&self, cores: Cores, pin: Option<DeviceKind>) -> Result<Host> {
        let (engine, cpu) = (Arc::new(self.pool.pinned(pin)?), self.cpu.clone());
        Ok(Host { cores, isa: self.isa, cancel: Cancel::default(), engine, cpu, on_phase: Arc::new(|_| ()) })
    }

    /// Runs `work` on a thread of its own. Dropping the future cancels it.
    async fn blocking<R: Send + 'static>(
        host: Host,
        work: impl FnOnce(&Host) -> proverd_protocols::Result<R> + Send + 'static,
    ) -> Result<R> {
        let (_guard, span) = (CancelOnDrop(host.cancel.clone()), tracing::Span::current());
        let ended = tokio::task::spawn_blocking(move || span.in_scope(|| work(&host))).await;
        Ok(ended.map_err(|_| Problem::new(ErrorReason::DeviceFault, "a worker panicked"))??)
    }

    /// For work of milliseconds.
    pub async fn light<R: Send + 'static>(
        &self,
        pin: Option<DeviceKind>,
        work: impl FnOnce(&Host) -> proverd_protocols::Result<R> + Send + 'static,
    ) -> Result<R> {
        let (host, permit) = (self.host(Cores::inline(), pin)?, self.light_work.enter().await?);
        Self::blocking(host, move |host| {
            let _permit = permit;
            work(host)
        })
        .await
    }

    pub async fn open_key(&self, key: Arc<dyn Source>) -> Result<OpenKey> {
        let open = move |host: &Host| {
            Ok(OpenKey { info: KeyInfo::read(&*key)?, verifier: open_verifier(host, &*key)? })
        };
        let key = self.light(None, open).await?;
        if self.require_contribution && key.verifier.warnings().contains(&Warning::NoContribution) {
            return Err(
                Problem::new(ErrorReason::NoContribution, Warning::NoContribution.message()).in_field("key")
            );
        }
        Ok(key)
    }

    fn demand(&self, circuit: &Circuit, job_priority: Option<i32>) -> Demand {
        let (key_bytes, working_bytes) =
            (circuit.key.info.resident_bytes(), circuit.key.info.working_bytes(self.cores.count()));
        Demand { key: circuit.residence.clone(), key_bytes, working_bytes, job_priority }
    }

    /// Waits for admission, and for the proving key to be in memory.
    async fn with_prover<R: Send + 'static>(
        &self,
        host: Host,
        circuit: &Circuit,
        job_priority: Option<i32>,
        work: impl FnOnce(&Host, &dyn Prover, &KeySources) -> proverd_protocols::Result<R> + Send + 'static,
    ) -> Result<R> {
        let (mut ticket, sources) =
            (self.admission.admit(self.demand(circuit, job_priority)).await?, circuit.sources.clone());
        Self::blocking(host, move |host| {
            let prover = ticket.key(&host.cancel, || {
                let _phase = host.enter(Phase::LoadKey);
                open_prover(host, &*sources.key)
            })?;
            work(host, &*prover, &sources)
        })
        .await
    }

    /// Checks all that [`Self::open_key`] did not.
    pub async fn validate(&self, circuit: &Circuit) -> Result<()> {
        if !circuit.key.info.can_prove() && circuit.sources.r1cs.is_none() {
            return Ok(());
        }
        circuit.key.info.require_proving()?;
        let check = |host: &Host, prover: &dyn Prover, sources: &KeySources| {
            sources.r1cs.as_ref().map_or(Ok(()), |r1cs| prover.check_r1cs(host, &**r1cs))
        };
        self.with_prover(self.host(self.cores.clone(), None)?, circuit, None, check).await
    }

    /// Refuses a proof that could not be made whatever its witness.
    pub fn check_provable(&self, circuit: &Circuit, options: &ProveOptions) -> Result<()> {
        circuit.key.info.require_proving()?;
        self.pool.pinned(options.pin)?;
        match options.encoding {
            ProofEncoding::Arkworks => Err(Problem::unsupported("encoding", "arkworks proofs")),
            ProofEncoding::Evm if circuit.key.info.curve != Curve::Bn254 => {
                Err(Problem::new(ErrorReason::CurveMismatch, "EVM calldata needs the curve bn254")
                    .in_field("encoding"))
            }
            _ => Ok(self.admission.check_fits(&self.demand(circuit, None))?),
        }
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
        let (clock, mut host) =
            (Arc::new(PhaseClock::new(on_phase)), self.host(self.cores.clone(), options.pin)?);
        clock.enter(v1::Phase::Waiting);
        let observer = clock.clone();
        host.on_phase = Arc::new(move |phase| observer.enter(convert::phase(phase)));
        let prove =
            |host: &Host, prover: &dyn Prover, sources: &KeySources| prover.prove(host, sources, witness()?);
        let result = self.with_prover(host, circuit, options.job_priority, prove).await;

        let (outcome, phases) =
            (result.as_ref().map_or_else(outcome_label, |_| "proved"), clock.finish(&self.phase_seconds));
        self.proofs.with_label_values(&[outcome]).inc();
        let reason = result.as_ref().err().map(Problem::reason_name);
        tracing::info!(key = circuit.key_sha256, outcome, reason, phases, "proof ended");
        let proved = result?;
        let encoding = if options.encoding == ProofEncoding::Evm {
            let Calldata { proof, public } = Calldata::from_json(&proved.json)?;
            Encoding::Evm(v1::EvmProof {
                proof: proof.concat().into(),
                public_signals: public.concat().into(),
            })
        } else {
            Encoding::Snarkjs(v1::SnarkjsProof {
                proof_json: proved.json.proof,
                public_json: proved.json.public,
            })
        };
        Ok(v1::ProveResponse {
            proof: Some(v1::Proof { encoding: Some(encoding) }),
            key_sha256: circuit.key_sha256.clone(),
            ran: convert::ran(&proved.ran),
            warnings: circuit.key.warnings(),
        })
    }

    pub async fn verify(&self, circuit: &Circuit, request: v1::VerifyRequest) -> Result<v1::VerifyResponse> {
        let json =
            match request.proof.and_then(|proof| proof.encoding).ok_or_else(|| Problem::missing("proof"))? {
                Encoding::Snarkjs(files) => ProofJson { proof: files.proof_json, public: files.public_json },
                _ => {
                    return Err(Problem::unsupported(
                        "proof",
                        "verifying proofs in encodings other than snarkjs",
                    ));
                }
            };
        let (verifier, pin) = (circuit.key.verifier.clone(), convert::pin(request.device_kind)?);

        let result = self.light(pin, move |host| verifier.verify(host, &json)).await;
        let outcome = result
            .as_ref()
            .map_or_else(outcome_label, |verdict| if verdict.valid { "valid" } else { "invalid" });
        self.verifications.with_label_values(&[outcome]).inc();
        let verdict = result?;
        Ok(v1::VerifyResponse {
            verdict: if verdict.valid { v1::Verdict::Valid } else { v1::Verdict::Invalid }.into(),
            key_sha256: circuit.key_sha256.clone(),
            ran: convert::ran(&verdict.ran),
            warnings: circuit.key.warnings(),
        })
    }
}
