//! The parts of a connection: its endpoint, certificates and token, and the rule that keeps secrets off
//! the network.
//!
//! [`ClientBuilder`](crate::ClientBuilder) puts these together. They are public for programs that make other
//! connections under the same rules, as the daemon does to its workers.

use std::{
    env, fs, io,
    net::IpAddr,
    path::{Path, PathBuf},
    time::Duration,
};

use tonic::transport::{Certificate, ClientTlsConfig, Endpoint, Identity};
use zeroize::Zeroizing;

use crate::error::ConnectError;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const KEEP_ALIVE_INTERVAL: Duration = Duration::from_secs(30);

/// The PEM files of a client's TLS. The default has none, and trusts the system's authorities.
#[derive(Clone, Debug, Default)]
pub struct TlsFiles {
    /// The authorities of the server's certificate, in place of the system's.
    pub authorities: Option<PathBuf>,
    /// A client certificate to show the server.
    pub certificate: Option<PathBuf>,
    /// The private key of that certificate.
    pub key: Option<PathBuf>,
}

/// A reader of certificates, keys and tokens. It holds the function that fetches a file's bytes.
///
/// The default reads the file system. Files may be in UTF-8, or in UTF-16 with a byte order mark.
#[derive(Clone, Copy, Debug)]
pub struct CredentialReader(pub fn(&Path) -> io::Result<Zeroizing<Vec<u8>>>);

impl Default for CredentialReader {
    fn default() -> Self {
        Self(|path| fs::read(path).map(Zeroizing::new))
    }
}

impl CredentialReader {
    /// Reads a chain of certificates, or a list of authorities.
    pub fn certificate(self, path: &Path) -> Result<Certificate, ConnectError> {
        Ok(Certificate::from_pem(self.pem(path, "CERTIFICATE")?))
    }

    /// Reads a certificate and its private key. Either both or neither must be given.
    pub fn identity(
        self,
        certificate: Option<&Path>,
        key: Option<&Path>,
    ) -> Result<Option<Identity>, ConnectError> {
        match (certificate, key) {
            (None, None) => Ok(None),
            (Some(certificate), Some(key)) => {
                let certificate = self.pem(certificate, "CERTIFICATE")?;
                let key = self.pem(key, "PRIVATE KEY")?;
                Ok(Some(Identity::from_pem(certificate, key)))
            }
            _ => Err(ConnectError::IncompleteIdentity),
        }
    }

    /// Reads a file that holds one token.
    pub fn token_in_file(self, path: &Path) -> Result<String, ConnectError> {
        checked_token(&self.text(path)?, &path.to_string_lossy())
    }

    /// Reads a token from the file if one is given, and otherwise from the environment variable.
    /// A variable that is unset or blank gives `None`.
    pub fn token(self, file: Option<&Path>, variable: &str) -> Result<Option<String>, ConnectError> {
        if let Some(path) = file {
            return self.token_in_file(path).map(Some);
        }
        let text = env::var(variable).unwrap_or_default();
        if text.trim().is_empty() {
            return Ok(None);
        }
        checked_token(&text, variable).map(Some)
    }

    /// Reads a PEM file, which must have a section whose name ends in `label`, such as "PRIVATE KEY".
    pub fn pem(self, path: &Path, label: &str) -> Result<String, ConnectError> {
        let text = self.text(path)?;
        if !text.contains(&format!("{label}-----")) {
            return Err(ConnectError::NotPem { path: path.into(), expected: label.to_lowercase() });
        }
        Ok(text)
    }

    /// A file that is not text reads as empty, so that the caller reports what it should have held.
    fn text(self, path: &Path) -> Result<String, ConnectError> {
        let bytes =
            self.0(path).map_err(|error| ConnectError::UnreadableFile { path: path.into(), error })?;
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        Ok(if is_malformed { String::new() } else { text.into_owned() })
    }
}

/// Returns the one token in `text`, without the white space around it. `origin` names the text in an error.
pub(crate) fn checked_token(text: &str, origin: &str) -> Result<String, ConnectError> {
    let token = text.trim();
    if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(ConnectError::BadToken(origin.into()));
    }
    Ok(token.into())
}

/// Makes the endpoint for `http://HOST:PORT`, `https://HOST:PORT` or `HOST:PORT`, without connecting.
///
/// A bare `HOST:PORT` gets TLS if authorities or a certificate are given.
pub fn endpoint(address: &str, files: &TlsFiles, reader: CredentialReader) -> Result<Endpoint, ConnectError> {
    let url = if address.contains("://") {
        address.to_owned()
    } else if files.authorities.is_some() || files.certificate.is_some() {
        format!("https://{address}")
    } else {
        format!("http://{address}")
    };
    let endpoint = Endpoint::from_shared(url).map_err(|_| ConnectError::BadAddress)?;
    let endpoint = endpoint.connect_timeout(CONNECT_TIMEOUT).http2_keep_alive_interval(KEEP_ALIVE_INTERVAL);

    // Errors quote the address, so it must not hold a user and a password.
    if endpoint.uri().authority().is_none_or(|authority| authority.as_str().contains('@')) {
        return Err(ConnectError::BadAddress);
    }
    match endpoint.uri().scheme_str() {
        Some("http") => Ok(endpoint),
        Some("https") => {
            let tls = tls_config(files, reader)?;
            endpoint.tls_config(tls).map_err(|error| ConnectError::unusable_tls(&error))
        }
        _ => Err(ConnectError::BadAddress),
    }
}

fn tls_config(files: &TlsFiles, reader: CredentialReader) -> Result<ClientTlsConfig, ConnectError> {
    let mut tls = match &files.authorities {
        Some(path) => ClientTlsConfig::new().ca_certificate(reader.certificate(path)?),
        None => ClientTlsConfig::new().with_native_roots(),
    };
    if let Some(identity) = reader.identity(files.certificate.as_deref(), files.key.as_deref())? {
        tls = tls.identity(identity);
    }
    Ok(tls)
}

/// Returns whether a URL's host is `localhost` or a loopback address.
pub fn is_loopback_host(host: &str) -> bool {
    let host = host.trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.to_canonical().is_loopback())
}

/// Returns whether what is sent to the endpoint could be read on a network.
pub fn is_in_the_clear(endpoint: &Endpoint) -> bool {
    let uri = endpoint.uri();
    uri.scheme_str() != Some("https") && !is_loopback_host(uri.host().unwrap_or_default())
}

/// Refuses to send a secret, such as "the token", where it could be read on a network.
pub fn check_for_secret(secret: &str, endpoint: &Endpoint) -> Result<(), ConnectError> {
    if is_in_the_clear(endpoint) {
        let uri = Box::new(endpoint.uri().clone());
        return Err(ConnectError::SecretInTheClear { secret: secret.into(), uri });
    }
    Ok(())
}
