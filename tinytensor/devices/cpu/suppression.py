"""Non-maximum suppression, for float32."""

from __future__ import annotations

from tinytensor._cext.dtypes import bool_
from tinytensor._cext.layout import allocate
from tinytensor._cext.simd import suppression as loops
from tinytensor._tensor import Tensor
from tinytensor.devices.cpu.kernels import all_float32, dense, kernel


@kernel
def surviving_boxes(boxes: Tensor, threshold: float) -> Tensor:
    if not all_float32(boxes):
        return NotImplemented
    survives = allocate(boxes._backend, (len(boxes),), bool_)
    loops.find_survivors(survives, dense(boxes), threshold)
    return survives
