//! From a request for a job to a stored one.

use prost::Message;
use proverd_proto::v1::{
    self, circuit_ref::Reference, payload, submit_job_request::Work, witness::Source as WitnessSource,
};
use proverd_runtime::{Account, Circuit, FileLabel, FileRole, Input, StoredFile, WitnessForm};
use proverd_scheduler::{Job, Millis, PART_BYTES, Plan, Stage, Submission, WitnessInput, now};

use super::{
    computing::Operands,
    context::Context,
    inbox::MAX_MESSAGE_BYTES,
    job_spec::JobSpec,
    plain_body::{PlainBody, inputs_text},
    uploads::COPIES_WHILE_SEALING,
};
use crate::{
    convert::{self, Task},
    journal::{Ending, Subject},
    problem::{Problem, Result},
};

const MAX_PRIORITY: i32 = 1000;
/// The end of the year 9999, the last time that a protobuf timestamp can hold.
const MAX_DEADLINE_SECONDS: i64 = 253_402_300_799;

fn check_priority(priority: i32) -> Result<()> {
    if !(-MAX_PRIORITY..=MAX_PRIORITY).contains(&priority) {
        let rule = format!("a priority is from -{MAX_PRIORITY} to {MAX_PRIORITY}");
        return Err(Problem::bad_request("priority", rule));
    }
    Ok(())
}

fn given_deadline(time: prost_types::Timestamp) -> Result<Millis> {
    let is_valid =
        (0..=MAX_DEADLINE_SECONDS).contains(&time.seconds) && (0..1_000_000_000).contains(&time.nanos);
    if is_valid {
        let deadline = time.seconds * 1000 + i64::from(time.nanos / 1_000_000);
        if deadline > now() {
            return Ok(deadline);
        }
    }
    Err(Problem::bad_request("deadline", "the deadline must be a time in the future"))
}

/// Returns the field in which a request names the upload of a witness of this form.
fn upload_field(form: WitnessForm) -> &'static str {
    match form {
        WitnessForm::Wtns => "wtns_upload_id",
        WitnessForm::Inputs => "input_json_upload_id",
    }
}

/// Takes the witness out of a request, so that it is in no stored message.
fn take_witness(prove: &mut v1::ProveRequest) -> Result<(WitnessForm, WitnessInput)> {
    let uploaded = |form, id: String| {
        let id = convert::given_upload_id(upload_field(form), &id)?;
        Ok((form, WitnessInput::Upload(id)))
    };
    match prove.witness.take().and_then(|witness| witness.source) {
        None => Err(Problem::missing("witness")),
        Some(WitnessSource::Wtns(bytes)) => Ok((WitnessForm::Wtns, WitnessInput::Inline(bytes))),
        Some(WitnessSource::WtnsUploadId(id)) => uploaded(WitnessForm::Wtns, id),
        Some(WitnessSource::InputJson(text)) => Ok((WitnessForm::Inputs, WitnessInput::Inline(text.into()))),
        Some(WitnessSource::InputJsonUploadId(id)) => uploaded(WitnessForm::Inputs, id),
    }
}

impl Context {
    /// Stores a job, or returns the one that its request id was first used for.
    pub(super) async fn submit(&self, request: v1::SubmitJobRequest) -> Result<Job> {
        let subject = match &request.work {
            Some(Work::Prove(prove)) => Some(self.subject(prove.circuit.as_ref())),
            _ => None,
        };
        let submitted = self.submit_on_account(request, &self.storing_account()).await;
        if let Some(subject) = subject {
            self.record_if_failed(subject, &submitted);
        }
        submitted
    }

    /// Stores a job whose witness or inputs are the body of a JSON call.
    pub(super) async fn submit_from_body(
        &self,
        request_id: String,
        prove: v1::ProveRequest,
        form: WitnessForm,
        body: PlainBody,
    ) -> Result<Job> {
        let subject = self.subject(prove.circuit.as_ref());
        let submitted = self.read_and_submit(request_id, prove, form, body).await;
        self.record_if_failed(subject, &submitted);
        submitted
    }

    /// A proof that never became a job ends here.
    fn record_if_failed(&self, subject: Subject, submitted: &Result<Job>) {
        if let Err(problem) = submitted {
            self.journal.add(subject, Ending::of_problem(problem));
        }
    }

    async fn read_and_submit(
        &self,
        request_id: String,
        mut prove: v1::ProveRequest,
        form: WitnessForm,
        body: PlainBody,
    ) -> Result<Job> {
        // A small body needs no circuit to bound it, so its repeat finds the job even after the circuit has gone.
        let is_small = body.stated_bytes.is_some_and(|bytes| bytes <= MAX_MESSAGE_BYTES as u64);
        let circuit = if is_small { None } else { Some(self.open_circuit(prove.circuit.clone()).await?) };
        let check_size = |bytes| match &circuit {
            Some(circuit) => Ok(circuit.check_witness_size(form, bytes)?),
            None => Ok(()),
        };
        let account = self.storing_account();
        let mut memory = account.reserve(0)?;
        let bytes = body.read(&mut memory, check_size).await?;
        let source = match form {
            WitnessForm::Wtns => WitnessSource::Wtns(bytes.into()),
            WitnessForm::Inputs => WitnessSource::InputJson(inputs_text(bytes)?),
        };
        prove.witness = Some(v1::Witness { source: Some(source) });
        let request =
            v1::SubmitJobRequest { request_id, work: Some(Work::Prove(prove)), ..Default::default() };
        self.submit_on_account(request, &account).await
    }

    /// Does what [`Self::submit`] does, and charges the sealing of the witness to `account`.
    async fn submit_on_account(&self, request: v1::SubmitJobRequest, account: &Account) -> Result<Job> {
        let v1::SubmitJobRequest { request_id, priority, deadline, work, statement_id } = request;
        let request_id = convert::given_request_id(request_id)?;
        check_priority(priority)?;
        let mut work = work.ok_or_else(|| Problem::missing("work"))?;
        let witness = match &mut work {
            Work::Prove(prove) => Some(take_witness(prove)?),
            Work::Pairing(_) | Work::Msm(_) | Work::Ntt(_) => None,
        };
        let (form, witness) = witness.unzip();

        // The deadline is left out, since a client that retries works it out anew.
        let compares_witness = statement_id.is_empty();
        let repeatable =
            v1::SubmitJobRequest { priority, work: Some(work.clone()), statement_id, ..Default::default() };
        let submission = Submission {
            tenant: self.tenant.clone(),
            request_id,
            request: repeatable.encode_to_vec(),
            witness,
            compares_witness,
        };
        if let Some(first) = self.queue.find_repeat(&submission).await? {
            return Ok(first);
        }

        let deadline = deadline.map(given_deadline).transpose()?;
        let _memory = match &submission.witness {
            Some(WitnessInput::Inline(bytes)) => {
                let held_bytes = COPIES_WHILE_SEALING * PART_BYTES.min(bytes.len() as u64);
                Some(account.reserve(held_bytes)?)
            }
            Some(WitnessInput::Upload(_)) | None => None,
        };
        let plan = match work {
            Work::Prove(prove) => {
                let witness = form.zip(submission.witness.as_ref());
                let (form, witness) = witness.ok_or_else(|| Problem::missing("witness"))?;
                self.plan_proof(prove, form, witness).await?
            }
            Work::Pairing(request) => self.plan_task(Task::Pairing(request)).await?,
            Work::Msm(request) => self.plan_task(Task::Msm(request)).await?,
            Work::Ntt(request) => self.plan_task(Task::Ntt(request)).await?,
        };
        Ok(self.queue.submit(submission, Plan { priority, deadline, ..plan }).await?)
    }

    /// Checks a request for a proof, and pins it to the files that its circuit has now.
    async fn plan_proof(
        &self,
        mut prove: v1::ProveRequest,
        form: WitnessForm,
        witness: &WitnessInput,
    ) -> Result<Plan> {
        let (binding, circuit) = self.resolve_circuit(prove.circuit.clone()).await?;
        let options = convert::prove_options(&prove)?;
        self.runtime.check_provable(&circuit, &options)?;
        let cost = circuit.proof_cost(form)?;
        self.check_witness(circuit, form, witness).await?;

        let files = convert::circuit_files(&binding.files);
        prove.circuit = Some(v1::CircuitRef { reference: Some(Reference::Files(files)) });
        let spec = JobSpec {
            prove: Some(prove),
            circuit_name: binding.name.clone().map(String::from).unwrap_or_default(),
            task: None,
            trace: self.trace.stored(),
            has_inputs: form == WitnessForm::Inputs,
        };
        Ok(Plan {
            spec: spec.encode_to_vec(),
            key_upload: Some(binding.key.upload.id.clone()),
            r1cs_upload: binding.r1cs.as_ref().map(|r1cs| r1cs.upload.id.clone()),
            generator_upload: binding.generator.as_ref().map(|generator| generator.upload.id.clone()),
            pin: options.pin,
            first_stage: match form {
                WitnessForm::Wtns => Stage::Compute,
                WitnessForm::Inputs => Stage::Generate,
            },
            cost,
            ..Plan::default()
        })
    }

    /// Checks a computation. Its operands always become an artifact, which keeps the job's row small.
    async fn plan_task(&self, mut task: Task) -> Result<Plan> {
        let operands = self.take_operands(&mut task).await?;
        let request = task.request(operands.size())?;
        self.runtime.check_computable(&self.directory.tenant(&self.tenant), &request)?;
        let upload = match operands {
            Operands::Inline(bytes) => {
                self.queue.refuse_early_if_full(&self.tenant).await?;
                self.uploads.put_artifact(&self.tenant, bytes).await?
            }
            Operands::Artifact(upload) => upload,
        };

        let (_, payload) = task.payload();
        let source = upload.sha256.map(|sha256| payload::Source::Sha256(sha256.into()));
        *payload = Some(v1::Payload { source });
        let spec = JobSpec { task: Some(task), trace: self.trace.stored(), ..JobSpec::default() };
        Ok(Plan {
            spec: spec.encode_to_vec(),
            key_upload: Some(upload.id),
            pin: request.pin,
            cost: request.cost(),
            ..Plan::default()
        })
    }

    /// Finds a witness, and checks its size and header.
    async fn check_witness(&self, circuit: Circuit, form: WitnessForm, witness: &WitnessInput) -> Result<()> {
        let input = match witness {
            WitnessInput::Inline(bytes) => Input::Bytes(bytes.clone()),
            WitnessInput::Upload(id) => {
                let upload = self.uploads.get(&self.tenant, id).await?;
                if upload.sha256.is_some() {
                    return Err(Problem::bad_request(
                        upload_field(form),
                        "the upload is an artifact, not a witness",
                    ));
                }
                Input::Stored(StoredFile::open(&self.uploads, &upload, FileLabel::of(FileRole::Witness))?)
            }
        };
        Ok(self.runtime.check_witness(&circuit, form, input).await?)
    }
}
