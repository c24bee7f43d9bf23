"""Matrix products in which a factor is sparse."""

from __future__ import annotations

import itertools
import math

from tinytensor._cext.dispatch import Operator
from tinytensor._tensor import Tensor
from tinytensor._types import sparse_coo, sparse_csr
from tinytensor.devices import OutOfMemoryError
from tinytensor.devices.interface import Number
from tinytensor.operators._indices import positions
from tinytensor.operators._precision import check_floating
from tinytensor.operators._shapes import common_shape
from tinytensor.operators.declare import FUNCTION, HIDDEN, composite, fused, primitive
from tinytensor.operators.joining import cat, stack
from tinytensor.operators.products import (
    _check_batches,
    _check_operands,
    _check_ranks,
    matmul,
    scaled_sum,
)
from tinytensor.operators.sparse._entries import Entries, entries_of, find, group, spell_out
from tinytensor.operators.sparse._kernels import (
    ROOM,
    _bsr_times_dense,
    _coo_times_dense,
    _csr_extremes,
    _csr_times_dense,
    _sampled_dots,
    _starts_from_rows,
    bsc_times_dense,
)
from tinytensor.operators.sparse._pattern import BY_COLUMNS, BY_ROWS, flat_keys, unflatten_keys
from tinytensor.operators.sparse._tensor import (
    SparseTensor,
    as_sparse,
    is_recorded,
    needs_whole_gradient,
    pack,
    values_of,
    version_of,
)
from tinytensor.operators.sparse.conversion import coalesced

_SIGNS = {"amax": 1, "max": 1, "amin": -1, "min": -1}


def _line_numbers(entries: Entries, dim: int) -> Tensor:
    """Each entry's row (`dim` -2) or column (-1), numbered through all the matrices of a batch."""
    if entries.dims == 2:
        return entries.coordinates[dim]
    batch = flat_keys(entries.coordinates[:-2], entries.shape)
    return entries.coordinates[dim].add(batch, alpha=entries.shape[dim])


def _matrix_times_dense(sparse: SparseTensor, dense: Tensor, transposed: bool) -> Tensor:
    """The kernels check the indices, so this takes them as they are."""
    pattern, values = sparse._pattern, values_of(sparse)
    height = pattern.shape[transposed]
    if pattern.layout is sparse_coo:
        rows, columns = pattern.indices[0].unbind()[:: -1 if transposed else 1]
        if pattern.is_coalesced and not transposed:
            return _csr_times_dense(_starts_from_rows(rows, height), columns, values, dense)
        return _coo_times_dense(rows, columns, values, dense, height)
    starts, places = pattern.indices
    by_rows = pattern.layout in (BY_COLUMNS if transposed else BY_ROWS)
    if pattern.block:
        blocks = values.mT if transposed else values
        if by_rows:
            return _bsr_times_dense(starts, places, blocks, dense)
        return bsc_times_dense(starts, places, blocks, dense, height)
    if by_rows:
        return _csr_times_dense(starts, places, values, dense)
    return _coo_times_dense(places, pattern.lines(), values, dense, height)


def _times_dense(name: str, sparse: SparseTensor, dense: Tensor, transposed: bool) -> Tensor:
    """`sparse @ dense`, or with `sparse.mT` if `transposed`."""
    if sparse.ndim == 2 == dense.ndim:
        return _matrix_times_dense(sparse, dense, transposed)
    outer, inner = (-1, -2) if transposed else (-2, -1)
    height, width = sparse.size(outer), dense.size(-1)
    batch = common_shape(name, [sparse.shape[:-2], dense.shape[:-2]])
    if sparse.ndim == 2:  # the batch stands side by side
        product = _matrix_times_dense(sparse, dense.movedim(-2, 0).flatten(1), transposed)
        return product.view(height, *batch, width).movedim(0, -2).contiguous()
    entries = entries_of(sparse).broadcast((*batch, *sparse.shape[-2:]))
    columns = entries.coordinates[inner]
    if dense.ndim > 2:  # the batch lies along the diagonal of one matrix
        columns, dense = _line_numbers(entries, inner), dense.expand(*batch, -1, -1).flatten(0, -2)
    rows, lines = _line_numbers(entries, outer), math.prod(batch) * height
    return _coo_times_dense(rows, columns, entries.values, dense, lines).view(*batch, height, width)


@fused()
def _row_products(
    rows: Tensor, lows: Tensor, highs: Tensor, values: Tensor, columns: Tensor, others: Tensor,
    shape: tuple[int, int],
) -> tuple[Tensor, Tensor]:  # fmt: skip
    """The coalesced coordinates and values of a product of two sparse matrices.

    Entry `e` of the first, whose `rows` ascend, meets the second's from `lows[e]` to `highs[e]`.
    The products are summed a few rows at a time, which bounds the memory.
    """
    work = (highs - lows).cumsum(0)
    goals = positions(work, int(work[-1]) // ROOM if len(work) else 0, ROOM, ROOM)
    cuts, parts = find(rows, rows[find(work, goals)]).tolist(), []
    for start, stop in itertools.pairwise([0, *cuts, len(rows)]):
        left, right = spell_out(lows[start:stop], highs[start:stop])
        left += start
        coordinates = stack([rows[left], columns[right]])
        parts.append(Entries(coordinates, values[left] * others[right], shape).coalesced())
    return cat([part.coordinates for part in parts], 1), cat([part.values for part in parts])


def _times_sparse(name: str, first: SparseTensor, second: SparseTensor) -> Tensor:
    batch = common_shape(name, [first.shape[:-2], second.shape[:-2]])
    left, right = (
        entries_of(factor).broadcast((*batch, *factor.shape[-2:])).coalesced()
        for factor in (first, second)
    )
    shape = (*batch, first.size(-2), second.size(-1))
    rows, meets, offered = (
        _line_numbers(left, -2),
        _line_numbers(left, -1),
        _line_numbers(right, -2),
    )
    depth = math.prod(right.shape[:-1])
    if depth <= 4 * len(meets):  # a table of all the rows then costs less than searching
        starts = _starts_from_rows(offered, depth)
        lows, highs = starts[meets], starts[meets + 1]
    else:
        lows, highs = find(offered, meets), find(offered, meets, right=True)
    flat = math.prod(shape[:-1]), shape[-1]
    places, values = _row_products(
        rows, lows, highs, left.values, right.coordinates[-1], right.values, flat
    )
    if batch:
        places = stack([*unflatten_keys(places[0], shape[:-1]), places[1]])
    product = Entries(places, values, shape, True)
    if batch or first.is_sparse:
        return product.to_coo()
    return product.to_layout(sparse_csr, (), first._pattern.indices[0].dtype)


def _masked_product(name: str, first: Tensor, second: Tensor) -> Tensor:
    """Of matrices or batches of them. A sparse factor's gradient covers what it stores."""
    for factor in (first, second):
        if isinstance(factor, SparseTensor) and factor._pattern.dense_shape:
            raise RuntimeError(f"{name}: a sparse factor cannot have dense dimensions")
    if not isinstance(first, SparseTensor):
        if not isinstance(second, SparseTensor):
            return matmul(first, second)
        if first.ndim > 2 == second.ndim:
            product = _masked_product(name, first.flatten(0, -2), second)
            return product.view(*first.shape[:-1], second.size(1))
        return _times_dense(name, second, first.mT, True).mT.contiguous()
    if isinstance(second, SparseTensor):
        return _times_sparse(name, first, second)
    return _times_dense(name, first, second, False)


@primitive()
def _sparse_matmul(
    first: Tensor,
    second: Tensor,
    name: str,
    first_values: Tensor | None,
    second_values: Tensor | None,
) -> Tensor:
    """A product whose gradients are those of the dense product, and are not masked.

    The rules name the values only so that the tape notices a later write to those.
    """
    return _masked_product(name, first, second)


def _whole_gradient(first: Tensor, second: Tensor) -> Tensor:
    try:
        return first @ second
    except (OutOfMemoryError, MemoryError) as error:
        raise OutOfMemoryError(
            "backward: matmul gives a sparse factor a dense gradient, for which there is no room; "
            "sparse.mm gives one for the stored elements alone"
        ) from error


_sparse_matmul.gradient(
    first=lambda grad, second, second_values: _whole_gradient(grad, second.mH),
    second=lambda grad, first, first_values: _whole_gradient(first.mH, grad),
)


def _product(name: str, first: Tensor, second: Tensor) -> Tensor:
    if second.ndim == 1:
        return _product(name, first, second.unsqueeze(1)).select(-1, 0)
    if first.ndim == 1:
        return _product(name, first.unsqueeze(0), second).select(-2, 0)
    for factor in (first, second):
        if isinstance(factor, SparseTensor) and needs_whole_gradient(factor):
            values = (x._values() if type(x) is SparseTensor else None for x in (first, second))
            result = _sparse_matmul(first, second, name, *values)
            if isinstance(result, SparseTensor):
                result._is_packed = False
            return result
    return _masked_product(name, first, second)


@version_of("matmul _matmul mm mv bmm")
def _(operator: Operator, first: Tensor, second: Tensor) -> Tensor:
    name = operator.name
    if name in ("mm", "mv"):
        _check_ranks(name, first, second, (2, 2 if name == "mm" else 1))
    elif name == "bmm":
        _check_batches(name, first, second)
    elif first.ndim == 0 or second.ndim == 0:
        raise RuntimeError(f"{name}: a 0-d tensor is neither a vector nor a matrix; use *")
    else:
        _check_operands(name, first, second, -min(second.ndim, 2))
    return _product(name, first, second)


def _scaled_sum(name: str, input: Tensor, product: Tensor, beta: Number, alpha: Number) -> Tensor:
    """`beta * input + alpha * product`, which is sparse if both terms are."""
    if not isinstance(input, SparseTensor):
        return scaled_sum(name, input, product.to_dense(), beta, alpha)
    if (input.shape, input.dtype) != (product.shape, product.dtype):
        raise RuntimeError(
            f"{name}: cannot add {input.dtype} of shape {tuple(input.shape)} to a product of "
            f"{product.dtype} and shape {tuple(product.shape)}"
        )
    if not (product.dtype.is_floating_point or product.dtype.is_complex):
        beta, alpha = int(beta.real), int(alpha.real)
    kept = input * beta if beta != 0 else input.clone().zero_()  # so that NaN does not show
    return kept.add(product, alpha=alpha)


@version_of("addmm addmv")
def _(
    operator: Operator, input: Tensor, first: Tensor, second: Tensor, beta: Number, alpha: Number
) -> Tensor:
    name = operator.name
    _check_ranks(name, first, second, (2, 2 if name == "addmm" else 1))
    return _scaled_sum(name, input, _product(name, first, second), beta, alpha)


@composite(FUNCTION, aliases=["dsmm"])
def spmm(input: Tensor, mat2: Tensor) -> Tensor:
    """An old name of `mm`."""
    return input.mm(mat2)


@composite(HIDDEN)
def sparse_mm(sparse: Tensor, dense: Tensor, reduce: str = "sum") -> Tensor:
    """The product of two matrices, in which a sparse one's gradient covers only what it stores.

    With `reduce`, the products of a row's stored elements go into their "mean", "amax" or "amin"
    instead of their sum. An empty row gives 0.
    """
    name = "sparse.mm"
    _check_ranks(name, sparse, dense, (2, 2))
    if reduce == "sum":
        return _masked_product(name, sparse, dense)
    if reduce != "mean" and reduce not in _SIGNS:
        raise RuntimeError(f"{name}: 'reduce' must be sum, mean, amax or amin, got {reduce!r}")
    if as_sparse(name, sparse).dense_dim() or isinstance(dense, SparseTensor):
        raise RuntimeError(f"{name}: '{reduce}' needs a wholly sparse matrix and a dense one")
    check_floating(name, dense)
    matrix = coalesced(as_sparse(name, sparse.to_sparse_csr()))
    (starts, columns), values = matrix._pattern.indices, values_of(matrix)
    if reduce == "mean" or len(values) == 0:
        counts = (starts[1:] - starts[:-1]).clamp(min=1)
        return _csr_times_dense(starts, columns, values, dense).div_(counts[:, None])
    locates = is_recorded(values) or is_recorded(dense)
    return _csr_extremes(starts, columns, values, dense, _SIGNS[reduce], locates)[0]


@composite(HIDDEN)
def sparse_addmm(
    input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: Number = 1, alpha: Number = 1
) -> Tensor:
    """`beta * input + alpha * sparse.mm(mat1, mat2)`."""
    name = "sparse.addmm"
    _check_ranks(name, mat1, mat2, (2, 2))
    return _scaled_sum(name, input, _masked_product(name, mat1, mat2), beta, alpha)


@composite(HIDDEN)
def sparse_sampled_addmm(
    input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: Number = 1, alpha: Number = 1
) -> Tensor:
    """`beta * input + alpha * (mat1 @ mat2)`, computed only where `input` stores an element.

    The factors are dense, and may be batches; one matrix as `input` then serves them all.
    """
    name = "sparse.sampled_addmm"
    sparse = coalesced(as_sparse(name, input))
    if isinstance(mat1, SparseTensor) or isinstance(mat2, SparseTensor) or sparse.dense_dim():
        raise RuntimeError(f"{name}: takes a wholly sparse input and two dense factors")
    shape = (*mat1.shape[:-1], *mat2.shape[-1:])
    if (
        mat1.ndim < 2
        or mat1.shape[:-2] != mat2.shape[:-2]
        or input.shape not in (shape, shape[-2:])
    ):
        shapes = ", ".join(str(tuple(tensor.shape)) for tensor in (input, mat1, mat2))
        raise RuntimeError(f"{name}: the input must have the product's shape, got {shapes}")
    _check_operands(name, mat1, mat2, -min(mat2.ndim, 2))
    if input.shape != shape:
        sparse = entries_of(sparse).broadcast(shape).coalesced().like(sparse)
    pattern = sparse._pattern
    if pattern.layout is sparse_csr and len(shape) == 2:
        rows, columns = pattern.lines(), pattern.indices[1]
    else:
        entries = entries_of(sparse)
        rows, columns = _line_numbers(entries, -2), _line_numbers(entries, -1)
    dots = _sampled_dots(rows, columns, mat1.flatten(0, -2), mat2.mT.flatten(0, -2))
    values = scaled_sum(name, values_of(sparse), dots.view(pattern.value_shape), beta, alpha)
    return pack(values, pattern.copy())


def _rows_of_product(name: str, mat1: Tensor, mat2: Tensor) -> Entries:
    """The rows of sparse times dense in which `mat1` stores anything."""
    _check_ranks(name, mat1, mat2, (2, 2))
    entries = entries_of(as_sparse(name, mat1, [sparse_coo]))
    if entries.dims != 2 or isinstance(mat2, SparseTensor):
        raise RuntimeError(f"{name}: takes a wholly sparse matrix and a dense one")
    rows, columns = entries.coordinates
    firsts, sets = group(rows[None], entries.shape)
    values = _coo_times_dense(sets, columns, entries.values, mat2, len(firsts))
    return Entries(rows[firsts][None], values, (len(mat1), mat2.size(1)), True)


@composite(FUNCTION, aliases=["hsmm"])
def hspmm(mat1: Tensor, mat2: Tensor) -> Tensor:
    """A COO matrix times a dense one, as a COO tensor that stores whole rows."""
    return _rows_of_product("hspmm", mat1, mat2).to_coo()


@composite()
def smm(input: Tensor, mat2: Tensor) -> Tensor:
    """A COO matrix times a dense one, as a COO matrix."""
    return _rows_of_product("smm", input, mat2).with_dims(2).to_coo()


@composite()
def sspaddmm(
    input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: Number = 1, alpha: Number = 1
) -> Tensor:
    """`beta * input + alpha * smm(mat1, mat2)`, for a COO `input`."""
    name = "sspaddmm"
    product = _rows_of_product(name, mat1, mat2).with_dims(2).to_coo()
    return _scaled_sum(name, as_sparse(name, input, [sparse_coo]), product, beta, alpha)
