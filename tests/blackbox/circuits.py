"""Circuits of any size, written in circom's formats without proverd's help."""

import struct
from dataclasses import dataclass
from pathlib import Path

BN254_ORDER = 21888242871839275222246405745257275088548364400416034343698204186575808495617
FIELD = struct.pack("<I", 32) + BN254_ORDER.to_bytes(32, "little")


@dataclass(frozen=True)
class Circuit:
    folder: Path

    @property
    def key(self) -> Path:
        return self.folder / "circuit.zkey"

    @property
    def r1cs(self) -> Path:
        return self.folder / "circuit.r1cs"

    @property
    def wasm(self) -> Path:
        return self.folder / "circuit.wasm"

    @property
    def witness(self) -> Path:
        return self.folder / "witness.wtns"

    @property
    def verifying_key(self) -> Path:
        return self.folder / "verification_key.json"

    @property
    def proof(self) -> Path:
        return self.folder / "proof.json"

    @property
    def public(self) -> Path:
        return self.folder / "public.json"


def container(magic: bytes, version: int, *sections: bytes) -> bytes:
    bodies = (struct.pack("<IQ", number, len(body)) + body for number, body in enumerate(sections, 1))
    return magic + struct.pack("<II", version, len(sections)) + b"".join(bodies)


def write_squarings(circuit: Circuit, count: int, secret: int = 3**150) -> None:
    """Wire 2 is secret, each constraint squares a wire into the next, and the last square is public."""
    wires = [*range(2, count + 2), 1]
    values = [1] * (count + 2)
    for step, wire in enumerate(wires):
        values[wire] = pow(values[wires[step - 1]], 2, BN254_ORDER) if step else secret
    term = [struct.pack("<II", 1, wire) + (1).to_bytes(32, "little") for wire in wires]
    header = FIELD + struct.pack("<IIIIQI", len(values), 1, 0, 1, len(values), count)
    constraints = b"".join(term[step] * 2 + term[step + 1] for step in range(count))
    labels = struct.pack(f"<{len(values)}Q", *range(len(values)))
    circuit.r1cs.write_bytes(container(b"r1cs", 1, header, constraints, labels))
    plain = b"".join(value.to_bytes(32, "little") for value in values)
    circuit.witness.write_bytes(container(b"wtns", 2, FIELD + struct.pack("<I", len(values)), plain))
    circuit.public.write_text(f'["{values[1]}"]')
