"""The two ways to wait for the daemon: by blocking the thread, or on asyncio's loop.

All work is written once, as coroutines over a `Transport`. Those of `BlockingTransport` never suspend, so
`run_blocking` can run them with no event loop.
"""

import asyncio
import time
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, Protocol, TypeVar

import grpc
from google.protobuf.message import Message

from ._errors import Fault, closed, from_call
from ._settings import Metadata

Reply = TypeVar("Reply", bound=Message)
Result = TypeVar("Result")

# gRPC's clock may end a call this much before Python's says that its time is up.
_CLOCK_SKEW_SECONDS = 0.05


class Transport(Protocol):
    """Makes a call once. A method is a path, such as `/proverd.v1.Jobs/GetJob`."""

    async def unary(self, method: str, request: Message, reply_type: type[Reply]) -> Reply:
        """Sends one message, and returns the reply."""

    async def stream(
        self, method: str, requests: Iterator[Message], reply_type: type[Reply], on_reply: Callable[[Reply], None]
    ) -> None:
        """Sends messages, and reads the replies until the call ends."""

    async def watch(
        self, method: str, request: Message, reply_type: type[Reply], on_reply: Callable[[Reply], None]
    ) -> None:
        """Sends one message, and reads the replies until the call ends."""

    async def sleep(self, seconds: float) -> None:
        """Waits."""

    async def offload(self, work: Callable[[], Result]) -> Result:
        """Runs work that blocks, such as hashing a file."""


def _serialise(message: Message) -> bytes:
    return message.SerializeToString()


@contextmanager
def _translating_errors() -> Iterator[None]:
    try:
        yield
    except grpc.RpcError as error:
        raise from_call(error) from None


def _read_replies(call: Iterator[Reply], on_reply: Callable[[Reply], None]) -> None:
    with _translating_errors():
        for reply in call:
            on_reply(reply)


class BlockingTransport:
    """The transport for one method of a `Client`. All its calls together get `timeout` seconds."""

    def __init__(self, channel: grpc.Channel, metadata: Metadata, timeout: float | None) -> None:
        self._channel = channel
        self._metadata = metadata
        self._deadline = None if timeout is None else time.monotonic() + timeout

    def _seconds_left(self) -> float | None:
        return None if self._deadline is None else max(0, self._deadline - time.monotonic())

    @contextmanager
    def _noting_timeout(self) -> Iterator[None]:
        """Keeps the caller's own timeout apart from a deadline that a job or the daemon has missed."""
        try:
            yield
        except Fault as fault:
            left = self._seconds_left()
            if fault.code == grpc.StatusCode.DEADLINE_EXCEEDED and left is not None and left < _CLOCK_SKEW_SECONDS:
                raise TimeoutError("the timeout passed before the daemon had finished") from None
            raise

    async def unary(self, method: str, request: Message, reply_type: type[Reply]) -> Reply:
        start = self._channel.unary_unary(method, _serialise, reply_type.FromString)
        with self._noting_timeout(), _translating_errors():
            return start(request, timeout=self._seconds_left(), metadata=self._metadata)

    async def stream(
        self, method: str, requests: Iterator[Message], reply_type: type[Reply], on_reply: Callable[[Reply], None]
    ) -> None:
        start = self._channel.stream_stream(method, _serialise, reply_type.FromString)
        call = start(requests, timeout=self._seconds_left(), metadata=self._metadata)
        try:
            with self._noting_timeout():
                _read_replies(call, on_reply)
        finally:
            # After a KeyboardInterrupt, this stops the daemon's work.
            call.cancel()

    async def watch(
        self, method: str, request: Message, reply_type: type[Reply], on_reply: Callable[[Reply], None]
    ) -> None:
        await self.stream(method, iter([request]), reply_type, on_reply)

    async def sleep(self, seconds: float) -> None:
        left = self._seconds_left()
        time.sleep(seconds if left is None else min(seconds, left))

    async def offload(self, work: Callable[[], Result]) -> Result:
        return work()


def run_blocking(coroutine: Coroutine[Any, Any, Result]) -> Result:
    """Runs a coroutine that awaits only a `BlockingTransport`."""
    try:
        coroutine.send(None)
    except StopIteration as end:
        result: Result = end.value
        return result
    raise RuntimeError("a blocking call suspended, which is a bug in proverd's client")


@contextmanager
def _noting_close() -> Iterator[None]:
    """`grpc.aio` ends the calls of a channel that is closed as if their tasks had been cancelled."""
    try:
        yield
    except asyncio.CancelledError:
        task = asyncio.current_task()
        if task and task.cancelling():
            raise
        raise closed() from None


class AsyncioTransport:
    """The transport of an `AsyncClient`. Cancelling a task cancels its call."""

    def __init__(self, channel: grpc.aio.Channel, blocking_channel: grpc.Channel, metadata: Metadata) -> None:
        self._channel = channel
        self._blocking_channel = blocking_channel
        self._metadata = metadata

    async def unary(self, method: str, request: Message, reply_type: type[Reply]) -> Reply:
        start = self._channel.unary_unary(method, _serialise, reply_type.FromString)
        with _noting_close(), _translating_errors():
            return await start(request, metadata=self._metadata)

    async def stream(
        self, method: str, requests: Iterator[Message], reply_type: type[Reply], on_reply: Callable[[Reply], None]
    ) -> None:
        # If the daemon refuses a call while it is being sent, `grpc.aio` reports INTERNAL and loses the refusal.
        start = self._blocking_channel.stream_stream(method, _serialise, reply_type.FromString)
        call = start(requests, metadata=self._metadata)
        # A proof may take minutes, which would starve the loop's own few threads.
        reader = ThreadPoolExecutor(1, "proverd-stream")
        try:
            await asyncio.wrap_future(reader.submit(_read_replies, call, on_reply))
        finally:
            call.cancel()
            reader.shutdown(wait=False)

    async def watch(
        self, method: str, request: Message, reply_type: type[Reply], on_reply: Callable[[Reply], None]
    ) -> None:
        start = self._channel.unary_stream(method, _serialise, reply_type.FromString)
        call = start(request, metadata=self._metadata)
        try:
            with _noting_close(), _translating_errors():
                async for reply in call:
                    on_reply(reply)
        finally:
            call.cancel()

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def offload(self, work: Callable[[], Result]) -> Result:
        return await asyncio.to_thread(work)
