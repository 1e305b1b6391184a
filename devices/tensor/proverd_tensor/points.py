"""Vectors of G1 points on the accelerator's chips, and their MSM."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import numpy as np
from jax import Array
from jax.sharding import Mesh, PartitionSpec

from . import pippenger
from .curves import Curve
from .group import Group
from .pippenger import PLANS, Plan
from .residues import element_bytes
from .scalars import Bytes, Scalars, in_blocks, padded


class Chips(NamedTuple):
    mesh: Mesh
    # Longer vectors are cut into pieces of the last of these.
    plans: Sequence[Plan]

    @staticmethod
    def of(devices: Sequence[jax.Device], workspace_bytes: int) -> "Chips":
        plans = [plan for plan in PLANS if workspace(plan, len(devices)) <= workspace_bytes]
        return Chips(Mesh(np.array(devices), (pippenger.AXIS,)), plans or PLANS[:1])

    def plan_for(self, length: int) -> Plan:
        return next((plan for plan in self.plans if plan.points >= length), self.plans[-1])

    def on_all(self, array: Array) -> Array:
        copies: Array = jax.device_put(array, jax.NamedSharding(self.mesh, PartitionSpec()))
        return copies


def workspace(plan: Plan, chips: int) -> int:
    """The bytes that an MSM may take on each chip: a point for each term, and the trees and lanes."""
    return 400 * (plan.windows(chips) // chips * (plan.points + 10 * plan.buckets) + 40 * plan.lanes)


class Points(NamedTuple):
    curve: Curve
    length: int
    # Each is as long as a plan, and is on every chip. The last is padded.
    pieces: tuple[Array, ...]

    @property
    def device_bytes(self) -> int:
        return sum(piece.nbytes for piece in self.pieces)

    @staticmethod
    def from_bytes(curve: Curve, data: Bytes, chips: Chips) -> "Points":
        rows = data.reshape(-1, 2, element_bytes(curve.p))
        most = chips.plans[-1].points
        parts = (rows[start : start + most] for start in range(0, len(rows), most))
        pieces = (_enter(Group.of(curve), padded(part, chips.plan_for(len(part)).points)) for part in parts)
        return Points(curve, len(rows), tuple(map(chips.on_all, pieces)))

    def to_bytes(self) -> bytes:
        """The division by Z is the host's."""
        p = self.curve.p
        size = element_bytes(self.curve.p)
        encoded = list[bytes]()
        for piece in self.pieces:
            for point in np.asarray(_leave(Group.of(self.curve), piece))[: self.length - len(encoded)]:
                x, y, z = (int.from_bytes(coordinate.tobytes(), "little") for coordinate in point)
                inverse = pow(z, -1, p) if z else 0
                encoded.append(b"".join((value * inverse % p).to_bytes(size, "little") for value in (x, y)))
        return b"".join(encoded)

    def msm(self, scalars: Scalars, chips: Chips, check_cancelled: Callable[[], None]) -> "Points":
        group = Group.of(self.curve)
        start = 0
        total = chips.on_all(group.infinity())
        for piece in self.pieces:
            check_cancelled()
            plan = chips.plan_for(len(piece))
            rows = scalars.rows_from(start, plan.points)
            digits = pippenger.signed_digits(scalars.field, rows, plan, plan.windows(chips.mesh.size))
            digits = jax.device_put(digits, jax.NamedSharding(chips.mesh, PartitionSpec(pippenger.AXIS)))
            total = pippenger.accumulate(group, piece, digits, total, plan, chips.mesh).block_until_ready()
            start += plan.points
        return Points(self.curve, 1, (_as_piece(total),))


@jax.jit
def _enter(group: Group, data: Array) -> Array:
    return in_blocks(group.from_bytes, data)


@jax.jit
def _leave(group: Group, points: Array) -> Array:
    return in_blocks(group.field.to_bytes, points)


@jax.jit
def _as_piece(point: Array) -> Array:
    return point[None].repeat(PLANS[0].points, axis=0)
