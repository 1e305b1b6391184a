"""The curves. G1 is y^2 = x^3 + b over the integers modulo p, and its order is r."""

from typing import NamedTuple


class Curve(NamedTuple):
    p: int
    r: int
    b: int


def _bn(x: int, b: int) -> Curve:
    p = 36 * x**4 + 36 * x**3 + 24 * x**2 + 6 * x + 1
    return Curve(p, p - 6 * x**2, b)


def _bls12(x: int, b: int) -> Curve:
    r = x**4 - x**2 + 1
    return Curve((x - 1) ** 2 * r // 3 + x, r, b)


BN254 = _bn(0x44E992B44A6909F1, 3)
BLS12_381 = _bls12(-0xD201000000010000, 4)
BLS12_377 = _bls12(0x8508C00000000001, 1)
