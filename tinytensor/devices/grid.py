"""What the integers of a quantized tensor stand for, as fused kernels are told it."""

from __future__ import annotations

from typing import NamedTuple

from tinytensor._cext.dtypes import DType, int8, int32, uint8

LIMITS = {uint8: (0, 255), int8: (-128, 127), int32: (-(2**31), 2**31 - 1)}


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
