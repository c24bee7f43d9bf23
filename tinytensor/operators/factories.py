"""Tensors that are uninitialised, or hold one value everywhere.

`name_like(x)` takes its shape and options from `x`, and `x.new_name(size)` only its options.
`pin_memory` asks for memory that a GPU can read directly.
"""

from __future__ import annotations

from tinytensor._cext import views
from tinytensor._cext.dtypes import DType, number_dtype
from tinytensor._cext.importing import check_representable
from tinytensor._cext.writing import check_writable
from tinytensor._tensor import Tensor
from tinytensor._types import strided
from tinytensor.devices.interface import Number, Operand
from tinytensor.operators._allocation import Device, Format, Layout, as_leaf, blank, blank_like
from tinytensor.operators.declare import FUNCTION, METHOD, Ints, composite, mutating, primitive


def _filled(result: Tensor, value: Number, requires_grad: bool, pin_memory: bool) -> Tensor:
    if result.layout is strided:  # a sparse one is zeros already
        result._backend.copy(result, value)
    return as_leaf(result, requires_grad, pin_memory)


def _with_strides(name: str, nothing: Tensor, size: Ints, stride: Ints) -> Tensor:
    """An uninitialised tensor with the options of `nothing`, and just enough memory."""
    if len(size) != len(stride) or min((0, *size, *stride)) < 0:
        raise RuntimeError(
            f"{name}: shape {size} and strides {stride} must have one length and no negative item"
        )
    flat = blank(name, (views.elements_needed(size, stride, 0),), None, None, None, nothing)
    return views.restride(flat, size, stride, 0)


@primitive(FUNCTION)
def empty(
    size: Ints,
    *,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
    memory_format: Format = None,
) -> Tensor:
    """A tensor whose elements are whatever its memory held."""
    result = blank("empty", size, dtype, layout, device, None, memory_format)
    return as_leaf(result, requires_grad, pin_memory)


@primitive(FUNCTION)
def empty_like(
    input: Tensor,
    *,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
    memory_format: Format = None,
) -> Tensor:
    """An uninitialised tensor of the shape of `input`."""
    result = blank_like("empty_like", input, dtype, layout, device, memory_format)
    return as_leaf(result, requires_grad, pin_memory)


@primitive(METHOD)
def new_empty(
    input: Tensor,
    size: Ints,
    *,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """An uninitialised tensor, by default of this dtype and on this device."""
    return as_leaf(
        blank("new_empty", size, dtype, layout, device, input), requires_grad, pin_memory
    )


@primitive(FUNCTION)
def empty_strided(
    size: Ints,
    stride: Ints,
    *,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """An uninitialised tensor with the given strides."""
    nothing = blank("empty_strided", (0,), dtype, layout, device)
    return as_leaf(_with_strides("empty_strided", nothing, size, stride), requires_grad, pin_memory)


@primitive(METHOD)
def new_empty_strided(
    input: Tensor,
    size: Ints,
    stride: Ints,
    *,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """`empty_strided`, by default of this dtype and on this device."""
    nothing = blank("new_empty_strided", (0,), dtype, layout, device, input)
    return as_leaf(
        _with_strides("new_empty_strided", nothing, size, stride), requires_grad, pin_memory
    )


@primitive(FUNCTION)
def zeros(
    size: Ints,
    *,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """A tensor of zeros."""
    return _filled(blank("zeros", size, dtype, layout, device), 0, requires_grad, pin_memory)


@primitive(FUNCTION)
def zeros_like(
    input: Tensor,
    *,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
    memory_format: Format = None,
) -> Tensor:
    """Zeros in the shape of `input`."""
    result = blank_like("zeros_like", input, dtype, layout, device, memory_format)
    return _filled(result, 0, requires_grad, pin_memory)


@primitive(METHOD)
def new_zeros(
    input: Tensor,
    size: Ints,
    *,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """Zeros, by default of this dtype and on this device."""
    return _filled(
        blank("new_zeros", size, dtype, layout, device, input), 0, requires_grad, pin_memory
    )


@primitive(FUNCTION)
def ones(
    size: Ints,
    *,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """A tensor of ones."""
    return _filled(blank("ones", size, dtype, layout, device), 1, requires_grad, pin_memory)


@primitive(FUNCTION)
def ones_like(
    input: Tensor,
    *,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
    memory_format: Format = None,
) -> Tensor:
    """Ones in the shape of `input`."""
    result = blank_like("ones_like", input, dtype, layout, device, memory_format)
    return _filled(result, 1, requires_grad, pin_memory)


@primitive(METHOD)
def new_ones(
    input: Tensor,
    size: Ints,
    *,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """Ones, by default of this dtype and on this device."""
    return _filled(
        blank("new_ones", size, dtype, layout, device, input), 1, requires_grad, pin_memory
    )


@primitive(FUNCTION)
def full(
    size: Ints,
    fill_value: Number,
    *,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """A tensor that holds `fill_value` everywhere, which also decides the default dtype."""
    result = blank("full", size, dtype or number_dtype(fill_value), layout, device)
    check_representable("full", fill_value, result.dtype)
    return _filled(result, fill_value, requires_grad, pin_memory)


@primitive(FUNCTION)
def full_like(
    input: Tensor,
    fill_value: Number,
    *,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
    memory_format: Format = None,
) -> Tensor:
    """`fill_value` in the shape of `input`."""
    result = blank_like("full_like", input, dtype, layout, device, memory_format)
    check_representable("full_like", fill_value, result.dtype)
    return _filled(result, fill_value, requires_grad, pin_memory)


@primitive(METHOD)
def new_full(
    input: Tensor,
    size: Ints,
    fill_value: Number,
    *,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """`fill_value` everywhere, by default of this dtype and on this device."""
    result = blank("new_full", size, dtype, layout, device, input)
    check_representable("new_full", fill_value, result.dtype)
    return _filled(result, fill_value, requires_grad, pin_memory)


@primitive(FUNCTION)
def scalar_tensor(
    s: Number,
    *,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """A 0-d tensor that holds `s`, in the default dtype whatever kind of number that is."""
    result = blank("scalar_tensor", (), dtype, layout, device)
    check_representable("scalar_tensor", s, result.dtype)
    return _filled(result, s, requires_grad, pin_memory)


for _factory in (empty_like, zeros_like, ones_like, full_like):
    _factory.gradient(input=None)
for _method in (new_empty, new_empty_strided, new_zeros, new_ones, new_full):
    _method.gradient(input=None)


@mutating(FUNCTION | METHOD, uniform=True, mixes_devices=True)
def fill_(input: Tensor, value: Operand) -> Tensor:
    """Set every element to `value`, a number or a 0-d tensor."""
    if not isinstance(value, Tensor):
        check_representable("fill_", value, input.dtype)
    elif value.ndim:
        raise RuntimeError(f"fill_: a tensor value must be 0-d, got shape {tuple(value.shape)}")
    else:
        check_writable("fill_", input)  # a gradient would count each repeat of an element
        value = value.to(input.device)
    input._backend.copy(input, value)
    return input


fill_.gradient(input=lambda grad: zeros_like(grad), value=lambda grad: grad)


@composite(FUNCTION)
def fill(input: Tensor, value: Operand) -> Tensor:
    """`value` in the shape and dtype of `input`."""
    return fill_(input.clone(), value)


@mutating(FUNCTION | METHOD, uniform=True)
def zero_(input: Tensor) -> Tensor:
    """Set every element to zero."""
    input._backend.copy(input, 0)
    return input


zero_.gradient(lambda grad: zeros_like(grad))
