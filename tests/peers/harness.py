"""What every benchmark needs: running a command under a clock, building the peers, and caching files."""

from __future__ import annotations

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
# Everything that is built or generated goes here, and is safe to delete.
CACHE = HERE.parents[1] / "target/peers"
ARK = CACHE / "target/release/race-ark"
GNARK = CACHE / "race-gnark"

# An argument of a command.
Word = str | int | Path


class RaceError(Exception):
    """Ends a benchmark with a message in place of figures."""


@dataclass(frozen=True)
class Finished:
    """A command that has ended: its exit code, its standard output, its wall time and its most resident memory."""

    code: int
    output: str
    seconds: float
    peak_kib: int


def say(progress: str) -> None:
    """Tells the user what is going on, apart from the results."""
    sys.stderr.write(f"[{progress}]\n")


def run(*words: Word, check: bool = True, env: Mapping[str, str] | None = None, cwd: Path | None = None) -> Finished:
    """Runs a command, with `env` added to the environment. With `check`, its failure is an error."""
    argv = list(map(str, words))
    variables = {**os.environ, **(env or {})}
    # With a file in place of a pipe, this process sleeps throughout and takes no core from the command.
    with tempfile.TemporaryFile("w+") as captured:
        began = time.perf_counter()
        process = subprocess.Popen(argv, cwd=cwd, env=variables, stdout=captured)
        # Popen.wait would discard the resource usage.
        _, wait_status, resources = os.wait4(process.pid, 0)
        elapsed = time.perf_counter() - began
        process.returncode = code = os.waitstatus_to_exitcode(wait_status)
        if code and check:
            raise RaceError(f"`{shlex.join(argv)}` failed with code {code}")
        captured.seek(0)
        return Finished(code, captured.read(), elapsed, resources.ru_maxrss)


def build_crate(name: str) -> None:
    """Builds the crate in a folder beside this file, for this machine's CPU."""
    options: list[Word] = ["--quiet", "--locked", "--release", "--target-dir", CACHE / "target"]
    run("cargo", "build", *options, cwd=HERE / name, env={"RUSTFLAGS": "-C target-cpu=native"})


def build_gnark() -> None:
    run("go", "build", "-o", GNARK, "-buildvcs=false", cwd=HERE / "go")


def build_ark_and_gnark() -> None:
    say("compiling race-ark and race-gnark")
    build_crate("ark")
    build_gnark()


@contextmanager
def drafting(folder: Path) -> Iterator[Path]:
    """Yields an empty draft of a cached folder. It takes the folder's name only if the block ends well."""
    say(f"making {folder.name}")
    unfinished = folder.with_name(f"{folder.name}.part")
    if unfinished.exists():
        shutil.rmtree(unfinished)
    unfinished.mkdir(parents=True)
    yield unfinished
    unfinished.rename(folder)


def cached_file(path: Path, *command: Word) -> Path:
    """Returns the path of a file. If it is missing, a command makes it, given where to write as its last word."""
    if not path.exists():
        say(f"making {path.parent.name}/{path.name}")
        unfinished = path.with_name(f"{path.name}.part")
        unfinished.unlink(missing_ok=True)
        run(*command, unfinished)
        unfinished.rename(path)
    return path


def write_lines(path: Path, entries: Iterable[object]) -> Path:
    """Writes each entry as a line of JSON."""
    with path.open("w") as file:
        file.writelines(f"{json.dumps(entry)}\n" for entry in entries)
    return path
