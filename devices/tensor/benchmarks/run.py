"""Times the worker's kernels against their alternatives, on the backend that JAX finds, and checks their results."""

import argparse
import random
import statistics
import time
from collections.abc import Callable
from functools import partial

import jax
import numpy as np
from jax import Array, lax
from proverd_tensor import ntt
from proverd_tensor.curves import BLS12_381, BN254
from proverd_tensor.field import field_of
from proverd_tensor.points import Chips, Points
from proverd_tensor.scalars import Scalars
from radix import Radix

CHAIN = 16


def seconds(work: Callable[[], object], runs: int = 7) -> float:
    """The median, after a run that compiles."""
    times = []
    for _ in range(runs + 1):
        start = time.perf_counter()
        jax.block_until_ready(work())
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def require(condition: bool) -> None:
    if not condition:
        raise SystemExit("a result is wrong")


def chained(multiply: Callable[[Array, Array], Array], values: Array) -> tuple[float, Array]:
    """The seconds for one product of a chain, and the values to the power CHAIN + 1."""
    chain = jax.jit(lambda values: lax.fori_loop(0, CHAIN, lambda _, power: multiply(power, values), values))
    return seconds(lambda: chain(values)) / CHAIN, chain(values)


def multiplications(logs: list[int]) -> None:
    """Each method gets its best batch, and the baseline the better of its two forms."""
    for modulus in BN254.p, BLS12_381.p:
        radix = Radix(modulus)
        ours = []
        theirs = []
        for log in logs:
            values = [random.randrange(modulus) for _ in range(1 << log)]
            expected = [pow(value, CHAIN + 1, modulus) for value in values[:64]]
            taken, rows = chained(field_of(modulus).multiply, Scalars.from_integers(modulus, values).rows)
            require(Scalars(modulus, 64, rows).to_integers() == expected)
            ours.append(taken / len(values))
            for unroll in False, True:
                taken, limbs = chained(partial(radix.multiply, unroll=unroll), radix.encode(values))
                require(radix.decode(limbs[:, :64]) == expected)
                theirs.append(taken / len(values))
        matrix = 1e9 * min(ours)
        baseline = 1e9 * min(theirs)
        bits = modulus.bit_length()
        print(f"{bits}-bit product: matrix {matrix:.3g} ns, radix {baseline:.3g} ns, {baseline / matrix:.2f}x")


def transforms(logs: list[int]) -> None:
    r = BN254.r
    for log in logs:
        coefficients = [random.randrange(r) for _ in range(1 << log)]
        root = pow(5, (r - 1) >> log, r)
        values = Scalars.from_integers(r, coefficients)
        expected = 0
        for coefficient in reversed(coefficients):
            expected = (expected * pow(root, 3, r) + coefficient) % r
        times = []
        for factors in (2, 3) if log <= 18 else (3,):
            tables = ntt.tables(ntt.Domain(r, 1 << log, root, 1, False), factors)
            require(ntt.transform(values, tables).window(3, 1).to_integers() == [expected])
            times.append(f"{2 * factors - 1} steps {1e3 * seconds(partial(ntt.transform, values, tables)):.3g} ms")
        print(f"NTT 2^{log}: {', '.join(times)}")


def sums(logs: list[int]) -> None:
    """The bases are all the generator, which changes nothing in the work, and makes the sum easy to check."""
    chips = Chips.of(jax.local_devices(), 1 << 33)
    r = BN254.r
    generator = (1).to_bytes(32, "little") + (2).to_bytes(32, "little")

    def points(count: int) -> Points:
        return Points.from_bytes(BN254, np.frombuffer(generator * count, np.uint8), chips)

    for log in logs:
        bases = points(1 << log)
        times = []
        for name, choices in ("random", []), ("all equal", [r // 3]), ("bits", [0, 1]):
            scalars = [random.choice(choices) if choices else random.randrange(r) for _ in range(1 << log)]
            work = partial(bases.msm, Scalars.from_integers(r, scalars), chips, lambda: None)
            single = points(1).msm(Scalars.from_integers(r, [sum(scalars) % r]), chips, lambda: None)
            require(work().to_bytes() == single.to_bytes())
            times.append(f"{name} {1e3 * seconds(work, 3):.4g} ms")
        print(f"G1 MSM 2^{log}: {', '.join(times)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, logs in ("multiply", [10, 14]), ("ntt", [10, 12, 14, 16, 18]), ("msm", [14]):
        parser.add_argument(f"--{name}", type=int, nargs="*", default=logs, metavar="LOG_N")
    given = parser.parse_args()
    devices = jax.local_devices()
    random.seed(1)
    print(f"JAX {jax.__version__} on {len(devices)} x {devices[0].device_kind} ({devices[0].platform})")
    if given.multiply:
        multiplications(given.multiply)
    transforms(given.ntt)
    sums(given.msm)


if __name__ == "__main__":
    main()
