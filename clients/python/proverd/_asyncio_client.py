"""The client for asyncio."""

from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Iterable, Mapping, Sequence
from contextlib import aclosing
from typing import Self, Unpack

import grpc

from . import _circuits, _jobs, _proving, _read_ahead, _verifying
from ._caller import Caller, Retries
from ._circuits import Circuit, KeyOptions
from ._files import FilePath
from ._jobs import JobOptions
from ._proofs import Encoding, Proof, Verifiable, proof_message, receipt_message
from ._settings import ClientOptions, Metadata, read_settings
from ._transport import AsyncioTransport
from ._verifying import Verdict, Waiting
from ._witness import Witness

Items = Iterable[Verifiable] | AsyncIterable[Verifiable]


async def _prepare_each(circuit: str, items: Items) -> AsyncIterator[Waiting]:
    if isinstance(items, AsyncIterable):
        async for item in items:
            yield _verifying.prepare(circuit, item)
    else:
        for item in items:
            yield _verifying.prepare(circuit, item)


class AsyncClient:
    """`Client` for asyncio. Make it on the loop that will use it. For a timeout, use `asyncio.timeout`."""

    channel: grpc.aio.Channel
    """For the other calls of the API, whose stubs are in `proverd.v1`."""
    metadata: Metadata
    """The token, which each of those calls must be given."""

    def __init__(self, server: str | None = None, **options: Unpack[ClientOptions]) -> None:
        settings = read_settings(server, options)
        self.channel = settings.asyncio_channel()
        self.metadata = settings.metadata
        self._blocking_channel = settings.blocking_channel()
        transport = AsyncioTransport(self.channel, self._blocking_channel, self.metadata)
        self._caller = Caller(transport, Retries(settings, options))

    async def add_circuit(self, name: str, key: FilePath, **options: Unpack[KeyOptions]) -> Circuit:
        """See `Client.add_circuit`."""
        return await _circuits.add_circuit(self._caller, name, key, options)

    async def prove(self, circuit: str, witness: Witness) -> Proof:
        """See `Client.prove`. Cancelling the task cancels the daemon's work."""
        return await _proving.prove(self._caller, circuit, witness)

    async def submit(self, circuit: str, witness: Witness, **options: Unpack[JobOptions]) -> "AsyncJob":
        """See `Client.submit`."""
        return AsyncJob(self._caller, await _jobs.submit(self._caller, circuit, witness, options))

    def job(self, job_id: str) -> "AsyncJob":
        """See `Client.job`."""
        return AsyncJob(self._caller, job_id)

    async def verify(
        self,
        circuit: str,
        proof: Mapping[str, object] | bytes | str,
        public: Sequence[int | str] | bytes | str,
        *,
        encoding: Encoding | None = None,
    ) -> bool:
        """See `Client.verify`."""
        return await _verifying.verify(self._caller, circuit, proof_message(proof, public, encoding))

    async def verify_receipt(self, circuit: str, receipt: Mapping[str, object]) -> bool:
        """See `Client.verify_receipt`."""
        return await _verifying.verify(self._caller, circuit, receipt_message(receipt))

    async def verify_stream(self, circuit: str, items: Items) -> AsyncGenerator[Verdict, None]:
        """See `Client.verify_stream`. The items are read on the loop, so an iterable that waits must be async."""
        async with aclosing(_read_ahead.async_groups(_prepare_each(circuit, items))) as groups:
            async for group in groups:
                for batch in _verifying.split_into_batches(group):
                    for verdict in await _verifying.verify_batch(self._caller, batch):
                        yield verdict

    async def close(self) -> None:
        """Closes the connection, and ends the calls that are under way. Jobs go on."""
        self._caller.retries.is_closed = True
        self._blocking_channel.close()
        await self.channel.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


class AsyncJob:
    """`Job` for asyncio."""

    id: str
    """With it, `AsyncClient.job` finds the job again."""

    def __init__(self, caller: Caller, job_id: str) -> None:
        self._caller = caller
        self.id = job_id

    async def wait(self) -> Proof:
        """Returns the proof, or raises the job's failure. If the task is cancelled, the job goes on."""
        return await _jobs.wait(self._caller, self.id)

    async def cancel(self) -> None:
        """Ends the job, unless it has ended."""
        await _jobs.cancel(self._caller, self.id)
