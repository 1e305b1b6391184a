//! The flags of `proverd worker`.

use std::{net::SocketAddr, path::PathBuf};

use clap::Args;

use super::{
    computing::MachineConfig,
    countermeasures::Hardening,
    devices::WORKER_TOKEN_VARIABLE,
    logging::Logging,
    parsers::{address, path},
    tls::ServerTls,
};
use crate::{
    problem::{Problem, Result},
    tls,
};

/// The settings of `proverd worker`.
#[derive(Args, Clone)]
pub struct WorkerConfig {
    /// The address for gRPC
    #[arg(long, env = "PROVERD_LISTEN", value_name = "ADDRESS", default_value = "127.0.0.1:50052", value_parser = address)]
    pub listen: SocketAddr,

    /// The address for /metrics, /healthz and /readyz [default: none]
    #[arg(long, env = "PROVERD_HTTP", value_name = "ADDRESS", value_parser = address)]
    pub http: Option<SocketAddr>,

    /// The token that callers must show, unless PROVERD_WORKER_TOKEN holds it
    #[arg(long, env = "PROVERD_WORKER_TOKEN_FILE", value_name = "FILE", value_parser = path)]
    worker_token_file: Option<PathBuf>,

    #[command(flatten)]
    pub hardening: Hardening,

    #[command(flatten)]
    pub logging: Logging,

    #[command(flatten)]
    pub tls: ServerTls,

    #[command(flatten)]
    pub machine: MachineConfig,
}

impl WorkerConfig {
    /// Reads the token that callers must show. There may be none only if they show certificates.
    pub fn token(&self, allow_plaintext: bool) -> Result<Option<String>> {
        let Some(token) = tls::token(self.worker_token_file.as_deref(), WORKER_TOKEN_VARIABLE)? else {
            if self.tls.requires_client_certificates() {
                return Ok(None);
            }
            return Err(Problem::bad_config(format!(
                "a worker serves only callers that it knows; give {WORKER_TOKEN_VARIABLE}, --worker-token-file or --tls-client-ca"
            )));
        };
        tls::check_token_length("a worker's token", &token)?;
        self.tls.check_for_tokens(self.listen, allow_plaintext)?;
        Ok(Some(token))
    }
}
