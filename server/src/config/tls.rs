//! The TLS flags of a gRPC port.

use std::{net::SocketAddr, path::PathBuf};

use clap::Args;
use proverd_client::ConnectError;
use tokio::sync::watch;
use tokio_rustls::TlsAcceptor;

use super::parsers::path;
use crate::{
    certificates,
    problem::{Problem, Result},
    tls::{self, ServerFiles},
};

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

    /// Refuses flags that do not go together, and files that cannot be used.
    pub fn check(&self) -> Result<()> {
        self.files()?.map_or(Ok(()), |files| files.acceptor().map(drop))
    }

    /// Returns the port's TLS, if it has any, which is renewed when the files change.
    pub fn follow(&self) -> Result<Option<watch::Receiver<TlsAcceptor>>> {
        let Some(files) = self.files()? else { return Ok(None) };
        let paths = [&self.tls_cert, &self.tls_key, &self.tls_client_ca].into_iter().flatten().cloned();
        certificates::follow(paths.collect(), move || files.acceptor()).map(Some)
    }

    fn files(&self) -> Result<Option<ServerFiles>> {
        match (self.tls_cert.clone(), self.tls_key.clone()) {
            (Some(certificate), Some(key)) => {
                Ok(Some(ServerFiles { certificate, key, client_authorities: self.tls_client_ca.clone() }))
            }
            (None, None) if self.requires_client_certificates() => {
                Err(Problem::bad_config("--tls-client-ca needs --tls-cert and --tls-key"))
            }
            (None, None) => Ok(None),
            _ => Err(tls::problem(ConnectError::IncompleteIdentity)),
        }
    }
}
