"""New tensors of random numbers. Their options are those of the other factories."""

from __future__ import annotations

import operator
from typing import Any

from tinytensor._cext.dtypes import DType, bool_, int64
from tinytensor._tensor import Tensor
from tinytensor.devices.generator import Generator
from tinytensor.operators._allocation import Device, Format, Layout, as_leaf, blank, blank_like
from tinytensor.operators._sampling import (
    draw,
    exact_range,
    fill_integers,
    fill_normal,
    fill_uniform,
)
from tinytensor.operators.declare import FUNCTION, Ints, primitive

# From this length on, the remainders of 32-bit draws would be too uneven for a fair shuffle.
_WIDE_SHUFFLE = 2**32 // 20


@primitive(FUNCTION)
def rand(
    size: Ints,
    *,
    generator: Generator | None = None,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """Numbers drawn uniformly from [0, 1)."""
    result = blank("rand", size, dtype, layout, device)
    return as_leaf(fill_uniform("rand", result, 0, 1, generator), requires_grad, pin_memory)


@primitive(FUNCTION)
def rand_like(
    input: Tensor,
    *,
    generator: Generator | None = None,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
    memory_format: Format = None,
) -> Tensor:
    """`rand` in the shape of `input`."""
    result = blank_like("rand_like", input, dtype, layout, device, memory_format)
    return as_leaf(fill_uniform("rand_like", result, 0, 1, generator), requires_grad, pin_memory)


@primitive(FUNCTION)
def randn(
    size: Ints,
    *,
    generator: Generator | None = None,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """Numbers drawn from the standard normal distribution."""
    result = blank("randn", size, dtype, layout, device)
    return as_leaf(fill_normal("randn", result, 0, 1, generator), requires_grad, pin_memory)


@primitive(FUNCTION)
def randn_like(
    input: Tensor,
    *,
    generator: Generator | None = None,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
    memory_format: Format = None,
) -> Tensor:
    """`randn` in the shape of `input`."""
    result = blank_like("randn_like", input, dtype, layout, device, memory_format)
    return as_leaf(fill_normal("randn_like", result, 0, 1, generator), requires_grad, pin_memory)


def _integer(name: str, bound: Any) -> int:
    if isinstance(bound, Tensor) and bound.ndim == 0:
        return int(bound)
    if not hasattr(bound, "__index__"):
        raise TypeError(f"{name}: a bound must be an int, got {type(bound).__name__}")
    return operator.index(bound)


@primitive(FUNCTION)
def randint(
    low: int | None = None,
    high: int | Ints | None = None,
    size: Ints | None = None,
    *,
    generator: Generator | None = None,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """Integers drawn uniformly from range(low, high). `randint(high, size)` starts at 0."""
    shape = high if size is None else size
    if size is None or high is None:
        low, high = 0, low
    if high is None or not isinstance(shape, (tuple, list)):
        raise TypeError("randint: expected (high, size) or (low, high, size), with a tuple as size")
    result = blank("randint", shape, dtype or int64, layout, device)
    fill_integers("randint", result, low or 0, _integer("randint", high), generator)
    return as_leaf(result, requires_grad, pin_memory)


@primitive(FUNCTION)
def randint_like(
    input: Tensor,
    low: int | Tensor | None = None,
    high: int | None = None,
    *,
    generator: Generator | None = None,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
    memory_format: Format = None,
) -> Tensor:
    """`randint` in the shape of `input`, and by default its dtype."""
    if high is None:
        low, high = 0, _integer("randint_like", low)
    result = blank_like("randint_like", input, dtype, layout, device, memory_format)
    fill_integers("randint_like", result, _integer("randint_like", low or 0), high, generator)
    return as_leaf(result, requires_grad, pin_memory)


for _factory in (rand_like, randn_like, randint_like):
    _factory.gradient(input=None)


@primitive(FUNCTION)
def randperm(
    n: int,
    *,
    generator: Generator | None = None,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """The integers from 0 to `n - 1` in a random order."""
    dtype = dtype or int64
    if dtype is bool_:
        raise NotImplementedError("randperm: is not defined for bool tensors")
    if n - 1 > exact_range("randperm", dtype)[1]:
        raise RuntimeError(f"randperm: {dtype._name} cannot hold every integer below {n}")
    order = blank("randperm", (n,), int64, layout, device)
    order._backend.arange(order, 0, 1)
    draw("randperm", "shuffle", order, generator, n >= _WIDE_SHUFFLE)
    return as_leaf(order.to(dtype), requires_grad, pin_memory)
