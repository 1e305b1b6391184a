"""The bounds that `residues` proves, at their edges. Python's integers are the reference."""

import random
import re

import jax
import numpy as np
import pytest
from proverd_tensor import curves, ntt, pippenger
from proverd_tensor.field import field_of
from proverd_tensor.group import Group
from proverd_tensor.points import Chips
from proverd_tensor.residues import NARROW, TERMS, WIDE, centred, element_bytes, residues_for
from proverd_tensor.scalars import Scalars
from py_ecc import bls12_381, bn128

CURVES = [curves.BN254, curves.BLS12_381, curves.BLS12_377]
MODULI = [modulus for curve in CURVES for modulus in (curve.r, curve.p)]
each_field = pytest.mark.parametrize("modulus", MODULI, ids=lambda modulus: f"{modulus:x}"[:6])


def integer(system, residues):
    whole = system.product
    terms = (int(x) * (whole // q) * pow(whole // q, -1, q) for x, q in zip(residues, system.primes, strict=True))
    return centred(sum(terms), whole)


def stretched(system, value, limit, rng):
    """Its residues, each as far from zero as the limit allows."""
    sign = rng.choice([1, -1, 0])
    signs = [sign or rng.choice([1, -1]) for _ in system.primes]
    return [s * (limit - (limit - s * value) % q) for q, s in zip(system.primes, signs, strict=True)]


def check_reduction(modulus, wide):
    system = residues_for(modulus)
    reduced = np.asarray(jax.jit(type(field_of(modulus)).reduce)(field_of(modulus), np.array(wide, np.int32)))
    assert np.abs(reduced).max() <= NARROW
    for before, after in zip(wide, reduced, strict=True):
        assert abs(integer(system, after)) <= system.growth * modulus
        assert (integer(system, after) - integer(system, before)) % modulus == 0


def test_the_curves_are_the_published_ones():
    for ours, theirs in (curves.BN254, bn128), (curves.BLS12_381, bls12_381):
        assert ours == (theirs.field_modulus, theirs.curve_order, theirs.b.n)
    assert curves.BLS12_377.r == 0x12AB655E9A2CA55660B44D1E5C37B00159AA76FED00000010A11800000000001


@each_field
def test_the_constants_meet_the_proof(modulus):
    system = residues_for(modulus)
    count = len(system.primes)
    largest = max(system.primes)
    assert count <= 63 and largest < 2**14
    assert WIDE + 2**15 * largest < 2**31 and WIDE / 2**16 + 2**13 <= 32639
    assert (384 * count + 1) / 8 + 2**13 <= NARROW and NARROW / 4 + 2**13 <= NARROW
    assert (NARROW + 128) >> 8 <= 43 and 171 * NARROW * TERMS <= WIDE
    assert 8 * TERMS * (system.growth * modulus) ** 2 <= system.product


@each_field
def test_the_largest_values_in_the_widest_residues(modulus):
    system = residues_for(modulus)
    rng = random.Random(1)
    edge = system.product // 8
    sizes = [0, 1, modulus, edge, edge - 1, TERMS * (system.growth * modulus) ** 2]
    sizes += [edge - rng.randrange(edge >> 20) for _ in range(100)] + [1 << rng.randrange(500) for _ in range(22)]
    check_reduction(modulus, [stretched(system, sign * size, WIDE, rng) for size in sizes for sign in (1, -1)])


@each_field
def test_bytes_that_push_every_sum_one_way(modulus):
    """Random values leave each sum near its middle, so these choose each byte by the sign of what it meets."""
    system = residues_for(modulus)
    rng = random.Random(2)
    whole = system.product
    weights = system.weights()
    count = len(system.primes)
    rounding = [centred(weight << 15, whole) for weight in weights]
    columns = [weights, rounding, [centred(weight, modulus) for weight in weights]]
    columns += [[centred(centred(weight, modulus) << 16, q) for weight in weights] for q in system.primes[:13]]
    wide = []
    for column in columns:
        for direction in 1, -1:
            signs = [direction if entry > 0 else -direction for entry in column]
            # A multiple of 2^16 passes the first Montgomery step unchanged.
            row = [(127 * signs[i] + 256 * 93 * signs[count + i]) << 16 for i in range(count)]
            while abs(integer(system, row)) > whole // 8:
                row[0] = rng.randrange(-WIDE, WIDE)
            assert max(map(abs, row)) <= WIDE
            wide.append(row)
    check_reduction(modulus, wide)


@each_field
def test_lazy_values_leave_as_the_least_residue(modulus):
    system = residues_for(modulus)
    rng = random.Random(3)
    near = [0, 1, -1, modulus // 2, modulus // 2 + 1, 255, 256, 1 << 128]
    values = [value + k * modulus for value in near for k in (0, 1, -1, system.growth - 1, 1 - system.growth)]
    values += [rng.randrange(-system.growth * modulus, system.growth * modulus) for _ in range(216)]
    rows = np.array([stretched(system, value, NARROW, rng) for value in values], np.int16)
    assert Scalars(modulus, len(values), rows).to_integers() == [value % modulus for value in values]
    for limbs in np.asarray(field_of(modulus).to_limbs(rows)):
        assert 8 * abs(sum(int(limb) << 8 * index for index, limb in enumerate(limbs))) <= 7 * modulus


@each_field
def test_long_chains_stay_exact(modulus):
    rng = random.Random(4)
    top = 8 * element_bytes(modulus)
    values = [0, 1, modulus - 1, modulus // 2] + [(1 << rng.randrange(top)) % modulus for _ in range(20)]
    values += [rng.randrange(modulus) for _ in range(40)]
    ours = Scalars.from_integers(modulus, values)
    for _ in range(200):
        ours = ours.multiply(ours).subtract(ours.rotate_left(1)).add(ours)
        values = [(a * a - b + a) % modulus for a, b in zip(values, values[1:] + values[:1], strict=True)]
    assert ours.to_integers() == values


def test_a_point_addition_of_the_widest_residues():
    """BLS12-381 has the largest b. The formulas are polynomials, so the coordinates need not be a point's."""
    curve = curves.BLS12_381
    rng = random.Random(5)
    system = residues_for(curve.p)
    signs = [[rng.choice([1, -1]) if index else 1 for _ in range(6)] for index in range(32)]
    rows = np.array(signs, np.int16)[:, :, None] * np.full(len(system.primes), NARROW, np.int16)
    sums = np.asarray(jax.jit(Group.add)(Group.of(curve), rows[:, :3], rows[:, 3:]))
    for row, result in zip(signs, sums, strict=True):
        x1, y1, z1, x2, y2, z2 = (NARROW * sign for sign in row)
        xy, yz, xz = x1 * y2 + x2 * y1, y1 * z2 + y2 * z1, x1 * z2 + x2 * z1
        plus, minus = y1 * y2 + 12 * z1 * z2, y1 * y2 - 12 * z1 * z2
        expected = [xy * minus - 12 * yz * xz, plus * minus + 36 * x1 * x2 * xz, yz * plus + 3 * x1 * x2 * xy]
        assert [integer(system, each) % curve.p for each in result] == [each % curve.p for each in expected]


def test_kernels_have_only_narrow_integers_and_products_of_bytes():
    curve = curves.BLS12_381
    plan = pippenger.PLANS[0]
    values = Scalars.from_integers(curve.r, [1] * 64)
    group = Group.of(curve)
    tables = ntt.tables(ntt.Domain(curve.r, 1, 1, 1, False))
    mesh = Chips.of(jax.devices(), 1 << 30).mesh

    def all_kernels(rows):
        digits = pippenger.signed_digits(values.field, ntt.transform(values._replace(rows=rows), tables).rows, plan, 64)
        return group.field.to_bytes(
            pippenger.accumulate(group, group.infinity(64), digits, group.infinity(), plan, mesh)
        )

    text = jax.jit(all_kernels).lower(values.rows).as_text()
    # Attributes, such as a padding's widths, are 64-bit in StableHLO itself.
    types = set(re.findall(r"tensor<(?:\d+x)*(\w+)>", re.sub(r"dense<[^>]*> : tensor<[\dx]*i64>", "", text)))
    assert types <= {"i1", "i8", "ui8", "i16", "i32", "ui32"} and "custom_call" not in text
    products = re.findall(r"dot_general.*\(tensor<[\dx]+(\w+)>, tensor<[\dx]+(\w+)>\) -> tensor<[\dx]+(\w+)>", text)
    assert set(products) == {("i8", "i8", "i32")}


def test_a_reduction_is_one_matrix_product_and_no_loop():
    field = field_of(curves.BN254.r)
    text = jax.jit(field.reduce).lower(np.zeros((64, len(field.primes)), np.int32)).as_text()
    assert (text.count("dot_general"), text.count("while")) == (1, 0)
