//! The limits and policies that a runtime is made with.

use std::{num::NonZeroUsize, path::PathBuf, time::Duration};

use crate::machine::Machine;

/// How much the work may take, and which keys it may use.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The threads, memory and instructions.
    pub machine: Machine,
    /// The proofs that share the threads at one time. As many witnesses may be generated beside them.
    pub concurrent_proofs: Option<NonZeroUsize>,
    /// The most memory that a circuit's `.wasm` may take for one witness.
    pub generator_memory_bytes: u64,
    /// The most processor time that a circuit's `.wasm` may take for one witness.
    pub generator_timeout: Duration,
    /// Whether to verify under any key, even one whose proofs anyone can forge.
    pub allow_forgeable_key: bool,
    /// Whether to refuse a key whose proofs anyone can forge, even for proving and whatever its owner allows.
    pub require_contribution: bool,
    /// The folder where compiled generators outlive the process. A daemon has none, and keeps them in memory.
    pub module_cache: Option<PathBuf>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            machine: Machine::default(),
            concurrent_proofs: None,
            generator_memory_bytes: 2 << 30,
            generator_timeout: Duration::from_secs(60),
            allow_forgeable_key: false,
            require_contribution: false,
            module_cache: None,
        }
    }
}

impl Settings {
    /// Returns the number of concurrent proofs: by default, one for every 4 threads, and at least 2.
    pub fn concurrent_proofs(&self) -> usize {
        match self.concurrent_proofs {
            Some(count) => count.get(),
            // A proof has stretches that use one thread, and a witness takes up to a quarter of a
            // proof's processor time.
            None => (self.machine.threads().get() / 4).max(2),
        }
    }
}
