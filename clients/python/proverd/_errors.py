"""Refusals and faults, whether a call failed or a reply holds a problem."""

import grpc
from google.rpc import error_details_pb2, status_pb2  # type: ignore[import-untyped]
from grpc import StatusCode

from .v1 import errors_pb2

_CODES_BY_NUMBER = {code.value[0]: code for code in StatusCode}
_REFUSALS = {
    StatusCode.INVALID_ARGUMENT,
    StatusCode.NOT_FOUND,
    StatusCode.ALREADY_EXISTS,
    StatusCode.FAILED_PRECONDITION,
    StatusCode.OUT_OF_RANGE,
    StatusCode.UNIMPLEMENTED,
    StatusCode.UNAUTHENTICATED,
    StatusCode.PERMISSION_DENIED,
}
# gRPC has these codes too for a call that a proxy or the network broke.
_BROKEN_CALLS = {StatusCode.CANCELLED, StatusCode.INTERNAL, StatusCode.UNKNOWN}


class ProverdError(Exception):
    """The failure of a call, of a job, or of one proof in a stream."""

    code: StatusCode
    """The gRPC status code."""
    reason: str
    """The stable name of the cause, such as "NOT_ON_CURVE". If the daemon gave none, it is the code's name."""
    message: str
    """The cause and what to do about it, for people."""
    field: str
    """The request field or the file at fault. It is empty if there is none."""

    def __init__(self, code: StatusCode, reason: str, message: str, field: str = "") -> None:
        super().__init__(code, reason, message, field)
        self.code = code
        self.reason = reason
        self.message = message
        self.field = field

    @property
    def retryable(self) -> bool:
        """Whether the same request may succeed later."""
        return self.code in (StatusCode.UNAVAILABLE, StatusCode.RESOURCE_EXHAUSTED)

    def __str__(self) -> str:
        return f"{self.reason}: {self.message}"


class Refused(ProverdError):
    """The request is at fault, so it must be changed."""


class Fault(ProverdError):
    """The daemon gave no answer. That says nothing about a proof."""


def refusal(reason: str, message: str) -> Refused:
    """A refusal that the client makes itself, before anything is sent."""
    return Refused(StatusCode.INVALID_ARGUMENT, reason, message)


def incomplete_reply(lacking: str) -> Fault:
    """The fault of a reply that lacks what the API promises."""
    return Fault(StatusCode.UNAVAILABLE, "UNAVAILABLE", f"the daemon's reply has no {lacking}")


def closed() -> Fault:
    return Fault(StatusCode.CANCELLED, "CANCELLED", "the client was closed")


def _classified(code: StatusCode, reason: str, message: str, field: str) -> ProverdError:
    kind = Refused if code in _REFUSALS else Fault
    return kind(code, reason or code.name, message, field)


def from_problem(problem: errors_pb2.Problem) -> ProverdError:
    code = _CODES_BY_NUMBER.get(problem.code, StatusCode.UNKNOWN)
    return _classified(code, problem.reason, problem.message, problem.field)


def from_call(call: grpc.RpcError) -> ProverdError:
    trailers = {key: value for key, value in call.trailing_metadata() or ()}  # type: ignore[misc, has-type]
    status = status_pb2.Status.FromString(trailers.get("grpc-status-details-bin", b""))
    info = error_details_pb2.ErrorInfo()
    bad_request = error_details_pb2.BadRequest()
    for detail in status.details:
        detail.Unpack(info)
        detail.Unpack(bad_request)
    field = bad_request.field_violations[0].field if bad_request.field_violations else ""

    # The daemon gives a reason with each of its own failures.
    is_broken = not info.reason and call.code() in _BROKEN_CALLS
    code = StatusCode.UNAVAILABLE if is_broken else call.code()
    return _classified(code, info.reason, call.details() or "", field)
