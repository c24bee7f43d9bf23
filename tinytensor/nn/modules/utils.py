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


def _reverse_repeat_tuple(t: Sequence[int], n: int) -> tuple[int, ...]:
    """(1, 2) becomes (2, 2, 1, 1) for an `n` of 2: a convolution's padding as `pad` takes it."""
    return tuple(t[place // n] for place in range(len(t) * n))[::-1]


def _list_with_default(out_size: Any, defaults: Sequence[int]) -> Any:
    """Each None in `out_size` becomes the matching one of the last `defaults`."""
    if isinstance(out_size, int):
        return out_size
    if len(defaults) <= len(out_size):
        raise ValueError(f"sizes {out_size} need a longer shape than {tuple(defaults)}")
    return [
        defaults[d] if size is None else size for d, size in enumerate(out_size, -len(out_size))
    ]


def consume_prefix_in_state_dict_if_present(state_dict: dict[str, Any], prefix: str) -> None:
    """Take `prefix`, such as "module.", off each key that has it, in place."""
    for table in (state_dict, getattr(state_dict, "_metadata", {})):
        renamed = {
            key.removeprefix(prefix): table.pop(key)
            for key in list(table)
            if key.startswith(prefix)
        }
        if table is not state_dict and prefix.removesuffix(".") in table:  # the module's own entry
            renamed[""] = table.pop(prefix.removesuffix("."))
        table.update(renamed)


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
