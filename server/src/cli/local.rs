//! The runtime of a command that computes in its own process.

use prometheus::Registry;
use proverd_engine::DeviceKind;
use proverd_protocols::Host;
use proverd_runtime::Runtime;
use proverd_scheduler::Metrics;

use super::{environment, options::Options, progress};
use crate::{
    config::{Computing, Hardening, Timeouts},
    devices,
    problem::{Problem, Result},
};

/// Starts a runtime with the CPU, and with the device that `--device` pins the work to.
pub fn runtime(options: &Options) -> Result<Runtime> {
    let computing: Computing = environment::read()?;
    let timeouts: Timeouts = environment::read()?;
    let hardening: Hardening = environment::read()?;
    let device = devices::local(options.pin()?, hardening.countermeasures())?;

    let mut settings = computing.runtime_settings();
    settings.module_cache = devices::cache_folder().ok().map(|folder| folder.join("generators"));
    let registry = Registry::new();
    let metrics = Metrics::new(&registry);
    Ok(Runtime::new(&settings, Vec::from_iter(device), timeouts.watchdog(), &registry, &metrics)?)
}

/// The runtime of a command with a secret key, which is never sent to a daemon.
pub struct SecretRuntime {
    runtime: Runtime,
    pin: Option<DeviceKind>,
}

impl SecretRuntime {
    /// Refuses `--server`. `PROVERD_SERVER` is ignored, so that it can stay set for other commands.
    pub fn new(options: &Options) -> Result<Self> {
        if options.server_from_flag().is_some() {
            let reason =
                "this command handles a secret key, and none is ever sent to a daemon; leave out --server";
            return Err(Problem::bad_request("server", reason));
        }
        Ok(Self { runtime: runtime(options)?, pin: options.pin()? })
    }

    /// Runs `work` on this process's devices.
    pub async fn run<R: Send + 'static>(
        &self,
        work: impl FnOnce(&Host) -> proverd_protocols::Result<R> + Send + 'static,
    ) -> Result<R> {
        let _spinner = progress::spinner("computing");
        Ok(self.runtime.run_alone(self.pin, work).await?)
    }
}
