"""Proving within one call. The witness never reaches the daemon's disk, and a disconnect cancels the work."""

from collections.abc import Iterator

from ._caller import Caller
from ._errors import incomplete_reply
from ._proofs import Proof, proof_of
from ._witness import Witness, open_witness
from .v1 import prover_pb2 as api
from .v1.common_pb2 import PROOF_ENCODING_SNARKJS, CircuitRef


def prove_request(circuit: str) -> api.ProveRequest:
    """Returns a request that still lacks its witness."""
    return api.ProveRequest(circuit=CircuitRef(name=circuit), encoding=PROOF_ENCODING_SNARKJS)


def _messages(request: api.ProveRequest, chunks: Iterator[bytes], is_inputs: bool) -> Iterator[api.StreamProveRequest]:
    yield api.StreamProveRequest(request=request)
    for chunk in chunks:
        yield api.StreamProveRequest(input_json_chunk=chunk) if is_inputs else api.StreamProveRequest(wtns_chunk=chunk)


async def prove(caller: Caller, circuit: str, witness: Witness) -> Proof:
    request = prove_request(circuit)
    opened = await caller.transport.offload(lambda: open_witness(witness))

    # Unlike `Prove`, `StreamProve` takes any size, and is never silent for long enough that a proxy cuts it.
    async def attempt() -> api.ProveResponse:
        last = api.StreamProveResponse()
        with opened.source.sending() as chunks:
            messages = _messages(request, chunks, opened.is_inputs)
            method = "/proverd.v1.Prover/StreamProve"
            await caller.transport.stream(method, messages, api.StreamProveResponse, last.CopyFrom)
        if not last.HasField("result"):
            raise incomplete_reply("proof")
        return last.result

    return proof_of(await caller.retry(attempt))
