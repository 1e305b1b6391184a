"""Repeats what may succeed later, and nothing else."""

import os
import random
import sys
import time
from collections.abc import Callable
from typing import TypeVar

import grpc
from failure import Failure

T = TypeVar("T")

FIRST_DELAY = 0.25
LONGEST_DELAY = 5.0


class Backoff:
    """The waits within one run of faults."""

    def __init__(self) -> None:
        self.delay = FIRST_DELAY
        self.deadline: float | None = None

    def wait(self, failure: Failure) -> None:
        """Sleeps until the next try is due, or raises the failure if there is to be none."""
        if self.deadline is None:
            self.deadline = time.monotonic() + float(os.environ.get("RETRY_SECONDS") or 120)
        # Never sooner than the daemon asks. The jitter keeps clients from returning together.
        pause = failure.retry_after + self.delay * random.uniform(0.5, 1)
        if not failure.retryable or time.monotonic() + pause > self.deadline:
            raise failure
        print(f"retrying in {pause:.2f} s after {failure}", file=sys.stderr)
        time.sleep(pause)
        self.delay = min(2 * self.delay, LONGEST_DELAY)


def retry(call: Callable[[], T]) -> T:
    """The call must be safe to repeat: one that seemed to fail may have taken effect."""
    backoff = Backoff()
    while True:
        try:
            return call()
        except grpc.RpcError as error:
            backoff.wait(Failure.of(error))
