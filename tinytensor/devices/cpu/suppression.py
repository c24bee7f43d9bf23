"""Non-maximum suppression."""

from __future__ import annotations

from tinytensor._cext.dtypes import bool_, float32
from tinytensor._cext.layout import allocate
from tinytensor._cext.simd import suppression, suppression_double
from tinytensor._tensor import Tensor
from tinytensor.devices.cpu.kernels import dense, kernel


@kernel
def surviving_boxes(boxes: Tensor, threshold: float) -> Tensor:
    """The boxes are float32 or float64."""
    loops = suppression if boxes.dtype is float32 else suppression_double
    survives = allocate(boxes._backend, (len(boxes),), bool_)
    loops.find_survivors(survives, dense(boxes), threshold)
    return survives
