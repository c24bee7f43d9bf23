"""Checks a distribution's parameters, and has the back end fill a tensor from it."""

from __future__ import annotations

import functools
import math
import warnings
from typing import Any

from tinytensor._cext import dtypes, views
from tinytensor._cext.dtypes import DType
from tinytensor._limits import finfo, iinfo
from tinytensor._tensor import Tensor
from tinytensor.devices.generator import CounterGenerator, Generator

# A draw of 32 bits favours small remainders, by up to one part in 16 at this range.
_WIDE_RANGE = 2**28

_finfo, _iinfo = functools.cache(finfo), functools.cache(iinfo)


def draw(name: str, distribution: str, out: Tensor, generator: Any, *parameters: Any) -> Tensor:
    if generator is not None and not isinstance(generator, Generator):
        raise TypeError(f"{name}: 'generator' must be a Generator, got {type(generator).__name__}")
    if generator and isinstance(generator, CounterGenerator) != out._backend.counter_based:
        raise RuntimeError(
            f"{name}: a generator for {generator.device} cannot fill a tensor on {out.device}; "
            f'make one with Generator("{out.device.type}")'
        )
    out._backend.random(distribution, out, generator, *parameters)
    return out


def require(condition: Tensor, message: str) -> None:
    """Raise unless `condition` is true everywhere. A GPU raises at its next wait."""
    condition._backend.require(condition, message)


def _real_parts(name: str, out: Tensor) -> Tensor:
    if out.dtype.is_floating_point:
        return out
    if not out.dtype.is_complex:
        raise NotImplementedError(f"{name}: is not defined for {out.dtype._name} tensors")
    strides = (*(2 * stride for stride in out.stride()), 1)
    offset = 2 * out.storage_offset()
    return views.restride(out, (*out.shape, 2), strides, offset, out.dtype.to_real())


def fill_uniform(name: str, out: Tensor, low: float, high: float, generator: Any) -> Tensor:
    parts = _real_parts(name, out)
    largest = _finfo(parts.dtype).max
    if not (-largest <= low <= high <= largest and high - low <= largest):
        raise RuntimeError(f"{name}: [{low}, {high}) is not a range that {out.dtype._name} holds")
    draw(name, "uniform", parts, generator, low, high)
    return out


def fill_normal(name: str, out: Tensor, mean: float, std: float, generator: Any) -> Tensor:
    if not std >= 0:
        raise RuntimeError(f"{name}: 'std' must not be negative, got {std}")
    parts = _real_parts(name, out)
    draw(name, "normal", parts, generator, mean, std if parts is out else std / math.sqrt(2))
    return out


def exact_range(name: str, dtype: DType) -> tuple[int, int]:
    """The smallest and the largest integer between which `dtype` holds every integer."""
    if dtype.is_complex:
        raise NotImplementedError(f"{name}: is not defined for {dtype._name} tensors")
    if dtype.is_floating_point:
        reach = int(2 / _finfo(dtype).eps)
        return -reach, reach
    return (0, 1) if dtype is dtypes.bool_ else (_iinfo(dtype).min, _iinfo(dtype).max)


def _top_after_rounding(top: int, reach: int) -> int:
    """`top`, or the float below it if it would round up. Floats are exact up to `reach`."""
    gap = 1 << max(abs(top).bit_length() - reach.bit_length() + 1, 0)
    steps, rest = divmod(top, gap)
    rounds_up = 2 * rest + steps % 2 > gap  # a tie goes to the even neighbour
    return top - rest if rest and rounds_up else top


def fill_integers(name: str, out: Tensor, low: int, high: int | None, generator: Any) -> Tensor:
    """From range(low, high), where no `high` means as far as the dtype is exact."""
    smallest, largest = exact_range(name, out.dtype)
    high = largest + 1 if high is None else high
    if low >= high:
        raise RuntimeError(f"{name}: the range from {low} up to {high} is empty")
    if low < smallest or high - 1 > largest:
        limit = min(_finfo(out.dtype).max, 2**63) if out.dtype.is_floating_point else -1
        if max(-low, high - 1, 0) > limit or high > 2**63:
            raise RuntimeError(f"{name}: {out.dtype._name} cannot hold range({low}, {high})")
        warnings.warn(f"{name}: {out.dtype._name} skips integers beyond {largest}", stacklevel=3)
        # Move an end inwards if rounding would carry it out of the range.
        low, top = -_top_after_rounding(-low, largest), _top_after_rounding(high - 1, largest)
        high = high if top == high - 1 else top
        if low >= high:
            raise RuntimeError(f"{name}: {out.dtype._name} holds no integer in that range")
    return draw(name, "integers", out, generator, low, high, high - low >= _WIDE_RANGE)
