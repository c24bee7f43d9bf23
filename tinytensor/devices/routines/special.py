"""The rarer special functions. The arguments are float32 or float64 arrays of one shape."""

from __future__ import annotations

import math
from collections.abc import Callable

from tinytensor.devices.routines import Array, Library


def _from_scipy(name: str) -> Callable[..., Array]:
    return lambda library, *arrays: getattr(library("scipy.special"), name)(*arrays)


igamma, igammac, zeta = map(_from_scipy, ("gammainc", "gammaincc", "zeta"))
erfcx, log_ndtr, ndtri = map(_from_scipy, ("erfcx", "log_ndtr", "ndtri"))
i0, i0e, i1, i1e = map(_from_scipy, ("i0", "i0e", "i1", "i1e"))
bessel_j0, bessel_j1, bessel_y0, bessel_y1 = map(_from_scipy, ("j0", "j1", "y0", "y1"))
modified_bessel_i0, modified_bessel_i1 = i0, i1
modified_bessel_k0, modified_bessel_k1 = map(_from_scipy, ("k0", "k1"))
scaled_modified_bessel_k0, scaled_modified_bessel_k1 = map(_from_scipy, ("k0e", "k1e"))


def airy_ai(library: Library, x: Array) -> Array:
    values = library("scipy.special").airy(x)[0]
    return library("numpy").where((x > 200) & (x < math.inf), 0, values)  # SciPy gives up far out


def polygamma(library: Library, x: Array, n: int) -> Array:
    special = library("scipy.special")
    return (-1) ** (n + 1) * special.gamma(n + 1.0) * special.zeta(n + 1.0, x.astype("float64"))


def kaiser(library: Library, x: Array, beta: float) -> Array:
    """The window at positions from -1 to 1. NumPy has the one Bessel function that it needs."""
    numpy = library("numpy")
    return numpy.i0(beta * numpy.sqrt(1 - x * x)) / numpy.i0(numpy.asarray(float(beta)))


# Orthogonal polynomials. A degree is rounded towards zero, and a negative one gives 0.

Step = Callable[[Array, int, Array, Array], Array]


def _recur(library: Library, x: Array, degrees: Array, first: Array, step: Step) -> Array:
    """From P(0) = 1 and P(1) = `first`, by P(k + 1) = step(x, k, P(k), P(k - 1))."""
    numpy = library("numpy")
    result = numpy.where(degrees >= 1, first, abs(degrees) < 1) * 1
    result = numpy.where(degrees < 2**63, result, 0).astype(x.dtype).ravel()
    places = numpy.flatnonzero((degrees >= 2) & (degrees < 2**63))
    x, degrees, current = (array.ravel()[places] for array in (x, degrees, first))
    previous, k = numpy.ones_like(x), 1
    while places.size:
        previous, current, k = current, step(x, k, current, previous), k + 1
        going = (degrees >= k + 1) & (current == current)
        if not going.all():  # so that the work is the sum of the degrees
            result[places] = current
            kept = numpy.flatnonzero(going)
            places, x, degrees = places[kept], x[kept], degrees[kept]
            previous, current = previous[kept], current[kept]
    return result.reshape(first.shape)


def hermite_polynomial_h(library: Library, x: Array, n: Array) -> Array:
    return _recur(library, x, n, 2 * x, lambda x, k, now, last: 2 * x * now - 2 * k * last)


def hermite_polynomial_he(library: Library, x: Array, n: Array) -> Array:
    return _recur(library, x, n, x, lambda x, k, now, last: x * now - k * last)


def laguerre_polynomial_l(library: Library, x: Array, n: Array) -> Array:
    return _recur(
        library, x, n, 1 - x, lambda x, k, now, last: ((2 * k + 1 - x) * now - k * last) / (k + 1)
    )


def legendre_polynomial_p(library: Library, x: Array, n: Array) -> Array:
    return _recur(
        library, x, n, x, lambda x, k, now, last: ((2 * k + 1) * x * now - k * last) / (k + 1)
    )


def _chebyshev(slope: int, offset: int, *, shifted: bool = False) -> Callable[..., Array]:
    """The four kinds share one recurrence, and differ in P(1) = slope * x + offset."""

    def evaluate(library: Library, x: Array, n: Array) -> Array:
        numpy = library("numpy")
        x = 2 * x - 1 if shifted else x
        first, oscillates = slope * x + offset, (abs(x) <= 1) & (n > 16) & (n < 2**63)
        low = numpy.where(oscillates, 0, n)
        result = _recur(library, x, low, first, lambda x, k, now, last: 2 * x * now - last)
        if oscillates.any():  # the recurrence has the solutions cos(n t) and sin(n t), x = cos t
            x, n = x[oscillates].astype("float64"), numpy.trunc(n[oscillates]).astype("float64")
            angle, side = numpy.arccos(abs(x)), numpy.copysign(1, x)
            sines = numpy.where(angle == 0, n, numpy.sin(n * angle) / numpy.sin(angle))
            excess = side * ((slope - 1) * x + offset)
            result[oscillates] = side**n * (numpy.cos(n * angle) + excess * sines)
        return result

    return evaluate


_KINDS = (1, 0), (2, 0), (2, -1), (2, 1)
chebyshev_polynomial_t, chebyshev_polynomial_u, chebyshev_polynomial_v, chebyshev_polynomial_w = (
    _chebyshev(*kind) for kind in _KINDS
)
(
    shifted_chebyshev_polynomial_t,
    shifted_chebyshev_polynomial_u,
    shifted_chebyshev_polynomial_v,
    shifted_chebyshev_polynomial_w,
) = (_chebyshev(*kind, shifted=True) for kind in _KINDS)
