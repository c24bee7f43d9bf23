"""The range and the precision of each dtype."""

from __future__ import annotations

import math
from typing import Any

from tinytensor._cext import dtypes
from tinytensor._cext.dtypes import DType

# The bits in the fraction, the smallest normal number and the largest number.
_FLOAT_FORMATS = {
    "float8_e4m3fn": (3, 2.0**-6, 448.0),
    "float8_e4m3fnuz": (3, 2.0**-7, 240.0),
    "float8_e5m2": (2, 2.0**-14, 57344.0),
    "float8_e5m2fnuz": (2, 2.0**-15, 57344.0),
    "float8_e8m0fnu": (0, 2.0**-127, 2.0**127),
    "float16": (10, 2.0**-14, 65504.0),
    "bfloat16": (7, 2.0**-126, (2 - 2.0**-7) * 2.0**127),
    "float32": (23, 2.0**-126, (2 - 2.0**-23) * 2.0**127),
    "float64": (52, 2.0**-1022, (2 - 2.0**-52) * 2.0**1023),
}
_INTEGERS = {f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)}


class _Limits:
    dtype: str
    _printed: tuple[str, ...]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Limits) and self.dtype == other.dtype

    def __hash__(self) -> int:
        return hash(self.dtype)

    def __repr__(self) -> str:
        facts = "".join(f"{name}={getattr(self, name):g}, " for name in self._printed)
        return f"{type(self).__name__}({facts}dtype={self.dtype})"


class finfo(_Limits):
    """The limits of a floating-point dtype, or of the parts of a complex one."""

    _printed = ("resolution", "min", "max", "eps", "smallest_normal", "tiny")

    def __init__(self, type: DType | type | None = None) -> None:
        if type is float or type is complex:
            type = dtypes.float64
        given = dtypes.get_default_dtype() if type is None else type
        real: Any = given.to_real() if isinstance(given, DType) else given
        if getattr(real, "_name", None) not in _FLOAT_FORMATS:
            raise TypeError(f"finfo: expected a floating-point dtype, got {given!r}; see iinfo")
        fraction, self.tiny, self.max = _FLOAT_FORMATS[real._name]
        self.dtype, self.bits = real._name, 8 * real.itemsize
        self.eps, self.min, self.smallest_normal = 2.0**-fraction, -self.max, self.tiny
        if not real.is_signed:
            self.min = self.tiny
        self.resolution = 10.0 ** -math.floor(fraction * math.log10(2))


class iinfo(_Limits):
    """The limits of an integer dtype."""

    _printed = ("min", "max")

    def __init__(self, type: DType | type) -> None:
        given: Any = dtypes.int64 if type is int else type
        codes = getattr(given, "_codes", given)  # those of a quantized dtype
        if getattr(codes, "_name", None) not in _INTEGERS:
            raise TypeError(f"iinfo: expected an integer dtype, got {given!r}; see finfo")
        self.dtype, self.bits = given._name, 8 * given.itemsize
        self.min = -(2 ** (self.bits - 1)) if given.is_signed else 0
        self.max = self.min + 2**self.bits - 1
