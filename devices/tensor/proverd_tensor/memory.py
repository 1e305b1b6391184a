"""Keeping within a budget of memory."""

import threading
from collections import OrderedDict
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import Generic, Protocol, TypeVar

import grpc

from .wire import Refusal

# With more at once, each would be late enough for its caller's watchdog.
MAX_CALLS = 32


class Sized(Protocol):
    @property
    def device_bytes(self) -> int: ...


Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value", bound=Sized)


class Kept(Generic[Key, Value]):
    """Values that were used longest ago make room for new ones."""

    _OVERHEAD_BYTES = 4096

    def __init__(self, room_bytes: int) -> None:
        self._values: OrderedDict[Key, Value] = OrderedDict()
        self._free_bytes = room_bytes
        self._lock = threading.RLock()

    def keep(self, key: Key, value: Value) -> None:
        with self._lock:
            self.forget(key)
            self._free_bytes -= value.device_bytes + self._OVERHEAD_BYTES
            while self._free_bytes < 0 and self._values:
                self.forget(next(iter(self._values)))
            self._values[key] = value

    def get(self, key: Key) -> Value | None:
        with self._lock:
            if key in self._values:
                self._values.move_to_end(key)
            return self._values.get(key)

    def forget(self, key: Key) -> None:
        with self._lock:
            if key in self._values:
                self._free_bytes += self._values.pop(key).device_bytes + self._OVERHEAD_BYTES


class Admission:
    """Bounds the calls under way. It never waits, since the caller has other devices."""

    def __init__(self, most_bytes: int) -> None:
        self._most_bytes = most_bytes
        self._lock = threading.Lock()
        # Calls that wait their turn hold only their inputs, so there is room for a few of the largest.
        self._room_bytes = self._free_bytes = 4 * most_bytes

    @contextmanager
    def reserve(self, count: int) -> Iterator[None]:
        if count > self._most_bytes:
            message = f"the work needs {count} bytes; this worker's limit is {self._most_bytes}"
            raise Refusal(message, grpc.StatusCode.FAILED_PRECONDITION)
        count = max(count, self._room_bytes // MAX_CALLS)
        with self._lock:
            if count > self._free_bytes:
                raise Refusal("the worker is busy", grpc.StatusCode.RESOURCE_EXHAUSTED)
            self._free_bytes -= count
        try:
            yield
        finally:
            with self._lock:
                self._free_bytes += count
