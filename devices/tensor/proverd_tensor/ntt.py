"""The NTT as matrix products.

N is split into two factors or three. For each factor f, the values are multiplied by the f by f matrix of a small
transform, and between two such steps by twiddles: 3 steps in all, or 5. More factors make the matrices smaller,
at the price of two more reductions of each value. Up to 64 values, one padded matrix does it all.

A step is a matrix product of bytes for each residue. A value enters as its two bytes, which meet the matrix's
entry and 256 times that entry, each again as two bytes. A coset's shift and 1/N are part of the matrices.
"""

import math
from functools import partial
from itertools import accumulate, repeat
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from .field import Field, field_of, join_bytes, split_bytes, widen
from .residues import TERMS
from .scalars import SMALLEST, Scalars, in_blocks

LONGEST = TERMS**3
# On a matrix unit the reductions cost more than the products, so 3 steps are used for as long as the bounds allow.
LONGEST_IN_THREE_STEPS = TERMS**2


class Domain(NamedTuple):
    modulus: int
    length: int
    root: int
    shift: int
    is_inverse: bool


class Tables(NamedTuple):
    # Each is [residue, 2f, 2f].
    matrices: tuple[Array, ...]
    # Each is [f, the product of the later factors, residue].
    twiddles: tuple[Array, ...]

    @property
    def device_bytes(self) -> int:
        return sum(table.nbytes for table in self.matrices + self.twiddles)


def factors(length: int, count: int | None = None) -> list[int]:
    count = count or (1 if length <= SMALLEST else 2 if length <= LONGEST_IN_THREE_STEPS else 3)
    split = [1 << (length.bit_length() - 1 + index) // count for index in range(count)]
    if max(split) > TERMS:
        raise ValueError(f"a factor above {TERMS} would overflow")
    return split


def tables(domain: Domain, factor_count: int | None = None) -> Tables:
    """The host makes a few short lists of powers, and the accelerator makes the tables from those."""
    modulus, length, root, shift, is_inverse = domain
    field = field_of(modulus)
    split = factors(length, factor_count)
    before = shift
    after = 1
    scale = 1
    if is_inverse:
        root = pow(root, -1, modulus)
        before = 1
        after = pow(shift, -1, modulus)
        scale = pow(length, -1, modulus)

    def powers(base: int, exponent: int, count: int, first: int = 1) -> Array:
        ratios = repeat(pow(base, exponent, modulus), count - 1)
        return Scalars.from_integers(
            modulus, list(accumulate(ratios, lambda a, b: a * b % modulus, initial=first))
        ).rows

    matrices = []
    twiddles = []
    for index, factor in enumerate(split):
        done = math.prod(split[:index])
        rest = math.prod(split[index + 1 :])
        roots = powers(root, done * rest, factor)
        columns = powers(before, rest, factor)
        rows = powers(after, done, factor, scale if index == 0 else 1)
        matrices.append(_matrix(field, roots, columns, rows, factor, SMALLEST if len(split) == 1 else factor))
        if rest > 1:
            stride = max(SMALLEST, 1 << (factor * rest).bit_length() // 2)
            twiddles.append(
                _twiddles(field, powers(root, done, stride), powers(root, done * stride, stride), factor, rest)
            )
    return Tables(tuple(matrices), tuple(twiddles))


def transform(values: Scalars, tables: Tables) -> Scalars:
    """Both sides are in natural order."""
    return values._replace(rows=_transform(values.field, values.rows, tables))


@partial(jax.jit, static_argnames="size")
def _matrix(field: Field, roots: Array, columns: Array, rows: Array, order: Array, size: int) -> Array:
    """The entry for input n and output k is roots[nk] columns[n] rows[k]. The padding of `columns` is zero."""
    n, k = jnp.divmod(jnp.arange(size * size), size)
    entries = in_blocks(lambda n, k: field.multiply(field.multiply(roots[n * k % order], columns[n]), rows[k]), n, k)
    plain = widen(entries).reshape(size, size, -1)
    shifted = field.shorten(plain * ((1 << 24) % field.primes))
    return jnp.moveaxis(split_bytes(jnp.concatenate([plain, shifted]), axis=1), -1, 0)


@partial(jax.jit, static_argnames=("factor", "rest"))
def _twiddles(field: Field, fine: Array, coarse: Array, factor: int, rest: int) -> Array:
    exponents = jnp.outer(jnp.arange(factor), jnp.arange(rest)).reshape(-1)
    entries = in_blocks(lambda e: field.multiply(fine[e % len(fine)], coarse[e // len(fine)]), exponents)
    return entries.reshape(factor, rest, -1)


@jax.jit
def _transform(field: Field, rows: Array, tables: Tables) -> Array:
    length, residues = rows.shape
    # The axes are the input's digits that are left, the output's digits so far, and the residue.
    values = rows[:, None]
    for index, matrix in enumerate(tables.matrices):
        factor = matrix.shape[1] // 2
        done = values.shape[1]
        digits = split_bytes(widen(values).reshape(factor, -1, residues), axis=0)
        sums = lax.dot_general(digits, matrix, (((0,), (1,)), ((2,), (0,))), preferred_element_type=jnp.int32)
        wide = join_bytes(sums).reshape(residues, -1, done, factor).transpose(1, 3, 2, 0)
        values = in_blocks(field.reduce, wide.reshape(length, residues))
        if index < len(tables.twiddles):
            twiddles = jnp.broadcast_to(tables.twiddles[index].swapaxes(0, 1)[:, :, None], wide.shape)
            values = in_blocks(field.multiply, values, twiddles.reshape(length, residues))
        values = values.reshape(-1, factor * done, residues)
    return values[0]
