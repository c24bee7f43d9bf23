"""Nested tensors in pickles and checkpoints, where they have the fields that PyTorch gives them."""

from __future__ import annotations

import math
import pickle
from collections import OrderedDict
from typing import Any

import tinytensor as tt
from tinytensor import _utils
from tinytensor._tensor import Tensor
from tinytensor._types import jagged, strided
from tinytensor.nested._creation import nested_tensor, nested_tensor_from_jagged
from tinytensor.nested._tensor import NestedTensor, pack


def recipe(nested: NestedTensor) -> tuple[Any, ...]:
    form, state = nested._form, nested._own_attributes()
    bare = nested.detach()
    if state.pop("_is_param", False):
        for name in state:
            vars(bare).pop(name, None)
        return _utils._rebuild_parameter, (bare, nested.requires_grad, OrderedDict()), state or None
    if form.layout is jagged and form.dim is not None:
        fields = {
            "values": nested._values,
            "offsets": nested.offsets(),
            "lengths": nested.lengths(),
            "_ragged_idx": form.dim + 1,
            "requires_grad": nested.requires_grad,
        }
        return _utils._rebuild_njt, (fields,), state or None
    shapes = form.shapes()
    strides = [[math.prod(shape[dim + 1 :]) for dim in range(len(shape))] for shape in shapes]
    offsets = form.flat_starts[:-1]
    tables = [tt.tensor(rows, dtype=tt.int64, device="cpu") for rows in (shapes, strides, offsets)]
    buffer = bare.values().detach().requires_grad_(nested.requires_grad)
    return _utils._rebuild_nested_tensor, (buffer, *tables), state or None


def _check_tables(*tables: Any) -> None:
    """An expanded tensor in a small file could stand for billions of components."""
    if not all(type(table) is Tensor and table.is_contiguous() for table in tables):
        raise RuntimeError("its sizes and offsets are not plain tensors")


def _strided(buffer: Tensor, sizes: Tensor, strides: Tensor, offsets: Tensor) -> Tensor:
    _check_tables(buffer, sizes, strides, offsets)
    if offsets.numel() == 0:
        return nested_tensor([], dtype=buffer.dtype, device=buffer.device)
    if sizes.ndim != 2 or sizes.shape != strides.shape or offsets.shape != sizes.shape[:1]:
        raise RuntimeError("its sizes, strides and offsets disagree")
    if sum(map(math.prod, sizes.tolist())) > buffer.numel():
        raise RuntimeError("its components are larger than its values")
    values, start = buffer.detach(), buffer.storage_offset()
    rows = zip(sizes.tolist(), strides.tolist(), offsets.tolist(), strict=True)
    parts = [values.as_strided(shape, steps, start + offset) for shape, steps, offset in rows]
    return pack(parts, strided).requires_grad_(buffer.requires_grad)


def _jagged(fields: dict[str, Any]) -> Tensor:
    values, offsets, lengths = fields["values"], fields["offsets"], fields.get("lengths")
    _check_tables(offsets)
    if lengths is not None and lengths.shape != (len(offsets) - 1,):
        raise RuntimeError("its offsets and lengths disagree")
    nested = nested_tensor_from_jagged(values, offsets, lengths, fields.get("_ragged_idx", 1))
    return nested.detach().requires_grad_(fields.get("requires_grad", False))


def rebuild(is_jagged: bool, *fields: Any) -> Tensor:
    try:
        return _jagged(*fields) if is_jagged else _strided(*fields)
    except (RuntimeError, TypeError, ValueError, KeyError, AttributeError) as error:
        raise pickle.UnpicklingError(f"a nested tensor is damaged: {error}") from error
