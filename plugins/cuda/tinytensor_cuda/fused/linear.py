"""A linear layer. cuBLAS adds its product to the bias, so half types are rounded only once."""

from __future__ import annotations

from typing import Any

from tinytensor._cext.layout import allocate
from tinytensor._tensor import Tensor
from tinytensor_cuda import maps
from tinytensor_cuda.fused import offered
from tinytensor_cuda.fused.rows import LONGEST, takes
from tinytensor_cuda.products import gemm


@offered
def linear(input: Tensor, weight: Tensor, bias: Tensor | None) -> Any:
    if not (takes(input) and takes(weight)):
        return NotImplemented
    rows = input.reshape(-1, input.size(-1))
    if max(len(rows), *weight.shape) > LONGEST:
        return NotImplemented
    out = allocate(input._backend, (*input.shape[:-1], len(weight)), input.dtype)
    if bias is not None:
        maps.copy(out, bias)
    gemm(out.view(len(rows), -1), rows, weight.t(), beta=int(bias is not None))
    return out
