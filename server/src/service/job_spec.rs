//! The stored forms of a job's work and of its result.

use std::collections::HashMap;

use prost::Message;
use proverd_proto::v1::{self, circuit_ref::Reference, job::Outcome};

use crate::{
    convert::{self, Task},
    problem::Result,
};

/// The stored form of a job's work. Its field numbers are a part of the storage format.
#[derive(Clone, PartialEq, Message)]
pub(super) struct JobSpec {
    /// The request for a proof, with its circuit given by digests, and with no witness.
    #[prost(message, optional, tag = "1")]
    pub prove: Option<v1::ProveRequest>,
    /// The name under which the proof's circuit was given. It is empty if there was none.
    #[prost(string, tag = "2")]
    pub circuit_name: String,
    /// A computation in place of a proof, with its input given by its digest.
    #[prost(oneof = "Task", tags = "3, 4, 5")]
    pub task: Option<Task>,
    /// The W3C headers of the call that submitted it, if that was traced.
    #[prost(map = "string, string", tag = "6")]
    pub trace: HashMap<String, String>,
    /// Whether its witness upload holds an `input.json`.
    #[prost(bool, tag = "7")]
    pub has_inputs: bool,
}

impl JobSpec {
    /// Returns the files of the circuit that a proof was pinned to. A computation has none.
    pub(super) fn circuit_files(&self) -> Option<&v1::CircuitFiles> {
        let circuit = self.prove.as_ref()?.circuit.as_ref()?;
        match circuit.reference.as_ref()? {
            Reference::Files(files) => Some(files),
            Reference::Name(_) => None,
        }
    }
}

/// Writes a result in its stored form, which is a job with only its outcome.
pub(super) fn encode_result(outcome: Outcome) -> Vec<u8> {
    v1::Job { outcome: Some(outcome), ..Default::default() }.encode_to_vec()
}

/// Reads what [`encode_result`] wrote. A list of jobs leaves results out, and then there is no outcome.
pub(super) fn decode_result(result: &[u8]) -> Result<Option<Outcome>> {
    let job: v1::Job = convert::decode_record(result)?;
    Ok(job.outcome)
}
