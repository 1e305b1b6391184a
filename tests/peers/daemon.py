"""A proverd to race: starts it, calls it and watches it."""

from __future__ import annotations

import contextlib
import http.client
import os
import re
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from harness import CACHE, Finished, RaceError, Word, run

LOG = CACHE / "proverd.log"

READY_SECONDS = 60
IDLE_SECONDS = 1800
STOP_SECONDS = 10


def free_ports() -> tuple[int, int]:
    with socket.socket() as first, socket.socket() as second:
        first.bind(("127.0.0.1", 0))
        second.bind(("127.0.0.1", 0))
        return first.getsockname()[1], second.getsockname()[1]


def is_ready(port: int) -> bool:
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=1)) as link:
        try:
            link.request("GET", "/readyz")
            return link.getresponse().status == 200
        except (OSError, http.client.HTTPException):
            return False


@dataclass(frozen=True)
class Daemon:
    program: str
    url: str
    pid: int
    scratch: Path

    def client(self, *words: Word, check: bool = True) -> Finished:
        return run(self.program, "--server", self.url, *words, check=check)

    def time_batch(self, circuit: str, proofs: Path, count: int, invalid: set[int]) -> float:
        """The seconds of a verify-batch, which must reject just the lines in `invalid`."""
        done = self.client("verify-batch", circuit, proofs, check=False)
        got = ["invalid" if x.startswith("invalid") else x for x in done.output.splitlines()]
        want = ["invalid" if i in invalid else "valid" for i in range(count)]
        if got != want or bool(done.code) != bool(invalid):
            raise RaceError(f"proverd gave a wrong verdict or exit status for {proofs.name}")
        return done.seconds

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def wait_until_idle(self) -> int:
        """Let background work on the key end; return the seconds that it took."""
        for waited in range(0, IDLE_SECONDS, 2):
            before = self.cpu_seconds()
            time.sleep(2)
            if self.cpu_seconds() - before < 0.1:
                return waited
        raise RaceError("proverd never became idle")

    def peak_kib(self) -> int:
        peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{self.pid}/status").read_text())
        if not peak:
            raise RaceError("proverd exited during the race")
        return int(peak[1])


@contextlib.contextmanager
def serve(program: str) -> Iterator[Daemon]:
    """A fresh proverd with an empty data directory."""
    grpc_port, http_port = free_ports()
    with tempfile.TemporaryDirectory(dir=CACHE, prefix="proverd-") as scratch:
        data_dir = Path(scratch, "data")
        data_dir.mkdir()
        command = [program, "serve", "--listen", f"127.0.0.1:{grpc_port}"]
        command += ["--http", f"127.0.0.1:{http_port}", "--data-dir", str(data_dir)]
        with LOG.open("w") as sink:
            child = subprocess.Popen(command, stdout=sink, stderr=sink)
        try:
            deadline = time.monotonic() + READY_SECONDS
            while not is_ready(http_port):
                if child.poll() is not None or time.monotonic() > deadline:
                    raise RaceError(f"proverd did not become ready; see {LOG}")
                time.sleep(0.05)
            yield Daemon(program, f"http://127.0.0.1:{grpc_port}", child.pid, Path(scratch))
        finally:
            child.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.wait(STOP_SECONDS)
            child.kill()
            child.wait()


def logged_phases() -> list[str]:
    """The phases of each proof that the last daemon made."""
    return re.findall(r'phases="([^"]*)"', LOG.read_text())


def generating_seconds(proofs: int) -> list[float]:
    """The phase `generate` of each proof of the last daemon."""
    seconds = [float(ms) / 1000 for ms in re.findall(r"\bgenerate=([\d.]+)ms", " ".join(logged_phases()))]
    if len(seconds) != proofs:
        raise RaceError(f"proverd did not log a generate phase for each proof; see {LOG}")
    return seconds
