"""Lets a float32 kernel serve float16 and bfloat16, whose arithmetic is float32 anyway."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from tinytensor._cext.dtypes import DType, bfloat16, float16, float32
from tinytensor._tensor import Tensor

_Kernel = TypeVar("_Kernel", bound=Callable[..., Any])


def _converted(value: Any, old: DType, new: DType) -> Any:
    if type(value) is tuple:
        return tuple([_converted(item, old, new) for item in value])
    return value.to(new) if isinstance(value, Tensor) and value.dtype is old else value


def widening(kernel: _Kernel) -> _Kernel:
    """The kernel's first argument decides the dtype."""

    @functools.wraps(kernel)
    def widened(*args: Any) -> Any:
        dtype = args[0].dtype
        if dtype is not float16 and dtype is not bfloat16:
            return kernel(*args)
        return _converted(kernel(*_converted(args, dtype, float32)), float32, dtype)

    return cast(_Kernel, widened)
