"""Vectors as the Engine service sends them, and what a call is refused with."""

from typing import NamedTuple

import grpc
import numpy as np
from proverd.v1 import common_pb2, engine_pb2

from . import curves
from .residues import element_bytes
from .scalars import Bytes

CURVES = {
    common_pb2.CURVE_BN254: curves.BN254,
    common_pb2.CURVE_BLS12_381: curves.BLS12_381,
    common_pb2.CURVE_BLS12_377: curves.BLS12_377,
}
SCALAR = engine_pb2.ELEMENT_KIND_SCALAR
G1 = engine_pb2.ELEMENT_KIND_G1


class Refusal(Exception):
    """Its message is sent to the caller, so it holds no values."""

    def __init__(self, message: str, code: grpc.StatusCode = grpc.StatusCode.INVALID_ARGUMENT) -> None:
        super().__init__(message)
        self.code = code


def curve_named(name: common_pb2.Curve.ValueType) -> curves.Curve:
    if name not in CURVES:
        raise Refusal("the curve is not known")
    return CURVES[name]


class Shape(NamedTuple):
    curve: curves.Curve
    kind: engine_pb2.ElementKind.ValueType
    length: int

    @staticmethod
    def checked(curve: curves.Curve, kind: engine_pb2.ElementKind.ValueType, length: int) -> "Shape":
        if kind in (engine_pb2.ELEMENT_KIND_G2, engine_pb2.ELEMENT_KIND_FQ12):
            raise Refusal("the tensor device has neither G2 nor pairings", grpc.StatusCode.UNIMPLEMENTED)
        if kind not in (SCALAR, G1):
            raise Refusal("a vector has no known kind")
        return Shape(curve, kind, length)

    @property
    def modulus(self) -> int:
        return self.curve.r if self.kind == SCALAR else self.curve.p

    @property
    def wire_bytes(self) -> int:
        return self.length * element_bytes(self.modulus) * (1 if self.kind == SCALAR else 2)


class Receiver:
    """Takes a vector in chunks that are cut anywhere. The caller has made sure that there is memory for it."""

    def __init__(self, shape: Shape) -> None:
        self._shape = shape
        self._filled = 0
        self._data = np.empty(shape.wire_bytes, np.uint8)

    def push(self, chunk: bytes) -> None:
        if self._filled + len(chunk) > len(self._data):
            raise Refusal("a vector is longer than its length")
        self._data[self._filled : self._filled + len(chunk)] = np.frombuffer(chunk, np.uint8)
        self._filled += len(chunk)

    def finish(self) -> Bytes:
        if self._filled < len(self._data):
            raise Refusal(f"a vector is truncated by {len(self._data) - self._filled} bytes")
        if not _all_below(self._data, self._shape.modulus):
            raise Refusal("a value of a vector is out of range")
        return self._data


def _all_below(data: Bytes, modulus: int) -> bool:
    size = element_bytes(modulus)
    words = data.view("<u8").reshape(-1, size // 8)
    is_below = np.zeros(len(words), np.bool_)
    for column, limit in zip(words.T, np.frombuffer(modulus.to_bytes(size, "little"), "<u8"), strict=True):
        is_below = (column < limit) | (column == limit) & is_below
    return bool(is_below.all())
