use futures::{StreamExt, TryStreamExt, stream};
use proverd_proto::v1::{self, ErrorReason, verifier_server::Verifier, verify_result::Outcome};
use tonic::{Request, Response, Streaming};

use super::{Api, Replies, Reply, TENANT, detached, reply};
use crate::problem::{Problem, Result};

const MAX_BATCH: usize = 4096;

/// How many proofs of one batch or stream are worked on at a time.
const IN_FLIGHT: usize = 16;

fn check_count(requests: &[v1::VerifyRequest]) -> Result<()> {
    if requests.len() > MAX_BATCH {
        let message = format!("the message has {} proofs; the limit is {MAX_BATCH}", requests.len());
        return Err(Problem::new(ErrorReason::LimitExceeded, message).in_field("requests"));
    }
    Ok(())
}

impl Api {
    async fn verify_one(&self, mut request: v1::VerifyRequest) -> Result<v1::VerifyResponse> {
        let (_, circuit) = self.catalog.resolve(TENANT, request.circuit.take()).await?;
        self.workshop.verify(&circuit, request).await
    }

    async fn verify_item(self, request: v1::VerifyRequest) -> v1::VerifyResult {
        let outcome = detached(async move { self.verify_one(request).await })
            .await
            .flatten()
            .map_or_else(|problem| Outcome::Problem(problem.into()), Outcome::Response);
        v1::VerifyResult { outcome: Some(outcome) }
    }
}

#[tonic::async_trait]
impl Verifier for Api {
    async fn verify(&self, request: Request<v1::VerifyRequest>) -> Reply<v1::VerifyResponse> {
        reply(self.verify_one(request.into_inner())).await
    }

    async fn batch_verify(&self, request: Request<v1::BatchVerifyRequest>) -> Reply<v1::BatchVerifyResponse> {
        let (requests, api) = (request.into_inner().requests, self.clone());
        check_count(&requests)?;
        let results =
            stream::iter(requests).map(move |request| api.clone().verify_item(request)).buffered(IN_FLIGHT);
        Ok(Response::new(v1::BatchVerifyResponse { results: results.collect().await }))
    }

    type StreamVerifyStream = Replies<v1::VerifyResult>;

    async fn stream_verify(
        &self,
        request: Request<Streaming<v1::StreamVerifyRequest>>,
    ) -> Reply<Self::StreamVerifyStream> {
        let api = self.clone();
        let messages = request.into_inner().and_then(async |message| {
            check_count(&message.requests)?;
            Ok(stream::iter(message.requests).map(Ok))
        });
        let requests = messages.try_flatten();
        // An error takes its place in line, so that the proofs before it still get their answers.
        let results = requests.map(move |request| {
            let api = api.clone();
            async move { Ok(api.verify_item(request.map_err(|status: tonic::Status| status)?).await) }
        });
        Ok(Response::new(Box::pin(results.buffered(IN_FLIGHT))))
    }
}
