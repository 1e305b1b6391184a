//! The settings of `proverd serve`. A flag beats its variable, which beats the config file.

use std::{
    env,
    net::{SocketAddr, ToSocketAddrs},
    path::{Path, PathBuf},
    time::Duration,
};

use bytesize::ByteSize;
use clap::{Args, Command, ValueEnum};
use proverd_scheduler::TokenHash;
use tonic::transport::Endpoint;

use super::{devices::DeviceConfig, logging::Logging, storage::Storage};
use crate::{
    problem::{Problem, Result},
    status::Access,
    stdio,
    tls::{self, ClientTls, ServerTls},
    workshop::Settings,
};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Auth {
    /// Every caller is an admin of the one tenant
    None,
    /// Every call needs a token from `proverd token issue`
    Tokens,
}

#[derive(Args, Clone)]
pub struct Config {
    /// A TOML file with these flags as keys, such as `data-dir = "/var/lib/proverd"`
    #[arg(long, env = "PROVERD_CONFIG", value_name = "FILE")]
    pub config: Option<PathBuf>,

    /// The address for gRPC
    #[arg(long, env = "PROVERD_LISTEN", value_name = "ADDRESS", default_value = "127.0.0.1:50051", value_parser = address)]
    pub listen: SocketAddr,

    /// The address for the status page, /metrics, /healthz and /readyz
    #[arg(long, env = "PROVERD_HTTP", value_name = "ADDRESS", default_value = "127.0.0.1:9464", value_parser = address)]
    pub http: SocketAddr,

    #[arg(long, env = "PROVERD_AUTH", value_name = "KIND", default_value = "none")]
    pub auth: Auth,

    /// A token of your own making that is an admin of the default tenant, beside the issued ones
    #[arg(long, env = "PROVERD_ADMIN_TOKEN_FILE", value_name = "FILE", value_parser = path)]
    admin_token_file: Option<PathBuf>,

    /// Allow --listen beyond loopback, where anyone who can connect has full access, unencrypted
    #[arg(long, env = "PROVERD_ALLOW_UNAUTHENTICATED", value_name = "BOOL", value_parser = clap::builder::BoolishValueParser::new())]
    #[arg(num_args = 0..=1, default_value = "false", default_missing_value = "true", action = clap::ArgAction::Set)]
    pub allow_unauthenticated: bool,

    /// Allow tokens without TLS beyond loopback, as behind a mesh that encrypts the calls
    #[arg(long, env = "PROVERD_ALLOW_PLAINTEXT", value_name = "BOOL", value_parser = clap::builder::BoolishValueParser::new())]
    #[arg(num_args = 0..=1, default_value = "false", default_missing_value = "true", action = clap::ArgAction::Set)]
    pub allow_plaintext: bool,

    /// How long a stop waits for running proofs
    #[arg(long, env = "PROVERD_DRAIN_TIMEOUT", value_name = "TIME", default_value = "25s", value_parser = humantime::parse_duration)]
    pub drain_timeout: Duration,

    /// Ask clients to connect anew after this long, so that they reach new replicas. Calls under way go on
    #[arg(long, env = "PROVERD_MAX_CONNECTION_AGE", value_name = "TIME", value_parser = at_least_a_second)]
    pub max_connection_age: Option<Duration>,

    /// Send OpenTelemetry traces to this collector, as OTLP over gRPC
    #[arg(long, env = "PROVERD_OTLP_ENDPOINT", value_name = "URL", help_heading = "Logging")]
    otlp_endpoint: Option<String>,

    /// file://DIR or s3://BUCKET/PREFIX, for keys and sealed witnesses [default: artifacts in the data directory]
    #[arg(
        long,
        env = "PROVERD_ARTIFACTS",
        value_name = "URL",
        hide_env_values = true,
        help_heading = "Storage"
    )]
    pub artifacts: Option<String>,

    /// How long a job is kept after its end
    #[arg(long, env = "PROVERD_JOB_RETENTION", value_name = "TIME", default_value = "7d", value_parser = retention, help_heading = "Storage")]
    pub job_retention: Duration,

    /// How long a file that no circuit or job names is kept after its last use
    #[arg(long, env = "PROVERD_ARTIFACT_RETENTION", value_name = "TIME", default_value = "1d", value_parser = retention, help_heading = "Storage")]
    pub artifact_retention: Duration,

    /// The largest file that can be uploaded
    #[arg(
        long,
        env = "PROVERD_MAX_UPLOAD",
        value_name = "SIZE",
        default_value = "256GiB",
        help_heading = "Storage"
    )]
    pub max_upload: ByteSize,

    /// The most jobs that can wait, for each tenant with no quota of its own
    #[arg(
        long,
        env = "PROVERD_MAX_QUEUED_JOBS",
        value_name = "N",
        default_value = "100000",
        help_heading = "Storage"
    )]
    pub max_queued_jobs: u64,

    /// The room for local copies of keys from S3, in the data directory
    #[arg(
        long,
        env = "PROVERD_ARTIFACT_CACHE",
        value_name = "SIZE",
        default_value = "32GiB",
        help_heading = "Storage"
    )]
    pub artifact_cache: ByteSize,

    /// How long a job stays with a replica that has gone silent
    #[arg(long, env = "PROVERD_JOB_LEASE", value_name = "TIME", default_value = "30s", value_parser = at_least_a_second, help_heading = "Storage")]
    pub job_lease: Duration,

    /// How often a job is started before it fails
    #[arg(long, env = "PROVERD_JOB_ATTEMPTS", value_name = "N", default_value = "5", value_parser = clap::value_parser!(u32).range(1..=100), help_heading = "Storage")]
    pub job_attempts: u32,

    #[command(flatten)]
    pub logging: Logging,

    #[command(flatten)]
    pub storage: Storage,

    #[command(flatten)]
    pub tls: ServerTls,

    #[command(flatten)]
    pub devices: DeviceConfig,

    #[command(flatten)]
    pub settings: Settings,
}

/// No shell has expanded a `~` that comes from the config file.
pub fn path(text: &str) -> Result<PathBuf, &'static str> {
    match Path::new(text).strip_prefix("~") {
        _ if text.is_empty() => Err("it is empty"),
        Ok(rest) => Ok(env::home_dir().ok_or("there is no home directory")?.join(rest)),
        Err(_) => Ok(text.into()),
    }
}

pub fn address(text: &str) -> Result<SocketAddr, String> {
    let found = text
        .to_socket_addrs()
        .map_err(|error| format!("{error}; write HOST:PORT, such as 127.0.0.1:50051"))?;
    found.min_by_key(SocketAddr::is_ipv6).ok_or_else(|| "the host has no address".into())
}

/// Anything shorter could remove a result, or a file, between two calls of one client.
fn retention(text: &str) -> Result<Duration, String> {
    let time = humantime::parse_duration(text).map_err(|error| error.to_string())?;
    if time < Duration::from_secs(10) { Err("it must be at least 10s".into()) } else { Ok(time) }
}

pub fn at_least_a_second(text: &str) -> Result<Duration, String> {
    let time = humantime::parse_duration(text).map_err(|error| error.to_string())?;
    if (1..=86_400).contains(&time.as_secs()) { Ok(time) } else { Err("it must be from 1s to 1d".into()) }
}

pub fn invalid(message: impl std::fmt::Display) -> Problem {
    Problem::bad_request("config", message)
}

impl Config {
    /// Makes the file's values the defaults of the `serve` command.
    pub fn apply_file(mut serve: Command, path: &Path) -> Result<Command> {
        let in_file = |problem: &dyn std::fmt::Display| invalid(format!("{}: {problem}", path.display()));
        let bytes = stdio::read_setting(path).map_err(|error| in_file(&error))?;
        let text = str::from_utf8(&bytes).map_err(|error| in_file(&error))?;
        // The parser's full report would quote a line, and the line may hold a password.
        let table: toml::Table = text.parse().map_err(|error: toml::de::Error| {
            let line = error.span().map_or(1, |span| text[..span.start].matches('\n').count() + 1);
            in_file(&format!("line {line} is not valid TOML: {}", error.message()))
        })?;
        let mut unknown = Vec::new();
        for (key, value) in table {
            let id = key.replace('-', "_");
            let plain = |value: &toml::Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            let values = value
                .as_array()
                .map_or_else(|| vec![plain(&value)], |items| items.iter().map(plain).collect());
            if id == "config" || value.is_table() || !serve.get_arguments().any(|arg| *arg.get_id() == *id) {
                unknown.push(format!("{key:?}"));
            } else if values.len() != 1 && !matches!(&*id, "device" | "countermeasures") {
                return Err(in_file(&format!("{key} takes one value")));
            } else {
                serve = serve.mut_arg(id, |arg| arg.default_values(values));
            }
        }
        match unknown.is_empty() {
            true => Ok(serve),
            false => Err(in_file(&format!(
                "unknown settings: {}; `proverd serve --help` lists them",
                unknown.join(", ")
            ))),
        }
    }

    pub fn collector(&self) -> Result<Option<Endpoint>> {
        let tls = ClientTls { authorities: None, certificate: None, key: None };
        self.otlp_endpoint.as_ref().map(|url| tls.endpoint("--otlp-endpoint", url)).transpose()
    }

    pub fn access(&self) -> Access {
        match (self.auth, &self.tls.tls_client_ca) {
            (Auth::Tokens, _) => Access::Tokens,
            (Auth::None, Some(_)) => Access::Certificates,
            (Auth::None, None) => Access::Open,
        }
    }

    pub fn admin_token(&self) -> Result<Option<TokenHash>> {
        let Some(file) = &self.admin_token_file else { return Ok(None) };
        if self.auth != Auth::Tokens {
            return Err(invalid("--admin-token-file needs --auth tokens"));
        }
        let token = tls::token(Some(file), "")?.unwrap_or_default();
        tls::check_token_length("the admin token", &token)?;
        Ok(Some(TokenHash::of(&token)))
    }

    /// Names everything that is wrong at once.
    pub fn check(&self) -> Result<()> {
        let mut problems = Vec::from_iter(self.storage.problem().map(String::from));
        if !self.listen.ip().is_loopback() && self.access() == Access::Open && !self.allow_unauthenticated {
            problems.push("--listen is beyond loopback, and callers are not authenticated; add --auth tokens or --tls-client-ca, or --allow-unauthenticated if the network is trusted".into());
        }
        if self.storage.is_shared() && self.artifacts.is_none() {
            problems.push("replicas must share their files; give --artifacts".into());
        }
        if self.settings.allow_forgeable_key && self.settings.require_contribution {
            problems.push("give either --allow-forgeable-key or --require-contribution".into());
        }
        let takes_tokens = self.auth == Auth::Tokens;
        problems.extend(
            [
                self.tls.check_for_tokens(self.listen, self.allow_plaintext).err().filter(|_| takes_tokens),
                self.devices.recruits(self.allow_plaintext).err(),
                self.tls.server().err(),
                self.admin_token().err(),
                self.collector().err(),
            ]
            .into_iter()
            .flatten()
            .map(|problem| problem.message),
        );
        if problems.is_empty() { Ok(()) } else { Err(invalid(problems.join("\n       "))) }
    }
}
