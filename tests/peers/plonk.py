"""The commands of race.py for PLONK and for witnesses, against snarkjs and gnark."""

from __future__ import annotations

import json
import statistics
import tempfile
from argparse import Namespace
from dataclasses import replace
from functools import partial
from pathlib import Path

import timing
from harness import CACHE, GNARK, RaceError, Word, run
from plonk_workloads import SNARKJS, SNARKJS_RUNNER, many_proofs, repeated_proofs, workload
from results import Result, report, time_peer
from timing import Entry, Statement

DIALECTS = ("snarkjs", "gnark")
GNARK_POINT_BYTES = {"bn254": 32, "bls12-381": 48}
GNARK_OPENING = 7  # it follows three wires, the permutation and three parts of the quotient


def statement(circuit: Path) -> Statement:
    """What proverd is to prove. snarkjs checks its proofs."""
    public = json.loads((circuit / "public.json").read_text())
    verifier: list[Word] = ["node", SNARKJS_RUNNER, "check", circuit]
    return Statement(circuit / "circuit.zkey", circuit / "witness.wtns", public, verifier)


def snarkjs_witness(circuit: Path, runs: int) -> Result:
    in_memory = time_peer("snarkjs", runs, "node", SNARKJS_RUNNER, "witness", circuit)
    with tempfile.TemporaryDirectory(dir=CACHE, prefix="snarkjs-") as scratch:
        files = circuit / "circuit.wasm", circuit / "input.json", Path(scratch, "witness.wtns")
        whole = [run(SNARKJS, "wtns", "calculate", *files).seconds for _ in range(1 + runs)]
    return replace(in_memory, note=f"the whole command takes {statistics.median(whole[1:]):.3f} s")


def proverd_witness(program: str, circuit: Path, runs: int) -> Result:
    """In the daemon, which has the module compiled, so the time comes from its log."""
    from_input = replace(statement(circuit), witness=circuit / "input.json", wasm=circuit / "circuit.wasm")
    whole, phases = timing.time_proving(program, from_input, runs)
    seconds = [proof["generate"] for proof in phases]
    if not statistics.median(seconds):
        raise RaceError("the witness is too small for proverd's log to time; raise --log-n")
    note = f"the memory includes the proof, with which it takes {whole.median:.3f} s"
    return replace(whole, seconds=seconds, note=note)


def swap_gnark_openings(curve: str, first: Entry, last: Entry) -> None:
    """Spoils two proofs so that they still parse, and only the pairing can tell."""
    digits = 2 * GNARK_POINT_BYTES[curve]
    start = GNARK_OPENING * digits
    end = start + digits
    a, b = first["proof"], last["proof"]
    first["proof"] = a[:start] + b[start:end] + a[end:]
    last["proof"] = b[:start] + a[start:end] + b[end:]


def proverd_verify(args: Namespace, circuit: Path, dialect: str, proofs: Path) -> Result:
    key: list[Word]
    if dialect == "snarkjs":
        key = [circuit / "verification_key.json"]
        spoil = timing.swap_points("Wxi")
    else:
        key = [circuit / "vk.bin", "--format", "gnark", "--system", "plonk", "--curve", args.curve]
        spoil = partial(swap_gnark_openings, args.curve)
    result = timing.time_verifying(args.proverd, key, proofs, spoil, args.runs)
    return replace(result, name=f"proverd on {dialect}'s")


def title(args: Namespace, circuit: Path) -> str:
    rows = json.loads((circuit / "sizes.json").read_text())["rows"]
    return f"{args.command} {args.curve} 2^{args.log_n}, {rows} rows"


def race_prove(args: Namespace) -> int:
    circuit = workload(args.curve, args.log_n, args.seed)
    snarkjs = time_peer("snarkjs", min(args.runs, args.snarkjs_runs), "node", SNARKJS_RUNNER, "prove", circuit)
    gnark = time_peer("gnark", args.runs, GNARK, "plonk-prove", "-folder", circuit, "-runs")
    ours = []
    if args.proverd:
        result, _phases = timing.time_proving(args.proverd, statement(circuit), args.runs)
        ours.append(result)
    return report(title(args, circuit), [snarkjs, gnark], ours, args.min_ratio)


def race_witness(args: Namespace) -> int:
    circuit = workload(args.curve, args.log_n, args.seed)
    peers = [snarkjs_witness(circuit, args.runs)]
    ours = [proverd_witness(args.proverd, circuit, args.runs)] if args.proverd else []
    return report(title(args, circuit), peers, ours, args.min_ratio)


def race_verify(args: Namespace) -> int:
    different = args.different or args.count
    if args.count % different:
        raise RaceError("--different must divide --count")
    circuit = workload(args.curve, args.log_n, args.seed)
    files = {dialect: repeated_proofs(circuit, dialect, different, args.count) for dialect in DIALECTS}
    gnark = time_peer("gnark", args.runs, GNARK, "plonk-verify", "-folder", circuit, "-proofs", files["gnark"], "-runs")
    ours = [proverd_verify(args, circuit, dialect, proofs) for dialect, proofs in files.items() if args.proverd]
    return report(f"{title(args, circuit)}, {args.count} proofs, {different} different", [gnark], ours, args.min_ratio)


def print_workload(args: Namespace) -> int:
    circuit = workload(args.curve, args.log_n, args.seed)
    if args.count:
        for dialect in DIALECTS:
            many_proofs(circuit, dialect, args.count)
    print(circuit)
    return 0
