"""The channel to the daemon, from the variables that its command line reads."""

import os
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


def open_channel() -> grpc.Channel:
    scheme, _, address = (os.environ.get("PROVERD_SERVER") or "127.0.0.1:50051").rpartition("://")
    address, authorities = address.rstrip("/"), os.environ.get("PROVERD_SERVER_CA")
    match scheme or ("https" if authorities else "http"):
        case "http":
            return grpc.insecure_channel(address, OPTIONS)
        case "https":
            roots = Path(authorities).read_bytes() if authorities else None
            return grpc.secure_channel(address, grpc.ssl_channel_credentials(roots), OPTIONS)
    raise Failure(grpc.StatusCode.INVALID_ARGUMENT, "BAD_REQUEST", "PROVERD_SERVER must be [http[s]://]HOST:PORT")


class Daemon:
    def __init__(self) -> None:
        channel, token = open_channel(), os.environ.get("PROVERD_TOKEN", "").strip()
        self.circuits = circuits_pb2_grpc.CircuitsStub(channel)
        self.jobs = jobs_pb2_grpc.JobsStub(channel)
        self.prover = prover_pb2_grpc.ProverStub(channel)
        self.verifier = verifier_pb2_grpc.VerifierStub(channel)
        # Passed to each call, since gRPC's call credentials work only over TLS.
        self.auth = (("authorization", f"Bearer {token}"),) if token else ()
