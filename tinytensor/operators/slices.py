"""Views of part of a tensor: slices, diagonals, windows and the halves of complex numbers.

The gradient of a part is zero everywhere else, so most rules here take the same view of a tensor of
zeros and write the gradient through it. The `*_scatter` operators do that to a copy of their input.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from tinytensor._cext import dtypes, views
from tinytensor._cext.tensor import wrap_dim
from tinytensor._tensor import Tensor
from tinytensor._types import Geometry, Size, contiguous_format
from tinytensor.autograd._regions import as_complex, as_pairs, move_gradient
from tinytensor.devices.interface import Operand
from tinytensor.operators.declare import (
    FUNCTION,
    IN_PLACE,
    IN_PLACE_FUNCTION,
    METHOD,
    PROPERTY,
    Ints,
    composite,
    primitive,
    view,
)

_INTEGERS = (dtypes.uint8, dtypes.int8, dtypes.int16, dtypes.int32, dtypes.int64)


def _among_zeros(grad: Tensor, shape: Size, part: Callable[..., Tensor], *where: Any) -> Tensor:
    if getattr(grad, "_kind", None) == "sparse":  # a part of sparse zeros would be a copy
        grad = grad.to_dense()
    result = grad.new_zeros(shape)
    part(result, *where).copy_(grad)
    return result


@view()
def _slice(input: Tensor, index: tuple[Any, ...]) -> Tensor:
    """`input[index]` for an index of ints, slices, None and `...`."""
    return views.basic_index(input, index)


@view()
def select(input: Tensor, dim: int, index: int) -> Tensor:
    """Entry `index` along `dim`, without that dimension."""
    return views.select(input, dim, index)


@composite()
def narrow(input: Tensor, dim: int, start: int | Tensor, length: int) -> Tensor:
    """A view of `length` entries along `dim`, beginning at `start`."""
    if isinstance(start, Tensor) and (start.ndim or start.dtype not in _INTEGERS):
        raise RuntimeError("narrow: a tensor given as the start must be a 0-d integer")
    return _narrow(input, dim, operator.index(start), length)


@view()
def _narrow(input: Tensor, dim: int, start: int, length: int) -> Tensor:
    if input.ndim == 0:
        raise RuntimeError("narrow: a 0-d tensor has no dimension to narrow")
    dim = wrap_dim(dim, input.ndim, "narrow")
    size = input.shape[dim]
    if not -size <= start <= size:
        raise IndexError(f"narrow: start {start} is outside [{-size}, {size}]")
    return views.narrow(input, dim, start + size if start < 0 else start, length)


@view()
def diagonal(input: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Tensor:
    """The diagonal across two dimensions, as a new last one. A positive `offset` lies above it."""
    return views.diagonal(input, offset, dim1, dim2)


_slice.gradient(lambda grad, input_shape, index: _among_zeros(grad, input_shape, _slice, index))


@select.gradient
def _(grad: Tensor, input_shape: Size, dim: int, index: int) -> Tensor:
    return _among_zeros(grad, input_shape, select, dim, index)


@_narrow.gradient
def _(grad: Tensor, input_shape: Size, dim: int, start: int, length: int) -> Tensor:
    return _among_zeros(grad, input_shape, _narrow, dim, start, length)


@diagonal.gradient
def _(grad: Tensor, input_shape: Size, offset: int, dim1: int, dim2: int) -> Tensor:
    return _among_zeros(grad, input_shape, diagonal, offset, dim1, dim2)


# Views whose elements may overlap.


@view(METHOD)
def unfold(input: Tensor, dimension: int, size: int, step: int) -> Tensor:
    """Windows of `size` entries, `step` apart along `dimension`. A new last one runs along each."""
    dim = wrap_dim(dimension, input.ndim, "unfold")
    shape, strides, offset, _ = input._geometry
    length, stride = (shape[dim], strides[dim]) if shape else (1, 1)
    if not 0 <= size <= length or step <= 0:
        raise RuntimeError(
            f"unfold: needs a size from 0 to {length} and a positive step, got {size} and {step}"
        )
    sizes, steps = [*shape, size], [*strides, stride]
    if shape:
        sizes[dim], steps[dim] = (length - size) // step + 1, stride * step
    return views.restride(input, sizes, steps, offset)


@primitive()
def _add_windows(windows: Tensor, shape: Ints, dimension: int, size: int, step: int) -> Tensor:
    """The adjoint of `unfold`: each element is the sum of the window entries that showed it."""
    result = windows.new_zeros(shape)
    targets = unfold(result, dimension, size, step)
    if step >= size:
        targets.copy_(windows)
        return result
    # One pass may take a whole window, or `step` entries of every window: neither overlaps itself.
    dim = wrap_dim(dimension, len(shape), "unfold")
    along, width = (dim, 1) if windows.shape[dim] * step < size else (-1, step)
    for target, part in zip(targets.split(width, along), windows.split(width, along), strict=True):
        target.add_(part)
    return result


@unfold.gradient
def _(grad: Tensor, input_shape: Size, dimension: int, size: int, step: int) -> Tensor:
    return _add_windows(grad, input_shape, dimension, size, step)


_add_windows.gradient(lambda grad, dimension, size, step: unfold(grad, dimension, size, step))


@view(FUNCTION | METHOD | IN_PLACE | IN_PLACE_FUNCTION)
def as_strided(
    input: Tensor, size: Ints, stride: Ints, storage_offset: int | None = None
) -> Tensor:
    """Any geometry that fits the storage. The offset counts from the start of that storage."""
    offset = input.storage_offset() if storage_offset is None else storage_offset
    return views.restride(input, size, stride, offset)


@as_strided.gradient
def _(
    grad: Tensor, input_geometry: Geometry, size: Ints, stride: Ints, storage_offset: int | None
) -> Tensor:
    offset = input_geometry.offset if storage_offset is None else storage_offset
    seen = Geometry(tuple(size), tuple(stride), offset, grad.dtype)
    return move_gradient(grad, seen, input_geometry)


# Complex numbers as pairs of real ones.


@view(FUNCTION)
def view_as_real(input: Tensor) -> Tensor:
    """A complex tensor as a real one, with the two parts along a new last dimension."""
    if not input.dtype.is_complex:
        raise RuntimeError(f"view_as_real: needs a complex tensor, got {input.dtype._name}")
    return views.restride(input, *as_pairs(input._geometry))


@view(FUNCTION)
def view_as_complex(input: Tensor) -> Tensor:
    """A real tensor whose last dimension holds the two parts, as a complex one."""
    shape, strides, offset, dtype = geometry = input._geometry
    if not dtype.is_floating_point or dtype.itemsize < 4:
        raise RuntimeError(f"view_as_complex: needs float32 or float64, got {dtype._name}")
    walked = [stride for size, stride in zip(shape[:-1], strides, strict=False) if size != 1]
    if shape[-1:] != (2,) or strides[-1] != 1 or any(count % 2 for count in (offset, *walked)):
        raise RuntimeError(
            f"view_as_complex: needs a last dimension of size 2 and stride 1, with the other "
            f"strides and the offset even; got shape {shape}, strides {strides} and offset {offset}"
        )
    return views.restride(input, *as_complex(geometry))


view_as_real.gradient(lambda grad: view_as_complex(grad.clone(memory_format=contiguous_format)))
view_as_complex.gradient(lambda grad: view_as_real(grad))


@composite(FUNCTION | PROPERTY)
def real(input: Tensor) -> Tensor:
    """A view of the real parts. A tensor that is not complex is its own."""
    return select(view_as_real(input), -1, 0) if input.dtype.is_complex else input


@composite(FUNCTION | PROPERTY)
def imag(input: Tensor) -> Tensor:
    """A view of the imaginary parts of a complex tensor."""
    if not input.dtype.is_complex:
        raise RuntimeError(f"imag: needs a complex tensor, got {input.dtype._name}")
    return select(view_as_real(input), -1, 1)


def _make_assignable(part: Any) -> None:
    def assign(tensor: Tensor, value: Operand) -> None:
        part(tensor)[...] = value

    setattr(Tensor, part.name, property(part, assign, doc=part.__doc__))


_make_assignable(real)
_make_assignable(imag)


# Copies with one part replaced.


def replace_part(name: str, whole: Tensor, part: Tensor, src: Tensor) -> Tensor:
    """Write `src` to `part`, which is a view of `whole`."""
    if src.device != whole.device:
        raise RuntimeError(f"{name}: got tensors on {whole.device} and on {src.device}")
    if part.shape != src.shape:
        raise RuntimeError(
            f"{name}: src must have shape {tuple(part.shape)}, got {tuple(src.shape)}"
        )
    part.copy_(src)
    return whole


def slice_along(
    name: str, input: Tensor, dim: int, start: int | None, end: int | None, step: int
) -> Tensor:
    if step <= 0:
        raise RuntimeError(f"{name}: the step must be positive, got {step}")
    before = (slice(None),) * wrap_dim(dim, input.ndim, name)
    return _slice(input, (*before, slice(start, end, step)))


@composite()
def select_scatter(input: Tensor, src: Tensor, dim: int, index: int) -> Tensor:
    """A copy of `input` with `src` in place of `input.select(dim, index)`."""
    copy = input.clone()
    return replace_part("select_scatter", copy, select(copy, dim, index), src)


@composite()
def slice_scatter(
    input: Tensor,
    src: Tensor,
    dim: int = 0,
    start: int | None = None,
    end: int | None = None,
    step: int = 1,
) -> Tensor:
    """A copy of `input` with `src` in place of the slice `start:end:step` along `dim`."""
    name, copy = "slice_scatter", input.clone()
    return replace_part(name, copy, slice_along(name, copy, dim, start, end, step), src)


@composite()
def diagonal_scatter(
    input: Tensor, src: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1
) -> Tensor:
    """A copy of `input` with `src` in place of `input.diagonal(offset, dim1, dim2)`."""
    copy = input.clone()
    return replace_part("diagonal_scatter", copy, diagonal(copy, offset, dim1, dim2), src)
