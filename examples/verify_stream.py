"""Streams proofs to proverd, and prints the answer for each.

    python verify_stream.py 127.0.0.1:50051 transfer proofs.jsonl

Each line of the file is {"proof": ..., "public": [...]}. docs/verifying.md shows how to generate the client.
"""

import itertools
import json
import sys
from collections.abc import Iterable, Iterator

import grpc
from proverd.v1 import common_pb2, verifier_pb2, verifier_pb2_grpc

# Larger messages cost less for each proof. A node would send whatever has arrived.
PROOFS_IN_A_MESSAGE = 128


def request_for(circuit: str, line: str) -> verifier_pb2.VerifyRequest:
    entry = json.loads(line)
    files = common_pb2.SnarkjsProof(proof_json=json.dumps(entry["proof"]), public_json=json.dumps(entry["public"]))
    return verifier_pb2.VerifyRequest(
        circuit=common_pb2.CircuitRef(name=circuit), proof=common_pb2.Proof(snarkjs=files)
    )


def messages(circuit: str, lines: Iterable[str]) -> Iterator[verifier_pb2.StreamVerifyRequest]:
    requests = (request_for(circuit, line) for line in lines if line.strip())
    while some := list(itertools.islice(requests, PROOFS_IN_A_MESSAGE)):
        yield verifier_pb2.StreamVerifyRequest(requests=some)


def answer(result: verifier_pb2.VerifyResult) -> str:
    if result.HasField("problem"):
        # A retryable problem says nothing about the proof, and is no reason to reject it.
        return f"{'retry' if result.problem.retryable else 'refused'}: {result.problem.reason}"
    return "valid" if result.response.verdict == verifier_pb2.VERDICT_VALID else "invalid"


def main(address: str, circuit: str, path: str) -> None:
    with grpc.insecure_channel(address) as channel, open(path, encoding="utf-8-sig") as lines:
        for result in verifier_pb2_grpc.VerifierStub(channel).StreamVerify(messages(circuit, lines)):
            print(answer(result))


if __name__ == "__main__":
    main(*sys.argv[1:])
