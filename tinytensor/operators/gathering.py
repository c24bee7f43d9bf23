"""Reading and writing along one dimension, at the places that an index tensor names.

`gather` and `scatter` have an index for every element. The `index_*` operators have one for every
whole slice, which the back end sees as the same index expanded.
"""

from __future__ import annotations

from tinytensor._cext import layout, views
from tinytensor._cext.dtypes import int64
from tinytensor._cext.storage_only import refuse_arithmetic
from tinytensor._cext.tensor import wrap_dim
from tinytensor._tensor import Tensor
from tinytensor._types import Size
from tinytensor.devices.interface import Number, Operand
from tinytensor.operators._indices import (
    as_int64,
    as_item,
    as_vector,
    check_same_dtype,
    gather_slices,
    row_major_copy,
    scatter_slices,
)
from tinytensor.operators._shapes import common_shape, resized
from tinytensor.operators.declare import FUNCTIONS, composite, mutating, primitive

_REDUCTIONS = {None: "assign", "add": "sum", "multiply": "prod"}


def _corner(name: str, tensor: Tensor, index: Tensor, whole_dim: int | None) -> Tensor:
    """The part of `tensor` that `index` covers, and all of it along `whole_dim`."""
    tensor, wanted = as_vector(tensor), list(index.shape)
    if tensor.ndim != len(wanted):
        raise RuntimeError(
            f"{name}: the index has {len(wanted)} dimensions, and must have {tensor.ndim} to go "
            f"with shape {tuple(tensor.shape)}"
        )
    if whole_dim is not None:
        wanted[whole_dim] = tensor.shape[whole_dim]
    if tensor.shape == tuple(wanted):
        return tensor
    if any(size > limit for size, limit in zip(wanted, tensor.shape, strict=True)):
        raise RuntimeError(
            f"{name}: an index of shape {tuple(index.shape)} reaches beyond shape "
            f"{tuple(tensor.shape)}"
        )
    return views.restride(tensor, wanted, tensor.stride(), tensor.storage_offset())


@primitive()
def gather(input: Tensor, dim: int, index: Tensor, *, sparse_grad: bool = False) -> Tensor:
    """`result[i, j] = input[index[i, j], j]` for dimension 0, and likewise for the others."""
    dim = wrap_dim(dim, input.ndim, "gather")
    result = layout.allocate(input._backend, index.shape, input.dtype)
    if index.numel():
        index = as_vector(as_int64("gather", index))
        source = _corner("gather", input, index, dim)
        try:
            input._backend.gather(as_vector(result), source, dim, index)
        except IndexError as error:
            raise RuntimeError(f"gather: {error}") from None
    return result


@gather.gradient
def _(grad: Tensor, input_shape: Size, dim: int, index: Tensor, sparse_grad: bool) -> Tensor:
    if not sparse_grad:
        return scatter_add_(grad.new_zeros(input_shape), dim, index, grad)
    places = index.new_zeros(len(input_shape), index.numel())
    if places.numel():
        places.copy_(index.new_ones(index.shape or 1).nonzero().t())[dim] = index.flatten()
    return FUNCTIONS["sparse_coo_tensor"](places, grad.flatten(), input_shape)


def scatter_elements(
    name: str,
    out: Tensor,
    dim: int,
    index: Tensor,
    src: Operand,
    combine: str,
    first: Number | None = None,
) -> Tensor:
    """Check a scatter and run it, unrecorded. The places that it names are set to `first` first."""
    dim = wrap_dim(dim, out.ndim, name)
    if combine != "assign":
        refuse_arithmetic(name, out.dtype, always=True)
    if isinstance(src, Tensor):
        check_same_dtype(name, out, src)
    if index.numel():
        index = as_vector(as_int64(name, index))
        target = _corner(name, out, index, dim)
        if isinstance(src, Tensor):
            source = _corner(name, src, index, None)
        else:
            source = views.expand(as_item(src, out), index.shape)
        try:
            if first is not None:
                filling = views.expand(as_item(first, out), index.shape)
                out._backend.scatter(target, dim, index, filling, "assign")
            out._backend.scatter(target, dim, index, source, combine)
        except IndexError as error:
            raise RuntimeError(f"{name}: {error}") from None
    return out


def within_source(used: Tensor, src_shape: Size) -> Tensor:
    """The gradient of `src`, given that of the corner which the index covers."""
    if used.numel() == src_shape.numel():
        return used if used.shape == src_shape else used.view(src_shape)
    result = used.new_zeros(src_shape)
    result[tuple(map(slice, used.shape or (1,)))] = used
    return result


def source_gradient(grad: Tensor, dim: int, index: Tensor, src_shape: Size) -> Tensor:
    """What each element of `src` was sent to."""
    if index.numel() == 0:
        return grad.new_zeros(src_shape)
    return within_source(gather(grad, dim, index), src_shape)


@mutating()
def scatter_(
    input: Tensor,
    dim: int,
    index: Tensor,
    src: Operand | None = None,
    *,
    value: Number | None = None,
    reduce: str | None = None,
) -> Tensor:
    """`input[index[i, j], j] = src[i, j]` for dimension 0, and likewise for the others.

    Of several values for one place the last stays, unless `reduce` is "add" or "multiply".
    """
    source = value if src is None else src
    if source is None or (src is not None and value is not None):
        raise TypeError("scatter: needs either 'src' or 'value'")
    if reduce not in _REDUCTIONS:
        raise RuntimeError(f"scatter: reduce must be 'add' or 'multiply', got {reduce!r}")
    return scatter_elements("scatter", input, dim, index, source, _REDUCTIONS[reduce])


def _refuse_product(reduce: str | None) -> None:
    if reduce == "multiply":
        raise RuntimeError("scatter: has no derivative with reduce='multiply'")


def _scatter_input_gradient(grad: Tensor, dim: int, index: Tensor, reduce: str | None) -> Tensor:
    _refuse_product(reduce)
    return grad if reduce else scatter(grad, dim, index, 0)


def _scatter_source_gradient(
    grad: Tensor, dim: int, index: Tensor, src_shape: Size, reduce: str | None
) -> Tensor:
    _refuse_product(reduce)
    return source_gradient(grad, dim, index, src_shape)


scatter_.gradient(input=_scatter_input_gradient, src=_scatter_source_gradient)


@composite()
def scatter(
    input: Tensor,
    dim: int,
    index: Tensor,
    src: Operand | None = None,
    *,
    value: Number | None = None,
    reduce: str | None = None,
) -> Tensor:
    """`scatter_` on a copy."""
    return scatter_(row_major_copy(input), dim, index, src, value=value, reduce=reduce)


@mutating()
def scatter_add_(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    """`input[index[i, j], j] += src[i, j]` for dimension 0, and likewise for the others."""
    return scatter_elements("scatter_add", input, dim, index, src, "sum")


scatter_add_.gradient(input=lambda grad: grad, src=source_gradient)


@composite()
def scatter_add(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    """`scatter_add_` on a copy."""
    return scatter_add_(row_major_copy(input), dim, index, src)


@composite()
def take_along_dim(input: Tensor, indices: Tensor, dim: int | None = None) -> Tensor:
    """`gather`, with the other dimensions broadcast. With no `dim`, both tensors are flattened."""
    name = "take_along_dim"
    if indices.dtype is not int64:
        raise RuntimeError(f"{name}: the indices must be int64, got {indices.dtype._name}")
    if dim is None:
        return gather(input.reshape(-1), 0, indices.reshape(-1))
    if input.ndim != indices.ndim:
        raise RuntimeError(
            f"{name}: the input has {input.ndim} dimensions and the indices have {indices.ndim}"
        )
    dim = wrap_dim(dim, input.ndim, name)
    size, count = input.size(dim), indices.size(dim)
    shape = common_shape(name, [resized(x.shape, dim, 1) for x in (input, indices)])
    indices = indices.add(indices < 0, alpha=size).expand(resized(shape, dim, count))
    return gather(input.expand(resized(shape, dim, size)), dim, indices)


# Whole slices.


def _slice_index(name: str, index: Tensor, error: type[Exception] = IndexError) -> Tensor:
    if index.ndim > 1:
        raise error(f"{name}: the index must be a vector, got shape {tuple(index.shape)}")
    return as_vector(as_int64(name, index))


@primitive()
def index_select(input: Tensor, dim: int, index: Tensor) -> Tensor:
    """The slices along `dim` that the vector `index` names, in its order."""
    dim, index = wrap_dim(dim, input.ndim, "index_select"), _slice_index("index_select", index)
    if input.ndim == 0 and index.numel() != 1:
        raise RuntimeError(f"index_select: a 0-d tensor takes one index, got {index.numel()}")
    if index.numel() and as_vector(input).shape[dim] == 0:
        raise RuntimeError(f"index_select: dimension {dim} is empty, so there is nothing to select")
    result = gather_slices("index_select", as_vector(input), dim, index)
    return result if input.ndim else views.view(result, ())


@index_select.gradient
def _(grad: Tensor, input_shape: Size, dim: int, index: Tensor) -> Tensor:
    return index_add_(grad.new_zeros(input_shape), dim, index, grad)


def check_slices(
    name: str, out: Tensor, dim: int, index: Tensor, source: Tensor
) -> tuple[int, Tensor]:
    """`dim` from the front and `index` as an int64 vector. `source` needs a slice for each."""
    dim, index = wrap_dim(dim, out.ndim, name), _slice_index(name, index)
    check_same_dtype(name, out, source)
    target, source = as_vector(out), as_vector(source)
    expected = resized(target.shape, dim, index.numel())
    if source.shape != expected:
        miscounted = name == "index_copy" and resized(source.shape, dim, index.numel()) == expected
        raise (IndexError if miscounted else RuntimeError)(
            f"{name}: {index.numel()} indices along dimension {dim} of shape {tuple(out.shape)} "
            f"need a source of shape {expected}, got {tuple(source.shape)}"
        )
    return dim, index


def _write_slices(
    name: str, out: Tensor, dim: int, index: Tensor, source: Tensor, combine: str
) -> Tensor:
    dim, index = check_slices(name, out, dim, index, source)
    scatter_slices(name, as_vector(out), dim, index, as_vector(source), combine)
    return out


def _slices_of(grad: Tensor, dim: int, index: Tensor, source_shape: Size) -> Tensor:
    return index_select(grad if grad.ndim else grad.view(1), dim, index).view(source_shape)


@mutating()
def index_add_(
    input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: Number = 1
) -> Tensor:
    """Add `alpha` times each slice of `source` to the slice that `index` names for it."""
    if alpha != 1:
        source = source * as_item(alpha, source)
    return _write_slices("index_add", input, dim, index, source, "sum")


def _added_gradient(
    grad: Tensor, dim: int, index: Tensor, source_shape: Size, alpha: Number
) -> Tensor:
    slices = _slices_of(grad, dim, index, source_shape)
    return slices if alpha == 1 else slices * alpha.conjugate()


index_add_.gradient(input=lambda grad: grad, source=_added_gradient)


@mutating()
def index_copy_(input: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    """Put each slice of `source` in place of the slice that `index` names for it."""
    if index.dtype is not int64:
        raise RuntimeError(f"index_copy: the index must be int64, got {index.dtype._name}")
    return _write_slices("index_copy", input, dim, index, source, "assign")


def _without_slices(grad: Tensor, dim: int, index: Tensor) -> Tensor:
    return index_fill(grad, dim, index, 0)


index_copy_.gradient(input=_without_slices, source=_slices_of)


@mutating(mixes_devices=True, uniform=True)
def index_fill_(input: Tensor, dim: int, index: Tensor, value: Operand) -> Tensor:
    """Fill the slices that `index` names with a number or a 0-d tensor."""
    name = "index_fill"
    if index.dtype is not int64:
        raise IndexError(f"{name}: the index must be int64, got {index.dtype._name}")
    if index.device != input.device:
        raise RuntimeError(
            f"{name}: the index is on {index.device} and the input on {input.device}"
        )
    if isinstance(value, Tensor):
        if value.ndim:
            raise RuntimeError(f"{name}: the value must be 0-d, got shape {tuple(value.shape)}")
        if value.dtype.is_complex and not input.dtype.is_complex:
            raise RuntimeError(f"{name}: a complex value cannot be stored as {input.dtype._name}")
    dim, index = wrap_dim(dim, input.ndim, name), _slice_index(name, index, RuntimeError)
    scatter_slices(name, as_vector(input), dim, index, as_item(value, input), "assign", wraps=True)
    return input


def _fill_gradient(grad: Tensor, dim: int, index: Tensor) -> Tensor:
    # A slice that is named twice is still filled only once.
    filled = index_fill_(grad.new_zeros(grad.shape, dtype=bool), dim, index, True)
    return grad.where(filled, 0).sum()


index_fill_.gradient(input=_without_slices, value=_fill_gradient)


@composite()
def index_add(
    input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: Number = 1
) -> Tensor:
    """`index_add_` on a copy."""
    return index_add_(row_major_copy(input), dim, index, source, alpha=alpha)


@composite()
def index_copy(input: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    """`index_copy_` on a copy."""
    return index_copy_(row_major_copy(input), dim, index, source)


@composite()
def index_fill(input: Tensor, dim: int, index: Tensor, value: Operand) -> Tensor:
    """`index_fill_` on a copy."""
    return index_fill_(input.clone(), dim, index, value)
