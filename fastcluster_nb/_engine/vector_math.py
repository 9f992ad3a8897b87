"""exp, log and arcsine of float32 and float64 vectors.

exp and log are within 2 units in the last place over the whole range, subnormals included, and
treat zero, infinity and NaN as NumPy does.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .jit import inline, specialise
from .simd import Vec, bits, convert, fma, full_like, maximum, minimum, reinterpret, sqrt, where

# ln 2 in two parts. The first has 9 significant bits, so its product with an exponent is exact.
_LN2_HIGH, _LN2_LOW = 0.693359375, -2.121944400546905827679e-4
_LOG2_E, _SQRT_2 = 1 / math.log(2), math.sqrt(2)


def exp(x: Vec) -> Vec:
    raise NotImplementedError("only compiled code has vectors")


def half_to_the(x: Vec) -> Vec:
    """For float64 from 0 up, to 1e-13 and at half the cost of `exp`. Subnormals become 0."""
    raise NotImplementedError("only compiled code has vectors")


def log(x: Vec) -> Vec:
    raise NotImplementedError("only compiled code has vectors")


def arcsine(x: Vec) -> Vec:
    """For x from 0 to 1, within 4 units in the last place."""
    raise NotImplementedError("only compiled code has vectors")


@inline
def _polynomial(x: Vec, coefficients: tuple[float, ...]) -> Vec:
    """By Horner's rule, from the highest power down."""
    total = full_like(x, coefficients[0])
    for i in range(1, len(coefficients)):
        total = fma(total, x, coefficients[i])
    return total


def _shortened(taylor: list[float], domain: tuple[float, float], terms: int) -> tuple[float, ...]:
    """A series without its highest Chebyshev polynomials on the domain, from the top power down."""
    chebyshev = np.polynomial.Polynomial(taylor).convert(
        domain=domain, kind=np.polynomial.Chebyshev
    )
    return tuple(
        chebyshev.truncate(terms).convert(kind=np.polynomial.Polynomial).coef[::-1].tolist()
    )


@specialise(half_to_the)
def _choose_half_to_the(x: Any) -> Callable[[Vec], Vec]:
    # 2^-r = 1 + r P(r), for r from -1/2 to 1/2.
    taylor = [(-math.log(2)) ** n / math.factorial(n) for n in range(1, 20)]
    series, rounder = (*_shortened(taylor, (-0.5, 0.5), 9), 1.0), 1.5 * 2.0**52
    odd, even = series[::2], series[1::2]  # Two short chains keep the processor busier than one.

    def body(x: Vec) -> Vec:
        shifted = x + rounder  # The nearest integer is then in the low bits.
        r = x - (shifted - rounder)
        power = reinterpret(fma(_polynomial(r * r, odd), r, _polynomial(r * r, even)))
        return where(x < 1021.0, reinterpret(power - (reinterpret(shifted) << 52)), 0.0)

    return body


@specialise(exp)
def _choose_exp(x: Any) -> Callable[[Vec], Vec]:
    info = np.finfo(x.dtype.name)
    fraction_bits, bias = int(info.nmant), int(info.maxexp) - 1
    # Taylor's series on |r| <= ln(2) / 2, to the degree that leaves under a tenth of a last place.
    degree = 7 if info.bits == 32 else 13
    series = tuple(1 / math.factorial(power) for power in range(degree, -1, -1))
    saturated = (bias + fraction_bits + 2) * math.log(2)  # Beyond it, exp is 0 or infinite.
    rounder = 1.5 * 2.0**fraction_bits  # Adding it leaves the nearest integer in the low bits.

    def body(x: Vec) -> Vec:
        x = minimum(saturated, maximum(-saturated, x))
        shifted = fma(x, _LOG2_E, rounder)
        n = shifted - rounder
        r = fma(n, -_LN2_LOW, fma(n, -_LN2_HIGH, x))
        # 2^n goes in as two factors, since near the ends of the range it is not itself normal.
        power = reinterpret(shifted) - reinterpret(full_like(x, rounder))
        half = power >> 1
        scaled = _polynomial(r, series) * reinterpret((half + bias) << fraction_bits)
        return scaled * reinterpret((power - half + bias) << fraction_bits)

    return body


@specialise(log)
def _choose_log(x: Any) -> Callable[[Vec], Vec]:
    info = np.finfo(x.dtype.name)
    fraction_bits, least_normal = int(info.nmant), float(info.smallest_normal)
    # log(1 + f) = 2 atanh(s) = f - s (f - s² P(s²)), where s = f / (2 + f) and |s| < 0.172.
    terms = 4 if info.bits == 32 else 10
    series = tuple(2 / (2 * term + 1) for term in range(terms, 0, -1))
    lift = 2.0**fraction_bits

    def body(x: Vec) -> Vec:
        subnormal = x < least_normal
        pattern = reinterpret(where(subnormal, x * lift, x))
        # x = 2^power (1 + f), with 1 + f between √½ and √2.
        power = (pattern - reinterpret(full_like(x, _SQRT_2 / 2))) >> fraction_bits
        f = reinterpret(pattern - (power << fraction_bits)) - 1.0
        n = convert(where(subnormal, power - fraction_bits, power), x)
        s = f / (f + 2.0)
        correction = s * (f - s * s * _polynomial(s * s, series))
        result = fma(n, _LN2_HIGH, f - fma(n, -_LN2_LOW, correction))
        special = where(x == 0.0, -np.inf, where(x > 0.0, x, np.nan))
        return where((x > 0.0) & (x < np.inf), result, special)

    return body


@specialise(arcsine)
def _choose_arcsine(x: Any) -> Callable[[Vec], Vec]:
    # asin(s) = s + s z P(z), where z = s² <= 1/4.
    taylor = [math.comb(2 * n, n) / (4**n * (2 * n + 1)) for n in range(1, 32)]
    series = _shortened(taylor, (0, 0.25), 6 if x.dtype.bitwidth == 32 else 13)

    def body(x: Vec) -> Vec:
        is_steep = x > 0.5  # There asin(x) = pi/2 - 2 asin(√((1 - x) / 2)).
        z = where(is_steep, (1.0 - x) * 0.5, x * x)
        s = where(is_steep, sqrt(z), x) if bits(is_steep) else x
        angle = fma(s * z, _polynomial(z, series), s)
        return where(is_steep, fma(angle, -2.0, math.pi / 2), angle)

    return body
