//! Who may see which names: never more than the gRPC API would tell the same caller.

use std::net::SocketAddr;

use http::{HeaderMap, header::HOST, uri::Authority};
use proverd_client::transport::is_loopback_host;
use proverd_scheduler::{Directory, Role, Tenant, TenantName, TokenHash};

use crate::auth::{Access, bearer_token, is_operator};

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

/// Returns whether a request comes from this machine's own user.
///
/// The headers count too, since a web page can point a name of its own at 127.0.0.1, and a proxy can run there.
fn is_local(peer: SocketAddr, headers: &HeaderMap) -> bool {
    let authority = headers.get(HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    let names_loopback = authority.is_some_and(|authority| is_loopback_host(authority.host()));
    let is_proxied = ["forwarded", "x-forwarded-for"].iter().any(|&name| headers.contains_key(name));
    peer.ip().to_canonical().is_loopback() && names_loopback && !is_proxied
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_the_peer_and_the_host_must_be_loopback() {
        for (peer, host, expected) in [
            ("127.0.0.1:1", "localhost:9464", true),
            ("[::ffff:127.0.0.1]:1", "127.0.0.1", true),
            ("[::1]:1", "[::1]:9464", true),
            ("10.0.0.1:1", "localhost", false),
            ("127.0.0.1:1", "localhost.example", false),
            ("127.0.0.1:1", "127.0.0.1.example:9464", false),
            ("127.0.0.1:1", "", false),
        ] {
            let headers = HeaderMap::from_iter([(HOST, host.parse().unwrap())]);
            assert_eq!(is_local(peer.parse().unwrap(), &headers), expected, "{peer} {host}");
        }
    }
}
