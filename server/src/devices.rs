//! Makes each kind of device but the CPU into a member of a pool.

use std::{env, panic, path::PathBuf, sync::Arc, thread};

use bytesize::ByteSize;
use proverd_algebra::lanes::Isa;
use proverd_cpu::Cpu;
use proverd_engine::{Cores, Device, DeviceKind, Program, Trust};
use proverd_processor::{
    Countermeasures, Processor,
    fpga::Card,
    simulator::{
        Simulator,
        build::{self, Recipe},
    },
};
use proverd_proto::{Bearer, v1::ErrorReason};
use proverd_remote::Remote;
use proverd_scheduler::{DeviceName, DeviceSpec};
use proverd_tensor::{Installation, Tensor};
use tokio::{select, sync::watch};
use tonic::transport::{Channel, Endpoint, channel::Change};

use crate::problem::{Problem, Result};

/// The variable of a daemon's `--device`. An in-process command finds its card there too.
pub const DEVICE_VARIABLE: &str = "PROVERD_DEVICE";
/// What comes before a card's path in a `--device`.
pub const FPGA_PREFIX: &str = "fpga:";

/// The HTTP/2 windows of a connection that carries witnesses or vectors. They are large enough that
/// those cross loopback at memory speed.
pub const STREAM_WINDOW_BYTES: u32 = 2 << 20;
/// The window of all streams together. See [`STREAM_WINDOW_BYTES`].
pub const CONNECTION_WINDOW_BYTES: u32 = 32 << 20;

/// Until a worker has been timed, it is taken for this many cores like ours, so that it does get timed.
const ASSUMED_WORKER_CORES: u32 = 4;

/// Returns the user's cache, where the simulator, the tensor worker and compiled generators are kept.
pub fn cache_folder() -> Result<PathBuf> {
    build::default_folder()
        .ok_or_else(|| Problem::bad_config("this device needs XDG_CACHE_HOME or HOME to be set"))
}

/// A device on this machine has all trust, and is tested before its first use.
fn on_this_machine(name: DeviceName, device: impl Device + 'static) -> DeviceSpec {
    DeviceSpec { name, device: Arc::new(device), trust: Trust::ALL, is_tested: false }
}

/// Makes a simulated processor, from the simulator that `proverd rtl build` has built.
pub fn simulator(index: usize, countermeasures: Countermeasures) -> Result<DeviceSpec> {
    let program = Recipe::SIMULATOR.path(&cache_folder()?);
    if !program.exists() {
        let message = format!("--device rtl needs {}; `proverd rtl build` makes it", program.display());
        return Err(Problem::bad_config(message));
    }
    let processor = Processor::with(Simulator::new(&program), countermeasures);
    Ok(on_this_machine(format!("rtl-{index}").into(), processor))
}

/// Makes the tensor device. It has all of the host's chips, so there is only one.
pub fn tensor() -> Result<DeviceSpec> {
    let installation = Installation::in_folder(&cache_folder()?);
    if !installation.is_current() {
        return Err(Problem::bad_config(
            "--device tensor needs this version's worker; `proverd tensor install` installs it",
        ));
    }
    Ok(on_this_machine("tensor-0".into(), Tensor::new(installation)))
}

/// Makes a processor on an FPGA card. `argument` is `PATH` or `PATH?memory=SIZE`.
pub fn fpga(index: usize, argument: &str, countermeasures: Countermeasures) -> Result<DeviceSpec> {
    let Some((path, memory_bytes)) = parse_card(argument) else {
        return Err(Problem::bad_config(
            "an fpga --device has a path, and may have 1MiB to 64GiB of memory, as in fpga:/dev/xdma0?memory=16GiB",
        ));
    };
    let processor = Processor::with(Card::at(path.as_ref(), memory_bytes), countermeasures);
    Ok(on_this_machine(format!("fpga-{index}").into(), processor))
}

/// Returns a card's path and its memory in bytes, if both are usable.
fn parse_card(argument: &str) -> Option<(&str, u64)> {
    let (path, memory_bytes) = match argument.split_once('?') {
        None => (argument, Card::USUAL_MEMORY),
        Some((path, flag)) => {
            let size: ByteSize = flag.strip_prefix("memory=")?.parse().ok()?;
            (path, size.as_u64())
        }
    };
    let is_usable = !path.is_empty() && Card::MEMORY.contains(&memory_bytes);
    is_usable.then_some((path, memory_bytes))
}

/// Makes a device of the worker at an endpoint, without connecting. `address` is only shown.
pub fn remote(
    index: usize,
    address: &str,
    endpoints: watch::Receiver<Endpoint>,
    token: Option<&str>,
    trust: Trust,
) -> DeviceSpec {
    let one_core = Cpu::new(Cores::inline(), Isa::best());
    let cost_model = move |program: &Program| one_core.cost(program) / ASSUMED_WORKER_CORES;
    let channel = channel_to_latest(endpoints);
    let bearer = token.and_then(Bearer::new).unwrap_or_default();
    let device = Arc::new(Remote::new(channel, bearer, address.into(), cost_model));
    DeviceSpec { name: format!("remote-{index}").into(), device, trust, is_tested: false }
}

/// Makes a channel that moves to a new connection whenever the endpoint's certificates are renewed.
fn channel_to_latest(mut endpoints: watch::Receiver<Endpoint>) -> Channel {
    let (channel, changes) = Channel::balance_channel(1);
    tokio::spawn(async move {
        loop {
            let endpoint = endpoints.borrow_and_update().clone();
            let endpoint = endpoint
                .initial_stream_window_size(STREAM_WINDOW_BYTES)
                .initial_connection_window_size(CONNECTION_WINDOW_BYTES);
            // An endpoint replaces the one with the same key.
            let _ = changes.send(Change::Insert((), endpoint)).await;
            select! {
                Ok(()) = endpoints.changed() => {}
                () = changes.closed() => return,
            }
        }
    });
    channel
}

/// Makes the device that a worker or an in-process command gets for its `--device`, if that is not the CPU.
pub fn local(kind: Option<DeviceKind>, countermeasures: Countermeasures) -> Result<Option<DeviceSpec>> {
    let device = match kind {
        Some(DeviceKind::Cpu) | None => return Ok(None),
        // It was tested when it was built, and a test would take longer than most commands.
        Some(DeviceKind::Rtl) => DeviceSpec { is_tested: true, ..simulator(0, countermeasures)? },
        Some(DeviceKind::Fpga) => first_card_in_environment(countermeasures)?,
        // A self-test would compile kernels for curves that the command does not use.
        Some(DeviceKind::Tensor) => DeviceSpec { is_tested: true, ..started_tensor()? },
    };
    Ok(Some(device))
}

fn first_card_in_environment(countermeasures: Countermeasures) -> Result<DeviceSpec> {
    let listed = env::var(DEVICE_VARIABLE).unwrap_or_default();
    let Some(argument) = listed.split(',').find_map(|device| device.strip_prefix(FPGA_PREFIX)) else {
        return Err(Problem::bad_config(format!(
            "with no daemon, --device fpga needs the card in {DEVICE_VARIABLE}, as in fpga:/dev/xdma0"
        )));
    };
    fpga(0, argument, countermeasures)
}

fn started_tensor() -> Result<DeviceSpec> {
    let tensor = tensor()?;
    // Starting it blocks on an async runtime, which a thread of another such runtime may not do.
    let joined = thread::scope(|scope| scope.spawn(|| tensor.device.reopen()).join());
    let started = joined.unwrap_or_else(|panic| panic::resume_unwind(panic));
    started.map_err(|error| Problem::new(ErrorReason::DeviceFault, error))?;
    Ok(tensor)
}
