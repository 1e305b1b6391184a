"""The daemon has the circuit `small`, and a JOB that never starts."""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor
from unittest import TestCase

from proverd import AsyncClient, Client, Fault, Refused

raises = TestCase().assertRaisesRegex
JOB = os.environ["JOB"]


def failing(items):
    yield from items
    raise KeyError("of the source")


with Client() as client, ThreadPoolExecutor(1) as pool:
    made = client.prove("small", {"small": 2.0, "other": b"\3", "tag": (True,)})
    assert made.public == ["6", "1"]
    with raises(TypeError, "programme"):
        client.add_circuit("sp1", "vk.bin", programme=b"1" * 32)
    with raises(Refused, "program is empty"):
        client.add_circuit("sp1", "vk.bin", program="")

    verdicts = client.verify_stream("small", failing([made, None]))
    assert next(verdicts) and not next(verdicts)
    with raises(KeyError, "of the source"):
        next(verdicts)

    with raises(TimeoutError, "timeout"):
        client.job(JOB).wait(timeout=0.1)
    waiting = pool.submit(client.job(JOB).wait)
    client.verify("small", made.proof, made.public)
    client.close()
    with raises(Fault, "was closed"):
        waiting.result()


async def cancelled_source():
    yield made
    raise asyncio.CancelledError("of the source")


async def main():
    async with AsyncClient() as client:
        verdicts = client.verify_stream("small", cancelled_source())
        assert await anext(verdicts)
        with raises(asyncio.CancelledError, "of the source"):
            await anext(verdicts)
        waiting = asyncio.create_task(client.job(JOB).wait())
        await client.verify("small", made.proof, made.public)
    with raises(Fault, "was closed"):
        await waiting


asyncio.run(main())
