"""Rules for sums, extremes, scans and sorting."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tinytensor._cext.dtypes import bool_, int32, int64
from tinytensor.onnx import _arranging as arrange
from tinytensor.onnx._builder import Builder, Unmappable, Wire
from tinytensor.onnx._formulas import Length
from tinytensor.onnx._rules.table import computing, rule

Dims = Sequence[int] | int | None


def reduce(kind: str, x: Wire, dim: Dims, keepdim: bool) -> Wire:
    if x.ndim == 0:
        return reduce(kind, arrange.unsqueeze(x, 0), 0, False)
    axes = [dim] if isinstance(dim, int) else dim or range(x.ndim)
    return x(f"Reduce{kind}", axes=sorted(axis % x.ndim for axis in axes), keepdims=int(keepdim))


def _reduction(kind: str) -> Callable[..., Wire]:
    def write(b: Builder, input: Wire, dim: Dims, keepdim: bool) -> Wire:
        return reduce(kind, input.to(b.dtype).to(computing(b.dtype)), dim, keepdim)

    return write


def _truth(kind: str) -> Callable[..., Wire]:
    def write(b: Builder, input: Wire, dim: Dims, keepdim: bool) -> Wire:
        flags = input.to(bool_) if kind == "any" else ~input.to(bool_)
        found = flags if dim == () else reduce("Sum", flags.to(int64), dim, keepdim) > 0
        return found if kind == "any" else ~found

    return write


def _place_of(kind: str) -> Callable[..., Wire]:
    def write(b: Builder, input: Wire, dim: int | None, keepdim: bool) -> Wire:
        x = input.to(computing(input.dtype))
        if dim is not None and x.ndim:
            return x(f"Arg{kind}", axis=dim, keepdims=int(keepdim))
        place = arrange.reshape(x, [-1])(f"Arg{kind}", axis=0, keepdims=0)
        return arrange.reshape(place, [1] * x.ndim * keepdim)

    return write


for _name, _kind in {
    **{"sum": "Sum", "prod": "Prod", "_mean": "Mean", "logsumexp": "LogSumExp"},
    **{"amax": "Max", "amin": "Min"},
}.items():
    rule(_name)(_reduction(_kind))
for _name in ("any", "all"):
    rule(_name)(_truth(_name))
for _kind in ("Max", "Min"):
    rule(f"arg{_kind.lower()}")(_place_of(_kind))


@rule("_extreme_along")
def _extreme_along(b: Builder, input: Wire, name: str, dim: int, keepdim: bool) -> list[Wire]:
    return [make(name.title())(b, input, dim, keepdim) for make in (_reduction, _place_of)]


@rule("_extreme_of_all")
def _extreme_of_all(b: Builder, input: Wire, name: str) -> Wire:
    return _reduction(name.title())(b, input, None, False)


@rule("count_nonzero")
def _count_nonzero(b: Builder, input: Wire, dim: Dims) -> Wire:
    return reduce("Sum", input.to(bool_).to(int64), dim, False)


@rule("_vector_norm", when=lambda named: named["p"] in (1, 2))
def _vector_norm(b: Builder, input: Wire, p: float, dim: Dims, keepdim: bool) -> Wire:
    return reduce(f"L{int(p)}", input, dim, keepdim)


@rule("_weight_norm")
def _weight_norm(b: Builder, v: Wire, g: Wire, dim: int) -> Wire:
    others = [axis for axis in range(v.ndim) if dim == -1 or axis != dim % v.ndim]
    return v * (g / (reduce("L2", v, others, True) if others else v("Abs")))


@rule("cumsum")
def _cumsum(b: Builder, input: Wire, dim: int) -> Wire:
    x = input.to(b.dtype).to(computing(b.dtype))
    return x("CumSum", b.cast(dim, int32)) if x.ndim else x


@rule("cumprod")
def _cumprod(b: Builder, input: Wire, dim: int) -> Wire:
    """ONNX has no such scan, so each pass multiplies in what lies twice as far back."""
    x = input.to(b.dtype).to(computing(b.dtype))
    size, reach = (x.shape or (1,))[dim], 1
    if not isinstance(size, int):
        raise Unmappable("its dimension cannot be dynamic")
    while reach < size:
        parts = slice(reach), slice(reach, None), slice(-reach)
        done, later, earlier = (arrange.take_slices(x, {dim % x.ndim: part}) for part in parts)
        x, reach = arrange.concatenate([done, later * earlier], dim), 2 * reach
    return x


@rule("_sum_to_size")
def _sum_to_size(b: Builder, input: Wire, size: Sequence[int]) -> Wire:
    axes = [n for n, kept in enumerate([1] * (input.ndim - len(size)) + list(size)) if kept == 1]
    x = input.to(b.dtype)
    return arrange.reshape(reduce("Sum", x, axes, True) if axes else x, size)


@rule("_euclidean_distances")
def _euclidean_distances(b: Builder, first: Wire, second: Wire) -> Wire:
    one, two = (reduce("SumSquare", side, -1, True) for side in (first, second))
    products = first("MatMul", arrange.swap(second, -1, -2))
    return (one + arrange.swap(two, -1, -2) - products * 2)("Max", 0)("Sqrt")


@rule("topk")
def topk(b: Builder, input: Wire, k: Length, dim: int, largest: bool) -> list[Wire]:
    if input.ndim == 0:
        return [input, b.cast(0, int64)]
    shape: list[Any] = list(input.shape)
    shape[dim] = k
    x, count = input.to(computing(input.dtype)), b.vector([k])
    return x("TopK", count, axis=dim, largest=int(largest), outputs=2, gives=tuple(shape))


@rule("sort")
def _sort(b: Builder, input: Wire, dim: int, descending: bool) -> list[Wire]:
    return topk(b, input, (input.shape or (1,))[dim], dim, descending)


@rule("argsort")
def _argsort(b: Builder, input: Wire, dim: int, descending: bool) -> Wire:
    return _sort(b, input, dim, descending)[1]


def softmax(x: Wire, dim: int, kind: str = "Softmax") -> Wire:
    if x.ndim == 0:
        return arrange.reshape(softmax(arrange.unsqueeze(x, 0), 0, kind), [])
    if x.builder.opset >= 13:
        return x(kind, axis=dim)
    return arrange.swap(arrange.swap(x, dim, -1)(kind, axis=-1), dim, -1)  # it took all later axes


@rule("_softmax")
def _softmax(b: Builder, input: Wire, dim: int) -> Wire:
    return softmax(input, dim)


@rule("_log_softmax")
def _log_softmax(b: Builder, input: Wire, dim: int) -> Wire:
    return softmax(input, dim, "LogSoftmax")
