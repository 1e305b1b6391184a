//! Bounds the number of open calls, since each takes memory however small its messages are.

use std::collections::HashSet;

use proverd_runtime::{Purpose, RequestMemory, Reservation};
use proverd_scheduler::{Tenant, TenantName};

use super::methods;
use crate::problem::Result;

/// Each kind of call has one place for this much of the memory for messages.
const MESSAGE_BYTES_PER_PLACE: u64 = 32 << 10;
/// However small the budget is, one tenant may fill a connection with calls.
const MIN_PLACES: u64 = 2048;
/// The places that calls for health and reflection share.
const PROBE_PLACES: u64 = 1024;
/// The methods whose calls may be idle for any time.
const IDLING_METHODS: [&str; 2] = ["proverd.v1.Verifier/StreamVerify", "proverd.v1.Jobs/WatchJob"];

/// The right of one call to be open.
pub struct CallPlace {
    /// Whether the call's request or its response is a stream.
    pub is_stream: bool,
    /// It is free again once this is dropped.
    pub _held: Option<Reservation>,
}

/// The places for open calls, which tenants share as they do memory. A place is one unit of a budget.
///
/// Each kind has places of its own, so that idle streams cannot shut out other calls, nor calls a probe.
pub struct OpenCalls {
    idling_calls: RequestMemory,
    working_calls: RequestMemory,
    probes: RequestMemory,
    stream_methods: HashSet<String>,
}

impl OpenCalls {
    /// Makes the places of a daemon that has this much memory for messages.
    pub fn new(message_bytes: u64) -> Self {
        let places = MIN_PLACES.max(message_bytes / MESSAGE_BYTES_PER_PLACE);
        let streams = methods::all().into_iter().filter(|method| method.is_stream);
        Self {
            idling_calls: RequestMemory::new(places),
            working_calls: RequestMemory::new(places),
            probes: RequestMemory::new(PROBE_PLACES),
            stream_methods: streams.map(|method| method.name).collect(),
        }
    }

    /// Takes a place for a tenant's call, or refuses it as overloaded.
    pub fn enter(&self, tenant: &TenantName, method: &str, purpose: Purpose) -> Result<CallPlace> {
        let places = if IDLING_METHODS.contains(&method) { &self.idling_calls } else { &self.working_calls };
        let held = places.account(tenant, purpose).reserve(1)?;
        Ok(CallPlace { is_stream: self.stream_methods.contains(method), _held: Some(held) })
    }

    /// Takes a place for a call that needs no token, or refuses it as overloaded.
    ///
    /// Anyone can take all of those. So the only call on a connection needs none, and a probe always gets in.
    pub fn enter_probe(&self, method: &str, is_only_call: bool) -> Result<CallPlace> {
        let held = if is_only_call { None } else { Some(self.probes.reserve(&Tenant::DEFAULT.into(), 1)?) };
        Ok(CallPlace { is_stream: self.stream_methods.contains(method), _held: held })
    }
}
