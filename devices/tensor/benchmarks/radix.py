"""The baseline: Montgomery's multiplication on limbs, with carry chains. The worker never uses it.

Limbs have 16 bits, the most whose products fit 32. They lie along the first axis, so that every operation is on
whole vectors, and carries are put off for as long as they can be.
"""

from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from proverd_tensor.residues import element_bytes

MASK = 0xFFFF


class Radix:
    def __init__(self, modulus: int) -> None:
        self.modulus = modulus
        self.count = element_bytes(modulus) // 2
        self._limbs = self._split([modulus])
        self._inverse = np.uint32(-pow(modulus, -1, 1 << 16) & MASK)

    def _split(self, values: Sequence[int]) -> Array:
        data = b"".join(value.to_bytes(2 * self.count, "little") for value in values)
        return jnp.asarray(np.frombuffer(data, "<u2").reshape(-1, self.count).T.astype(np.uint32))

    def encode(self, values: Sequence[int]) -> Array:
        return self._split([(value << 16 * self.count) % self.modulus for value in values])

    def decode(self, limbs: Array) -> list[int]:
        unit = pow(1 << 16 * self.count, -1, self.modulus)
        rows = np.asarray(limbs).T.astype("<u2")
        return [int.from_bytes(row.tobytes(), "little") * unit % self.modulus for row in rows]

    def multiply(self, a: Array, b: Array, unroll: bool) -> Array:
        def add_row(total: Array, limb: Array) -> tuple[Array, None]:
            product = a * limb
            multiple = self._limbs * ((total[0] + product[0]) * self._inverse & MASK)
            low = total + (product & MASK) + (multiple & MASK)
            lowered = jnp.concatenate([low[1:2] + (low[:1] >> 16), low[2:], jnp.zeros_like(low[:1])])
            return lowered + (product >> 16) + (multiple >> 16), None

        def carry(pending: Array, limbs: Array) -> tuple[Array, Array]:
            return (pending + limbs) >> 16, (pending + limbs) & MASK

        total = lax.scan(add_row, jnp.zeros_like(a), b, unroll=unroll)[0].astype(jnp.int32)
        both = jnp.stack([total, total - self._limbs.astype(jnp.int32)], axis=1)
        borrow, both = lax.scan(carry, jnp.zeros_like(both[0]), both, unroll=unroll)
        return jnp.where(borrow[1] < 0, both[:, 0], both[:, 1]).astype(jnp.uint32)
