#!/usr/bin/env python3
"""Holds `proverd plan` to a load test of a real daemon on this machine. docs/planning.md gives the method."""

from __future__ import annotations

import argparse
import json
import math
import os
import random
import resource
import shutil
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from daemon import Daemon, serve
from harness import CACHE, HERE, RaceError, run, say

TOLERANCE = 0.2
LOAD = 0.5  # of the predicted capacity
LONE_PROOFS = 5  # before, between and after the loads, since a shared machine has slow spells
SATURATING_CALLERS = 4  # twice what the daemon admits, so that one always waits
MOST_CALLERS = 64
MOST_PROOFS = 5000


@dataclass(frozen=True)
class Circuit:
    name: str
    key: Path
    witness: Path


@dataclass(frozen=True)
class Row:
    name: str
    predicted: float
    measured: float

    @property
    def ratio(self) -> float:
        return self.predicted / self.measured


def squarings(program: str, log_n: int) -> Circuit:
    """A Groth16 circuit that fills 2^log_n rows with full-width values, made on first use."""
    sys.path.append(str(HERE.parents[1]))
    from tests.blackbox import circuits

    files = circuits.Circuit(CACHE / "workloads" / f"squarings-{log_n}")
    if not files.key.exists():
        say(f"making {files.folder.name}")
        files.folder.mkdir(parents=True, exist_ok=True)
        circuits.write_squarings(files, 2**log_n - 2)
        run(program, "setup", files.r1cs, files.key)
    return Circuit(f"2^{log_n}", files.key, files.witness)


def plan(daemon: Daemon, circuit: Circuit, rate: float, *flags: str, host: str = "") -> Any:
    path = daemon.scratch / "plan.toml"
    key = json.dumps(str(circuit.key.resolve()), ensure_ascii=False)
    path.write_text(f'{host}\n[[circuit]]\nname = "load"\nkey = {key}\nper_second = {rate}\n')
    return json.loads(run(daemon.program, "plan", path, "--json", *flags).output)


def stated_host(report: Any) -> str:
    """The speeds that one plan measured, for the next."""
    lines = ["[host]", f"cores = {report['host_cores']}"]
    for curve, speeds in report["host_speeds"].items():
        lines += (f"speeds.{curve}.{name} = {figure['value']}" for name, figure in speeds.items())
    return "\n".join(lines)


def prove(daemon: Daemon, circuit: Circuit) -> float:
    """Returns the time at which the proof had come."""
    daemon.client("prove", "load", circuit.witness, os.devnull, os.devnull)
    return time.perf_counter()


def lone_latencies(daemon: Daemon, circuit: Circuit) -> list[float]:
    def timed() -> float:
        start = time.perf_counter()
        return prove(daemon, circuit) - start

    return [timed() for _ in range(LONE_PROOFS)]


def saturated_rate(daemon: Daemon, circuit: Circuit, count: int) -> float:
    start = time.perf_counter()
    with ThreadPoolExecutor(SATURATING_CALLERS) as callers:
        return count / (max(callers.map(lambda _: prove(daemon, circuit), range(count))) - start)


def open_loop(daemon: Daemon, circuit: Circuit, rate: float, count: int, seed: int) -> list[float]:
    """Latencies, from when each call was due. The gaps are an exponential's quantiles in random order, so
    that a short run has the right rate and spread."""
    gaps = [-math.log((index + 0.5) / count) / rate for index in range(count)]
    random.Random(seed).shuffle(gaps)
    due = time.perf_counter()
    calls = []
    with ThreadPoolExecutor(MOST_CALLERS) as callers:
        for gap in gaps:
            due += gap
            time.sleep(max(0, due - time.perf_counter()))
            calls.append((due, callers.submit(prove, daemon, circuit)))
    return [call.result() - start for start, call in calls]


def machine_seconds() -> float:
    """The processor time of all processes so far."""
    user, nice, system = map(int, Path("/proc/stat").read_text().split()[1:4])
    return (user + nice + system) / os.sysconf("SC_CLK_TCK")


def callers_seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def compare(args: argparse.Namespace, circuit: Circuit) -> list[Row]:
    """The prediction is complete before the first proof is asked for."""
    with serve(args.proverd) as daemon:
        daemon.client("circuit", "add", "load", circuit.key)
        first = plan(daemon, circuit, 1, "--measure-seconds", str(args.measure_seconds))
        capacity = first["capacity_per_second"]["value"]
        rate = LOAD * capacity
        predicted = plan(daemon, circuit, rate, host=stated_host(first))

        def count(per_second: float, share_of_time: float) -> int:
            return min(MOST_PROOFS, max(8, round(per_second * share_of_time * args.seconds)))

        say(f"loading the daemon with {circuit.name}")
        prove(daemon, circuit)
        before = machine_seconds(), daemon.cpu_seconds(), callers_seconds()
        lone = lone_latencies(daemon, circuit)
        saturating = count(capacity, 0.2)
        throughput = saturated_rate(daemon, circuit, saturating)
        lone += lone_latencies(daemon, circuit)
        latencies = open_loop(daemon, circuit, rate, count(rate, 0.8), args.seed)
        lone += lone_latencies(daemon, circuit)
        after = machine_seconds(), daemon.cpu_seconds(), callers_seconds()
        drift = plan(daemon, circuit, 1)["capacity_per_second"]["value"] / capacity - 1

    machine, own, callers = (end - start for start, end in zip(before, after, strict=True))
    cores = predicted["host_cores"]
    latency = predicted["latency_seconds"]
    deciles = statistics.quantiles(latencies, n=10, method="inclusive")
    busy_seconds = predicted["devices"][0]["utilisation"]["value"] * cores / rate
    lightest = predicted["latency_against_load"][0]["latency_seconds"]
    rows = [
        Row("capacity, proofs/s", capacity, throughput),
        Row("processor time of a proof, ms", 1e3 * busy_seconds, 1e3 * own / (len(lone) + saturating + len(latencies))),
        Row("latency alone, ms", 1e3 * lightest["p50"]["value"], 1e3 * statistics.median(lone)),
        Row("mean latency at half load, ms", 1e3 * latency["mean"]["value"], 1e3 * statistics.mean(latencies)),
        Row("p50 at half load, ms", 1e3 * latency["p50"]["value"], 1e3 * deciles[4]),
        Row("p90 at half load, ms", 1e3 * latency["p90"]["value"], 1e3 * deciles[8]),
    ]
    print(f"{predicted['circuits'][0]['description']}, {cores} cores; {len(latencies)} proofs at {rate:.2f} a second")
    print(f"{'':32}{'predicted':>10}{'measured':>10}{'ratio':>7}")
    for row in rows:
        print(f"{row.name:32}{row.predicted:10.2f}{row.measured:10.2f}{row.ratio:7.2f}")
    others = max(0, machine - own - callers)
    print(f"of the processor time, the callers took {callers / machine:.0%} and other processes {others / machine:.0%}")
    print(f"measured again afterwards, the machine's speed differs by {drift:+.0%}\n", flush=True)
    return rows


def parse_args() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--proverd", metavar="PATH", required=True)
    sizes = range(8, 21)
    parser.add_argument("--log-n", type=int, nargs="+", choices=sizes, default=[13, 15], metavar="N", help="2^N rows")
    parser.add_argument("--circuit", type=Path, nargs=2, metavar=("ZKEY", "WTNS"), help="this circuit instead")
    parser.add_argument("--seconds", type=float, default=85, help="of load on each circuit")
    parser.add_argument("--measure-seconds", type=int, default=60, help="for which the planner times the machine")
    parser.add_argument("--seed", type=int, default=1, help="picks the order of the arrivals")
    args = parser.parse_args()
    if not 1 <= args.seconds <= 3600:
        parser.error("--seconds must be from 1 to 3600")
    if not shutil.which(args.proverd):
        parser.error(f"{args.proverd} is not a program")
    return args


def main() -> int:
    args = parse_args()
    try:
        CACHE.mkdir(parents=True, exist_ok=True)
        if args.circuit:
            circuits = [Circuit(args.circuit[0].name, *args.circuit)]
        else:
            circuits = [squarings(args.proverd, log_n) for log_n in args.log_n]
        worst = max(abs(row.ratio - 1) for circuit in circuits for row in compare(args, circuit))
    except (RaceError, OSError) as error:
        say(str(error))
        return 2
    print(f"the worst prediction is off by {worst:.0%}")
    return int(worst > TOLERANCE)


if __name__ == "__main__":
    sys.exit(main())
