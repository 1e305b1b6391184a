"""py_ecc is the reference. The conformance suite, in Rust, has the awkward bases on three curves."""

import random
import re

import jax
import numpy as np
import pytest
from proverd_tensor import pippenger
from proverd_tensor.curves import BLS12_381, BN254
from proverd_tensor.group import Group
from proverd_tensor.pippenger import PLANS
from proverd_tensor.points import Chips, Points, workspace
from proverd_tensor.scalars import Scalars
from py_ecc import optimized_bn128 as ecc

R = BN254.r
SKEWS = {
    "random": lambda rng: rng.randrange(R),
    "all equal": lambda rng: R // 3,
    "bits": lambda rng: rng.randrange(2),
    "minus one": lambda rng: R - 1,
    "zero": lambda rng: 0,
    "one large": lambda rng: rng.randrange(R) if rng.random() < 0.01 else 0,
}


def encoded(point):
    return bytes(64) if ecc.is_inf(point) else b"".join(x.n.to_bytes(32, "little") for x in ecc.normalize(point))


def multiples(count, chips):
    """G, 2G, 3G and so on."""
    points = [ecc.G1]
    while len(points) < count:
        points.append(ecc.add(points[-1], ecc.G1))
    return Points.from_bytes(BN254, np.frombuffer(b"".join(map(encoded, points)), np.uint8), chips)


def check(points, scalars, chips):
    total = points.msm(Scalars.from_integers(R, scalars), chips, lambda: None)
    assert total.to_bytes() == encoded(ecc.multiply(ecc.G1, sum(k * s for k, s in enumerate(scalars, 1)) % R))
    return total


@pytest.mark.parametrize("skew", SKEWS)
def test_four_chips_share_the_windows(skew):
    """43 windows do not divide by four, and 530 points are one whole piece and a part of a smaller one."""
    chips = Chips.of(jax.devices(), workspace(PLANS[1], 4))
    rng = random.Random(1)
    points = multiples(530, chips)
    assert [len(piece) for piece in points.pieces] == [512, 64] and chips.mesh.size == 4
    total = check(points, [SKEWS[skew](rng) for _ in range(530)], chips)
    # A result can be the base of another.
    assert total.msm(Scalars.from_integers(R, [1]), chips, lambda: None).to_bytes() == total.to_bytes()


def test_only_two_points_for_each_window_pass_between_chips():
    mesh = Chips.of(jax.devices(), 1 << 30).mesh
    plan = PLANS[0]
    group = Group.of(BN254)
    digits = jax.device_put(np.zeros((64, 64), np.int32), jax.NamedSharding(mesh, jax.P(pippenger.AXIS)))
    text = (
        pippenger.accumulate.lower(group, group.infinity(64), digits, group.infinity(), plan, mesh).compile().as_text()
    )
    exchanges = re.findall(r"= \(?s16\[([\d,]*)\].* (?:all-[\w-]+|collective-[\w-]+)\(", text)
    assert exchanges == ["64,2,3,40"]
    assert len(re.findall(r" (?:all-(?:gather|reduce|to-all)|collective-[\w-]+)\(", text)) == 1


@pytest.mark.parametrize("skew", SKEWS)
def test_skew_adds_no_padding(skew):
    plan = PLANS[2]
    rng = random.Random(2)
    scalars = Scalars.from_integers(R, [SKEWS[skew](rng) for _ in range(plan.points)])
    digits = pippenger.signed_digits(scalars.field, scalars.rows, plan, plan.windows(1))
    additions = int(pippenger.run_length(pippenger.sort_terms(digits, plan)[1], plan)) * plan.lanes
    assert 0 <= additions - np.count_nonzero(digits) <= plan.lanes
    assert skew not in ("bits", "minus one") or additions <= plan.points


@pytest.mark.parametrize("plan", PLANS, ids=lambda plan: str(plan.window_bits))
def test_digits_add_up_to_the_scalar(plan):
    r = BLS12_381.r
    rng = random.Random(3)
    values = [0, 1, r - 1, r // 2, r // 2 + 1, plan.buckets, r - plan.buckets] + [1 << 254, (1 << 254) - 1]
    values += [rng.randrange(r) for _ in range(55)]
    scalars = Scalars.from_integers(r, values)
    digits = np.asarray(pippenger.signed_digits(scalars.field, scalars.rows, plan, plan.windows(1)))
    assert np.abs(digits).max() <= plan.buckets
    assert [sum(int(d) << plan.window_bits * w for w, d in enumerate(each)) % r for each in digits.T] == values
