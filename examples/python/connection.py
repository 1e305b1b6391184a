"""The channel to the daemon, from the variables that its command line reads."""

import os
import re
from pathlib import Path

import grpc
from failure import Failure
from proverd.v1 import circuits_pb2_grpc, jobs_pb2_grpc, prover_pb2_grpc, verifier_pb2_grpc

OPTIONS = [
    # Notices a daemon that vanished without closing the connection.
    ("grpc.keepalive_time_ms", 30_000),
    ("grpc.http2.max_pings_without_data", 0),
    # By default gRPC waits up to two minutes to reconnect, and every retry fails meanwhile.
    ("grpc.max_reconnect_backoff_ms", 1000),
]


def check_plaintext(address: str) -> None:
    is_loopback = re.fullmatch(r"(localhost|127(\.\d+){3}|\[::1\])(:\d+)?", address)
    if not is_loopback and os.environ.get("PROVERD_ALLOW_PLAINTEXT") not in ("1", "true"):
        message = "PROVERD_TOKEN would cross the network in the clear; use https, or set PROVERD_ALLOW_PLAINTEXT=1"
        raise Failure(grpc.StatusCode.INVALID_ARGUMENT, "BAD_REQUEST", message)


def open_channel(has_token: bool) -> grpc.Channel:
    scheme, _, address = (os.environ.get("PROVERD_SERVER") or "127.0.0.1:50051").rpartition("://")
    address, authorities = address.rstrip("/"), os.environ.get("PROVERD_SERVER_CA")
    match scheme or ("https" if authorities else "http"):
        case "http":
            if has_token:
                check_plaintext(address)
            return grpc.insecure_channel(address, OPTIONS)
        case "https":
            roots = Path(authorities).read_bytes() if authorities else None
            return grpc.secure_channel(address, grpc.ssl_channel_credentials(roots), OPTIONS)
    raise Failure(grpc.StatusCode.INVALID_ARGUMENT, "BAD_REQUEST", "PROVERD_SERVER must be [http[s]://]HOST:PORT")


class Daemon:
    def __init__(self) -> None:
        token = os.environ.get("PROVERD_TOKEN", "").strip()
        channel = open_channel(bool(token))
        self.circuits = circuits_pb2_grpc.CircuitsStub(channel)
        self.jobs = jobs_pb2_grpc.JobsStub(channel)
        self.prover = prover_pb2_grpc.ProverStub(channel)
        self.verifier = verifier_pb2_grpc.VerifierStub(channel)
        # Passed to each call, since gRPC's call credentials work only over TLS.
        self.auth = (("authorization", f"Bearer {token}"),) if token else ()
