"""What the fused kernels share: which tensors they take, and launches that follow rows.cuh."""

from __future__ import annotations

from typing import Any

from tinytensor._cext import dtypes
from tinytensor._cext.dtypes import DType
from tinytensor._tensor import Tensor
from tinytensor_cuda.launch import BLOCK, WARP, Kernel, blocks_for

LONGEST = 2**30  # kernels count along a row, or across a plane, in 32 bits
SCRATCH_BYTES = 256 << 20  # a kernel that needs more for a whole batch takes it in parts


def takes(tensor: Tensor) -> bool:
    """The composite handles empty tensors, integers and complex numbers."""
    return tensor.dtype.is_floating_point and tensor.numel() > 0


def compute_dtype(tensor: Tensor) -> DType:
    """`Compute<T>` of types.cuh."""
    return dtypes.float64 if tensor.dtype is dtypes.float64 else dtypes.float32


def over_rows(run: Kernel, backend: Any, rows: int, length: int, *values: Any) -> None:
    """Launch a kernel whose first parameters are `rows` and `length`."""
    lanes = WARP if length <= 32 * WARP else BLOCK
    together = BLOCK // lanes
    run(backend, blocks_for(rows, together), (lanes, together), rows, length, *values)
