"""Rules for the factories and for random numbers, which come from the runtime's own generator."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tinytensor._cext.dtypes import float32, float64, int64
from tinytensor.onnx import _arranging as arrange
from tinytensor.onnx._builder import Builder, Wire
from tinytensor.onnx._formulas import Formula, Length, is_proven
from tinytensor.onnx._rules.reductions import topk
from tinytensor.onnx._rules.table import Operand, rule
from tinytensor.onnx._rules.views import stack

Shape = Sequence[Length]


def _random(b: Builder, kind: str, shape: Shape) -> Wire:
    dtype = float64 if b.dtype is float64 else float32
    return arrange.full(b, shape, 0, dtype)(f"Random{kind}Like")


def _declare(name: str, make: Callable[[Builder, Shape], Wire]) -> None:
    rule(f"{name} new_{name}")(lambda b, size: make(b, size))
    rule(f"{name}_like")(lambda b, input: make(b, input.shape))


_declare("empty", lambda b, shape: arrange.full(b, shape, 0, b.dtype))
_declare("zeros", lambda b, shape: arrange.full(b, shape, 0, b.dtype))
_declare("ones", lambda b, shape: arrange.full(b, shape, 1, b.dtype))
_declare("rand", lambda b, shape: _random(b, "Uniform", shape))
_declare("randn", lambda b, shape: _random(b, "Normal", shape))
rule("full new_full")(lambda b, size, fill_value: arrange.full(b, size, fill_value, b.dtype))
rule("full_like")(lambda b, input, fill_value: arrange.full(b, input.shape, fill_value, b.dtype))
rule("scalar_tensor")(lambda b, s: b.cast(s, b.dtype))


@rule("tensor new_tensor")
def _tensor(b: Builder, data: Any) -> Wire:
    if isinstance(data, (tuple, list, range)) and data:
        items = [_tensor(b, item) for item in data]
        is_tensor = [isinstance(item, Wire) for item in data]  # each such counts as a number
        pairs = zip(items, is_tensor, strict=True)
        return stack(b, [arrange.reshape(x, []) if one else x for x, one in pairs], 0)
    return b.literal([], b.dtype) if isinstance(data, (tuple, list)) else b.cast(data, b.dtype)


@rule("arange")
def _arange(b: Builder, start: Operand, end: Operand, step: Operand) -> Wire:
    start, end = (0, start) if end is None else (start or 0, end)
    if all(isinstance(number, (int, Formula)) for number in (start, end, step)):
        is_plain = step == 1 and is_proven(end, "ge", start)
        shape = (end - start,) if is_plain else None
        return b.op("Range", b.cast(start, int64), end, step, gives=shape)
    first, last, stride = (b.cast(number, float64) for number in (start, end, step))
    return b.op("Range", first, last, stride)


@rule("linspace")
def _linspace(b: Builder, start: Operand, end: Operand, steps: Length) -> Wire:
    first, last = (b.cast(limit, b.dtype).to(float64) for limit in (start, end))
    gaps = b.cast(steps - 1, float64)("Max", 1)
    return first + (last - first) * arrange.positions(b, steps).to(float64) / gaps


@rule("eye")
def _eye(b: Builder, n: Length, m: Length | None) -> Wire:
    rows = arrange.unsqueeze(arrange.positions(b, n), 1)
    return rows.equals(arrange.positions(b, n if m is None else m))


@rule("uniform_")
def _uniform(b: Builder, input: Wire, from_: Operand, to: Operand) -> Wire:
    draws = _random(b, "Uniform", input.shape)
    low, high = b.cast(from_, draws.dtype), b.cast(to, draws.dtype)
    return low + draws * (high - low)


@rule("normal_ normal")
def _normal(b: Builder, mean: Operand, std: Operand, input: Any = None, size: Any = None) -> Wire:
    center, spread = b.cast(mean, b.dtype), b.cast(std, b.dtype)
    shape = input.shape if input is not None else (center + spread).shape if size is None else size
    return center + _random(b, "Normal", shape).to(b.dtype) * spread


@rule("bernoulli_ bernoulli")
def _bernoulli(b: Builder, input: Wire, p: Operand) -> Wire:
    draws = _random(b, "Uniform", input.shape)
    return draws < b.cast(input if p is None else p, draws.dtype)


@rule("exponential_")
def _exponential(b: Builder, input: Wire, lambd: Operand) -> Wire:
    draws = _random(b, "Uniform", input.shape)("Max", 1e-30)
    return -draws("Log") / lambd


@rule("randint randint_like")
def _randint(b: Builder, low: Any, high: Any, size: Any = None, input: Any = None) -> Wire:
    if input is None and size is None:
        low, high, size = 0, low, high
    low, high = (0, low) if high is None else (low or 0, high)
    first, last = b.cast(low, float64), b.cast(high, float64)
    draws = _random(b, "Uniform", size if input is None else input.shape).to(float64)
    return (first + draws * (last - first))("Floor")("Min", last - 1)


@rule("randperm")
def _randperm(b: Builder, n: Length) -> Wire:
    return topk(b, _random(b, "Uniform", [n]), n, 0, True)[1]


@rule("multinomial")
def _multinomial(b: Builder, input: Wire, num_samples: Length, replacement: bool) -> Wire:
    """Each class waits an exponential time at the rate of its weight, and the first ones win."""
    *batch, classes = input.shape
    x = arrange.unsqueeze(input, -2) if replacement else input
    x = arrange.expand(x, [*batch, num_samples, classes]) if replacement else x
    speeds = x.to(float32) / _exponential(b, x, 1).to(float32)("Max", 1e-30)
    if replacement:
        return speeds("ArgMax", axis=-1, keepdims=0)
    return topk(b, speeds, num_samples, -1, True)[1]
