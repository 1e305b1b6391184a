//! The work itself, on this machine. The daemon and in-process commands both go through here.

mod checks;
mod computing;
pub mod cost;
mod gate;
mod intake;
mod phases;
mod proving;
mod settings;

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use prometheus::{HistogramOpts, HistogramVec, IntCounterVec, Opts, Registry, exponential_buckets};
use proverd_algebra::lanes::Isa;
use proverd_cpu::Cpu;
use proverd_engine::{Cancel, Cores, DeviceKind};
use proverd_proto::v1::{self, ErrorReason};
use proverd_protocols::{Host, KeyInfo, KeySources, Verifier, Warning, open_verifier};
use proverd_scheduler::{Admission, Coalescer, Metrics, Pool, Recruit, Tenant, Watchdog, register};

use self::{checks::Claims, gate::Gate};
pub use self::{
    checks::{check_count, verify_result},
    computing::{Caller, Task},
    intake::{Intake, Reservation},
    phases::OnPhase,
    proving::ProveOptions,
    settings::{Machine, Settings},
};
use crate::{
    convert,
    problem::{Problem, Result},
};

/// What the process takes before any work: its code, stacks, database and cache of verifying keys.
const BASE_BYTES: u64 = 96 << 20;
const MAX_WAITING_LIGHT_WORK: usize = 4096;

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
    pub tenant: Tenant,
    /// Equal for two circuits only if they may share a resident key.
    pub residence: String,
    pub key_sha256: String,
    pub key: OpenKey,
    pub sources: KeySources,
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
    coalescers: Mutex<HashMap<Option<DeviceKind>, Arc<Coalescer<Claims>>>>,
    metrics: Metrics,
    require_contribution: bool,
    phase_seconds: HistogramVec,
    proofs: IntCounterVec,
    verifications: IntCounterVec,
}

fn outcome_label(problem: &Problem) -> &'static str {
    if problem.is_refusal() { "refused" } else { "fault" }
}

impl Workshop {
    pub fn new(
        settings: &Settings,
        devices: Vec<Recruit>,
        watchdog: Watchdog,
        registry: &Registry,
        metrics: &Metrics,
    ) -> Result<Self> {
        let cores = Cores::new(settings.machine.threads())
            .map_err(|error| Problem::new(ErrorReason::DeviceFault, error))?;
        let isa = settings.machine.cpu_arithmetic.unwrap_or_else(Isa::best);
        let (cpu, budget) = (Arc::new(Cpu::new(cores.clone(), isa)), settings.machine.memory_budget());
        let for_proofs = (budget - budget / 8).saturating_sub(BASE_BYTES);
        let counters =
            |name, help, labels| register(registry, IntCounterVec::new(Opts::new(name, help), labels));
        let phase_seconds = exponential_buckets(0.001, 3.0, 13).and_then(|buckets| {
            let options =
                HistogramOpts::new("proverd_proof_phase_seconds", "Time that proofs spent in each phase.");
            HistogramVec::new(options.buckets(buckets), &["phase"])
        });
        Ok(Self {
            pool: Pool::new(cpu.clone(), cores.count(), devices, watchdog, metrics.clone()),
            admission: Admission::new(for_proofs, settings.concurrent_proofs.get(), metrics.clone()),
            intake: Intake::new(budget / 16),
            messages: Intake::new(budget / 16),
            light_work: Gate::new(2 * cores.count().min(64), MAX_WAITING_LIGHT_WORK),
            cores,
            isa,
            cpu,
            require_contribution: settings.require_contribution,
            phase_seconds: register(registry, phase_seconds),
            proofs: counters(
                "proverd_proofs_total",
                "Attempts at a proof that ran to their end.",
                &["outcome"],
            ),
            verifications: counters(
                "proverd_verifications_total",
                "Proofs, signatures and pairing checks that went through a batch.",
                &["kind", "outcome"],
            ),
            coalescers: Mutex::default(),
            metrics: metrics.clone(),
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
        let (_guard, span) = (host.cancel.on_drop(), tracing::Span::current());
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

    pub async fn open_key(&self, sources: KeySources) -> Result<OpenKey> {
        let open = move |host: &Host| {
            Ok(OpenKey { info: KeyInfo::read(&sources)?, verifier: open_verifier(host, &sources)? })
        };
        let key = self.light(None, open).await?;
        if self.require_contribution && key.verifier.warnings().contains(&Warning::NoContribution) {
            return Err(
                Problem::new(ErrorReason::NoContribution, Warning::NoContribution.message()).in_field("key")
            );
        }
        Ok(key)
    }
}
