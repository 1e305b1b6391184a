//! The TLS flags of a gRPC port, and the server that they make.

use std::{net::SocketAddr, path::PathBuf, time::Duration};

use clap::Args;
use proverd_client::ConnectError;
use tonic::transport::{Server, ServerTlsConfig};

use super::parsers::path;
use crate::{
    devices::{CONNECTION_WINDOW_BYTES, STREAM_WINDOW_BYTES},
    problem::{Problem, Result},
    tls,
};

/// The largest HTTP/2 frame. Like the windows, it lets a witness cross loopback at memory speed.
const MAX_FRAME_BYTES: u32 = 256 << 10;
/// The time between pings, which notice a client that vanished, so that its work is cancelled.
const KEEP_ALIVE_INTERVAL: Duration = Duration::from_secs(30);
const MAX_STREAMS_PER_CONNECTION: u32 = 1024;
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);

/// The certificate that a daemon or a worker shows, and the authorities of those that it asks for.
#[derive(Args, Clone)]
#[command(next_help_heading = "TLS")]
pub struct ServerTls {
    /// Serve gRPC over TLS with this certificate chain, in PEM form
    #[arg(long, env = "PROVERD_TLS_CERT", value_name = "FILE", value_parser = path)]
    tls_cert: Option<PathBuf>,

    /// Its private key
    #[arg(long, env = "PROVERD_TLS_KEY", value_name = "FILE", value_parser = path)]
    tls_key: Option<PathBuf>,

    /// Require of each client a certificate from one of these authorities
    #[arg(long, env = "PROVERD_TLS_CLIENT_CA", value_name = "FILE", value_parser = path)]
    tls_client_ca: Option<PathBuf>,
}

impl ServerTls {
    /// Returns whether the port is served over TLS.
    pub fn is_on(&self) -> bool {
        self.tls_cert.is_some()
    }

    /// Returns whether each client must show a certificate.
    pub fn requires_client_certificates(&self) -> bool {
        self.tls_client_ca.is_some()
    }

    /// Refuses to take tokens where they would cross a network in the clear.
    pub fn check_for_tokens(&self, listen: SocketAddr, allow_plaintext: bool) -> Result<()> {
        if self.is_on() || listen.ip().to_canonical().is_loopback() || allow_plaintext {
            return Ok(());
        }
        Err(Problem::bad_config(
            "--listen is beyond loopback, where tokens would cross the network in the clear; \
             add --tls-cert and --tls-key, or --allow-plaintext if a mesh encrypts the calls",
        ))
    }

    /// Reads the files, and returns a gRPC server that has no services yet.
    pub fn server(&self) -> Result<Server> {
        let server = Server::builder()
            .initial_stream_window_size(STREAM_WINDOW_BYTES)
            .initial_connection_window_size(CONNECTION_WINDOW_BYTES)
            .max_frame_size(MAX_FRAME_BYTES)
            .http2_keepalive_interval(Some(KEEP_ALIVE_INTERVAL))
            .max_concurrent_streams(MAX_STREAMS_PER_CONNECTION);
        let Some(identity) = tls::identity(self.tls_cert.as_deref(), self.tls_key.as_deref())? else {
            if self.requires_client_certificates() {
                return Err(Problem::bad_config("--tls-client-ca needs --tls-cert and --tls-key"));
            }
            return Ok(server);
        };
        let mut config = ServerTlsConfig::new().identity(identity).timeout(HANDSHAKE_TIMEOUT);
        if let Some(path) = &self.tls_client_ca {
            config = config.client_ca_root(tls::authorities(path)?);
        }
        server.tls_config(config).map_err(|error| tls::problem(ConnectError::unusable_tls(&error)))
    }
}
