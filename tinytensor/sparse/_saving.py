"""A sparse tensor in a pickle or a checkpoint. Both hold it as PyTorch's checkpoints do."""

from __future__ import annotations

import pickle
from collections import OrderedDict
from typing import Any

from tinytensor import _utils
from tinytensor._tensor import Tensor
from tinytensor._types import SPARSE_LAYOUTS, sparse_coo
from tinytensor.operators.sparse._tensor import SparseTensor
from tinytensor.operators.sparse.constructors import sparse_compressed_tensor, sparse_coo_tensor


def reduce(tensor: SparseTensor) -> tuple[Any, ...]:
    state = tensor.__getstate__()
    if state.pop("_is_param", False):
        hooks: OrderedDict[int, Any] = OrderedDict()
        fields = tensor.detach(), state.pop("requires_grad", False), hooks
        if state:
            return _utils._rebuild_parameter_with_state, (*fields, state)
        return _utils._rebuild_parameter, fields
    # What the indices take in the file then bounds the work of checking them.
    indices = [index.contiguous() for index in tensor._pattern.indices]
    order = [tensor._pattern.is_coalesced] if tensor.is_sparse else []
    args = tensor.layout, (*indices, tensor._contents.values, tensor.shape, *order)
    if state:
        return _utils._rebuild_from_type_v2, (_utils._rebuild_sparse_tensor, Tensor, args, state)
    return _utils._rebuild_sparse_tensor, args


def rebuild(layout: Any, data: Any) -> Tensor:
    """The indices are checked as a constructor checks them."""
    count = 2 if layout is sparse_coo else 3
    try:
        if layout not in SPARSE_LAYOUTS or type(data) is not tuple or not count < len(data) <= 4:
            raise TypeError("its layout and its fields do not agree")
        if not all(type(part) is Tensor for part in data[:count]):
            raise TypeError("its indices and values must be dense tensors")
        if any(index.nbytes > len(index.untyped_storage()) for index in data[: count - 1]):
            raise RuntimeError("its indices are more than their storage holds")
        if layout is sparse_coo:
            return sparse_coo_tensor(*data[:3], is_coalesced=data[3:] == (True,))
        return sparse_compressed_tensor(*data, layout=layout)
    except (RuntimeError, TypeError, OverflowError) as error:
        raise pickle.UnpicklingError(f"a sparse tensor is damaged: {error}") from error
