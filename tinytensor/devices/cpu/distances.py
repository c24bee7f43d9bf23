"""Distances between all pairs of rows on the cpu."""

from __future__ import annotations

import math
from typing import Any

from tinytensor._cext.simd import distances as loops
from tinytensor._tensor import Tensor
from tinytensor.devices.cpu.indexing import LONG_SUM
from tinytensor.devices.cpu.kernels import all_float32, dense, kernel, new_like

_ORDERS = (1, 2, math.inf)


@kernel
def distances(first: Tensor, second: Tensor, p: float) -> Any:
    if p not in _ORDERS or not all_float32(first, second):
        return NotImplemented
    if first.size(-1) >= LONG_SUM:  # the loop keeps a running total
        return NotImplemented
    result = new_like(first, (*first.shape[:-1], second.size(-2)))
    loops.run(result, dense(first), dense(second.mT), p)
    squares_fit = p != 2 or 1e-12 < result.max().item() < math.inf
    return result if squares_fit else NotImplemented


@kernel
def distances_backward(
    grad: Tensor, first: Tensor, second: Tensor, p: float, result: Tensor
) -> Any:
    if p not in _ORDERS or not all_float32(first, second):
        return NotImplemented
    if p == 2:
        grad = grad / result.masked_fill(result == 0, math.inf)
    out, lengths = new_like(first), dense(result) if p == math.inf else None
    loops.run(out, dense(first), dense(second.mT), p, dense(grad), lengths)
    return out
