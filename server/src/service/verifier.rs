use std::sync::Arc;

use futures::{
    FutureExt, StreamExt,
    future::{BoxFuture, join_all},
};
use proverd_proto::v1::{self, verifier_server::Verifier};
use proverd_scheduler::Sender;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tokio_util::task::AbortOnDropHandle;
use tonic::{Request, Response, Status, Streaming};

use super::{Api, Replies, Reply, Service, reply};
use crate::{
    problem::{Problem, Result},
    workshop::{Circuit, check_count, verify_result},
};

/// How far a stream's work may run ahead of its reader.
const STREAM_WINDOW: usize = 2048;

type Answer = BoxFuture<'static, Result<v1::VerifyResult, Status>>;

impl Api {
    async fn queue_all(
        &self,
        sender: Sender,
        requests: Vec<v1::VerifyRequest>,
    ) -> Result<Vec<BoxFuture<'static, Result<v1::VerifyResponse>>>> {
        check_count("requests", requests.len())?;
        let (mut resolved, mut latest) = (Vec::new(), None::<(Option<v1::CircuitRef>, Result<Arc<Circuit>>)>);
        for mut request in requests {
            let reference = request.circuit.take();
            let circuit = match latest.take().filter(|(previous, _)| *previous == reference) {
                Some((_, circuit)) => circuit,
                None => self
                    .catalog
                    .resolve(&self.tenant, reference.clone())
                    .await
                    .map(|(_, circuit)| Arc::new(circuit))
                    .inspect_err(Problem::log_if_fault),
            };
            latest = Some((reference, circuit.clone()));
            resolved.push((circuit, request));
        }
        Ok(self.workshop.verify_all(sender, resolved).await)
    }

    async fn feed(
        &self,
        sender: Sender,
        mut messages: Streaming<v1::StreamVerifyRequest>,
        answers: &mpsc::Sender<Answer>,
    ) -> Result<(), Status> {
        while let Some(message) = messages.message().await? {
            for answer in self.queue_all(sender, message.requests).await? {
                if answers.send(answer.map(|result| Ok(verify_result(result))).boxed()).await.is_err() {
                    return Ok(());
                }
            }
        }
        Ok(())
    }
}

#[tonic::async_trait]
impl Verifier for Service {
    async fn verify(&self, request: Request<v1::VerifyRequest>) -> Reply<v1::VerifyResponse> {
        let api = self.for_caller(&request)?;
        let (sender, mut request) = (api.sender(&request), request.into_inner());
        reply(async {
            let (_, circuit) = api.catalog.resolve(&api.tenant, request.circuit.take()).await?;
            api.workshop.verify(sender, &circuit, request).await
        })
        .await
    }

    async fn batch_verify(&self, request: Request<v1::BatchVerifyRequest>) -> Reply<v1::BatchVerifyResponse> {
        let api = self.for_caller(&request)?;
        let answers = api.queue_all(api.sender(&request), request.into_inner().requests).await?;
        let results = join_all(answers).await.into_iter().map(verify_result).collect();
        Ok(Response::new(v1::BatchVerifyResponse { results }))
    }

    type StreamVerifyStream = Replies<v1::VerifyResult>;

    async fn stream_verify(
        &self,
        request: Request<Streaming<v1::StreamVerifyRequest>>,
    ) -> Reply<Self::StreamVerifyStream> {
        let api = self.for_caller(&request)?;
        let (api, sender, (answers, waiting)) =
            (api.clone(), api.sender(&request), mpsc::channel(STREAM_WINDOW));
        // On a task of its own, since a response stream is not polled while its client does not read.
        let feeder = AbortOnDropHandle::new(tokio::spawn(async move {
            if let Err(status) = api.feed(sender, request.into_inner(), &answers).await {
                // An error takes its place in line, so that the proofs before it still get their answers.
                let _ = answers.send(std::future::ready(Err(status)).boxed()).await;
            }
        }));
        Ok(Response::new(Box::pin(ReceiverStream::new(waiting).then(move |answer: Answer| {
            let _lives_as_long_as_the_stream = &feeder;
            answer
        }))))
    }
}
