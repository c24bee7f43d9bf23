"""The table of fused kernels that the cpu offers."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from tinytensor._cext.dtypes import float32
from tinytensor._tensor import Tensor

_Kernel = TypeVar("_Kernel", bound=Callable[..., Any])

KERNELS: dict[str, Callable[..., Any]] = {}


def kernel(function: _Kernel) -> _Kernel:
    """Offer `function` for the fused operator of the same name."""
    KERNELS[function.__name__] = function
    return function


def all_float32(*tensors: Tensor | None) -> bool:
    """Whether the vector kernels apply: each tensor that is given is float32 and not empty."""
    for tensor in tensors:  # noqa: SIM110 (a generator would double the cost of a small call)
        if tensor is not None and (tensor.dtype is not float32 or tensor.numel() == 0):
            return False
    return True
