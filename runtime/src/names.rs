//! The rule for the names of circuits and tenants.

use proverd_scheduler::{CircuitName, Digest, TenantName};

use crate::{
    digest::parse_digest,
    error::{Error, Result},
};

const MAX_NAME_LEN: usize = 128;

/// Reads a circuit's name, and refuses one that no circuit can have.
pub fn parse_circuit_name(text: &str) -> Result<CircuitName> {
    check_name("circuit", text)?;
    Ok(text.into())
}

/// Reads `NAME`, or `NAME@DIGEST`, which is the circuit with one of the keys that it has had.
pub fn parse_name_and_key(text: &str) -> Result<(CircuitName, Option<Digest>)> {
    match text.split_once('@') {
        None => Ok((parse_circuit_name(text)?, None)),
        Some((name, digest)) => Ok((parse_circuit_name(name)?, Some(parse_digest("key_sha256", digest)?))),
    }
}

/// Reads a tenant's name, and refuses one that no tenant can have.
pub fn parse_tenant_name(text: &str) -> Result<TenantName> {
    check_name("tenant", text)?;
    Ok(text.into())
}

/// Refuses a name that breaks the rule. `what` is the kind of thing named, such as "tenant".
fn check_name(what: &str, name: &str) -> Result<()> {
    let starts_well = name.starts_with(|c: char| c.is_ascii_alphanumeric());
    let has_only_allowed = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    if name.len() <= MAX_NAME_LEN && starts_well && has_only_allowed {
        return Ok(());
    }
    let rule =
        format!("1 to {MAX_NAME_LEN} letters, digits, '-', '_' and '.', and starts with a letter or a digit");
    Err(Error::bad_request("name", format!("a {what}'s name has {rule}")))
}
