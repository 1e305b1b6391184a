"""Binds a name to a key. Every step is safe to repeat, and so is the whole."""

import sys
import time
from pathlib import Path

from connection import Daemon
from failure import Failure
from proverd.v1 import circuits_pb2, common_pb2
from retry import retry
from upload import upload


def register(daemon: Daemon, name: str, key: Path) -> None:
    digest = upload(daemon, key, circuits_pb2.UPLOAD_KIND_ARTIFACT).sha256
    request = circuits_pb2.CreateCircuitRequest(name=name, files=common_pb2.CircuitFiles(key_sha256=digest))
    circuit = retry(lambda: daemon.circuits.CreateCircuit(request, metadata=daemon.auth))
    while circuit.state == circuits_pb2.CIRCUIT_STATE_VALIDATING:
        time.sleep(0.2)
        circuit = retry(
            lambda: daemon.circuits.GetCircuit(circuits_pb2.GetCircuitRequest(name=name), metadata=daemon.auth)
        )
    if circuit.state != circuits_pb2.CIRCUIT_STATE_READY:
        raise Failure.of(circuit.problem)
    for warning in circuit.warnings:
        print(f"warning: {warning.reason}: {warning.message}", file=sys.stderr)
    print(f"{name} is ready")
