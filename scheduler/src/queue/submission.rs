//! Storing a new job, and finding the job that a repeated request has made already.

use bytes::Bytes;
use proverd_engine::DeviceKind;

use super::jobs::Queue;
use crate::{
    clock::{Millis, now},
    error::{Error, Result},
    ids::{JobId, TenantName, UploadId},
    stage::Stage,
    store::{Job, Needs, NewJob},
};

/// The secret input of a job.
pub enum WitnessInput {
    /// Bytes that came with the request.
    Inline(Bytes),
    /// The id of a witness upload.
    Upload(UploadId),
}

/// A request as its client made it.
pub struct Submission {
    /// The name of the tenant that the job will belong to.
    pub tenant: TenantName,
    /// The client's name for the request. A repeat under the same one returns the first job.
    pub request_id: Option<String>,
    /// All that must be the same in a repeat, but for the witness.
    pub request: Vec<u8>,
    /// The secret input, if the work has one.
    pub witness: Option<WitnessInput>,
}

/// The work that a request stands for.
#[derive(Default)]
pub struct Plan {
    /// The executor's description of the work. It holds no secret.
    pub spec: Vec<u8>,
    /// The id of the upload with the key, or with the operands of a computation.
    pub key_upload: Option<UploadId>,
    /// The id of the upload with the circuit's constraints.
    pub r1cs_upload: Option<UploadId>,
    /// The id of the upload with the witness generator.
    pub generator_upload: Option<UploadId>,
    /// Its rank among its tenant's jobs. The highest goes first.
    pub priority: i32,
    /// When the job fails if it has not ended.
    pub deadline: Option<Millis>,
    /// The kind of device that it must run on.
    pub pin: Option<DeviceKind>,
    /// The stage that it starts with, which decides the workers that take it.
    pub first_stage: Stage,
    /// Its modelled time, in microseconds.
    pub cost: u64,
}

impl Queue {
    /// Stores a job. Once this returns, the job and its witness are on the disk.
    pub async fn submit(&self, submission: Submission, plan: Plan) -> Result<Job> {
        let quota =
            self.directory.tenant(&submission.tenant).max_queued_jobs.unwrap_or(self.config.max_queued);
        if self.queued_count(&submission.tenant) >= quota {
            return Err(Error::Overloaded);
        }
        let mut request_fingerprint = None;
        let mut witness_fingerprint = None;
        if submission.request_id.is_some() {
            request_fingerprint = Some(self.request_fingerprint(&submission));
            witness_fingerprint = Some(self.witness_fingerprint(&submission).await?);
        }
        let witness_upload = self.store_witness(&submission).await?;
        let new = NewJob {
            id: JobId::generate(),
            tenant: submission.tenant.clone(),
            request_id: submission.request_id.clone(),
            request_fingerprint,
            witness_fingerprint,
            spec: plan.spec,
            key_upload: plan.key_upload,
            r1cs_upload: plan.r1cs_upload,
            generator_upload: plan.generator_upload,
            witness_upload,
            priority: plan.priority,
            deadline: plan.deadline,
            needs: Needs::new(plan.pin, plan.first_stage),
            cost: plan.cost,
            created_at: now(),
        };
        if let Some(job) = self.store.insert_job(&new, self.config.max_attempts).await? {
            self.add_to_queued_count(&new.tenant, 1);
            self.wake_worker(plan.first_stage);
            return Ok(job);
        }

        // Another job has the request id or the witness upload.
        if let Some(WitnessInput::Inline(_)) = &submission.witness
            && let Some(unused) = &new.witness_upload
        {
            self.erase_witness(unused).await;
        }
        let repeated = self.find_repeat(&submission).await?;
        repeated.ok_or(Error::WrongState("the witness upload already belongs to a job; upload it again"))
    }

    /// Sees to it that the witness is an upload, and returns the id of that.
    async fn store_witness(&self, submission: &Submission) -> Result<Option<UploadId>> {
        let upload = match &submission.witness {
            None => return Ok(None),
            Some(WitnessInput::Inline(bytes)) => self.uploads.put(&submission.tenant, bytes, None).await?,
            // Marking it as used keeps it from expiring before the job names it.
            Some(WitnessInput::Upload(id)) => {
                self.store.touch_upload(id, now()).await?.ok_or(Error::NotFound("upload"))?
            }
        };
        Ok(Some(upload.id))
    }

    /// The job that an earlier request with this id made. It is found even after its circuit and its
    /// witness are gone, so this comes before any other check.
    pub async fn find_repeat(&self, submission: &Submission) -> Result<Option<Job>> {
        let Some(request_id) = &submission.request_id else { return Ok(None) };
        let Some(job) = self.store.job_of_request(&submission.tenant, request_id).await? else {
            return Ok(None);
        };
        if !self.is_same_request(&job.given, submission).await? {
            return Err(Error::RequestIdConflict);
        }
        // A second upload is left to expire, so that this repeat can itself be repeated.
        Ok(Some(job))
    }

    async fn is_same_request(&self, first: &NewJob, repeat: &Submission) -> Result<bool> {
        if first.request_fingerprint != Some(self.request_fingerprint(repeat)) {
            return Ok(false);
        }
        // The job's own upload may have been erased, and need not be read.
        if let Some(WitnessInput::Upload(id)) = &repeat.witness
            && first.witness_upload.as_ref() == Some(id)
        {
            return Ok(true);
        }
        let fingerprint = self.witness_fingerprint(repeat).await?;
        Ok(first.witness_fingerprint == Some(fingerprint))
    }

    fn request_fingerprint(&self, submission: &Submission) -> Vec<u8> {
        let mut hasher = self.uploads.fingerprinter();
        hasher.update(b"request").update(&submission.request);
        hasher.finalize().as_bytes().to_vec()
    }

    async fn witness_fingerprint(&self, submission: &Submission) -> Result<Vec<u8>> {
        let mut hasher = self.uploads.fingerprinter();
        // With the request id in it, the hash does not show that two jobs share a witness.
        let request_id = submission.request_id.as_deref().unwrap_or_default();
        hasher.update(b"witness").update(blake3::hash(request_id.as_bytes()).as_bytes());
        match &submission.witness {
            None => {}
            Some(WitnessInput::Inline(bytes)) => {
                hasher.update(bytes);
            }
            Some(WitnessInput::Upload(id)) => {
                let upload = self.uploads.get(&submission.tenant, id).await?;
                let reader = self.uploads.reader(&upload)?;
                hasher = reader.fold(hasher, |hasher, part| _ = hasher.update(part)).await?;
            }
        }
        Ok(hasher.finalize().as_bytes().to_vec())
    }
}
