//! The connection to a daemon, and the generated client of each service on it.
//!
//! The modules above this one add the calls that take more than one step.

use std::{fmt, sync::Arc};

use proverd_proto::{
    Bearer,
    v1::{
        circuits_client::CircuitsClient, devices_client::DevicesClient, jobs_client::JobsClient,
        pairings_client::PairingsClient, prover_client::ProverClient, verifier_client::VerifierClient,
    },
};
use tokio::sync::OnceCell;
use tonic::{Code, Response, Status, service::interceptor::InterceptedService};
use tonic_health::pb::{HealthCheckRequest, health_client::HealthClient};

use crate::{
    error::{Error, Result},
    proxy::noting_cuts,
    retry::RetryPolicy,
};

/// The most items that the daemon puts in one page of a list.
pub(crate) const MAX_PAGE_SIZE: i32 = 1000;

/// The transport of the generated clients: a connection that puts the token on each call.
pub type Channel = InterceptedService<tonic::transport::Channel, Bearer>;

/// A connection to a daemon. Clones are cheap, and share the connection.
#[derive(Clone)]
pub struct Client {
    pub(crate) channel: Channel,
    pub(crate) retries: RetryPolicy,
    /// It is set once a daemon has answered.
    pub(crate) reached: Arc<OnceCell<()>>,
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").finish_non_exhaustive()
    }
}

impl Client {
    /// Makes a call on a generated client, and repeats it while the daemon says that it is overloaded.
    ///
    /// ```no_run
    /// # use proverd_client::{Client, Result, v1};
    /// # async fn example(client: Client, request: v1::ComputeMsmRequest) -> Result<()> {
    /// let sum = client.retry(|| async { client.pairings().compute_msm(request.clone()).await }).await?;
    /// # Ok(())
    /// # }
    /// ```
    pub async fn retry<T, Call>(&self, mut call: impl FnMut() -> Call) -> Result<T>
    where
        Call: Future<Output = Result<Response<T>, Status>>,
    {
        let response = self.retries.run(|| noting_cuts(call())).await?;
        Ok(response.into_inner())
    }

    /// Does what [`Self::retry`] does, and also repeats a call that a proxy cuts off. It is for a call that is
    /// safe to repeat, and whose slow part goes on in the daemon between the tries.
    pub(crate) async fn retry_through_cuts<T, Call>(&self, mut call: impl FnMut() -> Call) -> Result<T>
    where
        Call: Future<Output = Result<Response<T>, Status>>,
    {
        let response = self.retries.run_through_cuts(|| noting_cuts(call())).await?;
        Ok(response.into_inner())
    }

    /// Returns a client on the same connection that repeats its calls through any retryable fault.
    pub(crate) fn outlasting_faults(&self) -> Self {
        Self { retries: RetryPolicy { outlasts_faults: true, ..self.retries }, ..self.clone() }
    }

    /// Fails at once for a daemon that has never answered, since a wrong certificate does not mend itself.
    ///
    /// Connecting does not show that: TLS 1.3 refuses a client's certificate only after the handshake.
    pub(crate) async fn reach_daemon(&self) -> Result<()> {
        let check = || async {
            let answer = HealthClient::new(self.channel.clone()).check(HealthCheckRequest::default()).await;
            match answer.map_err(Error::from) {
                Err(error) if error.is_broken_call() => Err(Error {
                    code: Code::Unavailable,
                    message: format!("no daemon answers: {error}"),
                    ..error
                }),
                _ => Ok(()),
            }
        };
        self.reached.get_or_try_init(check).await.copied()
    }

    /// Returns the generated client of the `Circuits` service: uploads and registered circuits.
    pub fn circuits(&self) -> CircuitsClient<Channel> {
        CircuitsClient::new(self.channel.clone())
    }

    /// Returns the generated client of the `Jobs` service: durable work.
    pub fn jobs(&self) -> JobsClient<Channel> {
        JobsClient::new(self.channel.clone())
    }

    /// Returns the generated client of the `Pairings` service: pairings, MSMs, NTTs, BLS, KZG and IBE.
    pub fn pairings(&self) -> PairingsClient<Channel> {
        PairingsClient::new(self.channel.clone())
    }

    /// Returns the generated client of the `Prover` service: proofs that are made within one call.
    pub fn prover(&self) -> ProverClient<Channel> {
        ProverClient::new(self.channel.clone())
    }

    /// Returns the generated client of the `Verifier` service: one proof, a batch or a stream.
    pub fn verifier(&self) -> VerifierClient<Channel> {
        VerifierClient::new(self.channel.clone())
    }

    /// Returns the generated client of the `Devices` service: the daemon's pool.
    pub fn devices(&self) -> DevicesClient<Channel> {
        DevicesClient::new(self.channel.clone())
    }
}
