"""Views that keep every element: new shapes, new orders of dimensions, and expansion.

`_cext/views.pyx` works out the strides. A gradient rule undoes the view on the gradient.
"""

from __future__ import annotations

import math
from typing import Any

from tinytensor._cext import layout, views
from tinytensor._cext.dtypes import DType
from tinytensor._cext.tensor import wrap_dim
from tinytensor._tensor import Tensor
from tinytensor._types import Size
from tinytensor.operators._shapes import common_shape, distinct_dims
from tinytensor.operators.declare import (
    FUNCTION,
    IN_PLACE,
    METHOD,
    PROPERTY,
    Ints,
    composite,
    primitive,
    view,
)

_EVERY_DIM: Ints = range(64)


def _restore_shape(grad: Tensor, input_shape: Size) -> Tensor:
    return reshape(grad, input_shape)


# New shapes.


@view()
def _view(input: Tensor, size: Ints) -> Tensor:
    return views.view(input, size)


@primitive()
def _reshape_copy(input: Tensor, shape: Ints) -> Tensor:
    result = layout.allocate(input._backend, input.shape, input.dtype)
    input._backend.copy(result, input)
    return views.view(result, shape)


_view.gradient(_restore_shape)
_reshape_copy.gradient(_restore_shape)


@composite(METHOD, name="view")
def view_method(
    input: Tensor, *shape: Any, size: Ints | None = None, dtype: DType | None = None
) -> Tensor:
    """The same memory under a new shape, in which one size may be -1, or under a new dtype."""
    if size is not None or dtype is not None:
        shape = (*shape, *(given for given in (size, dtype) if given is not None))
    if len(shape) == 1:
        if isinstance(shape[0], DType):
            return _view_dtype(input, shape[0])
        return _view(input, shape[0])
    if not shape:
        raise TypeError("view: needs a shape or a dtype")
    return _view(input, shape)


@primitive()
def _view_dtype(input: Tensor, dtype: DType) -> Tensor:
    old, new = input.dtype.itemsize, dtype.itemsize
    shape, strides, offset, _ = input._geometry
    if old == new:
        return views.restride(input, shape, strides, offset, dtype)
    if not shape or strides[-1] != 1:
        raise RuntimeError(
            f"view: to change the item size, the last dimension must have stride 1, and the "
            f"strides are {strides}"
        )
    in_bytes = [count * old for count in (offset, shape[-1], *strides[:-1])]
    if any(count % new for count in in_bytes):
        raise RuntimeError(
            f"view: shape {shape}, strides {strides} and offset {offset} of {input.dtype._name} "
            f"do not divide into whole {dtype._name} items"
        )
    input.untyped_storage()._align(new)
    offset, last, *outer = (count // new for count in in_bytes)
    return views.restride(input, (*shape[:-1], last), (*outer, 1), offset, dtype)


_view_dtype.gradient(input=None)


@composite(METHOD)
def view_as(input: Tensor, other: Tensor) -> Tensor:
    """A view with the shape of `other`."""
    return _view(input, other.shape)


@composite()
def reshape(input: Tensor, shape: Ints) -> Tensor:
    """The elements in row-major order under a new shape: a view if possible, and else a copy."""
    if views.can_view(input, shape, "reshape"):
        return _view(input, shape)
    return _reshape_copy(input, shape)


@composite(METHOD)
def reshape_as(input: Tensor, other: Tensor) -> Tensor:
    """`reshape` to the shape of `other`."""
    return reshape(input, other.shape)


@composite()
def flatten(input: Tensor, start_dim: int = 0, end_dim: int = -1) -> Tensor:
    """Merge the dimensions from `start_dim` to `end_dim`, both included, as `reshape` would."""
    shape = tuple(input.shape)
    start = wrap_dim(start_dim, len(shape), "flatten")
    stop = wrap_dim(end_dim, len(shape), "flatten") + 1
    if start >= stop:
        raise RuntimeError(f"flatten: start_dim {start_dim} comes after end_dim {end_dim}")
    if shape and stop - start == 1:
        return input
    merged = (*shape[:start], math.prod(shape[start:stop]), *shape[stop:])
    return _view(input, merged) if input.is_contiguous() else reshape(input, merged)


@composite()
def unflatten(input: Tensor, dim: int, sizes: Ints) -> Tensor:
    """Split one dimension into several. One of `sizes` may be -1."""
    dim, shape = wrap_dim(dim, input.ndim, "unflatten"), tuple(input.shape)
    if not sizes or not shape:
        raise RuntimeError(f"unflatten: cannot split a dimension of {shape} into {sizes}")
    known = -math.prod(sizes)
    if sizes.count(-1) == 1 and known > 0:
        sizes = [shape[dim] // known if size == -1 else size for size in sizes]
    if min(sizes) < 0 or math.prod(sizes) != shape[dim]:
        raise RuntimeError(
            f"unflatten: sizes {tuple(sizes)} do not multiply to {shape[dim]}, the size of "
            f"dimension {dim}"
        )
    return _view(input, (*shape[:dim], *sizes, *shape[dim + 1 :]))


@composite()
def ravel(input: Tensor) -> Tensor:
    """The elements as one contiguous vector, copied only if they must be."""
    return _view(input.contiguous(), (-1,))


@view(FUNCTION | METHOD | IN_PLACE)
def squeeze(input: Tensor, dim: Ints = _EVERY_DIM) -> Tensor:
    """Drop the dimensions of size 1: all of them, or those among `dim`."""
    if dim is not _EVERY_DIM:
        dim = distinct_dims("squeeze", dim, input.ndim)
    return views.squeeze(input, dim)


@view(FUNCTION | METHOD | IN_PLACE)
def unsqueeze(input: Tensor, dim: int) -> Tensor:
    """Insert a dimension of size 1, which is number `dim` of the result."""
    return views.unsqueeze(input, dim)


squeeze.gradient(_restore_shape)
unsqueeze.gradient(lambda grad, dim: squeeze(grad, dim))


def _at_least(name: str, rank: int, tensors: tuple[Any, ...]) -> Any:
    def raise_rank(tensor: Any) -> Tensor:
        if not isinstance(tensor, Tensor):
            raise TypeError(f"{name}: expected tensors, got {type(tensor).__name__}")
        while tensor.ndim < rank:  # a vector becomes a row, and a matrix gets a depth
            tensor = unsqueeze(tensor, 0 if tensor.ndim < 2 else 2)
        return tensor

    if len(tensors) == 1 and not isinstance(tensors[0], (tuple, list)):
        return raise_rank(tensors[0])
    return tuple(map(raise_rank, tensors[0] if len(tensors) == 1 else tensors))


@composite(FUNCTION)
def atleast_1d(*tensors: Any) -> Any:
    """Each tensor with one dimension or more. Several tensors, or a list, give a tuple."""
    return _at_least("atleast_1d", 1, tensors)


@composite(FUNCTION)
def atleast_2d(*tensors: Any) -> Any:
    """Each tensor with two dimensions or more: shape (n,) becomes (1, n)."""
    return _at_least("atleast_2d", 2, tensors)


@composite(FUNCTION)
def atleast_3d(*tensors: Any) -> Any:
    """Each tensor with three dimensions or more: (n,) becomes (1, n, 1), and (m, n) (m, n, 1)."""
    return _at_least("atleast_3d", 3, tensors)


# New orders of the dimensions.


@view(FUNCTION | METHOD | IN_PLACE, aliases=["swapdims"])
def transpose(input: Tensor, dim0: int, dim1: int) -> Tensor:
    """Exchange two dimensions."""
    return views.transpose(input, dim0, dim1)


@view(FUNCTION | METHOD | IN_PLACE)
def swapaxes(input: Tensor, axis0: int, axis1: int) -> Tensor:
    """NumPy's name for `transpose`."""
    return views.transpose(input, axis0, axis1)


@view(FUNCTION | METHOD | IN_PLACE)
def t(input: Tensor) -> Tensor:
    """The transpose of a matrix. A vector or a 0-d tensor stays as it is."""
    if input.ndim > 2:
        raise RuntimeError(f"t: needs at most 2 dimensions, got {input.ndim}; use transpose or mT")
    return views.transpose(input, 0, -1)


@view()
def permute(input: Tensor, dims: Ints) -> Tensor:
    """Reorder the dimensions: number `i` of the result is number `dims[i]` of the input."""
    return views.permute(input, dims)


transpose.gradient(lambda grad, dim0, dim1: transpose(grad, dim0, dim1))
swapaxes.gradient(lambda grad, axis0, axis1: transpose(grad, axis0, axis1))
t.gradient(lambda grad: t(grad))


@permute.gradient
def _(grad: Tensor, dims: Ints) -> Tensor:
    inverse = [0] * len(dims)
    for place, dim in enumerate(dims):
        inverse[dim] = place
    return permute(grad, inverse)


@composite(aliases=["moveaxis"])
def movedim(input: Tensor, source: Ints, destination: Ints) -> Tensor:
    """Move dimensions to new places. The others keep their order."""
    if len(source) != len(destination):
        raise RuntimeError(
            f"movedim: source {source} and destination {destination} differ in length"
        )
    if len(source) == 1 and input.ndim:
        order = list(range(input.ndim))
        moving = order.pop(wrap_dim(source[0], input.ndim, "movedim"))
        order.insert(wrap_dim(destination[0], input.ndim, "movedim"), moving)
        return permute(input, order)
    source = distinct_dims("movedim", source, input.ndim)
    destination = distinct_dims("movedim", destination, input.ndim)
    moved = dict(zip(destination, source, strict=True))
    others = (dim for dim in range(input.ndim) if dim not in source)
    return permute(input, [moved[d] if d in moved else next(others) for d in range(input.ndim)])


@composite(PROPERTY, name="T")
def reverse_dims(input: Tensor) -> Tensor:
    """A view with the dimensions in reverse order."""
    return permute(input, tuple(range(input.ndim - 1, -1, -1)))


def _swap_last_two(name: str, input: Tensor) -> Tensor:
    if input.ndim == 1:
        raise RuntimeError(f"{name}: needs a matrix or a batch of them, got a vector")
    return transpose(input, -2, -1) if input.ndim else input


def _conjugated(input: Tensor) -> Tensor:
    return input.conj() if input.dtype.is_complex else input


@composite(PROPERTY, name="mT")
def matrix_transpose(input: Tensor) -> Tensor:
    """A view with the last two dimensions exchanged."""
    return _swap_last_two("mT", input)


@composite(PROPERTY, name="mH")
def matrix_adjoint(input: Tensor) -> Tensor:
    """The conjugate of `mT`."""
    return _conjugated(_swap_last_two("mH", input))


@composite(PROPERTY, name="H")
def hermitian(input: Tensor) -> Tensor:
    """The conjugate transpose of one matrix."""
    if input.ndim > 2:
        raise RuntimeError(f"H: needs a matrix, got {input.ndim} dimensions; use mH for a batch")
    return _conjugated(_swap_last_two("H", input))


@composite()
def adjoint(input: Tensor) -> Tensor:
    """The conjugate transpose of each matrix in the last two dimensions."""
    return _conjugated(_swap_last_two("adjoint", input))


# Expansion.


@view(METHOD)
def expand(input: Tensor, size: Ints, *, implicit: bool = False) -> Tensor:
    """Repeat dimensions of size 1, and add leading ones, without a copy. -1 keeps a size."""
    return views.expand(input, size)


expand.gradient(lambda grad: grad)  # the tape sums a gradient down to the shape of its input


@composite(METHOD)
def expand_as(input: Tensor, other: Tensor) -> Tensor:
    """`expand` to the shape of `other`."""
    return expand(input, other.shape)


@composite()
def broadcast_to(input: Tensor, size: Ints) -> Tensor:
    """NumPy's name for `expand`."""
    return expand(input, size)


@composite(FUNCTION)
def broadcast_shapes(*shapes: Any) -> Size:
    """The shape that tensors of these shapes broadcast to. An int stands for a vector's length."""
    sizes = []
    for shape in shapes:
        if not isinstance(shape, (int, tuple, list)):
            raise RuntimeError(f"broadcast_shapes: expected ints or tuples of them, got {shape!r}")
        sizes.append(Size((shape,) if isinstance(shape, int) else shape))
        if min(sizes[-1], default=0) < 0:
            raise ValueError(f"broadcast_shapes: shape {shape} has a negative size")
    return Size(common_shape("broadcast_shapes", sizes))


@composite(FUNCTION)
def broadcast_tensors(*tensors: Tensor) -> tuple[Tensor, ...]:
    """Views of the tensors, all expanded to one shape."""
    for tensor in tensors:
        if not isinstance(tensor, Tensor):
            raise TypeError(f"broadcast_tensors: expected tensors, got {type(tensor).__name__}")
    shape = common_shape("broadcast_tensors", [tensor.shape for tensor in tensors])
    return tuple(x if x.shape == shape else expand(x, shape) for x in tensors)


@composite(FUNCTION)
def meshgrid(*tensors: Any, indexing: str | None = None) -> tuple[Tensor, ...]:
    """Each vector expanded along all the others. "xy" indexing swaps the first two dimensions."""
    vectors = tensors[0] if len(tensors) == 1 and isinstance(tensors[0], (tuple, list)) else tensors
    if not all(isinstance(vector, Tensor) for vector in vectors):
        raise TypeError("meshgrid: expected tensors, or one list of them")
    if indexing not in (None, "ij", "xy"):
        raise RuntimeError(f"meshgrid: indexing must be 'ij' or 'xy', got {indexing!r}")
    if not vectors or any(vector.ndim > 1 for vector in vectors):
        raise RuntimeError("meshgrid: needs one or more tensors, each a vector or 0-d")
    if len({(vector.dtype, vector.device) for vector in vectors}) > 1:
        raise RuntimeError("meshgrid: the tensors must have one dtype and one device")
    dims = list(range(len(vectors)))
    if indexing == "xy":
        dims[:2] = reversed(dims[:2])
    shape = [vectors[dim].numel() for dim in dims]
    return tuple(
        expand(_view(vector, [-1 if d == dim else 1 for d in range(len(dims))]), shape)
        for vector, dim in zip(vectors, dims, strict=True)
    )
