//! Tokens, tenants and the witness key. These commands open the database themselves, so that the
//! first token needs no token, and no RPC can raise anyone's rights.

use bytesize::ByteSize;
use clap::{Args, Subcommand, ValueEnum};
use proverd_proto::v1::ErrorReason;
use proverd_scheduler::{Opener, Role, Tenant, Token, fail_unreadable_jobs, issue_token, now, reseal};
use serde_json::json;

use super::{
    args::Options,
    print::{self, Fields},
};
use crate::{
    convert,
    daemon::Storage,
    problem::{Problem, Result},
};

#[derive(Args)]
pub struct WithStorage<Command: Subcommand> {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    storage: Storage,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum RoleName {
    /// Verify, compute pairings, and read circuits
    Verify,
    /// Also prove, upload, and manage jobs
    Prove,
    /// Also add, replace and remove circuits
    Admin,
}

#[derive(Subcommand)]
pub enum TokenCommand {
    /// Print a new token, which cannot be shown again
    Issue {
        #[arg(long, value_name = "NAME", default_value = Tenant::DEFAULT)]
        tenant: String,
        #[arg(long)]
        role: RoleName,
        /// A note of what it is for
        #[arg(long, value_name = "TEXT", default_value = "")]
        label: String,
    },
    /// List the tokens by their ids
    List,
    /// Stop a token from working, on every replica within 5 s
    Revoke {
        /// Its id, or the whole token
        id: String,
    },
}

/// `None` lifts the limit.
#[derive(Clone, Copy)]
pub struct Quota(Option<u64>);

fn count(text: &str) -> Result<Quota, &'static str> {
    if text == "none" {
        Ok(Quota(None))
    } else {
        text.parse().map(|count| Quota(Some(count))).map_err(|_| "it must be a whole number, or none")
    }
}

fn size(text: &str) -> Result<Quota, &'static str> {
    count(text).or_else(|_| {
        text.parse()
            .map(|size: ByteSize| Quota(Some(size.as_u64())))
            .map_err(|_| "it must be a size such as 50GiB, or none")
    })
}

#[derive(Subcommand)]
pub enum TenantCommand {
    /// Change a tenant's share or quotas. What is not given stays as it is
    Set {
        name: String,
        /// Its weight when tenants compete for time [at first: 1]
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1000))]
        share: Option<u32>,
        /// Or none, for the daemon's --max-queued-jobs
        #[arg(long, value_name = "N", value_parser = count)]
        max_queued_jobs: Option<Quota>,
        /// On all replicas together, or none
        #[arg(long, value_name = "N", value_parser = count)]
        max_running_jobs: Option<Quota>,
        /// For its keys, witnesses and results, or none
        #[arg(long, value_name = "SIZE", value_parser = size)]
        max_stored: Option<Quota>,
    },
    /// List the tenants that have settings of their own
    List,
}

fn token_fields(token: &Token) -> Fields {
    let time = |millis| convert::timestamp(millis).to_string();
    vec![
        ("id", json!(token.id)),
        ("tenant", json!(token.tenant)),
        ("role", json!(token.role.name())),
        ("created", json!(time(token.created_at))),
        ("revoked", json!(token.revoked_at.map(time))),
        ("label", json!(token.label)),
    ]
}

pub async fn token(
    options: &Options,
    WithStorage { command, storage }: WithStorage<TokenCommand>,
) -> Result<()> {
    let store = storage.open(Opener::Administrator).await?;
    match command {
        TokenCommand::Issue { tenant, role, label } => {
            convert::check_name_of("tenant", &tenant)?;
            if label.len() > 256 || label.contains(char::is_control) {
                return Err(Problem::bad_request("label", "a label has at most 256 bytes, on one line"));
            }
            let role = [Role::Verify, Role::Prove, Role::Admin][role as usize];
            let (token, secret) = issue_token(&store, &tenant, role, &label).await?;
            if options.json {
                print::record(options, [token_fields(&token), vec![("token", json!(secret))]].concat())
            } else {
                print::line(secret)
            }
        }
        TokenCommand::List => print::table(
            options,
            &["id", "tenant", "role", "created", "revoked", "label"],
            store.tokens(true).await?.iter().map(token_fields),
        ),
        TokenCommand::Revoke { id } => {
            match store.revoke_token(id.split('_').nth(1).unwrap_or(&id), now()).await? {
                true => Ok(()),
                false => Err(Problem::new(
                    ErrorReason::NotFound,
                    "there is no such token; `proverd token list` shows their ids",
                )),
            }
        }
    }
}

fn tenant_fields(tenant: &Tenant) -> Fields {
    vec![
        ("name", json!(*tenant.name)),
        ("share", json!(tenant.share)),
        ("max_queued_jobs", json!(tenant.max_queued_jobs)),
        ("max_running_jobs", json!(tenant.max_running_jobs)),
        ("max_stored_bytes", json!(tenant.max_stored_bytes)),
    ]
}

pub async fn tenant(
    options: &Options,
    WithStorage { command, storage }: WithStorage<TenantCommand>,
) -> Result<()> {
    let store = storage.open(Opener::Administrator).await?;
    let tenants = store.tenants().await?;
    let TenantCommand::Set { name, share, max_queued_jobs, max_running_jobs, max_stored } = command else {
        let columns = ["name", "share", "max_queued_jobs", "max_running_jobs", "max_stored_bytes"];
        return print::table(options, &columns, tenants.iter().map(tenant_fields));
    };
    convert::check_name_of("tenant", &name)?;
    let old = tenants.into_iter().find(|tenant| *tenant.name == name).unwrap_or_else(|| Tenant::named(&name));
    let new = Tenant {
        share: share.unwrap_or(old.share),
        max_queued_jobs: max_queued_jobs.map_or(old.max_queued_jobs, |quota| quota.0),
        max_running_jobs: max_running_jobs.map_or(old.max_running_jobs, |quota| quota.0),
        max_stored_bytes: max_stored.map_or(old.max_stored_bytes, |quota| quota.0),
        name: old.name,
    };
    store.set_tenant(&new).await?;
    print::record(options, tenant_fields(&new))
}

#[derive(Args)]
pub struct RotateWitnessKey {
    /// For a key that is lost: first fail the jobs whose witnesses none of the keys opens
    #[arg(long)]
    fail_unreadable_jobs: bool,
    #[command(flatten)]
    storage: Storage,
}

pub async fn rotate_witness_key(options: &Options, arguments: &RotateWitnessKey) -> Result<()> {
    let keys = arguments.storage.witness_keys()?;
    let store = arguments.storage.open(Opener::Administrator).await?;
    let failed = match arguments.fail_unreadable_jobs {
        true => Some(fail_unreadable_jobs(&store, &keys).await?),
        false => None,
    };
    let count = reseal(&store, &keys).await?;
    print::record(options, vec![("resealed", json!(count)), ("failed_jobs", json!(failed))])
}
