//! Witnesses from inputs. Generators are admitted by memory as proofs are, but have slots of their own.

use std::{path::Path, sync::Arc, time::Duration};

use proverd_circom::{Compiler, Generator, Limits, OnLine};
use proverd_proto::v1::{ErrorReason, GeneratorRuntime};
use proverd_protocols::{Host, Phase, Source, formats::text, limits::MAX_INPUT_JSON_BYTES};
use proverd_scheduler::{Demand, Stage, Ticket};

use super::{Circuit, Workshop, cost, proving::ReadWitness};
use crate::problem::{Problem, Result};

/// A module takes 40 bytes for each signal, and the compiler drops many of those from the witness.
const FIRST_BYTES_PER_WIRE: u64 = 256;
const FIRST_SPARE_BYTES: u64 = 4 << 20;
/// Few modules need more than that, so only those are run again, each time with this much more.
const MEMORY_STEP: u64 = 8;
/// The file as it came, a copy, and its text.
const COPIES_OF_INPUTS: u64 = 4;

/// It stays this program even when an upgrade replaces the file.
const OWN_BINARY: &str = "/proc/self/exe";
/// So that a short `--generator-timeout` does not shut out large modules.
const LEAST_COMPILING_TIME: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub struct GeneratorFile {
    /// Equal for two circuits only if they may share a compiled module.
    pub cache_key: String,
    pub source: Arc<dyn Source>,
}

/// A name can be far longer in the list of signals than in the file, but their number has a limit.
fn bytes_for_inputs(file_bytes: u64) -> u64 {
    COPIES_OF_INPUTS * file_bytes + (100 * file_bytes).min(32 << 20)
}

/// A witness that the daemon made cannot be made again by its user, so the refusal says what can be.
pub(super) fn blame_generator(problem: Problem) -> Problem {
    if problem.field != "witness" {
        return problem;
    }
    let symptom = problem.message.split(';').next().unwrap_or_default();
    let message = format!(
        "the witness generator gave a witness that the key does not take ({symptom}); are the .wasm and the key from one compilation of the circuit?"
    );
    Problem { message, ..problem.in_field("witness_generator") }
}

fn compile(
    host: &Host,
    module: &dyn Source,
    limits: Limits,
    cache: Option<&Path>,
) -> proverd_protocols::Result<Generator> {
    let limits = Limits { time: limits.time.max(LEAST_COMPILING_TIME), ..limits };
    let compiler = Compiler {
        program: Path::new(OWN_BINARY),
        threads: host.cores.count(),
        limits,
        isa: host.isa,
        cache,
    };
    Generator::compile(&compiler, module, &host.cancel)
}

impl Circuit {
    pub fn require_generator(&self) -> Result<&GeneratorFile> {
        self.generator.as_ref().ok_or_else(|| {
            let message = "the witness is JSON, but the circuit has no witness generator; give its .wasm with --wasm, or send a .wtns file";
            Problem::new(ErrorReason::WrongFileKind, message).in_field("witness")
        })
    }
}

impl Workshop {
    /// Waits for admission, and runs `work` with the compiled module and as much memory as it turns out to need.
    /// `work` completes the ticket if it generates.
    async fn with_generator<R: Send + 'static>(
        &self,
        host: &Host,
        circuit: &Circuit,
        (job_priority, other_bytes): (Option<i32>, u64),
        work: impl Fn(&Host, &Generator, Limits, &mut Ticket) -> proverd_protocols::Result<R>
        + Send
        + Sync
        + 'static,
    ) -> Result<R> {
        let (file, work) = (circuit.require_generator()?, Arc::new(work));
        let file_bytes = file.source.size();
        let key_bytes = Generator::resident_bytes(file_bytes);
        let room = self.admission.generator_room(key_bytes).saturating_sub(other_bytes);
        let most = self.generator_limits.memory_bytes.min(room);
        let mut memory_bytes =
            most.min(FIRST_BYTES_PER_WIRE * u64::from(circuit.key.info.wires) + FIRST_SPARE_BYTES);
        loop {
            let is_compiled = self.admission.is_resident(&file.cache_key);
            let own_bytes = memory_bytes.max(if is_compiled {
                0
            } else {
                Generator::compiling_bytes(file_bytes).min(room)
            });
            let demand = Demand {
                tenant: circuit.tenant.clone(),
                stage: Stage::Generate,
                key: file.cache_key.clone(),
                key_bytes,
                working_bytes: own_bytes + other_bytes,
                cost: cost::of_generating(&circuit.key.info),
                later_cost: cost::of_proof(&circuit.key.info),
                job_priority,
            };
            let (mut ticket, source, work) =
                (self.admission.admit(demand).await?, file.source.clone(), work.clone());
            let limits = Limits { memory_bytes, ..self.generator_limits };
            let cache = self.module_cache.clone();
            // `blocking` cancels its host when it ends.
            let result = Self::blocking(Host { cancel: Default::default(), ..host.clone() }, move |host| {
                let generator = ticket.key(&host.cancel, || {
                    let _phase = host.enter(Phase::LoadKey);
                    compile(host, &*source, Limits { memory_bytes: own_bytes, ..limits }, cache.as_deref())
                        .map(Arc::new)
                })?;
                work(host, &generator, limits, &mut ticket)
            });
            match result.await {
                Err(problem)
                    if problem.reason == ErrorReason::GeneratorOutOfMemory && memory_bytes < most =>
                {
                    memory_bytes = most.min(own_bytes * MEMORY_STEP);
                }
                result => return result,
            }
        }
    }

    pub(super) async fn validate_generator(
        &self,
        host: &Host,
        circuit: &Circuit,
    ) -> Result<GeneratorRuntime> {
        let key = circuit.key.info.clone();
        self.with_generator(host, circuit, (None, 0), move |host, generator, limits, _| {
            generator.check(&key, limits, &host.cancel)?;
            Ok(if generator.has_native_runtime() {
                GeneratorRuntime::Native
            } else {
                GeneratorRuntime::Module
            })
        })
        .await
    }

    /// A `.wtns` file with no key, for a command that has the process to itself.
    pub async fn generate_alone(
        &self,
        module: Arc<dyn Source>,
        inputs: String,
        log: OnLine,
    ) -> Result<Vec<u8>> {
        let (limits, cache) = (self.generator_limits, self.module_cache.clone());
        self.alone(None, move |host| {
            let memory_bytes = limits.memory_bytes.max(Generator::compiling_bytes(module.size()));
            let generator = compile(host, &*module, Limits { memory_bytes, ..limits }, cache.as_deref())?;
            generator.generate_with_log(&inputs, log, limits, &host.cancel)
        })
        .await
    }

    /// A `.wtns` file.
    pub(super) async fn generate(
        &self,
        host: &Host,
        circuit: &Circuit,
        job_priority: Option<i32>,
        (input_bytes, read): (u64, ReadWitness),
    ) -> Result<Vec<u8>> {
        let key = circuit.key.info.clone();
        let other_bytes = bytes_for_inputs(input_bytes.min(MAX_INPUT_JSON_BYTES)) + 32 * u64::from(key.wires);
        self.with_generator(
            host,
            circuit,
            (job_priority, other_bytes),
            move |host, generator, limits, ticket| {
                let _phase = host.enter(Phase::Generate);
                let inputs =
                    text::decode(&read()?.head(MAX_INPUT_JSON_BYTES + 1)?, "input", MAX_INPUT_JSON_BYTES)?;
                generator.generate(&key, &inputs, limits, &host.cancel).inspect(|_| ticket.complete())
            },
        )
        .await
    }
}
