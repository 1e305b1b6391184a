//! Listing a tenant's jobs, by their state, their circuit or their request id.

use proverd_proto::v1::{self, job::Outcome};
use proverd_runtime::parse_circuit_name;
use proverd_scheduler::{JobId, JobState};

use super::context::Context;
use crate::{
    convert::{self, Page},
    problem::Result,
};

/// How many jobs one call looks through for those of a circuit. The name is inside the stored spec, which the
/// database cannot search, and no call may cost more for a longer history.
const SEARCHED_IN_A_CALL: u32 = 1000;

/// Reads the `state` that a list is limited to, if there is one.
fn given_state(number: i32) -> Result<Option<JobState>> {
    Ok(match convert::known("state", number)? {
        v1::JobState::Unspecified => None,
        v1::JobState::Queued => Some(JobState::Queued),
        v1::JobState::Running => Some(JobState::Running),
        v1::JobState::Succeeded => Some(JobState::Succeeded),
        v1::JobState::Failed => Some(JobState::Failed),
        v1::JobState::Cancelled => Some(JobState::Cancelled),
    })
}

impl Context {
    /// Returns one page of the jobs that meet all of a request's conditions.
    pub(super) async fn list_jobs(&self, request: v1::ListJobsRequest) -> Result<v1::ListJobsResponse> {
        let page = Page::new(request.page_size, &request.page_token)?;
        let state = given_state(request.state)?;
        let request_id = convert::given_request_id(request.request_id)?;
        let circuit = (!request.circuit_name.is_empty()).then(|| parse_circuit_name(&request.circuit_name));
        let circuit = circuit.transpose()?;

        let searched =
            if circuit.is_some() { Page { size: SEARCHED_IN_A_CALL, after: None } } else { page.clone() };
        let mut stored = match request_id {
            Some(request_id) => {
                let found = self.store.job_of_request(&self.tenant, &request_id).await?;
                Vec::from_iter(found.filter(|job| state.is_none_or(|state| job.state == state)))
            }
            None => {
                let before = page.after.as_deref().map(JobId::from);
                // One more than is searched shows whether there are more.
                self.store.list_jobs(&self.tenant, state, before.as_ref(), searched.size + 1).await?
            }
        };
        let after_search = searched.cut(&mut stored, |job| &job.given.id);

        let mut jobs = Vec::new();
        for job in stored {
            let mut job = self.describe_job(job)?;
            job.outcome.take_if(|outcome| !matches!(outcome, Outcome::Problem(_)));
            if circuit.as_ref().is_none_or(|name| job.circuit_name == name.as_str()) {
                jobs.push(job);
            }
        }
        let after_page = page.cut(&mut jobs, |job| &job.id);
        let next_page_token = if after_page.is_empty() { after_search } else { after_page };
        Ok(v1::ListJobsResponse { jobs, next_page_token })
    }
}
