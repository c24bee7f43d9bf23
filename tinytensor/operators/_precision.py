"""float16 and bfloat16 are for storage: composites with several steps compute in float32."""

from __future__ import annotations

from typing import TypeVar

from tinytensor._cext.dtypes import bfloat16, float16
from tinytensor._tensor import Tensor

_MaybeTensor = TypeVar("_MaybeTensor", Tensor, Tensor | None)

HALVES = (float16, bfloat16)


def widen(tensor: _MaybeTensor) -> _MaybeTensor:
    return tensor.float() if tensor is not None and tensor.dtype in HALVES else tensor


def check_floating(name: str, tensor: Tensor) -> None:
    if not tensor.dtype.is_floating_point:
        raise NotImplementedError(f"{name}: is not defined for {tensor.dtype._name} tensors")
