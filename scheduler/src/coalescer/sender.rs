//! Who a check came from.

use std::{
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    net::{IpAddr, Ipv4Addr, SocketAddr},
};

use crate::store::Tenant;

/// One connection of one tenant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sender {
    /// A hash of the tenant's name.
    pub(super) tenant: u64,
    /// The tenant's weight when tenants compete for time.
    pub(super) share: u32,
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
        Self { tenant: 0, share: 1, address: SocketAddr::new(IpAddr::V4(Ipv4Addr::UNSPECIFIED), 0) };

    /// The tenant's connection from `address`. All of its connections without an address count as one.
    pub fn new(tenant: &Tenant, address: Option<SocketAddr>) -> Self {
        Self {
            tenant: BuildHasherDefault::<DefaultHasher>::default().hash_one(&tenant.name),
            share: tenant.share,
            address: address.unwrap_or(Self::LOCAL.address),
        }
    }

    pub(super) fn host(self) -> Host {
        Host { tenant: self.tenant, address: self.address.ip() }
    }
}
