"""The parts of a sparse tensor, and changes to its shape in place."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from tinytensor import _types
from tinytensor._cext.tensor import alias
from tinytensor._tensor import Tensor
from tinytensor._types import sparse_coo, strided
from tinytensor.operators.declare import FUNCTION, METHOD, Ints, composite
from tinytensor.operators.sparse._entries import entries_of
from tinytensor.operators.sparse._pattern import BY_COLUMNS, BY_ROWS, empty_pattern
from tinytensor.operators.sparse._tensor import (
    SparseTensor,
    _unpack,
    as_sparse,
    pack,
    replace_contents,
    version_of,
)


def _coalesced(name: str, input: SparseTensor) -> SparseTensor:
    if input.is_sparse and not input._pattern.is_coalesced:
        raise RuntimeError(f"{name}: the tensor may repeat an index; call coalesce() first")
    return input


@composite(METHOD)
def values(input: Tensor) -> Tensor:
    """A view of the stored values, through which gradients flow. COO must be coalesced."""
    sparse = _coalesced("values", as_sparse("values", input))
    result = _unpack(sparse, sparse._pattern)
    result._view_limit = "holds the values of a sparse tensor"
    return result


@composite(METHOD)
def indices(input: Tensor) -> Tensor:
    """A view of a coalesced COO tensor's indices, with a column for each value."""
    return _indices(_coalesced("indices", as_sparse("indices", input, [sparse_coo])))


@composite(METHOD)
def _values(input: Tensor) -> Tensor:
    """The stored values as they are, coalesced or not, and cut off from the tape."""
    return alias(as_sparse("_values", input)._contents.values)


@composite(METHOD)
def _indices(input: Tensor) -> Tensor:
    """A COO tensor's indices as they are, coalesced or not."""
    return alias(as_sparse("_indices", input, [sparse_coo])._pattern.indices[0])


def _declare_index(name: str, layouts: Sequence[_types.layout], which: int, doc: str) -> None:
    def index(input: Tensor) -> Tensor:
        return alias(as_sparse(name, input, layouts)._pattern.indices[which])

    index.__doc__ = doc
    composite(METHOD, name=name)(index)


_declare_index("crow_indices", BY_ROWS, 0, "The entry at which each row starts, in CSR or BSR.")
_declare_index("col_indices", BY_ROWS, 1, "The column of each entry, in CSR or BSR.")
_declare_index(
    "ccol_indices", BY_COLUMNS, 0, "The entry at which each column starts, in CSC or BSC."
)
_declare_index("row_indices", BY_COLUMNS, 1, "The row of each entry, in CSC or BSC.")


@composite(METHOD)
def _nnz(input: Tensor) -> int:
    """The number of stored entries; in a batch of compressed matrices, of each."""
    return as_sparse("_nnz", input)._pattern.nnz


@composite(METHOD)
def is_coalesced(input: Tensor) -> bool:
    """Whether a COO tensor's indices are known to be distinct and in ascending order."""
    return as_sparse("is_coalesced", input, [sparse_coo])._pattern.is_coalesced


@composite(METHOD)
def _coalesced_(input: Tensor, coalesced: bool) -> Tensor:
    """Set what `is_coalesced` answers. The caller vouches for it."""
    contents = as_sparse("_coalesced_", input, [sparse_coo])._contents
    contents.pattern = replace(contents.pattern, is_coalesced=coalesced)
    return input


def _resize(name: str, input: SparseTensor, size: Ints, indexed_dims: int, clears: bool) -> Tensor:
    old = input._pattern
    if input.requires_grad:
        raise RuntimeError(f"{name}: cannot resize a tensor that requires grad")
    if min(size, default=0) < 0 or not 0 <= indexed_dims <= len(size):
        raise RuntimeError(f"{name}: {tuple(size)} is no shape of {indexed_dims} sparse dimensions")
    if clears or old.nnz == 0:
        pattern = empty_pattern(old.indices[0], old.layout, size, indexed_dims, old.block)
        return replace_contents(
            name, input, pack(_values(input).new_zeros(pattern.value_shape), pattern)
        )
    is_alike = (len(size), indexed_dims) == (input.ndim, old.indexed_dims)
    if not is_alike or any(new < now for new, now in zip(size, old.shape, strict=True)):
        raise RuntimeError(
            f"{name}: a tensor with entries can only grow, and keeps its kinds of dimension; "
            f"{old.shape} cannot become {tuple(size)}"
        )
    entries = entries_of(input)
    values = entries.values.new_zeros(len(entries.values), *size[indexed_dims:])
    values[tuple(map(slice, entries.values.shape))] = entries.values
    return replace_contents(
        name, input, replace(entries, values=values, shape=tuple(size)).like(input)
    )


def _resize_coo(
    name: str, input: Tensor, size: Ints, sparse_dim: int, dense_dim: int, clears: bool
) -> Tensor:
    if sparse_dim + dense_dim != len(size):
        raise RuntimeError(f"{name}: {size} does not have {sparse_dim} + {dense_dim} dimensions")
    return _resize(name, as_sparse(name, input, [sparse_coo]), size, sparse_dim, clears)


@composite(METHOD)
def sparse_resize_(input: Tensor, size: Ints, sparse_dim: int, dense_dim: int) -> Tensor:
    """Give a COO tensor another shape. One that has entries keeps them, and can only grow."""
    return _resize_coo("sparse_resize_", input, size, sparse_dim, dense_dim, False)


@composite(METHOD)
def sparse_resize_and_clear_(input: Tensor, size: Ints, sparse_dim: int, dense_dim: int) -> Tensor:
    """Drop all the entries of a COO tensor, and give it any other shape."""
    return _resize_coo("sparse_resize_and_clear_", input, size, sparse_dim, dense_dim, True)


@composite(FUNCTION | METHOD)
def resize_as_sparse_(input: Tensor, the_template: Tensor) -> Tensor:
    """`sparse_resize_` to the shape of another tensor, which has the same layout."""
    name = "resize_as_sparse_"
    sparse = as_sparse(name, input)
    model = as_sparse(name, the_template, [sparse.layout])._pattern
    if model.block != sparse._pattern.block:
        raise RuntimeError(f"{name}: blocks of {sparse._pattern.block} cannot become {model.block}")
    return _resize(name, sparse, model.shape, model.indexed_dims, False)


@version_of("resize_as_")
def _(operator: Any, input: Tensor, the_template: Tensor, memory_format: Any) -> Tensor:
    if input.layout is strided:
        return input.resize_(the_template.shape, memory_format=memory_format)
    return resize_as_sparse_(input, the_template)
