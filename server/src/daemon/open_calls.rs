//! Bounds the number of open calls, since each takes memory however small its messages are.

use std::collections::HashSet;

use proverd_runtime::{Purpose, RequestMemory, Reservation};
use proverd_scheduler::TenantName;

use super::methods;
use crate::problem::Result;

/// Each kind of call has one place for this much of the memory for messages.
const MESSAGE_BYTES_PER_PLACE: u64 = 32 << 10;
/// However small the budget is, one tenant may fill a connection with calls.
const MIN_PLACES: u64 = 2048;

/// The right of one call to be open.
pub struct CallPlace {
    /// Whether the call's request or its response is a stream.
    pub is_stream: bool,
    /// It is free again once this is dropped.
    pub _held: Reservation,
}

/// The places for open calls, which tenants share as they do memory. A place is one unit of a budget.
///
/// Each kind has places of its own, so that idle streams cannot shut out other calls, nor calls a probe.
pub struct OpenCalls {
    streams: RequestMemory,
    unary_calls: RequestMemory,
    probes: RequestMemory,
    stream_methods: HashSet<String>,
}

impl OpenCalls {
    /// Makes the places of a daemon that has this much memory for messages.
    pub fn new(message_bytes: u64) -> Self {
        let places = MIN_PLACES.max(message_bytes / MESSAGE_BYTES_PER_PLACE);
        let streams = methods::all().into_iter().filter(|method| method.is_stream);
        Self {
            streams: RequestMemory::new(places),
            unary_calls: RequestMemory::new(places),
            probes: RequestMemory::new(MIN_PLACES),
            stream_methods: streams.map(|method| method.name).collect(),
        }
    }

    /// Takes a place for a call, or refuses it as overloaded. A probe is a call that needs no token.
    pub fn enter(
        &self,
        tenant: &TenantName,
        method: &str,
        purpose: Purpose,
        is_probe: bool,
    ) -> Result<CallPlace> {
        let is_stream = self.stream_methods.contains(method);
        let places = match (is_stream, is_probe) {
            (true, _) => &self.streams,
            (false, true) => &self.probes,
            (false, false) => &self.unary_calls,
        };
        let held = places.account(tenant, purpose).reserve(1)?;
        Ok(CallPlace { is_stream, _held: held })
    }
}
