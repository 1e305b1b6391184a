//! From `--device` flags to the members of the pool.

use std::{panic, path::PathBuf, sync::Arc, thread, time::Duration};

use clap::Args;
use proverd_algebra::lanes::Isa;
use proverd_cpu::Cpu;
use proverd_engine::{Cores, Device, DeviceKind, Program, Trust};
use proverd_processor::{
    Processor,
    fpga::Card,
    simulator::{
        Simulator,
        build::{self, Recipe},
    },
};
use proverd_proto::v1::ErrorReason;
use proverd_remote::Remote;
use proverd_scheduler::{DeviceSpec, Watchdog};
use proverd_tensor::{Installation, Tensor};

use super::{
    config::{invalid, path},
    countermeasures::Hardening,
};
use crate::{
    problem::{Problem, Result},
    tls::{self, ClientTls},
};

const DEVICE_VARIABLE: &str = "PROVERD_DEVICE";
pub const WORKER_TOKEN_VARIABLE: &str = "PROVERD_WORKER_TOKEN";

#[derive(Args, Clone)]
#[command(next_help_heading = "Devices")]
pub struct DeviceConfig {
    /// A device for the pool: cpu, which is always in it, rtl, tensor, fpga:PATH[?memory=SIZE] or remote:URL[?secrets&trusted]
    #[arg(long, env = DEVICE_VARIABLE, value_name = "KIND[:ARG]", value_delimiter = ',')]
    pub device: Vec<String>,

    #[command(flatten)]
    pub patience: Timeouts,

    #[command(flatten)]
    hardening: Hardening,

    /// The token for remote workers, unless PROVERD_WORKER_TOKEN holds it
    #[arg(long, env = "PROVERD_WORKER_TOKEN_FILE", value_name = "FILE", value_parser = path)]
    worker_token_file: Option<PathBuf>,

    /// The authorities of remote workers' certificates [default: the system's]
    #[arg(long, env = "PROVERD_WORKER_CA", value_name = "FILE", value_parser = path)]
    worker_ca: Option<PathBuf>,

    /// A client certificate to show them
    #[arg(long, env = "PROVERD_WORKER_CLIENT_CERT", value_name = "FILE", value_parser = path)]
    worker_client_cert: Option<PathBuf>,

    /// Its private key
    #[arg(long, env = "PROVERD_WORKER_CLIENT_KEY", value_name = "FILE", value_parser = path)]
    worker_client_key: Option<PathBuf>,
}

// Apart from the rest, since in-process commands read it too.
#[derive(Args, Clone)]
pub struct Timeouts {
    /// The least time before a device that has not answered counts as hung
    #[arg(long, env = "PROVERD_DEVICE_TIMEOUT", value_name = "TIME", default_value = "30s", value_parser = super::config::at_least_a_second)]
    device_timeout: Duration,
}

impl Timeouts {
    pub fn watchdog(&self) -> Watchdog {
        Watchdog { timeout: self.device_timeout, ..Watchdog::default() }
    }
}

fn trust(flags: &str) -> Result<Trust> {
    flags.split('&').try_fold(Trust::default(), |trust, flag| match flag {
        "" => Ok(trust),
        "secrets" => Ok(Trust { secrets: true, ..trust }),
        "trusted" => Ok(Trust { trusted: true, ..trust }),
        _ => Err(invalid(
            "a remote --device can have the flags secrets and trusted, as in remote:URL?secrets&trusted",
        )),
    })
}

/// The user's cache, where the simulator, the tensor worker and compiled generators are kept.
pub fn cache_folder() -> Result<PathBuf> {
    build::default_folder().ok_or_else(|| invalid("this device needs XDG_CACHE_HOME or HOME to be set"))
}

fn simulated(index: usize, hardening: &Hardening) -> Result<DeviceSpec> {
    let program = Recipe::SIMULATOR.path(&cache_folder()?);
    if !program.exists() {
        let missing = program.display();
        return Err(invalid(format!("--device rtl needs {missing}; `proverd rtl build` makes it")));
    }
    let device = Arc::new(Processor::with(Simulator::new(&program), hardening.countermeasures()));
    Ok(DeviceSpec { name: format!("rtl-{index}"), device, trust: Trust::ALL, is_tested: false })
}

/// It has all of the host's chips, so there is only one.
fn tensor() -> Result<DeviceSpec> {
    let installation = Installation::in_folder(&cache_folder()?);
    if !installation.is_current() {
        return Err(invalid(
            "--device tensor needs this version's worker; `proverd tensor install` installs it",
        ));
    }
    let device = Arc::new(Tensor::new(installation));
    Ok(DeviceSpec { name: "tensor-0".into(), device, trust: Trust::ALL, is_tested: false })
}

fn cards<'a>(
    devices: impl IntoIterator<Item = &'a str>,
    hardening: &Hardening,
) -> impl Iterator<Item = Result<DeviceSpec>> {
    devices.into_iter().filter_map(|device| device.strip_prefix("fpga:")).enumerate().map(|(index, place)| {
        let (path, memory) = match place.split_once('?') {
            None => (place, Some(Card::USUAL_MEMORY)),
            Some((path, flag)) => {
                let size = flag.strip_prefix("memory=").and_then(|size| size.parse::<bytesize::ByteSize>().ok());
                (path, size.map(|size| size.as_u64()).filter(|bytes| Card::MEMORY.contains(bytes)))
            }
        };
        let Some(memory) = memory.filter(|_| !path.is_empty()) else {
            return Err(invalid("an fpga --device has a path, and may have 1MiB to 64GiB of memory, as in fpga:/dev/xdma0?memory=16GiB"));
        };
        let device = Arc::new(Processor::with(Card::at(path.as_ref(), memory), hardening.countermeasures()));
        Ok(DeviceSpec { name: format!("fpga-{index}"), device, trust: Trust::ALL, is_tested: false })
    })
}

/// The device that a worker or an in-process command gets for its `--device`, if that is not the CPU.
pub fn local(kind: Option<DeviceKind>, hardening: &Hardening) -> Result<Option<DeviceSpec>> {
    match kind {
        // It was tested when it was built, and a test would take longer than most commands.
        Some(DeviceKind::Rtl) => Ok(Some(DeviceSpec { is_tested: true, ..simulated(0, hardening)? })),
        Some(DeviceKind::Fpga) => {
            let listed = std::env::var(DEVICE_VARIABLE).unwrap_or_default();
            let missing = || {
                invalid(format!(
                    "with no daemon, --device fpga needs the card in {DEVICE_VARIABLE}, as in fpga:/dev/xdma0"
                ))
            };
            cards(listed.split(','), hardening).next().ok_or_else(missing)?.map(Some)
        }
        // A self-test would compile kernels for curves that the command does not use.
        Some(DeviceKind::Tensor) => {
            let recruit = DeviceSpec { is_tested: true, ..tensor()? };
            // It blocks, which a runtime's own thread may not.
            let started = thread::scope(|scope| scope.spawn(|| recruit.device.reopen()).join());
            let started = started.unwrap_or_else(|panic| panic::resume_unwind(panic));
            started.map_err(|error| Problem::new(ErrorReason::DeviceFault, error))?;
            Ok(Some(recruit))
        }
        Some(DeviceKind::Cpu) | None => Ok(None),
    }
}

impl DeviceConfig {
    /// All but the CPU. None is connected to yet.
    pub fn recruits(&self, allow_plaintext: bool) -> Result<Vec<DeviceSpec>> {
        let simulators = self.device.iter().filter(|device| *device == "rtl").count();
        let all = self.device.iter().map(String::as_str);
        let others = all
            .clone()
            .filter(|&device| !matches!(device, "cpu" | "rtl" | "tensor") && !device.starts_with("fpga:"));
        let remote = others.enumerate().map(|(index, device)| self.remote(index, device, allow_plaintext));
        let tensor = all.clone().any(|device| device == "tensor").then(tensor);
        let cards = Vec::from_iter(cards(all, &self.hardening));
        self.hardening.check(simulators + cards.len() > 0)?;
        let simulated = (0..simulators).map(|index| simulated(index, &self.hardening));
        simulated.chain(tensor).chain(cards).chain(remote).collect()
    }

    fn remote(&self, index: usize, device: &str, allow_plaintext: bool) -> Result<DeviceSpec> {
        let Some(url) = device.strip_prefix("remote:") else {
            return Err(invalid("--device must be cpu, rtl, tensor, fpga:PATH or remote:URL"));
        };
        let (address, flags) = url.split_once('?').unwrap_or((url, ""));
        let (certificate, key) = (self.worker_client_cert.as_deref(), self.worker_client_key.as_deref());
        let endpoint = ClientTls { authorities: self.worker_ca.as_deref(), certificate, key }
            .endpoint("a remote --device", address)?;
        let (trust, token) =
            (trust(flags)?, tls::token(self.worker_token_file.as_deref(), WORKER_TOKEN_VARIABLE)?);
        if trust != Trust::default() && tls::is_in_the_clear(&endpoint) {
            return Err(invalid(
                "a remote --device with secrets or trusted needs https, unless it is on loopback",
            ));
        } else if token.is_none() && certificate.is_none() {
            return Err(invalid(format!(
                "a remote --device needs {WORKER_TOKEN_VARIABLE}, --worker-token-file or --worker-client-cert"
            )));
        } else if token.is_some() {
            tls::check_for_secret("the workers' token", &endpoint, allow_plaintext)?;
        }
        // Until it has been timed it is taken for a few cores like ours, so that it does get timed.
        let like_ours = Cpu::new(Cores::inline(), Isa::best());
        let model = move |program: &Program| like_ours.cost(program) / 4;
        let channel = endpoint
            .initial_stream_window_size(2 << 20)
            .initial_connection_window_size(32 << 20)
            .connect_lazy();
        let device = Arc::new(Remote::new(channel, tls::bearer(token.as_deref()), address.into(), model));
        Ok(DeviceSpec { name: format!("remote-{index}"), device, trust, is_tested: false })
    }
}
