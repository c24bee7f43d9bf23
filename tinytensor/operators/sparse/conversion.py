"""Between layouts, dtypes and devices; and copies, zeros and masks of sparse tensors."""

from __future__ import annotations

from typing import Any

from tinytensor import _types
from tinytensor._cext.dispatch import Operator
from tinytensor._cext.dtypes import DType, int32, int64
from tinytensor._cext.tensor import alias, describe
from tinytensor._tensor import Tensor
from tinytensor._types import SPARSE_LAYOUTS, sparse_coo, strided
from tinytensor.operators._allocation import Device, Format, Layout, as_leaf
from tinytensor.operators.declare import FUNCTION, METHOD, Ints, composite
from tinytensor.operators.factories import zeros_like
from tinytensor.operators.joining import stack
from tinytensor.operators.sparse._entries import entries_of, nonzero_entries, values_at
from tinytensor.operators.sparse._kernels import _rows_from_starts, _starts_from_rows
from tinytensor.operators.sparse._pattern import BLOCKED, Pattern, empty_pattern
from tinytensor.operators.sparse._tensor import (
    SparseTensor,
    as_sparse,
    linear_map,
    named,
    pack,
    refuse,
    replace_contents,
    values_of,
    version_of,
)


def unchanged(grad: Tensor) -> Tensor:
    return grad


def _rearranged(
    input: Tensor, layout: _types.layout, dims: int, block: tuple[int, ...], index_dtype: DType
) -> SparseTensor:
    if not isinstance(input, SparseTensor):
        return nonzero_entries(input, dims).to_layout(layout, block, index_dtype)
    entries = entries_of(input).with_dims(dims)
    return (entries.coalesced() if layout is sparse_coo else entries).to_layout(
        layout, block, index_dtype
    )


def _in_form_of(pattern: Pattern, grad: Tensor) -> Tensor:
    form = pattern.layout, pattern.indexed_dims, pattern.block, pattern.indices[0].dtype
    return _rearranged(grad, *form)


@composite()
def _to_dense(input: Any, is_masked: bool) -> Tensor:
    if is_masked:
        return entries_of(input).to_dense()
    pattern = input._pattern
    return linear_map([input], SparseTensor.to_dense, lambda grad: _in_form_of(pattern, grad))


def _convert(
    name: str, input: Tensor, layout: _types.layout, block: Ints | None, dense_dim: int | None
) -> Tensor:
    if layout is not strided and layout not in SPARSE_LAYOUTS:
        raise RuntimeError(f"{name}: cannot convert to {layout!r}")
    old = input._pattern if isinstance(input, SparseTensor) else None
    if block is None and layout in BLOCKED and old is not None and old.block:
        block = old.block
    if (block is not None) != (layout in BLOCKED):
        raise RuntimeError(f"{name}: BSR and BSC take a blocksize, and the other layouts do not")
    if layout is strided:
        return input.to_dense()
    own = 0 if old is None else len(old.dense_shape)
    if old is not None and dense_dim not in (None, own):
        raise RuntimeError(f"{name}: a sparse tensor keeps its {own} dense dimensions")
    dims = input.ndim - (own if dense_dim is None else dense_dim)
    least = min(input.ndim, 1 if old is None else 0) if layout is sparse_coo else 2
    if not least <= dims <= input.ndim:
        raise RuntimeError(
            f"{name}: {layout} needs from {least} to {input.ndim} dimensions that are not dense, "
            f"got {dims}"
        )
    sides = () if block is None else tuple(block) * (2 if len(block) == 1 else 1)
    matrix = tuple(input.shape[dims - 2 : dims])
    if block is not None and (
        len(sides) != 2 or min(sides) < 1 or matrix[0] % sides[0] or matrix[1] % sides[1]
    ):
        raise RuntimeError(f"{name}: blocks of {sides} do not tile a matrix of shape {matrix}")
    if old is None:
        return linear_map(
            [input], lambda x: _rearranged(x, layout, dims, sides, int64), lambda x: x.to_dense()
        )
    if (old.layout, old.block) == (layout, sides):
        return input
    return linear_map(
        [input],
        lambda x: _rearranged(x, layout, dims, sides, old.indices[0].dtype),
        lambda grad: grad if grad.layout in (strided, old.layout) else _in_form_of(old, grad),
    )


@composite(METHOD)
def to_sparse(
    input: Tensor,
    sparse_dim: int | None = None,
    *,
    layout: Layout = None,
    blocksize: Ints | None = None,
    dense_dim: int | None = None,
) -> Tensor:
    """The tensor in a sparse layout, COO by default. A dense tensor stores what is not zero.

    The last `dense_dim` dimensions, or all after the first `sparse_dim`, are stored whole.
    """
    if sparse_dim is not None:
        if (layout, blocksize, dense_dim) != (None, None, None):
            raise TypeError("to_sparse: 'sparse_dim' goes with no other option")
        dense_dim = input.ndim - sparse_dim
    return _convert("to_sparse", input, layout or sparse_coo, blocksize, dense_dim)


@composite(METHOD)
def to_sparse_coo(input: Tensor) -> Tensor:
    """The tensor as a list of coordinates and values."""
    return _convert("to_sparse_coo", input, sparse_coo, None, None)


@composite(METHOD)
def to_sparse_csr(input: Tensor, dense_dim: int | None = None) -> Tensor:
    """The tensor in compressed rows. Leading dimensions are a batch, and `dense_dim` trail."""
    return _convert("to_sparse_csr", input, _types.sparse_csr, None, dense_dim)


@composite(METHOD)
def to_sparse_csc(input: Tensor, dense_dim: int | None = None) -> Tensor:
    """As `to_sparse_csr`, in compressed columns."""
    return _convert("to_sparse_csc", input, _types.sparse_csc, None, dense_dim)


@composite(METHOD)
def to_sparse_bsr(input: Tensor, blocksize: Ints, dense_dim: int | None = None) -> Tensor:
    """As `to_sparse_csr`, with whole blocks as the entries."""
    return _convert("to_sparse_bsr", input, _types.sparse_bsr, blocksize, dense_dim)


@composite(METHOD)
def to_sparse_bsc(input: Tensor, blocksize: Ints, dense_dim: int | None = None) -> Tensor:
    """As `to_sparse_csc`, with whole blocks as the entries."""
    return _convert("to_sparse_bsc", input, _types.sparse_bsc, blocksize, dense_dim)


def coalesced(input: SparseTensor) -> SparseTensor:
    """`coalesce`, for any layout."""
    if input._pattern.is_coalesced:
        return input
    return linear_map([input], lambda x: entries_of(x).coalesced().like(x), unchanged)


@composite(METHOD)
def coalesce(input: Tensor) -> Tensor:
    """A COO tensor with its indices in ascending order, and the values at one place added up."""
    return coalesced(as_sparse("coalesce", input, [sparse_coo]))


@composite(METHOD)
def sparse_mask(input: Tensor, mask: Tensor) -> Tensor:
    """The elements of `input` at the places that `mask` stores, in the layout of `mask`.

    A place that `mask` repeats is repeated in the result too.
    """
    pattern = as_sparse("sparse_mask", mask)._pattern
    if input.shape != mask.shape or input.device != mask.device:
        raise RuntimeError(f"sparse_mask: {describe(mask)} does not fit {describe(input)}")
    values = values_at(input, pattern)
    return pack(values.clone() if isinstance(input, SparseTensor) else values, pattern.copy())


@composite(FUNCTION)
def _convert_indices_from_coo_to_csr(
    input: Tensor, size: int, *, out_int32: bool = False
) -> Tensor:
    """Where each of `size` rows starts, given the ascending row of each entry."""
    if input.ndim != 1 or size < 0:
        raise RuntimeError("_convert_indices_from_coo_to_csr: takes a vector and a count of rows")
    return _starts_from_rows(input.long(), size).to(int32 if out_int32 else int64)


@composite(FUNCTION)
def _convert_indices_from_csr_to_coo(
    crow_indices: Tensor, col_indices: Tensor, *, out_int32: bool = False, transpose: bool = False
) -> Tensor:
    """The row and the column of each entry of a CSR matrix, or with `transpose` the reverse."""
    if crow_indices.ndim != 1 or col_indices.ndim != 1 or len(crow_indices) == 0:
        raise RuntimeError("_convert_indices_from_csr_to_coo: takes the two vectors of one matrix")
    rows = _rows_from_starts(crow_indices.long(), len(col_indices))
    return stack([rows, col_indices][:: -1 if transpose else 1]).to(int32 if out_int32 else int64)


def _check_format(name: str, memory_format: Format) -> None:
    if memory_format not in (None, _types.preserve_format):
        raise RuntimeError(f"{name}: a sparse tensor has no memory format, got {memory_format}")


@version_of("_to_copy")
def _copy(
    operator: Operator,
    input: SparseTensor,
    device: Device,
    dtype: DType,
    memory_format: Format,
    non_blocking: bool = False,
) -> Tensor:
    _check_format("to", memory_format)

    def move(part: Tensor, dtype: DType | None = None) -> Tensor:
        return part.to(device=device, dtype=dtype, non_blocking=non_blocking, copy=True)

    return linear_map(
        [input], lambda x: pack(move(values_of(x), dtype), x._pattern.with_indices(move)), unchanged
    )


@version_of("clone")
def _(operator: Operator, input: SparseTensor, memory_format: Format) -> Tensor:
    _check_format("clone", memory_format)
    return _copy(operator, input, None, input.dtype, None)


@version_of("tensor")
def _(
    operator: Operator, data: Tensor, dtype: DType | None, device: Device, *options: bool
) -> Tensor:
    if not isinstance(data, Tensor):
        refuse("tensor", "a list of sparse tensors")
    return as_leaf(data.detach().to(device=device, dtype=dtype, copy=True), *options)


@version_of("detach")
def _(operator: Operator, input: SparseTensor) -> Tensor:
    return alias(input)


@version_of("data")
def _(operator: Operator, input: SparseTensor) -> Tensor:
    return input._alias_as(SparseTensor, own_counter=True)


@version_of("item")
def _(operator: Operator, input: SparseTensor) -> Any:
    if input.numel() != 1:
        raise RuntimeError(f"item: needs a tensor of one element, got shape {tuple(input.shape)}")
    return input.to_dense().item()


@version_of("copy_")
def _(operator: Operator, input: Tensor, src: Any, non_blocking: bool) -> Tensor:
    layout = getattr(src, "layout", strided)
    if layout is not input.layout or src.shape != input.shape:
        raise RuntimeError(
            f"copy_: a sparse tensor and its copy have one layout and shape; got {layout} for "
            f"{input.layout} of shape {tuple(input.shape)}"
        )
    copy = linear_map(
        [input, src],
        lambda old, new: new.to(old.device, old.dtype, copy=True),
        zeros_like,
        unchanged,
    )
    return replace_contents("copy_", as_sparse("copy_", input), copy)


def _emptied(input: SparseTensor, layout: Layout = None) -> SparseTensor:
    old = input._pattern
    layout = layout or old.layout
    like = old.indices[0].long() if layout is sparse_coo else old.indices[0]
    block = old.block if layout in BLOCKED else ()
    pattern = empty_pattern(like, layout, old.shape, old.indexed_dims, block)
    return pack(input._contents.values.new_zeros(pattern.value_shape), pattern)


@version_of("zero_")
def _(operator: Operator, input: SparseTensor) -> Tensor:
    return replace_contents("zero_", input, linear_map([input], _emptied, zeros_like))


@version_of("fill_ normal_ uniform_")
def _(operator: Operator, input: Tensor, *arguments: Any) -> Tensor:
    """These write the stored elements of a compressed tensor, and leave the rest zero."""
    if not isinstance(input, SparseTensor) or input.is_sparse:
        refuse(operator.name, "COO tensors")
    values = values_of(input).clone()
    operator(**named(operator, values, *arguments))
    return replace_contents(operator.name, input, pack(values, input._pattern))


@version_of("zeros_like empty_like ones_like full_like rand_like randn_like")
def _(operator: Operator, input: SparseTensor, *arguments: Any) -> Tensor:
    name = operator.name
    options = named(operator, input, *arguments)
    del options["input"]
    layout = options.pop("layout") or input.layout
    if layout is strided:
        return operator(input._contents.values.new_empty(()).expand(input.shape), **options)
    _check_format(name, options.pop("memory_format"))
    keeps_entries = name == "empty_like" and layout is input.layout and not input.is_sparse
    if name in ("zeros_like", "empty_like") and not keeps_entries:
        old, least = input._pattern, 0 if layout is sparse_coo else 2
        if (
            layout not in SPARSE_LAYOUTS
            or old.indexed_dims < least
            or (layout in BLOCKED and not old.block)
        ):
            raise RuntimeError(f"{name}: this {old.layout} tensor is no model for a {layout} one")
        input = _emptied(input, layout)
    elif input.is_sparse or layout is not input.layout:
        refuse(name, f"{input.layout} as a model for {layout}")
    values = operator(input._contents.values, **options | {"requires_grad": False})
    pattern = input._pattern.with_indices(lambda index: index.to(values.device, copy=True))
    return as_leaf(pack(values, pattern), options["requires_grad"])


@version_of("new_zeros new_empty")
def _(
    operator: Operator,
    input: SparseTensor,
    size: Ints,
    dtype: DType | None,
    layout: Layout,
    device: Device,
    requires_grad: bool,
    pin_memory: bool,
) -> Tensor:
    options = dict(dtype=dtype, device=device, requires_grad=requires_grad, pin_memory=pin_memory)
    return operator(input._contents.values, size, layout=layout or input.layout, **options)


@version_of("new_tensor")
def _(operator: Operator, input: SparseTensor, *arguments: Any) -> Tensor:
    return operator(**named(operator, input._contents.values, *arguments))
