//! Verifying one proof, or many in one call.

use proverd_proto::v1::{self, verify_result::Outcome};

use crate::{
    client::Client,
    error::{Error, Result},
};

impl Client {
    /// Verifies one proof. A false proof gets the verdict `Invalid`, and only a malformed one an error.
    pub async fn verify(&self, request: v1::VerifyRequest) -> Result<v1::VerifyResponse> {
        self.retry_through_cuts(|| async { self.verifier().verify(request.clone()).await }).await
    }

    /// Verifies many proofs in one call. Each gets the result that it would get alone, in their order.
    ///
    /// The outer error is a failure of the whole call, as for a batch that is over the daemon's limits.
    pub async fn verify_batch(
        &self,
        requests: Vec<v1::VerifyRequest>,
    ) -> Result<Vec<Result<v1::VerifyResponse>>> {
        let request = v1::BatchVerifyRequest { requests };
        let call = || async { self.verifier().batch_verify(request.clone()).await };
        let response = self.retry_through_cuts(call).await?;
        Ok(response.results.into_iter().map(verdict_of).collect())
    }
}

/// Returns the verdict on one item of a batch, or the reason why it has none.
pub fn verdict_of(result: v1::VerifyResult) -> Result<v1::VerifyResponse> {
    match result.outcome {
        Some(Outcome::Response(response)) => Ok(response),
        Some(Outcome::Problem(problem)) => Err(problem.into()),
        None => Err(Error::incomplete_reply("the daemon gave no verdict")),
    }
}
