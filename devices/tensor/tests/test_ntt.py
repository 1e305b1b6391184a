import random

import numpy as np
import pytest
from proverd_tensor import curves, ntt, scalars
from proverd_tensor.residues import NARROW, TERMS, residues_for
from proverd_tensor.scalars import Scalars
from test_field import integer

R = curves.BLS12_381.r


def evaluate(coefficients, x):
    value = 0
    for coefficient in reversed(coefficients):
        value = (value * x + coefficient) % R
    return value


@pytest.mark.parametrize(("log", "factors"), [(0, None), (5, None), (7, 2), (7, 3), (15, None), (15, 3)])
def test_a_coset_transform_and_its_inverse(log, factors):
    rng = random.Random(log)
    length = 1 << log
    shift = pow(7, (R - 1) // (2 * length) * 5, R)
    coefficients = [rng.randrange(R) for _ in range(length)]
    domain = ntt.Domain(R, length, shift**2 % R, shift, False)
    # What lies in the padding must not count.
    given = Scalars.from_integers(R, coefficients + [1] * (64 - length))._replace(length=length)
    values = ntt.transform(given, ntt.tables(domain, factors))
    found = values.to_integers()
    for index in rng.sample(range(length), min(length, 128 if log < 10 else 12)):
        assert found[index] == evaluate(coefficients, pow(shift, 2 * index + 1, R))
    inverse = ntt.tables(domain._replace(is_inverse=True), factors)
    assert ntt.transform(values, inverse).to_integers() == coefficients


def test_the_steps_are_chosen_by_size_and_never_overflow():
    splits = [ntt.factors(1 << log) for log in range(28)]
    assert [len(split) for split in splits] == [1] * 7 + [2] * 12 + [3] * 9
    assert all(np.prod(split) == 1 << log and max(split) <= TERMS for log, split in enumerate(splits))
    with pytest.raises(ValueError, match="overflow"):
        ntt.factors(1 << 19, 2)


def test_the_longest_row_of_the_widest_residues():
    """Both bytes of each value are as large as they can be, and all meet the same entry."""
    system = residues_for(R)
    value = -(42 * 256 + 128)
    column = np.array([NARROW] * 2 * TERMS, np.int32)[None, :, None]
    halves = [np.broadcast_to(half, (len(system.primes), 2 * TERMS, TERMS)) for half in (column - 43 * 256, 43)]
    tables = ntt.Tables((np.concatenate(halves, axis=2).astype(np.int8),), ())
    given = Scalars(R, TERMS, np.full((TERMS, len(system.primes)), value, np.int16))
    assert integer(system, np.asarray(ntt.transform(given, tables).rows)[0]) % R == -TERMS * 170 * NARROW % R


def test_lengths_share_a_few_compiled_shapes():
    scalars._multiply.clear_cache()
    for length in range(0, 257, 5):
        for curve in curves.BN254, curves.BLS12_377:
            values = Scalars.from_integers(curve.r, [3] * length)
            assert values.multiply(values).to_integers() == [9] * length
    assert scalars._multiply._cache_size() == 3
