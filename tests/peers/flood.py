#!/usr/bin/env python3
"""One tenant floods each RPC and each JSON call in turn, while another times its Verify and SubmitJob calls.

It exits with 1 if a p99 is over both 250 ms and ten times its idle value, if a timed call fails, or if the daemon
passes its memory budget. It needs grpcio-tools, which `tests/run` installs in target/tools/venv.
"""

from __future__ import annotations

import argparse
import asyncio
import collections
import functools
import hashlib
import json
import multiprocessing
import os
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import grpc
from daemon import Daemon, serve
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from harness import CACHE, HERE, RaceError, run, say
from kzg import trusted_setup

ROOT = HERE.parents[1]
FIXTURE = ROOT / "tests/fixtures/bn254"
BN254_ORDER = 21888242871839275222246405745257275088548364400416034343698204186575808495617
MIB = 1 << 20

CONNECTIONS = 16
CALLS_PER_CONNECTION = 16
WARM_UP_SECONDS = 1
PAUSE_SECONDS = 0.005
TIMEOUT_SECONDS = 30
ALLOWED_MILLISECONDS = 250
ALLOWED_FACTOR = 10
TIMED = ("Verify", "SubmitJob")
# Each channel gets a connection of its own, and none goes through a proxy.
CHANNEL_OPTIONS = [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0)]

Fields = dict[str, Any]


def read_api() -> dict[str, Any]:
    """The descriptors of the RPCs that a tenant may call, by their names."""
    target = CACHE / "api.binpb"
    protos = sorted((ROOT / "proto").glob("proverd/v1/*.proto"))
    protoc = [sys.executable, "-m", "grpc_tools.protoc", f"-I{ROOT / 'proto'}"]
    run(*protoc, "--include_imports", f"--descriptor_set_out={target}", *protos)
    pool = descriptor_pool.DescriptorPool()
    methods: dict[str, Any] = {}
    for file in descriptor_pb2.FileDescriptorSet.FromString(target.read_bytes()).file:
        for name, service in pool.AddSerializedFile(file.SerializeToString()).services_by_name.items():
            if name != "Engine":
                methods |= dict(service.methods_by_name)
    return methods


@dataclass(frozen=True)
class Call:
    """A call whose messages are encoded already, so that repeating it costs the client little."""

    path: str
    token: str
    messages: list[bytes]

    def start(self, channel: Any) -> Any:
        # On the wire, every kind of call is a pair of streams.
        metadata = [("authorization", f"Bearer {self.token}")]
        return channel.stream_stream(self.path)(iter(self.messages), metadata=metadata, timeout=TIMEOUT_SECONDS)


class Tenant:
    """A tenant with a token, a connection, and the fixture's circuit under the name `c`."""

    def __init__(self, daemon: Daemon, api: dict[str, Any], name: str) -> None:
        self.daemon = daemon
        self.api = api
        issue = ["token", "issue", "--tenant", name, "--role", "admin", "--data-dir", str(daemon.scratch / "data")]
        self.token = run(daemon.program, *issue).output.strip()
        self.channel = grpc.insecure_channel(daemon.address, CHANNEL_OPTIONS)
        self.register("c", FIXTURE / "circuit.zkey")

    def register(self, name: str, key: Path, *flags: str | Path) -> None:
        command = [self.daemon.program, "--server", self.daemon.url, "circuit", "add", name]
        run(*command, key, *flags, env={"PROVERD_TOKEN": self.token})

    def encode(self, rpc: str, messages: list[Fields]) -> Call:
        method = self.api[rpc]
        request = message_factory.GetMessageClass(method.input_type)
        encoded = [request(**fields).SerializeToString() for fields in messages]
        return Call(f"/{method.containing_service.full_name}/{rpc}", self.token, encoded)

    def ask(self, rpc: str, **fields: Any) -> Any:
        *_, last = self.encode(rpc, [fields]).start(self.channel)
        return message_factory.GetMessageClass(self.api[rpc].output_type).FromString(last)


def proof_requests() -> tuple[Fields, Fields]:
    """A request to verify the fixture's proof, and one to make it."""
    files = {"proof_json": (FIXTURE / "proof.json").read_text(), "public_json": (FIXTURE / "public.json").read_text()}
    verify = {"circuit": {"name": "c"}, "proof": {"snarkjs": files}}
    prove = {"circuit": {"name": "c"}, "witness": {"wtns": (FIXTURE / "witness.wtns").read_bytes()}}
    return verify, prove


def scalars(count: int) -> bytes:
    """Values that look random, and are in the scalar field of each curve."""
    return b"".join(b"\0" + hashlib.sha256(b"%d" % index).digest()[1:] for index in range(count))


def computing_floods(tenant: Tenant) -> dict[str, list[Fields]]:
    """The messages of a costly call to each RPC of the Pairings service."""
    hashing = {"message": b"x", "domain_tag": b"flood", "encoding": "POINT_ENCODING_ZCASH"}
    g1 = tenant.ask("HashToCurve", group="GROUP_G1", **hashing).point
    g2 = tenant.ask("HashToCurve", group="GROUP_G2", **hashing).point
    on_bls = {"curve": "CURVE_BLS12_381", "encoding": "POINT_ENCODING_ZCASH"}
    root = pow(5, (BN254_ORDER - 1) >> 16, BN254_ORDER).to_bytes(32, "big")
    signature = {"public_keys": [g1], "messages": [b"x"], "signature": g2}

    tenant.register("setup", trusted_setup())
    setup = {"name": "setup"}
    blob = scalars(4096)
    opened = tenant.ask("OpenBlob", setup=setup, blob=blob)
    opening = {"commitment": opened.commitment, "proof": opened.proof, "blob": blob}
    cells = tenant.ask("ComputeCells", setup=setup, blob=blob).cells
    with_cell_proofs = {"blob": blob, "proofs": [cell.proof for cell in cells]}
    cell_opening = {"commitment": opened.commitment, "blob_with_cell_proofs": with_cell_proofs}
    return {
        "ComputePairing": [{**on_bls, "pairs": {"data": (g1 + g2) * 400}}],
        "ComputeMsm": [{**on_bls, "group": "GROUP_G1", "terms": {"data": (g1 + scalars(1)) * 4096}}],
        "ComputeNtt": [{"curve": "CURVE_BN254", "values": {"data": scalars(1 << 16)}, "root_of_unity": root}],
        "HashToCurve": [{**hashing, "group": "GROUP_G2"}],
        "VerifySignatures": [{"key_group": "GROUP_G1", "domain_tag": b"flood_NUL_", "items": [signature] * 256}],
        "AggregateSignatures": [{"group": "GROUP_G2", "points": [g2] * 4096}],
        "EncryptToIdentity": [{"key_group": "GROUP_G1", "public_key": g1, "identity": b"x", "message": bytes(16)}],
        "CommitToBlob": [{"setup": setup, "blob": blob}],
        "OpenBlob": [{"setup": setup, "blob": blob}],
        "ComputeCells": [{"setup": setup, "blob": blob}],
        "RecoverBlob": [{"setup": setup, "cells": list(cells[1::2])}],
        "VerifyOpenings": [{"setup": setup, "items": [opening, cell_opening] * 3}],
    }


def commitment_request(tenant: Tenant) -> Fields:
    folder = FIXTURE.parent / "gnark-proving/bn254-2"
    key = tenant.daemon.scratch / "gnark.key"
    key.write_bytes((folder / "vk.bin").read_bytes() + (folder / "pk.bin").read_bytes())
    tenant.register("gnark", key, "--format", "gnark", "--curve", "bn254", "--r1cs", folder / "circuit.gr1c")
    return {"circuit": {"name": "gnark"}, "values_chunk": (folder / "commitment-0.values").read_bytes()}


def floods(tenant: Tenant) -> dict[str, list[Fields]]:
    """The messages of the call that each RPC is flooded with, in the order of the floods."""
    verify, prove = proof_requests()
    files = {"key_sha256": tenant.ask("GetCircuit", name="c").files.key_sha256}
    new_upload = {"kind": "UPLOAD_KIND_WITNESS", "size_bytes": 4 * MIB}
    upload = {"upload_id": tenant.ask("CreateUpload", **new_upload).id}
    erased = {"upload_id": tenant.ask("CreateUpload", **new_upload).id}
    jobs = [{"job_id": tenant.ask("SubmitJob", prove=prove).id} for _ in range(200)]
    tenant.ask("WatchJob", **jobs[-1])
    return {
        "Verify": [verify],
        "BatchVerify": [{"requests": [verify] * 256}],
        "StreamVerify": [{"requests": [verify] * 64}] * 16,
        "Prove": [prove],
        "StreamProve": [{"request": {"circuit": prove["circuit"]}}, {"wtns_chunk": prove["witness"]["wtns"]}],
        "Commit": [commitment_request(tenant)],
        **computing_floods(tenant),
        "CreateUpload": [new_upload],
        "WriteUpload": [{**upload, "data": bytes(MIB)}],
        "GetUpload": [upload],
        "DeleteUpload": [erased],
        "DownloadArtifact": [{"sha256": tenant.ask("GetCircuit", name="setup").files.key_sha256}],
        "CreateCircuit": [{"name": "c", "files": files}],
        "ReplaceCircuit": [{"name": "replaced", "files": files}],
        "GetCircuit": [{"name": "c"}],
        "ListCircuits": [{}],
        "PruneCircuit": [{"name": "replaced"}],
        "DeleteCircuit": [{"name": "replaced"}],
        "ExportVerifyingKey": [{"circuit": {"name": "setup"}}],
        "ListDevices": [{}],
        "DrainDevice": [{}],
        "GetJob": [jobs[0]],
        "WatchJob": [jobs[0]],
        "ListJobs": [{"page_size": 1000}],
        "CancelJob": [jobs[0]],
        "DeleteJob": [jobs[1]],
        "SubmitJob": [{"prove": prove}],
    }


def json_floods(tenant: Tenant) -> dict[str, bytes]:
    """The whole HTTP/1.1 request that each JSON call is flooded with."""

    def request(target: str, body: bytes = b"") -> bytes:
        headers = [f"Authorization: Bearer {tenant.token}", "Content-Type: application/octet-stream"]
        head = [f"{target} HTTP/1.1", f"Host: {tenant.daemon.address}", *headers, f"Content-Length: {len(body)}"]
        return "\r\n".join([*head, "", ""]).encode() + body

    _, prove = proof_requests()
    witness = prove["witness"]["wtns"]
    claim = {name: json.loads((FIXTURE / f"{name}.json").read_text()) for name in ("proof", "public")}
    return {
        ":verify": request("POST /v1/circuits/c:verify", json.dumps(claim).encode()),
        ":prove": request("POST /v1/circuits/c:prove", witness),
        "GET-job": request(f"GET /v1/jobs/{tenant.ask('SubmitJob', prove=prove).id}?wait=1s"),
        "POST-job": request("POST /v1/circuits/c/jobs", witness),
    }


async def keep_requesting(address: str, request: bytes, seconds: float) -> collections.Counter[str]:
    statuses: collections.Counter[str] = collections.Counter()
    host, port = address.split(":")

    async def caller() -> None:
        reader, writer = await asyncio.open_connection(host, port)
        with closing(writer):
            while True:
                writer.write(request)
                head = (await reader.readuntil(b"\r\n\r\n")).decode()
                await reader.readexactly(int(head.partition("content-length: ")[2].split()[0]))
                statuses[head.split()[1]] += 1

    callers = [asyncio.create_task(caller()) for _ in range(CONNECTIONS * CALLS_PER_CONNECTION)]
    await asyncio.sleep(seconds)
    for task in callers:
        if not task.cancel():
            statuses["broken off"] += 1
    await asyncio.gather(*callers, return_exceptions=True)
    return statuses


async def keep_calling(address: str, call: Call, seconds: float) -> collections.Counter[str]:
    codes: collections.Counter[str] = collections.Counter()
    end = time.monotonic() + seconds

    async def caller(channel: grpc.aio.Channel) -> None:
        # The library may turn a cancellation into the call's own error, so the time ends the loop too.
        while time.monotonic() < end:
            try:
                async for _ in call.start(channel):
                    pass
                codes["OK"] += 1
            except grpc.aio.AioRpcError as error:
                # The library says INTERNAL too if a refusal comes before it has written all its messages.
                codes[error.code().name] += 1

    channels = [grpc.aio.insecure_channel(address, CHANNEL_OPTIONS) for _ in range(CONNECTIONS)]
    callers = [asyncio.create_task(caller(channel)) for channel in channels * CALLS_PER_CONNECTION]
    await asyncio.sleep(seconds)
    counted = codes.copy()
    for task in callers:
        task.cancel()
    for channel in channels:
        await channel.close(None)
    return counted


@functools.cache
def event_loop() -> asyncio.AbstractEventLoop:
    """The loop of all floods. It stays open, since gRPC may still report on the calls of an earlier one."""
    return asyncio.new_event_loop()


def flood(address: str, call: Call | bytes, seconds: float) -> collections.Counter[str]:
    """Keeps many copies of a call open, and counts how they ended."""
    if isinstance(call, bytes):
        return event_loop().run_until_complete(keep_requesting(address, call, seconds))
    return event_loop().run_until_complete(keep_calling(address, call, seconds))


def p99_milliseconds(tenant: Tenant, seconds: float) -> list[float]:
    """Makes the timed calls in turn. If one fails, the time of its RPC is infinite."""
    verify, prove = proof_requests()
    calls = [tenant.encode("Verify", [verify]), tenant.encode("SubmitJob", [{"prove": prove}])]
    times: list[list[float]] = [[] for _ in calls]
    has_failed = [False for _ in calls]
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        for index, call in enumerate(calls):
            time.sleep(PAUSE_SECONDS)
            start = time.perf_counter()
            try:
                list(call.start(tenant.channel))
            except grpc.RpcError as error:
                say(f"{TIMED[index]} failed: {error.details()}")
                has_failed[index] = True
            times[index].append(1000 * (time.perf_counter() - start))
    p99s = [sorted(each)[len(each) * 99 // 100] for each in times]
    return [float("inf") if failed else p99 for p99, failed in zip(p99s, has_failed, strict=True)]


def print_row(name: str, p99s: list[float], daemon: Daemon, note: str) -> None:
    print(f"{name:20}{p99s[0]:10.1f}{p99s[1]:13.1f}{daemon.peak_kib() / 1024:10.0f}  {note}".rstrip(), flush=True)


def race(args: argparse.Namespace, daemon: Daemon) -> bool:
    """Prints a row for each flood, and returns whether all were within the limits."""
    api = read_api()
    greedy = Tenant(daemon, api, "greedy")
    modest = Tenant(daemon, api, "modest")
    over_grpc = {rpc: greedy.encode(rpc, messages) for rpc, messages in floods(greedy).items()}
    calls: dict[str, Call | bytes] = {**over_grpc, **json_floods(greedy)}
    # The jobs that a flood queues would outlast it, so those floods come last.
    calls["SubmitJob"] = calls.pop("SubmitJob")
    if missing := (api.keys() | args.rpcs) - calls.keys():
        raise RaceError(f"there is no flood for {', '.join(sorted(missing))}")

    print(f"{CONNECTIONS * CALLS_PER_CONNECTION} open calls, {len(os.sched_getaffinity(0))} cores, p99 in ms")
    print(f"{'flood':20}{TIMED[0]:>10}{TIMED[1]:>13}{'peak MiB':>10}  the flood's calls")
    idle = p99_milliseconds(modest, args.seconds)
    print_row("none", idle, daemon, "")
    limits = [max(ALLOWED_MILLISECONDS, ALLOWED_FACTOR * p99) for p99 in idle]
    is_within_limits = float("inf") not in idle
    # The flood has a process of its own, so that it never holds the interpreter's lock against the timed calls.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as flooder:
        flooder.submit(os.getpid).result()
        for rpc in args.rpcs or calls:
            codes = flooder.submit(flood, daemon.address, calls[rpc], WARM_UP_SECONDS + args.seconds)
            time.sleep(WARM_UP_SECONDS)
            p99s = p99_milliseconds(modest, args.seconds)
            is_slow = any(p99 > limit for p99, limit in zip(p99s, limits, strict=True))
            is_within_limits &= not is_slow
            ended = ", ".join(f"{count} {code}" for code, count in codes.result().most_common())
            print_row(rpc, p99s, daemon, ended + ("  TOO SLOW" if is_slow else ""))
    print(f"the daemon's peak is {daemon.peak_kib() / 1024:.0f} MiB of a budget of {args.budget} MiB")
    return is_within_limits and daemon.peak_kib() <= 1024 * args.budget


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rpcs", nargs="*", metavar="RPC", help="flood only these")
    parser.add_argument("--proverd", required=True, metavar="PATH")
    parser.add_argument("--seconds", type=float, default=10, help="how long the calls are timed under each flood")
    parser.add_argument("--budget", type=int, default=256, metavar="MIB", help="the daemon's memory budget")
    args = parser.parse_args()
    CACHE.mkdir(parents=True, exist_ok=True)
    try:
        with serve(args.proverd, "--auth", "tokens", "--memory-budget", f"{args.budget}MiB") as daemon:
            return int(not race(args, daemon))
    except (RaceError, OSError) as error:
        say(str(error))
        return 2


if __name__ == "__main__":
    sys.exit(main())
