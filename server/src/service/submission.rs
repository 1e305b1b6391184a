//! From a request for a job to a stored one.

use std::sync::Arc;

use prost::Message;
use proverd_proto::v1::{
    self, circuit_ref::Reference, payload, submit_job_request::Work, witness::Source as WitnessSource,
};
use proverd_protocols::{Host, Source, formats::FileKind};
use proverd_scheduler::{Job, Millis, Plan, Stage, Submission, WitnessInput, now};

use super::{Api, checked_id, executor::Spec, pairings::Input};
use crate::{
    problem::{Problem, Result},
    stored::{self, Label},
    workshop::{Circuit, Form, ProveOptions, Task, cost},
};

const MAX_PRIORITY: i32 = 1000;
const MAX_REQUEST_ID_LEN: usize = 128;
/// The end of the year 9999, the last time that a protobuf timestamp can hold.
const MAX_DEADLINE_SECONDS: i64 = 253_402_300_799;

fn deadline(time: prost_types::Timestamp) -> Result<Millis> {
    let is_valid =
        (0..=MAX_DEADLINE_SECONDS).contains(&time.seconds) && (0..1_000_000_000).contains(&time.nanos);
    let millis = is_valid.then(|| time.seconds * 1000 + i64::from(time.nanos / 1_000_000));
    millis
        .filter(|&millis| millis > now())
        .ok_or_else(|| Problem::bad_request("deadline", "the deadline must be a time in the future"))
}

fn take_witness(prove: &mut v1::ProveRequest) -> Result<(Form, WitnessInput)> {
    let upload = |field, id: &str| checked_id(field, "upload", id).map(|id| WitnessInput::Upload(id.into()));
    let source = prove.witness.take().and_then(|witness| witness.source);
    Ok(match source.ok_or_else(|| Problem::missing("witness"))? {
        WitnessSource::Wtns(bytes) => (Form::Wtns, WitnessInput::Inline(bytes)),
        WitnessSource::WtnsUploadId(id) => (Form::Wtns, upload("wtns_upload_id", &id)?),
        WitnessSource::InputJson(text) => (Form::Inputs, WitnessInput::Inline(text.into())),
        WitnessSource::InputJsonUploadId(id) => (Form::Inputs, upload("input_json_upload_id", &id)?),
    })
}

impl Api {
    pub(super) async fn submit(&self, request: v1::SubmitJobRequest) -> Result<Job> {
        let v1::SubmitJobRequest { request_id, priority, deadline: time, work } = request;
        if request_id.len() > MAX_REQUEST_ID_LEN
            || !request_id.bytes().all(|byte| (b' '..=b'~').contains(&byte))
        {
            let rule = format!("a request id has at most {MAX_REQUEST_ID_LEN} printable ASCII characters");
            return Err(Problem::bad_request("request_id", rule));
        }
        if !(-MAX_PRIORITY..=MAX_PRIORITY).contains(&priority) {
            return Err(Problem::bad_request(
                "priority",
                format!("a priority is from -{MAX_PRIORITY} to {MAX_PRIORITY}"),
            ));
        }
        let mut work = work.ok_or_else(|| Problem::missing("work"))?;
        let (form, witness) =
            if let Work::Prove(prove) = &mut work { Some(take_witness(prove)?) } else { None }.unzip();
        // The deadline is left out: a client that retries works it out anew.
        let repeatable = v1::SubmitJobRequest { priority, work: Some(work.clone()), ..Default::default() };
        let request_id = Some(request_id).filter(|id| !id.is_empty());
        let submission = Submission {
            tenant: self.tenant.to_string(),
            request_id,
            request: repeatable.encode_to_vec(),
            witness,
        };
        if let Some(first) = self.queue.find_repeat(&submission).await? {
            return Ok(first);
        }

        let deadline = time.map(deadline).transpose()?;
        let _memory = match &submission.witness {
            // It is copied three times on its way to being sealed.
            Some(WitnessInput::Inline(bytes)) => {
                Some(self.workshop.intake.reserve(&self.tenant, 3 * bytes.len() as u64)?)
            }
            _ => None,
        };
        let plan = match work {
            Work::Prove(prove) => self.plan_proof(prove, form.zip(submission.witness.as_ref())).await?,
            Work::Pairing(request) => self.plan_task(Task::Pairing(request)).await?,
            Work::Msm(request) => self.plan_task(Task::Msm(request)).await?,
            Work::Ntt(request) => self.plan_task(Task::Ntt(request)).await?,
        };
        Ok(self.queue.submit(submission, Plan { priority, deadline, ..plan }).await?)
    }

    async fn plan_proof(
        &self,
        mut prove: v1::ProveRequest,
        witness: Option<(Form, &WitnessInput)>,
    ) -> Result<Plan> {
        let (binding, circuit) = self.catalog.resolve(&self.tenant, prove.circuit.clone()).await?;
        let options = ProveOptions::of(&prove, None)?;
        self.workshop.check_provable(&circuit, &options)?;
        let (form, witness) = witness.ok_or_else(|| Problem::missing("witness"))?;
        let generating = if form == Form::Inputs { cost::of_generating(&circuit.key.info) } else { 0 };
        let cost = generating + cost::of_proof(&circuit.key.info);
        self.check_witness(circuit, form, witness).await?;
        prove.circuit = Some(v1::CircuitRef { reference: Some(Reference::Files(binding.files.clone())) });
        let circuit_name = options.origin.circuit_name;
        Ok(Plan {
            spec: Spec {
                prove: Some(prove),
                circuit_name,
                task: None,
                trace: self.trace.stored(),
                has_inputs: form == Form::Inputs,
            }
            .encode_to_vec(),
            key_upload: Some(binding.key.id.clone()),
            r1cs_upload: binding.r1cs.as_ref().map(|r1cs| r1cs.id.clone()),
            generator_upload: binding.generator.as_ref().map(|generator| generator.id.clone()),
            pin: options.pin,
            first_stage: if form == Form::Inputs { Stage::Generate } else { Stage::Compute },
            cost,
            ..Plan::default()
        })
    }

    /// The operands always become an artifact, which keeps the job's row small.
    async fn plan_task(&self, mut task: Task) -> Result<Plan> {
        let input = self.take_input(&mut task).await?;
        let pin =
            self.workshop.check_computable(&self.directory.tenant(&self.tenant), &task, input.size())?;
        let cost = cost::of_task(&task, input.size());
        let upload = match input {
            Input::Inline(bytes) => self.uploads.put_artifact(&self.tenant, bytes).await?,
            Input::Artifact(upload) => upload,
        };
        *task.payload().1 = Some(v1::Payload { source: upload.sha256.map(payload::Source::Sha256) });
        let spec = Spec { task: Some(task), trace: self.trace.stored(), ..Spec::default() }.encode_to_vec();
        Ok(Plan { spec, key_upload: Some(upload.id), pin, cost, ..Plan::default() })
    }

    /// Inputs are read in full only by the job, within its memory.
    async fn check_witness(&self, circuit: Circuit, form: Form, witness: &WitnessInput) -> Result<()> {
        let source: Arc<dyn Source> = match witness {
            WitnessInput::Inline(bytes) => Arc::new(bytes.to_vec()),
            WitnessInput::Upload(id) => {
                let upload = self.find_upload(id).await?;
                if upload.sha256.is_some() {
                    let field = if form == Form::Wtns { "wtns_upload_id" } else { "input_json_upload_id" };
                    return Err(Problem::bad_request(field, "the upload is an artifact, not a witness"));
                }
                stored::source(&self.uploads, &upload, Label::of("witness"))?
            }
        };
        circuit.check_witness_size(form, source.size())?;
        let check = move |_: &Host| match (form, FileKind::of(&*source)?) {
            (Form::Wtns, _) => circuit.key.info.check_witness_header(&*source),
            (Form::Inputs, FileKind::Json) => Ok(()),
            (Form::Inputs, other) => Err(other.instead_of("input", "JSON").into()),
        };
        self.workshop.light(None, check).await
    }
}
