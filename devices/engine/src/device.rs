//! The traits of what runs programs.

use std::time::Duration;

use proverd_algebra::Curve;

use crate::{
    cancel::Cancel, data::Data, device_kind::DeviceKind, error::EngineError, operator::Operator,
    pending::Pending, program::Program,
};

/// Something that runs programs: one device, or a pool of them.
pub trait Engine: Send + Sync {
    /// Starts the program and returns at once.
    fn submit(&self, program: Program, cancel: &Cancel) -> Pending;
}

/// An engine that can join a pool, because it states what it can do and at what cost.
pub trait Device: Engine {
    /// Describes the device.
    fn info(&self) -> DeviceInfo;

    /// Whether the device has this operator on this curve.
    fn supports(&self, curve: Curve, operator: Operator) -> bool;

    /// A modelled time for the program on the idle device.
    fn cost(&self, program: &Program) -> Duration;

    /// The cost of reaching the device.
    fn link(&self) -> Link {
        Link::NONE
    }

    /// Whether the device has its own copy of a resident input, or needs none.
    fn holds(&self, _input: &Data) -> bool {
        true
    }

    /// Why the device has stopped answering, if it has noticed that by itself. It must not wait.
    fn absence(&self) -> Option<String> {
        None
    }

    /// Connects to the device or resets it, before each self-test. It must return within a bounded time.
    fn reopen(&self) -> Result<(), EngineError> {
        Ok(())
    }
}

/// What a program costs apart from its computing.
#[derive(Clone, Copy, Debug)]
pub struct Link {
    /// The time of a round trip, paid once for each program.
    pub latency: Duration,
    /// The speed at which inputs and outputs cross.
    pub bytes_per_second: f64,
    /// The time of each change between the NTT, MSM and pairing modes.
    pub reconfiguration: Duration,
}

impl Link {
    /// The link of a device that costs nothing to reach.
    pub const NONE: Self =
        Self { latency: Duration::ZERO, bytes_per_second: f64::INFINITY, reconfiguration: Duration::ZERO };
}

/// What a device says of itself.
#[derive(Clone, Debug)]
pub struct DeviceInfo {
    pub kind: DeviceKind,
    /// A few words for people, such as the model.
    pub description: String,
    /// The size of the device's own memory. `None` if it uses the host's.
    pub memory_bytes: Option<u64>,
}
