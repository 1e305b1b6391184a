//! The repeating of calls that the daemon turns away as overloaded.

use std::time::Duration;

use proverd_proto::{RETRY_DELAY, v1::ErrorReason};

use crate::error::Result;

/// How often an overloaded call is tried, and how far apart.
#[derive(Clone, Copy)]
pub(crate) struct RetryPolicy {
    pub max_tries: u32,
    /// The mean wait between two tries.
    pub delay: Duration,
}

impl Default for RetryPolicy {
    fn default() -> Self {
        Self { max_tries: 120, delay: RETRY_DELAY }
    }
}

impl RetryPolicy {
    /// Repeats a call for as long as the daemon says that it is too busy, or until the tries run out.
    pub async fn run<T, Call>(self, mut call: impl FnMut() -> Call) -> Result<T>
    where
        Call: Future<Output = Result<T>>,
    {
        for _ in 1..self.max_tries {
            match call().await {
                Err(error) if error.reason == ErrorReason::Overloaded => {}
                result => return result,
            }
            // The jitter keeps clients that were turned away together from coming back together.
            let jitter = 0.5 + rand::random::<f64>();
            tokio::time::sleep(self.delay.mul_f64(jitter)).await;
        }
        call().await
    }
}
