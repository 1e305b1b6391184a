//! A witness generator: compiling it, checking it against a key, and running it.

use proverd_algebra::lanes::Isa;
use proverd_engine::Cancel;
use proverd_protocols::{
    KeyInfo, Reason, Refusal, Result, Source,
    formats::{FileKind, inputs},
};
use wasmtime::InstancePre;

use crate::{
    compiler::{self, Compiler},
    field, imports,
    instance::Instance,
    log::{Log, OnLine},
    refusal::{GENERATOR, refusal},
    sandbox::{self, Limits, State},
};

/// The size of the largest `.wasm` file that is accepted.
pub const MAX_MODULE_BYTES: u64 = 256 << 20;

/// Refuses what is plainly no module, or too large a one.
pub fn check_file(file: &dyn Source) -> Result<()> {
    match FileKind::of(file)? {
        FileKind::Wasm if file.size() <= MAX_MODULE_BYTES => Ok(()),
        FileKind::Wasm => {
            let message = format!("the witness generator is over the limit of {MAX_MODULE_BYTES} bytes");
            Err(refusal(Reason::LimitExceeded, GENERATOR, message).into())
        }
        other => {
            let wrong_kind = other.instead_of("witness generator", "circom's .wasm");
            Err(Refusal { input: GENERATOR, ..wrong_kind }.into())
        }
    }
}

/// A compiled module. Each use starts from a new instance of it.
pub struct Generator {
    module: InstancePre<State>,
    isa: Isa,
}

impl Generator {
    /// An upper estimate of the memory that a module of this size holds once compiled.
    pub fn resident_bytes(file_bytes: u64) -> u64 {
        compiler::max_code_bytes(file_bytes)
    }

    /// An estimate of the memory that compiling a module of this size takes, on top of [`Self::resident_bytes`].
    pub fn compiling_bytes(file_bytes: u64) -> u64 {
        // About twice what circomlib's Poseidon and SHA-256 take. Most is for the functions being compiled.
        16 * file_bytes + 64 * file_bytes.min(4 << 20) + (4 << 20)
    }

    /// Compiles a `.wasm` file, or loads it from the compiler's cache, and links its imports.
    pub fn compile(compiler: &Compiler, file: &dyn Source, cancel: &Cancel) -> Result<Self> {
        check_file(file)?;
        let wasm = file.head(MAX_MODULE_BYTES)?;
        let module = compiler.compile(wasm, cancel)?;
        let module = imports::link(&module, compiler.isa)?;
        Ok(Self { module, isa: compiler.isa })
    }

    /// Whether circom's field runtime was replaced by ours.
    pub fn has_native_runtime(&self) -> bool {
        self.module.module().get_export(field::SIGNALS_EXPORT).is_some()
    }

    /// Refuses a generator that is not for this key's circuit, as far as that shows without inputs.
    pub fn check(&self, key: &KeyInfo, limits: Limits, cancel: &Cancel) -> Result<()> {
        sandbox::run(&self.module, limits, cancel, |store, module| {
            Instance::open(store, module, Some(key))?.check_exports()
        })
    }

    /// A `.wtns` file for a key, from the text of an `input.json`. The circuit's `log()` goes nowhere.
    pub fn generate(&self, key: &KeyInfo, inputs: &str, limits: Limits, cancel: &Cancel) -> Result<Vec<u8>> {
        let signals = inputs::read(inputs)?;
        sandbox::run(&self.module, limits, cancel, |store, module| {
            Instance::open(store, module, Some(key))?.witness(&signals, self.isa)
        })
    }

    /// As [`Self::generate`] with no key, for the owner of the inputs. Each line of the circuit's `log()` goes to
    /// `on_line`.
    pub fn generate_with_log(
        &self,
        inputs: &str,
        on_line: OnLine,
        limits: Limits,
        cancel: &Cancel,
    ) -> Result<Vec<u8>> {
        let signals = inputs::read(inputs)?;
        sandbox::run(&self.module, limits, cancel, |store, module| {
            store.data_mut().log = Some(Log::new(on_line));
            Instance::open(store, module, None)?.witness(&signals, self.isa)
        })
    }
}
