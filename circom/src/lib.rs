//! Witnesses from circom 2's `.wasm` generators. docs/inputs.md describes what users see.
//!
//! This crate is a part of `proverd`; its Rust interface is not stable.
#![doc(hidden)]

mod cache;
mod compiler;
mod field;
mod instance;
mod log;
mod runtime;
mod sandbox;

use proverd_algebra::lanes::Isa;
use proverd_engine::Cancel;
use proverd_protocols::{
    KeyInfo, Reason, Refusal, Result, Source,
    formats::{FileKind, inputs},
};
use wasmtime::InstancePre;

pub use self::{
    compiler::{Compiler, compile_and_exit_if_asked},
    log::OnLine,
    sandbox::Limits,
};
use self::{instance::Instance, log::Log, sandbox::State};

pub const MAX_MODULE_BYTES: u64 = 256 << 20;

const GENERATOR: &str = "witness_generator";

/// FNV-1a.
fn fnv(units: impl Iterator<Item = u64>) -> u64 {
    units.fold(0xcbf2_9ce4_8422_2325, |hash, unit| (hash ^ unit).wrapping_mul(0x100_0000_01b3))
}

fn refusal(reason: Reason, input: &'static str, message: impl Into<String>) -> Refusal {
    Refusal { reason, input, message: message.into() }
}

fn not_circoms(cause: impl std::fmt::Display) -> Refusal {
    // The cause may quote the module's own names.
    let cause: String =
        cause.to_string().chars().take(200).map(|c| if c.is_control() { ' ' } else { c }).collect();
    refusal(
        Reason::GeneratorInvalid,
        GENERATOR,
        format!("the .wasm is no witness generator of circom 2: {cause}"),
    )
}

/// Refuses what is plainly no module, or too large a one.
pub fn check_file(file: &dyn Source) -> Result<()> {
    match FileKind::of(file)? {
        FileKind::Wasm if file.size() <= MAX_MODULE_BYTES => Ok(()),
        FileKind::Wasm => {
            let message = format!("the witness generator is over the limit of {MAX_MODULE_BYTES} bytes");
            Err(refusal(Reason::LimitExceeded, GENERATOR, message).into())
        }
        other => {
            Err(Refusal { input: GENERATOR, ..other.instead_of("witness generator", "circom's .wasm") }
                .into())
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
        10 * file_bytes + (1 << 20)
    }

    /// An estimate of the memory that compiling it takes on top of that.
    pub fn compiling_bytes(file_bytes: u64) -> u64 {
        // About twice what circomlib's Poseidon and SHA-256 take. Most is for the functions in hand.
        16 * file_bytes + 64 * file_bytes.min(4 << 20) + (4 << 20)
    }

    pub fn compile(compiler: &Compiler, file: &dyn Source, cancel: &Cancel) -> Result<Self> {
        check_file(file)?;
        let module = compiler.compile(file.head(MAX_MODULE_BYTES)?, cancel)?;
        Ok(Self { module: runtime::link(&module, compiler.isa)?, isa: compiler.isa })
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

    /// The same with no key, for the owner of the inputs, who may see the circuit's `log()`.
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
