"""The 8-bit floating-point formats, which NumPy lacks, as tables of their 256 values."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

Array = np.ndarray[Any, Any]

# The bits in the fraction, the exponent's bias, and the first code that is not a finite number.
FORMATS = {
    "float8_e4m3fn": (3, 7, 0x7F),
    "float8_e5m2": (2, 15, 0x7C),
    "float8_e4m3fnuz": (3, 8, 0x80),
    "float8_e5m2fnuz": (2, 16, 0x80),
    "float8_e8m0fnu": (0, 127, 0xFF),
}


@functools.cache
def _ladder(name: str) -> Array:
    """The rising values of the codes, up to the first special one as if it were a number."""
    fraction, bias, special = FORMATS[name]
    exponent, digits = np.divmod(np.arange(special + 1), 2**fraction)
    if not fraction:
        return 2.0 ** (exponent - bias)
    return (digits / 2**fraction + (exponent > 0)) * 2.0 ** (np.maximum(exponent, 1) - bias)


def decode(codes: Array, name: str) -> Array:
    finite = _ladder(name)[:-1]
    values = np.full(256, np.nan, np.float32)
    values[: len(finite)] = finite
    if name == "float8_e5m2":
        values[len(finite)] = np.inf
    if name != "float8_e8m0fnu":
        values[128:] = -values[:128]
    if name.endswith("uz"):
        values[128] = np.nan
    return np.asarray(values[codes])


def encode(values: Array, name: str) -> Array:
    """The nearest code for each float32. A tie goes to the even one."""
    ladder, signs = _ladder(name), np.signbit(values) * 128
    sizes = np.where(np.isnan(values), np.inf, np.abs(values))
    halfway = (ladder[:-1] + ladder[1:]) / 2
    down, up = (np.searchsorted(halfway, sizes, side) for side in ("left", "right"))
    if name == "float8_e8m0fnu":  # ties go up, and so does all above the lowest value
        return np.maximum(up, sizes > ladder[0])
    codes = np.where(down % 2, up, down)
    if name.endswith("uz"):
        return np.where(codes % 128, codes + signs, codes)
    codes = np.minimum(codes, 0x7E)  # e4m3fn has no infinity to overflow to
    return np.where(np.isnan(values), 0x7F, codes) + signs
