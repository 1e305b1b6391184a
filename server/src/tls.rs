//! Certificates and tokens, from the files that hold them, for both ends of a connection.

use std::{
    env,
    net::{IpAddr, SocketAddr},
    path::{Path, PathBuf},
    time::Duration,
};

use clap::Args;
use proverd_remote::Bearer;
use tonic::transport::{Certificate, ClientTlsConfig, Endpoint, Identity, Server, ServerTlsConfig};

use crate::{
    daemon::path,
    problem::{Problem, Result},
    stdio,
};

fn invalid(message: impl std::fmt::Display) -> Problem {
    Problem::bad_request("config", message)
}

pub fn root_cause(error: &dyn std::error::Error) -> String {
    std::iter::successors(error.source(), |&cause| cause.source())
        .last()
        .map_or_else(|| error.to_string(), ToString::to_string)
}

fn read(path: &Path) -> Result<String> {
    let bytes = stdio::read_setting(path).map_err(|error| invalid(format!("{}: {error}", path.display())))?;
    let text = proverd_protocols::formats::text::any_unicode(&bytes).unwrap_or_default();
    Ok(text.trim_start_matches('\u{feff}').into())
}

fn pem(path: &Path, label: &str) -> Result<String> {
    let text = Some(read(path)?).filter(|text| text.contains(&format!("{label}-----")));
    text.ok_or_else(|| invalid(format!("{} holds no {} in PEM form", path.display(), label.to_lowercase())))
}

fn identity(certificate: Option<&Path>, key: Option<&Path>) -> Result<Option<Identity>> {
    match (certificate, key) {
        (None, None) => Ok(None),
        (Some(certificate), Some(key)) => {
            Ok(Some(Identity::from_pem(pem(certificate, "CERTIFICATE")?, pem(key, "PRIVATE KEY")?)))
        }
        _ => Err(invalid("a certificate and its key must be given together")),
    }
}

/// From the file if there is one, or else from the variable. A flag would show it to other users.
pub fn token(file: Option<&Path>, variable: &str) -> Result<Option<String>> {
    let text = file.map(read).transpose()?.or_else(|| env::var(variable).ok()).unwrap_or_default();
    match (text.trim(), file) {
        ("", None) => Ok(None),
        (token, _) if !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic()) => {
            Ok(Some(token.into()))
        }
        _ => Err(invalid(format!(
            "{} should hold one token and nothing else",
            file.map_or(variable.into(), Path::to_string_lossy)
        ))),
    }
}

/// For a token that the operator chose.
pub fn check_token_length(what: &str, token: &str) -> Result<()> {
    const MIN_LEN: usize = 16;
    match token.len() {
        MIN_LEN.. => Ok(()),
        _ => Err(invalid(format!("{what} needs {MIN_LEN} characters; `openssl rand -hex 32` makes one"))),
    }
}

pub fn bearer(token: Option<&str>) -> Bearer {
    token.and_then(Bearer::new).unwrap_or_default()
}

#[derive(Args, Clone)]
#[command(next_help_heading = "TLS")]
pub struct ServerTls {
    /// Serve gRPC over TLS with this certificate chain, in PEM form
    #[arg(long, env = "PROVERD_TLS_CERT", value_name = "FILE", value_parser = path)]
    pub tls_cert: Option<PathBuf>,

    /// Its private key
    #[arg(long, env = "PROVERD_TLS_KEY", value_name = "FILE", value_parser = path)]
    pub tls_key: Option<PathBuf>,

    /// Require of each client a certificate from one of these authorities
    #[arg(long, env = "PROVERD_TLS_CLIENT_CA", value_name = "FILE", value_parser = path)]
    pub tls_client_ca: Option<PathBuf>,
}

impl ServerTls {
    /// Refuses to take tokens where they would cross a network in the clear.
    pub fn check_for_tokens(&self, listen: SocketAddr, allow_plaintext: bool) -> Result<()> {
        if self.tls_cert.is_some() || listen.ip().to_canonical().is_loopback() || allow_plaintext {
            return Ok(());
        }
        Err(invalid(
            "--listen is beyond loopback, where tokens would cross the network in the clear; \
             add --tls-cert and --tls-key, or --allow-plaintext if a mesh encrypts the calls",
        ))
    }

    pub fn server(&self) -> Result<Server> {
        let server = Server::builder()
            // Windows and frames large enough that a witness crosses loopback at memory speed.
            .initial_stream_window_size(2 << 20)
            .initial_connection_window_size(32 << 20)
            .max_frame_size(256 << 10)
            // Notices a client that vanished, so that its work is cancelled.
            .http2_keepalive_interval(Some(Duration::from_secs(30)))
            .max_concurrent_streams(1024);
        let Some(identity) = identity(self.tls_cert.as_deref(), self.tls_key.as_deref())? else {
            return if self.tls_client_ca.is_some() {
                Err(invalid("--tls-client-ca needs --tls-cert and --tls-key"))
            } else {
                Ok(server)
            };
        };
        let mut tls = ServerTlsConfig::new().identity(identity).timeout(Duration::from_secs(10));
        if let Some(authorities) = &self.tls_client_ca {
            tls = tls.client_ca_root(Certificate::from_pem(pem(authorities, "CERTIFICATE")?));
        }
        server
            .tls_config(tls)
            .map_err(|error| invalid(format!("the TLS files cannot be used: {}", root_cause(&error))))
    }
}

pub struct ClientTls<'a> {
    /// In place of the system's.
    pub authorities: Option<&'a Path>,
    pub certificate: Option<&'a Path>,
    pub key: Option<&'a Path>,
}

impl ClientTls<'_> {
    /// A bare `HOST:PORT` gets TLS if any of the files is given.
    pub fn endpoint(&self, flag: &str, address: &str) -> Result<Endpoint> {
        let has_files = self.authorities.or(self.certificate).is_some();
        let url = if address.contains("://") {
            address.into()
        } else {
            format!("{}://{address}", if has_files { "https" } else { "http" })
        };
        let unusable = || invalid(format!("{flag} must be http://HOST:PORT or https://HOST:PORT"));
        let endpoint = Endpoint::from_shared(url).map_err(|_| unusable())?;
        let endpoint = endpoint
            .connect_timeout(Duration::from_secs(10))
            .http2_keep_alive_interval(Duration::from_secs(30));
        match endpoint.uri().scheme_str() {
            _ if endpoint.uri().authority().is_none_or(|authority| authority.as_str().contains('@')) => {
                return Err(unusable());
            }
            Some("http") => return Ok(endpoint),
            Some("https") => {}
            _ => return Err(unusable()),
        }
        let mut tls = match self.authorities {
            Some(file) => {
                ClientTlsConfig::new().ca_certificate(Certificate::from_pem(pem(file, "CERTIFICATE")?))
            }
            None => ClientTlsConfig::new().with_native_roots(),
        };
        if let Some(identity) = identity(self.certificate, self.key)? {
            tls = tls.identity(identity);
        }
        endpoint
            .tls_config(tls)
            .map_err(|error| invalid(format!("the TLS files cannot be used: {}", root_cause(&error))))
    }
}

/// Whether what is sent there could be read on a network.
pub fn is_in_the_clear(endpoint: &Endpoint) -> bool {
    let host = endpoint.uri().host().unwrap_or_default().trim_matches(['[', ']']);
    endpoint.uri().scheme_str() != Some("https")
        && host != "localhost"
        && !host.parse().is_ok_and(|ip: IpAddr| ip.to_canonical().is_loopback())
}

/// Refuses to send a secret, such as "the token", where it could be read on a network.
pub fn check_for_secret(secret: &str, endpoint: &Endpoint, allow_plaintext: bool) -> Result<()> {
    if allow_plaintext || !is_in_the_clear(endpoint) {
        return Ok(());
    }
    Err(invalid(format!(
        "{secret} would cross the network in the clear to {}; use https, or --allow-plaintext if a mesh encrypts the calls",
        endpoint.uri()
    )))
}
