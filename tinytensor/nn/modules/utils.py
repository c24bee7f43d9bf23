"""Small helpers that the layers share."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.nn import init
from tinytensor.nn.parameter import Parameter

_Size = int | Sequence[int]  # one number for all the spatial dimensions, or one for each


def _ntuple(n: int, name: str = "parse") -> Callable[[Any], tuple[Any, ...]]:
    """A function that repeats one value `n` times, and leaves several as they are."""

    def parse(value: Any) -> tuple[Any, ...]:
        return tuple(value) if isinstance(value, Iterable) else (value,) * n

    parse.__name__ = name
    return parse


_single, _pair, _triple = _ntuple(1, "_single"), _ntuple(2, "_pair"), _ntuple(3, "_triple")
_quadruple = _ntuple(4, "_quadruple")


def _new_parameter(shape: Sequence[int], device: Any, dtype: Any, wanted: bool = True) -> Any:
    """A parameter whose values are still to be set, or None if it is not `wanted`."""
    return Parameter(tinytensor.empty(shape, device=device, dtype=dtype)) if wanted else None


def _reset_weighted_sum(weight: Tensor, bias: Tensor | None) -> None:
    """Draw both from the uniform distribution on plus or minus `1 / sqrt(fan_in)`."""
    init.kaiming_uniform_(weight, a=math.sqrt(5))  # the slope for which the bound comes out so
    if bias is not None:
        fan_in = math.prod(weight.shape[1:])
        bound = 1 / math.sqrt(fan_in) if fan_in else 0
        init.uniform_(bias, -bound, bound)


def _reset_scale_and_shift(weight: Tensor | None, bias: Tensor | None) -> None:
    """Start a normalisation's last step as the identity."""
    if weight is not None:
        init.ones_(weight)
    if bias is not None:
        init.zeros_(bias)
