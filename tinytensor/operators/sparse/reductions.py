"""Sums, norms and softmax over the stored elements of a sparse tensor."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from tinytensor._cext.dispatch import Operator
from tinytensor._cext.dtypes import DType
from tinytensor._cext.tensor import wrap_dim
from tinytensor._tensor import Tensor
from tinytensor._types import sparse_csc, sparse_csr
from tinytensor.operators._dims import kept_shape, reduced_dims, total_dtype, with_dims
from tinytensor.operators._indices import scatter_slices
from tinytensor.operators._precision import check_floating, widen
from tinytensor.operators.declare import HIDDEN, Ints, composite
from tinytensor.operators.sparse._entries import Entries, entries_of, group, sum_sets
from tinytensor.operators.sparse._tensor import (
    SparseTensor,
    as_sparse,
    linear_map,
    needs_whole_gradient,
    refuse,
    values_of,
    version_of,
)
from tinytensor.operators.sparse.conversion import coalesced


def _sum(input: SparseTensor, dims: Sequence[int], keepdim: bool, dtype: DType) -> Tensor:
    """Dense if no sparse dimension is left."""
    if len(dims) == input.ndim:
        total = values_of(input).sum(dtype=dtype)
        return total.view((1,) * input.ndim) if keepdim else total
    entries = entries_of(input)
    values = entries.values.to(dtype, copy=True)
    if inner := [dim - entries.dims + 1 for dim in dims if dim >= entries.dims]:
        values = values.sum(inner, keepdim, dtype=dtype)
    kept = [dim for dim in range(entries.dims) if dim not in dims]
    if keepdim:
        shape, coordinates = kept_shape(input.shape, dims), entries.coordinates.clone()
        coordinates[[dim for dim in dims if dim < entries.dims]] = 0
    else:
        shape = tuple(size for dim, size in enumerate(input.shape) if dim not in dims)
        coordinates = entries.coordinates[kept]
    sums = Entries(coordinates, values, tuple(shape))
    if not kept:
        return sums.to_dense()
    is_alike = keepdim and not input._pattern.block and not input._pattern.batch_shape
    return sums.coalesced().like(input) if is_alike else sums.coalesced().to_coo()


@version_of("sum")
def _(
    operator: Operator, input: SparseTensor, dim: Ints | None, keepdim: bool, dtype: DType | None
) -> Tensor:
    dims, dtype = reduced_dims("sum", dim, input.ndim), dtype or total_dtype(input.dtype)
    if (
        keepdim
        and dim
        and len(dims) == input.ndim == 2
        and input.layout in (sparse_csr, sparse_csc)
    ):
        return _sum(input, dims, keepdim, dtype).to_sparse(layout=input.layout)
    if not (set(dims) >= set(range(input._pattern.indexed_dims)) and needs_whole_gradient(input)):
        return _sum(input, dims, keepdim, dtype)
    shape = input.shape
    return linear_map(
        [input],
        lambda x: _sum(x, dims, keepdim, dtype),
        lambda grad: with_dims(grad.to_dense(), shape, dims).expand(shape),
    )


@composite(HIDDEN)
def sparse_sum(input: Tensor, dim: Ints | None = None, dtype: DType | None = None) -> Tensor:
    """The sum along `dim`, or of everything. It stays sparse while a sparse dimension is left."""
    dims = reduced_dims("sparse.sum", dim, input.ndim)
    usual = total_dtype(input.dtype) if dim is None else input.dtype
    return _sum(as_sparse("sparse.sum", input), dims, False, dtype or usual)


@version_of("sum_to_size")
def _(operator: Operator, input: SparseTensor, size: Ints) -> Tensor:
    new = input.ndim - len(size)
    if new < 0 or any(
        want not in (1, has) for want, has in zip(size, input.shape[new:], strict=True)
    ):
        raise RuntimeError(f"sum_to_size: {size} does not broadcast to {tuple(input.shape)}")
    ones = [dim for dim, want in enumerate(size) if want != input.shape[new + dim]]
    total = input.sum(tuple(range(new))) if new else input
    return total.sum(ones, keepdim=True) if ones else total


def _all_values(name: str, input: SparseTensor, dim: Ints | int | None) -> Tensor:
    if len(reduced_dims(name, dim, input.ndim)) < input.ndim:
        refuse(name, "sparse tensors along only some dimensions")
    return values_of(coalesced(input)).flatten()


@version_of("any")
def _(operator: Operator, input: SparseTensor, dim: Ints | None, keepdim: bool) -> Tensor:
    if dim == ():
        refuse("any", "sparse tensors along no dimension")
    return _all_values("any", input, dim).any().view((1,) * input.ndim * keepdim)


@version_of("norm linalg_vector_norm")
def _(
    operator: Operator, input: SparseTensor, p: Any, dim: Any, keepdim: bool, dtype: DType | None
) -> Tensor:
    p = 2 if p is None or p == "fro" else p
    if not isinstance(p, (int, float)) or p < 0:
        refuse(operator.name, f"sparse tensors with the order {p!r}")
    values = _all_values(operator.name, input, dim)
    values = values if len(values) else values.sum(0, keepdim=True)  # a maximum needs an element
    return operator(values, p, dtype=dtype).view((1,) * input.ndim * keepdim)


def _softmax(name: str, input: Tensor, dim: int, dtype: DType | None) -> Tensor:
    sparse = as_sparse(f"sparse.{name}", input.to(dtype=dtype))
    check_floating(f"sparse.{name}", sparse)
    dim, entries = wrap_dim(dim, input.ndim, f"sparse.{name}"), entries_of(sparse).coalesced()
    if dim >= entries.dims and input.ndim:
        result = getattr(entries.values, name)(dim - entries.dims + 1)
    else:
        others = [other for other in range(entries.dims) if other != dim]
        firsts, sets = group(entries.coordinates[others], [input.size(other) for other in others])
        values = widen(entries.values)
        peaks = values.new_full((len(firsts), *values.shape[1:]), -math.inf)
        scatter_slices(name, peaks, 0, sets, values.detach(), "max")
        shifted = values - peaks[sets]
        powers = shifted.exp()
        totals = sum_sets(powers, sets, len(firsts))
        result = powers / totals[sets] if name == "softmax" else shifted - totals.log()[sets]
    coordinates = entries.coordinates.clone()
    return replace(entries, coordinates=coordinates, values=result.to(sparse.dtype)).like(sparse)


@composite(HIDDEN)
def sparse_softmax(input: Tensor, dim: int, dtype: DType | None = None) -> Tensor:
    """The softmax of the stored elements along `dim`, as if the others were minus infinity."""
    return _softmax("softmax", input, dim, dtype)


@composite(HIDDEN)
def sparse_log_softmax(input: Tensor, dim: int, dtype: DType | None = None) -> Tensor:
    """The logarithm of `sparse.softmax`, at the stored elements."""
    return _softmax("log_softmax", input, dim, dtype)
