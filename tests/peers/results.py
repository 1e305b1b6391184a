"""The figures of a benchmark: how a peer's are collected, and how all are printed."""

from __future__ import annotations

import json
import os
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from harness import Word, run, say

# Beside "seconds", a peer may report these times.
OTHER_TIMES = {"solver_seconds": "its solver, which is left out,", "parsed_seconds": "verifying without parsing"}


@dataclass(frozen=True)
class Result:
    """A row of the table. `seconds` has the counted runs, and so lacks the warm-up."""

    name: str
    seconds: Sequence[float]
    peak_kib: int
    note: str = ""

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)


def time_peer(name: str, runs: int, *command: Word) -> Result:
    """Runs a peer's command, which takes a number of repetitions as its last word and times them itself."""
    say(f"timing {name}")
    peer = run(*command, 1 + runs)
    counted = {field: seconds[1:] for field, seconds in json.loads(peer.output).items()}
    seconds = counted.pop("seconds")
    notes = (f"{OTHER_TIMES[field]} takes {statistics.median(times):.3f} s" for field, times in counted.items())
    return Result(name, seconds, peer.peak_kib, "; ".join(notes))


def print_table(rows: Sequence[Sequence[object]]) -> None:
    """Prints rows in aligned columns, of which the first row has the headings."""
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for line in cells:
        print("  ".join(map(str.ljust, line, widths)).rstrip())


def report(title: str, peers: Sequence[Result], ours: Sequence[Result], min_ratio: float) -> int:
    """Prints the results, and proverd's speed over each peer. Returns 1 if any is below `min_ratio`, or else 0."""
    print(f"{title}, on {len(os.sched_getaffinity(0))} cores")
    rows: list[Sequence[object]] = [("runner", "runs", "median s", "range s", "peak MiB", "")]
    for each in (*peers, *ours):
        spread = f"{min(each.seconds):.3f}-{max(each.seconds):.3f}"
        rows.append((each.name, len(each.seconds), f"{each.median:.3f}", spread, each.peak_kib // 1024, each.note))
    print_table(rows)

    speeds = {f"{own.name} over {peer.name}": peer.median / own.median for own in ours for peer in peers}
    for pair, speed in speeds.items():
        print(f"speed of {pair}: {speed:.2f}")
    return int(any(speed < min_ratio for speed in speeds.values()))
