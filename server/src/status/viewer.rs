//! Who may see which names: never more than the gRPC API would tell the same caller.

use std::net::SocketAddr;

use http::HeaderMap;
use proverd_scheduler::{Directory, Role, Tenant, TenantName, TokenHash};

use crate::auth::{Access, bearer_token, is_local, is_operator};

/// What one visitor of the page may see. The default is a stranger, who sees no names.
#[derive(Default)]
pub struct Viewer {
    /// The tenant whose circuits and jobs it sees by name.
    pub tenant: Option<TenantName>,
    /// Whether it sees what the devices are, and their faults.
    pub is_operator: bool,
}

impl Viewer {
    /// Finds out who has sent a request. Returns `None` for a token that is not known.
    pub async fn identify(
        access: Access,
        directory: &Directory,
        peer: SocketAddr,
        headers: &HeaderMap,
    ) -> Option<Self> {
        if access == Access::Open && is_local(peer, headers) {
            return Some(Self::with_role(Tenant::DEFAULT.into(), Role::Admin));
        }
        if access == Access::Tokens
            && let Some(token) = bearer_token(headers)
        {
            return match directory.find_holder(&TokenHash::of(token)).await {
                Ok(holder) => holder.map(|holder| Self::with_role(holder.tenant, holder.role)),
                // An outage of the database is when the page is wanted most.
                Err(_) => Some(Self::default()),
            };
        }
        Some(Self::default())
    }

    fn with_role(tenant: TenantName, role: Role) -> Self {
        let is_operator = is_operator(&tenant, role);
        Self { tenant: (role >= Role::Prove).then_some(tenant), is_operator }
    }
}
