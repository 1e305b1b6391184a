//! The rules about callers that the gRPC port and the status page share.

use http::{HeaderMap, header::AUTHORIZATION};
use proverd_scheduler::{Role, Tenant, TenantName};

/// How the gRPC port knows its callers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// It does not: anyone who can connect is an admin of the default tenant.
    Open,
    /// Each call shows a token, which names its tenant and its role.
    Tokens,
    /// Each connection shows a client certificate. The HTTP port has no TLS, so it cannot ask for one.
    Certificates,
}

/// Returns the token in a request's `authorization: Bearer TOKEN` header.
pub fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let header = headers.get(AUTHORIZATION)?.to_str().ok()?;
    let (scheme, token) = header.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

/// Returns whether a caller runs the daemon, which is what an admin of the default tenant does.
pub fn is_operator(tenant: &TenantName, role: Role) -> bool {
    tenant.as_str() == Tenant::DEFAULT && role == Role::Admin
}
