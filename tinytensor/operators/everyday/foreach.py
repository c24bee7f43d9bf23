"""`_foreach_name` runs the method `name` on each tensor of a list. Optimizers are written in these.

Any other argument is a list with an item for each tensor, or one value for them all.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from tinytensor._cext.dtypes import DType
from tinytensor._tensor import Tensor
from tinytensor.devices.interface import Number
from tinytensor.operators._allocation import Format
from tinytensor.operators.declare import FUNCTION, composite

Tensors = Sequence[Tensor]

_UNARY = """abs acos asin atan ceil cos cosh erf erfc exp expm1 floor frac lgamma log log10 log1p
    log2 neg reciprocal round rsqrt sigmoid sign sin sinh sqrt tan tanh trunc"""


def _rows(method: str, tensors: Tensors, *others: Any) -> Iterator[tuple[Any, ...]]:
    """The arguments for each tensor. Lengths are checked first, so that nothing is half done."""
    if not tensors:
        raise RuntimeError(f"_foreach_{method}: needs at least one tensor")
    for other in others:
        if isinstance(other, Tensor) and other.ndim:
            raise RuntimeError(f"_foreach_{method}: a tensor that serves them all must be 0-d")
        if isinstance(other, (list, tuple)) and len(other) != len(tensors):
            raise RuntimeError(
                f"_foreach_{method}: got lists of {len(tensors)} and of {len(other)} items"
            )
    lists = (x if isinstance(x, (list, tuple)) else [x] * len(tensors) for x in others)
    return zip(tensors, *lists, strict=True)


def _each(method: str, tensors: Tensors, *others: Any, **options: Any) -> Tensors:
    run = getattr(Tensor, method)
    return _gather(method, [run(*row, **options) for row in _rows(method, tensors, *others)])


def _gather(method: str, results: list[Tensor]) -> Tensors:
    return results if method.endswith("_") else tuple(results)


def _unary(method: str) -> Callable[..., Tensors]:
    def function(self: Sequence[Tensor]) -> Sequence[Tensor]:
        return _each(method, self)

    return function


def _binary(method: str) -> Callable[..., Tensors]:
    def function(
        self: Sequence[Tensor], other: Any = None, *, scalar: Any = None, scalars: Any = None
    ) -> Sequence[Tensor]:
        return _each(method, self, _the_one(method, other, scalar, scalars))

    return function


def _scaled(method: str) -> Callable[..., Tensors]:
    def function(
        self: Sequence[Tensor],
        other: Any = None,
        *,
        alpha: Number = 1,
        scalar: Any = None,
        scalars: Any = None,
    ) -> Sequence[Tensor]:
        return _each(method, self, _the_one(method, other, scalar, scalars), alpha=alpha)

    return function


def _power(method: str) -> Callable[..., Tensors]:
    def function(self: Any, exponent: Any) -> Sequence[Tensor]:
        if isinstance(self, (list, tuple)) or method == "pow_":
            return _each(method, self, exponent)
        return tuple(Tensor.pow(base, power) for power, base in _rows(method, exponent, self))

    return function


def _blend(method: str) -> Callable[..., Tensors]:
    def function(
        self: Sequence[Tensor],
        tensors1: Sequence[Tensor],
        weight: Any = None,
        *,
        weights: Any = None,
    ) -> Sequence[Tensor]:
        return _each(method, self, tensors1, _the_one(method, weight, weights))

    return function


def _pairwise(method: str) -> Callable[..., Tensors]:
    def function(
        self: Sequence[Tensor],
        tensor1: Sequence[Tensor],
        tensor2: Sequence[Tensor],
        value: Any = 1,
        *,
        scalars: Any = None,
    ) -> Sequence[Tensor]:
        values, run = value if scalars is None else scalars, getattr(Tensor, method)
        values = values.tolist() if isinstance(values, Tensor) else values
        rows = _rows(method, self, tensor1, tensor2, values)
        return _gather(method, [run(x, a, b, value=scale) for x, a, b, scale in rows])

    return function


def _the_one(method: str, *spellings: Any) -> Any:
    given = [value for value in spellings if value is not None]
    if len(given) != 1:
        raise TypeError(f"_foreach_{method}: needs one further operand, got {len(given)}")
    return given[0]


def _declare(make: Callable[[str], Callable[..., Tensors]], name: str, method: str) -> None:
    function = make(method)
    function.__doc__ = f"`{method}` of each tensor in a list."
    composite(FUNCTION, name=f"_foreach_{name}")(function)


for _make, _names in {
    _unary: _UNARY,
    _binary: "mul div clamp_min clamp_max",
    _scaled: "add sub",
    _power: "pow",
    _blend: "lerp",
    _pairwise: "addcmul addcdiv",
}.items():
    for _name in _names.split():
        _declare(_make, _name, _name)
        _declare(_make, f"{_name}_", f"{_name}_")
for _suffix in ("", "_"):
    _declare(_binary, f"maximum{_suffix}", f"clamp_min{_suffix}")
    _declare(_binary, f"minimum{_suffix}", f"clamp_max{_suffix}")
_declare(_unary, "zero_", "zero_")
_declare(_unary, "max", "max")


@composite(FUNCTION)
def _foreach_copy_(
    self: Sequence[Tensor], src: Sequence[Tensor], non_blocking: bool = False
) -> Sequence[Tensor]:
    """Copy each tensor of `src` to the one at its place in the first list."""
    return _each("copy_", self, src, non_blocking)


@composite(FUNCTION)
def _foreach_clone(self: Sequence[Tensor], *, memory_format: Format = None) -> Sequence[Tensor]:
    """A copy of each tensor in a list."""
    return _each("clone", self, memory_format=memory_format)


@composite(FUNCTION)
def _foreach_mm(self: Sequence[Tensor], mat2: Sequence[Tensor]) -> Sequence[Tensor]:
    """The product of each pair of matrices."""
    return _each("mm", self, mat2)


@composite(FUNCTION)
def _foreach_norm(
    self: Sequence[Tensor], ord: float = 2, dtype: DType | None = None
) -> Sequence[Tensor]:
    """The norm of each tensor in a list, taken as one vector."""
    return tuple(x.norm(ord, dtype=dtype) for (x,) in _rows("norm", self))


@composite(FUNCTION)
def _foreach_powsum(
    self: Sequence[Tensor], ord: float = 2, dtype: DType | None = None
) -> Sequence[Tensor]:
    """The sum of `abs(x) ** ord` for each tensor in a list: its norm before the root is taken."""
    return tuple(x.to(dtype=dtype).abs().pow(ord).sum() for (x,) in _rows("powsum", self))
