//! `proverd token`: issues and revokes API tokens.
//!
//! It opens the database itself, so that the first token needs no token, and no RPC can raise anyone's rights.

use std::time::Duration;

use clap::{Args, Subcommand, ValueEnum};
use proverd_proto::v1::ErrorReason;
use proverd_scheduler::{Opener, Role, Store, Tenant, Token, issue_token, now};
use serde_json::json;

use crate::{
    cli::{options::Options, print},
    config::Storage,
    convert::{self, json::Fields},
    problem::{Problem, Result},
};

const MAX_LABEL_BYTES: usize = 256;
const COLUMNS: [&str; 7] = ["id", "tenant", "role", "created", "revoked", "expires", "label"];
/// About a century.
const MAX_LIFETIME: Duration = Duration::from_secs(100 * 366 * 86_400);

/// A subcommand of `token`, and the database that it works on.
#[derive(Args)]
pub struct TokenArguments {
    #[command(subcommand)]
    command: TokenCommand,
    #[command(flatten)]
    storage: Storage,
}

/// A value of `--role`.
#[derive(Clone, Copy, ValueEnum)]
enum RoleName {
    /// Verify, compute pairings, and read circuits
    Verify,
    /// Also prove, upload, and manage jobs
    Prove,
    /// Also add, replace and remove circuits
    Admin,
}

impl From<RoleName> for Role {
    fn from(name: RoleName) -> Self {
        match name {
            RoleName::Verify => Self::Verify,
            RoleName::Prove => Self::Prove,
            RoleName::Admin => Self::Admin,
        }
    }
}

#[derive(Subcommand)]
enum TokenCommand {
    /// Print a new token, which cannot be shown again
    Issue {
        #[arg(long, value_name = "NAME", default_value = Tenant::DEFAULT)]
        tenant: String,
        #[arg(long)]
        role: RoleName,
        /// A note of what it is for
        #[arg(long, value_name = "TEXT", default_value = "")]
        label: String,
        /// Have it stop working after this time, such as 90d [default: never]
        #[arg(long, value_name = "TIME", value_parser = lifetime)]
        expires_in: Option<Duration>,
    },
    /// List the tokens by their ids
    List,
    /// Stop a token from working, on every replica within 5 s
    Revoke {
        /// Its id, or the whole token
        id: String,
    },
}

fn lifetime(text: &str) -> Result<Duration, String> {
    let time = humantime::parse_duration(text).map_err(|error| error.to_string())?;
    if !(Duration::from_secs(1)..=MAX_LIFETIME).contains(&time) {
        return Err("it must be from 1s to 100years".into());
    }
    Ok(time)
}

/// Runs a subcommand of `token`.
pub async fn run(options: &Options, arguments: TokenArguments) -> Result<()> {
    let store = arguments.storage.open(Opener::Administrator).await?;
    match arguments.command {
        TokenCommand::Issue { tenant, role, label, expires_in } => {
            issue(options, &store, &tenant, role.into(), &label, expires_in).await
        }
        TokenCommand::List => {
            let with_ended = true;
            let tokens = store.tokens(with_ended).await?;
            print::table(options, &COLUMNS, tokens.iter().map(token_fields))
        }
        TokenCommand::Revoke { id } => revoke(&store, &id).await,
    }
}

async fn issue(
    options: &Options,
    store: &Store,
    tenant: &str,
    role: Role,
    label: &str,
    lifetime: Option<Duration>,
) -> Result<()> {
    let tenant = proverd_runtime::parse_tenant_name(tenant)?;
    if label.len() > MAX_LABEL_BYTES || label.contains(char::is_control) {
        let rule = format!("a label has at most {MAX_LABEL_BYTES} bytes, on one line");
        return Err(Problem::bad_request("label", rule));
    }
    let (token, secret) = issue_token(store, &tenant, role, label, lifetime).await?;
    if !options.json {
        return print::line(secret);
    }
    let mut fields = token_fields(&token);
    fields.push(("token", json!(secret)));
    print::record(options, fields)
}

async fn revoke(store: &Store, id_or_token: &str) -> Result<()> {
    // A whole token has its id between two underscores.
    let id = id_or_token.split('_').nth(1).unwrap_or(id_or_token);
    let was_found = store.revoke_token(&id.into(), now()).await?;
    if !was_found {
        let message = "there is no such token; `proverd token list` shows their ids";
        return Err(Problem::new(ErrorReason::NotFound, message));
    }
    Ok(())
}

fn token_fields(token: &Token) -> Fields {
    let time = |millis| convert::timestamp(millis).to_string();
    vec![
        ("id", json!(token.id.as_str())),
        ("tenant", json!(token.tenant.as_str())),
        ("role", json!(token.role.name())),
        ("created", json!(time(token.created_at))),
        ("revoked", json!(token.revoked_at.map(time))),
        ("expires", json!(token.expires_at.map(time))),
        ("label", json!(token.label)),
    ]
}
