"""Proofs and receipts, as Python's values and as the API's messages."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_args

from ._errors import refusal
from ._values import to_bytes, to_json
from .v1 import common_pb2 as api
from .v1.prover_pb2 import ProveResponse

Encoding = Literal["gnark", "arkworks", "bellman", "evm"]
"""The toolchain that wrote a proof and its public signals as bytes. "evm" is the words for a Solidity verifier."""

# A receipt's names for its program, its output and its proof, by the field of `Proof` that takes it.
_RECEIPT_FIELDS = {"sp1": ("vkey", "publicValues", "proof"), "risc0": ("image_id", "journal", "seal")}


@dataclass(frozen=True)
class Proof:
    """A proof that the daemon has made and verified."""

    proof: dict[str, Any]
    """What snarkjs writes to `proof.json`."""
    public: list[str]
    """The public signals in decimal, as in `public.json`."""
    key_sha256: str
    """The key that made it."""


Verifiable = Proof | Mapping[str, object]
"""A `Proof`, a receipt, or `{"proof": …, "public": …}`, which has an `"encoding"` too if those are bytes."""


def proof_of(response: ProveResponse) -> Proof:
    if not response.proof.HasField("snarkjs"):
        raise refusal("WRONG_STATE", "the job did not make a proof in snarkjs's encoding")
    files = response.proof.snarkjs
    return Proof(json.loads(files.proof_json), json.loads(files.public_json), response.key_sha256)


def proof_message(proof: object, public: object, encoding: object) -> api.Proof:
    if encoding is None:
        files = api.SnarkjsProof(proof_json=to_json(proof, "the proof"), public_json=to_json(public, "the signals"))
        return api.Proof(snarkjs=files)
    if encoding not in get_args(Encoding):
        raise refusal("BAD_REQUEST", f"there is no encoding {encoding!r}")
    message = api.Proof()
    binary = getattr(message, str(encoding))
    binary.proof = to_bytes(proof, "the proof")
    binary.public_signals = to_bytes(public, "the signals")
    return message


def receipt_message(receipt: Mapping[str, object]) -> api.Proof:
    zkvms = [zkvm for zkvm, (program, _, _) in _RECEIPT_FIELDS.items() if program in receipt]
    if len(zkvms) != 1:
        raise refusal("MALFORMED", "a receipt has either vkey, publicValues and proof, or image_id, journal and seal")
    program, output, proof = (to_bytes(receipt.get(name), name) for name in _RECEIPT_FIELDS[zkvms[0]])
    message = api.Proof()
    getattr(message, zkvms[0]).CopyFrom(api.Receipt(program=program, public_values=output, proof=proof))
    return message


def verifiable_message(item: Verifiable) -> api.Proof:
    if isinstance(item, Proof):
        return proof_message(item.proof, item.public, None)
    if not isinstance(item, Mapping):
        raise refusal("MALFORMED", f"a {type(item).__name__} is neither a proof nor a receipt")
    signals = [item[name] for name in ("public", "publicSignals") if name in item]
    is_receipt = any(program in item for program, _, _ in _RECEIPT_FIELDS.values())
    # With two statements, the caller could act on the one that was not verified.
    if len(signals) + is_receipt != 1:
        raise refusal("MALFORMED", "an item is either a receipt, or a proof with one list of public signals")
    return receipt_message(item) if is_receipt else proof_message(item.get("proof"), signals[0], item.get("encoding"))
