"""The kernel of an MSM: Pippenger's method, with a layout that stays put.

Every chip has all the points and its own share of the windows. It sorts its windows' digits and adds the points
as it gathers them, and only two points for each window ever leave it.

MORPH pads every bucket to the size of the fullest, which is the whole input if the scalars are alike. Here there
is no padding. A window's result is the sum, over each b from 1 up, of the points whose digit is b or more. With
the terms sorted by window and then by falling digit, each of those is the difference of two prefix sums. So the
terms are dealt out in equal runs to a fixed number of lanes, whatever bucket they are in, and zero digits cost no
addition. A tree then adds up the prefix sums at the buckets' ends.
"""

import math
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.sharding import Mesh, PartitionSpec

from .field import Field, carry
from .group import Group, negate_where
from .scalars import in_blocks

AXIS = "windows"


class Plan(NamedTuple):
    points: int
    window_bits: int
    # The additions that a chip does side by side. A power of two.
    lanes: int

    @property
    def buckets(self) -> int:
        return 1 << self.window_bits - 1

    def windows(self, chips: int) -> int:
        return chips * math.ceil(256 / self.window_bits / chips)


# The widths minimise (terms + 2 buckets) windows. The lanes keep their own scan below a tenth of that.
PLANS = (
    Plan(1 << 6, 4, 32),
    Plan(1 << 9, 6, 64),
    Plan(1 << 12, 9, 256),
    Plan(1 << 14, 10, 1024),
    Plan(1 << 16, 12, 4096),
    Plan(1 << 18, 13, 16384),
)


@partial(jax.jit, static_argnames=("plan", "windows"))
def signed_digits(field: Field, scalars: Array, plan: Plan, windows: int) -> Array:
    """[window, scalar], from -buckets up to buckets - 1.

    Half a window's range is added to each window and taken from each digit. The sum fits 256 bits, as the scalar
    is within 7/8 2^255 of zero and the windows have 4 bits or more.
    """
    starts = np.arange(windows, dtype=np.int32) * plan.window_bits
    size = int(starts[-1]) // 8 + 3
    offset = sum(plan.buckets << int(start) for start in starts).to_bytes(size, "little")

    def split(block: Array) -> Array:
        limbs = field.to_limbs(block)
        digits, _ = carry(jnp.pad(limbs, [(0, 0), (0, size - limbs.shape[1])]) + np.frombuffer(offset, np.uint8))
        first = starts // 8
        words = digits[:, first] | digits[:, first + 1] << 8 | digits[:, first + 2] << 16
        return (words >> starts % 8 & 2 * plan.buckets - 1) - plan.buckets

    return in_blocks(split, scalars).T


@partial(jax.jit, static_argnames=("plan", "mesh"))
def accumulate(group: Group, points: Array, digits: Array, total: Array, plan: Plan, mesh: Mesh) -> Array:
    """`total` plus the MSM."""
    whole = PartitionSpec()
    shared_out = PartitionSpec(AXIS)
    on_each_chip = jax.shard_map(
        partial(window_terms, plan=plan),
        mesh=mesh,
        in_specs=(whole, whole, shared_out),
        out_specs=shared_out,
        check_vma=False,
    )
    terms = lax.with_sharding_constraint(on_each_chip(group, points, digits), jax.NamedSharding(mesh, whole))
    return _merge_windows(group, terms, total, plan.window_bits)


def window_terms(group: Group, points: Array, digits: Array, plan: Plan) -> Array:
    """[window, 2]: A and B such that the window's result is A + buckets B."""
    windows = len(digits)
    terms, ends = sort_terms(digits, plan)
    run = run_length(ends, plan)
    within_lanes, lane_sums = _scan_lanes(group, points, terms, run, plan)
    lane, step = jnp.divmod(jnp.maximum(ends - 1, 0), run)
    halves = jnp.stack([within_lanes[step, lane], _sums_before(group, lane_sums)[lane]], axis=1)
    leaves = jnp.where((ends > 0)[:, None, None, None], halves, group.infinity()).reshape(-1, *points.shape[1:])
    nodes = _add_trees(group, leaves, windows, plan.lanes)
    # The first level of the trees is the prefix sums. Those of a window all include the windows before it.
    earlier = jnp.concatenate([group.infinity(1), nodes[plan.buckets - 1 :: plan.buckets][: windows - 1]])
    return jnp.stack([nodes[-windows:], negate_where(jnp.array(True), earlier)], axis=1)


def sort_terms(digits: Array, plan: Plan) -> tuple[Array, Array]:
    """Each term as twice its point's index, plus one if it is negative; and where each bucket's terms end."""
    buckets = len(digits) * plan.buckets
    keys = jnp.where(digits == 0, buckets, (jnp.arange(len(digits))[:, None] + 1) * plan.buckets - jnp.abs(digits))
    terms = 2 * jnp.arange(plan.points) + (digits < 0)
    keys, terms = lax.sort_key_val(keys.reshape(-1), terms.reshape(-1), is_stable=False)
    return terms, jnp.searchsorted(keys, jnp.arange(buckets), side="right")


def run_length(ends: Array, plan: Plan) -> Array:
    """The terms in each lane."""
    return jnp.maximum(-(-ends[-1] // plan.lanes), 1)


def _scan_lanes(group: Group, points: Array, terms: Array, run: Array, plan: Plan) -> tuple[Array, Array]:
    """The prefix sums within each lane, and the last of them. Those past the last term are never read."""

    def step(index: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        prefixes, sums = state
        term = jnp.take(terms, jnp.arange(plan.lanes) * run + index, mode="clip")
        sums = group.add(sums, negate_where(term & 1 == 1, jnp.take(points, term >> 1, axis=0, mode="clip")))
        return lax.dynamic_update_index_in_dim(prefixes, sums, index, 0), sums

    room = jnp.zeros((math.ceil(len(terms) / plan.lanes), plan.lanes, *points.shape[1:]), points.dtype)
    scanned: tuple[Array, Array] = lax.fori_loop(0, run, step, (room, group.infinity(plan.lanes)))
    return scanned


def _sums_before(group: Group, points: Array) -> Array:
    def shifted(points: Array, by: Array | int) -> Array:
        return lax.dynamic_slice_in_dim(
            jnp.concatenate([group.infinity(len(points)), points]), len(points) - by, len(points)
        )

    def step(level: Array, sums: Array) -> Array:
        return group.add(sums, shifted(sums, 1 << level))

    return shifted(lax.fori_loop(0, len(points).bit_length() - 1, step, points), 1)


def _add_trees(group: Group, leaves: Array, trees: int, lanes: int) -> Array:
    """The inner nodes of equal binary trees, level by level, so that the roots come last.

    With the nodes after the leaves, node i is the sum of entries 2i and 2i + 1. Every step has the same shape, and
    is compiled once; where it reads entries that are not ready, the next step writes its results again.
    """
    count = len(leaves) - trees
    starts = []
    done = 0
    while done < count:
        starts.append(done)
        done += min(lanes, (len(leaves) - done) // 2)

    def step(entries: Array, start: Array) -> tuple[Array, None]:
        pairs = lax.dynamic_slice_in_dim(entries, 2 * start, 2 * lanes)
        sums = group.add(pairs[::2], pairs[1::2])
        return lax.dynamic_update_slice_in_dim(entries, sums, len(leaves) + start, 0), None

    entries, _ = lax.scan(step, jnp.concatenate([leaves, group.infinity(count + 2 * lanes)]), jnp.asarray(starts))
    return entries[len(leaves) : len(leaves) + count]


def _merge_windows(group: Group, terms: Array, total: Array, window_bits: int) -> Array:
    """Horner's rule, as one addition that is repeated: of a term, or of the sum to itself."""
    double = -1
    order = []
    for window in reversed(range(len(terms))):
        order += [double, 2 * window + 1, *[double] * (window_bits - 1), 2 * window]
    order.append(2 * len(terms))
    addends = jnp.concatenate([terms.reshape(-1, *total.shape), total[None]])

    def step(result: Array, index: Array) -> tuple[Array, None]:
        return group.add(result, jnp.where(index == double, result, addends[index])), None

    return lax.scan(step, group.infinity(), jnp.asarray(order))[0]
