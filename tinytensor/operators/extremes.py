"""The largest and smallest elements, and where they are. NaN counts as both."""

from __future__ import annotations

from typing import Any

from tinytensor import return_types
from tinytensor._cext import axes
from tinytensor._cext.dtypes import bool_, int64
from tinytensor._cext.tensor import wrap_dim
from tinytensor._tensor import Tensor
from tinytensor.operators._dims import (
    Dims,
    check_ordered,
    reduced_dims,
    scatter_back,
    with_dims,
)
from tinytensor.operators.declare import Ints, StrictBool, composite, primitive


def _check_choice(operator: str, input: Tensor, dim: Dims) -> None:
    """There must be something to choose from."""
    check_ordered(operator, input)
    if input.numel() != 0:
        return
    if dim is None or dim == ():
        error = IndexError if operator.startswith("arg") else RuntimeError
        raise error(f"{operator}: the tensor is empty, so name a dimension that is not")
    for one in reduced_dims(operator, dim, input.ndim):
        if input.shape[one] == 0:
            raise IndexError(f"{operator}: dimension {one} is empty")


def _extreme(operator: str, name: str, input: Tensor, dim: Dims, keepdim: bool) -> Tensor:
    _check_choice(operator, input, dim)
    return axes.reduce(operator, name, input, dim, keepdim, input.dtype)


def _share_among_ties(grad: Tensor, input: Tensor, dim: Ints | None, result: Tensor) -> Tensor:
    chosen = input == with_dims(result, input.shape, dim)
    return with_dims(grad, input.shape, dim) / chosen.sum(dim, keepdim=True) * chosen


@primitive()
def amax(input: Tensor, dim: Ints | None = (), keepdim: StrictBool = False) -> Tensor:
    """The largest element along `dim`, or of all. Ties share the gradient evenly."""
    return _extreme("amax", "max", input, dim, keepdim)


@primitive()
def amin(input: Tensor, dim: Ints | None = (), keepdim: StrictBool = False) -> Tensor:
    """The smallest element along `dim`, or of all. Ties share the gradient evenly."""
    return _extreme("amin", "min", input, dim, keepdim)


amax.gradient(_share_among_ties)
amin.gradient(_share_among_ties)


@composite()
def aminmax(input: Tensor, *, dim: int | None = None, keepdim: StrictBool = False) -> Any:
    """`amin` and `amax` together, as a named tuple (min, max)."""
    _check_choice("aminmax", input, dim)
    dims = reduced_dims("aminmax", dim, input.ndim)
    return return_types.aminmax((amin(input, dims, keepdim), amax(input, dims, keepdim)))


def _find(operator: str, name: str, input: Tensor, dim: int | None, keepdim: bool) -> Tensor:
    _check_choice(operator, input, dim)
    out = axes.allocate_reduced(operator, input, dim, int64)
    if dim is None:
        input._backend.arg_reduce(name, out.view(1), input.reshape(-1), 0)
    else:
        input._backend.arg_reduce(name, out, input, wrap_dim(dim, input.ndim, operator))
    return axes.settle(out, dim, keepdim)


def _check_not_bool(operator: str, input: Tensor) -> None:
    if input.dtype is bool_:
        raise RuntimeError(f"{operator}: is not defined for bool tensors; try .int()")


@primitive()
def argmax(input: Tensor, dim: int | None = None, keepdim: StrictBool = False) -> Tensor:
    """The index of the first largest element along `dim`, or in the flattened tensor."""
    _check_not_bool("argmax", input)
    return _find("argmax", "max", input, dim, keepdim)


@primitive()
def argmin(input: Tensor, dim: int | None = None, keepdim: StrictBool = False) -> Tensor:
    """The index of the first smallest element along `dim`, or in the flattened tensor."""
    _check_not_bool("argmin", input)
    return _find("argmin", "min", input, dim, keepdim)


@primitive(results=("values", "indices"))
def _extreme_along(input: Tensor, name: str, dim: int, keepdim: bool) -> tuple[Tensor, Tensor]:
    return _extreme(name, name, input, dim, keepdim), _find(name, name, input, dim, keepdim)


_extreme_along.gradient(scatter_back)


@primitive()
def _extreme_of_all(input: Tensor, name: str) -> Tensor:
    return _extreme(name, name, input, None, False)


@_extreme_of_all.gradient
def share_among_equals(grad: Tensor, input: Tensor, result: Tensor) -> Tensor:
    """The gradient rule of an operator that picks one value out of the whole input."""
    chosen = (input == result) | ((input != input) & (result != result))
    return (grad / chosen.sum()).where(chosen, 0)


def _overloaded(name: str, input: Tensor, dim: Any, keepdim: Any, other: Tensor | None) -> Any:
    if isinstance(dim, Tensor) and other is None:
        dim, other = None, dim
    if dim is not None and other is None:
        along = _extreme_along(input, name, dim, keepdim)
        return return_types.max(along) if name == "max" else return_types.min(along)
    if dim is not None or keepdim is not False:
        raise TypeError(f"{name}: takes nothing more, or 'dim' and 'keepdim', or another tensor")
    if other is None:
        return _extreme_of_all(input, name)
    return input.maximum(other) if name == "max" else input.minimum(other)


@composite()
def max(
    input: Tensor, dim: Any = None, keepdim: StrictBool = False, *, other: Tensor | None = None
) -> Any:
    """The largest element; with `dim`, (values, indices) along it; with a tensor, `maximum`."""
    return _overloaded("max", input, dim, keepdim, other)


@composite()
def min(
    input: Tensor, dim: Any = None, keepdim: StrictBool = False, *, other: Tensor | None = None
) -> Any:
    """The smallest element; with `dim`, (values, indices) along it; with a tensor, `minimum`."""
    return _overloaded("min", input, dim, keepdim, other)
