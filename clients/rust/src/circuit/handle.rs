//! A circuit's name on a daemon, with all that can be done under it.

use futures::{Stream, StreamExt, TryStreamExt, stream};
use proverd_proto::v1::{self, circuit_ref::Reference};

use super::{
    job::Job,
    key::Key,
    proofs::{Proof, Verifiable, verify_request},
    stream::{MOST_ITEMS, Verdict, split_into_batches, verify_batch},
    witness::Witness,
};
use crate::{
    client::Client,
    error::{Error, Result},
    jobs::{JobOptions, random_request_id},
};

/// A circuit's name on a daemon. Its methods repeat their calls through any retryable fault.
#[derive(Clone, Debug)]
pub struct Circuit {
    client: Client,
    name: String,
}

impl Client {
    /// Returns the circuit with this name, which need not be registered yet. No call is made.
    pub fn circuit(&self, name: impl Into<String>) -> Circuit {
        Circuit { client: self.outlasting_faults(), name: name.into() }
    }
}

impl Circuit {
    /// Uploads what the daemon lacks of a key, and waits until the circuit is ready. It is safe to repeat.
    pub async fn add(&self, key: Key) -> Result<v1::Circuit> {
        self.client.reach_daemon().await?;
        key.register(&self.client, &self.name).await
    }

    /// Makes a proof, and waits for it. The daemon keeps the witness in memory alone, and dropping the future
    /// cancels its work.
    pub async fn prove(&self, witness: Witness) -> Result<Proof> {
        self.client.reach_daemon().await?;
        let Witness { format, source } = witness;
        Proof::of(self.client.prove(self.prove_request(), format, source, |_| (), |_| ()).await?)
    }

    /// Stores a proof as a job, which outlasts restarts of the daemon and of this program.
    pub async fn submit(&self, witness: Witness, mut options: JobOptions) -> Result<Job> {
        self.client.reach_daemon().await?;
        // The id is made once, since a try that failed may still have made the job.
        options.request_id =
            options.request_id.filter(|id| !id.is_empty()).or_else(|| Some(random_request_id()));
        let Witness { format, source } = witness;
        let job = self.client.submit_proof(self.prove_request(), format, source, options, |_| ()).await?;
        Ok(self.client.job(job.id))
    }

    /// Returns whether a proof or a receipt is true.
    pub async fn verify(&self, item: &impl Verifiable) -> Result<bool> {
        let request = verify_request(self.reference(), item)?;
        self.client.reach_daemon().await?;
        let verdict = Verdict::of(self.client.verify(request).await);
        verdict.error.map_or(Ok(verdict.is_valid), Err)
    }

    /// Yields a verdict for each item, in order and as the items come.
    ///
    /// An error ends the stream, and the items after the last verdict have none.
    pub fn verify_stream<S>(&self, items: S) -> impl Stream<Item = Result<Verdict>> + use<S>
    where
        S: Stream<Item: Verifiable>,
    {
        let client = self.client.clone();
        let circuit = self.reference();
        let requests = items.map(move |item| verify_request(circuit.clone(), &item));
        // A quick stream goes in large groups, and the item of a slow one waits for no other.
        let batches =
            requests.ready_chunks(MOST_ITEMS).flat_map(|group| stream::iter(split_into_batches(group)));
        let answers = stream::try_unfold(Box::pin(batches), move |mut batches| {
            let client = client.clone();
            async move {
                let Some(batch) = batches.next().await else { return Ok::<_, Error>(None) };
                Ok(Some((verify_batch(client, batch).await?, batches)))
            }
        });
        answers.map_ok(|verdicts| stream::iter(verdicts).map(Ok::<_, Error>)).try_flatten()
    }

    fn reference(&self) -> v1::CircuitRef {
        v1::CircuitRef { reference: Some(Reference::Name(self.name.clone())) }
    }

    fn prove_request(&self) -> v1::ProveRequest {
        let encoding = v1::ProofEncoding::Snarkjs.into();
        v1::ProveRequest { circuit: Some(self.reference()), encoding, ..Default::default() }
    }
}
