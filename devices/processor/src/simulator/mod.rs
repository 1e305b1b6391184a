//! The RTL under Verilator, in a child process. sim/main.cpp is the other end.

pub mod build;

use std::{
    fs,
    io::{self, ErrorKind, Read, Write},
    os::{
        fd::OwnedFd,
        unix::{net::UnixStream, process::CommandExt},
    },
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    thread,
    time::Duration,
};

use proverd_engine::{Cancel, Curve, DeviceKind, Engine, Operator, benchmark, reference};

use self::build::{BuildError, Recipe};
use crate::{board::Board, device::Processor, driver::control, port::Port};

/// The most cycles in one wait for the interrupt.
const CYCLES_PER_WAIT: u64 = 2048;
/// How long the simulator may take to answer a request.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(20);
/// How long to wait for the simulator's exit status, which is known a moment after its socket closes.
const EXIT_DELAY: Duration = Duration::from_millis(50);
const DEFAULT_MEMORY_BYTES: u64 = 8 << 30;
/// The operators that a newly built simulator is tested with on each curve, and the logarithms of their sizes.
const SELF_TEST: [(Operator, u32); 4] =
    [(Operator::Ntt, 10), (Operator::MsmG1, 5), (Operator::MsmG2, 3), (Operator::Pairing, 0)];

/// What a request asks of the simulator. sim/main.cpp has the same list.
enum Action {
    ReadRegister = 1,
    WriteRegister,
    ReadMemory,
    WriteMemory,
    AwaitInterrupt,
}

/// The simulated processor, as a board. Each time that it is opened, it starts a new process.
#[derive(Clone, Debug)]
pub struct Simulator {
    /// The path of the built simulator.
    pub program: PathBuf,
    /// The size of the simulated memory. Only the pages in use take the host's memory.
    pub memory_bytes: u64,
    /// The seed of the memory's random stalls. With 0 it never stalls.
    pub stall_seed: u64,
}

impl Simulator {
    /// Describes the simulator that has been built at this path.
    pub fn new(program: &Path) -> Self {
        Self { program: program.into(), memory_bytes: DEFAULT_MEMORY_BYTES, stall_seed: 0 }
    }

    /// Builds and tests the simulator's program, unless the folder has one that answers.
    pub fn build(folder: &Path) -> Result<Self, BuildError> {
        let simulator = Self::new(&Recipe::SIMULATOR.path(folder));
        if simulator.program.exists() && !simulator.answers() {
            fs::remove_file(&simulator.program)?;
        }
        let is_new = !simulator.program.exists();
        Recipe::SIMULATOR.build(folder)?;
        if is_new && !simulator.passes_self_test() {
            fs::remove_file(&simulator.program)?;
            return Err(BuildError::Miscompiled);
        }
        Ok(simulator)
    }

    /// Whether the program starts, and identifies itself as our design.
    fn answers(&self) -> bool {
        let Ok(mut port) = self.open() else { return false };
        control::attach(&mut *port).is_ok()
    }

    fn passes_self_test(&self) -> bool {
        let device = Processor::new(self.clone());
        for curve in Curve::ALL {
            for (operator, log_len) in SELF_TEST {
                let Some(program) = benchmark::program(operator, curve, log_len) else { continue };
                let outcome = device.submit(program.clone(), &Cancel::default()).wait();
                if !outcome.is_ok_and(|outcome| reference::matches(&program, &outcome.outputs)) {
                    return false;
                }
            }
        }
        true
    }
}

impl Board for Simulator {
    const KIND: DeviceKind = DeviceKind::Rtl;
    const DESCRIPTION: &'static str = "simulated";
    /// The rate with every PE busy. The pool corrects it by the times that it sees.
    const CYCLES_PER_SECOND: f64 = 50e3;
    const STARTS_BLANK: bool = true;

    fn memory_bytes(&self) -> u64 {
        self.memory_bytes
    }

    fn open(&self) -> io::Result<Box<dyn Port>> {
        let (socket, child_socket) = UnixStream::pair()?;
        socket.set_read_timeout(Some(ANSWER_TIMEOUT))?;
        socket.set_write_timeout(Some(ANSWER_TIMEOUT))?;
        let child = Command::new(&self.program)
            .args([self.memory_bytes, self.stall_seed].map(|number| number.to_string()))
            .env_clear()
            .stdin(OwnedFd::from(child_socket))
            // Verilator reports a failed assertion here.
            .stdout(Stdio::from(io::stderr()))
            // Ctrl-C asks the daemon to drain, and must not end the work that it drains.
            .process_group(0)
            .spawn()
            .map_err(|error| io::Error::new(error.kind(), format!("the simulator did not start: {error}")))?;
        Ok(Box::new(Process { child, socket }))
    }
}

/// A running simulator, which is killed when this is dropped.
struct Process {
    child: Child,
    socket: UnixStream,
}

impl Process {
    /// Sends a request and its payload, and fills `answer`.
    ///
    /// `place` is a register's offset or an address, and `value` is a register's value, a length or some cycles.
    fn request(
        &mut self,
        action: Action,
        place: u64,
        value: u64,
        payload: &[u8],
        answer: &mut [u8],
    ) -> io::Result<()> {
        let header = [action as u64, place, value].map(u64::to_ne_bytes);
        self.exchange(header.as_flattened(), payload, answer).map_err(|error| self.explain(&error))
    }

    fn exchange(&mut self, header: &[u8], payload: &[u8], answer: &mut [u8]) -> io::Result<()> {
        self.socket.write_all(header)?;
        self.socket.write_all(payload)?;
        self.socket.read_exact(answer)
    }

    fn request_number(&mut self, action: Action, place: u64, value: u64) -> io::Result<u64> {
        let mut answer = [0; 8];
        self.request(action, place, value, &[], &mut answer)?;
        Ok(u64::from_ne_bytes(answer))
    }

    /// Turns an error of the socket into one that says what became of the simulator.
    fn explain(&mut self, error: &io::Error) -> io::Error {
        if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) {
            return io::Error::other(format!("the simulator was silent for {ANSWER_TIMEOUT:?}"));
        }
        thread::sleep(EXIT_DELAY);
        match self.child.try_wait() {
            Ok(Some(status)) => io::Error::other(format!("the simulator ended ({status})")),
            _ => io::Error::other(format!("the simulator hung up: {error}")),
        }
    }
}

impl Port for Process {
    fn read_register(&mut self, offset: u32) -> io::Result<u32> {
        self.request_number(Action::ReadRegister, offset.into(), 0).map(|value| value as u32)
    }

    fn write_register(&mut self, offset: u32, value: u32) -> io::Result<()> {
        self.request(Action::WriteRegister, offset.into(), value.into(), &[], &mut [])
    }

    fn read_memory(&mut self, address: u64, bytes: &mut [u8]) -> io::Result<()> {
        self.request(Action::ReadMemory, address, bytes.len() as u64, &[], bytes)
    }

    fn write_memory(&mut self, address: u64, bytes: &[u8]) -> io::Result<()> {
        self.request(Action::WriteMemory, address, bytes.len() as u64, bytes, &mut [])
    }

    fn await_interrupt(&mut self) -> io::Result<bool> {
        self.request_number(Action::AwaitInterrupt, 0, CYCLES_PER_WAIT).map(|raised| raised != 0)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
