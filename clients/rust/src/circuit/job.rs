//! A proof that the daemon has stored.

use proverd_proto::v1;

use super::proofs::Proof;
use crate::{client::Client, error::Result, jobs::proof_of};

/// A proof that the daemon has stored, and finishes even if it or this program restarts.
#[derive(Clone, Debug)]
pub struct Job {
    client: Client,
    id: String,
}

impl Client {
    /// Returns a job that was submitted before.
    pub fn job(&self, id: impl Into<String>) -> Job {
        Job { client: self.outlasting_faults(), id: id.into() }
    }
}

impl Job {
    /// Returns the id with which [`Client::job`] finds the job again.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Returns the proof, or the job's failure. If the future is dropped, the job goes on.
    pub async fn wait(&self) -> Result<Proof> {
        self.client.reach_daemon().await?;
        loop {
            if let Some(job) = self.client.retries.run(|| self.watch()).await? {
                return Proof::of(proof_of(job)?);
            }
            self.client.retries.pause().await;
        }
    }

    /// Follows the job within one call. Returns `None` if the call broke after it was answered, which uses up
    /// no try, so that a long wait outlasts any number of restarts.
    async fn watch(&self) -> Result<Option<v1::Job>> {
        let mut has_answered = false;
        match self.client.watch_job(&self.id, |_| has_answered = true).await {
            Err(_) if has_answered => Ok(None),
            ended => ended.map(Some),
        }
    }

    /// Ends the job, unless it has ended.
    pub async fn cancel(&self) -> Result<()> {
        self.client.reach_daemon().await?;
        let request = v1::CancelJobRequest { job_id: self.id.clone() };
        self.client.retry(|| async { self.client.jobs().cancel_job(request.clone()).await }).await?;
        Ok(())
    }
}
