"""The race against the c-kzg crate, with every process on one core."""

from __future__ import annotations

import argparse
import json
import os
import random
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from daemon import Daemon, peak_kib_of, serve
from harness import CACHE, HERE, Finished, RaceError, build_crate, run, write_lines
from results import Result, report

CKZG = CACHE / "target/release/race-ckzg"
ORDER = 0x73EDA753299D7D483339D80809A1D80553BDA402FFFE5BFEFFFFFFFF00000001
SCALARS_IN_A_BLOB = 4096
BLOBS_TO_VERIFY = 64
# The most that one transaction carries.
BLOBS_TO_COMMIT = 6
SETUP = "mainnet"


@dataclass(frozen=True)
class Blob:
    path: Path
    commitment: str
    proof: str


class Peer:
    """c-kzg, which keeps its setup and blobs in memory between runs."""

    def __init__(self, process: subprocess.Popen[str]) -> None:
        self.process = process

    def line(self) -> str:
        assert self.process.stdout
        if line := self.process.stdout.readline():
            return str(line)
        raise RaceError("the c-kzg peer exited during the race")

    def seconds(self, work: str) -> float:
        print(work, file=self.process.stdin, flush=True)
        return float(self.line())

    def peak_kib(self) -> int:
        return peak_kib_of(self.process.pid)


def trusted_setup() -> Path:
    """Ethereum's, as the crate ships it."""
    metadata = run("cargo", "metadata", "--locked", "--format-version", 1, "--manifest-path", HERE / "ckzg/Cargo.toml")
    [crate] = [package for package in json.loads(metadata.output)["packages"] if package["name"] == "c-kzg"]
    return Path(crate["manifest_path"]).parent / "src/trusted_setup.txt"


def write_blobs(folder: Path, seed: int) -> list[Path]:
    rng = random.Random(seed)
    paths = [folder / f"{index}.blob" for index in range(BLOBS_TO_VERIFY)]
    for path in paths:
        path.write_bytes(b"".join(rng.randrange(ORDER).to_bytes(32, "big") for _ in range(SCALARS_IN_A_BLOB)))
    return paths


def write_batch(path: Path, blobs: Sequence[Blob], as_hex: bool) -> Path:
    with path.open("w") as file:
        for blob in blobs:
            data = {"blob": f"0x{blob.path.read_bytes().hex()}"} if as_hex else {"blob_file": str(blob.path)}
            print(json.dumps({"commitment": blob.commitment, "proof": blob.proof} | data), file=file)
    return path


def time_commit(daemon: Daemon, blobs: Sequence[Blob]) -> float:
    done = daemon.client("kzg", "commit", "--setup", SETUP, *(blob.path for blob in blobs))
    if done.output.split()[::2] != [blob.commitment for blob in blobs]:
        raise RaceError("proverd's commitments are not c-kzg's")
    return done.seconds


def time_verify(daemon: Daemon, batch: Path, verdicts: list[str]) -> float:
    done = daemon.client("kzg", "verify-batch", "--setup", SETUP, batch, check=False)
    if done.output.split() != verdicts:
        raise RaceError(f"proverd gave a wrong verdict for {batch.name}")
    return done.seconds


def compare(daemon: Daemon, blobs: Sequence[Blob]) -> None:
    """Every commitment and proof must be c-kzg's, and another blob's proof must fail."""
    for blob in blobs:
        opened = json.loads(daemon.client("kzg", "prove", "--setup", SETUP, blob.path, "--json").output)
        if (opened["commitment"], opened["proof"]) != (blob.commitment, blob.proof):
            raise RaceError(f"proverd's commitment or proof for {blob.path.name} is not c-kzg's")
    mixed = [Blob(blobs[0].path, blobs[0].commitment, blobs[1].proof), *blobs[1:]]
    batch = write_batch(daemon.scratch / "mixed.jsonl", mixed, as_hex=False)
    time_verify(daemon, batch, ["invalid"] + ["valid"] * len(blobs[1:]))


@dataclass(frozen=True)
class Track:
    """A daemon and c-kzg, each with the setup, and the blobs that both are given."""

    args: argparse.Namespace
    daemon: Daemon
    peer: Peer
    blobs: list[Blob]

    def heat(self, title: str, work: str, products: dict[str, Callable[[], float]]) -> int:
        # The runners take turns, so that a drift in the machine's speed falls on all alike.
        runners: list[Callable[[], float]] = [partial(self.peer.seconds, work), *products.values()]
        rounds = [[runner() for runner in runners] for _ in range(1 + self.args.runs)]
        theirs, *ours = map(list, zip(*rounds[1:], strict=True))
        results = [Result(name, times, self.daemon.peak_kib()) for name, times in zip(products, ours, strict=True)]
        return report(title, [Result("c-kzg", theirs, self.peer.peak_kib())], results, self.args.min_ratio)


@contextmanager
def open_track(args: argparse.Namespace) -> Iterator[Track]:
    build_crate("ckzg")
    setup = trusted_setup()
    # Children inherit it, so the daemon and its client share the core that c-kzg has to itself.
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with serve(args.proverd) as daemon:
        daemon.client("circuit", "add", SETUP, setup)
        paths = write_blobs(daemon.scratch, args.seed)
        with subprocess.Popen([CKZG, setup, *paths], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as child:
            peer = Peer(child)
            yield Track(args, daemon, peer, [Blob(path, *peer.line().split()) for path in paths])


def race(args: argparse.Namespace) -> int:
    with open_track(args) as track:
        daemon, blobs = track.daemon, track.blobs
        status = 0
        for title, count in (("committing to a blob", 1), (f"committing to {BLOBS_TO_COMMIT}", BLOBS_TO_COMMIT)):
            status |= track.heat(title, f"commit {count}", {"proverd": partial(time_commit, daemon, blobs[:count])})
        verifiers: dict[str, Callable[[], float]] = {}
        for form in ("files", "hex"):
            batch = write_batch(daemon.scratch / f"{form}.jsonl", blobs, as_hex=form == "hex")
            verifiers[f"proverd, {form}"] = partial(time_verify, daemon, batch, ["valid"] * len(blobs))
        status |= track.heat(f"verifying {len(blobs)} blobs", "verify", verifiers)
        # Last, since a false proof sets this address apart for a minute.
        compare(daemon, blobs)
    return status


def prove_cells(daemon: Daemon, blob: Blob) -> Finished:
    return daemon.client("kzg", "prove", "--setup", SETUP, blob.path, "--cells", "--json")


def write_cell_batches(track: Track) -> dict[Path, int]:
    """Writes the cells as a line for each blob and as a line for each cell. Returns each file's number of lines."""
    whole: list[object] = []
    single: list[object] = []
    print("cells", file=track.peer.process.stdin, flush=True)
    for blob in track.blobs:
        made = json.loads(prove_cells(track.daemon, blob).output)
        if [made["commitment"], *made["cells"], *made["proofs"]] != [blob.commitment, *track.peer.line().split()]:
            raise RaceError(f"proverd's cells or proofs for {blob.path.name} are not c-kzg's")
        whole.append({"commitment": blob.commitment, "blob": blob.path.read_bytes().hex(), "proofs": made["proofs"]})
        for index, (cell, proof) in enumerate(zip(made["cells"], made["proofs"], strict=True)):
            single.append({"commitment": blob.commitment, "index": index, "cell": cell, "proof": proof})
    folder = track.daemon.scratch
    return {write_lines(folder / name, lines): len(lines) for name, lines in [("blobs", whole), ("cells", single)]}


def race_cells(args: argparse.Namespace) -> int:
    with open_track(args) as track:
        verifiers: dict[str, Callable[[], float]] = {}
        for batch, lines in write_cell_batches(track).items():
            verifiers[f"proverd, lines of {batch.name}"] = partial(time_verify, track.daemon, batch, ["valid"] * lines)
        prover: dict[str, Callable[[], float]] = {"proverd": lambda: prove_cells(track.daemon, track.blobs[0]).seconds}
        status = track.heat("a blob's commitment, cells and proofs", "prove-cells", prover)
        return status | track.heat(f"verifying the cells of {len(track.blobs)} blobs", "verify-cells", verifiers)
