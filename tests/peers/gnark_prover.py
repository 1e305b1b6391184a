"""A recursive verifier from gnark's standard library, proved by gnark and through the Go module for gnark."""

from __future__ import annotations

import os
import statistics
import subprocess
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from daemon import Daemon, peak_kib_of, restarted, serve
from harness import CACHE, HERE, RaceError, drafting, run, say
from results import Result, report

PROGRAM = CACHE / "race-gnark-prover"


class Runner:
    """A Go process that has its circuit, and proves when it is asked to."""

    def __init__(self, process: subprocess.Popen[str]) -> None:
        self.process = process
        seconds, constraints = self._line().split()
        self.ready_seconds = float(seconds)
        self.constraints = int(constraints)

    def _line(self) -> str:
        assert self.process.stdout
        if line := self.process.stdout.readline():
            return str(line)
        raise RaceError("a prover exited during the race")

    def prove(self) -> float:
        print(file=self.process.stdin, flush=True)
        return float(self._line())

    def peak_kib(self) -> int:
        return peak_kib_of(self.process.pid)


@contextmanager
def start(name: str, workload: Path, daemon: Daemon) -> Iterator[Runner]:
    say(f"starting {name}")
    variables = {**os.environ, "PROVERD_SERVER": daemon.url}
    pipe = subprocess.PIPE
    with subprocess.Popen([PROGRAM, name, workload], env=variables, stdin=pipe, stdout=pipe, text=True) as process:
        yield Runner(process)


def cached_workload(inner_proofs: int) -> Path:
    folder = CACHE / f"gnark-recursion-{inner_proofs}"
    if not folder.exists():
        with drafting(folder) as draft:
            run(PROGRAM, "create", draft, inner_proofs)
    return folder


def race_proofs(args: Namespace, workload: Path, daemon: Daemon) -> int:
    with start("proverd", workload, daemon) as ours, start("gnark", workload, daemon) as theirs:
        print(f"registering: {ours.ready_seconds:.1f} s")
        # The runners take turns, so that a drift in the machine's speed falls on both alike.
        rounds = [(theirs.prove(), ours.prove()) for _ in range(1 + args.runs)]
        their_seconds, our_seconds = zip(*rounds[1:], strict=True)
        parts = f"the Go process {ours.peak_kib() // 1024} and the daemon {daemon.peak_kib() // 1024}"
        peer = Result("gnark", their_seconds, theirs.peak_kib())
        result = Result("proverd", our_seconds, ours.peak_kib() + daemon.peak_kib(), parts)
        return report(f"a recursive verifier of {ours.constraints:,} constraints", [peer], [result], args.min_ratio)


def time_commitment(workload: Path, daemon: Daemon) -> None:
    first, *rounds = run(PROGRAM, "commitment", workload, env={"PROVERD_SERVER": daemon.url}).output.splitlines()
    values, solver = first.split()
    in_go, on_daemon = (statistics.median(map(float, times)) for times in zip(*map(str.split, rounds), strict=True))
    print(f"the solver alone: {float(solver):.2f} s")
    print(f"the commitment to {int(values):,} values: {in_go:.2f} s in Go, {on_daemon:.2f} s on the daemon")


def time_restart(workload: Path, daemon: Daemon) -> None:
    with start("proverd-file", workload, daemon) as ours:
        print(f"after restarting both: NewProverFromFile {ours.ready_seconds:.1f} s, first proof {ours.prove():.1f} s")
        print(f"peak MiB then: the Go process {ours.peak_kib() // 1024} and the daemon {daemon.peak_kib() // 1024}")


def race(args: Namespace) -> int:
    run("go", "build", "-o", PROGRAM, "-buildvcs=false", cwd=HERE / "gnark-prover")
    workload = cached_workload(args.inner_proofs)
    with serve(args.proverd) as daemon:
        status = race_proofs(args, workload, daemon)
        time_commitment(workload, daemon)
        with restarted(daemon) as fresh:
            time_restart(workload, fresh)
    return status
