"""What the integers of a quantized tensor stand for, as fused kernels are told it."""

from __future__ import annotations

import math
from typing import NamedTuple

from tinytensor._cext.dtypes import DType, int8, int32, uint8

LIMITS = {uint8: (0, 255), int8: (-128, 127), int32: (-(2**31), 2**31 - 1)}
# A range that is found at run time gets at least this scale, and one of no width gets the other.
FINEST_SCALE, SCALE_OF_ZEROS = 6.0999998822808266e-05, 0.1  # the first is 6.1e-5 in float32


class Grid(NamedTuple):
    """Evenly spaced real numbers: the integer *code* `c` stands for `(c - zero_point) * scale`."""

    scale: float
    zero_point: int
    dtype: DType  # of the codes
    rectified: bool = False  # if so it has no negative numbers, and rounding to it is a ReLU

    def limits(self) -> tuple[int, int]:
        """The lowest code and the highest."""
        low, high = LIMITS[self.dtype]
        return self.zero_point if self.rectified else low, high


def grid_spanning(name: str, least: float, most: float, dtype: DType, reduce_range: bool) -> Grid:
    """The finest grid that spans this range and holds 0; with `reduce_range`, on half the codes."""
    if not math.isfinite(most - least):
        raise RuntimeError(f"{name}: cannot quantize values that are infinite or NaN")
    low, high = LIMITS[dtype]
    low, high = (low // 2, high // 2) if reduce_range else (low, high)
    least, most = least if least < 0 else 0.0, most if most > 0 else 0.0  # faster than min and max
    scale = (most - least) / (high - low)
    if scale < 1e-38:
        return Grid(SCALE_OF_ZEROS, high if low else 0, dtype)
    return Grid(scale if scale > FINEST_SCALE else FINEST_SCALE, round(low - least / scale), dtype)
