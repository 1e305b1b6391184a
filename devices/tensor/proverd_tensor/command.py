"""`proverd-tensor`."""

import logging
import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import grpc
from grpc_health.v1 import health_pb2_grpc
from proverd.v1 import engine_pb2_grpc

from . import host
from .accelerator import Accelerator
from .gate import Gate, health_checks
from .memory import MAX_CALLS
from .service import Engine
from .settings import PemFile, Settings, parse

REFUSED = 2
FAULT = 3


def main() -> NoReturn:
    settings = parse()
    logging.basicConfig(format="proverd-tensor: %(message)s")
    host.protect_secrets()

    def stop(status: int = 0) -> NoReturn:
        """At once, since callers do the work again elsewhere, and a kernel cannot be interrupted."""
        if settings.is_child:
            with suppress(OSError):
                socket = Path(settings.listen.removeprefix("unix:"))
                socket.unlink(missing_ok=True)
                socket.parent.rmdir()
        os._exit(status)

    def fail(status: int, message: str) -> NoReturn:
        if settings.is_child:
            print(message, flush=True)
        else:
            print(f"error: {message}", file=sys.stderr, flush=True)
        stop(status)

    def stop_with_parent() -> None:
        os.read(0, 1)
        stop()

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop())
    if settings.is_child:
        threading.Thread(target=stop_with_parent, daemon=True).start()

    try:
        devices = host.chips()
        accelerator = Accelerator(devices, settings.memory_budget or host.usual_memory(devices))
        engine = Engine(accelerator)
    except RuntimeError as error:
        fail(FAULT, f"JAX cannot use the accelerator: {' '.join(str(error).split())}")
    try:
        server, address = serve(engine, settings)
    except RuntimeError:
        causes = "the address may be in use" + (", or the certificate and key unusable" if settings.tls_cert else "")
        fail(REFUSED, f"it cannot listen on {settings.listen}; {causes}")
    print("ready" if settings.is_child else f"serving on {address}: {accelerator.description}", flush=True)
    server.wait_for_termination()
    stop()


def renewing_credentials(certificate: PemFile, key: PemFile, authorities: PemFile | None) -> grpc.ServerCredentials:
    """TLS whose files are read for each new connection. While they are unusable, gRPC keeps the last that were not."""

    def read() -> grpc.ServerCertificateConfiguration:
        identity = [(key.read_again(), certificate.read_again())]
        return grpc.ssl_server_certificate_configuration(identity, authorities.read_again() if authorities else None)

    return grpc.dynamic_ssl_server_credentials(read(), read, require_client_authentication=authorities is not None)


def serve(engine: Engine, settings: Settings) -> tuple[grpc.Server, str]:
    options = [
        # Otherwise a second worker would share the port, and get half of the calls.
        ("grpc.so_reuseport", 0),
        # Notices a daemon that vanished, and lets one that is idle ping.
        ("grpc.keepalive_time_ms", 30_000),
        ("grpc.keepalive_permit_without_calls", 1),
        ("grpc.http2.max_ping_strikes", 0),
    ]
    # The threads past MAX_CALLS answer probes, and say that the worker is busy.
    server = grpc.server(ThreadPoolExecutor(2 * MAX_CALLS), interceptors=[Gate(settings.token)], options=options)
    engine_pb2_grpc.add_EngineServicer_to_server(engine, server)
    health_pb2_grpc.add_HealthServicer_to_server(health_checks(), server)
    if settings.tls_key and settings.tls_cert:
        credentials = renewing_credentials(settings.tls_cert, settings.tls_key, settings.tls_client_ca)
        port = server.add_secure_port(settings.listen, credentials)
    else:
        port = server.add_insecure_port(settings.listen)
    server.start()
    if settings.listen.startswith("unix:"):
        return server, settings.listen
    return server, f"{settings.listen.rpartition(':')[0]}:{port}"
