//! A worker as a device. Nothing that it sends is taken on trust but the values of its results.

use std::time::Duration;

use parking_lot::RwLock;
use proverd_engine::{
    Cancel, Cancelled, Curve, Data, Device, DeviceInfo, DeviceKind, Engine, EngineError, Link, Operator,
    Outcome, Pending, Program, Ran, Report,
};
use proverd_proto::{Bearer, root_cause, v1};
use tonic::{Code, Status, transport::Channel};

use crate::{connection::Connection, names, presence::Presence, tensor_cost};

const CANCEL_POLL: Duration = Duration::from_millis(20);
/// The most characters that are kept of anything that a worker says.
const MAX_QUOTED_CHARS: usize = 200;
/// A first guess for a data centre's network, with the encoding at both ends.
const LINK: Link =
    Link { latency: Duration::from_millis(1), bytes_per_second: 250e6, reconfiguration: Duration::ZERO };

/// A device that runs its programs on a worker, over gRPC. It supports nothing until `reopen` succeeds.
pub struct Remote {
    connection: Connection,
    presence: Presence,
    address: String,
    /// What the worker says of itself. It is empty until the worker has answered.
    description: RwLock<v1::Device>,
    cost_model: Box<dyn Fn(&Program) -> Duration + Send + Sync>,
}

impl Remote {
    /// Makes the device, without calling the worker. This must be called in a runtime.
    ///
    /// `address` is only shown. `cost_model` gives the first costs of a worker that states no speed.
    pub fn new(
        channel: Channel,
        bearer: Bearer,
        address: String,
        cost_model: impl Fn(&Program) -> Duration + Send + Sync + 'static,
    ) -> Self {
        let connection = Connection::new(channel, bearer);
        Self {
            presence: Presence::follow(connection.clone()),
            connection,
            address,
            description: RwLock::default(),
            cost_model: Box::new(cost_model),
        }
    }
}

impl Engine for Remote {
    fn submit(&self, program: Program, cancel: &Cancel) -> Pending {
        let connection = self.connection.clone();
        let cancel = cancel.clone();
        let kind = self.info().kind;
        Pending::spawn(move || {
            let run = run_until_cancelled(&connection, &program, &cancel);
            let (outputs, report) = connection.runtime.block_on(run)?;
            Ok(Outcome { outputs, report: engine_report(kind, &program, &report) })
        })
    }
}

impl Device for Remote {
    fn info(&self) -> DeviceInfo {
        let described = self.description.read();
        let description = format!("{} {}", self.address, printable(&described.description));
        DeviceInfo {
            kind: names::device_kind_named(described.kind()).unwrap_or(DeviceKind::Cpu),
            description: description.trim_end().into(),
            memory_bytes: Some(described.memory_bytes),
        }
    }

    fn supports(&self, curve: Curve, operator: Operator) -> bool {
        if operator.is_local() {
            return false;
        }
        let described = self.description.read();
        described.capabilities.iter().any(|capability| {
            capability.curve() == names::curve(curve)
                && capability.operators.iter().any(|name| name == operator.name())
        })
    }

    fn cost(&self, program: &Program) -> Duration {
        let speed = self.description.read().multiplications_per_second;
        if speed > 0.0 { tensor_cost::estimate(speed, program) } else { (self.cost_model)(program) }
    }

    fn link(&self) -> Link {
        LINK
    }

    fn holds(&self, input: &Data) -> bool {
        self.connection.has_copy(input)
    }

    fn absence(&self) -> Option<String> {
        self.presence.absence().map(|status| engine_error(status).cause())
    }

    fn reopen(&self) -> Result<(), EngineError> {
        let described = self.connection.runtime.block_on(self.connection.describe()).map_err(engine_error)?;
        if names::device_kind_named(described.kind()).is_none() {
            return Err(EngineError::Fault("its kind is not one that this daemon knows".into()));
        }
        *self.description.write() = described;
        self.presence.confirm();
        Ok(())
    }
}

async fn run_until_cancelled(
    connection: &Connection,
    program: &Program,
    cancel: &Cancel,
) -> Result<(Vec<Data>, v1::ProgramReport), EngineError> {
    let cancelled = async {
        while cancel.check().is_ok() {
            tokio::time::sleep(CANCEL_POLL).await;
        }
    };
    tokio::select! {
        biased;
        () = cancelled => Err(Cancelled.into()),
        result = connection.run(program) => result.map_err(engine_error),
    }
}

/// Keeps from a worker's report only what concerns the operators of this program.
fn engine_report(kind: DeviceKind, program: &Program, reported: &v1::ProgramReport) -> Report {
    let with_clock = |operator: Operator| {
        let clock = reported.clocks.get(operator.name())?;
        Some((operator, names::clocked(clock)))
    };
    let clocked = program.operators().filter_map(with_clock).collect();
    let ran = Ran { clocked, ..Ran::all_on(kind, program) };
    let elapsed = reported.elapsed.and_then(|elapsed| elapsed.try_into().ok()).unwrap_or_default();
    Report { elapsed, ..Report::of(ran) }
}

fn engine_error(status: Status) -> EngineError {
    if status.code() == Code::ResourceExhausted {
        return EngineError::Busy;
    }
    let message = match root_cause(&status) {
        Some(cause) => cause.to_string(),
        None => status.message().into(),
    };
    EngineError::Fault(format!("{:?}: {}", status.code(), printable(&message)))
}

/// Makes a worker's words safe for logs and tables.
fn printable(text: &str) -> String {
    text.chars().filter(|c| !c.is_control()).take(MAX_QUOTED_CHARS).collect()
}
