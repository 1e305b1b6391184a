"""Tells a refusal from a fault, whether a call failed or a reply holds a Problem."""

from dataclasses import dataclass
from enum import IntEnum
from typing import cast

import grpc
from google.rpc import error_details_pb2  # type: ignore[import-untyped]
from grpc import StatusCode
from grpc_status import rpc_status  # type: ignore[import-untyped]
from proverd.v1 import errors_pb2

CODES = {code.value[0]: code for code in StatusCode}
RETRYABLE = {StatusCode.UNAVAILABLE, StatusCode.RESOURCE_EXHAUSTED}
REFUSALS = {
    StatusCode.INVALID_ARGUMENT,
    StatusCode.NOT_FOUND,
    StatusCode.ALREADY_EXISTS,
    StatusCode.FAILED_PRECONDITION,
    StatusCode.OUT_OF_RANGE,
    StatusCode.UNIMPLEMENTED,
    StatusCode.UNAUTHENTICATED,
    StatusCode.PERMISSION_DENIED,
}


class Exit(IntEnum):
    """From best to worst."""

    DONE = 0
    INVALID = 1
    REFUSED = 2
    FAULT = 3


@dataclass
class Failure(Exception):
    code: StatusCode
    reason: str  # stable, unlike the message
    message: str
    retry_after: float = 0

    @staticmethod
    def of(cause: "Failure | errors_pb2.Problem | grpc.RpcError") -> "Failure":
        if isinstance(cause, Failure):
            return cause
        if isinstance(cause, errors_pb2.Problem):
            return Failure(CODES.get(cause.code, StatusCode.UNKNOWN), cause.reason, cause.message)
        status = rpc_status.from_call(cast(grpc.Call, cause))
        info, retry = error_details_pb2.ErrorInfo(), error_details_pb2.RetryInfo()
        # A failed connection has no details.
        for detail in status.details if status else ():
            detail.Unpack(info)
            detail.Unpack(retry)
        reason = info.reason or cause.code().name
        return Failure(cause.code(), reason, cause.details() or "", retry.retry_delay.ToMilliseconds() / 1000)

    @property
    def retryable(self) -> bool:
        return self.code in RETRYABLE

    @property
    def exit(self) -> Exit:
        return Exit.REFUSED if self.code in REFUSALS else Exit.FAULT

    def __str__(self) -> str:
        return f"{self.reason}: {self.message}"
