//! Witnesses from circom 2's `.wasm` generators. docs/inputs.md describes what users see.
//!
//! This crate is a part of `proverd`; its Rust interface is not stable.
#![doc(hidden)]

mod compiler;
mod instance;
mod montgomery;
mod runtime;
mod sandbox;

use proverd_algebra::{Curve, PairingCurve, with_curve};
use proverd_engine::Cancel;
use proverd_protocols::{
    KeyInfo, Reason, Refusal, Result, Source,
    formats::{FileKind, inputs},
};
use wasmtime::InstancePre;

pub use self::{
    compiler::{Compiler, compile_and_exit_if_asked},
    sandbox::Limits,
};
use self::{instance::Instance, sandbox::State};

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
pub struct Generator(InstancePre<State>);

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

    /// The result serves keys on this curve only.
    pub fn compile(compiler: &Compiler, file: &dyn Source, curve: Curve, cancel: &Cancel) -> Result<Self> {
        check_file(file)?;
        Ok(Self(runtime::link(&compiler.compile(file.head(MAX_MODULE_BYTES)?, curve, cancel)?)?))
    }

    /// Refuses a generator that is not for this key's circuit, as far as that shows without inputs.
    pub fn check(&self, key: &KeyInfo, limits: Limits, cancel: &Cancel) -> Result<()> {
        sandbox::run(&self.0, limits, cancel, |store, module| {
            Instance::open(store, module, key)?.check_exports()
        })
    }

    /// A `.wtns` file, from the text of an `input.json`.
    pub fn generate(&self, key: &KeyInfo, inputs: &str, limits: Limits, cancel: &Cancel) -> Result<Vec<u8>> {
        let signals = inputs::read(inputs)?;
        sandbox::run(&self.0, limits, cancel, |store, module| {
            let mut instance = Instance::open(store, module, key)?;
            with_curve!(key.curve, E => instance.compute::<<E as PairingCurve>::Fr>(&signals))?;
            instance.witness(key)
        })
    }
}
