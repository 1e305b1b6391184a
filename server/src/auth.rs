//! The rules about callers that the gRPC port, the status page and the metrics share.

use std::net::SocketAddr;

use http::{
    HeaderMap,
    header::{AUTHORIZATION, HOST},
    uri::Authority,
};
use proverd_client::transport::is_loopback_host;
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

/// Returns whether a request comes from this machine's own user.
///
/// The headers count too, since a web page can point a name of its own at 127.0.0.1, and a proxy can run there.
pub fn is_local(peer: SocketAddr, headers: &HeaderMap) -> bool {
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
