"""The residue system in which field elements are held, and why nothing in it overflows.

It follows Tong et al., "Enabling AI ASICs for Zero Knowledge Proof" (MORPH), with signed values throughout. An
element modulo M is an integer x, held as K residues modulo primes q < 2^14 whose product is Q. Sums and products
are taken residue by residue, and are exact for as long as they are small against Q.

A reduction brings such an x back to about the size of M:

1. One Montgomery step shortens each residue w to v = (w - tq) / 2^16, where |t| <= 2^15. If |w| <= WIDE, then
   |w| + 2^15 q < 2^31, and |v| <= WIDE / 2^16 + 2^13 <= 32639, which is the most that two signed bytes hold.
2. Those are 2K bytes d, with |d| <= 128. By the Chinese remainder theorem, each has a weight I, with |I| <= Q/2,
   such that sum(d I) = x + kQ for an integer k.
3. With f = round(2^15 I / Q), the sum of d f / 2^15 is within 2K 128 / 2^16 = K/256 <= 1/4 of k + x/Q. So if
   |x| <= Q/8 it rounds to k, and |k| <= 2K 128 / 2 + 1 = 128K + 1.
4. Let [a] be the integer nearest to zero that is congruent to a modulo M. Then y = sum(d [I]) - k [Q] is congruent
   to x, and |y| <= (256K + 128K + 1) M / 2. That is `Residues.growth` M, and it does not depend on x.
5. The residues of 2^16 y come from those of 2^16 [I] and 2^16 [Q], each at most q/2, so they are at most
   (384K + 1) 2^13. Another Montgomery step leaves those of y, at most (384K + 1) / 8 + 2^13 <= NARROW.

The sums of steps 3 and 5 are one product of the bytes with a matrix of bytes, so no carry passes between residues.

A reduced element thus has residues up to NARROW. What is reduced next may be a sum of PRODUCTS products of two of
them, for which WIDE is made. Or it is a row of up to TERMS such products from a matrix product, in which one
factor enters as bytes up to 128 and 43 (see `ntt`); 171 NARROW TERMS <= WIDE. Either way
|x| <= TERMS (growth M)^2, and K is the least count for which that is at most Q/8.
"""

import math
from functools import cache
from typing import NamedTuple

NARROW = 11_000
PRODUCTS = 13
WIDE = PRODUCTS * NARROW**2
TERMS = 512
FRACTION_BITS = 15

_PRIMES = [n for n in range(2**14 - 1, 15_000, -2) if all(n % d for d in range(3, 128, 2))]


def centred(value: int, modulus: int) -> int:
    return (value + modulus // 2) % modulus - modulus // 2


def fraction(numerator: int, denominator: int) -> int:
    return ((numerator << FRACTION_BITS) + denominator // 2) // denominator


class Residues(NamedTuple):
    primes: tuple[int, ...]

    @property
    def product(self) -> int:
        return math.prod(self.primes)

    @property
    def growth(self) -> int:
        return 192 * len(self.primes) + 1

    def of(self, value: int) -> list[int]:
        return [centred(value, q) for q in self.primes]

    def weights(self) -> list[int]:
        """I for the low byte of each residue after a Montgomery step, and then for each high byte."""
        whole = self.product
        units = [whole // q * pow(whole // q, -1, q) for q in self.primes]
        return [centred(unit << shift, whole) for shift in (16, 24) for unit in units]


def element_bytes(modulus: int) -> int:
    return 8 * math.ceil(modulus.bit_length() / 64)


@cache
def residues_for(modulus: int) -> Residues:
    """Fields whose elements have the same size share a system, and so share compiled kernels."""
    largest = {32: 2**255, 48: 2**381}[element_bytes(modulus)]
    if modulus > largest:
        raise ValueError("the modulus is too large")
    systems = (Residues(tuple(_PRIMES[:count])) for count in range(1, 65))
    return next(system for system in systems if 8 * TERMS * (system.growth * largest) ** 2 <= system.product)
