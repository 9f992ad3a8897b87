"""Sums held as an unevaluated pair `high + low` of float64, good to about 30 digits.

After Dekker (1971). Each function works lane by lane.
"""

from .jit import inline
from .simd import Vec

_SPLITTER = 2.0**27 + 1  # Cuts a 53-bit significand into halves whose products are exact.


@inline
def two_sum(a: Vec, b: Vec) -> tuple[Vec, Vec]:
    """a + b rounded, and what the rounding lost."""
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)


@inline
def _split(a: Vec) -> tuple[Vec, Vec]:
    scaled = a * _SPLITTER
    high = scaled - (scaled - a)
    return high, a - high


@inline
def two_product(a: Vec, b: Vec) -> tuple[Vec, Vec]:
    """a * b rounded, and what the rounding lost."""
    product = a * b
    a_high, a_low = _split(a)
    b_high, b_low = _split(b)
    return product, ((a_high * b_high - product) + a_high * b_low + a_low * b_high) + a_low * b_low


@inline
def divide(high: Vec, low: Vec, by_high: Vec, by_low: Vec) -> Vec:
    """The quotient of two pairs, rounded to float64."""
    quotient = high / by_high
    product, lost = two_product(quotient, by_high)
    return quotient + ((high - product) - lost + low - quotient * by_low) / by_high
