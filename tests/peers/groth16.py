"""The commands of race.py for Groth16. Each takes the parsed arguments and returns the exit code."""

from __future__ import annotations

import itertools
import json
import statistics
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import timing
from daemon import Daemon, serve
from groth16_workloads import Circuit, Proofs, proofs_to_verify, synthetic
from harness import GNARK, HERE, run, say
from results import Result, print_table, report, time_peer
from timing import NAME

# The crowd of `load` whose speed --min-ratio applies to.
JUDGED_CALLERS = 256


def chosen_circuit(args: Namespace) -> Circuit:
    return synthetic(args.curve, args.shape, args.log_n, args.seed)


def title(args: Namespace, circuit: Circuit) -> str:
    return f"{args.curve} {args.shape} 2^{args.log_n} ({circuit.description['constraints']:,} constraints)"


def peers_proving(circuit: Circuit, runs: int) -> list[Result]:
    circuit.make_peers_keys()
    return [
        time_peer("arkworks", runs, *circuit.ark("prove", circuit.folder)),
        time_peer("gnark", runs, GNARK, "prove", "-folder", circuit.folder, "-runs"),
    ]


def gnark_verifying(proofs: Proofs, runs: int) -> Result:
    return time_peer("gnark", runs, GNARK, "verify", "-folder", proofs.circuit.folder, "-proofs", proofs.path, "-runs")


def workload(args: Namespace) -> int:
    circuit = chosen_circuit(args)
    circuit.make_peers_keys()
    if args.proverd:
        circuit.statement(args.proverd)
    print(circuit.folder)
    return 0


def prove(args: Namespace) -> int:
    circuit = chosen_circuit(args)
    # All keys are made first, so that the runners are timed close together.
    statement = circuit.statement(args.proverd) if args.proverd else None
    peers = peers_proving(circuit, args.runs)
    ours = []
    if statement and args.cold:
        ours.append(timing.time_proving_cold(args.proverd, statement, args.runs))
    elif statement:
        result, _phases = timing.time_proving(args.proverd, statement, args.runs)
        ours.append(result)
    return report(f"Proving {title(args, circuit)}", peers, ours, args.min_ratio)


def sweep(args: Namespace) -> int:
    for log_n in args.sizes:
        statement = synthetic(args.curve, args.shape, log_n, args.seed).statement(args.proverd)
        result, phases = timing.time_proving(args.proverd, statement, args.runs)
        medians = {name: statistics.median(proof.get(name, 0) for proof in phases) for name in phases[-1]}
        print(f"2^{log_n} takes {result.median:.3f} s and {result.peak_kib // 1024} MiB; {result.note}")
        print("  median ms:", ", ".join(f"{name} {1000 * seconds:.1f}" for name, seconds in medians.items()))
    return 0


def threads(args: Namespace) -> int:
    circuit = chosen_circuit(args)
    statement = circuit.statement(args.proverd)
    settings = {"the machine's count": [], f"--threads {args.threads}": ["--threads", args.threads]}
    spent: dict[str, list[float]] = {label: [] for label in settings}
    with ExitStack() as stack:
        runners = []
        for label, flags in settings.items():
            say(f"warming up a daemon with {label}")
            daemon = stack.enter_context(serve(args.proverd, *flags))
            daemon.client("circuit", "add", NAME, *statement.key_words())
            prove_once = stack.enter_context(timing.checked_prover(statement, daemon.command("prove", NAME)))
            prove_once()
            daemon.settle()
            runners.append((label, daemon, prove_once))
        # They take turns, so that a drift in the machine's speed falls on both alike.
        for label, daemon, prove_once in runners * args.runs:
            before = daemon.cpu_seconds()
            prove_once()
            spent[label].append(daemon.cpu_seconds() - before)
        peaks = {label: daemon.peak_kib() for label, daemon, _ in runners}

    usual, chosen = (Result(label, spent[label], peaks[label]) for label in settings)
    report(f"The daemon's processor time for a proof of {title(args, circuit)}", [usual, chosen], [], 0)
    print(f"processor time with {chosen.name} over that with {usual.name}: {chosen.median / usual.median:.3f}")
    return 0


def verify(args: Namespace) -> int:
    proofs = proofs_to_verify(args.curve, args.count, args.seed)
    arkworks = time_peer("arkworks", args.runs, *proofs.circuit.ark("verify", proofs.circuit.folder, proofs.path))
    gnark = gnark_verifying(proofs, args.runs)
    ours = []
    if args.proverd:
        spoil = timing.swap_points("pi_c")
        ours.append(timing.time_verifying(args.proverd, [proofs.verifying_key], proofs.path, spoil, args.runs))
    return report(f"Verifying {args.count:,} proofs on {args.curve}", [arkworks, gnark], ours, args.min_ratio)


def scale(args: Namespace) -> int:
    proofs = proofs_to_verify(args.curve, args.count, args.seed)
    lines = proofs.path.read_text().splitlines(keepends=True)
    rows: list[tuple[object, ...]] = [("proofs", "seconds", "proofs/s", "client's peak MiB", "daemon's peak MiB")]
    for length in args.lengths:
        # Each length has a new daemon, and so its own peak of memory.
        with serve(args.proverd) as daemon:
            daemon.client("circuit", "add", NAME, proofs.verifying_key)
            repeated = daemon.scratch / "repeated.jsonl"
            with repeated.open("w") as file:
                file.writelines(itertools.islice(itertools.cycle(lines), length))
            batch = timing.verify_batch(daemon, repeated, ["valid"] * length)
            rate = round(length / batch.seconds)
            rows.append((length, f"{batch.seconds:.2f}", rate, batch.peak_kib // 1024, daemon.peak_kib() // 1024))
    print_table(rows)
    return 0


def cargo_bench_load(*arguments: str) -> str:
    """Runs server/benches/load.rs, the client that sends proofs one at a time, and returns its output."""
    return run("cargo", "bench", "-q", "--workspace", "--bench", "load", *arguments, cwd=HERE.parents[1]).output


def send_single_proofs(daemon: Daemon, proofs: Proofs, which: str) -> str:
    port = daemon.address.rpartition(":")[2]
    return cargo_bench_load("--", which, port, NAME, str(proofs.verifying_key), str(proofs.path))


def print_lone_calls(milliseconds: dict[str, list[float]]) -> None:
    rows = [(call, *(f"{time:.2f}" for time in times)) for call, times in milliseconds.items()]
    print_table([("a lone caller", "p50 ms", "p99 ms", "longest ms"), *rows])


def load(args: Namespace) -> int:
    proofs = proofs_to_verify(args.curve, args.count, args.seed)
    cargo_bench_load("--no-run")
    gnark_rate = args.count / gnark_verifying(proofs, args.runs).median
    with serve(args.proverd) as daemon:
        daemon.client("circuit", "add", NAME, proofs.verifying_key)
        lone, *crowds = map(json.loads, send_single_proofs(daemon, proofs, "all").splitlines())

    print(f"On {args.curve}, with no RPC, gnark verifies {gnark_rate:.0f} proofs a second")
    print_lone_calls(lone)
    rows: list[tuple[object, ...]] = [("callers", "with false proofs", "proofs/s", "over gnark", "p50 ms", "p99 ms")]
    for crowd in crowds:
        speed = f"{crowd['rate'] / gnark_rate:.2f}"
        latencies = (f"{crowd[percentile]:.1f}" for percentile in ("p50", "p99"))
        rows.append((crowd["callers"], crowd["hostile"], round(crowd["rate"]), speed, *latencies))
    print_table(rows)
    [judged] = (crowd for crowd in crowds if crowd["callers"] == JUDGED_CALLERS and not crowd["hostile"])
    return int(judged["rate"] / gnark_rate < args.min_ratio)


def busy(args: Namespace) -> int:
    proofs = proofs_to_verify(args.curve, args.count, args.seed)
    statement = chosen_circuit(args).statement(args.proverd)
    cargo_bench_load("--no-run")
    with serve(args.proverd) as daemon, ThreadPoolExecutor(1) as background:
        daemon.client("circuit", "add", NAME, proofs.verifying_key)
        daemon.client("circuit", "add", "large", *statement.key_words())
        with timing.checked_prover(statement, daemon.command("prove", "large")) as prove_once:
            lone_calls = background.submit(send_single_proofs, daemon, proofs, "lone")
            seconds = [prove_once().seconds]
            while not lone_calls.done():
                seconds.append(prove_once().seconds)
    print(f"Beside {len(seconds)} proofs of 2^{args.log_n}, which took a median of {statistics.median(seconds):.2f} s")
    print_lone_calls(json.loads(lone_calls.result()))
    return 0
