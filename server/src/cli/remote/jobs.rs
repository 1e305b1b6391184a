//! Following a durable job.

use proverd_client::{Client, JobEvent};
use proverd_proto::v1;

use crate::{cli::progress, problem::Result};

/// Shows a job's phases, and returns it once it has ended. The wait outlasts a restart of the daemon.
pub async fn wait_for_job(client: &Client, job_id: &str) -> Result<v1::Job> {
    let bar = progress::phase_bar();
    let show = |event| match event {
        JobEvent::Phase(phase) => progress::show_phase(&bar, phase),
        JobEvent::Reconnecting => bar.set_message("reconnecting"),
    };
    Ok(client.wait_for_job(job_id, show).await?)
}
