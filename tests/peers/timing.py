"""Times proverd's commands for any proof system, and makes sure that their answers are right."""

from __future__ import annotations

import json
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from daemon import Daemon, serve
from harness import CACHE, Finished, RaceError, Word, run, say, write_lines
from results import Result

# What a benchmark's circuit is registered as.
NAME = "race"

# A line of a file of proofs: {"proof": …, "public": …}.
Entry = dict[str, Any]


@dataclass(frozen=True)
class Statement:
    """Something for proverd to prove, and what its proofs are held to."""

    key: Path
    # A .wtns, or an input.json if there is a `wasm`.
    witness: Path
    public: Sequence[str]
    # Another project's verifier. Its last word will be a file of proofs, and it fails unless all are valid.
    verifier: Sequence[Word]
    wasm: Path | None = None

    def key_words(self) -> list[Word]:
        """How `proverd prove` and `circuit add` are told of the circuit's files."""
        return [self.key, "--wasm", self.wasm] if self.wasm else [self.key]


def check_proofs(statement: Statement, entries: Sequence[Entry], scratch: Path) -> None:
    """Fails unless the proofs are valid, of the right public signals, and each blinded anew."""
    run(*statement.verifier, write_lines(scratch / "proofs.jsonl", entries))
    for entry in entries:
        if entry["public"] != list(statement.public):
            raise RaceError(f"proverd's public signals are {entry['public']}, and not {statement.public}")
    # In snarkjs's JSON, the points of a proof are its only lists.
    points = Counter(str(field) for entry in entries for field in entry["proof"].values() if isinstance(field, list))
    if max(points.values()) > 1:
        raise RaceError("a point occurs twice among proverd's proofs, so their blinding is reused")


@contextmanager
def checked_prover(statement: Statement, command: Sequence[Word]) -> Iterator[Callable[[], Finished]]:
    """Yields a function that runs `command WITNESS PROOF PUBLIC` once. The proofs are checked when the block ends,
    so that no check disturbs a timed run."""
    entries: list[Entry] = []
    with tempfile.TemporaryDirectory(prefix="proofs-", dir=CACHE) as folder:
        outputs = {part: Path(folder, f"{part}.json") for part in ("proof", "public")}

        def prove() -> Finished:
            finished = run(*command, statement.witness, *outputs.values())
            entries.append({part: json.loads(path.read_text()) for part, path in outputs.items()})
            for path in outputs.values():
                path.unlink()
            return finished

        yield prove
        check_proofs(statement, entries, Path(folder))


def time_proving(program: str, statement: Statement, runs: int) -> tuple[Result, list[dict[str, float]]]:
    """Times the client against a daemon that has the key. Also returns the phases of every counted proof."""
    say("timing proverd")
    with serve(program) as daemon, checked_prover(statement, daemon.command("prove", NAME)) as prove:
        adding = daemon.client("circuit", "add", NAME, *statement.key_words())
        warm_up = prove()
        daemon.settle()
        seconds = [prove().seconds for _ in range(runs)]
        note = f"`circuit add` took {adding.seconds:.3f} s, and the warm-up {warm_up.seconds:.3f} s"
        return Result("proverd", seconds, daemon.peak_kib(), note), daemon.phases()[1:]


def time_proving_cold(program: str, statement: Statement, runs: int) -> Result:
    """Times one command with no daemon, which reads the key every time."""
    say("timing proverd with no daemon")
    with checked_prover(statement, [program, "prove", *statement.key_words()]) as prove:
        prove()
        commands = [prove() for _ in range(runs)]
    peak_kib = max(command.peak_kib for command in commands)
    return Result("proverd", [command.seconds for command in commands], peak_kib, "no daemon; reads the key each time")


def verify_batch(daemon: Daemon, proofs: Path, expected: list[str]) -> Finished:
    """Runs `verify-batch`, whose verdicts must be the expected ones: "valid" or "invalid" for each line."""
    batch = daemon.client("verify-batch", NAME, proofs, check=False)
    # A reason may follow "invalid".
    verdicts = [line[: len("invalid")] for line in batch.output.splitlines()]
    if verdicts != expected:
        raise RaceError(f"verify-batch misjudged {proofs}: it printed {dict(Counter(verdicts))}")
    if batch.code != int("invalid" in expected):
        raise RaceError(f"verify-batch judged {proofs} rightly, but ended with code {batch.code}")
    return batch


def time_verifying(
    program: str, key: Sequence[Word], proofs: Path, spoil: Callable[[Entry, Entry], None], runs: int
) -> Result:
    """Times a batch of valid proofs, and then once more with the two that `spoil` has made invalid."""
    say(f"timing proverd on {proofs.name}")
    with proofs.open() as lines:
        entries = list(map(json.loads, lines))
    all_valid = ["valid"] * len(entries)
    with serve(program) as daemon:
        daemon.client("circuit", "add", NAME, *key)
        warm_up, *seconds = (verify_batch(daemon, proofs, all_valid).seconds for _ in range(1 + runs))

        spoil(entries[0], entries[-1])
        with_two_bad = write_lines(daemon.scratch / "two-bad.jsonl", entries)
        spoiled = verify_batch(daemon, with_two_bad, ["invalid", *all_valid[2:], "invalid"])
        note = f"the warm-up took {warm_up:.3f} s, and a batch with two invalid {spoiled.seconds:.3f} s"
        return Result("proverd", seconds, daemon.peak_kib(), note)


def swap_points(name: str) -> Callable[[Entry, Entry], None]:
    """Returns a way to spoil two snarkjs proofs: they trade the point of this name. Both still parse, and a batch
    verifier that forgot its random weights could miss it, since the sum of the points is unchanged."""

    def swap(one: Entry, other: Entry) -> None:
        one["proof"][name], other["proof"][name] = other["proof"][name], one["proof"][name]

    return swap
