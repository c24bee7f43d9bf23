"""Gives a tensor other memory, another shape or no history, while it stays the same object."""

from __future__ import annotations

from typing import Any

from tinytensor._cext import dtypes, transfer, views
from tinytensor._cext.layout import likely_format
from tinytensor._cext.state import thread_state
from tinytensor._cext.storage import Storage
from tinytensor._cext.tensor import describe
from tinytensor._tensor import Tensor, attach
from tinytensor._types import preserve_format
from tinytensor.operators._allocation import Format, blank
from tinytensor.operators.declare import (
    FUNCTION,
    HIDDEN,
    METHOD,
    Ints,
    composite,
    mutating,
    primitive,
)


@primitive(HIDDEN)
def data(input: Tensor) -> Tensor:
    """The same memory, cut off from the tape and from the version counter.

    Assigning to it replaces the tensor's storage, shape, dtype and device.
    """
    return input._alias_as(Tensor, own_counter=True)


data.gradient(input=None)


def _assign_data(input: Tensor, value: Tensor) -> None:
    if not isinstance(value, Tensor):
        raise TypeError(f"data: expected a tensor, got {type(value).__name__}")
    if input.requires_grad and not (value.dtype.is_floating_point or value.dtype.is_complex):
        raise RuntimeError(f"data: a tensor that requires grad cannot become {value.dtype._name}")
    input._become(value)


attach(data=property(data, _assign_data, doc=data.__doc__))


@composite()
def detach_(input: Tensor) -> Tensor:
    """Cut the tensor off from the tape, making it a leaf that needs no gradient."""
    if input._base is not None:
        raise RuntimeError("detach_: a view cannot be detached in place; use detach()")
    input._forget_history()
    return input


def _packed_strides(name: str, size: Ints, memory_format: Format) -> Ints:
    return blank(name, size, dtypes.uint8, None, "meta", None, memory_format).stride()


def _resize(name: str, input: Tensor, size: Ints, memory_format: Format) -> Tensor:
    if input.requires_grad:
        raise RuntimeError(f"{name}: cannot resize a tensor that requires grad")
    if memory_format is not None or input.shape != size:
        transfer.resize(input, size, _packed_strides(name, size, memory_format))
    return input


@mutating(uniform=True)
def resize_(input: Tensor, size: Ints, *, memory_format: Format = None) -> Tensor:
    """See the storage in another shape, without gaps. It grows if it must, uninitialised."""
    if memory_format is preserve_format:
        raise RuntimeError("resize_: a new shape has no format to preserve")
    return _resize("resize_", input, size, memory_format)


@mutating(FUNCTION | METHOD, uniform=True, mixes_devices=True)
def resize_as_(input: Tensor, the_template: Tensor, *, memory_format: Format = None) -> Tensor:
    """`resize_` to the shape of another tensor."""
    if memory_format is preserve_format:
        memory_format = likely_format(the_template)
    return _resize("resize_as_", input, the_template.shape, memory_format)


resize_as_.gradient(the_template=None)


@composite(METHOD)
def set_(
    input: Tensor,
    source: Any = None,
    storage_offset: int = 0,
    size: Ints | None = None,
    stride: Ints | None = None,
) -> Tensor:
    """View the memory of `source`: all of it, or the part that a size and strides pick out.

    With no `source`, the tensor becomes empty. A storage that is too short grows.
    """
    if source is None:
        source = input.new_empty(0)
    if hasattr(source, "_untyped_storage"):  # a TypedStorage
        source = source._as_tensor()
    if isinstance(source, Storage):
        count = len(source) // input.dtype.itemsize
        source = views.from_storage(source, input.dtype, (count,), (1,), 0)
    if not isinstance(source, Tensor):
        raise TypeError(f"set_: expected a tensor or a storage, got {type(source).__name__}")
    if source.dtype is not input.dtype or source._backend is not input._backend:
        raise RuntimeError(f"set_: {describe(input)} cannot view {describe(source)}")
    if thread_state().grad_enabled and (input.requires_grad or source.requires_grad):
        raise RuntimeError("set_: has no gradient, but a tensor requires grad; use no_grad()")
    if size is not None:
        stride = stride or _packed_strides("set_", size, None)
        if len(size) != len(stride) or min((storage_offset, *size, *stride)) < 0:
            raise RuntimeError(
                f"set_: shape {size}, strides {stride} and offset {storage_offset} must agree in "
                "length and not be negative"
            )
        source = views.restride(source, (0,), (1,), source.storage_offset() + storage_offset)
        transfer.resize(source, size, stride)
    elif storage_offset or stride is not None:
        raise TypeError("set_: an offset or strides need a 'size' too")
    input._become(source)
    input._count_write()
    return input
