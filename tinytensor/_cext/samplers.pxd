"""Samplers that make one number at a time, most of them by rejecting draws until one fits."""

from libc.math cimport M_PI, ceil, cos, exp, fabs, floor, lgamma, log, log1p, pow, sin, sqrt
from libc.stdint cimport uint32_t

from tinytensor._cext.simd.twister cimport Twister, draw_words, joined


cdef struct Source:
    Twister twister
    bint has_spare
    double spare  # the second number of a Box-Muller pair, not used yet


cdef inline double next_fraction(Source* source) noexcept nogil:
    cdef uint32_t pair[2]
    draw_words(&source.twister, pair, 2)
    return <long long>(joined(pair) & 0x1FFFFFFFFFFFFFULL) * 2.0 ** -53


cdef inline double next_normal(Source* source) noexcept nogil:
    """The Box-Muller transform."""
    cdef double angle, radius
    source.has_spare = not source.has_spare
    if not source.has_spare:
        return source.spare
    angle = 2 * M_PI * next_fraction(source)
    radius = sqrt(-2 * log(1 - next_fraction(source)))
    source.spare = radius * sin(angle)
    return radius * cos(angle)


cdef inline double next_gamma(Source* source, double shape) noexcept nogil:
    """Marsaglia and Tsang (2000): the cube of a normal number is nearly right."""
    cdef double boost = 1, middle, spread, normal, cube, height, square
    if not 0 < shape < 1e300:
        return shape
    if shape < 1:
        boost, shape = pow(1 - next_fraction(source), 1 / shape), shape + 1
    middle = shape - 1.0 / 3
    spread = 1 / sqrt(9 * middle)
    while True:
        normal = next_normal(source)
        cube = 1 + spread * normal
        if cube <= 0:
            continue
        cube, height, square = cube * cube * cube, 1 - next_fraction(source), normal * normal
        if height < 1 - 0.0331 * square * square:
            return boost * middle * cube
        if log(height) < square / 2 + middle * (1 - cube + log(cube)):
            return boost * middle * cube


cdef inline double next_poisson(Source* source, double rate) noexcept nogil:
    """Counts arrivals if they are few. Otherwise Hormann's transformed rejection, PTRS (1993)."""
    cdef double count = 0, product, limit, tails, width, shift, height, margin
    if not 0 < rate < 2.0 ** 62:
        return rate
    if rate < 10:
        product, limit = next_fraction(source), exp(-rate)
        while product > limit:
            product, count = product * next_fraction(source), count + 1
        return count
    width = 0.931 + 2.53 * sqrt(rate)
    tails = 0.02483 * width - 0.059
    while True:
        shift = next_fraction(source) - 0.5
        height, margin = next_fraction(source), 0.5 - fabs(shift)
        count = floor((2 * tails / margin + width) * shift + rate + 0.43)
        if margin >= 0.07 and height <= 0.9277 - 3.6224 / (width - 2):
            return count
        if count < 0 or (margin < 0.013 and height > margin):
            continue
        height *= (1.1239 + 1.1328 / (width - 3.4)) / (tails / (margin * margin) + width)
        if log(height) <= log_poisson(count, rate):
            return count


cdef inline double stirling_rest(double n) noexcept nogil:
    """log(n!) - log(sqrt(2 pi n) (n / e)^n), for n > 0."""
    if n < 10:
        return lgamma(n + 1) - n * (log(n) - 1) - log(2 * M_PI * n) / 2
    return (1.0 / 12 - (1.0 / 360 - 1 / (1260 * n * n)) / (n * n)) / n


cdef inline double log_poisson(double count, double rate) noexcept nogil:
    """The log of the chance of `count`, in Loader's form: it keeps its digits for a large rate."""
    if count == 0:
        return -rate
    cdef double deviance = count * log1p((count - rate) / rate) - (count - rate)
    return -deviance - log(2 * M_PI * count) / 2 - stirling_rest(count)


cdef inline double next_binomial(Source* source, double trials, double chance) noexcept nogil:
    if not (trials > 0 and 0 < chance < 1 and trials < 2.0 ** 62):
        return trials * chance
    if chance > 0.5:
        return trials - rare_binomial(source, trials, 1 - chance)
    return rare_binomial(source, trials, chance)


cdef inline double rare_binomial(Source* source, double trials, double chance) noexcept nogil:
    """Sums the waits for each success if they are few. Otherwise Hormann's BTRS (1993)."""
    cdef double mean = trials * chance, count = -1, waited = 0, log_miss
    cdef double spread, tails, width, shift, height, margin, mode
    if mean < 10:
        log_miss = log1p(-chance)
        while waited <= trials:
            waited, count = waited + ceil(log(next_fraction(source)) / log_miss), count + 1
        return count
    spread, mode = sqrt(mean * (1 - chance)), floor((trials + 1) * chance)
    width = 1.15 + 2.53 * spread
    tails = 0.0248 * width + 0.01 * chance - 0.0873
    while True:
        shift = next_fraction(source) - 0.5
        height, margin = next_fraction(source), 0.5 - fabs(shift)
        count = floor((2 * tails / margin + width) * shift + mean + 0.5)
        if not 0 <= count <= trials:
            continue
        if margin >= 0.07 and height <= 0.92 - 4.2 / width:
            return count
        height *= (2.83 + 5.1 / width) * spread / (tails / (margin * margin) + width)
        # But for a constant factor, a binomial chance is that of the successes times the failures'.
        if log(height) <= (
            log_poisson(count, mean) + log_poisson(trials - count, trials - mean)
            - log_poisson(mode, mean) - log_poisson(trials - mode, trials - mean)
        ):
            return count
