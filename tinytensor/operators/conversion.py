"""Conversions to another dtype or device, and to Python's numbers."""

from __future__ import annotations

import warnings
from typing import Any

from tinytensor import _types
from tinytensor._cext import dtypes, elementwise, transfer
from tinytensor._cext.dtypes import DType
from tinytensor._cext.layout import likely_format
from tinytensor._tensor import Tensor, attach
from tinytensor.devices import get_backend
from tinytensor.operators._allocation import Device, Format, blank_like, pinned_copy
from tinytensor.operators.declare import FUNCTION, METHOD, composite, primitive


@primitive()
def _to_copy(
    input: Tensor, device: Device, dtype: DType, memory_format: Format, non_blocking: bool = False
) -> Tensor:
    """A copy on `device`, of `dtype`."""
    if input.dtype.is_complex and not (dtype.is_complex or dtype is dtypes.bool_):
        warnings.warn(f"to: a cast to {dtype._name} discards the imaginary part", stacklevel=3)
    result = blank_like("to", input, dtype, None, device, memory_format)
    if result._backend is input._backend:
        transfer.copy_into(result, input)
    else:
        transfer.copy_across(result, input, non_blocking)
    return result


_to_copy.gradient(lambda grad: grad)  # the tape itself converts a gradient back


def _convert(
    input: Tensor,
    device: Device,
    dtype: DType | None,
    memory_format: Format,
    copy: bool = False,
    non_blocking: bool = False,
) -> Tensor:
    if (
        not copy
        and (dtype is None or dtype is input.dtype)
        and (device is None or get_backend(device) is input._backend)
        and (
            memory_format in (None, _types.preserve_format) or memory_format is likely_format(input)
        )
    ):
        return input
    return _to_copy(input, device, dtype or input.dtype, memory_format, non_blocking)


@composite(METHOD)
def to(
    input: Tensor,
    *args: Any,
    device: Device = None,
    dtype: DType | None = None,
    non_blocking: bool = False,
    copy: bool = False,
    memory_format: Format = None,
) -> Tensor:
    """The tensor on another device or in another dtype; itself if nothing would change.

    The forms are `to(dtype)`, `to(device, dtype)` and `to(other_tensor)`. Each may go on with
    `non_blocking` and `copy`.
    """
    if len(args) == 1 and device is None and dtype is None:  # by far the commonest calls
        if isinstance(args[0], DType):
            return _convert(input, None, args[0], memory_format, copy)
        if isinstance(args[0], (str, _types.device)):
            return _convert(input, args[0], None, memory_format, copy, non_blocking)
    if args:
        first, *flags = args
        given: tuple[Any, Any]  # a device and a dtype
        if isinstance(first, Tensor):
            given = first.device, first.dtype
        elif isinstance(first, (DType, type)):
            given = None, first
        else:
            given = first, flags.pop(0) if flags else None
        if len(flags) > 2 or not all(isinstance(flag, bool) for flag in flags):
            raise TypeError(f"to: expected (device, dtype, non_blocking, copy), got {args}")
        if (given[0] is not None and device is not None) or (given[1] and dtype):
            raise TypeError("to: got a device or a dtype twice")
        device = device if given[0] is None else given[0]
        dtype = to.bind(input, dtype=given[1] or dtype)["dtype"]  # checked as the keyword would be
        copy = copy or flags[1:] == [True]
        non_blocking = non_blocking or flags[:1] == [True]
    return _convert(input, device, dtype, memory_format, copy, non_blocking)


def _declare_cast(name: str, dtype: DType) -> None:
    def cast(input: Tensor, *, memory_format: Format = None) -> Tensor:
        return _convert(input, None, dtype, memory_format)

    cast.__doc__ = f"The tensor as {dtype._name}."
    composite(METHOD, name=name)(cast)


for _name, _dtype in {
    "bool": dtypes.bool_,
    "byte": dtypes.uint8,
    "char": dtypes.int8,
    "short": dtypes.int16,
    "int": dtypes.int32,
    "long": dtypes.int64,
    "half": dtypes.float16,
    "bfloat16": dtypes.bfloat16,
    "float": dtypes.float32,
    "double": dtypes.float64,
    "cfloat": dtypes.complex64,
    "cdouble": dtypes.complex128,
}.items():
    _declare_cast(_name, _dtype)


@composite(METHOD)
def cpu(input: Tensor, memory_format: Format = None) -> Tensor:
    """The tensor on the cpu."""
    return _convert(input, "cpu", None, memory_format)


def cuda(
    self: Tensor, device: Device = None, non_blocking: bool = False, memory_format: Format = None
) -> Tensor:
    """The tensor on a GPU, by default the current one."""
    if device is not None and _types.device(device).type != "cuda":
        raise RuntimeError(f"cuda: expected a cuda device, got {device}")
    device = "cuda" if device is None else device
    return to(self, device, non_blocking=non_blocking, memory_format=memory_format)


@primitive()
def _pin_memory(input: Tensor, device: Device) -> Tensor:
    """A copy in cpu memory that `device` can read while the host goes on."""
    return pinned_copy(input, device)


_pin_memory.gradient(lambda grad: grad)


def is_pinned(self: Tensor, device: Device = None) -> bool:
    """Whether the tensor is in memory from `pin_memory`."""
    return getattr(self.untyped_storage()._owner, "is_pinned", False) is True


def pin_memory(self: Tensor, device: Device = None) -> Tensor:
    """The tensor in cpu memory that a GPU can copy from and to while the host goes on."""
    return self if is_pinned(self) else _pin_memory(self, "cuda" if device is None else device)


def record_stream(self: Tensor, stream: Any) -> None:
    """Say that `stream` uses the tensor, so that its memory is not reused before that is done."""
    self._backend.record_stream(self.untyped_storage(), stream)


@composite(METHOD)
def type_as(input: Tensor, other: Tensor) -> Tensor:
    """The tensor with the dtype and the device of `other`."""
    return _convert(input, other.device, other.dtype, None)


def _on_host(name: str, input: Tensor) -> Tensor:
    try:
        return transfer.to_host(input)
    except NotImplementedError as error:
        raise NotImplementedError(f"{name}: {error}") from None


@primitive(METHOD)
def item(input: Tensor) -> Any:
    """The only element, as a Python number."""
    if input.numel() != 1:
        raise RuntimeError(f"item: needs a tensor of one element, got shape {tuple(input.shape)}")
    return elementwise.first_item(_on_host("item", input))


@primitive(METHOD)
def tolist(input: Tensor) -> Any:
    """The elements as nested lists of Python numbers; a 0-d tensor gives one number."""
    return elementwise.to_list(_on_host("tolist", input))


@composite(FUNCTION)
def numel(input: Tensor) -> int:
    """The number of elements."""
    return input.numel()


@composite(FUNCTION)
def is_floating_point(input: Tensor) -> bool:
    """Whether the dtype is a real floating-point one."""
    return input.dtype.is_floating_point


@composite(FUNCTION)
def is_complex(input: Tensor) -> bool:
    """Whether the dtype is a complex one."""
    return input.dtype.is_complex


@composite()
def is_nonzero(input: Tensor) -> bool:
    """Whether the only element differs from zero."""
    if input.numel() != 1:
        raise RuntimeError(
            f"bool: the truth of {input.numel()} elements is ambiguous; use any() or all()"
        )
    return item(input) != 0


def _only_number(name: str, input: Tensor, real: bool = True) -> Any:
    if input.numel() != 1:
        raise ValueError(f"{name}: needs a tensor of one element, got shape {tuple(input.shape)}")
    number = item(input)
    if real and type(number) is complex:
        if number.imag:
            raise RuntimeError(f"{name}: {number} is not a real number")
        return number.real
    return number


def _index(self: Tensor) -> int:
    if self.numel() != 1 or self.dtype.is_floating_point or self.dtype.is_complex:
        raise TypeError("index: only an integer tensor of one element can stand for an int")
    return int(item(self))


attach(
    cuda=cuda,
    is_pinned=is_pinned,
    pin_memory=pin_memory,
    record_stream=record_stream,
    __bool__=is_nonzero,
    __index__=_index,
    __int__=lambda self: int(_only_number("int", self)),
    __float__=lambda self: float(_only_number("float", self)),
    __complex__=lambda self: complex(_only_number("complex", self, real=False)),
)
