"""The range and the precision of each dtype."""

from __future__ import annotations

import math

from tinytensor._cext import dtypes
from tinytensor._cext.dtypes import DType

# The bits in the fraction and in the exponent.
_FLOAT_FORMATS = {
    dtypes.float16: (10, 5),
    dtypes.bfloat16: (7, 8),
    dtypes.float32: (23, 8),
    dtypes.float64: (52, 11),
}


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
        if not isinstance(given, DType) or given.to_real() not in _FLOAT_FORMATS:
            raise TypeError(f"finfo: expected a floating-point dtype, got {given!r}; see iinfo")
        real = given.to_real()
        fraction, exponent = _FLOAT_FORMATS[real]
        top = 2 ** (exponent - 1) - 1
        self.dtype, self.bits = real._name, 8 * real.itemsize
        self.eps = 2.0**-fraction
        self.max = (2 - self.eps) * 2.0**top
        self.min = -self.max
        self.tiny = self.smallest_normal = 2.0 ** (1 - top)
        self.resolution = 10.0 ** -math.floor(fraction * math.log10(2))


class iinfo(_Limits):
    """The limits of an integer dtype."""

    _printed = ("min", "max")

    def __init__(self, type: DType | type) -> None:
        given = dtypes.int64 if type is int else type
        if not isinstance(given, DType) or given.to_real() in (*_FLOAT_FORMATS, dtypes.bool_):
            raise TypeError(f"iinfo: expected an integer dtype, got {given!r}; see finfo")
        self.dtype, self.bits = given._name, 8 * given.itemsize
        self.min = -(2 ** (self.bits - 1)) if given.is_signed else 0
        self.max = self.min + 2**self.bits - 1
