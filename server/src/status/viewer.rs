//! Who may see which names: never more than the gRPC API would tell the same caller.

use std::net::{IpAddr, SocketAddr};

use http::{HeaderMap, header::HOST, uri::Authority};
use proverd_scheduler::{Directory, Role, Tenant, TokenHash};

use crate::daemon::{bearer_token, is_operator};

/// How the gRPC port knows its callers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Open,
    Tokens,
    /// The HTTP port has no TLS, so it cannot ask for one.
    Certificates,
}

#[derive(Default)]
pub struct Viewer {
    /// The tenant whose circuits and jobs it sees by name.
    pub tenant: Option<String>,
    /// It sees what the devices are, and their faults.
    pub is_operator: bool,
}

impl Viewer {
    fn with(tenant: String, role: Role) -> Self {
        let is_operator = is_operator(&tenant, role);
        Self { tenant: (role >= Role::Prove).then_some(tenant), is_operator }
    }
}

/// The host counts too, since a web page can point a name of its own at 127.0.0.1, and a proxy can run there.
fn is_local(peer: SocketAddr, headers: &HeaderMap) -> bool {
    let is_loopback = |ip: IpAddr| ip.to_canonical().is_loopback();
    let authority = headers.get(HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    let host = authority.as_ref().map_or("", Authority::host).trim_matches(['[', ']']);
    let is_proxied = ["forwarded", "x-forwarded-for"].iter().any(|&name| headers.contains_key(name));
    is_loopback(peer.ip()) && !is_proxied && (host == "localhost" || host.parse().is_ok_and(is_loopback))
}

impl Access {
    /// `None` for a token that is not known.
    pub(super) async fn viewer(
        self,
        directory: &Directory,
        peer: SocketAddr,
        headers: &HeaderMap,
    ) -> Option<Viewer> {
        match (self, bearer_token(headers)) {
            (Self::Open, _) if is_local(peer, headers) => {
                Some(Viewer::with(Tenant::DEFAULT.into(), Role::Admin))
            }
            (Self::Tokens, Some(token)) => match directory.find_holder(&TokenHash::of(token)).await {
                Ok(holder) => holder.map(|(tenant, role)| Viewer::with(tenant, role)),
                // An outage of the database is when the page is wanted most.
                Err(_) => Some(Viewer::default()),
            },
            _ => Some(Viewer::default()),
        }
    }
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
