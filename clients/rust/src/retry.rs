//! The repeating of calls that fail for a passing cause.

use std::time::Duration;

use proverd_proto::{RETRY_DELAY, v1::ErrorReason};
use tonic::Code;

use crate::error::{Error, Result};

/// How often a call is tried, and how far apart.
#[derive(Clone, Copy)]
pub(crate) struct RetryPolicy {
    pub max_tries: u32,
    /// The mean wait between two tries.
    pub delay: Duration,
    /// Whether any retryable fault is outlasted, such as a restart. Every call must then be safe to repeat.
    pub outlasts_faults: bool,
}

impl Default for RetryPolicy {
    fn default() -> Self {
        Self { max_tries: 120, delay: RETRY_DELAY, outlasts_faults: false }
    }
}

fn is_overloaded(error: &Error) -> bool {
    error.reason == ErrorReason::Overloaded
}

impl RetryPolicy {
    /// Repeats a call for as long as the daemon says that it is too busy, or until the tries run out.
    pub async fn run<T, Call>(self, call: impl FnMut() -> Call) -> Result<T>
    where
        Call: Future<Output = Result<T>>,
    {
        self.run_while(is_overloaded, call).await
    }

    /// Does what [`Self::run`] does, and also repeats a call that a proxy cuts off. It is for a call that is
    /// safe to repeat, and whose slow part goes on in the daemon between the tries.
    pub async fn run_through_cuts<T, Call>(self, call: impl FnMut() -> Call) -> Result<T>
    where
        Call: Future<Output = Result<T>>,
    {
        self.run_while(|error| is_overloaded(error) || error.is_cut_off(), call).await
    }

    async fn run_while<T, Call>(
        self,
        is_passing: fn(&Error) -> bool,
        mut call: impl FnMut() -> Call,
    ) -> Result<T>
    where
        Call: Future<Output = Result<T>>,
    {
        for _ in 1..self.max_tries {
            match call().await {
                Err(error) if is_passing(&error) => {}
                Err(error) if self.outlasts_faults && (error.is_retryable() || error.is_broken_call()) => {}
                result => return result,
            }
            self.pause().await;
        }
        match call().await {
            Err(error) if self.outlasts_faults && error.is_broken_call() => {
                Err(Error { code: Code::Unavailable, ..error })
            }
            result => result,
        }
    }

    /// Waits between two tries.
    pub async fn pause(self) {
        // The jitter keeps clients that were turned away together from coming back together.
        let jitter = 0.5 + rand::random::<f64>();
        tokio::time::sleep(self.delay.mul_f64(jitter)).await;
    }
}
