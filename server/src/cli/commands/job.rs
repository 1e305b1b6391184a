//! `proverd job`: a daemon's durable jobs.

use std::path::{Path, PathBuf};

use clap::{Subcommand, ValueEnum, builder::NonEmptyStringValueParser};
use proverd_client::Client;
use proverd_proto::v1::{self, ErrorReason, job::Outcome};

use crate::{
    cli::{
        files::{self, ProofOutputs},
        options::Options,
        print, remote,
    },
    problem::{Problem, Result},
};

/// A value of `--state`.
#[derive(Clone, Copy, ValueEnum)]
pub enum JobState {
    Queued,
    Running,
    Succeeded,
    Failed,
    Cancelled,
}

impl From<JobState> for v1::JobState {
    fn from(state: JobState) -> Self {
        match state {
            JobState::Queued => Self::Queued,
            JobState::Running => Self::Running,
            JobState::Succeeded => Self::Succeeded,
            JobState::Failed => Self::Failed,
            JobState::Cancelled => Self::Cancelled,
        }
    }
}

/// The subcommands of `job`.
#[derive(Subcommand)]
pub enum JobCommand {
    /// List jobs, newest first
    List {
        /// Only jobs in this state
        #[arg(long)]
        state: Option<JobState>,
        /// Only jobs of this circuit
        #[arg(long, value_name = "NAME")]
        circuit: Option<String>,
        /// The most jobs to list
        #[arg(long, value_name = "N", default_value = "100")]
        limit: usize,
    },
    /// Describe a job
    Show {
        #[arg(required_unless_present = "request_id")]
        id: Option<String>,
        /// Find the job by the request id that it was submitted with
        #[arg(long, value_name = "ID", conflicts_with = "id", value_parser = NonEmptyStringValueParser::new())]
        request_id: Option<String>,
    },
    /// End a job, and stop its work
    Cancel { id: String },
    /// Wait for a job to end, and write its proof or print its result
    Wait {
        id: String,
        #[arg(requires = "public")]
        proof: Option<PathBuf>,
        public: Option<PathBuf>,
    },
}

/// Runs a subcommand of `job`.
pub async fn run(options: &Options, command: JobCommand) -> Result<()> {
    let client = remote::connect(options).await?;
    match command {
        JobCommand::List { state, circuit, limit } => {
            let mut filter =
                v1::ListJobsRequest { circuit_name: circuit.unwrap_or_default(), ..Default::default() };
            filter.set_state(state.map_or(v1::JobState::Unspecified, Into::into));
            print::jobs(options, &client.list_jobs(filter, limit).await?)
        }
        JobCommand::Show { id, request_id } => {
            let job_id = match request_id {
                Some(request_id) => id_of_request(&client, request_id).await?,
                None => id.unwrap_or_default(),
            };
            let response = client.jobs().get_job(v1::GetJobRequest { job_id }).await?;
            print::job(options, response.get_ref())
        }
        JobCommand::Cancel { id } => {
            let response = client.jobs().cancel_job(v1::CancelJobRequest { job_id: id }).await?;
            print::job(options, response.get_ref())
        }
        JobCommand::Wait { id, proof, public } => {
            wait(options, &client, &id, proof.as_deref(), public.as_deref()).await
        }
    }
}

async fn id_of_request(client: &Client, request_id: String) -> Result<String> {
    let filter = v1::ListJobsRequest { request_id, ..Default::default() };
    let job = client.list_jobs(filter, 1).await?.pop();
    let unknown = || Problem::new(ErrorReason::NotFound, "no job that is still kept has that request id");
    Ok(job.ok_or_else(unknown)?.id)
}

async fn wait(
    options: &Options,
    client: &Client,
    id: &str,
    proof: Option<&Path>,
    public: Option<&Path>,
) -> Result<()> {
    let outputs = ProofOutputs::new(options, proof, public)?;
    let job = remote::wait_for_job(client, id).await?;
    if let Some(outcome @ (Outcome::Pairing(_) | Outcome::Msm(_) | Outcome::Ntt(_))) = &job.outcome
        && outputs.is_none()
    {
        return print::computed(options, outcome);
    }
    let response = proverd_client::proof_of(job.clone())?;
    let report = || if options.json { print::job(options, &job) } else { Ok(()) };
    files::deliver_proof(outputs, &response, report)
}
