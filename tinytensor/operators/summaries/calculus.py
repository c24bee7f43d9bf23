"""Derivatives and integrals of a function that is known at sample points."""

from __future__ import annotations

from typing import Any

from tinytensor._cext.dtypes import bool_, uint8
from tinytensor._cext.signature import as_number
from tinytensor._cext.tensor import wrap_dim
from tinytensor._tensor import Tensor
from tinytensor.devices.interface import Number, Operand
from tinytensor.operators._shapes import distinct_dims, resized
from tinytensor.operators.declare import FUNCTION, Ints, composite
from tinytensor.operators.joining import cat


def _along(vector: Tensor, like: Tensor, dim: int) -> Tensor:
    return vector.view(resized((1,) * like.ndim, dim, len(vector)))


def _part(input: Tensor, dim: int, start: int | None, stop: int | None) -> Tensor:
    return input[(*[slice(None)] * dim, slice(start, stop))]


def _even_slopes(y: Tensor, dim: int, step: Number) -> list[Tensor]:
    """The slope of the first chord, the derivative at each inner sample, and the last chord's."""
    inner = (_part(y, dim, 2, None) - _part(y, dim, None, -2)) / (2 * step)
    first = (_part(y, dim, 1, 2) - _part(y, dim, 0, 1)) / step
    last = (_part(y, dim, -1, None) - _part(y, dim, -2, -1)) / step
    return [first, inner, last]


def _uneven_slopes(y: Tensor, dim: int, x: Tensor) -> list[Tensor]:
    """The same at coordinates `x`, from the parabola through each three neighbours."""
    steps = _along(x.diff(), y, dim)
    chords = y.diff(dim=dim) / steps
    before, after = _part(steps, dim, None, -1), _part(steps, dim, 1, None)
    inner = _part(chords, dim, None, -1) * (after / (before + after))
    inner = inner + _part(chords, dim, 1, None) * (before / (before + after))
    first, last = _part(chords, dim, 0, 1), _part(chords, dim, -1, None)
    return [first, inner, last]


def _spacing(given: Any, size: int, alone: bool) -> Operand:
    """One dimension's step or coordinates. A 0-d tensor is a step only if it is given `alone`."""
    if isinstance(given, Tensor) and not alone:
        if given.shape != (size,):
            raise RuntimeError(
                f"gradient: needs a vector of {size} coordinates, got shape {tuple(given.shape)}"
            )
        return given
    step = given.item() if isinstance(given, Tensor) and given.ndim == 0 else as_number(given)
    if step is None:
        raise TypeError("gradient: spacing must be a number, or a list of numbers or of vectors")
    return step


@composite(FUNCTION)
def gradient(
    input: Tensor, *, spacing: Any = None, dim: Ints | None = None, edge_order: int = 1
) -> tuple[Tensor, ...]:
    """The derivative along each of `dim`, or along every dimension, by central differences.

    `spacing` is the step between samples, or a list with a step or a vector of coordinates for
    each dimension. The ends use a line through 2 samples, or with `edge_order=2` a parabola.
    """
    dims = range(input.ndim) if dim is None else distinct_dims("gradient", dim, input.ndim)
    alone = not isinstance(spacing, (tuple, list))
    spacings = [1 if spacing is None else spacing] * len(dims) if alone else spacing
    if input.dtype in (uint8, bool_):
        raise RuntimeError(f"gradient: {input.dtype._name} cannot hold a negative difference")
    if len(spacings) != len(dims):
        raise RuntimeError(f"gradient: needs {len(dims)} spacings, got {len(spacings)}")
    if edge_order not in (1, 2):
        raise RuntimeError(f"gradient: edge_order must be 1 or 2, got {edge_order}")
    results = []
    for one, given in zip(dims, spacings, strict=True):
        if (size := input.size(one)) <= edge_order:
            raise RuntimeError(
                f"gradient: needs {edge_order + 1} samples or more, and dimension {one} has {size}"
            )
        step = _spacing(given, size, alone)
        if isinstance(step, Tensor):
            first, inner, last = _uneven_slopes(input, one, step)
        else:
            first, inner, last = _even_slopes(input, one, step)
        if edge_order == 2:
            # A parabola's slope changes evenly, and a chord has the slope of its middle.
            first = 2 * first - _part(inner, one, 0, 1)
            last = 2 * last - _part(inner, one, -1, None)
        results.append(cat([first, inner, last], one))
    return tuple(results)


def _step(name: str, y: Tensor, x: Tensor | None, dx: Number | None) -> Number:
    """The checked `dx`, or 1."""
    if x is not None and dx is not None:
        raise TypeError(f"{name}: takes 'x' or 'dx', not both")
    if y.dtype is bool_ or (x is not None and x.dtype is bool_) or type(dx) in (bool, complex):
        raise RuntimeError(f"{name}: is not defined for bool values or a complex 'dx'")
    return 1 if dx is None else dx


def _doubled_areas(name: str, y: Tensor, x: Tensor | None, dim: int) -> Tensor:
    """Twice the area of each trapezoid. With no `x`, they are 1 wide."""
    heights = _part(y, dim, None, -1) + _part(y, dim, 1, None)
    if x is None:
        return heights
    if x.ndim == 1 and len(x) != y.size(dim):
        raise RuntimeError(f"{name}: needs one x for each of {y.size(dim)} samples, got {len(x)}")
    x = _along(x, y, dim) if x.ndim == 1 else x[(None,) * (y.ndim - x.ndim)]
    return heights * x.diff(dim=dim)


@composite(FUNCTION, aliases=["trapz"])
def trapezoid(
    y: Tensor, x: Tensor | None = None, *, dx: Number | None = None, dim: int = -1
) -> Tensor:
    """The area under straight lines between the samples, which lie at `x` or `dx` apart."""
    name = "trapezoid"
    step, size, dim = _step(name, y, x, dx), y.size(dim), wrap_dim(dim, y.ndim, name)
    if size == 0:
        return y.new_zeros(resized(y.shape, dim))
    if x is not None:
        return _doubled_areas(name, y, x, dim).sum(dim) / 2
    return (y.sum(dim) - (y.select(dim, 0) + y.select(dim, -1)) / 2) * step


@composite(FUNCTION)
def cumulative_trapezoid(
    y: Tensor, x: Tensor | None = None, *, dx: Number | None = None, dim: int = -1
) -> Tensor:
    """`trapezoid` up to each sample from the second on."""
    name = "cumulative_trapezoid"
    if y.ndim == 0:
        raise IndexError(f"{name}: a 0-d tensor has no dimension {dim}")
    step, dim = _step(name, y, x, dx), wrap_dim(dim, y.ndim, name)
    return _doubled_areas(name, y, x, dim).cumsum(dim) * (step / 2)
