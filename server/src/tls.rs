//! Certificates and tokens from the files that flags name, with errors that speak of those flags.
//!
//! The rules are those of [`proverd_client::transport`]. Here a file can also be `-`, the standard input.

use std::path::Path;

use proverd_client::{
    Client, ClientBuilder, ConnectError, TlsFiles,
    transport::{self, CredentialReader},
};
use proverd_proto::v1::ErrorReason;
use tonic::{
    Code,
    transport::{Certificate, Endpoint, Identity},
};

use crate::{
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

/// Reads a list of authorities in PEM form.
pub fn authorities(path: &Path) -> Result<Certificate> {
    READER.certificate(path).map_err(problem)
}

/// Reads a certificate and its private key. Either both or neither must be given.
pub fn identity(certificate: Option<&Path>, key: Option<&Path>) -> Result<Option<Identity>> {
    READER.identity(certificate, key).map_err(problem)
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
