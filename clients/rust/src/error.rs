//! Why a connection could not be made, and why a call failed.

use std::{
    collections::HashMap,
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use proverd_proto::{
    root_cause,
    v1::{self, ErrorReason},
};
use tonic::{Code, Status, TimeoutExpired, transport::Uri};
use tonic_types::StatusExt;

/// The result of a call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The failure of a call, of a job, or of one item in a batch.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// The gRPC status code. A lost connection is `Unavailable`.
    pub code: Code,
    /// The stable reason, for programs. It is `Unspecified` if the daemon gave none that this crate knows.
    pub reason: ErrorReason,
    /// The cause and what to do about it, for people.
    pub message: String,
    /// The request field or the file at fault. It is empty if there is none.
    pub field: String,
    /// Further facts that the daemon gave with the reason.
    pub metadata: HashMap<String, String>,
}

impl Error {
    pub(crate) fn new(code: Code, reason: ErrorReason, message: impl Into<String>) -> Self {
        Self { code, reason, message: message.into(), field: String::new(), metadata: HashMap::new() }
    }

    /// The error for a reply that lacks what the API promises.
    pub(crate) fn incomplete_reply(message: &str) -> Self {
        Self::new(Code::Unavailable, ErrorReason::DeviceFault, message)
    }

    /// The error for a local file that could not be read while it was sent.
    pub(crate) fn unreadable_file(error: &io::Error) -> Self {
        let message = format!("a file could not be read, or changed: {error}");
        Self { field: "file".into(), ..Self::new(Code::InvalidArgument, ErrorReason::BadRequest, message) }
    }

    /// The error for an argument that is refused before anything is sent.
    pub(crate) fn bad_request(message: impl Into<String>) -> Self {
        Self::new(Code::InvalidArgument, ErrorReason::BadRequest, message)
    }

    /// The error for a local file that could not be opened.
    pub(crate) fn unusable_path(path: &Path, error: &io::Error) -> Self {
        let path = path.to_string_lossy();
        // That text may be secret inputs.
        if path.contains(['{', '\n']) {
            return Self::bad_request("a file's text was given in place of its path");
        }
        Self::bad_request(format!("{path}: {error}"))
    }

    /// The error for a value that cannot be sent as it is.
    pub(crate) fn malformed(message: String) -> Self {
        Self::new(Code::InvalidArgument, ErrorReason::Malformed, message)
    }

    /// The error for a call that a proxy ended after this long.
    pub(crate) fn cut_off(after: Duration) -> Self {
        let message = format!(
            "a proxy cut the call off after {after:.0?}; raise the proxy's read timeout, or run the work as a job"
        );
        Self::new(Code::Unavailable, ErrorReason::DeadlineExceeded, message)
    }

    /// Returns whether a proxy ended the call because the daemon was silent for too long.
    pub fn is_cut_off(&self) -> bool {
        // The daemon gives this reason another code.
        self.code == Code::Unavailable && self.reason == ErrorReason::DeadlineExceeded
    }

    /// Returns whether a proxy or the network broke the call. The daemon gives a reason with each of its own
    /// failures.
    pub(crate) fn is_broken_call(&self) -> bool {
        let has_such_code =
            matches!(self.code, Code::Unavailable | Code::Cancelled | Code::Internal | Code::Unknown);
        has_such_code && self.reason == ErrorReason::Unspecified
    }

    /// Returns whether the request is at fault, and not the service.
    pub fn is_refusal(&self) -> bool {
        proverd_proto::is_refusal(self.code)
    }

    /// Returns whether the same request may succeed later.
    pub fn is_retryable(&self) -> bool {
        proverd_proto::is_retryable(self.code)
    }
}

impl From<Status> for Error {
    fn from(status: Status) -> Self {
        let mut error = Self::new(status.code(), ErrorReason::Unspecified, status.message());
        if let Some(info) = status.get_details_error_info() {
            error.reason = ErrorReason::from_short_name(&info.reason);
            error.metadata = info.metadata;
        }
        if let Some(bad_request) = status.get_details_bad_request()
            && let Some(violation) = bad_request.field_violations.into_iter().next()
        {
            error.field = violation.field;
        }
        // Only a status made by this process has a source, and then the daemon has not answered.
        match root_cause(&status) {
            // tonic calls a deadline that it enforces itself `Cancelled`.
            Some(cause) if cause.is::<TimeoutExpired>() => {
                error = Self::new(
                    Code::DeadlineExceeded,
                    ErrorReason::DeadlineExceeded,
                    "the call's deadline passed",
                );
            }
            Some(cause) => {
                error.code = Code::Unavailable;
                error.message = format!("the connection failed: {cause}");
            }
            None => {}
        }
        error
    }
}

impl From<v1::Problem> for Error {
    fn from(problem: v1::Problem) -> Self {
        let reason = ErrorReason::from_short_name(&problem.reason);
        Self { field: problem.field, ..Self::new(problem.code.into(), reason, problem.message) }
    }
}

/// The reason why no connection was made. All but `Unreachable` are found before anything is sent.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ConnectError {
    /// The address is not a host and a port, with `http`, `https` or no scheme.
    #[error("the address must be http://HOST:PORT or https://HOST:PORT")]
    BadAddress,

    /// A certificate, a key or a token could not be read.
    #[error("{}: {error}", path.display())]
    UnreadableFile {
        /// The file, as it was given.
        path: PathBuf,
        /// What the system reported.
        error: io::Error,
    },

    /// A file lacks the PEM section that it was given for.
    #[error("{} holds no {expected} in PEM form", path.display())]
    NotPem {
        /// The file, as it was given.
        path: PathBuf,
        /// Either "certificate" or "private key".
        expected: String,
    },

    /// Only one of a certificate and its key was given.
    #[error("a certificate and its key must be given together")]
    IncompleteIdentity,

    /// The TLS library refused the certificates or the key, for this cause.
    #[error("the TLS files cannot be used: {0}")]
    UnusableTls(String),

    /// The file or the variable with this name holds something other than one token.
    #[error("{0} should hold one token and nothing else")]
    BadToken(String),

    /// A secret would be sent beyond loopback without TLS.
    #[error("{secret} would cross the network in the clear to {uri}")]
    SecretInTheClear {
        /// What would be sent, such as "the token".
        secret: String,
        /// Where it would go.
        uri: Box<Uri>,
    },

    /// The connection, or its TLS handshake, failed.
    #[error("no daemon answers at {uri}: {cause}")]
    Unreachable {
        /// The address that was tried.
        uri: Box<Uri>,
        /// What the system or the TLS library reported.
        cause: String,
    },
}

impl ConnectError {
    /// Describes the TLS library's refusal of a configuration.
    pub fn unusable_tls(error: &tonic::transport::Error) -> Self {
        Self::UnusableTls(describe(error))
    }

    pub(crate) fn unreachable(uri: &Uri, error: &tonic::transport::Error) -> Self {
        Self::Unreachable { uri: Box::new(uri.clone()), cause: describe(error) }
    }
}

/// Returns the root cause's words, since the error's own are only "transport error".
fn describe(error: &tonic::transport::Error) -> String {
    match root_cause(error) {
        Some(cause) => cause.to_string(),
        None => error.to_string(),
    }
}
