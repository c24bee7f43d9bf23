"""The old way to make a COO tensor: `sparse.FloatTensor(indices, values, size)` and its kin."""

from __future__ import annotations

from typing import Any

from tinytensor import _legacy
from tinytensor._cext.dtypes import DType
from tinytensor._tensor import Tensor
from tinytensor._types import sparse_coo
from tinytensor.operators._allocation import Device
from tinytensor.operators.sparse.constructors import sparse_coo_tensor


def construct(args: tuple[Any, ...], dtype: DType, device: Device) -> Tensor:
    if len(args) > 1 and isinstance(args[0], Tensor):
        return sparse_coo_tensor(*args, dtype=dtype, device=device)
    size: Any = args[0] if len(args) == 1 else args or 0
    return sparse_coo_tensor(size=size, dtype=dtype, device=device)


class _SparseType(type):
    dtype: DType
    layout, is_sparse, is_cuda = sparse_coo, True, False

    def __call__(cls, *args: Any, device: Device = None) -> Tensor:
        return construct(args, cls.dtype, device)

    def __instancecheck__(cls, instance: Any) -> bool:
        is_coo = isinstance(instance, Tensor) and instance.is_sparse
        return is_coo and instance.dtype is cls.dtype and instance.is_cpu


TYPES = {
    name: _SparseType(name, (), {"dtype": dense.dtype, "__module__": "tinytensor.sparse"})
    for name, dense in _legacy.TENSOR_TYPES.items()
    if name != "BoolTensor"
}


def convert(tensor: Tensor, dtype: Any, non_blocking: bool) -> Any:
    """`Tensor.type`, whose names here are like "torch.sparse.FloatTensor"."""
    if dtype is None:
        package, _, name = Tensor.type(tensor).rpartition(".")
        return f"{package}.sparse.{name}"
    if isinstance(dtype, _SparseType):
        return tensor.to("cpu", dtype.dtype, non_blocking)
    dense = dtype.replace(".sparse.", ".") if isinstance(dtype, str) else dtype
    return Tensor.type(tensor, dense, non_blocking)
