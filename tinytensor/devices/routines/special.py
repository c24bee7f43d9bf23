"""The special functions that are left to SciPy. Arguments are float64 arrays of one shape."""

from __future__ import annotations

import math

from tinytensor.devices.routines import Array, Library


def polygamma(library: Library, x: Array, n: int) -> Array:
    return (-1) ** (n + 1) * math.exp(math.lgamma(n + 1)) * library("scipy.special").zeta(n + 1, x)
