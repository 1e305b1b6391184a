"""The Groth16 races, against arkworks and gnark."""

from __future__ import annotations

import argparse
import json
import statistics
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from daemon import logged_phases, serve
from harness import ARK, CACHE, GNARK, HERE, RaceError, Result, Word, drafting, report, run, say

WORKSPACE = ["--manifest-path", str(HERE.parents[1] / "Cargo.toml"), "--workspace"]
LOAD_BENCH = ["cargo", "bench", "-q", *WORKSPACE, "--bench", "load"]

VERIFY_LOG_N = 5  # a verifier's work does not depend on the size of the circuit


def workload(curve: str, shape: str, log_n: int, seed: int) -> Path:
    """The directory of a circuit, its keys and a witness, made on first use."""
    recipe = zlib.crc32((HERE / "ark/src/shapes.rs").read_bytes())  # a new shape, a new workload
    directory = CACHE / "workloads" / f"{curve}-{shape}-{log_n}-{seed}-{recipe:08x}"
    if not directory.exists():
        with drafting(directory) as draft:
            sizes = run(ARK, "make", curve, shape, log_n, seed, draft).output
            (draft / "sizes.json").write_text(sizes)
    return directory


def ark(*words: Word) -> Result:
    """Time arkworks. For every runner, the first run is a warm-up and is dropped."""
    say("timing arkworks")
    done = run(ARK, *words)
    return Result("arkworks", json.loads(done.output)["seconds"][1:], done.peak_kib)


def gnark_prove(circuit: Path, runs: int) -> Result:
    if not (circuit / "gnark.keys").exists():
        say("making gnark's keys")
        run(GNARK, "setup", circuit)
    say("timing gnark")
    done = run(GNARK, "prove", circuit, 1 + runs)
    report = json.loads(done.output)
    sizes = json.loads((circuit / "sizes.json").read_text())
    if any(report[size] != sizes[size] for size in ("constraints", "wires")):
        raise RaceError("gnark proved a circuit of another size")
    note = f"leaves out {statistics.median(report['solver_seconds'][1:]):.3f} s of solver"
    return Result("gnark", report["seconds"][1:], done.peak_kib, note)


def gnark_verify(circuit: Path, proofs: Path, runs: int) -> Result:
    say("timing gnark")
    done = run(GNARK, "verify", circuit, proofs, 1 + runs)
    return Result("gnark", json.loads(done.output)["seconds"][1:], done.peak_kib)


def proverd_prove(program: str, circuit: Path, runs: int, witness: str = "witness.wtns", *flags: Word) -> Result:
    say("timing proverd")
    expected = json.loads((circuit / "public.json").read_text())
    seconds: list[float] = []
    seen: set[str] = set()
    with serve(program) as daemon:
        add = daemon.client("circuit", "add", "race", circuit / "circuit.zkey", *flags)
        for i in range(1 + runs):
            proof = daemon.scratch / f"proof{i}.json"
            public = daemon.scratch / f"public{i}.json"
            done = daemon.client("prove", "race", circuit / witness, proof, public)
            seconds.append(done.seconds)
            if i == 0:
                settled = daemon.wait_until_idle()
            if run(ARK, "check", circuit / "verification_key.json", public, proof, check=False).code:
                raise RaceError("proverd made an invalid proof")
            if json.loads(public.read_text()) != expected:
                raise RaceError("proverd proved another statement")
            points = json.loads(proof.read_text())
            blinded = {str(points["pi_a"]), str(points["pi_b"])}
            if seen & blinded:
                raise RaceError("two of proverd's proofs share a point: its blinding is not fresh")
            seen |= blinded
        note = f"circuit add {add.seconds:.3f} s, warm-up {seconds[0]:.3f} s, then {settled} s busy"
        return Result("proverd", seconds[1:], daemon.peak_kib(), note)


def proverd_verify(program: str, circuit: Path, proofs: Path, runs: int) -> Result:
    say("timing proverd")
    entries = [json.loads(line) for line in proofs.read_text().splitlines()]
    with serve(program) as daemon:
        daemon.client("circuit", "add", "race", circuit / "verification_key.json")
        seconds = [daemon.time_batch("race", proofs, len(entries), set()) for _ in range(1 + runs)]

        # Swapped C points spoil two proofs, yet cancel out in a batch without random weights.
        first, last = entries[0]["proof"], entries[-1]["proof"]
        first["pi_c"], last["pi_c"] = last["pi_c"], first["pi_c"]
        spoiled = daemon.scratch / "spoiled.jsonl"
        spoiled.write_text("".join(json.dumps(entry) + "\n" for entry in entries))
        with_invalid = daemon.time_batch("race", spoiled, len(entries), {0, len(entries) - 1})

        note = f"warm-up {seconds[0]:.3f} s, with two invalid proofs {with_invalid:.3f} s"
        return Result("proverd", seconds[1:], daemon.peak_kib(), note)


def race_prove(args: argparse.Namespace) -> int:
    circuit = workload(args.curve, args.shape, args.log_n, args.seed)
    sizes = json.loads((circuit / "sizes.json").read_text())
    peers = [ark("prove", circuit, 1 + args.runs), gnark_prove(circuit, args.runs)]
    product = proverd_prove(args.proverd, circuit, args.runs) if args.proverd else None
    title = f"prove {args.curve} {args.shape} 2^{args.log_n}, {sizes['constraints']} constraints"
    return report(title, peers, product, args.min_ratio)


def print_workload(args: argparse.Namespace) -> int:
    print(workload(args.curve, args.shape, args.log_n, args.seed))
    return 0


def sweep(args: argparse.Namespace) -> int:
    """proverd alone, at each size: its time, its memory, and the phases of its last proof."""
    for log_n in args.sizes:
        result = proverd_prove(args.proverd, workload(args.curve, args.shape, log_n, args.seed), args.runs)
        phases = logged_phases()[-1]
        print(
            f"2^{log_n}: {result.median:.3f} s, {result.peak_kib / 1024:.0f} MiB; {phases}; {result.note}", flush=True
        )
    return 0


def many_proofs(args: argparse.Namespace) -> tuple[Path, Path]:
    """A small circuit's folder, and a file of proofs for it that all differ."""
    circuit = workload(args.curve, "dense", VERIFY_LOG_N, args.seed)
    proofs = circuit / f"proofs-{args.count}.jsonl"
    if not proofs.exists():
        say(f"making {args.count} proofs")
        run(ARK, "proofs", circuit, args.count, proofs.with_suffix(".part"))
        proofs.with_suffix(".part").rename(proofs)
    return circuit, proofs


def race_verify(args: argparse.Namespace) -> int:
    circuit, proofs = many_proofs(args)
    peers = [ark("verify", circuit, proofs, 1 + args.runs), gnark_verify(circuit, proofs, args.runs)]
    product = proverd_verify(args.proverd, circuit, proofs, args.runs) if args.proverd else None
    return report(f"verify {args.curve}, {args.count} proofs", peers, product, args.min_ratio)


def print_lone_calls(times: dict[str, list[float]]) -> None:
    for name, (p50, p99, longest) in times.items():
        print(f"{name}: p50 {p50:.2f} ms, p99 {p99:.2f} ms, longest {longest:.2f} ms")


def load(args: argparse.Namespace) -> int:
    """Single calls from many callers, against gnark's rate on the same cores with no RPC."""
    circuit, proofs = many_proofs(args)
    key = circuit / "verification_key.json"
    run(*LOAD_BENCH, "--no-run")
    peer_rate = args.count / gnark_verify(circuit, proofs, args.runs).median
    with serve(args.proverd) as daemon:
        daemon.client("circuit", "add", "race", key)
        output = run(*LOAD_BENCH, "--", "all", daemon.url.rpartition(":")[2], "race", key, proofs).output
    lone, *rows = map(json.loads, output.splitlines())
    print(f"load {args.curve}: gnark verifies {peer_rate:.0f} a second")
    print_lone_calls(lone)
    print("callers  hostile  proofs/s  ratio  p50 ms  p99 ms")
    for row in rows:
        row["ratio"] = row["rate"] / peer_rate
        print("{callers:7}{hostile:9}{rate:10.0f}{ratio:7.2f}{p50:8.1f}{p99:8.1f}".format(**row))
    return int(next(row["ratio"] for row in rows if row["callers"] == 256) < args.min_ratio)


def busy(args: argparse.Namespace) -> int:
    """Lone calls while the daemon makes one large proof after another."""
    small, proofs = many_proofs(args)
    large = workload(args.curve, args.shape, args.log_n, args.seed)
    key = small / "verification_key.json"
    run(*LOAD_BENCH, "--no-run")
    with serve(args.proverd) as daemon, ThreadPoolExecutor(1) as caller:
        daemon.client("circuit", "add", "race", key)
        daemon.client("circuit", "add", "large", large / "circuit.zkey")
        calls = caller.submit(run, *LOAD_BENCH, "--", "lone", daemon.url.rpartition(":")[2], "race", key, proofs)
        files = large / "witness.wtns", daemon.scratch / "proof.json", daemon.scratch / "public.json"
        while not calls.done():
            print(f"a proof: {daemon.client('prove', 'large', *files).seconds:.2f} s", flush=True)
    print_lone_calls(json.loads(calls.result().output))
    return 0


def scale(args: argparse.Namespace) -> int:
    """One verify-batch of a file that repeats the proofs, at several lengths."""
    circuit, proofs = many_proofs(args)
    lines = proofs.read_text().splitlines(keepends=True)
    for length in args.lengths:
        with serve(args.proverd) as daemon:
            daemon.client("circuit", "add", "race", circuit / "verification_key.json")
            with (daemon.scratch / "long.jsonl").open("w") as file:
                file.writelines(lines[i % len(lines)] for i in range(length))
            done = daemon.client("verify-batch", "race", file.name)
            if done.output != "valid\n" * length:
                raise RaceError("proverd gave a wrong verdict")
            memory = f"client {done.peak_kib / 1024:.0f} MiB, daemon {daemon.peak_kib() / 1024:.0f} MiB"
            print(f"{length} proofs: {done.seconds:.2f} s, {length / done.seconds:.0f} a second; {memory}", flush=True)
    return 0
