"""Methods that call a Python function for every element. They are slow, and have no gradient."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tinytensor._tensor import Tensor
from tinytensor.operators.declare import METHOD, composite


def _overwrite(name: str, function: Callable[..., Any], input: Tensor, *others: Tensor) -> Tensor:
    for tensor in (input, *others):
        if tensor.requires_grad:
            raise RuntimeError(f"{name}: has no gradient; detach the tensors first")
        if tensor.dtype is not input.dtype:
            raise TypeError(f"{name}: expected {input.dtype._name}, got {tensor.dtype._name}")
    if input.is_meta:
        return input
    columns = [tensor.expand(input.shape).flatten().tolist() for tensor in (input, *others)]
    return input.copy_(input.new_tensor(list(map(function, *columns))).view(input.shape))


@composite(METHOD)
def apply_(input: Tensor, callable: Callable[..., Any]) -> Tensor:
    """Replace each element `x` with `callable(x)`."""
    return _overwrite("apply_", callable, input)


@composite(METHOD)
def map_(input: Tensor, other: Tensor, callable: Callable[..., Any]) -> Tensor:
    """Replace each element `a` with `callable(a, b)`, where `b` is that of `other`."""
    return _overwrite("map_", callable, input, other)


@composite(METHOD)
def map2_(input: Tensor, x: Tensor, y: Tensor, callable: Callable[..., Any]) -> Tensor:
    """`map_` with the elements of two other tensors."""
    return _overwrite("map2_", callable, input, x, y)
