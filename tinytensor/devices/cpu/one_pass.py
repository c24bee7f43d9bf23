"""The fused activations and losses that work element by element, for float32."""

from __future__ import annotations

import functools

from tinytensor._cext.layout import allocate_like
from tinytensor._cext.simd import one_pass as loops
from tinytensor._tensor import Tensor
from tinytensor.devices.cpu.kernels import KERNELS, all_float32


def _run(formula: int, *arguments: Tensor | float) -> Tensor:
    """The operator's tensors come first, and then its constants."""
    tensors = tuple(argument for argument in arguments if isinstance(argument, Tensor))
    if not all_float32(*tensors):
        return NotImplemented
    result = allocate_like(tensors[0])
    for tensor in tensors:
        strides = tensor.stride()
        if tensor.shape != result.shape or (strides != result.stride() and any(strides)):
            return NotImplemented
    loops.run(formula, result, tensors, tuple(map(float, arguments[len(tensors) :])))
    return result


for _name, _formula in loops.Formula.__members__.items():
    KERNELS[_name.lower()] = functools.partial(_run, _formula)
