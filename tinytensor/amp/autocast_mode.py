"""`autocast`, and the decorators that carry it through a custom `Function`."""

from __future__ import annotations

import contextlib
import functools
import warnings
from collections.abc import Callable
from typing import Any

import tinytensor
from tinytensor._cext import dtypes
from tinytensor._cext.blocks import Block
from tinytensor._cext.dtypes import DType
from tinytensor.amp import _casting
from tinytensor.amp._casting import get_autocast_dtype, is_autocast_enabled, switches

__all__ = ["autocast", "custom_bwd", "custom_fwd", "is_autocast_available"]


def is_autocast_available(device_type: str) -> bool:
    """Whether `autocast` takes this type of device."""
    return tinytensor.device(device_type).type in _casting.DEVICE_TYPES


def _lacks_gpu(caller: str, device_type: str) -> bool:
    if device_type != "cuda" or tinytensor.cuda.is_available():
        return False
    warnings.warn(f"{caller}: CUDA is not available, so it is disabled", stacklevel=3)
    return True


class autocast(Block, contextlib.ContextDecorator):
    """In this block or function, products and convolutions run in `dtype`, and losses in float32.

    `dtype` is by default bfloat16 on the cpu and float16 on cuda. In-place forms, calls with `out=`
    and float64 tensors are left alone. Call `backward` outside the block.
    """

    def __init__(
        self,
        device_type: str,
        dtype: DType | None = None,
        enabled: bool = True,
        cache_enabled: bool | None = None,
    ) -> None:
        if not isinstance(device_type, str):
            raise ValueError(f"autocast: expected a device type such as 'cpu', got {device_type!r}")
        self.device = _casting._known("autocast", device_type)
        self.fast_dtype = get_autocast_dtype(self.device) if dtype is None else dtype
        if not isinstance(self.fast_dtype, DType):
            raise TypeError(f"autocast: expected a dtype, got {dtype!r}")
        is_narrow = self.fast_dtype in (dtypes.bfloat16, dtypes.float16)
        if enabled and self.device != "cuda" and not is_narrow:
            message = f"autocast: {self.device} takes bfloat16 or float16, so it is disabled"
            warnings.warn(message, stacklevel=2)
            enabled = False
        self._enabled = bool(enabled) and not _lacks_gpu("autocast", self.device)
        self._cache_enabled = switches.caches if cache_enabled is None else cache_enabled

    def _save(self) -> tuple[bool, DType, bool, int]:
        enabled = self.device in switches.enabled
        return enabled, switches.dtypes[self.device], switches.caches, switches.nesting

    def _apply(self) -> autocast:
        self._restore((self._enabled, self.fast_dtype, self._cache_enabled, switches.nesting + 1))
        return self

    def _restore(self, settings: tuple[bool, DType, bool, int]) -> None:
        enabled, switches.dtypes[self.device], switches.caches, switches.nesting = settings
        _casting.set_autocast_enabled(self.device, enabled)
        if not switches.nesting:
            switches.cache.clear()


def _as_now(device_type: str) -> autocast:
    """A block that brings back the present settings."""
    return autocast(device_type, get_autocast_dtype(device_type), is_autocast_enabled(device_type))


def custom_fwd(
    fwd: Callable[..., Any] | None = None, *, device_type: str, cast_inputs: DType | None = None
) -> Any:
    """Decorate a `Function`'s forward, so that `custom_bwd` knows how it ran.

    With `cast_inputs`, autocast converts its inputs to that dtype and is off inside it.
    """
    if not isinstance(device_type, str):
        raise ValueError(f"custom_fwd: expected a device type such as 'cpu', got {device_type!r}")
    if fwd is None:
        return functools.partial(custom_fwd, device_type=device_type, cast_inputs=cast_inputs)

    @functools.wraps(fwd)
    def forward(ctx: Any, *args: Any, **kwargs: Any) -> Any:
        if cast_inputs is None or not is_autocast_enabled(device_type):
            ctx._autocast = _as_now(device_type)
            return fwd(ctx, *args, **kwargs)
        with autocast(device_type, enabled=False) as ctx._autocast:
            args, kwargs = _casting.cast((args, kwargs), device_type, cast_inputs)
            return fwd(ctx, *args, **kwargs)

    return forward


def custom_bwd(bwd: Callable[..., Any] | None = None, *, device_type: str) -> Any:
    """Decorate a `Function`'s backward, so that autocast is as it was inside its forward."""
    if not isinstance(device_type, str):
        raise ValueError(f"custom_bwd: expected a device type such as 'cpu', got {device_type!r}")
    if bwd is None:
        return functools.partial(custom_bwd, device_type=device_type)

    @functools.wraps(bwd)
    def backward(ctx: Any, *grads: Any) -> Any:
        with ctx._autocast:
            return bwd(ctx, *grads)

    return backward
