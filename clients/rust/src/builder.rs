//! The settings of a connection, and the making of it.

use std::{env, path::PathBuf, sync::Arc, time::Duration};

use proverd_proto::Bearer;

use crate::{
    client::{Channel, Client},
    error::ConnectError,
    retry::RetryPolicy,
    transport::{self, CredentialReader, TlsFiles},
};

/// The address that a daemon listens on, and that a client calls, unless they are told otherwise.
pub const DEFAULT_SERVER: &str = "127.0.0.1:50051";

const SERVER_VARIABLE: &str = "PROVERD_SERVER";
const TOKEN_VARIABLE: &str = "PROVERD_TOKEN";
const YES: [&str; 6] = ["1", "on", "t", "true", "y", "yes"];

fn path_in(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from)
}

fn completed_from_variables(given: TlsFiles) -> TlsFiles {
    TlsFiles {
        authorities: given.authorities.or_else(|| path_in("PROVERD_SERVER_CA")),
        certificate: given.certificate.or_else(|| path_in("PROVERD_CLIENT_CERT")),
        key: given.key.or_else(|| path_in("PROVERD_CLIENT_KEY")),
    }
}

fn variable_allows_plaintext() -> bool {
    env::var("PROVERD_ALLOW_PLAINTEXT").is_ok_and(|value| YES.contains(&value.to_lowercase().as_str()))
}

#[derive(Clone, Default)]
enum TokenSource {
    #[default]
    Variable,
    File(PathBuf),
    Given(String),
    None,
}

/// The settings of a [`Client`]. Those that are not given come from the command line's variables, such as
/// `PROVERD_SERVER`, `PROVERD_TOKEN` and `PROVERD_SERVER_CA`.
#[derive(Clone, Default)]
#[must_use]
pub struct ClientBuilder {
    server: Option<String>,
    token: TokenSource,
    tls: TlsFiles,
    reader: CredentialReader,
    allows_plaintext: Option<bool>,
    secret: Option<String>,
    retries: RetryPolicy,
}

impl Client {
    /// Starts the settings of a new connection.
    pub fn builder() -> ClientBuilder {
        ClientBuilder::default()
    }
}

impl ClientBuilder {
    /// Sets the daemon's address: `http://HOST:PORT`, `https://HOST:PORT` or `HOST:PORT`.
    ///
    /// The default is `PROVERD_SERVER`, or [`DEFAULT_SERVER`] if that is unset or empty.
    pub fn server(self, address: impl Into<String>) -> Self {
        Self { server: Some(address.into()), ..self }
    }

    /// Sets the token, in place of `PROVERD_TOKEN`.
    pub fn token(self, token: impl Into<String>) -> Self {
        Self { token: TokenSource::Given(token.into()), ..self }
    }

    /// Takes the token from a file, in place of `PROVERD_TOKEN`.
    pub fn token_file(self, path: impl Into<PathBuf>) -> Self {
        Self { token: TokenSource::File(path.into()), ..self }
    }

    /// Sends no token, even if `PROVERD_TOKEN` is set.
    pub fn no_token(self) -> Self {
        Self { token: TokenSource::None, ..self }
    }

    /// Sets the authorities to trust and the certificate to show. With either, a bare `HOST:PORT` gets TLS.
    pub fn tls(self, files: TlsFiles) -> Self {
        Self { tls: files, ..self }
    }

    /// Allows the token and other secrets to leave loopback without TLS, as behind a mesh that encrypts
    /// the calls.
    pub fn allow_plaintext(self, is_allowed: bool) -> Self {
        Self { allows_plaintext: Some(is_allowed), ..self }
    }

    /// Declares that calls will carry a secret, which then gets the protection that a token has.
    ///
    /// `name`, such as "the file's key", is for the error.
    pub fn sends_secret(self, name: impl Into<String>) -> Self {
        Self { secret: Some(name.into()), ..self }
    }

    /// Sets how the token's file and the TLS files are read. The default reads the file system.
    pub fn read_files_with(self, reader: CredentialReader) -> Self {
        Self { reader, ..self }
    }

    /// Sets how often a call is tried while it fails for a passing cause, and the mean wait between tries.
    ///
    /// The default is 120 tries, a second apart.
    pub fn retries(self, max_tries: u32, delay: Duration) -> Self {
        Self { retries: RetryPolicy { max_tries, delay, ..self.retries }, ..self }
    }

    /// Checks the settings, and connects. The daemon does not see the token until the first call.
    pub async fn connect(self) -> Result<Client, ConnectError> {
        let tls = completed_from_variables(self.tls.clone());
        let endpoint = transport::endpoint(&self.address(), &tls, self.reader)?;
        let token = self.read_token()?;
        if !self.allows_plaintext.unwrap_or_else(variable_allows_plaintext) {
            if let Some(secret) = &self.secret {
                transport::check_for_secret(secret, &endpoint)?;
            }
            if token.is_some() {
                transport::check_for_secret("the token", &endpoint)?;
            }
        }
        let bearer = token.as_deref().and_then(Bearer::new).unwrap_or_default();
        let connected = endpoint.connect().await;
        let channel = connected.map_err(|error| ConnectError::unreachable(endpoint.uri(), &error))?;
        Ok(Client { channel: Channel::new(channel, bearer), retries: self.retries, reached: Arc::default() })
    }

    fn address(&self) -> String {
        if let Some(address) = &self.server {
            return address.clone();
        }
        match env::var(SERVER_VARIABLE) {
            Ok(address) if !address.is_empty() => address,
            _ => DEFAULT_SERVER.into(),
        }
    }

    fn read_token(&self) -> Result<Option<String>, ConnectError> {
        match &self.token {
            TokenSource::Variable => {
                self.reader.token(path_in("PROVERD_TOKEN_FILE").as_deref(), TOKEN_VARIABLE)
            }
            TokenSource::File(path) => self.reader.token_in_file(path).map(Some),
            TokenSource::Given(text) => transport::checked_token(text, "the token's text").map(Some),
            TokenSource::None => Ok(None),
        }
    }
}
