//! What `pairing` and `msm` share: an input in hex as the EIPs have it, and the choice of a job.

use std::path::PathBuf;

use clap::Args;
use proverd_proto::v1::{self, submit_job_request::Work};
use proverd_protocols::formats::text;

use crate::{
    cli::{backend, files, options::Options, print, remote},
    convert::Task,
    problem::Result,
};

const MAX_HEX_BYTES: u64 = 4 << 30;

/// The input of a computation, and whether to wait for its result.
#[derive(Args)]
pub struct Operands {
    /// Hex, or - for the standard input
    file: PathBuf,
    /// Submit a durable job, print its id, and do not wait
    #[arg(long)]
    detach: bool,
}

impl Operands {
    /// Runs a task on the input, and prints its result or the id of its job.
    pub async fn compute(self, options: &Options, task: Task) -> Result<()> {
        let input = self.read()?;
        // An input of the wrong length is refused before any of it is sent.
        task.request(input.len() as u64)?;
        if self.detach {
            let job = submit(options, task, input).await?;
            return print::submitted_job(options, &job);
        }
        let backend = backend::open(options).await?;
        let outcome = backend.compute(task, input).await?;
        print::computed(options, &outcome)
    }

    fn read(&self) -> Result<Vec<u8>> {
        let digits = files::read_text(&self.file, "input", "hex", MAX_HEX_BYTES)?;
        Ok(text::hex(&digits, "input")?)
    }
}

async fn submit(options: &Options, task: Task, input: Vec<u8>) -> Result<v1::Job> {
    let client = remote::connect(options).await?;
    let task = remote::with_payload(&client, task, input).await?;
    let request = v1::SubmitJobRequest { work: Some(Work::from(task)), ..Default::default() };
    Ok(client.submit_job(request).await?)
}
