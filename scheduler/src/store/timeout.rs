//! Limits on the wait for the database.
//!
//! A database whose host has vanished never answers, and never closes the connection either.

use std::time::Duration;

use futures::FutureExt;

/// The wait for a connection to PostgreSQL.
pub(super) const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// The wait for a statement's answer, which is a little longer than the server allows a statement.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(35);

/// A statement that can be given a time limit.
pub(super) trait InTime<T>: Future<Output = sqlx::Result<T>> + Sized {
    /// Fails the statement if it is not answered within [`ANSWER_TIMEOUT`].
    fn in_time(self) -> impl Future<Output = sqlx::Result<T>> {
        tokio::time::timeout(ANSWER_TIMEOUT, self).map(|answer| answer.unwrap_or_else(|_| Err(no_answer())))
    }
}

impl<T, F: Future<Output = sqlx::Result<T>>> InTime<T> for F {}

/// The error of a wait that has run out.
pub(super) fn no_answer() -> sqlx::Error {
    sqlx::Error::Io(std::io::ErrorKind::TimedOut.into())
}
