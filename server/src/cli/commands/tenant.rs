//! `proverd tenant`: sets tenants' shares and quotas.
//!
//! It opens the database itself, so that no RPC can raise anyone's rights.

use bytesize::ByteSize;
use clap::{Args, Subcommand};
use proverd_scheduler::{Opener, Tenant};
use serde_json::json;

use crate::{
    cli::{options::Options, print},
    config::Storage,
    convert::json::Fields,
    problem::Result,
};

const COLUMNS: [&str; 5] = ["name", "share", "max_queued_jobs", "max_running_jobs", "max_stored_bytes"];

/// A subcommand of `tenant`, and the database that it works on.
#[derive(Args)]
pub struct TenantArguments {
    #[command(subcommand)]
    command: TenantCommand,
    #[command(flatten)]
    storage: Storage,
}

#[derive(Subcommand)]
enum TenantCommand {
    /// Change a tenant's share or quotas. What is not given stays as it is
    Set(Changes),
    /// List the tenants that have settings of their own
    List,
}

#[derive(Args)]
struct Changes {
    name: String,
    /// Its weight when tenants compete for time [at first: 1]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1000))]
    share: Option<u32>,
    /// Or none, for the daemon's --max-queued-jobs
    #[arg(long, value_name = "N", value_parser = parse_count)]
    max_queued_jobs: Option<Quota>,
    /// On all replicas together, or none
    #[arg(long, value_name = "N", value_parser = parse_count)]
    max_running_jobs: Option<Quota>,
    /// For its keys, witnesses and results, or none
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    max_stored: Option<Quota>,
}

impl Changes {
    fn apply_to(&self, old: Tenant) -> Tenant {
        Tenant {
            name: old.name,
            share: self.share.unwrap_or(old.share),
            max_queued_jobs: self.max_queued_jobs.map_or(old.max_queued_jobs, |quota| quota.limit),
            max_running_jobs: self.max_running_jobs.map_or(old.max_running_jobs, |quota| quota.limit),
            max_stored_bytes: self.max_stored.map_or(old.max_stored_bytes, |quota| quota.limit),
        }
    }
}

/// The value of a quota's flag.
#[derive(Clone, Copy)]
struct Quota {
    /// `None` lifts the limit.
    limit: Option<u64>,
}

fn parse_count(text: &str) -> Result<Quota, &'static str> {
    if text == "none" {
        return Ok(Quota { limit: None });
    }
    let count = text.parse().map_err(|_| "it must be a whole number, or none")?;
    Ok(Quota { limit: Some(count) })
}

fn parse_size(text: &str) -> Result<Quota, &'static str> {
    if let Ok(quota) = parse_count(text) {
        return Ok(quota);
    }
    let size: ByteSize = text.parse().map_err(|_| "it must be a size such as 50GiB, or none")?;
    Ok(Quota { limit: Some(size.as_u64()) })
}

/// Runs a subcommand of `tenant`.
pub async fn run(options: &Options, arguments: TenantArguments) -> Result<()> {
    let store = arguments.storage.open(Opener::Administrator).await?;
    let tenants = store.tenants().await?;
    match arguments.command {
        TenantCommand::List => print::table(options, &COLUMNS, tenants.iter().map(tenant_fields)),
        TenantCommand::Set(changes) => {
            let name = proverd_runtime::parse_tenant_name(&changes.name)?;
            let stored = tenants.into_iter().find(|tenant| tenant.name == name);
            let old = stored.unwrap_or_else(|| Tenant::named(&name));
            let new = changes.apply_to(old);
            store.set_tenant(&new).await?;
            print::record(options, tenant_fields(&new))
        }
    }
}

fn tenant_fields(tenant: &Tenant) -> Fields {
    vec![
        ("name", json!(tenant.name.as_str())),
        ("share", json!(tenant.share)),
        ("max_queued_jobs", json!(tenant.max_queued_jobs)),
        ("max_running_jobs", json!(tenant.max_running_jobs)),
        ("max_stored_bytes", json!(tenant.max_stored_bytes)),
    ]
}
