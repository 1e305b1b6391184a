"""Arithmetic modulo a prime, in residues. `residues` has the method and proves its bounds.

Elements lie along an array's last axis. They are stored as int16, and `widen` gives the int32 in which callers
add and multiply them before they `reduce`.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from .residues import FRACTION_BITS, centred, element_bytes, fraction, residues_for


def widen(elements: Array) -> Array:
    return elements.astype(jnp.int32)


def split_bytes(values: Array, axis: int = -1) -> Array:
    """The signed low bytes of all values, and then the high ones."""
    high = (values + 128) >> 8
    return jnp.concatenate([values - (high << 8), high], axis).astype(jnp.int8)


def join_bytes(sums: Array, axis: int = -1) -> Array:
    low, high = jnp.split(sums, 2, axis)
    return low + (high << 8)


def carry(limbs: Array) -> tuple[Array, Array]:
    """The bytes of the number whose limbs in base 256 these are, and what is left above them."""

    def step(pending: Array, limb: Array) -> tuple[Array, Array]:
        return (pending + limb) >> 8, (pending + limb) & 255

    left, digits = lax.scan(step, jnp.zeros_like(limbs[..., 0]), jnp.moveaxis(limbs, -1, 0))
    return jnp.moveaxis(digits, 0, -1), left


def _product(digits: Array, matrix: Array) -> Array:
    rows = lax.dot(digits.reshape(-1, digits.shape[-1]), matrix, preferred_element_type=jnp.int32)
    return rows.reshape(*digits.shape[:-1], matrix.shape[-1])


def _round(fractions: Array) -> Array:
    return (fractions + (1 << FRACTION_BITS - 1)) >> FRACTION_BITS


class Field(NamedTuple):
    """A field's constants. Kernels take them as arguments, so that one compilation serves every curve."""

    primes: Array
    # 2^16 / q modulo 2^32.
    inverses: Array
    # From a value's bytes to the residues of 2^16 sum(d [I]), and sum(d f).
    reduction: Array
    # The residues of 2^16 [Q].
    wrap: Array
    # From bytes less 128 to the residues of 2^16 times their number, and what the 128s add to that.
    entry: Array
    entry_offset: Array
    # From a value's bytes to the limbs of sum(d [I]); then, as pairs of bytes, sum(d f) and sum(d [I]) / M.
    exit: Array
    # The limbs of [Q], and [Q] / M.
    exit_wrap: Array
    modulus_bytes: Array

    def shorten(self, wide: Array) -> Array:
        """Divides each residue by 2^16. The first product wraps, and leaves t in its upper half."""
        return (wide - ((wide * self.inverses) >> 16) * self.primes) >> 16

    def reduce(self, wide: Array) -> Array:
        sums = join_bytes(_product(split_bytes(self.shorten(wide)), self.reduction))
        return self.shorten(sums[..., :-1] - _round(sums[..., -1:]) * self.wrap).astype(jnp.int16)

    def multiply(self, a: Array, b: Array) -> Array:
        return self.reduce(widen(a) * widen(b))

    def from_bytes(self, data: Array) -> Array:
        """Takes little-endian numbers below the modulus."""
        sums = join_bytes(_product((widen(data) - 128).astype(jnp.int8), self.entry))
        return self.shorten(sums + self.entry_offset).astype(jnp.int16)

    def to_limbs(self, elements: Array) -> Array:
        """Limbs in base 256, not yet carried, of a congruent integer of at most 7M/8 in size.

        It is y less the multiple of M that an estimate of y/M rounds to. The estimate has 2K 128 + |k| roundings of
        at most 2^-16 each, which is at most 3/8 for K <= 63.
        """
        sums = _product(split_bytes(self.shorten(widen(elements))), self.exit)
        fractions = join_bytes(sums[..., -4:])
        wraps = _round(fractions[..., :1])
        multiple = _round(fractions[..., 1:] - wraps * self.exit_wrap[-1])
        return sums[..., :-4] - wraps * self.exit_wrap[:-1] - multiple * self.modulus_bytes

    def to_bytes(self, elements: Array) -> Array:
        """Little-endian numbers below the modulus. Carries run only here, where values leave the residues."""
        digits, sign = carry(self.to_limbs(elements))
        return carry(digits - sign[..., None] * self.modulus_bytes)[0].astype(jnp.uint8)


def _signed_bytes(value: int, count: int) -> list[int]:
    offset = int.from_bytes(b"\x80" * count)
    return [byte - 128 for byte in (value + offset).to_bytes(count, "little")]


def _byte_pairs(values: Sequence[int]) -> list[int]:
    pairs = [_signed_bytes(value, 2) for value in values]
    return [pair[half] for half in (0, 1) for pair in pairs]


@cache
def field_of(modulus: int) -> Field:
    system = residues_for(modulus)
    size = element_bytes(modulus)
    whole = system.product
    wrap = centred(whole, modulus)
    weights = [(centred(weight, modulus), fraction(weight, whole)) for weight in system.weights()]

    def words(values: Sequence[int]) -> Array:
        return jnp.asarray(np.array(values, np.int32))

    def matrix(rows: Sequence[Sequence[int]]) -> Array:
        return jnp.asarray(np.array(rows, np.int8))

    return Field(
        primes=words(system.primes),
        inverses=words([centred(pow(q, -1, 2**16), 2**16) << 16 for q in system.primes]),
        reduction=matrix([_byte_pairs([*system.of(weight << 16), f]) for weight, f in weights]),
        wrap=words(system.of(wrap << 16)),
        entry=matrix([_byte_pairs(system.of(1 << 8 * index + 16)) for index in range(size)]),
        entry_offset=words(system.of(int.from_bytes(b"\x80" * size) << 16)),
        exit=matrix([_signed_bytes(w, size) + _byte_pairs([f, fraction(w, modulus)]) for w, f in weights]),
        exit_wrap=words([*_signed_bytes(wrap, size), fraction(wrap, modulus)]),
        modulus_bytes=words(list(modulus.to_bytes(size, "little"))),
    )
