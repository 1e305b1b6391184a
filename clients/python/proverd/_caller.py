"""Repeats calls through faults. Every call that the package makes is safe to repeat."""

import random
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass

from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import Message
from grpc import StatusCode

from ._errors import Fault, ProverdError, closed
from ._settings import ClientOptions, Settings
from ._transport import Reply, Result, Transport


class Retries:
    """How a client repeats its calls, whether it has ever reached its daemon, and whether it has been closed."""

    def __init__(self, settings: Settings, options: ClientOptions) -> None:
        self.address = settings.address
        self.max_tries = options.get("max_tries", 120)
        self.delay = options.get("retry_delay", 1.0)
        self.has_reached_daemon = False
        self.is_closed = False


@dataclass(frozen=True)
class Caller:
    """A transport, with the rules for repeating its calls."""

    transport: Transport
    retries: Retries

    async def call(self, method: str, request: Message, reply_type: type[Reply]) -> Reply:
        """Makes a unary call, and repeats it while it fails retryably."""
        return await self.retry(lambda: self.transport.unary(method, request, reply_type))

    async def tidy_up(self, method: str, request: Message) -> None:
        """Tries once to delete something. The outcome of the work before matters more than a failure here."""
        with suppress(ProverdError, TimeoutError):
            await self._unless_closed(lambda: self.transport.unary(method, request, Empty))

    async def retry(self, attempt: Callable[[], Awaitable[Result]]) -> Result:
        await self._unless_closed(self._reach_daemon)
        for _ in range(1, self.retries.max_tries):
            try:
                return await self._unless_closed(attempt)
            except Fault as fault:
                if not fault.retryable:
                    raise
            await self.pause()
        return await self._unless_closed(attempt)

    async def pause(self) -> None:
        # The jitter keeps clients that were turned away together from coming back together.
        await self.transport.sleep(self.retries.delay * random.uniform(0.5, 1.5))

    async def _unless_closed(self, attempt: Callable[[], Awaitable[Result]]) -> Result:
        """gRPC has several errors for a channel that is closed, and some look like a passing fault."""
        try:
            return await attempt()
        except Exception:
            if self.retries.is_closed:
                raise closed() from None
            raise

    async def _reach_daemon(self) -> None:
        """Fails at once for a daemon that has never answered. A wrong address or certificate does not mend itself."""
        if self.retries.has_reached_daemon:
            return
        try:
            await self.transport.unary("/grpc.health.v1.Health/Check", Empty(), Empty)
        except ProverdError as error:
            if error.code == StatusCode.UNAVAILABLE:
                message = f"no daemon answers at {self.retries.address}: {error.message}"
                raise Fault(error.code, error.reason, message) from None
        self.retries.has_reached_daemon = True
