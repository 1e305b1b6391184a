//! `proverd worker`: offers this machine's device to daemons. Its flags are in `config`.

use proverd_engine::DeviceKind;

use crate::{
    cli::{options::Options, signals::stop_signals},
    config::WorkerConfig,
    daemon, devices,
    problem::{Problem, Result},
};

/// Serves the device of `--device`, or the CPU, until a stop signal comes.
pub async fn run(options: &Options, config: &WorkerConfig) -> Result<()> {
    let kind = options.pin()?;
    if kind == Some(DeviceKind::Tensor) {
        let advice = "a tensor worker is `proverd-tensor`, whose path `proverd tensor install` prints";
        return Err(Problem::bad_request("device", advice));
    }
    let device = devices::local(kind, config.hardening.countermeasures())?.map(|spec| spec.device);
    config.hardening.check(device.is_some())?;
    config.logging.start();
    let signals = stop_signals()?;
    daemon::worker::run(config, options.allow_plaintext, device, signals).await
}
