"""The PLONK and witness races, against snarkjs and gnark."""

from __future__ import annotations

import argparse
import json
import statistics
import tempfile
from pathlib import Path
from typing import Any

from daemon import generating_seconds, serve
from harness import CACHE, GNARK, RaceError, Result, Word, report_each, run, say
from plonk_workloads import SNARKJS, SNARKJS_RUNNER, many_proofs, repeated_proofs, workload, write_lines

DIALECTS = ("snarkjs", "gnark")
PROOF_POINTS = ("A", "B", "C", "Z", "T1", "T2", "T3", "Wxi", "Wxiw")
GNARK_POINT_BYTES = {"bn254": 32, "bls12-381": 48}
GNARK_OPENING = 7  # it follows three wires, the permutation and three parts of the quotient

Entry = dict[str, Any]


def snarkjs_prove(circuit: Path, runs: int) -> Result:
    """Time snarkjs. For every runner, the first run is a warm-up and is dropped."""
    say("timing snarkjs")
    done = run("node", SNARKJS_RUNNER, "prove", circuit, 1 + runs)
    return Result("snarkjs", json.loads(done.output)["seconds"][1:], done.peak_kib, f"{runs} runs")


def snarkjs_witness(circuit: Path, runs: int) -> Result:
    say("timing snarkjs")
    done = run("node", SNARKJS_RUNNER, "witness", circuit, 1 + runs)
    with tempfile.TemporaryDirectory(dir=CACHE, prefix="snarkjs-") as scratch:
        files = circuit / "circuit.wasm", circuit / "input.json", Path(scratch, "witness.wtns")
        whole = [run(SNARKJS, "wtns", "calculate", *files).seconds for _ in range(1 + runs)]
    note = f"the whole command takes {statistics.median(whole[1:]):.3f} s"
    return Result("snarkjs", json.loads(done.output)["seconds"][1:], done.peak_kib, note)


def gnark_prove(circuit: Path, runs: int) -> Result:
    say("timing gnark")
    done = run(GNARK, "plonk-prove", circuit, 1 + runs)
    times = json.loads(done.output)
    note = f"leaves out {statistics.median(times['solver_seconds'][1:]):.3f} s of solver"
    return Result("gnark", times["seconds"][1:], done.peak_kib, note)


def gnark_verify(circuit: Path, proofs: Path, runs: int) -> Result:
    say("timing gnark")
    done = run(GNARK, "plonk-verify", circuit, proofs, 1 + runs)
    times = json.loads(done.output)
    note = f"without parsing {statistics.median(times['parsed_seconds'][1:]):.3f} s"
    return Result("gnark", times["seconds"][1:], done.peak_kib, note)


def check_proofs(circuit: Path, entries: list[Entry], scratch: Path) -> None:
    """Fail unless all are fresh proofs of the workload's statement, in snarkjs's judgement."""
    if run("node", SNARKJS_RUNNER, "check", circuit, write_lines(scratch / "made.jsonl", entries), check=False).code:
        raise RaceError("proverd made an invalid proof")
    expected = json.loads((circuit / "public.json").read_text())
    if any(entry["public"] != expected for entry in entries):
        raise RaceError("proverd proved another statement")
    points = [str(entry["proof"][name]) for entry in entries for name in PROOF_POINTS]
    if len(set(points)) < len(points):
        raise RaceError("two of proverd's proofs share a point: its blinding is not fresh")


def proverd_prove(program: str, circuit: Path, runs: int, source: str, *add_flags: Word) -> Result:
    """Time the client's command on `source`: the workload's witness, or its input."""
    say("timing proverd")
    seconds: list[float] = []
    entries: list[Entry] = []
    with serve(program) as daemon:
        add = daemon.client("circuit", "add", "race", circuit / "circuit.zkey", *add_flags)
        for i in range(1 + runs):
            proof = daemon.scratch / f"proof{i}.json"
            public = daemon.scratch / f"public{i}.json"
            seconds.append(daemon.client("prove", "race", circuit / source, proof, public).seconds)
            if i == 0:
                settled = daemon.wait_until_idle()
            entries.append({"proof": json.loads(proof.read_text()), "public": json.loads(public.read_text())})
        check_proofs(circuit, entries, daemon.scratch)
        note = f"circuit add {add.seconds:.3f} s, warm-up {seconds[0]:.3f} s, then {settled} s busy"
        return Result("proverd", seconds[1:], daemon.peak_kib(), note)


def proverd_witness(program: str, circuit: Path, runs: int) -> Result:
    """In the daemon, which has the module compiled, so the time comes from its log."""
    whole = proverd_prove(program, circuit, runs, "input.json", "--wasm", circuit / "circuit.wasm")
    seconds = generating_seconds(1 + runs)
    if not statistics.median(seconds[1:]):
        raise RaceError("the witness is too small for proverd's log to time; raise --log-n")
    note = f"warm-up {seconds[0]:.3f} s; the memory includes the proof, with which it takes {whole.median:.3f} s"
    return Result("proverd", seconds[1:], whole.peak_kib, note)


def swap_openings(first: Entry, last: Entry, dialect: str, curve: str) -> None:
    """Spoil two proofs so that they still parse, and only the pairing can tell."""
    a, b = first["proof"], last["proof"]
    if dialect == "snarkjs":
        a["Wxi"], b["Wxi"] = b["Wxi"], a["Wxi"]
    else:
        digits = 2 * GNARK_POINT_BYTES[curve]
        start, end = GNARK_OPENING * digits, (GNARK_OPENING + 1) * digits
        first["proof"], last["proof"] = a[:start] + b[start:end] + a[end:], b[:start] + a[start:end] + b[end:]


def proverd_verify(program: str, circuit: Path, dialect: str, proofs: Path, curve: str, runs: int) -> Result:
    say(f"timing proverd on {dialect}'s proofs")
    keys: dict[str, list[Word]] = {
        "snarkjs": [circuit / "verification_key.json"],
        "gnark": [circuit / "vk.bin", "--format", "gnark", "--system", "plonk", "--curve", curve],
    }
    entries = [json.loads(line) for line in proofs.read_text().splitlines()]
    with serve(program) as daemon:
        daemon.client("circuit", "add", "race", *keys[dialect])
        seconds = [daemon.time_batch("race", proofs, len(entries), set()) for _ in range(1 + runs)]

        swap_openings(entries[0], entries[-1], dialect, curve)
        spoiled = write_lines(daemon.scratch / "spoiled.jsonl", entries)
        with_invalid = daemon.time_batch("race", spoiled, len(entries), {0, len(entries) - 1})

        note = f"warm-up {seconds[0]:.3f} s, with two invalid proofs {with_invalid:.3f} s"
        return Result(f"proverd on {dialect}'s", seconds[1:], daemon.peak_kib(), note)


def title(args: argparse.Namespace, circuit: Path) -> str:
    rows = json.loads((circuit / "sizes.json").read_text())["rows"]
    return f"{args.command} {args.curve} 2^{args.log_n}, {rows} rows"


def race_prove(args: argparse.Namespace) -> int:
    circuit = workload(args.curve, args.log_n, args.seed)
    peers = [snarkjs_prove(circuit, min(args.runs, args.snarkjs_runs)), gnark_prove(circuit, args.runs)]
    products = [proverd_prove(args.proverd, circuit, args.runs, "witness.wtns")] if args.proverd else []
    return report_each(title(args, circuit), peers, products, args.min_ratio)


def race_witness(args: argparse.Namespace) -> int:
    circuit = workload(args.curve, args.log_n, args.seed)
    peers = [snarkjs_witness(circuit, args.runs)]
    products = [proverd_witness(args.proverd, circuit, args.runs)] if args.proverd else []
    return report_each(title(args, circuit), peers, products, args.min_ratio)


def race_verify(args: argparse.Namespace) -> int:
    circuit = workload(args.curve, args.log_n, args.seed)
    files = {
        dialect: repeated_proofs(circuit, dialect, args.different or args.count, args.count) for dialect in DIALECTS
    }
    peers = [gnark_verify(circuit, files["gnark"], args.runs)]
    products = [
        proverd_verify(args.proverd, circuit, dialect, proofs, args.curve, args.runs)
        for dialect, proofs in files.items()
        if args.proverd
    ]
    return report_each(
        f"{title(args, circuit)}, {args.count} proofs, {args.different or args.count} different",
        peers,
        products,
        args.min_ratio,
    )


def print_workload(args: argparse.Namespace) -> int:
    circuit = workload(args.curve, args.log_n, args.seed)
    if args.count:
        for dialect in DIALECTS:
            many_proofs(circuit, dialect, args.count)
    print(circuit)
    return 0
