//! KZG: commitments and openings are admitted as proofs are, and verifications are checked in batches.

use std::sync::Arc;

use bytes::Bytes;
use futures::future::join_all;
use proverd_engine::{Cancelled, DeviceKind, Ran};
use proverd_protocols::{
    Claim, Host, Key, Refusal,
    kzg::{self, Committer, Opened, Setup, Statement},
};
use proverd_scheduler::{Sender, Ticket};

use crate::{
    checks::{Check, PendingVerdict, Verdict, check_batch_size},
    circuit::Circuit,
    error::{Error, Result},
    outcomes::CheckKind,
    reason::Reason,
    runtime::{Runtime, run_blocking},
};

/// Hashing and evaluating a blob takes about as long as an ordinary proof's share of a batch.
const BLOB_COST: usize = 2;

/// A blob whose polynomial is to be opened, in the encodings of EIP-4844.
pub struct OpenBlobRequest {
    /// A scalar for each Lagrange point of the setup.
    pub blob: Bytes,
    /// The scalar at which to open. By default it is the challenge of the blob and its commitment.
    pub z: Option<Bytes>,
    /// The blob's commitment, if the caller has it, which halves the work. Any other is refused.
    pub commitment: Option<Bytes>,
    /// The kind of device that is to do the work, if it matters.
    pub pin: Option<DeviceKind>,
}

/// What an opening says about its commitment.
pub enum OpeningClaim {
    /// That its polynomial has the value `y` at `z`.
    Evaluation {
        /// The place, a scalar.
        z: Bytes,
        /// The value, a scalar.
        y: Bytes,
    },
    /// That it is the commitment to this blob.
    Blob(Bytes),
}

/// A claim about a commitment, with its proof, in the encodings of EIP-4844.
pub struct Opening {
    /// A point.
    pub commitment: Bytes,
    /// A point.
    pub proof: Bytes,
    /// What is claimed. An opening that lacks it is refused, and the others of its request are not.
    pub claim: Option<OpeningClaim>,
}

impl Opening {
    fn cost(&self) -> usize {
        if matches!(self.claim, Some(OpeningClaim::Blob(_))) { BLOB_COST } else { 1 }
    }

    fn parse(&self, setup: &Setup) -> Result<Claim, Refusal> {
        let statement = match &self.claim {
            Some(OpeningClaim::Evaluation { z, y }) => Statement::Evaluation { z, y },
            Some(OpeningClaim::Blob(blob)) => Statement::Blob(blob),
            None => {
                let message = "an opening needs a blob or an evaluation".into();
                return Err(Refusal {
                    reason: proverd_protocols::Reason::Malformed,
                    input: "claim",
                    message,
                });
            }
        };
        setup.claim_of(kzg::Opening { commitment: &self.commitment, statement, proof: &self.proof })
    }
}

/// The openings of one request, with a setup under which they may be verified.
///
/// [`Runtime::accept_openings`] makes it.
pub struct Openings {
    setup: Arc<Setup>,
    items: Arc<Vec<Opening>>,
}

/// Returns the circuit's key as a KZG setup, or refuses a key that is none.
fn setup_of(circuit: &Circuit) -> Result<Arc<Setup>> {
    match &circuit.key.verifying {
        Key::Setup(setup) => Ok(setup.clone()),
        Key::Circuit(_) => {
            let system = circuit.key.header.kind().name();
            let message = format!("the setup should be a KZG setup, but it is the {system} key of a circuit");
            Err(Error::new(Reason::ProtocolMismatch, message).in_field("setup"))
        }
    }
}

impl Runtime {
    /// Commits to a blob. Returns the commitment, and which devices ran what.
    pub async fn commit_to_blob(
        &self,
        setup: &Circuit,
        blob: Bytes,
        pin: Option<DeviceKind>,
    ) -> Result<(Vec<u8>, Ran)> {
        let commit = move |host: &Host, committer: &Committer, ticket: &mut Ticket| {
            let committed = committer.commit(host, &blob)?;
            ticket.complete();
            Ok(committed)
        };
        self.with_committer(setup, pin, commit).await
    }

    /// Proves the value of a blob's polynomial at one place. The proof is verified before it is returned.
    pub async fn open_blob(&self, setup: &Circuit, request: OpenBlobRequest) -> Result<Opened> {
        let OpenBlobRequest { blob, z, commitment, pin } = request;
        let open = move |host: &Host, committer: &Committer, ticket: &mut Ticket| {
            let opened = committer.open(host, &blob, z.as_deref(), commitment.as_deref())?;
            ticket.complete();
            Ok(opened)
        };
        self.with_committer(setup, pin, open).await
    }

    /// Refuses too many openings, or a key under which they cannot be verified.
    pub fn accept_openings(&self, setup: &Circuit, items: Vec<Opening>) -> Result<Openings> {
        check_batch_size("items", items.len())?;
        let openings = Openings { setup: setup_of(setup)?, items: Arc::new(items) };
        self.check_verifiable(setup).map_err(|error| error.in_field("setup"))?;
        Ok(openings)
    }

    /// Verifies openings. Each gets the answer that it would get alone.
    pub async fn verify_openings(
        &self,
        sender: Sender,
        openings: Openings,
        pin: Option<DeviceKind>,
    ) -> Result<Vec<Result<Verdict>>> {
        let mut checks = Vec::with_capacity(openings.items.len());
        for (index, item) in openings.items.iter().enumerate() {
            let setup = openings.setup.clone();
            // The message is counted as memory only while its call lasts, so the queue must not keep it.
            let items = Arc::downgrade(&openings.items);
            checks.push(Check::new(CheckKind::Opening, item.cost(), move |_| {
                let items = items.upgrade().ok_or(Cancelled)?;
                Ok(items[index].parse(&setup)?)
            }));
        }
        let pending = self.queue_checks(sender, pin, checks).await?;
        let verdicts = join_all(pending.into_iter().map(PendingVerdict::wait)).await;
        drop(openings);
        Ok(verdicts)
    }

    /// Loads a setup's Lagrange points, and checks them.
    pub(super) async fn validate_setup(&self, setup: &Circuit) -> Result<()> {
        self.with_committer(setup, None, |host, committer, _| committer.validate(host)).await
    }

    /// Waits for admission, and for the Lagrange points to be in memory, and then runs `work`.
    async fn with_committer<R: Send + 'static>(
        &self,
        circuit: &Circuit,
        pin: Option<DeviceKind>,
        work: impl FnOnce(&Host, &Committer, &mut Ticket) -> proverd_protocols::Result<R> + Send + 'static,
    ) -> Result<R> {
        let setup = setup_of(circuit)?;
        let host = self.host(pin)?;
        let demand = self.key_demand(circuit, None);
        let mut ticket = self.admission.admit(demand).await?;
        run_blocking(host, move |host| {
            let committer = ticket.key(&host.cancel, || Committer::load(host, setup).map(Arc::new))?;
            work(host, &committer, &mut ticket)
        })
        .await
    }
}
