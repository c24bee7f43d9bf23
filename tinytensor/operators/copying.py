"""Copies, fills and aliases."""

from __future__ import annotations

from tinytensor._cext import layout, transfer, views
from tinytensor._cext.dtypes import DType
from tinytensor._cext.tensor import alias
from tinytensor._tensor import Tensor
from tinytensor._types import Geometry, contiguous_format, memory_format, preserve_format
from tinytensor.autograd._regions import move_gradient
from tinytensor.devices.interface import Operand
from tinytensor.operators.declare import METHOD, Ints, composite, mutating, primitive, view


@primitive()
def clone(input: Tensor, *, memory_format: memory_format | None = None) -> Tensor:
    """A copy with memory of its own, through which gradients still flow."""
    if memory_format is None or memory_format is preserve_format:
        return transfer.duplicate(input)
    result = layout.allocate(input._backend, input.shape, input.dtype, memory_format)
    input._backend.copy(result, input)
    return result


clone.gradient(lambda grad: grad)


@composite(METHOD)
def contiguous(input: Tensor, *, memory_format: memory_format = contiguous_format) -> Tensor:
    """The tensor itself if it lies in memory as `memory_format` says, and otherwise such a copy."""
    if input.is_contiguous(memory_format=memory_format):
        return input
    if memory_format is preserve_format:
        raise RuntimeError("contiguous: preserve_format names no order to copy into; use clone")
    return clone(input, memory_format=memory_format)


@primitive()
def detach(input: Tensor) -> Tensor:
    """The same memory and version counter, cut off from the tape."""
    return alias(input)


detach.gradient(input=None)


@mutating(mixes_devices=True)
def copy_(input: Tensor, src: Operand, non_blocking: bool = False) -> Tensor:
    """Overwrite the elements with `src`, broadcast, converted and moved as needed."""
    if isinstance(src, Tensor):
        views.expand(src, input.shape)  # only to check that it broadcasts
        if src._backend is input._backend:
            transfer.copy_into(input, src)
        else:
            transfer.copy_across(input, src, non_blocking)
    else:
        input._backend.copy(input, src)
    return input


copy_.gradient(input=lambda grad: grad.new_zeros(grad.shape), src=lambda grad: grad)


@view(METHOD)
def _restride(
    input: Tensor, size: Ints, stride: Ints, offset: int, dtype: DType | None = None
) -> Tensor:
    """Any geometry over the storage. `dtype` may only switch between real and complex."""
    return views.restride(input, size, stride, offset, dtype)


@_restride.gradient
def _(grad: Tensor, input_geometry: Geometry, size: Ints, stride: Ints, offset: int) -> Tensor:
    return move_gradient(
        grad, Geometry(tuple(size), tuple(stride), offset, grad.dtype), input_geometry
    )


@composite(METHOD)
def module_load(input: Tensor, other: Tensor, assign: bool = False) -> Tensor:
    """The tensor that a module keeps on loading `other`: `input` overwritten, unless `assign`."""
    return (other if assign else input.copy_(other)).detach()
