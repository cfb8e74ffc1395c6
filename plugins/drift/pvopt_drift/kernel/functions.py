"""Elementary functions on lanes. Those of the C library take only one number at a time."""

from pvopt_drift.compiler.language import (
    Lanes,
    Pointer,
    absolute,
    anywhere,
    exponent_as_low_bits,
    larger,
    low_bits_as_exponent,
    routine,
    smaller,
    unrolled,
    where,
)

TINY = 1e-300
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10
_ROUNDER = 1.5 * 2**52 + 1023  # adding it leaves a biased integer in the lowest bits


@unrolled
def clip(x: Lanes, low: Lanes, high: Lanes) -> Lanes:
    """x within limits; NaN stays NaN."""
    return smaller(high, larger(low, x))


def _small_expm1(x: Lanes) -> Lanes:
    """exp(x) − 1 for |x| < ln(2)/2, to 14 digits."""
    x2 = x * x
    x4 = x2 * x2
    low = (1 / 2 + x * (1 / 6)) + x2 * (1 / 24 + x * (1 / 120))
    middle = (1 / 720 + x * (1 / 5040)) + x2 * (1 / 40320 + x * (1 / 362880))
    high = 1 / 3628800 + x * (1 / 39916800)
    return x + x2 * (low + x4 * (middle + x4 * high))


def _reduced(x: Lanes) -> tuple[Lanes, Lanes]:
    """A power of two and a small r, such that exp(x) = power (1 + r)."""
    x = clip(x, -700.0, 700.0)
    rounded = x * 1.4426950408889634 + _ROUNDER
    k = rounded - _ROUNDER
    return low_bits_as_exponent(rounded), _small_expm1(x - k * _LN2_HIGH - k * _LN2_LOW)


@unrolled
def exp(x: Lanes) -> Lanes:
    """exp(x), with x limited to ±700."""
    power, rest = _reduced(x)
    return power * rest + power


@unrolled
def expm1(x: Lanes) -> Lanes:
    """exp(x) − 1, accurate near 0."""
    power, rest = _reduced(x)
    return power * rest + (power - 1.0)


@unrolled
def log1p(x: Lanes) -> Lanes:
    """ln(1 + x), accurate near 0."""
    return _log(1.0 + x, x, True)


@unrolled
def rough_log1p(x: Lanes) -> Lanes:
    """ln(1 + x) to four digits, which is enough to damp a Newton step."""
    return _log(1.0 + x, x, False)


@unrolled
def log(x: Lanes) -> Lanes:
    """ln(x), for a positive x."""
    return _log(x, x - 1.0, True)


def _log(x: Lanes, x_minus_1: Lanes, exact: bool) -> Lanes:
    """With x = 2^k (1 + r) and s = r / (2 + r), ln x = k ln 2 + 2 artanh s."""
    k = exponent_as_low_bits(x * 1.4142135623730951) - (2.0**52 + 1023)
    r = where(k == 0.0, x_minus_1, x * low_bits_as_exponent(_ROUNDER - k) - 1.0)
    s = r / (2.0 + r)
    z = s * s
    series = 2.0 + z * (2 / 3)
    if exact:
        z2 = z * z
        high = (2 / 9 + z * (2 / 11)) + z2 * (2 / 13 + z * (2 / 15))
        series += z2 * (2 / 5 + z * (2 / 7) + z2 * high)
    return k * 0.6931471805599453 + s * series


@unrolled
def net_rate(forward: Lanes, backward: Lanes, log_ratio: Lanes) -> Lanes:
    """forward − backward, given ln(backward / forward). It stays accurate near equilibrium."""
    x = log_ratio
    series = x * (-1.0 - x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120)))))
    return where(absolute(x) < 0.01, forward * series, forward - backward)


@routine
def interpolate(
    row: Pointer[Lanes],
    width: int,
    table: Pointer[Lanes],
    axis: Pointer[Lanes],
    knots: int,
    at: Lanes,
) -> None:
    """Fill `row` from a table of `knots` rows, linear in a rising `axis`, constant beyond it."""
    low, high = 0, knots - 1
    while high - low > 1:  # the last interval that starts before every lane
        middle = (low + high) >> 1
        if anywhere(at < axis[middle]):
            high = middle
        else:
            low = middle
    for column in range(width):
        row[column] = table[low * width + column]
    while low < knots - 1 and anywhere(at >= axis[low]):
        inside = at >= axis[low]
        share = smaller(1.0, (at - axis[low]) / larger(TINY, axis[low + 1] - axis[low]))
        for column in range(width):
            before, after = table[low * width + column], table[(low + 1) * width + column]
            row[column] = where(inside, before * (1.0 - share) + after * share, row[column])
        low += 1
