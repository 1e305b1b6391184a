//! The four calls that take and give JSON. Each does the work of a gRPC method, on a plain body.

use std::time::Duration;

use proverd_proto::v1::{self, ErrorReason, circuit_ref::Reference, job::Outcome};
use proverd_protocols::{
    ProofData,
    formats::{Dialect, lines, text},
    limits::MAX_LINE_BYTES,
};
use proverd_runtime::{Circuit, WitnessForm};
use serde_json::{Value, json};
use tonic::Request;

use super::{
    context::{Context, Service},
    inbox::Inbox,
    plain_body::PlainBody,
};
use crate::{
    convert::{
        self,
        json::{self, Fields},
    },
    problem::{Problem, Result},
};

/// How many times a line is in memory while it is read: as bytes, as text, and as the proof in it.
const COPIES_OF_A_LINE: u64 = 3;

/// What a JSON call asks for, as its path and its headers say.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum JsonCall {
    /// A proof of the witness or the inputs in the body.
    Prove {
        /// The circuit's name.
        circuit: String,
        /// What the body holds.
        form: WitnessForm,
    },
    /// A verdict on the proof or the receipt in the body.
    Verify {
        /// The circuit's name.
        circuit: String,
    },
    /// A job that proves the witness or the inputs in the body.
    SubmitJob {
        /// The circuit's name.
        circuit: String,
        /// What the body holds.
        form: WitnessForm,
        /// The request id, which is empty if there is none.
        request_id: String,
    },
    /// A job, with its proof.
    GetJob {
        /// The job's id.
        id: String,
        /// How long to wait for the job's end.
        wait: Duration,
    },
}

impl JsonCall {
    /// The path of the gRPC method whose permission, limits and metrics the call shares.
    pub fn grpc_path(&self) -> &'static str {
        match self {
            Self::Prove { .. } => "/proverd.v1.Prover/Prove",
            Self::Verify { .. } => "/proverd.v1.Verifier/Verify",
            Self::SubmitJob { .. } => "/proverd.v1.Jobs/SubmitJob",
            Self::GetJob { wait: Duration::ZERO, .. } => "/proverd.v1.Jobs/GetJob",
            Self::GetJob { .. } => "/proverd.v1.Jobs/WatchJob",
        }
    }
}

impl Service {
    /// Answers a JSON call. `request` has its headers and its extensions.
    pub async fn answer_json(&self, call: JsonCall, request: Request<()>) -> Result<Value> {
        let context = self.for_caller(&request)?;
        let body = PlainBody::of(&request)?;
        let fields = match call {
            JsonCall::Prove { circuit, form } => {
                let proved = context.prove_from_body(prove_request(circuit), form, body).await?;
                proof_fields(&proved)?
            }
            JsonCall::Verify { circuit } => {
                verdict_fields(&context.verify_body(circuit, &request, body).await?)
            }
            JsonCall::SubmitJob { circuit, form, request_id } => {
                let job = context.submit_from_body(request_id, prove_request(circuit), form, body).await?;
                job_fields(context.describe_job(job)?)?
            }
            JsonCall::GetJob { id, wait } => {
                let id = convert::given_job_id(&id)?;
                job_fields(context.await_job(&id, wait).await?)?
            }
        };
        Ok(json::object(fields))
    }
}

impl Context {
    async fn verify_body(
        &self,
        name: String,
        request: &Request<()>,
        body: PlainBody,
    ) -> Result<v1::VerifyResponse> {
        let mut memory = Inbox::of(request)?.account().reserve(0)?;
        let bytes = body.read(&mut memory, check_line_size).await?;
        memory.grow_to(COPIES_OF_A_LINE * bytes.len() as u64)?;
        let read_request = |circuit: &Circuit| {
            self.runtime.check_verifiable(circuit)?;
            let proof = convert::proof(read_line(circuit, bytes)?);
            Ok(v1::VerifyRequest { proof: Some(proof), ..Default::default() })
        };
        self.verify_one(Some(named(name)), read_request).await
    }
}

fn named(circuit: String) -> v1::CircuitRef {
    v1::CircuitRef { reference: Some(Reference::Name(circuit)) }
}

fn prove_request(circuit: String) -> v1::ProveRequest {
    v1::ProveRequest {
        circuit: Some(named(circuit)),
        encoding: v1::ProofEncoding::Snarkjs.into(),
        ..Default::default()
    }
}

fn check_line_size(bytes: u64) -> Result<()> {
    if bytes > MAX_LINE_BYTES {
        let message = format!("the body is over the limit of {MAX_LINE_BYTES} bytes");
        return Err(Problem::new(ErrorReason::LimitExceeded, message));
    }
    Ok(())
}

/// Reads the proof in a body that is a line of `verify-batch`.
fn read_line(circuit: &Circuit, body: Vec<u8>) -> Result<ProofData> {
    let key = Dialect::of(circuit.sources.format, circuit.key.header.circuit()?);
    let line = text::decode(&body, "body", MAX_LINE_BYTES)?;
    Ok(lines::from_line(key, &line)?)
}

fn proof_fields(proved: &v1::ProveResponse) -> Result<Fields> {
    let mut fields = json::proof(proved)?;
    fields.push(("key_sha256", json!(proved.key_sha256)));
    fields.push(("warnings", json::warning_reasons(&proved.warnings)));
    Ok(fields)
}

fn verdict_fields(verified: &v1::VerifyResponse) -> Fields {
    let mut fields = vec![
        ("verdict", json!(json::verdict_name(verified.verdict()))),
        ("key_sha256", json!(verified.key_sha256)),
        ("warnings", json::warning_reasons(&verified.warnings)),
    ];
    fields.extend(verified.statement.iter().flat_map(json::statement));
    fields
}

fn job_fields(job: v1::Job) -> Result<Fields> {
    let mut fields = vec![("id", json!(job.id)), ("state", json!(json::job_state_name(job.state())))];
    match job.outcome {
        Some(Outcome::Prove(proved)) => fields.extend(proof_fields(&proved)?),
        Some(Outcome::Problem(problem)) => fields.extend(json::problem(&problem.into())),
        // The result of a computation is fetched over gRPC, where it was submitted.
        Some(Outcome::Pairing(_) | Outcome::Msm(_) | Outcome::Ntt(_)) | None => {}
    }
    Ok(fields)
}
