"""Verifying one proof, or the proofs of a stream that are waiting."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ._caller import Caller
from ._errors import ProverdError, Refused, from_problem, incomplete_reply, refusal
from ._files import MAX_INLINE_BYTES
from ._proofs import Verifiable, verifiable_message
from .v1 import verifier_pb2 as api
from .v1.common_pb2 import CircuitRef, Proof

_VERIFIER = "/proverd.v1.Verifier"

Waiting = api.VerifyRequest | Refused
"""An item of a stream as a request, or the reason why it cannot be sent."""


@dataclass(frozen=True)
class Verdict:
    """The answer for one item of a stream. It is true only if the item is valid."""

    valid: bool
    key_sha256: str = ""
    """The key under which the verdict holds."""
    error: ProverdError | None = None
    """Why the item got no verdict, if it got none."""

    def __bool__(self) -> bool:
        return self.valid


def _request(circuit: str, proof: Proof) -> api.VerifyRequest:
    request = api.VerifyRequest(circuit=CircuitRef(name=circuit), proof=proof)
    if request.ByteSize() > MAX_INLINE_BYTES:
        raise refusal("LIMIT_EXCEEDED", f"the proof and its public signals take over {MAX_INLINE_BYTES >> 20} MiB")
    return request


def _verdict_of(response: api.VerifyResponse) -> Verdict:
    if response.verdict not in (api.VERDICT_VALID, api.VERDICT_INVALID):
        raise incomplete_reply("verdict")
    return Verdict(response.verdict == api.VERDICT_VALID, response.key_sha256)


async def verify(caller: Caller, circuit: str, proof: Proof) -> bool:
    response = await caller.call(f"{_VERIFIER}/Verify", _request(circuit, proof), api.VerifyResponse)
    return _verdict_of(response).valid


def prepare(circuit: str, item: Verifiable) -> Waiting:
    try:
        return _request(circuit, verifiable_message(item))
    except Refused as error:
        return error


def split_into_batches(items: Sequence[Waiting]) -> Iterator[list[Waiting]]:
    """Cuts the items into runs that each fit a message."""
    batch: list[Waiting] = []
    batch_bytes = 0
    for item in items:
        item_bytes = 0 if isinstance(item, Refused) else item.ByteSize()
        if batch_bytes + item_bytes > MAX_INLINE_BYTES:
            yield batch
            batch = []
            batch_bytes = 0
        batch.append(item)
        batch_bytes += item_bytes
    yield batch


async def verify_batch(caller: Caller, batch: Sequence[Waiting]) -> list[Verdict]:
    """Answers each item. Those that meet a retryable fault are sent again, and a fault that lasts is raised."""
    verdicts = {place: Verdict(False, error=item) for place, item in enumerate(batch) if isinstance(item, Refused)}
    requests = {place: item for place, item in enumerate(batch) if not isinstance(item, Refused)}

    async def attempt() -> None:
        places = [place for place in requests if place not in verdicts]
        request = api.BatchVerifyRequest(requests=[requests[place] for place in places])
        reply = await caller.transport.unary(f"{_VERIFIER}/BatchVerify", request, api.BatchVerifyResponse)
        if len(reply.results) != len(places):
            raise incomplete_reply("answer for each proof")
        passing_fault = None
        for place, result in zip(places, reply.results, strict=True):
            if not result.HasField("problem"):
                verdicts[place] = _verdict_of(result.response)
            elif result.problem.retryable:
                passing_fault = from_problem(result.problem)
            else:
                verdicts[place] = Verdict(False, error=from_problem(result.problem))
        if passing_fault:
            raise passing_fault

    if requests:
        await caller.retry(attempt)
    return [verdicts[place] for place in range(len(batch))]
