//! The calls for a pairing product, an MSM and an NTT.

use proverd_proto::v1::job::Outcome;
use proverd_protocols::Source;
use proverd_runtime::{Input, Requester, Runtime};
use proverd_scheduler::{Tenant, Ticket};

use crate::{convert::task::Task, problem::Result};

/// Runs a task on `input`, which takes the place of its own payload.
///
/// The outcome is the response of the task's own kind. The ticket stands for the memory of a long result,
/// and is to be dropped once that is stored.
pub async fn compute(
    runtime: &Runtime,
    tenant: &Tenant,
    requester: Requester,
    task: &Task,
    input: Input,
) -> Result<(Outcome, Option<Ticket>)> {
    let request = task.request(input.size())?;
    let output = runtime.compute(tenant, requester, request, input).await?;
    let outcome = task.outcome(output.bytes, output.is_one, &output.ran);
    Ok((outcome, output.memory))
}
