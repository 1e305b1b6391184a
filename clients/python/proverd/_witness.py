"""What a proof is made from."""

import os
from collections.abc import Mapping
from dataclasses import dataclass

from ._files import FilePath, Source, read_text
from ._values import to_json

Witness = Mapping[str, object] | FilePath | bytes
"""The circuit's inputs by name, the path of a `.json` of them or of a `.wtns`, or the bytes of a `.wtns`."""


@dataclass(frozen=True)
class OpenWitness:
    """A witness as the bytes that are sent."""

    source: Source
    is_inputs: bool


def open_witness(witness: Witness) -> OpenWitness:
    if isinstance(witness, bytes | bytearray | memoryview):
        return OpenWitness(Source(bytes(witness)), is_inputs=False)
    if not isinstance(witness, str | os.PathLike):
        return OpenWitness(Source(to_json(witness, "the inputs").encode()), is_inputs=True)
    if os.fspath(witness).lower().endswith(".json"):
        return OpenWitness(Source(read_text(witness).encode()), is_inputs=True)
    return OpenWitness(Source(witness), is_inputs=False)
