"""The race from an input.json to the proof, against circom's C++ generator and then arkworks or gnark."""

from __future__ import annotations

import argparse
import statistics
from dataclasses import replace
from pathlib import Path

import groth16
import timing
from groth16_workloads import Circuit
from harness import CACHE, RaceError, Word, run, say
from real_workloads import workload
from results import Result, report

SCRATCH_WITNESS = CACHE / "witness.wtns"


def time_generator(name: str, command: list[Word], circuit: Path, runs: int) -> Result:
    """Of a whole command, which is given the input and the output and must make the C++ generator's bytes."""
    say(f"timing {name}")
    done = [run(*command, circuit / "input.json", SCRATCH_WITNESS) for _ in range(1 + runs)]
    if SCRATCH_WITNESS.read_bytes() != (circuit / "witness.wtns").read_bytes():
        raise RaceError(f"{name} made another witness")
    SCRATCH_WITNESS.unlink()
    return Result(name, [each.seconds for each in done[1:]], done[-1].peak_kib, f"warm-up {done[0].seconds:.3f} s")


def race(args: argparse.Namespace) -> int:
    folder = workload(args.circuit, args.seed)
    circuit = Circuit(folder, "bn254")
    wasm = folder / "circuit_js/circuit.wasm"
    statement = replace(circuit.statement(args.proverd), witness=folder / "input.json", wasm=wasm)
    circuit.make_peers_keys()

    native = time_generator("C++", [folder / "circuit_cpp/circuit"], folder, args.runs)
    command = time_generator("proverd witness", [args.proverd, "witness", wasm], folder, args.runs)
    provers = groth16.peers_proving(circuit, args.runs)
    peers = [replace(peer, seconds=[native.median + proving for proving in peer.seconds]) for peer in provers]
    whole, phases = timing.time_proving(args.proverd, statement, args.runs)
    generating = statistics.median(proof["generate"] for proof in phases)

    print(f"the witness: C++ {native.median:.3f} s")
    for label, seconds in (("in the daemon", generating), (f"as a command ({command.note})", command.median)):
        print(f"  proverd {label}: {seconds:.3f} s, ratio {native.median / seconds:.2f}")
    constraints = circuit.description["constraints"]
    return report(f"{args.circuit} from its inputs, {constraints} constraints", peers, [whole], args.min_ratio)
