"""Circuits for the Groth16 benchmarks. Each file is made when it is first needed, and then kept."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from harness import ARK, CACHE, HERE, Word, cached_file, drafting, run
from timing import Statement

# Verifying costs the same for a circuit of any size, so the proofs for it come from the smallest.
SMALLEST_LOG_N = 5
LARGEST_LOG_N = 22


@dataclass(frozen=True)
class Circuit:
    """A folder with a circuit.r1cs and a witness.wtns, to which keys are added."""

    folder: Path
    curve: str

    def ark(self, command: str, *arguments: Word) -> list[Word]:
        """A command line of race-ark on this circuit's curve."""
        return [ARK, command, self.curve, *arguments]

    @cached_property
    def description(self) -> Any:
        """The number of its "constraints", and the values of its "public" signals."""
        return json.loads(run(*self.ark("describe", self.folder)).output)

    def make_peers_keys(self) -> Path:
        """Makes the keys that arkworks and gnark share. Returns the verifying key, which proverd can read too."""
        cached_file(self.folder / "peers.key", *self.ark("setup", self.folder))
        return self.folder / "peers_verification_key.json"

    def statement(self, program: str) -> Statement:
        """What proverd is to prove, under a key from its own setup."""
        zkey = cached_file(self.folder / "circuit.zkey", program, "setup", self.folder / "circuit.r1cs")
        return Statement(zkey, self.folder / "witness.wtns", self.description["public"], self.ark("check", zkey))


@dataclass(frozen=True)
class Proofs:
    """A file of valid proofs, no two with the same public signals."""

    circuit: Circuit
    verifying_key: Path
    path: Path


def synthetic(curve: str, shape: str, log_n: int, seed: int) -> Circuit:
    """A circuit from ark/src/synthetic.rs. That file's hash is in the folder's name, so an edit starts a new one."""
    version = hashlib.sha256((HERE / "ark/src/synthetic.rs").read_bytes()).hexdigest()[:8]
    circuit = Circuit(CACHE / f"workloads/{curve}-{shape}-{log_n}-{seed}-{version}", curve)
    if not circuit.folder.exists():
        with drafting(circuit.folder) as draft:
            run(*circuit.ark("generate", shape, log_n, seed, draft))
    return circuit


def proofs_to_verify(curve: str, count: int, seed: int) -> Proofs:
    circuit = synthetic(curve, "dense", SMALLEST_LOG_N, seed)
    verifying_key = circuit.make_peers_keys()
    prover = circuit.ark("proofs", circuit.folder, SMALLEST_LOG_N, count)
    return Proofs(circuit, verifying_key, cached_file(circuit.folder / f"{count}-proofs.jsonl", *prover))
