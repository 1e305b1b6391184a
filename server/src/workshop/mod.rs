//! The work itself, on this machine. The daemon and in-process commands both go through here.

mod blobs;
mod checks;
mod computing;
pub mod cost;
mod gate;
mod generating;
mod intake;
mod outcomes;
mod proving;
mod settings;
mod timeline;

use std::{collections::HashMap, path::PathBuf, sync::Arc};

use parking_lot::Mutex;
use prometheus::Registry;
use proverd_algebra::lanes::Isa;
use proverd_circom::Limits;
use proverd_cpu::Cpu;
use proverd_engine::{Cancel, Cores, DeviceKind};
use proverd_proto::v1::{self, ErrorReason};
use proverd_protocols::{Host, KeyInfo, KeySources, Verifier, Weakness, open_verifier};
use proverd_scheduler::{Admission, Coalescer, DeviceSpec, Metrics, Pool, Tenant, Watchdog};

use self::{checks::Claims, gate::Gate, outcomes::Outcomes, timeline::Recent};
pub use self::{
    checks::{check_count, verify_result},
    computing::{Caller, Task},
    generating::GeneratorFile,
    intake::{Intake, Reservation},
    proving::{Form, ProveOptions, Witness},
    settings::{Machine, Settings},
    timeline::{OnPhase, Origin, Stretch, Timeline},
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
    pub weakness: Option<Weakness>,
}

impl OpenKey {
    pub fn warnings(&self) -> Vec<v1::Warning> {
        self.weakness.into_iter().map(convert::warning).collect()
    }
}

#[derive(Clone)]
pub struct Circuit {
    pub tenant: Tenant,
    /// Equal for two circuits only if they may share a resident key.
    pub cache_key: String,
    pub key_sha256: String,
    /// Whether its owner wants verdicts even if anyone can forge its proofs.
    pub allows_forgeable_key: bool,
    pub key: OpenKey,
    pub sources: KeySources,
    pub generator: Option<GeneratorFile>,
}

pub struct Workshop {
    pub pool: Pool,
    pub admission: Arc<Admission>,
    /// For witnesses and uploads.
    pub intake: Intake,
    /// For request messages, apart so that a large witness cannot shut them out.
    pub messages: Intake,
    pub metrics: Metrics,
    pub outcomes: Outcomes,
    pub recent: Recent,
    cores: Cores,
    isa: Isa,
    cpu: Arc<Cpu>,
    /// Small work, which never waits behind a proof.
    light_work: Gate,
    coalescers: Mutex<HashMap<Option<DeviceKind>, Arc<Coalescer<Claims>>>>,
    require_contribution: bool,
    allows_forgeable_keys: bool,
    generator_limits: Limits,
    /// Where compiled generators outlive the process. A daemon has none, and keeps them in memory.
    pub module_cache: Option<PathBuf>,
}

impl Workshop {
    pub fn new(
        settings: &Settings,
        devices: Vec<DeviceSpec>,
        watchdog: Watchdog,
        registry: &Registry,
        metrics: &Metrics,
    ) -> Result<Self> {
        let cores = Cores::new(settings.machine.threads())
            .map_err(|error| Problem::new(ErrorReason::DeviceFault, error))?;
        let isa = settings.machine.cpu_arithmetic.unwrap_or_else(Isa::best);
        let (cpu, budget) = (Arc::new(Cpu::new(cores.clone(), isa)), settings.machine.memory_budget());
        let for_proofs = (budget - budget / 8).saturating_sub(BASE_BYTES);
        Ok(Self {
            pool: Pool::new(cpu.clone(), cores.count(), devices, watchdog, metrics.clone()),
            admission: Admission::new(for_proofs, settings.concurrent_proofs(), metrics.clone()),
            intake: Intake::new(budget / 16),
            messages: Intake::new(budget / 16),
            light_work: Gate::new(2 * cores.count().min(64), MAX_WAITING_LIGHT_WORK),
            cores,
            isa,
            cpu,
            require_contribution: settings.require_contribution,
            allows_forgeable_keys: settings.allow_forgeable_key,
            generator_limits: Limits {
                memory_bytes: settings.generator_memory.as_u64(),
                time: settings.generator_timeout,
            },
            module_cache: None,
            outcomes: Outcomes::new(registry),
            recent: Recent::default(),
            coalescers: Mutex::default(),
            metrics: metrics.clone(),
        })
    }

    fn host(&self, cores: Cores, pin: Option<DeviceKind>) -> Result<Host> {
        Ok(self.host_on(cores, self.pool.pinned(pin)?))
    }

    fn host_on(&self, cores: Cores, pool: Pool) -> Host {
        let (engine, cpu) = (Arc::new(pool), self.cpu.clone());
        Host { cores, isa: self.isa, cancel: Cancel::default(), engine, cpu, on_phase: Arc::new(|_| ()) }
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

    /// For a command that has the process to itself, and so needs no admission.
    pub async fn alone<R: Send + 'static>(
        &self,
        pin: Option<DeviceKind>,
        work: impl FnOnce(&Host) -> proverd_protocols::Result<R> + Send + 'static,
    ) -> Result<R> {
        Self::blocking(self.host(self.cores.clone(), pin)?, work).await
    }

    pub async fn open_key(&self, sources: KeySources) -> Result<OpenKey> {
        let open = move |host: &Host| {
            let info = KeyInfo::read(&sources)?;
            let verifier = open_verifier(host, &sources)?;
            Ok(OpenKey { info, weakness: verifier.weakness(), verifier })
        };
        let key = self.light(None, open).await?;
        if let Some(weakness) = key.weakness.filter(|_| self.require_contribution) {
            return Err(Problem::new(ErrorReason::NoContribution, weakness).in_field("key"));
        }
        Ok(key)
    }

    /// Refuses a key under which a verdict would mean nothing, unless that is what was asked for.
    fn check_verifiable(&self, circuit: &Circuit) -> Result<()> {
        let is_allowed = circuit.allows_forgeable_key || self.allows_forgeable_keys;
        let Some(weakness) = circuit.key.weakness.filter(|_| !is_allowed) else { return Ok(()) };
        let message = format!(
            "{weakness}. To verify under it all the same, give --allow-forgeable-key with the key file or to `circuit add`"
        );
        Err(Problem::new(ErrorReason::ForgeableKey, message).in_field("key"))
    }
}
