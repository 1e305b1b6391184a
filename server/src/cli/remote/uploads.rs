//! Sending the user's files to a daemon.

use std::{io, sync::Arc};

use indicatif::ProgressBar;
use parking_lot::Mutex;
use proverd_client::{Client, Progress, Stage, StoredCopy, UploadSource, WitnessFormat};
use proverd_proto::v1;
use proverd_protocols::Source;
use proverd_runtime::WitnessForm;

use crate::{
    cli::{files::CircuitSources, progress},
    convert::Task,
    problem::Result,
};

/// An open file, as the client reads it.
pub struct Upload(pub Arc<dyn Source>);

impl UploadSource for Upload {
    fn size(&self) -> u64 {
        self.0.size()
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.0.read_at(offset, buffer)
    }
}

/// The client's name for a form of witness.
pub fn witness_format(form: WitnessForm) -> WitnessFormat {
    match form {
        WitnessForm::Wtns => WitnessFormat::Wtns,
        WitnessForm::Inputs => WitnessFormat::InputJson,
    }
}

/// A listener that shows a bar for each stage of an upload. `label` says which file it is, as in "key".
pub fn upload_progress(label: &'static str) -> impl Fn(Progress) + Send + Sync + 'static {
    let shown: Mutex<Option<ProgressBar>> = Mutex::new(None);
    move |Progress { stage, done_bytes, total_bytes }| {
        let mut shown = shown.lock();
        if done_bytes == total_bytes {
            *shown = None;
            return;
        }
        let verb = match stage {
            Stage::Hashing => "hashing",
            Stage::Sending => "sending",
        };
        let bar =
            shown.get_or_insert_with(|| progress::bytes_bar(format!("{verb} the {label}"), total_bytes));
        bar.set_position(done_bytes);
    }
}

/// Sends those of a circuit's files that the daemon lacks, and returns the message that names them all.
pub async fn upload_circuit(
    client: &Client,
    sources: CircuitSources,
    stored_copy: StoredCopy,
) -> Result<v1::CircuitFiles> {
    let mut files = sources.describe();
    let send = async |label, file| -> Result<String> {
        let upload = client.upload_artifact(Upload(file), stored_copy, upload_progress(label)).await?;
        Ok(upload.sha256)
    };
    files.key_sha256 = send("key", sources.key.key).await?;
    if let Some(r1cs) = sources.key.r1cs {
        files.r1cs_sha256 = send("r1cs", r1cs).await?;
    }
    if let Some(generator) = sources.generator {
        files.witness_generator_sha256 = send("witness generator", generator).await?;
    }
    Ok(files)
}

/// Gives a task its input: in the message if it fits, and otherwise as an upload.
pub async fn with_payload(client: &Client, mut task: Task, input: Vec<u8>) -> Result<Task> {
    let payload = client.payload(input.into(), upload_progress("input")).await?;
    let (_, place) = task.payload();
    *place = Some(payload);
    Ok(task)
}
