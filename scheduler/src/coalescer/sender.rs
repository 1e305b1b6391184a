//! Who a check came from.

use std::{
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    net::{IpAddr, Ipv4Addr, SocketAddr},
};

use crate::ids::TenantName;

/// One connection of one tenant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sender {
    /// A hash of the tenant's name.
    tenant: u64,
    address: SocketAddr,
}

/// All the connections of one tenant from one address.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Host {
    tenant: u64,
    address: IpAddr,
}

impl Sender {
    /// The sender of checks that come from this process itself.
    pub const LOCAL: Self =
        Self { tenant: 0, address: SocketAddr::new(IpAddr::V4(Ipv4Addr::UNSPECIFIED), 0) };

    /// The tenant's connection from `address`. All of its connections without an address count as one.
    pub fn new(tenant: &TenantName, address: Option<SocketAddr>) -> Self {
        Self {
            tenant: BuildHasherDefault::<DefaultHasher>::default().hash_one(tenant),
            address: address.unwrap_or(Self::LOCAL.address),
        }
    }

    pub(super) fn host(self) -> Host {
        Host { tenant: self.tenant, address: self.address.ip() }
    }
}
