//! Witnesses from inputs. Generators are admitted by memory as proofs are, but have slots of their own.

use std::{path::Path, sync::Arc, time::Duration};

use proverd_circom::{Compiler, Generator, Limits, OnLine};
use proverd_protocols::{Host, Phase, Source, formats::text, limits::MAX_INPUT_JSON_BYTES};
use proverd_scheduler::{Demand, Slot, Stage, Ticket};

use crate::{
    circuit::Circuit,
    cost,
    door::WorkFiles,
    error::{Error, Result},
    reason::Reason,
    runtime::Runtime,
};

/// The memory for each wire on a module's first try. A module takes 40 bytes for each signal, and the
/// compiler drops many of those from the witness.
const FIRST_BYTES_PER_WIRE: u64 = 256;
/// The memory that a first try gets besides.
const FIRST_SPARE_BYTES: u64 = 4 << 20;
/// Few modules need more than that, so only those are run again, each time with this many times as much.
const MEMORY_STEP: u64 = 8;
/// The file of inputs as it came, a copy, and its text.
const COPIES_OF_INPUTS: u64 = 4;
/// A signal's name can be far longer in the list of signals than in the file of inputs.
const SIGNAL_BYTES_PER_INPUT_BYTE: u64 = 100;
/// The number of signals has a limit, and so has the memory of their list.
const MAX_SIGNAL_LIST_BYTES: u64 = 32 << 20;
/// The size of one value in a `.wtns` file.
const BYTES_PER_WIRE: u64 = 32;

/// The program that compiles modules. It stays this program even when an upgrade replaces the file.
const OWN_BINARY: &str = "/proc/self/exe";
/// The least time for compiling, so that a short `--generator-timeout` does not shut out large modules.
const LEAST_COMPILING_TIME: Duration = Duration::from_secs(60);

/// Whose field arithmetic a witness generator runs on. The witness is the same with either.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GeneratorArithmetic {
    /// Ours, in place of circom's.
    Native,
    /// The module's own, which was not recognised. It is several times slower.
    Module,
}

/// Returns the memory that reading a file of inputs may take.
fn bytes_for_inputs(file_bytes: u64) -> u64 {
    let signal_list_bytes = (SIGNAL_BYTES_PER_INPUT_BYTE * file_bytes).min(MAX_SIGNAL_LIST_BYTES);
    COPIES_OF_INPUTS * file_bytes + signal_list_bytes
}

/// Turns the refusal of a generated witness into one of its generator.
///
/// A witness that was generated here cannot be made again by its user, so the refusal says what can be.
pub(super) fn blame_generator(error: Error) -> Error {
    if error.field != Some("witness") {
        return error;
    }
    let symptom = error.message.split(';').next().unwrap_or_default();
    let message = format!(
        "the witness generator gave a witness that the key does not take ({symptom}); are the .wasm and the \
         key from one compilation of the circuit?"
    );
    Error { message, ..error.in_field("witness_generator") }
}

fn compile(
    host: &Host,
    module: &dyn Source,
    limits: Limits,
    cache: Option<&Path>,
) -> proverd_protocols::Result<Generator> {
    let compiler = Compiler {
        program: Path::new(OWN_BINARY),
        threads: host.cores.count(),
        limits: Limits { time: limits.time.max(LEAST_COMPILING_TIME), ..limits },
        isa: host.isa,
        cache,
    };
    Generator::compile(&compiler, module, &host.cancel)
}

impl Runtime {
    /// Makes a `.wtns` file with no key, for a command that has the process to itself.
    pub async fn generate_alone(
        &self,
        module: Arc<dyn Source>,
        inputs: String,
        log: OnLine,
    ) -> Result<Vec<u8>> {
        let limits = self.generator_limits();
        let cache = self.settings.module_cache.clone();
        let generate = move |host: &Host| {
            let memory_bytes = limits.memory_bytes.max(Generator::compiling_bytes(module.size()));
            let generator = compile(host, &*module, Limits { memory_bytes, ..limits }, cache.as_deref())?;
            generator.generate_with_log(&inputs, log, limits, &host.cancel)
        };
        self.run_alone(None, generate).await
    }

    /// Makes the `.wtns` file for a proof, from a file of inputs.
    pub(super) async fn generate(
        &self,
        host: &Host,
        circuit: &Circuit,
        job_priority: Option<i32>,
        inputs: Arc<dyn Source>,
    ) -> Result<Vec<u8>> {
        let key = circuit.key.header.require_proving()?.clone();
        let witness_bytes = BYTES_PER_WIRE * u64::from(key.wires);
        let other_bytes = bytes_for_inputs(inputs.size().min(MAX_INPUT_JSON_BYTES)) + witness_bytes;
        let generate = move |host: &Host, generator: &Generator, limits: Limits, ticket: &mut Ticket| {
            let _phase = host.enter(Phase::Generate);
            // The copy is freed before the generator runs.
            let inputs = {
                let bytes = inputs.head(MAX_INPUT_JSON_BYTES + 1)?;
                text::decode(&bytes, "input", MAX_INPUT_JSON_BYTES)?
            };
            let witness = generator.generate(&key, &inputs, limits, &host.cancel)?;
            ticket.complete();
            Ok(witness)
        };
        self.with_generator(host, circuit, job_priority, other_bytes, generate).await
    }

    /// Compiles the circuit's generator, and checks that it suits the key.
    pub(super) async fn validate_generator(
        &self,
        host: &Host,
        circuit: &Circuit,
    ) -> Result<GeneratorArithmetic> {
        let key = circuit.key.header.require_proving()?.clone();
        let validate = move |host: &Host, generator: &Generator, limits: Limits, _: &mut Ticket| {
            generator.check(&key, limits, &host.cancel)?;
            if generator.has_native_runtime() {
                Ok(GeneratorArithmetic::Native)
            } else {
                Ok(GeneratorArithmetic::Module)
            }
        };
        self.with_generator(host, circuit, None, 0, validate).await
    }

    fn generator_limits(&self) -> Limits {
        Limits { memory_bytes: self.settings.generator_memory_bytes, time: self.settings.generator_timeout }
    }

    /// Waits for admission, and runs `work` with the compiled module and as much memory as it turns
    /// out to need.
    ///
    /// `work` takes `other_bytes` outside the module, and completes the ticket if it generates.
    async fn with_generator<R: Send + 'static>(
        &self,
        host: &Host,
        circuit: &Circuit,
        job_priority: Option<i32>,
        other_bytes: u64,
        work: impl Fn(&Host, &Generator, Limits, &mut Ticket) -> proverd_protocols::Result<R>
        + Send
        + Sync
        + 'static,
    ) -> Result<R> {
        let file = circuit.require_generator()?;
        let key = circuit.key.header.require_proving()?;
        let work = Arc::new(work);
        let file_bytes = file.source.size();
        let resident_bytes = Generator::resident_bytes(file_bytes);
        let room = self.admission.generator_room(resident_bytes).saturating_sub(other_bytes);
        let most_bytes = self.settings.generator_memory_bytes.min(room);
        let mut memory_bytes =
            most_bytes.min(FIRST_BYTES_PER_WIRE * u64::from(key.wires) + FIRST_SPARE_BYTES);
        loop {
            // Compiling ends before running starts, so the larger of the two is what counts.
            let mut peak_bytes = memory_bytes;
            if !self.is_resident(&file.cache_key) {
                peak_bytes = peak_bytes.max(Generator::compiling_bytes(file_bytes).min(room));
            }
            let demand = Demand {
                tenant: circuit.tenant.clone(),
                slot: Slot::Generate,
                stage: Stage::Generate,
                key: Some(file.cache_key.demand(resident_bytes)),
                working_bytes: peak_bytes + other_bytes,
                cost: cost::of_generating(key),
                later_cost: cost::of_proof(&circuit.key.header),
                job_priority,
            };
            let files = WorkFiles { of_key: Vec::from_iter(file.stored.as_deref()), other: None };

            let running_limits = Limits { memory_bytes, ..self.generator_limits() };
            let compiling_limits = Limits { memory_bytes: peak_bytes, ..self.generator_limits() };
            let module = file.source.clone();
            let cache = self.settings.module_cache.clone();
            let work = work.clone();
            let attempt = move |host: &Host, mut ticket: Ticket| {
                let generator = ticket.key(&host.cancel, || {
                    let _phase = host.enter(Phase::LoadKey);
                    compile(host, &*module, compiling_limits, cache.as_deref()).map(Arc::new)
                })?;
                work(host, &generator, running_limits, &mut ticket)
            };
            match self.run_with_files(host, demand, files, attempt).await {
                Err(error) if error.reason == Reason::GeneratorOutOfMemory && memory_bytes < most_bytes => {
                    memory_bytes = most_bytes.min(peak_bytes * MEMORY_STEP);
                }
                result => return result,
            }
        }
    }
}
