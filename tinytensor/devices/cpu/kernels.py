"""The table of fused kernels that the cpu offers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from tinytensor._cext.dtypes import float32
from tinytensor._cext.layout import allocate
from tinytensor._tensor import Tensor
from tinytensor._types import memory_format

_Kernel = TypeVar("_Kernel", bound=Callable[..., Any])
_MaybeTensor = TypeVar("_MaybeTensor", Tensor, Tensor | None)

KERNELS: dict[str, Callable[..., Any]] = {}


def kernel(function: _Kernel) -> _Kernel:
    """Offer `function` for the fused operator of the same name."""
    KERNELS[function.__name__] = function
    return function


def routine(family: str) -> Callable[[_Kernel], _Kernel]:
    """Offer a function for the routine of the same name. It gets `outs` and then the arguments."""
    return lambda function: KERNELS.setdefault(f"{family}.{function.__name__}", function)  # type: ignore[return-value]


def all_float32(*tensors: Tensor | None) -> bool:
    """Whether the vector kernels apply: each tensor that is given is float32 and not empty."""
    for tensor in tensors:
        if tensor is not None and (tensor.dtype is not float32 or tensor.numel() == 0):
            return False
    return True


def new_like(
    model: Tensor, shape: Sequence[int] | None = None, format: memory_format | None = None
) -> Tensor:
    """Uninitialised and row-major, with the dtype of `model` and by default its shape."""
    return allocate(model._backend, model.shape if shape is None else shape, model.dtype, format)


def dense(tensor: _MaybeTensor) -> _MaybeTensor:
    """`tensor.contiguous()`, which lets None through."""
    return tensor if tensor is None or tensor.is_contiguous() else tensor.contiguous()
