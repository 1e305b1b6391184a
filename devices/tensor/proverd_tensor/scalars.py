"""Vectors of field elements on the accelerator, and the element-wise operators."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.typing import NDArray

from .field import Field, field_of, widen
from .residues import element_bytes

Bytes = NDArray[np.uint8]

SMALLEST = 64
# A reduction's intermediate values are eight times its input, so long vectors go through it in blocks.
BLOCK = 1 << 14


def capacity(length: int) -> int:
    """Vectors are padded to this, so that few shapes are ever compiled."""
    return max(SMALLEST, 1 << (length - 1).bit_length())


def padded(rows: Bytes, count: int) -> Bytes:
    return rows if len(rows) == count else np.pad(rows, [(0, count - len(rows))] + [(0, 0)] * (rows.ndim - 1))


def in_blocks(function: Callable[..., Array], *arrays: Array) -> Array:
    """Applies a function that treats each row by itself."""
    if len(arrays[0]) <= BLOCK:
        return function(*arrays)
    blocks = [array.reshape(-1, BLOCK, *array.shape[1:]) for array in arrays]
    results: Array = lax.map(lambda parts: function(*parts), blocks)
    return results.reshape(-1, *results.shape[2:])


class Scalars(NamedTuple):
    modulus: int
    length: int
    # The rows from `length` on hold reduced elements that mean nothing.
    rows: Array

    @property
    def field(self) -> Field:
        return field_of(self.modulus)

    @property
    def device_bytes(self) -> int:
        return self.rows.nbytes

    @staticmethod
    def from_bytes(modulus: int, data: Bytes) -> "Scalars":
        rows = data.reshape(-1, element_bytes(modulus))
        return Scalars(modulus, len(rows), _enter(field_of(modulus), padded(rows, capacity(len(rows)))))

    @staticmethod
    def from_integers(modulus: int, values: Sequence[int]) -> "Scalars":
        data = b"".join(value.to_bytes(element_bytes(modulus), "little") for value in values)
        return Scalars.from_bytes(modulus, np.frombuffer(data, np.uint8))

    def to_bytes(self) -> bytes:
        return np.asarray(_leave(self.field, self.rows))[: self.length].tobytes()

    def to_integers(self) -> list[int]:
        data = self.to_bytes()
        size = element_bytes(self.modulus)
        return [int.from_bytes(data[start : start + size], "little") for start in range(0, len(data), size)]

    def add(self, other: "Scalars") -> "Scalars":
        return self._replace(rows=_add(self.field, self.rows, other.rows, 1))

    def subtract(self, other: "Scalars") -> "Scalars":
        return self._replace(rows=_add(self.field, self.rows, other.rows, -1))

    def multiply(self, other: "Scalars") -> "Scalars":
        return self._replace(rows=_multiply(self.field, self.rows, other.rows))

    def scale(self, factor: "Scalars") -> "Scalars":
        return self._replace(rows=_scale(self.field, self.rows, factor.rows))

    def window(self, start: int, length: int) -> "Scalars":
        return Scalars(self.modulus, length, self.rows_from(start, capacity(length)))

    def rows_from(self, start: int, count: int) -> Array:
        """With zeros past the vector's end."""
        rows: Array = _window(self.rows, start, self.length, count)
        return rows

    def rotate_left(self, by: int) -> "Scalars":
        return self._replace(rows=_rotate(self.rows, by, max(self.length, 1)))


@jax.jit
def _enter(field: Field, data: Array) -> Array:
    return in_blocks(field.from_bytes, data)


@jax.jit
def _leave(field: Field, rows: Array) -> Array:
    return in_blocks(field.to_bytes, rows)


@jax.jit
def _add(field: Field, a: Array, b: Array, sign: Array) -> Array:
    return in_blocks(lambda a, b: field.reduce(widen(a) + sign * widen(b)), a, b)


@jax.jit
def _multiply(field: Field, a: Array, b: Array) -> Array:
    return in_blocks(field.multiply, a, b)


@jax.jit
def _scale(field: Field, rows: Array, factor: Array) -> Array:
    return in_blocks(lambda block: field.multiply(block, factor[0]), rows)


@partial(jax.jit, static_argnames="count")
def _window(rows: Array, start: Array, end: Array, count: int) -> Array:
    places = start + jnp.arange(count)
    return jnp.where((places < end)[:, None], jnp.take(rows, places, axis=0, mode="clip"), 0)


@jax.jit
def _rotate(rows: Array, by: Array, length: Array) -> Array:
    return jnp.take(rows, (jnp.arange(len(rows)) + by) % length, axis=0, mode="clip")
