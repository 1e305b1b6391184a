"""A gRPC proxy in front of a daemon, which makes chosen calls fail."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import grpc
from google.protobuf import any_pb2
from google.rpc import code_pb2, error_details_pb2, status_pb2
from grpc_status import rpc_status


class Relay(grpc.GenericRpcHandler):
    """Passes calls on, and counts them and their bytes.

    Each keyword is a method, with what befalls its first calls: functions that take a way to make the call and its
    requests, and return the replies or a status.
    """

    def __init__(self, daemon, **faults):
        self.channel, self.faults = daemon.channel, faults
        self.calls, self.received = Counter(), Counter()
        self.server = grpc.server(ThreadPoolExecutor(4), [self])
        self.address = f"127.0.0.1:{self.server.add_insecure_port('127.0.0.1:0')}"

    def __enter__(self):
        self.server.start()
        return self

    def __exit__(self, *_):
        self.server.stop(None).wait()

    def counted(self, name, requests):
        for request in requests:
            self.received[name] += len(request)
            yield request

    def service(self, details):
        name, forward = details.method.rpartition("/")[2], self.channel.stream_stream(details.method)

        def handle(requests, context):
            self.calls[name] += 1
            fault = self.faults[name].pop(0) if self.faults.get(name) else lambda call, requests: call(requests)
            try:
                outcome = fault(forward, self.counted(name, requests))
                if isinstance(outcome, status_pb2.Status):
                    context.abort_with_status(rpc_status.to_status(outcome))
                yield from outcome
            except grpc.RpcError as error:
                context.abort_with_status(rpc_status.to_status(rpc_status.from_call(error)))

        return grpc.stream_stream_rpc_method_handler(handle)


def lost_reply(after_bytes=None, code=code_pb2.UNAVAILABLE):
    """The daemon gets the call's messages, or the first of them, and the client hears only of a failure."""

    def fault(forward, requests):
        # The clients' chunks have 256 KiB, and follow a message without data.
        list(forward(islice(requests, after_bytes and 1 + after_bytes // (256 << 10))))
        return status_pb2.Status(code=code, message="the reply was lost")

    return fault


def failing(code, reason):
    """The call fails as the daemon would fail it."""
    detail = any_pb2.Any()
    detail.Pack(error_details_pb2.ErrorInfo(reason=reason, domain="proverd"))
    return lambda *_: status_pb2.Status(code=code, message="as planned", details=[detail])
