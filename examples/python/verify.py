"""Verifies a file of {"proof": ..., "public": [...]} lines over one stream, and prints an answer for each."""

import json
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path

import grpc
from connection import Daemon
from failure import Exit, Failure
from proverd.v1 import common_pb2, verifier_pb2

# A message over 4 MiB would end the whole stream.
MAX_PROOF_BYTES = 7 << 19

# The number of each line that awaits its answer, and why it could not be parsed.
Pending = deque[tuple[int, str | None]]


def parse(text: str) -> common_pb2.Proof:
    match json.loads(text):
        case {"proof": proof, "public": public} | {"proof": proof, "publicSignals": public}:
            files = common_pb2.SnarkjsProof(proof_json=json.dumps(proof), public_json=json.dumps(public))
        case _:
            raise ValueError('expected an object with "proof" and "public"')
    if files.ByteSize() > MAX_PROOF_BYTES:
        raise ValueError("the line is too long")
    return common_pb2.Proof(snarkjs=files)


def messages(name: str, lines: Iterable[bytes], pending: Pending) -> Iterator[verifier_pb2.StreamVerifyRequest]:
    for number, line in enumerate(lines, 1):
        if not (text := line.decode("utf-8-sig", "replace").strip()):
            continue
        try:
            proof, malformed = parse(text), None
        except (ValueError, RecursionError) as error:
            # It goes with no proof. The daemon's refusal then keeps its place among the answers.
            proof, malformed = None, str(error)
        pending.append((number, malformed))
        request = verifier_pb2.VerifyRequest(circuit=common_pb2.CircuitRef(name=name), proof=proof)
        yield verifier_pb2.StreamVerifyRequest(requests=[request])


def answer(result: verifier_pb2.VerifyResult, number: int, malformed: str | None) -> tuple[Exit, str]:
    if malformed:
        return Exit.REFUSED, f"refused: line {number}: MALFORMED: {malformed}"
    if result.response.verdict == verifier_pb2.VERDICT_VALID:
        return Exit.DONE, "valid"
    if result.response.verdict == verifier_pb2.VERDICT_INVALID:
        return Exit.INVALID, "invalid"
    failure = Failure.of(result.problem)
    # A fault says nothing about the proof: send it again, and do not reject it.
    return failure.exit, f"{'refused' if failure.exit == Exit.REFUSED else 'fault'}: line {number}: {failure}"


def verify(daemon: Daemon, name: str, path: Path) -> Exit:
    pending: Pending = deque()
    seen: set[Exit] = set()
    with path.open("rb") as lines:
        # gRPC sends from a thread of its own. Sending everything before reading would stall both ends.
        for result in daemon.verifier.StreamVerify(messages(name, lines, pending), metadata=daemon.auth):
            status, text = answer(result, *pending.popleft())
            print(text, flush=True)
            seen.add(status)
    if pending:
        raise Failure(grpc.StatusCode.INTERNAL, "INTERNAL", "the stream ended before its last answer")
    if not seen:
        raise Failure(grpc.StatusCode.INVALID_ARGUMENT, "MALFORMED", f"{path} holds no proof")
    return max(seen)
