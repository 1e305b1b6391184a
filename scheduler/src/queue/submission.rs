//! Storing a new job, and finding the job that a repeated request has made already.

use bytes::Bytes;
use proverd_engine::DeviceKind;
use tokio::{runtime::Handle, task::yield_now};

use super::jobs::Queue;
use crate::{
    clock::{Millis, now},
    error::{Error, Result},
    ids::{JobId, RequestId, TenantName, UploadId},
    stage::Stage,
    store::{Job, Needs, NewJob, Upload, as_tenant},
    uploads::Uploads,
};

/// The bytes of a witness that are hashed before other calls get the thread again.
const HASHED_AT_A_TIME: usize = 1 << 20;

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
    pub request_id: Option<RequestId>,
    /// All that must be the same in a repeat, but for the witness.
    pub request: Vec<u8>,
    /// The secret input, if the work has one.
    pub witness: Option<WitnessInput>,
    /// Whether a repeat must have the same witness. If not, `request` must say what the witness is for.
    pub compares_witness: bool,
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

/// A witness that is being written. It is erased if that fails or is given up, or else each try during an outage
/// of the object store would hold a part of the tenant's quota until it expired.
///
/// It must not cover the insert of the job, which can take effect after its caller has left.
struct UnfinishedWitness<'a> {
    uploads: &'a Uploads,
    tenant: &'a TenantName,
    /// `None` once the witness is whole.
    id: Option<UploadId>,
}

impl Drop for UnfinishedWitness<'_> {
    fn drop(&mut self) {
        let Some(id) = self.id.take() else { return };
        let Ok(runtime) = Handle::try_current() else { return };
        let uploads = self.uploads.clone();
        // If this fails too, the witness is left to expire.
        let erasure = async move { uploads.erase_in_background(&id).await };
        runtime.spawn(as_tenant(self.tenant, erasure));
    }
}

impl Queue {
    /// Stores a job. Once this returns, the job and its witness are on the disk.
    pub async fn submit(&self, submission: Submission, plan: Plan) -> Result<Job> {
        match self.store_job(&submission, plan).await {
            // The request may have been made twice at once, and what is in the way is then its own job.
            Err(refusal @ (Error::Overloaded | Error::OverQuota { .. } | Error::WrongState(_))) => {
                let repeated = self.find_repeat(&submission).await?;
                repeated.ok_or(refusal)
            }
            stored => stored,
        }
    }

    /// Stores a new job, if its tenant has room for it and no other job has its request id or its witness.
    async fn store_job(&self, submission: &Submission, plan: Plan) -> Result<Job> {
        self.refuse_early_if_full(&submission.tenant).await?;
        let mut request_fingerprint = None;
        let mut witness_fingerprint = None;
        if submission.request_id.is_some() {
            request_fingerprint = Some(self.request_fingerprint(submission));
            witness_fingerprint = Some(self.witness_fingerprint(submission).await?);
        }
        let witness_upload = self.store_witness(submission).await?;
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
        let max_queued = self.max_queued(&new.tenant);
        if let Some(job) = self.store.insert_job(&new, self.config.max_attempts, max_queued).await? {
            self.add_to_queued_count(&new.tenant, 1);
            self.wake_worker(plan.first_stage);
            return Ok(job);
        }

        if let Some(WitnessInput::Inline(_)) = &submission.witness
            && let Some(unused) = &new.witness_upload
        {
            // The caller waits, so that refused witnesses cannot pile up in the object store.
            if let Err(error) = self.uploads.erase(unused).await {
                tracing::warn!(%error, "a witness could not be erased; the sweeper will try again");
            }
        }
        if let Some(WitnessInput::Upload(id)) = &submission.witness
            && self.store.is_witness_taken(id).await?
        {
            return Err(Error::WrongState("the witness upload already belongs to a job; upload it again"));
        }
        Err(Error::Overloaded)
    }

    fn max_queued(&self, tenant: &TenantName) -> u64 {
        let own_quota = self.directory.tenant(tenant).max_queued_jobs;
        own_quota.unwrap_or(self.config.max_queued)
    }

    /// Spares a full queue the storing of a job's files. It is the insert of the job that enforces the quota.
    pub async fn refuse_early_if_full(&self, tenant: &TenantName) -> Result<()> {
        let max_queued = self.max_queued(tenant);
        // This daemon's own count may be out of date, so it only says when the database is worth asking.
        if self.queued_count(tenant) < max_queued {
            return Ok(());
        }
        let usage = self.store.usage(tenant).await?;
        if usage.queued_jobs >= max_queued {
            return Err(Error::Overloaded);
        }
        Ok(())
    }

    /// Sees to it that the witness is an upload, and returns the id of that.
    async fn store_witness(&self, submission: &Submission) -> Result<Option<UploadId>> {
        let upload = match &submission.witness {
            None => return Ok(None),
            Some(WitnessInput::Inline(bytes)) => self.store_inline_witness(&submission.tenant, bytes).await?,
            // Marking it as used keeps it from expiring before the job names it.
            Some(WitnessInput::Upload(id)) => {
                self.store.touch_upload(id, now()).await?.ok_or(Error::NotFound("upload"))?
            }
        };
        Ok(Some(upload.id))
    }

    async fn store_inline_witness(&self, tenant: &TenantName, bytes: &[u8]) -> Result<Upload> {
        let empty = self.uploads.create(tenant, bytes.len() as u64, None).await?;
        let mut unfinished = UnfinishedWitness { uploads: &self.uploads, tenant, id: Some(empty.id.clone()) };
        let mut writer = self.uploads.writer(empty, 0)?;
        writer.write(bytes).await?;
        let whole = writer.finish().await?;
        unfinished.id = None;
        Ok(whole)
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
        match submission.witness.as_ref().filter(|_| submission.compares_witness) {
            None => {}
            Some(WitnessInput::Inline(bytes)) => {
                for piece in bytes.chunks(HASHED_AT_A_TIME) {
                    hasher.update(piece);
                    if piece.len() == HASHED_AT_A_TIME {
                        yield_now().await;
                    }
                }
            }
            Some(WitnessInput::Upload(id)) => {
                let upload = self.uploads.get(&submission.tenant, id).await?;
                hasher = self.uploads.hash_witness(&upload, hasher).await?;
            }
        }
        Ok(hasher.finalize().as_bytes().to_vec())
    }
}
