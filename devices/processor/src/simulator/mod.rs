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
use crate::{Board, Port, Processor, control};

/// The cycles in one wait for the interrupt.
const SLICE: u64 = 2048;
const SILENCE: Duration = Duration::from_secs(20);

enum Action {
    ReadRegister = 1,
    WriteRegister,
    ReadMemory,
    WriteMemory,
    AwaitInterrupt,
}

#[derive(Clone, Debug)]
pub struct Simulator {
    pub program: PathBuf,
    /// Only the pages in use take the host's memory.
    pub memory_bytes: u64,
    /// Makes the memory stall at random, unless it is 0.
    pub stall_seed: u64,
}

impl Simulator {
    pub fn new(program: &Path) -> Self {
        Self { program: program.into(), memory_bytes: 8 << 30, stall_seed: 0 }
    }

    /// Builds and tests its program, unless the folder has one that answers.
    pub fn build(folder: &Path) -> Result<Self, BuildError> {
        let simulator = Self::new(&Recipe::SIMULATOR.path(folder));
        if simulator.program.exists()
            && simulator.open().and_then(|mut port| control::attach(&mut *port)).is_err()
        {
            fs::remove_file(&simulator.program)?;
        }
        let is_new = !simulator.program.exists();
        Recipe::SIMULATOR.build(folder)?;
        if is_new && !simulator.computes_rightly() {
            fs::remove_file(&simulator.program)?;
            return Err(BuildError::Miscompiled);
        }
        Ok(simulator)
    }

    fn computes_rightly(&self) -> bool {
        let device = Processor::new(self.clone());
        let sizes = [(Operator::Ntt, 10), (Operator::MsmG1, 5), (Operator::MsmG2, 3), (Operator::Pairing, 0)];
        let programs = Curve::ALL
            .into_iter()
            .flat_map(|curve| sizes.map(|(operator, log_len)| benchmark::program(operator, curve, log_len)));
        programs.flatten().all(|program| {
            let outcome = device.submit(program.clone(), &Cancel::default()).wait();
            outcome.is_ok_and(|outcome| reference::matches(&program, &outcome.outputs))
        })
    }
}

impl Board for Simulator {
    const KIND: DeviceKind = DeviceKind::Rtl;
    const DESCRIPTION: &'static str = "simulated";
    /// With every PE busy. The pool corrects it by the times that it sees.
    const CYCLES_PER_SECOND: f64 = 50e3;
    const STARTS_BLANK: bool = true;

    fn memory_bytes(&self) -> u64 {
        self.memory_bytes
    }

    fn open(&self) -> io::Result<Box<dyn Port>> {
        let (socket, theirs) = UnixStream::pair()?;
        socket.set_read_timeout(Some(SILENCE))?;
        socket.set_write_timeout(Some(SILENCE))?;
        let child = Command::new(&self.program)
            .args([self.memory_bytes, self.stall_seed].map(|number| number.to_string()))
            .env_clear()
            .stdin(OwnedFd::from(theirs))
            // Verilator reports a failed assertion here.
            .stdout(Stdio::from(io::stderr()))
            // Ctrl-C asks the daemon to drain, and must not end the work that it drains.
            .process_group(0)
            .spawn()
            .map_err(|error| io::Error::new(error.kind(), format!("the simulator did not start: {error}")))?;
        Ok(Box::new(Process { child, socket }))
    }
}

struct Process {
    child: Child,
    socket: UnixStream,
}

impl Process {
    fn ask(
        &mut self,
        action: Action,
        place: u64,
        value: u64,
        sent: &[u8],
        answer: &mut [u8],
    ) -> io::Result<()> {
        let request = [action as u64, place, value].map(u64::to_ne_bytes);
        let sent = self.socket.write_all(request.as_flattened()).and_then(|()| self.socket.write_all(sent));
        sent.and_then(|()| self.socket.read_exact(answer)).map_err(|error| self.explain(&error))
    }

    fn ask_number(&mut self, action: Action, place: u64, value: u64) -> io::Result<u64> {
        let mut answer = [0; 8];
        self.ask(action, place, value, &[], &mut answer).map(|()| u64::from_ne_bytes(answer))
    }

    fn explain(&mut self, error: &io::Error) -> io::Error {
        if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) {
            return io::Error::other(format!("the simulator was silent for {SILENCE:?}"));
        }
        // Its socket closes a moment before its status is known.
        thread::sleep(Duration::from_millis(50));
        match self.child.try_wait() {
            Ok(Some(status)) => io::Error::other(format!("the simulator ended ({status})")),
            _ => io::Error::other(format!("the simulator hung up: {error}")),
        }
    }
}

impl Port for Process {
    fn read_register(&mut self, offset: u32) -> io::Result<u32> {
        self.ask_number(Action::ReadRegister, offset.into(), 0).map(|value| value as u32)
    }

    fn write_register(&mut self, offset: u32, value: u32) -> io::Result<()> {
        self.ask(Action::WriteRegister, offset.into(), value.into(), &[], &mut [])
    }

    fn read_memory(&mut self, address: u64, bytes: &mut [u8]) -> io::Result<()> {
        self.ask(Action::ReadMemory, address, bytes.len() as u64, &[], bytes)
    }

    fn write_memory(&mut self, address: u64, bytes: &[u8]) -> io::Result<()> {
        self.ask(Action::WriteMemory, address, bytes.len() as u64, bytes, &mut [])
    }

    fn await_interrupt(&mut self) -> io::Result<bool> {
        self.ask_number(Action::AwaitInterrupt, 0, SLICE).map(|raised| raised != 0)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
