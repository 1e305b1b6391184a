#!/usr/bin/env python3
"""Times a proof as JSON over HTTP against the same proof over gRPC, each on a connection that stays open.

It exits with 1 if HTTP takes over 5% longer. It needs grpcio-tools, which `tests/run` installs in target/tools/venv.
"""

from __future__ import annotations

import argparse
import http.client
import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import grpc
from daemon import Daemon, serve
from flood import CHANNEL_OPTIONS, MIB, read_api
from google.protobuf import message_factory
from harness import CACHE, RaceError, say

ALLOWED_RATIO = 1.05

# Makes a proof, and returns its public signals.
Prove = Callable[[], list[str]]


def over_http(daemon: Daemon, witness: Path) -> Prove:
    connection = http.client.HTTPConnection(daemon.address)
    body = witness.read_bytes()
    headers = {"Content-Type": "application/json" if witness.suffix == ".json" else "application/octet-stream"}

    def prove() -> list[str]:
        connection.request("POST", "/v1/circuits/c:prove", body, headers)
        answer = json.load(connection.getresponse())
        if "public" not in answer:
            raise RaceError(answer["message"])
        return list(answer["public"])

    return prove


def over_grpc(daemon: Daemon, witness: Path) -> Prove:
    """Uses Prove if the witness fits in a message, and otherwise StreamProve. The messages are encoded beforehand."""
    body = witness.read_bytes()
    is_inputs = witness.suffix == ".json"
    is_small = len(body) < 3 * MIB
    method = read_api()["Prove" if is_small else "StreamProve"]
    # These classes are made at run time, so their fields have no types.
    request: Any = message_factory.GetMessageClass(method.input_type)
    response: Any = message_factory.GetMessageClass(method.output_type)
    channel = grpc.insecure_channel(daemon.address, CHANNEL_OPTIONS)
    path = f"/proverd.v1.Prover/{method.name}"
    if is_small:
        source = {"input_json": body.decode()} if is_inputs else {"wtns": body}
        whole = request(circuit={"name": "c"}, witness=source).SerializeToString()
        unary: Any = channel.unary_unary(path, response_deserializer=response.FromString)
        return lambda: list(json.loads(unary(whole).proof.snarkjs.public_json))

    field = "input_json_chunk" if is_inputs else "wtns_chunk"
    chunks = [request(**{field: body[start : start + MIB]}) for start in range(0, len(body), MIB)]
    messages = [message.SerializeToString() for message in [request(request={"circuit": {"name": "c"}}), *chunks]]
    stream: Any = channel.stream_stream(path, response_deserializer=response.FromString)
    return lambda: list(json.loads(list(stream(iter(messages)))[-1].result.proof.snarkjs.public_json))


def race(daemon: Daemon, witness: Path, pairs: int) -> float:
    """Prints the median times, and returns the median ratio of a pair."""
    provers = {"gRPC": over_grpc(daemon, witness), "HTTP": over_http(daemon, witness)}
    if provers["gRPC"]() != provers["HTTP"]():
        raise RaceError("the two calls gave different public signals")
    daemon.settle()
    times: dict[str, list[float]] = {name: [] for name in provers}
    for pair in range(pairs):
        for name in sorted(provers, reverse=pair % 2 == 1):
            start = time.perf_counter()
            provers[name]()
            times[name].append(time.perf_counter() - start)
    for name, each in times.items():
        print(f"{name}: {1000 * statistics.median(each):.2f} ms")
    return statistics.median(as_json / as_grpc for as_json, as_grpc in zip(times["HTTP"], times["gRPC"], strict=True))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("key", type=Path)
    parser.add_argument("witness", type=Path, help="a .wtns, or an input.json with --wasm")
    parser.add_argument("--wasm", type=Path)
    parser.add_argument("--proverd", required=True, metavar="PATH")
    parser.add_argument("--pairs", type=int, default=40, help="how often the two take turns")
    args = parser.parse_args()
    CACHE.mkdir(parents=True, exist_ok=True)
    try:
        with serve(args.proverd) as daemon:
            daemon.client("circuit", "add", "c", args.key, *(["--wasm", args.wasm] if args.wasm else []))
            ratio = race(daemon, args.witness, args.pairs)
    except (RaceError, OSError) as error:
        say(str(error))
        return 2
    print(f"HTTP takes {ratio:.3f} times as long")
    return int(ratio > ALLOWED_RATIO)


if __name__ == "__main__":
    sys.exit(main())
