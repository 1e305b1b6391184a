"""The race from an input.json to the proof, against circom's C++ generator and then arkworks or gnark."""

from __future__ import annotations

import argparse
import json
import statistics
from dataclasses import replace
from pathlib import Path

import groth16
from daemon import generating_seconds
from harness import CACHE, RaceError, Result, Word, report, run, say
from real_workloads import workload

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
    circuit = workload(args.circuit, args.seed)
    wasm = circuit / "circuit_js/circuit.wasm"
    native = time_generator("C++", [circuit / "circuit_cpp/circuit"], circuit, args.runs)
    command = time_generator("proverd witness", [args.proverd, "witness", wasm], circuit, args.runs)
    provers = groth16.ark("prove", circuit, 1 + args.runs), groth16.gnark_prove(circuit, args.runs)
    peers = [replace(peer, seconds=[native.median + proving for proving in peer.seconds]) for peer in provers]
    whole = groth16.proverd_prove(args.proverd, circuit, args.runs, "input.json", "--wasm", wasm)
    generating = statistics.median(generating_seconds(1 + args.runs)[1:])

    print(f"the witness: C++ {native.median:.3f} s")
    for label, seconds in (("in the daemon", generating), (f"as a command ({command.note})", command.median)):
        print(f"  proverd {label}: {seconds:.3f} s, ratio {native.median / seconds:.2f}")
    constraints = json.loads((circuit / "sizes.json").read_text())["constraints"]
    return report(f"{args.circuit} from its inputs, {constraints} constraints", peers, whole, args.min_ratio)
