"""Builds the peers, runs and measures commands, and prints the results."""

from __future__ import annotations

import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
CACHE = HERE.parents[1] / "target/peers"
ARK = CACHE / "target/release/race-ark"
GNARK = CACHE / "race-gnark"

Word = str | int | Path


class RaceError(Exception):
    """The race could not be run, or a runner gave a wrong answer."""


@dataclass(frozen=True)
class Finished:
    code: int
    output: str
    seconds: float
    peak_kib: int


@dataclass(frozen=True)
class Result:
    name: str
    seconds: list[float]
    peak_kib: int
    note: str = ""

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)


def say(message: str) -> None:
    print(f"race: {message}", file=sys.stderr, flush=True)


def run(*words: Word, check: bool = True, env: dict[str, str] | None = None, cwd: Path | None = None) -> Finished:
    """Run a command to its end, and measure it."""
    command = [str(word) for word in words]
    environment = os.environ | (env or {})
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment, cwd=cwd) as child:
        assert child.stdout
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    seconds = time.perf_counter() - start
    if check and child.returncode != 0:
        raise RaceError(f"exit status {child.returncode} from: {' '.join(command)}")
    return Finished(child.returncode, output, seconds, usage.ru_maxrss)


@contextmanager
def drafting(directory: Path) -> Iterator[Path]:
    """An empty folder that becomes the directory once it is whole, so that no workload is left half made."""
    say(f"making {directory.name}")
    draft = directory.with_suffix(".part")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    yield draft
    draft.rename(directory)


def build_crate(folder: str) -> None:
    cargo = {"CARGO_TARGET_DIR": str(CACHE / "target"), "RUSTFLAGS": "-C target-cpu=native"}
    run("cargo", "build", "-q", "--release", "--locked", "--manifest-path", HERE / folder / "Cargo.toml", env=cargo)


def build_peers() -> None:
    say("building the peers")
    build_crate("ark")
    run("go", "-C", HERE / "go", "build", "-buildvcs=false", "-o", GNARK, ".")


def print_table(title: str, peers: list[Result], products: list[Result]) -> Result:
    """Print a row for each runner; return the fastest peer, against which the last column is."""
    best = min(peers, key=lambda peer: peer.median)
    rows = peers + products
    width = max(9, *(len(row.name) + 1 for row in rows))
    print(f"{title}, {len(os.sched_getaffinity(0))} cores, {len(best.seconds)} runs")
    print(f"{'':{width}}{'median s':>9}{'min s':>9}{'max s':>9}{'peak MiB':>10}{'ratio':>7}")
    for row in rows:
        times = f"{row.median:9.3f}{min(row.seconds):9.3f}{max(row.seconds):9.3f}"
        rest = f"{row.peak_kib / 1024:10.0f}{best.median / row.median:7.2f}  {row.note}"
        print(f"{row.name:{width}}{times}{rest}".rstrip())
    if not products:
        print(f"fastest peer: {best.name}, {best.median:.3f} s")
    return best


def report(title: str, peers: list[Result], product: Result | None, min_ratio: float) -> int:
    """Print the table and the ratio to the fastest peer; return the exit status."""
    best = print_table(title, peers, [product] if product else [])
    if not product:
        return 0
    ratio = best.median / product.median
    print(f"ratio {ratio:.3f} (proverd's speed over that of the fastest peer, {best.name})")
    return int(ratio < min_ratio)


def report_each(title: str, peers: list[Result], products: list[Result], min_ratio: float) -> int:
    """Print the table and every ratio of proverd to a peer; return the exit status, which the lowest decides."""
    print_table(title, peers, products)
    status = 0
    for product in products:
        for peer in peers:
            ratio = peer.median / product.median
            print(f"ratio {ratio:.3f} (the speed of {product.name} over that of {peer.name})")
            status |= ratio < min_ratio
    return status
