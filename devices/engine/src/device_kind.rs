//! The kinds of device, and their names in flags and results.

use std::{fmt, str::FromStr};

/// A family of devices, to which work can be pinned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum DeviceKind {
    /// A host's own cores.
    Cpu,
    /// The crypto-processor in a simulator.
    Rtl,
    /// The crypto-processor on an FPGA.
    Fpga,
    /// The JAX worker for TPUs.
    Tensor,
}

impl DeviceKind {
    /// Every kind.
    pub const ALL: [Self; 4] = [Self::Cpu, Self::Rtl, Self::Fpga, Self::Tensor];

    /// The kind's name in flags, results and metrics.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cpu => "cpu",
            Self::Rtl => "rtl",
            Self::Fpga => "fpga",
            Self::Tensor => "tensor",
        }
    }
}

impl fmt::Display for DeviceKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for DeviceKind {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let found = Self::ALL.into_iter().find(|kind| kind.name() == name);
        found.ok_or("the device kinds are cpu, rtl, fpga and tensor")
    }
}
