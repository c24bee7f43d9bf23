"""Sparse tensors from their indices and values."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from tinytensor import _types
from tinytensor._cext.dtypes import DType, int32, int64
from tinytensor._cext.tensor import alias
from tinytensor._tensor import Tensor
from tinytensor._types import SPARSE_LAYOUTS, sparse_coo
from tinytensor.operators._allocation import Device, Layout, as_leaf
from tinytensor.operators._indices import check_range, require
from tinytensor.operators.declare import FUNCTION, Ints, composite
from tinytensor.operators.factories import zeros
from tinytensor.operators.importing import as_tensor
from tinytensor.operators.sparse._pattern import (
    BLOCKED,
    BY_ROWS,
    Pattern,
    empty_pattern,
    flat_keys,
)
from tinytensor.operators.sparse._tensor import SparseTensor, pack, refuse


class Checks:
    """The switch of `check_sparse_tensor_invariants`."""

    is_strict = False


def sparse_zeros(
    name: str, size: Sequence[int], layout: _types.layout, dtype: DType | None, device: Device
) -> SparseTensor:
    if layout in BLOCKED or (layout is not sparse_coo and len(size) < 2):
        raise RuntimeError(f"{name}: the shape {tuple(size)} alone does not make a {layout} tensor")
    if min(size, default=0) < 0:
        raise RuntimeError(f"{name}: the shape {tuple(size)} has a negative size")
    pattern = empty_pattern(zeros((0,), dtype=int64, device=device), layout, size, len(size))
    return pack(zeros(pattern.value_shape, dtype=dtype, device=device), pattern)


def _as_dense(name: str, data: Any, dtype: DType | None, device: Device) -> Tensor:
    if isinstance(data, SparseTensor):
        refuse(name, "sparse indices or values")
    return as_tensor(data, dtype, device)


def _as_index(name: str, data: Any, values: Tensor, keeps_int32: bool) -> Tensor:
    given = _as_dense(name, data, None, values.device).detach()
    if given.dtype is int64 or (given.dtype is int32 and keeps_int32):
        return alias(given.contiguous())
    index = given.long().contiguous()
    if given.dtype.is_complex or not (given.is_meta or (index == given).all()):
        raise RuntimeError(f"{name}: the indices must be whole numbers")
    return index


def _extent(index: Tensor) -> int:
    return max(int(index.max()) + 1, 0) if index.numel() else 0


@composite(FUNCTION)
def sparse_coo_tensor(
    indices: Any = None,
    values: Any = None,
    size: Ints | None = None,
    *,
    dtype: DType | None = None,
    device: Device = None,
    pin_memory: bool = False,
    requires_grad: bool = False,
    check_invariants: bool | None = None,
    is_coalesced: bool | None = None,
) -> Tensor:
    """A tensor with `values[e]` at column `e` of `indices`; values at one place add up.

    The shape is `size`, or the least that fits. Given a shape alone, it stores nothing. The indices
    are always checked, and so is the claim that they are `is_coalesced`.
    """
    name = "sparse_coo_tensor"
    if values is None:
        if (indices is None) == (size is None):
            raise TypeError(f"{name}: takes indices and values, or a size alone")
        size = _types.Size(indices if size is None else size)
        nothing = sparse_zeros(name, size, sparse_coo, dtype, device)
        return as_leaf(nothing, requires_grad, pin_memory)
    values = _as_dense(name, values, dtype, device)
    values = values if values.ndim else values[None]
    indices = _as_index(name, indices, values, False)
    if indices.ndim != 2 or indices.size(1) != len(values):
        raise RuntimeError(
            f"{name}: the indices must be a matrix with a column for each of {len(values)} values, "
            f"got shape {tuple(indices.shape)}"
        )
    shape = (*map(_extent, indices), *values.shape[1:]) if size is None else tuple(size)
    if len(shape) < len(indices) or shape[len(indices) :] != values.shape[1:]:
        raise RuntimeError(
            f"{name}: the size {shape} is not {len(indices)} sparse dimensions followed by the "
            f"shape of a value, {tuple(values.shape[1:])}"
        )
    for dim, row in enumerate(indices):
        check_range(f"{name}: in dimension {dim}", row, 0, shape[dim], RuntimeError)
    pattern = Pattern(sparse_coo, shape, (indices,), bool(is_coalesced) or len(values) < 2)
    result = as_leaf(pack(values, pattern), requires_grad, pin_memory)
    if is_coalesced:
        keys = flat_keys(indices, shape)
        require(keys[1:] > keys[:-1], f"{name}: is_coalesced needs distinct, ascending indices")
    return result


def _compressed_pattern(
    name: str, layout: _types.layout, starts: Tensor, places: Tensor, values: Tensor, size: Any
) -> Pattern:
    """Check that the shapes agree."""
    inner = starts.ndim + (2 if layout in BLOCKED else 0)
    block, dense_shape = tuple(values.shape[starts.ndim : inner]), values.shape[inner:]
    is_sound = starts.ndim > 0 and starts.size(-1) > 0 and values.ndim >= inner and 0 not in block
    is_sound = is_sound and starts.shape[:-1] == places.shape[:-1]
    if not (is_sound and places.shape == values.shape[: starts.ndim]):
        raise RuntimeError(
            f"{name}: compressed indices of shape {tuple(starts.shape)}, plain indices of shape "
            f"{tuple(places.shape)} and values of shape {tuple(values.shape)} do not fit {layout}"
        )
    if starts.dtype is not places.dtype:
        starts, places = starts.long(), places.long()
    step, batch = 1 if layout in BY_ROWS else -1, starts.shape[:-1]
    across, along = (block or (1, 1))[::step]
    if size is not None and len(size) == len(batch) + 2 + len(dense_shape):
        length = size[len(batch) : len(batch) + 2][::step][1] // along
    else:
        length = _extent(places)
    shape = (*batch, *((starts.size(-1) - 1) * across, length * along)[::step], *dense_shape)
    if size is not None and shape != size:
        raise RuntimeError(f"{name}: the indices and values suit a size like {shape}, not {size}")
    check_range(f"{name}: among the plain indices", places.long(), 0, length, RuntimeError)
    return Pattern(layout, shape, (starts, places), False, block)


@composite(FUNCTION)
def sparse_compressed_tensor(
    compressed_indices: Any,
    plain_indices: Any,
    values: Any,
    size: Ints | None = None,
    *,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    pin_memory: bool = False,
    requires_grad: bool = False,
    check_invariants: bool | None = None,
) -> Tensor:
    """A CSR, CSC, BSR or BSC tensor, as `layout` says.

    `compressed_indices` has the entry at which each row or column starts, and then the number of
    entries. `plain_indices` has each entry's place in it. Bounds are always checked; with
    `check_invariants` the places must also ascend.
    """
    if layout is None or layout is sparse_coo or layout not in SPARSE_LAYOUTS:
        raise RuntimeError(f"sparse_compressed_tensor: needs a compressed layout, got {layout}")
    name = f"{layout._name}_tensor"
    values = _as_dense(name, values, dtype, device)
    starts, places = (_as_index(name, x, values, True) for x in (compressed_indices, plain_indices))
    pattern = _compressed_pattern(name, layout, starts, places, values, size)
    try:
        lines = pattern.lines()
    except RuntimeError:
        message = f"{name}: the compressed indices must rise from 0 to {pattern.nnz}"
        raise RuntimeError(f"{message}, the number of entries") from None
    places = places.flatten()
    is_sorted = places.is_meta or ((places[1:] > places[:-1]) | (lines[1:] != lines[:-1])).all()
    pattern = replace(pattern, is_coalesced=bool(is_sorted))
    if not is_sorted and (Checks.is_strict if check_invariants is None else check_invariants):
        raise RuntimeError(f"{name}: the plain indices of each row or column must ascend")
    return as_leaf(pack(values, pattern), requires_grad, pin_memory)


def _compressed(own: _types.layout, layout: Layout, *args: Any, **options: Any) -> Tensor:
    if layout not in (None, own):
        raise RuntimeError(f"{own._name}_tensor: 'layout' must be {own}, got {layout}")
    return sparse_compressed_tensor(*args, layout=own, **options)


def _declare(own: _types.layout) -> None:
    def by_rows(
        crow_indices: Any, col_indices: Any, values: Any, size: Ints | None = None, *,
        dtype: DType | None = None, layout: Layout = None, device: Device = None,
        pin_memory: bool = False, requires_grad: bool = False, check_invariants: bool | None = None,
    ) -> Tensor:  # fmt: skip
        return _compressed(
            own, layout, crow_indices, col_indices, values, size, dtype=dtype, device=device,
            pin_memory=pin_memory, requires_grad=requires_grad, check_invariants=check_invariants,
        )  # fmt: skip

    def by_columns(
        ccol_indices: Any, row_indices: Any, values: Any, size: Ints | None = None, *,
        dtype: DType | None = None, layout: Layout = None, device: Device = None,
        pin_memory: bool = False, requires_grad: bool = False, check_invariants: bool | None = None,
    ) -> Tensor:  # fmt: skip
        return _compressed(
            own, layout, ccol_indices, row_indices, values, size, dtype=dtype, device=device,
            pin_memory=pin_memory, requires_grad=requires_grad, check_invariants=check_invariants,
        )  # fmt: skip

    function: Any = by_rows if own in BY_ROWS else by_columns
    function.__doc__ = f"`sparse_compressed_tensor` with the layout {own._name}."
    composite(FUNCTION, name=f"{own._name}_tensor")(function)


for _layout in SPARSE_LAYOUTS[1:]:
    _declare(_layout)
