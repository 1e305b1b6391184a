//! Products of pairings, MSMs and NTTs on callers' own values.

use std::sync::Arc;

use bytes::Bytes;
use proverd_engine::{Curve, DeviceKind, Ran};
use proverd_protocols::{
    Host, Source,
    operators::{Computation, Computed, Operation},
};
use proverd_scheduler::{Demand, Sender, Slot, Stage, Tenant, Ticket};

use crate::{
    checks::Check, cost, door::WorkFiles, error::Result, input::Input, outcomes::CheckKind,
    request_memory::Purpose, runtime::Runtime, stored::StoredFile,
};

/// A longer result would not fit in one message with the rest of its response, so a daemon stores it.
pub const MAX_INLINE_RESULT_BYTES: usize = 3 << 20;
/// Up to this much input, a call's work takes a few tens of milliseconds, and does not wait behind proofs.
const LIGHT_BYTES: u64 = 64 << 10;
/// The bytes of pairs whose check takes about as long as an ordinary proof's share of a batch.
const PAIR_BYTES_PER_COST: usize = 384;

/// Who is waiting for a computation.
#[derive(Clone, Copy)]
pub enum Requester {
    /// A call, whose small work does not wait behind proofs.
    Call(Sender),
    /// A job, whose work always takes turns with proofs.
    Job {
        /// The job's priority. Higher runs first.
        priority: i32,
    },
}

/// A pairing product, an MSM or an NTT that suits the size of its input.
pub struct ComputeRequest {
    /// The kind of device that is to do the work, if it matters.
    pub pin: Option<DeviceKind>,
    /// Whether the value of a pairing product is wanted, and not only whether it is 1.
    pub wants_pairing_value: bool,
    is_pairing: bool,
    has_long_result: bool,
    computation: Computation,
    cost: u64,
}

impl ComputeRequest {
    /// Makes a request with no pin, and refuses all that can be refused without reading the input.
    pub fn new(curve: Curve, operation: Operation, input_bytes: u64) -> Result<Self> {
        Ok(Self {
            pin: None,
            wants_pairing_value: false,
            is_pairing: matches!(operation, Operation::Pairing(_)),
            // Only an NTT's result grows with its input.
            has_long_result: matches!(operation, Operation::Ntt { .. })
                && input_bytes > MAX_INLINE_RESULT_BYTES as u64,
            cost: cost::of_operation(&operation, input_bytes),
            computation: Computation::new(curve, operation, input_bytes)?,
        })
    }

    /// Returns its modelled time, in microseconds.
    pub fn cost(&self) -> u64 {
        self.cost
    }

    fn is_pairing_check(&self) -> bool {
        self.is_pairing && !self.wants_pairing_value
    }
}

/// The result of a computation.
pub struct ComputeOutput {
    /// A point, scalars, or a value in GT. It is empty for a pairing product whose value was not wanted.
    pub bytes: Vec<u8>,
    /// Whether a pairing product is 1.
    pub is_one: bool,
    /// Which devices ran what.
    pub ran: Arc<Ran>,
    /// Stands for the memory of a long result, and is to be dropped once that is stored.
    pub memory: Option<Ticket>,
}

impl From<Computed> for ComputeOutput {
    fn from(computed: Computed) -> Self {
        Self { bytes: computed.bytes, is_one: computed.is_one, ran: Arc::new(computed.ran), memory: None }
    }
}

impl Runtime {
    /// Refuses a computation that could not be done whatever its values.
    pub fn check_computable(&self, tenant: &Tenant, request: &ComputeRequest) -> Result<()> {
        self.pool.check_pin(request.pin)?;
        self.admission.check_fits(&self.compute_demand(tenant, request, None))?;
        Ok(())
    }

    /// Runs a computation on `input`, which must have the size that the request was made for.
    pub async fn compute(
        &self,
        tenant: &Tenant,
        requester: Requester,
        request: ComputeRequest,
        mut input: Input,
    ) -> Result<ComputeOutput> {
        // Batches and light work run in slots that must never wait for storage.
        if let Input::Stored(file) = &input
            && file.size() <= LIGHT_BYTES
        {
            input = Input::Bytes(self.fetch_operands(tenant, requester, file).await?);
        }
        let is_pairing_check = request.is_pairing_check();
        let mut output = match requester {
            Requester::Call(sender) if is_pairing_check && request.computation.suits_a_batch() => {
                self.compute_in_batch(sender, request, input).await?
            }
            Requester::Call(_) if input.size() <= LIGHT_BYTES => {
                self.compute_light(tenant, request, input).await?
            }
            Requester::Call(_) => self.compute_admitted(tenant, None, request, input).await?,
            Requester::Job { priority } => {
                self.compute_admitted(tenant, Some(priority), request, input).await?
            }
        };
        if is_pairing_check {
            output.bytes = Vec::new();
        }
        Ok(output)
    }

    /// Reads small operands into memory. A call is charged for them as if its request had brought them.
    async fn fetch_operands(
        &self,
        tenant: &Tenant,
        requester: Requester,
        file: &StoredFile,
    ) -> Result<Bytes> {
        if let Requester::Job { .. } = requester {
            return Ok(file.read_all().await?.into());
        }
        let memory = self.message_memory.account(&tenant.name, Purpose::Storing).reserve(file.size())?;
        Ok(memory.attach(file.read_all().await?))
    }

    async fn compute_in_batch(
        &self,
        sender: Sender,
        request: ComputeRequest,
        input: Input,
    ) -> Result<ComputeOutput> {
        let ComputeRequest { pin, computation, .. } = request;
        let cost = 1 + input.size() as usize / PAIR_BYTES_PER_COST;
        let check = Check::new(CheckKind::Pairing, cost, move |host| computation.claim(host, &input));
        let verdict = self.check(sender, pin, check).await?;
        Ok(ComputeOutput { bytes: Vec::new(), is_one: verdict.is_valid, ran: verdict.ran, memory: None })
    }

    async fn compute_light(
        &self,
        tenant: &Tenant,
        request: ComputeRequest,
        input: Input,
    ) -> Result<ComputeOutput> {
        let ComputeRequest { pin, computation, .. } = request;
        let computed = self.run_light(tenant, pin, move |host| computation.run(host, &input)).await?;
        Ok(computed.into())
    }

    async fn compute_admitted(
        &self,
        tenant: &Tenant,
        job_priority: Option<i32>,
        request: ComputeRequest,
        input: Input,
    ) -> Result<ComputeOutput> {
        let host = self.host(request.pin)?;
        let demand = self.compute_demand(tenant, &request, job_priority);
        let input = Arc::new(input);
        let files = WorkFiles { other: input.stored(), ..WorkFiles::default() };
        let operands = input.clone();
        let work = move |host: &Host, mut ticket: Ticket| {
            ticket.make_room();
            let computed = request.computation.run(host, &*operands)?;
            ticket.complete();
            if !request.has_long_result {
                return Ok(computed.into());
            }
            ticket.keep_only(computed.bytes.len() as u64);
            Ok(ComputeOutput { memory: Some(ticket), ..computed.into() })
        };
        self.run_with_files(&host, demand, files, work).await
    }

    fn compute_demand(&self, tenant: &Tenant, request: &ComputeRequest, job_priority: Option<i32>) -> Demand {
        Demand {
            tenant: tenant.clone(),
            // The ticket of a long result is kept while that is stored.
            slot: if request.has_long_result { Slot::LongStorage } else { Slot::Compute },
            stage: Stage::Compute,
            key: None,
            working_bytes: request.computation.working_bytes(self.cores.count()),
            cost: request.cost,
            later_cost: 0,
            job_priority,
        }
    }
}
