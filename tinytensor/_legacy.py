"""The old ways to make and convert tensors: `Tensor(2, 3)`, `LongTensor([1])`, `new` and `type`."""

from __future__ import annotations

from typing import Any

import numpy as np

from tinytensor._cext import dtypes
from tinytensor._cext.dtypes import DType
from tinytensor._tensor import Tensor, attach
from tinytensor._types import Size, strided
from tinytensor.operators._allocation import Device, set_default_device
from tinytensor.operators.factories import empty
from tinytensor.operators.importing import as_tensor

_WORDS = {
    dtypes.bool_: "Bool",
    dtypes.uint8: "Byte",
    dtypes.int8: "Char",
    dtypes.int16: "Short",
    dtypes.int32: "Int",
    dtypes.int64: "Long",
    dtypes.float16: "Half",
    dtypes.bfloat16: "BFloat16",
    dtypes.float32: "Float",
    dtypes.float64: "Double",
    dtypes.complex64: "ComplexFloat",
    dtypes.complex128: "ComplexDouble",
}


def _construct(name: str, args: tuple[Any, ...], dtype: DType, device: Device) -> Tensor:
    """Loose ints, or a Size, are a shape. A tensor is viewed, and anything else is data."""
    if len(args) != 1 or isinstance(args[0], (int, np.integer, Size)):
        return empty(*args or (0,), dtype=dtype, device=device)
    (data,) = args
    if hasattr(data, "untyped"):  # a storage, which is viewed
        return empty((0,), dtype=dtype, device=data.device).set_(data)
    if isinstance(data, Tensor):
        if data.dtype is not dtype:
            raise TypeError(f"{name}: expected a {dtype._name} tensor, got {data.dtype._name}")
        return data.to(device).as_subclass(Tensor)
    if not hasattr(data, "__len__"):
        raise TypeError(
            f"{name}: expected sizes or a sequence, got {data!r}; use tinytensor.tensor"
        )
    return as_tensor(data, dtype, device)


def __new__(cls: type[Tensor], *args: Any, device: Device = None) -> Tensor:
    if len(args) == 1 and isinstance(args[0], Tensor):
        return args[0].to(device).as_subclass(cls)
    return _construct("Tensor", args, dtypes.get_default_dtype(), device)._alias_as(cls)


def new(self: Tensor, *args: Any, device: Device = None) -> Tensor:
    """A tensor of this dtype and on this device, from sizes or from data."""
    return _construct("new", args, self.dtype, self.device if device is None else device)


class _TensorType(type):
    """The class of `FloatTensor` and its kin, which make and recognise tensors of one dtype."""

    dtype: DType
    _place: str
    layout = strided
    is_cuda = is_sparse = False

    def __call__(cls, *args: Any, device: Device = None) -> Tensor:
        return _construct(
            cls.__name__, args, cls.dtype, cls._place if device is None and cls.is_cuda else device
        )

    def __instancecheck__(cls, instance: Any) -> bool:
        is_tensor = isinstance(instance, Tensor) and instance.layout is strided
        return is_tensor and instance.dtype is cls.dtype and instance.device.type == cls._place


def tensor_types(place: str) -> dict[str, _TensorType]:
    """Those of "cpu" or of "cuda"."""
    module = "tinytensor" if place == "cpu" else f"tinytensor.{place}"
    common = {"_place": place, "is_cuda": place == "cuda", "__module__": module}
    return {
        f"{word}Tensor": _TensorType(f"{word}Tensor", (), {"dtype": dtype, **common})
        for dtype, word in _WORDS.items()
        if not dtype.is_complex
    }


TENSOR_TYPES = tensor_types("cpu")


def _type(self: Tensor, dtype: Any = None, non_blocking: bool = False) -> Any:
    """The tensor converted to `dtype`; with none, the name of its type: "torch.FloatTensor"."""
    if dtype is None:
        place = "" if self.is_cpu else f"{self.device.type}."
        word = _WORDS.get(self.dtype) or self.dtype._name.capitalize().replace("Uint", "UInt")
        return f"torch.{place}{word}Tensor"
    if dtype is Tensor:
        return self.to("cpu", dtypes.get_default_dtype(), non_blocking)
    if isinstance(dtype, _TensorType):
        return self.to(dtype._place, dtype.dtype, non_blocking)
    if not isinstance(dtype, str):
        return self.to(dtype=dtype, non_blocking=non_blocking)
    package, _, name = dtype.rpartition(".")
    for candidate, word in _WORDS.items():
        if name == f"{word}Tensor" and package.partition(".")[0] == "torch":
            return self.to(package.partition(".")[2] or "cpu", candidate, non_blocking)
    raise ValueError(f"type: {dtype!r} is not a name such as 'torch.FloatTensor'")


def set_default_tensor_type(t: Any, /) -> None:
    """Set the default dtype and device from a type such as `FloatTensor`, or from its name."""
    if not isinstance(t, (_TensorType, str)):
        raise TypeError(f"set_default_tensor_type: expected a type such as FloatTensor, got {t!r}")
    model = _type(empty((0,), device="cpu"), t)
    dtypes.set_default_dtype(model.dtype)
    set_default_device(None if model.is_cpu else model.device)


def typename(obj: Any, /) -> str:
    """A tensor's `type()`, or the full name of a function, a class or an object's class."""
    if isinstance(obj, Tensor):
        return obj.type()
    named = obj if hasattr(obj, "__qualname__") else type(obj)
    module = getattr(named, "__module__", None)
    return named.__qualname__ if module in (None, "builtins") else f"{module}.{named.__qualname__}"


def resize(self: Tensor, *sizes: Any) -> Tensor:
    """The old name of `reshape`."""
    return self.reshape(*sizes)


def resize_as(self: Tensor, tensor: Tensor) -> Tensor:
    """The old name of `reshape_as`."""
    return self.reshape(tensor.shape)


attach(resize=resize, resize_as=resize_as)
attach(__new__=staticmethod(__new__), new=new, type=_type)
