"""SP1's receipts, against gnark on the proofs that are inside them."""

from __future__ import annotations

import base64
import hashlib
import json
import tempfile
from argparse import Namespace
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import timing
from harness import GNARK, Word, build_gnark, write_lines
from results import report, time_peer

SELECTOR_BYTES = 4
WORD_BYTES = 32
# From version 6 on, the exit code, the root and a nonce follow the selector.
HEADER_WORDS = 3
DIGEST_BITS = 253

Receipt = dict[str, Any]


def unhex(text: str) -> bytes:
    return bytes.fromhex(text.removeprefix("0x"))


def unwrapped(receipt: Receipt, has_header: bool) -> dict[str, object]:
    """The proof and its public signals, as Go reads them."""
    proof = unhex(receipt["proof"])[SELECTOR_BYTES:]
    digest = int.from_bytes(hashlib.sha256(unhex(receipt["publicValues"])).digest(), "big")
    public = [int(receipt["vkey"], 16), digest % 2**DIGEST_BITS]
    for _ in range(HEADER_WORDS if has_header else 0):
        public.append(int.from_bytes(proof[:WORD_BYTES], "big"))
        proof = proof[WORD_BYTES:]
    return {"Proof": base64.b64encode(proof).decode(), "Public": list(map(str, public))}


def lengthen_outputs(*receipts: Receipt) -> None:
    for receipt in receipts:
        receipt["publicValues"] += "00"


def race(args: Namespace) -> int:
    build_gnark()
    different = [json.loads(path.read_text()) for path in args.receipts]
    receipts = list(islice(cycle(different), args.count))
    key: list[Word] = [args.key, "--format", "sp1"]
    if args.vk_root:
        key += ["--vk-root", args.vk_root]
    with tempfile.TemporaryDirectory() as name:
        bare = write_lines(Path(name, "proofs.jsonl"), (unwrapped(each, bool(args.vk_root)) for each in receipts))
        gnark = time_peer("gnark", args.runs, GNARK, "sp1-verify", "-key", args.key, "-proofs", bare, "-runs")
        batch = write_lines(Path(name, "receipts.jsonl"), receipts)
        ours = timing.time_verifying(args.proverd, key, batch, lengthen_outputs, args.runs)
    return report(f"{args.count} receipts of SP1, {len(different)} different", [gnark], [ours], args.min_ratio)
