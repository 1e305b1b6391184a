"""G1 in projective coordinates. A point is the last two axes of an array: X, Y and Z, and their residues."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from .curves import Curve
from .field import Field, field_of, widen


class Group(NamedTuple):
    field: Field
    # At most 12, since each sum in `add` must stay within 13 products.
    three_b: int

    @staticmethod
    def of(curve: Curve) -> "Group":
        return Group(field_of(curve.p), 3 * curve.b)

    def infinity(self, *shape: int) -> Array:
        return jnp.broadcast_to(jnp.array([[0], [1], [0]], jnp.int16), (*shape, 3, len(self.field.primes)))

    def from_bytes(self, data: Array) -> Array:
        """Takes x and y on the last axis but one, where all zeros is infinity."""
        affine = self.field.from_bytes(data)
        finite = jnp.concatenate([affine, jnp.ones_like(affine[..., :1, :])], axis=-2)
        return jnp.where(jnp.any(data != 0, axis=(-1, -2), keepdims=True), finite, self.infinity())

    def add(self, a: Array, b: Array) -> Array:
        """The complete formulas of Renes, Costello and Batina, which also double and take infinity.

        In residues a product is cheap and a reduction is dear, so products are summed first: nine reductions, in
        two matrix products.
        """
        (x1, y1, z1), (x2, y2, z2) = jnp.unstack(widen(a), axis=-2), jnp.unstack(widen(b), axis=-2)
        yy = y1 * y2
        zz = self.three_b * z1 * z2
        halfway = [3 * x1 * x2, yy + zz, yy - zz, x1 * y2 + x2 * y1, y1 * z2 + y2 * z1, x1 * z2 + x2 * z1]
        xx, plus, minus, xy, yz, xz = jnp.unstack(widen(self.field.reduce(jnp.stack(halfway, -2))), axis=-2)
        xz = self.three_b * xz
        return self.field.reduce(jnp.stack([xy * minus - yz * xz, plus * minus + xx * xz, yz * plus + xx * xy], -2))


def negate_where(is_negative: Array, points: Array) -> Array:
    return jnp.where(is_negative[..., None, None] & (jnp.arange(3) == 1)[:, None], -points, points)
