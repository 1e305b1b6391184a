//! `proverd job`: a daemon's durable jobs.

use std::path::{Path, PathBuf};

use clap::{Subcommand, ValueEnum};
use proverd_client::Client;
use proverd_proto::v1::{self, job::Outcome};

use crate::{
    cli::{
        files::{self, ProofOutputs},
        options::Options,
        print, remote,
    },
    problem::Result,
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
        /// The most jobs to list
        #[arg(long, value_name = "N", default_value = "100")]
        limit: usize,
    },
    /// Describe a job
    Show { id: String },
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
        JobCommand::List { state, limit } => {
            let state = state.map_or(v1::JobState::Unspecified, Into::into);
            let jobs = client.list_jobs(state, limit).await?;
            print::jobs(options, &jobs)
        }
        JobCommand::Show { id } => {
            let response = client.jobs().get_job(v1::GetJobRequest { job_id: id }).await?;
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
