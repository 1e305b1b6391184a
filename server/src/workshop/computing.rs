//! Products of pairings, MSMs and NTTs on callers' own values.

use std::sync::Arc;

use proverd_engine::{DeviceKind, Direction, Ran};
use proverd_proto::v1::{self, encrypt_to_identity_request::Recipient, job::Outcome, payload};
use proverd_protocols::{
    Host, Source, bls,
    formats::drand::Chain,
    ibe::{self, Ciphertext, Identity},
    operators::{Computation, Computed, Operation, WhichGroup},
};
use proverd_scheduler::{Demand, Sender, Stage, Tenant, Ticket};

use super::{Workshop, checks::Check, cost};
use crate::{
    convert,
    problem::{Problem, Result},
};

/// Up to here the work takes a few tens of milliseconds, and does not wait for admission.
const LIGHT_BYTES: u64 = 64 << 10;

/// The tags are those of a stored job, and so a part of the storage format.
#[derive(Clone, PartialEq, prost::Oneof)]
pub enum Task {
    #[prost(message, tag = "3")]
    Pairing(v1::ComputePairingRequest),
    #[prost(message, tag = "4")]
    Msm(v1::ComputeMsmRequest),
    #[prost(message, tag = "5")]
    Ntt(v1::ComputeNttRequest),
}

pub enum Caller {
    Call(Sender),
    Job { priority: i32 },
}

impl Task {
    /// The name and the place of its input.
    pub fn payload(&mut self) -> (&'static str, &mut Option<v1::Payload>) {
        match self {
            Self::Pairing(request) => ("pairs", &mut request.pairs),
            Self::Msm(request) => ("terms", &mut request.terms),
            Self::Ntt(request) => ("values", &mut request.values),
        }
    }

    /// Refuses all that can be refused without reading the input.
    pub fn plan(&self, input_bytes: u64) -> Result<(Computation, Option<DeviceKind>)> {
        let (curve, device_kind, operation) = match self {
            Self::Pairing(request) => (
                request.curve,
                request.device_kind,
                Operation::Pairing(convert::point_encoding(request.encoding)?),
            ),
            Self::Msm(request) => {
                let (encoding, group) =
                    (convert::point_encoding(request.encoding)?, convert::group("group", request.group)?);
                (request.curve, request.device_kind, Operation::Msm(encoding, group))
            }
            Self::Ntt(request) => {
                let direction = if request.inverse { Direction::Inverse } else { Direction::Forward };
                let (root, on_odd_coset) = (request.root_of_unity.to_vec(), request.odd_coset);
                (request.curve, request.device_kind, Operation::Ntt { root, on_odd_coset, direction })
            }
        };
        let curve = convert::given_curve(curve)?.ok_or_else(|| Problem::missing("curve"))?;
        Ok((Computation::new(curve, operation, input_bytes)?, convert::pin(device_kind)?))
    }

    fn outcome(&self, Computed { bytes, is_one, ran }: Computed) -> Outcome {
        let (bytes, ran) = (bytes::Bytes::from(bytes), convert::ran(&ran));
        match self {
            Self::Pairing(request) => {
                let value = if request.want_value { bytes } else { Default::default() };
                Outcome::Pairing(v1::ComputePairingResponse { is_one, value, ran })
            }
            Self::Msm(_) => Outcome::Msm(v1::ComputeMsmResponse { point: bytes, ran }),
            Self::Ntt(_) => {
                let values = Some(v1::Payload { source: Some(payload::Source::Data(bytes)) });
                Outcome::Ntt(v1::ComputeNttResponse { values, ran })
            }
        }
    }
}

impl Workshop {
    fn demand_of(
        &self,
        tenant: &Tenant,
        computation: &Computation,
        cost: u64,
        job_priority: Option<i32>,
    ) -> Demand {
        Demand {
            tenant: tenant.clone(),
            stage: Stage::Compute,
            key: String::new(),
            key_bytes: 0,
            working_bytes: computation.working_bytes(self.cores.count()),
            cost,
            later_cost: 0,
            job_priority,
        }
    }

    /// Refuses a task that could not be done whatever its values. Returns the kind that it is pinned to.
    pub fn check_computable(
        &self,
        tenant: &Tenant,
        task: &Task,
        input_bytes: u64,
    ) -> Result<Option<DeviceKind>> {
        let (computation, pin) = task.plan(input_bytes)?;
        self.pool.check_pin(pin)?;
        self.admission.check_fits(&self.demand_of(tenant, &computation, 0, None))?;
        Ok(pin)
    }

    /// The ticket stands for the memory of a large result, and is to be dropped after it.
    pub async fn compute(
        &self,
        tenant: &Tenant,
        caller: Caller,
        task: &Task,
        input: Arc<dyn Source>,
    ) -> Result<(Outcome, Option<Ticket>)> {
        let (computation, pin) = task.plan(input.size())?;
        let job_priority = match (caller, task) {
            (Caller::Call(sender), Task::Pairing(request))
                if !request.want_value && computation.suits_a_batch() =>
            {
                let cost = 1 + input.size() as usize / 384;
                let checked = self
                    .check(
                        sender,
                        pin,
                        Check::new("pairing", cost, move |host| computation.claim(host, &*input)),
                    )
                    .await?;
                let response = v1::ComputePairingResponse {
                    is_one: checked.is_true,
                    ran: checked.ran.to_vec(),
                    ..Default::default()
                };
                return Ok((Outcome::Pairing(response), None));
            }
            (Caller::Call(_), _) if input.size() <= LIGHT_BYTES => {
                return Ok((
                    task.outcome(self.light(pin, move |host| computation.run(host, &*input)).await?),
                    None,
                ));
            }
            (Caller::Call(_), _) => None,
            (Caller::Job { priority }, _) => Some(priority),
        };
        let (host, demand) = (
            self.host(self.cores.clone(), pin)?,
            self.demand_of(tenant, &computation, cost::of_task(task, input.size()), job_priority),
        );
        let mut ticket = self.admission.admit(demand).await?;
        let work = move |host: &Host| {
            ticket.make_room();
            let computed = computation.run(host, &*input)?;
            ticket.complete();
            Ok((computed, ticket))
        };
        let (computed, ticket) = Self::blocking(host, work).await?;
        Ok((task.outcome(computed), Some(ticket)))
    }

    pub async fn aggregate(
        &self,
        request: v1::AggregateSignaturesRequest,
    ) -> Result<v1::AggregateSignaturesResponse> {
        let group = convert::group("group", request.group)?;
        let point = self.light(None, move |host| bls::aggregate(host, group, &request.points)).await?;
        Ok(v1::AggregateSignaturesResponse { point: point.into() })
    }

    pub async fn hash_to_curve(&self, request: v1::HashToCurveRequest) -> Result<v1::HashToCurveResponse> {
        let (group, encoding) =
            (convert::group("group", request.group)?, convert::point_encoding(request.encoding)?);
        let pin = convert::pin(request.device_kind)?;
        let hash = move |host: &Host| {
            let (message, tag, uniform) = (&request.message, &request.domain_tag, !request.nonuniform);
            match (group, pin) {
                (WhichGroup::G1, Some(_)) => bls::hash_to_g1_on_engine(host, encoding, message, tag, uniform),
                _ => Ok((bls::hash_to_curve(group, encoding, message, tag, uniform)?, Ran::default())),
            }
        };
        let (point, ran) = self.light(pin, hash).await?;
        Ok(v1::HashToCurveResponse { point: point.into(), ran: convert::ran(&ran) })
    }

    pub async fn encrypt_to_identity(
        &self,
        request: v1::EncryptToIdentityRequest,
    ) -> Result<v1::EncryptToIdentityResponse> {
        let v1::EncryptToIdentityRequest { key_group, public_key, recipient, message, device_kind, force } =
            request;
        let identity = match recipient.ok_or_else(|| Problem::missing("recipient"))? {
            Recipient::Identity(name) => Identity::Named(name.into()),
            Recipient::Round(round) => Identity::Round(round),
        };
        let quicknet = Chain::quicknet();
        if let Identity::Round(round) = identity
            && public_key == quicknet.public_key
            && !force
        {
            quicknet.require_future(round)?;
        }
        let group = convert::group("key_group", key_group)?;
        let encrypt = move |host: &Host| ibe::encrypt(host, group, &public_key, &identity, &message);
        let (Ciphertext { u, v, w }, ran) = self.light(convert::pin(device_kind)?, encrypt).await?;
        Ok(v1::EncryptToIdentityResponse { u: u.into(), v: v.into(), w: w.into(), ran: convert::ran(&ran) })
    }
}
