//! Certificates and tokens from the files that flags name, with errors that speak of those flags.
//!
//! The rules are those of [`proverd_client::transport`]. Here a file can also be `-`, the standard input.

use std::{
    fmt::Display,
    path::{Path, PathBuf},
    sync::Arc,
};

use proverd_client::{
    Client, ClientBuilder, ConnectError, TlsFiles,
    transport::{self, CredentialReader},
};
use proverd_proto::v1::ErrorReason;
use rustls::{
    RootCertStore, ServerConfig,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::WebPkiClientVerifier,
};
use tokio::sync::watch;
use tokio_rustls::TlsAcceptor;
use tonic::{Code, transport::Endpoint};

use crate::{
    certificates,
    problem::{Problem, Result},
    stdio,
};

const READER: CredentialReader = CredentialReader(stdio::read_setting);
const MIN_TOKEN_LEN: usize = 16;

/// Starts the settings of a connection to a daemon. [`connect_problem`] words their errors.
pub fn client_builder() -> ClientBuilder {
    Client::builder().read_files_with(READER)
}

/// Words the failure of a connection to the address that `flag` gave.
pub fn connect_problem(flag: &str, error: ConnectError) -> Problem {
    match error {
        ConnectError::BadAddress => {
            Problem::bad_config(format!("{flag} must be http://HOST:PORT or https://HOST:PORT"))
        }
        other => problem(other),
    }
}

/// Adds to an error the flags that would mend it, if there are any.
pub fn problem(error: ConnectError) -> Problem {
    match &error {
        ConnectError::SecretInTheClear { .. } => Problem::bad_config(format!(
            "{error}; use https, or --allow-plaintext if a mesh encrypts the calls"
        )),
        ConnectError::Unreachable { cause, .. } => {
            let advice = if cause.contains("certificate") {
                "check --server-ca"
            } else {
                "start one with `proverd serve`, or give --server"
            };
            let message = format!("{error}; {advice}");
            Problem { code: Code::Unavailable, ..Problem::new(ErrorReason::Unspecified, message) }
        }
        _ => Problem::bad_config(error),
    }
}

/// Makes the endpoint for the address that `flag` gave, without connecting.
pub fn endpoint(flag: &str, address: &str, files: &TlsFiles) -> Result<Endpoint> {
    transport::endpoint(address, files, READER).map_err(|error| connect_problem(flag, error))
}

/// As [`endpoint`], but the endpoint is renewed when its files change.
pub fn follow_endpoint(
    flag: &'static str,
    address: &str,
    files: &TlsFiles,
) -> Result<watch::Receiver<Endpoint>> {
    let paths = [&files.authorities, &files.certificate, &files.key].into_iter().flatten().cloned();
    let address = address.to_owned();
    let files = files.clone();
    certificates::follow(paths.collect(), move || endpoint(flag, &address, &files))
}

/// The PEM files of a server's TLS.
pub struct ServerFiles {
    /// The chain of certificates that it shows.
    pub certificate: PathBuf,
    /// The private key of that chain.
    pub key: PathBuf,
    /// The authorities of the certificate that each client must show, if it must.
    pub client_authorities: Option<PathBuf>,
}

impl ServerFiles {
    /// Reads the files, and refuses a key that is not the certificate's.
    pub fn acceptor(&self) -> Result<TlsAcceptor> {
        let chain = certificates_in(&self.certificate)?;
        let key = READER.pem(&self.key, "PRIVATE KEY").map_err(problem)?;
        // The parser's own error could quote a line of the key.
        let key = PrivateKeyDer::from_pem_slice(key.as_bytes())
            .map_err(|_| unusable("the private key is not whole, or is encrypted"))?;

        #[allow(
            deprecated,
            reason = "ring has no post-quantum key exchange, but builds with a C compiler alone"
        )]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let verifier = match &self.client_authorities {
            None => WebPkiClientVerifier::no_client_auth(),
            Some(path) => {
                let mut roots = RootCertStore::empty();
                roots.add_parsable_certificates(certificates_in(path)?);
                let builder = WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone());
                builder.build().map_err(unusable)?
            }
        };
        let builder = ServerConfig::builder_with_provider(provider);
        let builder = builder.with_safe_default_protocol_versions().map_err(unusable)?;
        let mut config =
            builder.with_client_cert_verifier(verifier).with_single_cert(chain, key).map_err(unusable)?;
        config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
        Ok(Arc::new(config).into())
    }
}

fn certificates_in(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let text = READER.pem(path, "CERTIFICATE").map_err(problem)?;
    let certificates: Result<_, _> = CertificateDer::pem_slice_iter(text.as_bytes()).collect();
    certificates.map_err(|_| unusable(format!("a certificate in {} is not whole", path.display())))
}

fn unusable(cause: impl Display) -> Problem {
    problem(ConnectError::UnusableTls(cause.to_string()))
}

/// Reads a token from the file if there is one, or else from the variable.
///
/// No flag takes a token itself, because other users can read a process's arguments.
pub fn token(file: Option<&Path>, variable: &str) -> Result<Option<String>> {
    READER.token(file, variable).map_err(problem)
}

/// Reads a file that holds one token.
pub fn token_in_file(path: &Path) -> Result<String> {
    READER.token_in_file(path).map_err(problem)
}

/// Refuses a token of the operator's own making that is short enough to guess. `what` names it.
pub fn check_token_length(what: &str, token: &str) -> Result<()> {
    if token.len() < MIN_TOKEN_LEN {
        let message = format!("{what} needs {MIN_TOKEN_LEN} characters; `openssl rand -hex 32` makes one");
        return Err(Problem::bad_config(message));
    }
    Ok(())
}
