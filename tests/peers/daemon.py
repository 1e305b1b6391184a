"""A throwaway `proverd serve` on loopback, and what its log and the kernel tell about it."""

from __future__ import annotations

import json
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from harness import CACHE, Finished, RaceError, Word, run

START_TIMEOUT_SECONDS = 60
# A daemon is idle once it has used under IDLE_SHARE of a core for IDLE_WINDOW_SECONDS.
IDLE_SHARE = 0.05
IDLE_WINDOW_SECONDS = 0.5
IDLE_TIMEOUT_SECONDS = 600


def peak_kib_of(pid: int) -> int:
    """The most memory that a running process has had resident."""
    for line in Path("/proc", str(pid), "status").read_text().splitlines():
        if line.startswith("VmHWM:"):
            return int(line.split()[1])
    raise RaceError(f"process {pid} has died")


class Daemon:
    """A running daemon, from `serve`. Its `scratch` folder has its data and its log, and room for a caller's files."""

    def __init__(self, program: str, process: subprocess.Popen[bytes], scratch: Path) -> None:
        self.program = program
        self.process = process
        self.scratch = scratch
        self.address = self._wait_for_address()
        self.url = f"http://{self.address}"

    def _wait_for_address(self) -> str:
        give_up_at = time.monotonic() + START_TIMEOUT_SECONDS
        while self.process.poll() is None and time.monotonic() < give_up_at:
            for event in self._events("serving"):
                return str(event["grpc"])
            time.sleep(0.02)
        raise RaceError("the daemon did not start")

    def _events(self, message: str) -> list[dict[str, Any]]:
        """The log's events with this message. A line that is still being written is left out."""
        *lines, _unfinished = (self.scratch / "log").read_text().split("\n")
        events = (json.loads(line) for line in lines if line.startswith("{"))
        return [event for event in events if event.get("message") == message]

    def command(self, *words: Word) -> list[Word]:
        """A command line of proverd's client that calls this daemon."""
        return [self.program, "--server", self.url, *words]

    def client(self, *words: Word, check: bool = True) -> Finished:
        return run(*self.command(*words), check=check)

    def phases(self) -> list[dict[str, float]]:
        """For each proof so far, the seconds that each of its phases took."""
        proofs = []
        for event in self._events("proof ended"):
            pairs = (phase.removesuffix("ms").split("=") for phase in event["phases"].split())
            proofs.append({name: float(milliseconds) / 1000 for name, milliseconds in pairs})
        return proofs

    def peak_kib(self) -> int:
        return peak_kib_of(self.process.pid)

    def cpu_seconds(self) -> float:
        """The processor time of all its threads so far."""
        # This is the id that clock_getcpuclockid(3), which Python lacks, returns on Linux.
        return time.clock_gettime(~self.process.pid << 3 | 2)

    def settle(self) -> None:
        """Waits for any work in the background to end, since it would slow the runs that follow."""
        give_up_at = time.monotonic() + IDLE_TIMEOUT_SECONDS
        while time.monotonic() < give_up_at:
            allowed = self.cpu_seconds() + IDLE_SHARE * IDLE_WINDOW_SECONDS
            time.sleep(IDLE_WINDOW_SECONDS)
            if self.cpu_seconds() < allowed:
                return
        raise RaceError("the daemon stays busy with no call to answer")


@contextmanager
def serve(program: str, *flags: Word) -> Iterator[Daemon]:
    """Runs a daemon with these extra flags, on ports that the kernel picks. If the block fails, the error quotes
    the end of the daemon's log."""
    with (
        tempfile.TemporaryDirectory(prefix="daemon-", dir=CACHE) as folder,
        _serve_in(Path(folder), program, *flags) as daemon,
    ):
        yield daemon


@contextmanager
def restarted(daemon: Daemon) -> Iterator[Daemon]:
    """Stops a daemon that has no extra flags, and runs another on its data."""
    daemon.process.terminate()
    daemon.process.wait()
    with _serve_in(daemon.scratch, daemon.program) as fresh:
        yield fresh


@contextmanager
def _serve_in(scratch: Path, program: str, *flags: Word) -> Iterator[Daemon]:
    ports = ["--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"]
    logging = ["--log", "info", "--log-format", "json"]
    argv = [program, "serve", *ports, *logging, f"--data-dir={scratch / 'data'}", *map(str, flags)]
    with (scratch / "log").open("wb") as log, subprocess.Popen(argv, stderr=log) as process:
        try:
            yield Daemon(program, process, scratch)
        except RaceError as error:
            last_lines = (scratch / "log").read_text().splitlines()[-5:]
            raise RaceError("\n".join([f"{error}; the daemon's log ends:", *last_lines])) from error
        finally:
            # Its data is about to be deleted, so it has nothing to shut down in good order.
            process.kill()
