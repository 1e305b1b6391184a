//! From `--device` flags to the members of the pool.

use std::{path::PathBuf, time::Duration};

use clap::Args;
use proverd_client::{TlsFiles, transport};
use proverd_engine::Trust;
use proverd_scheduler::{DeviceSpec, Watchdog};

use super::{
    countermeasures::Hardening,
    parsers::{at_least_a_second, path},
};
use crate::{
    devices::{self, DEVICE_VARIABLE, FPGA_PREFIX},
    problem::{Problem, Result},
    tls,
};

/// The variable with the token that a daemon shows to its workers, and that a worker asks for.
pub const WORKER_TOKEN_VARIABLE: &str = "PROVERD_WORKER_TOKEN";

/// The devices of a daemon's pool, and how it reaches the remote ones.
#[derive(Args, Clone)]
#[command(next_help_heading = "Devices")]
pub struct DeviceConfig {
    /// A device for the pool: cpu, which is always in it, rtl, tensor, fpga:PATH[?memory=SIZE] or remote:URL[?secrets&trusted]
    #[arg(long, env = DEVICE_VARIABLE, value_name = "KIND[:ARG]", value_delimiter = ',')]
    device: Vec<String>,

    #[command(flatten)]
    pub timeouts: Timeouts,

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

/// How long a device may take. It is apart from the other flags, since in-process commands read it too.
#[derive(Args, Clone)]
pub struct Timeouts {
    /// The least time before a device that has not answered counts as hung
    #[arg(long, env = "PROVERD_DEVICE_TIMEOUT", value_name = "TIME", default_value = "30s", value_parser = at_least_a_second)]
    device_timeout: Duration,
}

impl Timeouts {
    /// Returns the settings of the pool's watchdog.
    pub fn watchdog(&self) -> Watchdog {
        Watchdog { timeout: self.device_timeout, ..Watchdog::default() }
    }
}

/// The values of `--device`, sorted by kind.
#[derive(Default)]
struct ListedDevices<'a> {
    simulators: usize,
    has_tensor: bool,
    /// What follows `fpga:` in each.
    cards: Vec<&'a str>,
    /// All others, which must be remote.
    others: Vec<&'a str>,
}

impl<'a> ListedDevices<'a> {
    fn sort(values: &'a [String]) -> Self {
        let mut listed = Self::default();
        for value in values {
            match value.as_str() {
                "cpu" => {}
                "rtl" => listed.simulators += 1,
                "tensor" => listed.has_tensor = true,
                other => match other.strip_prefix(FPGA_PREFIX) {
                    Some(card) => listed.cards.push(card),
                    None => listed.others.push(other),
                },
            }
        }
        listed
    }
}

impl DeviceConfig {
    /// Makes all the devices but the CPU, in the pool's order. None is connected to yet.
    pub fn specs(&self, allow_plaintext: bool) -> Result<Vec<DeviceSpec>> {
        let listed = ListedDevices::sort(&self.device);
        let has_processor = listed.simulators > 0 || !listed.cards.is_empty();
        self.hardening.check(has_processor)?;

        let mut specs = Vec::new();
        for index in 0..listed.simulators {
            specs.push(devices::simulator(index, self.hardening.countermeasures())?);
        }
        if listed.has_tensor {
            specs.push(devices::tensor()?);
        }
        for (index, card) in listed.cards.into_iter().enumerate() {
            specs.push(devices::fpga(index, card, self.hardening.countermeasures())?);
        }
        for (index, value) in listed.others.into_iter().enumerate() {
            specs.push(self.remote(index, value, allow_plaintext)?);
        }
        Ok(specs)
    }

    /// Makes the device for `remote:URL[?FLAGS]`, if the connection to it would be safe.
    fn remote(&self, index: usize, value: &str, allow_plaintext: bool) -> Result<DeviceSpec> {
        let Some(url) = value.strip_prefix("remote:") else {
            return Err(Problem::bad_config("--device must be cpu, rtl, tensor, fpga:PATH or remote:URL"));
        };
        let (address, flags) = url.split_once('?').unwrap_or((url, ""));
        let files = TlsFiles {
            authorities: self.worker_ca.clone(),
            certificate: self.worker_client_cert.clone(),
            key: self.worker_client_key.clone(),
        };
        let endpoints = tls::follow_endpoint("a remote --device", address, &files)?;
        let endpoint = endpoints.borrow().clone();
        let trust = parse_trust(flags)?;
        let token = tls::token(self.worker_token_file.as_deref(), WORKER_TOKEN_VARIABLE)?;

        if trust != Trust::default() && transport::is_in_the_clear(&endpoint) {
            return Err(Problem::bad_config(
                "a remote --device with secrets or trusted needs https, unless it is on loopback",
            ));
        }
        if token.is_none() && files.certificate.is_none() {
            return Err(Problem::bad_config(format!(
                "a remote --device needs {WORKER_TOKEN_VARIABLE}, --worker-token-file or --worker-client-cert"
            )));
        }
        if token.is_some() && !allow_plaintext {
            transport::check_for_secret("the workers' token", &endpoint).map_err(tls::problem)?;
        }
        Ok(devices::remote(index, address, endpoints, token.as_deref(), trust))
    }
}

/// Parses what follows the `?` of a remote device.
fn parse_trust(flags: &str) -> Result<Trust> {
    let mut trust = Trust::default();
    for flag in flags.split('&') {
        match flag {
            "" => {}
            "secrets" => trust.secrets = true,
            "trusted" => trust.trusted = true,
            _ => {
                return Err(Problem::bad_config(
                    "a remote --device can have the flags secrets and trusted, as in remote:URL?secrets&trusted",
                ));
            }
        }
    }
    Ok(trust)
}
