"""Rounding real numbers to the integer codes of a `Grid`, and choosing the grid.

Where a value lies nearly halfway between two codes, the order of the arithmetic decides. Each
function here keeps the order that gives PyTorch's codes.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tinytensor._cext.dtypes import DType, float32, float64, int32
from tinytensor._tensor import Tensor
from tinytensor.devices.grid import LIMITS, Grid, grid_spanning
from tinytensor.operators.declare import fused


def reciprocal(scale: float) -> float:
    """1 / scale in float32."""
    with np.errstate(divide="ignore", over="ignore"):
        return float(np.float32(1) / np.float32(scale))


def nearest_codes(steps: Tensor, low: int, high: int, dtype: DType) -> Tensor:
    """`steps` rounded, with ties to even, and clamped. NaN gets the highest code."""
    whole = steps.round().double() if dtype is int32 else steps.round()
    return whole.nan_to_num_(high).clamp_(low, high).to(dtype)


def rounded_to(values: Tensor, grid: Grid) -> Tensor:
    """The codes of a layer's result, which is rounded before the zero point is added."""
    steps = (values * reciprocal(grid.scale)).round_()
    return nearest_codes(steps.add_(grid.zero_point), *grid.limits(), grid.dtype)


@fused()
def _encode(values: Tensor, grid: Grid) -> Tensor:
    """The codes that are nearest to `values`."""
    if values.dtype is float64 or grid.dtype is int32:
        steps = values * (1 / grid.scale if values.dtype is float64 else reciprocal(grid.scale))
        steps += grid.zero_point
    else:  # a multiply-add with one rounding
        steps = (values.double() * reciprocal(grid.scale)).add_(grid.zero_point).float()
    return nearest_codes(steps, *grid.limits(), grid.dtype)


@fused()
def _decode(codes: Tensor, grid: Grid) -> Tensor:
    """The float32 numbers that `codes` stand for."""
    return (codes.float() - grid.zero_point).mul_(grid.scale)


@fused()
def _add_codes(
    first: Tensor, first_grid: Grid, second: Tensor, second_grid: Grid, grid: Grid
) -> Tensor:
    return rounded_to(_decode(first, first_grid) + _decode(second, second_grid), grid)


class Channels(NamedTuple):
    """A grid for each index along `axis`. Zero points are int64, or float32 to lie off the grid."""

    scales: Tensor
    zero_points: Tensor
    axis: int

    def _against(self, tensor: Tensor) -> tuple[Tensor, Tensor]:
        shape = (len(self.scales), *[1] * (tensor.ndim - 1 - self.axis))
        return self.scales.view(shape), self.zero_points.view(shape)

    def encode(self, values: Tensor, dtype: DType) -> Tensor:
        scales, zero_points = self._against(values)
        steps = (values * scales.float().reciprocal()).add_(zero_points)
        return nearest_codes(steps, *LIMITS[dtype], dtype)

    def decode(self, codes: Tensor) -> Tensor:
        scales, zero_points = self._against(codes)
        return (codes.to(scales.dtype) - zero_points).mul_(scales).to(float32)


def covering_grid(name: str, values: Tensor, dtype: DType, reduce_range: bool) -> Grid:
    least, most = map(Tensor.item, values.aminmax()) if values.numel() else (0.0, 0.0)
    return grid_spanning(name, least, most, dtype, reduce_range)
