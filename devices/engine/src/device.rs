//! What runs a program, and what comes back.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    ops::AddAssign,
    str::FromStr,
    sync::Arc,
    thread,
    time::Duration,
};

use proverd_algebra::Curve;

use crate::{Cancel, Cancelled, Data, Operator, Program};

pub trait Engine: Send + Sync {
    /// Starts the program and returns at once.
    fn submit(&self, program: Program, cancel: &Cancel) -> Pending;
}

pub trait Device: Engine {
    fn info(&self) -> DeviceInfo;

    fn supports(&self, curve: Curve, operator: Operator) -> bool;

    /// A modelled time for the program on the idle device.
    fn cost(&self, program: &Program) -> Duration;

    fn link(&self) -> Link {
        Link::NONE
    }

    /// Whether it has its own copy of a resident input, or needs none.
    fn holds(&self, _input: &Data) -> bool {
        true
    }

    /// Comes before each self-test, to connect or reset. It must return within a bounded time.
    fn reopen(&self) -> Result<(), EngineError> {
        Ok(())
    }
}

/// What a program costs apart from its computing.
#[derive(Clone, Copy, Debug)]
pub struct Link {
    pub latency: Duration,
    pub bytes_per_second: f64,
    /// For each change between the NTT, MSM and pairing modes.
    pub reconfiguration: Duration,
}

impl Link {
    pub const NONE: Self =
        Self { latency: Duration::ZERO, bytes_per_second: f64::INFINITY, reconfiguration: Duration::ZERO };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum DeviceKind {
    Cpu,
    Rtl,
    Fpga,
    Tensor,
}

impl DeviceKind {
    pub const ALL: [Self; 4] = [Self::Cpu, Self::Rtl, Self::Fpga, Self::Tensor];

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

#[derive(Clone, Debug)]
pub struct DeviceInfo {
    pub kind: DeviceKind,
    pub description: String,
    /// The device's own memory. `None` if it uses the host's.
    pub memory_bytes: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EngineError {
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
    #[error("a device failed: {0}")]
    Fault(String),
    /// It is sound, but has no room for the program just now.
    #[error("a device is busy with the work of others")]
    Busy,
    #[error("the work needs {0} bytes on one device, and none of the pinned kind has that much")]
    TooLarge(u64),
}

impl EngineError {
    pub fn cause(self) -> String {
        match self {
            Self::Fault(cause) => cause,
            other => other.to_string(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Finding {
    Right,
    /// The device has been quarantined.
    Wrong,
    /// It differs from the CPU, as it may on points outside the subgroups.
    BadInputs,
}

/// A result that can be called into question.
pub trait Audit: Send + Sync {
    /// Does the work again on the CPU.
    fn audit(&self, cancel: &Cancel) -> Result<Finding, EngineError>;
}

impl fmt::Debug for dyn Audit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Audit")
    }
}

/// What a device's own counters say of some work.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Clocked {
    pub cycles: u64,
    /// The cycles times the processing elements, and the part of that in which they multiplied.
    pub pe_cycles: u64,
    pub busy_pe_cycles: u64,
    pub memory_stalls: u64,
    pub bucket_stalls: u64,
}

/// It saturates, since a remote device can say anything.
impl AddAssign for Clocked {
    fn add_assign(&mut self, other: Self) {
        self.cycles = self.cycles.saturating_add(other.cycles);
        self.pe_cycles = self.pe_cycles.saturating_add(other.pe_cycles);
        self.busy_pe_cycles = self.busy_pe_cycles.saturating_add(other.busy_pe_cycles);
        self.memory_stalls = self.memory_stalls.saturating_add(other.memory_stalls);
        self.bucket_stalls = self.bucket_stalls.saturating_add(other.bucket_stalls);
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ran {
    /// Which kinds of device ran each operator.
    pub kinds: BTreeMap<Operator, BTreeSet<DeviceKind>>,
    /// For the parts that ran on a device with a clock.
    pub clocked: BTreeMap<Operator, Clocked>,
}

impl Ran {
    pub fn all_on(kind: DeviceKind, program: &Program) -> Self {
        let kinds = program.operators().map(|operator| (operator, BTreeSet::from([kind]))).collect();
        Self { kinds, clocked: BTreeMap::new() }
    }

    pub fn merge(&mut self, other: &Self) {
        for (operator, kinds) in &other.kinds {
            self.kinds.entry(*operator).or_default().extend(kinds);
        }
        for (operator, clocked) in &other.clocked {
            *self.clocked.entry(*operator).or_default() += *clocked;
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Report {
    pub ran: Ran,
    pub elapsed: Duration,
    /// One for each part that the local CPU did not run. They keep the program's inputs alive.
    pub audits: Vec<Arc<dyn Audit>>,
}

impl Report {
    pub fn of(ran: Ran) -> Self {
        Self { ran, ..Self::default() }
    }

    /// Adds work that ran side by side with this.
    pub fn merge(&mut self, other: Self) {
        self.ran.merge(&other.ran);
        self.elapsed = self.elapsed.max(other.elapsed);
        self.audits.extend(other.audits);
    }
}

#[derive(Debug)]
pub struct Outcome {
    pub outputs: Vec<Data>,
    pub report: Report,
}

/// A program under way. Dropping it waits for the end, so that no work outlives its caller's share
/// of memory.
#[must_use]
pub struct Pending(Option<Box<dyn FnOnce() -> Result<Outcome, EngineError> + Send>>);

impl Pending {
    /// `wait` blocks until the program has ended.
    pub fn new(wait: impl FnOnce() -> Result<Outcome, EngineError> + Send + 'static) -> Self {
        Self(Some(Box::new(wait)))
    }

    /// Runs `work` on a thread of its own. A panic there becomes a fault.
    pub fn spawn(work: impl FnOnce() -> Result<Outcome, EngineError> + Send + 'static) -> Self {
        let started = thread::Builder::new().name("program".into()).spawn(work);
        Self::new(move || match started {
            Ok(thread) => {
                thread.join().unwrap_or_else(|_| Err(EngineError::Fault("a kernel panicked".into())))
            }
            Err(error) => Err(EngineError::Fault(format!("no thread could be started: {error}"))),
        })
    }

    pub fn wait(mut self) -> Result<Outcome, EngineError> {
        self.0.take().map_or(Err(Cancelled.into()), |wait| wait())
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        if let Some(wait) = self.0.take() {
            let _ = wait();
        }
    }
}
