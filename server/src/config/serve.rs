//! The flags of `proverd serve`, and the checks of how they go together.

use std::{net::SocketAddr, path::PathBuf, time::Duration};

use bytesize::ByteSize;
use clap::{Args, ValueEnum};
use proverd_client::TlsFiles;
use proverd_scheduler::TokenHash;
use tonic::transport::Endpoint;

use super::{
    circuits::{DeclaredCircuit, check_names_differ},
    computing::Computing,
    devices::DeviceConfig,
    logging::Logging,
    parsers::{address, at_least_a_second, origin, path},
    storage::Storage,
    tls::ServerTls,
};
use crate::{
    auth::Access,
    problem::{Problem, Result},
    tls,
};

/// The shortest retention. With less, a result or a file could be removed between two calls of one client.
const MIN_RETENTION: Duration = Duration::from_secs(10);

/// The values of `--auth`.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Auth {
    /// Every caller is an admin of the one tenant
    None,
    /// Every call needs a token from `proverd token issue`
    Tokens,
}

/// The settings of `proverd serve`.
#[derive(Args, Clone)]
pub struct ServeConfig {
    /// A TOML file with these flags as keys, such as `data-dir = "/var/lib/proverd"`
    #[arg(long, env = "PROVERD_CONFIG", value_name = "FILE")]
    pub config: Option<PathBuf>,

    /// The address for gRPC, and for JSON over HTTP
    #[arg(long, env = "PROVERD_LISTEN", value_name = "ADDRESS", default_value = "127.0.0.1:50051", value_parser = address)]
    pub listen: SocketAddr,

    /// The address for the status page, /metrics, /healthz and /readyz
    #[arg(long, env = "PROVERD_HTTP", value_name = "ADDRESS", default_value = "127.0.0.1:9464", value_parser = address)]
    pub http: SocketAddr,

    #[arg(long, env = "PROVERD_AUTH", value_name = "KIND", default_value = "none")]
    auth: Auth,

    /// A token of your own making that is an admin of the default tenant, beside the issued ones
    #[arg(long, env = "PROVERD_ADMIN_TOKEN_FILE", value_name = "FILE", value_parser = path)]
    admin_token_file: Option<PathBuf>,

    /// A token of your own making, with which /metrics shows the names of tenants and circuits; or set PROVERD_METRICS_TOKEN
    #[arg(long, env = "PROVERD_METRICS_TOKEN_FILE", value_name = "FILE", value_parser = path)]
    metrics_token_file: Option<PathBuf>,

    /// Allow --listen beyond loopback, where anyone who can connect has full access, unencrypted
    #[arg(long, env = "PROVERD_ALLOW_UNAUTHENTICATED", value_name = "BOOL", value_parser = clap::builder::BoolishValueParser::new())]
    #[arg(num_args = 0..=1, default_value = "false", default_missing_value = "true", action = clap::ArgAction::Set)]
    allow_unauthenticated: bool,

    /// Allow tokens without TLS beyond loopback, as behind a mesh that encrypts the calls
    #[arg(long, env = "PROVERD_ALLOW_PLAINTEXT", value_name = "BOOL", value_parser = clap::builder::BoolishValueParser::new())]
    #[arg(num_args = 0..=1, default_value = "false", default_missing_value = "true", action = clap::ArgAction::Set)]
    pub allow_plaintext: bool,

    /// Let web pages from this origin, such as https://app.example, make JSON calls; may be repeated
    #[arg(long, env = "PROVERD_ALLOW_ORIGIN", value_name = "ORIGIN", value_delimiter = ',', value_parser = origin)]
    pub allow_origin: Vec<String>,

    /// Register this circuit before becoming ready; in the config file, a [[circuit]] table each
    #[arg(long, value_name = "TABLE", value_parser = DeclaredCircuit::parse)]
    pub circuit: Vec<DeclaredCircuit>,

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
    pub computing: Computing,
}

fn retention(text: &str) -> Result<Duration, String> {
    let time = humantime::parse_duration(text).map_err(|error| error.to_string())?;
    if time < MIN_RETENTION {
        return Err("it must be at least 10s".into());
    }
    Ok(time)
}

impl ServeConfig {
    /// Returns the endpoint that traces are sent to, if there is one.
    pub fn collector(&self) -> Result<Option<Endpoint>> {
        let Some(url) = &self.otlp_endpoint else { return Ok(None) };
        tls::endpoint("--otlp-endpoint", url, &TlsFiles::default()).map(Some)
    }

    /// Returns how the gRPC port knows its callers.
    pub fn access(&self) -> Access {
        match self.auth {
            Auth::Tokens => Access::Tokens,
            Auth::None if self.tls.requires_client_certificates() => Access::Certificates,
            Auth::None => Access::Open,
        }
    }

    /// Reads `--admin-token-file`, and returns the hash of its token.
    pub fn admin_token(&self) -> Result<Option<TokenHash>> {
        let Some(file) = &self.admin_token_file else { return Ok(None) };
        if self.auth != Auth::Tokens {
            return Err(Problem::bad_config("--admin-token-file needs --auth tokens"));
        }
        let token = tls::token_in_file(file)?;
        tls::check_token_length("the admin token", &token)?;
        Ok(Some(TokenHash::of(&token)))
    }

    /// Reads the token that a scraper shows to see names, and returns its hash.
    pub fn metrics_token(&self) -> Result<Option<TokenHash>> {
        let Some(token) = tls::token(self.metrics_token_file.as_deref(), "PROVERD_METRICS_TOKEN")? else {
            return Ok(None);
        };
        tls::check_token_length("the metrics token", &token)?;
        Ok(Some(TokenHash::of(&token)))
    }

    /// Checks the settings and the files that they name. The error names everything that is wrong at once.
    pub fn check(&self) -> Result<()> {
        let checks = [
            self.storage.check(),
            self.check_authenticated(),
            self.check_artifacts_shared(),
            self.computing.check(),
            self.check_tokens_encrypted(),
            self.devices.specs(self.allow_plaintext).map(drop),
            self.tls.check(),
            self.admin_token().map(drop),
            self.metrics_token().map(drop),
            check_names_differ(&self.circuit),
            self.collector().map(drop),
        ];
        let problems = checks.into_iter().filter_map(Result::err);
        let messages: Vec<String> = problems.map(|problem| problem.message).collect();
        if messages.is_empty() {
            return Ok(());
        }
        // The spaces line each message up under the first, which follows "error: ".
        Err(Problem::bad_config(messages.join("\n       ")))
    }

    fn check_authenticated(&self) -> Result<()> {
        if self.listen.ip().is_loopback() || self.access() != Access::Open || self.allow_unauthenticated {
            return Ok(());
        }
        Err(Problem::bad_config(
            "--listen is beyond loopback, and callers are not authenticated; \
             add --auth tokens or --tls-client-ca, or --allow-unauthenticated if the network is trusted",
        ))
    }

    fn check_artifacts_shared(&self) -> Result<()> {
        if self.storage.is_shared() && self.artifacts.is_none() {
            return Err(Problem::bad_config("replicas must share their files; give --artifacts"));
        }
        Ok(())
    }

    fn check_tokens_encrypted(&self) -> Result<()> {
        match self.auth {
            Auth::Tokens => self.tls.check_for_tokens(self.listen, self.allow_plaintext),
            Auth::None => Ok(()),
        }
    }
}
