//! The requests for a pairing product, an MSM and an NTT, as one type.

use proverd_engine::{Direction, Ran};
use proverd_proto::v1::{self, job::Outcome, payload, submit_job_request::Work};
use proverd_protocols::operators::Operation;
use proverd_runtime::ComputeRequest;

use super::{
    fields::{given_curve, group, pin, point_encoding},
    runs,
};
use crate::problem::{Problem, Result};

/// A request to compute on the caller's own values.
///
/// The tags are those of a stored job, and so a part of the storage format.
#[derive(Clone, PartialEq, prost::Oneof)]
pub enum Task {
    /// A product of pairings.
    #[prost(message, tag = "3")]
    Pairing(v1::ComputePairingRequest),
    /// A multi-scalar multiplication.
    #[prost(message, tag = "4")]
    Msm(v1::ComputeMsmRequest),
    /// A number-theoretic transform.
    #[prost(message, tag = "5")]
    Ntt(v1::ComputeNttRequest),
}

impl Task {
    /// Returns the name of the field that holds its input, and the field itself.
    pub fn payload(&mut self) -> (&'static str, &mut Option<v1::Payload>) {
        match self {
            Self::Pairing(request) => ("pairs", &mut request.pairs),
            Self::Msm(request) => ("terms", &mut request.terms),
            Self::Ntt(request) => ("values", &mut request.values),
        }
    }

    /// Reads it as the runtime's request, and refuses all that can be refused without reading the input.
    pub fn request(&self, input_bytes: u64) -> Result<ComputeRequest> {
        let operation = self.operation()?;
        let (curve, device_kind) = match self {
            Self::Pairing(request) => (request.curve, request.device_kind),
            Self::Msm(request) => (request.curve, request.device_kind),
            Self::Ntt(request) => (request.curve, request.device_kind),
        };
        let curve = given_curve(curve)?.ok_or_else(|| Problem::missing("curve"))?;
        let mut request = ComputeRequest::new(curve, operation, input_bytes)?;
        request.pin = pin(device_kind)?;
        request.wants_pairing_value = matches!(self, Self::Pairing(pairing) if pairing.want_value);
        Ok(request)
    }

    fn operation(&self) -> Result<Operation> {
        Ok(match self {
            Self::Pairing(request) => Operation::Pairing(point_encoding(request.encoding)?),
            Self::Msm(request) => {
                Operation::Msm(point_encoding(request.encoding)?, group("group", request.group)?)
            }
            Self::Ntt(request) => Operation::Ntt {
                root: request.root_of_unity.to_vec(),
                on_odd_coset: request.odd_coset,
                direction: if request.inverse { Direction::Inverse } else { Direction::Forward },
            },
        })
    }

    /// Writes its result as the response of its own kind.
    pub(super) fn outcome(&self, bytes: Vec<u8>, is_one: bool, ran: &Ran) -> Outcome {
        let ran = runs::ran(ran);
        match self {
            Self::Pairing(_) => {
                Outcome::Pairing(v1::ComputePairingResponse { is_one, value: bytes.into(), ran })
            }
            Self::Msm(_) => Outcome::Msm(v1::ComputeMsmResponse { point: bytes.into(), ran }),
            Self::Ntt(_) => {
                let values = v1::Payload { source: Some(payload::Source::Data(bytes.into())) };
                Outcome::Ntt(v1::ComputeNttResponse { values: Some(values), ran })
            }
        }
    }
}

impl From<Task> for Work {
    fn from(task: Task) -> Self {
        match task {
            Task::Pairing(request) => Self::Pairing(request),
            Task::Msm(request) => Self::Msm(request),
            Task::Ntt(request) => Self::Ntt(request),
        }
    }
}
