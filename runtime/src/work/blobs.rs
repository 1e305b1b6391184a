//! Making KZG commitments, proofs and cells. Each is admitted as a circuit's proof is.

use std::sync::Arc;

use bytes::Bytes;
use proverd_engine::{DeviceKind, Ran};
use proverd_protocols::{
    Host, Key,
    kzg::{self, Committer, Opened, ProvedCells, Recovered, Setup},
};
use proverd_scheduler::{Demand, Ticket};

use crate::{
    checks::check_batch_size,
    circuit::Circuit,
    cost,
    error::{Error, Result},
    reason::Reason,
    runtime::{Runtime, run_blocking},
};

/// A cell of EIP-7594, as bytes that have not been checked.
pub struct Cell {
    /// Its place among its blob's cells, from 0.
    pub index: u64,
    /// 64 scalars.
    pub values: Bytes,
    /// A point.
    pub proof: Bytes,
}

impl Cell {
    pub(super) fn borrowed(&self) -> kzg::Cell<'_> {
        kzg::Cell { index: self.index, values: &self.values, proof: &self.proof }
    }
}

/// Cells from which a blob is to be recovered.
pub struct RecoverBlobRequest {
    /// Half of the blob's cells or more. Their proofs are not read.
    pub cells: Vec<Cell>,
    /// The commitment that the blob must have, if it is known.
    pub commitment: Option<Bytes>,
    /// The kind of device that is to compute the commitment, if it matters.
    pub pin: Option<DeviceKind>,
}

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

/// Returns the circuit's key as a KZG setup, or refuses a key that is none.
pub(super) fn setup_of(circuit: &Circuit) -> Result<Arc<Setup>> {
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

    /// Computes a blob's cells and their proofs, on the CPU. The proofs are verified before they are returned.
    pub async fn compute_cells(&self, circuit: &Circuit, blob: Bytes) -> Result<ProvedCells> {
        let setup = setup_of(circuit)?;
        let host = self.host(None)?;
        let info = setup.info();
        // The tables are resident by themselves, so that a setup which only commits does not pay for them.
        let demand = Demand {
            key: Some(circuit.cache_key.of_cell_tables().demand(info.cell_prover_bytes())),
            working_bytes: info.cell_working_bytes(self.cores.count()),
            cost: cost::of_cells(&circuit.key.header),
            ..self.key_demand(circuit, None)
        };
        let mut ticket = self.admission.admit(demand).await?;
        run_blocking(host, move |host| {
            let prover = ticket.key(&host.cancel, || setup.load_cell_prover(host).map(Arc::new))?;
            let proved = setup.prove_cells(host, &prover, &blob)?;
            ticket.complete();
            Ok(proved)
        })
        .await
    }

    /// Recovers a blob from its cells, and commits to it.
    pub async fn recover_blob(&self, setup: &Circuit, request: RecoverBlobRequest) -> Result<Recovered> {
        let RecoverBlobRequest { cells, commitment, pin } = request;
        check_batch_size("cells", cells.len())?;
        let recover = move |host: &Host, committer: &Committer, ticket: &mut Ticket| {
            let cells: Vec<_> = cells.iter().map(Cell::borrowed).collect();
            let recovered = committer.recover(host, &cells, commitment.as_deref())?;
            ticket.complete();
            Ok(recovered)
        };
        self.with_committer(setup, pin, recover).await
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
