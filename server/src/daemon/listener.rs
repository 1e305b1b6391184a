//! The opening of a port that a flag names.

use std::net::SocketAddr;

use tokio::net::TcpListener;

use crate::problem::{Problem, Result};

/// Listens on `address`. Also returns the address that was bound, which has a real port in place of 0.
pub async fn bind(flag: &str, address: SocketAddr) -> Result<(TcpListener, SocketAddr)> {
    let unusable = |error| Problem::bad_config(format!("{flag} {address} cannot be used: {error}"));
    let listener = TcpListener::bind(address).await.map_err(unusable)?;
    let bound = listener.local_addr().map_err(unusable)?;
    Ok((listener, bound))
}
