"""Proves within one call. The witness never reaches the daemon's disk, and a disconnect cancels the work."""

import sys
from collections.abc import Iterator
from pathlib import Path

import grpc
from connection import Daemon
from failure import Failure
from proverd.v1 import common_pb2, prover_pb2
from retry import retry
from upload import CHUNK_BYTES


def prove_request(name: str) -> prover_pb2.ProveRequest:
    return prover_pb2.ProveRequest(circuit=common_pb2.CircuitRef(name=name), encoding=common_pb2.PROOF_ENCODING_SNARKJS)


def show_phase(phase: "common_pb2.Phase.ValueType") -> None:
    # A newer daemon may have phases that this client has no name for.
    name = common_pb2.Phase.Name(phase) if phase in common_pb2.Phase.values() else str(phase)
    print(f"phase: {name.removeprefix('PHASE_').lower()}", file=sys.stderr)


def parts(name: str, witness: bytes) -> Iterator[prover_pb2.StreamProveRequest]:
    yield prover_pb2.StreamProveRequest(request=prove_request(name))
    for start in range(0, len(witness), CHUNK_BYTES):
        yield prover_pb2.StreamProveRequest(wtns_chunk=witness[start : start + CHUNK_BYTES])


def prove(daemon: Daemon, name: str, path: Path) -> prover_pb2.ProveResponse:
    witness = path.read_bytes()

    def attempt() -> prover_pb2.ProveResponse:
        for event in daemon.prover.StreamProve(parts(name, witness), metadata=daemon.auth):
            if event.HasField("result"):
                return event.result
            show_phase(event.phase)
        raise Failure(grpc.StatusCode.INTERNAL, "INTERNAL", "the stream ended without a proof")

    return retry(attempt)


def save(response: prover_pb2.ProveResponse, proof: Path, public: Path) -> None:
    proof.write_text(response.proof.snarkjs.proof_json)
    public.write_text(response.proof.snarkjs.public_json)
