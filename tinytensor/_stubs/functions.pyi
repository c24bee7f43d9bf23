# Written by tools/generate_stubs.py from the declared operators; run `make stubs` to update it.
# mypy: disable-error-code="override, overload-overlap, misc"

from builtins import bool as _bool
from typing import Any, overload

import numpy as np

from tinytensor._cext.dtypes import DType
from tinytensor._tensor import Tensor
from tinytensor._types import memory_format
from tinytensor.devices.interface import Number, Operand
from tinytensor.operators._allocation import Device, Format, Layout
from tinytensor.operators.declare import Ints

def add(input: Operand, other: Operand, *, alpha: Number = 1, out: Any = None) -> Tensor:
    """`input + alpha * other`."""

def arange(
    start: float | None = None,
    end: float | None = None,
    step: float = 1,
    *,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: _bool = False,
    pin_memory: _bool = False,
    out: Any = None,
) -> Tensor:
    """The numbers from `start` up to but not including `end`. `arange(end)` starts at 0."""

def as_tensor(
    data: Any, dtype: DType | None = None, device: Device = None, *, out: Any = None
) -> Tensor:
    """`data` as a tensor. A tensor keeps its history, and memory is shared where it can be."""

bfloat16: DType
bool: DType

def clone(input: Tensor, *, memory_format: memory_format | None = None, out: Any = None) -> Tensor:
    """A copy with memory of its own, through which gradients still flow."""

complex128: DType
complex64: DType

def detach(input: Tensor, *, out: Any = None) -> Tensor:
    """The same memory and version counter, cut off from the tape."""

@overload
def empty(
    size: int | Ints,
    *,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: _bool = False,
    pin_memory: _bool = False,
    memory_format: Format = None,
    out: Any = None,
) -> Tensor:
    """A tensor whose elements are whatever its memory held."""

@overload
def empty(
    *size: int,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: _bool = False,
    pin_memory: _bool = False,
    memory_format: Format = None,
    out: Any = None,
) -> Tensor:
    """A tensor whose elements are whatever its memory held."""

def empty_like(
    input: Tensor,
    *,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: _bool = False,
    pin_memory: _bool = False,
    memory_format: Format = None,
    out: Any = None,
) -> Tensor:
    """An uninitialised tensor of the shape of `input`."""

def empty_strided(
    size: int | Ints,
    stride: int | Ints,
    *,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: _bool = False,
    pin_memory: _bool = False,
    out: Any = None,
) -> Tensor:
    """An uninitialised tensor with the given strides."""

def fill(input: Tensor, value: Operand, *, out: Any = None) -> Tensor:
    """`value` in the shape and dtype of `input`."""

def fill_(input: Tensor, value: Operand) -> Tensor:
    """Set every element to `value`, a number or a 0-d tensor."""

float16: DType
float32: DType
float64: DType

def from_numpy(ndarray: np.ndarray[Any, Any], *, out: Any = None) -> Tensor:
    """A cpu tensor over the memory of an array. It is read-only if the array is."""

def full(
    size: int | Ints,
    fill_value: Number,
    *,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: _bool = False,
    pin_memory: _bool = False,
    out: Any = None,
) -> Tensor:
    """A tensor that holds `fill_value` everywhere, which also decides the default dtype."""

def full_like(
    input: Tensor,
    fill_value: Number,
    *,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: _bool = False,
    pin_memory: _bool = False,
    memory_format: Format = None,
    out: Any = None,
) -> Tensor:
    """`fill_value` in the shape of `input`."""

int16: DType
int32: DType
int64: DType
int8: DType

def is_nonzero(input: Tensor, *, out: Any = None) -> _bool:
    """Whether the only element differs from zero."""

def mul(input: Operand, other: Operand, *, out: Any = None) -> Tensor:
    """The product of each pair of elements."""

def multiply(input: Operand, other: Operand, *, out: Any = None) -> Tensor:
    """The product of each pair of elements."""

def neg(input: Tensor, *, out: Any = None) -> Tensor:
    """Each element with its sign turned."""

def negative(input: Tensor, *, out: Any = None) -> Tensor:
    """Each element with its sign turned."""

@overload
def ones(
    size: int | Ints,
    *,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: _bool = False,
    pin_memory: _bool = False,
    out: Any = None,
) -> Tensor:
    """A tensor of ones."""

@overload
def ones(
    *size: int,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: _bool = False,
    pin_memory: _bool = False,
    out: Any = None,
) -> Tensor:
    """A tensor of ones."""

def ones_like(
    input: Tensor,
    *,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: _bool = False,
    pin_memory: _bool = False,
    memory_format: Format = None,
    out: Any = None,
) -> Tensor:
    """Ones in the shape of `input`."""

def scalar_tensor(
    s: Number,
    *,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: _bool = False,
    pin_memory: _bool = False,
    out: Any = None,
) -> Tensor:
    """A 0-d tensor that holds `s`, in the default dtype whatever kind of number that is."""

def tensor(
    data: Any,
    *,
    dtype: DType | None = None,
    device: Device = None,
    requires_grad: _bool = False,
    pin_memory: _bool = False,
    out: Any = None,
) -> Tensor:
    """A new leaf with a copy of `data`: a number, nested sequences of numbers, or an array."""

uint8: DType

def zero_(input: Tensor) -> Tensor:
    """Set every element to zero."""

@overload
def zeros(
    size: int | Ints,
    *,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: _bool = False,
    pin_memory: _bool = False,
    out: Any = None,
) -> Tensor:
    """A tensor of zeros."""

@overload
def zeros(
    *size: int,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: _bool = False,
    pin_memory: _bool = False,
    out: Any = None,
) -> Tensor:
    """A tensor of zeros."""

def zeros_like(
    input: Tensor,
    *,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: _bool = False,
    pin_memory: _bool = False,
    memory_format: Format = None,
    out: Any = None,
) -> Tensor:
    """Zeros in the shape of `input`."""
