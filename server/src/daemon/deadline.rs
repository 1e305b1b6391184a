//! Ends a call at the deadline that its caller gave, with `DEADLINE_EXCEEDED`.

use std::{
    task::{Context, Poll},
    time::Duration,
};

use futures::future::BoxFuture;
use http::{HeaderMap, Request, Response};
use proverd_proto::v1::ErrorReason;
use tokio::time::{Instant, timeout_at};
use tonic::{Status, body::Body};
use tower::Service;

use crate::problem::{Problem, Result};

/// The longest number that gRPC allows in a timeout.
const MAX_TIMEOUT_DIGITS: usize = 8;

/// When a call's caller stops waiting, if ever. It is in the extensions of every request.
#[derive(Clone, Copy, Default)]
pub struct Deadline(Option<Instant>);

impl Deadline {
    fn of(headers: &HeaderMap) -> Self {
        let header = headers.get("grpc-timeout").and_then(|value| value.to_str().ok());
        Self(header.and_then(parse_timeout).map(|timeout| Instant::now() + timeout))
    }

    /// Runs `work` until the deadline.
    pub async fn limit<T>(self, work: impl Future<Output = T>) -> Result<T> {
        let Some(deadline) = self.0 else { return Ok(work.await) };
        let missed = |_| Problem::new(ErrorReason::DeadlineExceeded, "the call's deadline has passed");
        timeout_at(deadline, work).await.map_err(missed)
    }
}

/// Parses a timeout as gRPC writes it: a number, and a letter for its unit.
fn parse_timeout(text: &str) -> Option<Duration> {
    let (digits, unit) = text.split_at_checked(text.len().checked_sub(1)?)?;
    if digits.len() > MAX_TIMEOUT_DIGITS {
        return None;
    }
    let unit = match unit {
        "H" => Duration::from_secs(3600),
        "M" => Duration::from_secs(60),
        "S" => Duration::from_secs(1),
        "m" => Duration::from_millis(1),
        "u" => Duration::from_micros(1),
        "n" => Duration::from_nanos(1),
        _ => return None,
    };
    unit.checked_mul(digits.parse().ok()?)
}

/// A service whose calls fail if their response has not begun by their [`Deadline`].
#[derive(Clone)]
pub struct WithDeadlines<S>(pub S);

impl<S> Service<Request<Body>> for WithDeadlines<S>
where
    S: Service<Request<Body>, Response = Response<Body>, Future: Send + 'static>,
{
    type Response = Response<Body>;
    type Error = S::Error;
    type Future = BoxFuture<'static, Result<Response<Body>, S::Error>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.0.poll_ready(context)
    }

    fn call(&mut self, mut request: Request<Body>) -> Self::Future {
        let deadline = Deadline::of(request.headers());
        request.extensions_mut().insert(deadline);
        let answering = self.0.call(request);
        Box::pin(async move {
            let answered = deadline.limit(answering).await;
            answered.unwrap_or_else(|missed| Ok(Status::from(missed).into_http()))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_timeout_is_read_in_each_unit_and_a_malformed_one_is_ignored() {
        for text in ["1H", "60M", "3600S", "3600000m"] {
            assert_eq!(parse_timeout(text), Some(Duration::from_secs(3600)));
        }
        for text in ["50000u", "50000000n"] {
            assert_eq!(parse_timeout(text), Some(Duration::from_millis(50)));
        }
        for text in ["", "S", "5", "5s", "-5S", "123456789S"] {
            assert_eq!(parse_timeout(text), None);
        }
    }
}
