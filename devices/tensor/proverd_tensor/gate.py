"""Who may call. grpcio gives a call a thread before its message comes, so strangers are refused at their headers."""

import hmac
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NoReturn

import grpc
from grpc_health.v1 import health


class Gate(grpc.ServerInterceptor):
    """Without a token, callers must have been authenticated by their certificates."""

    def __init__(self, token: str | None) -> None:
        self._token = token

    def intercept_service(
        self,
        continuation: Callable[[grpc.HandlerCallDetails], "grpc.RpcMethodHandler[Any, Any] | None"],
        handler_call_details: grpc.HandlerCallDetails,
    ) -> "grpc.RpcMethodHandler[Any, Any] | None":
        if self._admits(handler_call_details):
            return continuation(handler_call_details)
        return grpc.stream_stream_rpc_method_handler(_refuse)

    def _admits(self, call: grpc.HandlerCallDetails) -> bool:
        if self._token is None or call.method.startswith(f"/{health.SERVICE_NAME}/"):
            return True
        said = next((str(value) for name, value in call.invocation_metadata if name == "authorization"), "")
        scheme, _, token = said.partition(" ")
        return scheme.lower() == "bearer" and hmac.compare_digest(token.strip().encode(), self._token.encode())


def _refuse(_requests: Iterator[bytes], context: grpc.ServicerContext) -> NoReturn:
    context.abort(grpc.StatusCode.UNAUTHENTICATED, "this worker needs its token")


def health_checks() -> health.HealthServicer:
    """Anyone may call these, so they have threads of their own."""
    threads = ThreadPoolExecutor(8)
    servicer = health.HealthServicer(experimental_thread_pool=threads)
    # The servicer tells grpcio of them for Watch alone.
    check = partial(servicer.Check)
    vars(check)["experimental_thread_pool"] = threads
    vars(servicer)["Check"] = check
    return servicer
