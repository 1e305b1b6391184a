"""Reads a stream ahead of its consumer, and hands over all that has come.

A quick stream thus goes in large groups, and the item of a slow one waits for no other. If the stream raises, the items
before that are handed over first.
"""

import asyncio
import queue
import threading
from collections.abc import AsyncGenerator, AsyncIterable, Generator, Iterable
from dataclasses import dataclass
from typing import TypeVar

Item = TypeVar("Item")

# The daemon takes up to 4,096 proofs in a call, and gains nothing from more than this.
_MOST_ITEMS = 1024


@dataclass(frozen=True)
class _End:
    error: BaseException | None = None


def _take_waiting(
    first: Item | _End, waiting: queue.Queue[Item | _End] | asyncio.Queue[Item | _End]
) -> tuple[list[Item], _End | None]:
    taken = [first, *(waiting.get_nowait() for _ in range(waiting.qsize()))]
    last = taken[-1]
    return [item for item in taken if not isinstance(item, _End)], last if isinstance(last, _End) else None


def groups(items: Iterable[Item]) -> Generator[list[Item], None, None]:
    """Reads on a thread."""
    waiting: queue.Queue[Item | _End] = queue.Queue(_MOST_ITEMS)
    is_abandoned = threading.Event()

    def read() -> None:
        try:
            for item in items:
                waiting.put(item)
                if is_abandoned.is_set():
                    return
            waiting.put(_End())
        except BaseException as error:
            waiting.put(_End(error))

    threading.Thread(target=read, name="proverd-read-ahead", daemon=True).start()
    end = None
    try:
        while not end:
            group, end = _take_waiting(waiting.get(), waiting)
            yield group
    finally:
        is_abandoned.set()
        # Frees the reader, if it waits for room.
        _take_waiting(_End(), waiting)
    if end.error:
        raise end.error


async def async_groups(items: AsyncIterable[Item]) -> AsyncGenerator[list[Item], None]:
    """Reads on a task."""
    waiting: asyncio.Queue[Item | _End] = asyncio.Queue(_MOST_ITEMS)

    async def read() -> None:
        try:
            async for item in items:
                await waiting.put(item)
            await waiting.put(_End())
        except (Exception, asyncio.CancelledError) as error:
            # Unless the consumer has cancelled this task, a cancellation is the stream's own failure.
            if not reader.cancelling():
                await waiting.put(_End(error))

    reader = asyncio.create_task(read())
    end = None
    try:
        while not end:
            group, end = _take_waiting(await waiting.get(), waiting)
            yield group
    finally:
        reader.cancel()
    if end.error:
        raise end.error
