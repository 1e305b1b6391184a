//! `proverd rotate-witness-key`: seals the stored witnesses anew. It opens the daemon's database itself.

use clap::Args;
use proverd_scheduler::{Opener, fail_unreadable_jobs, reseal};
use serde_json::json;

use crate::{
    cli::{options::Options, print},
    config::Storage,
    problem::Result,
};

/// The arguments of `rotate-witness-key`.
#[derive(Args)]
pub struct RotateWitnessKey {
    /// For a key that is lost: first fail the jobs whose witnesses none of the keys opens
    #[arg(long)]
    fail_unreadable_jobs: bool,
    #[command(flatten)]
    storage: Storage,
}

/// Seals every witness under the first key, and prints how many there were.
pub async fn run(options: &Options, arguments: RotateWitnessKey) -> Result<()> {
    let keys = arguments.storage.witness_keys()?;
    let store = arguments.storage.open(Opener::Administrator).await?;
    let mut failed_jobs = None;
    if arguments.fail_unreadable_jobs {
        let ids = fail_unreadable_jobs(&store, &keys).await?;
        failed_jobs = Some(Vec::from_iter(ids.into_iter().map(String::from)));
    }
    let resealed = reseal(&store, &keys).await?;
    print::record(options, vec![("resealed", json!(resealed)), ("failed_jobs", json!(failed_jobs))])
}
