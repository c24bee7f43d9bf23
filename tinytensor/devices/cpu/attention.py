"""Tiled attention, for float32."""

from __future__ import annotations

from tinytensor._cext.layout import allocate_like
from tinytensor._cext.simd import attention as loops
from tinytensor._tensor import Tensor
from tinytensor.devices.cpu.kernels import all_float32, kernel, new_like

# Queries are the lanes. With fewer than this, the composite's dot products waste less.
_FEWEST_QUERIES = 4


def _with_dense_rows(*tensors: Tensor) -> list[Tensor]:
    return [t if t.stride(3) == 1 or t.size(3) == 1 else t.contiguous() for t in tensors]


def _result_like(tensor: Tensor) -> Tensor:
    """Heads and positions keep their order, so that undoing a transpose needs no copy."""
    result = allocate_like(tensor)
    return result if result.stride(3) == 1 else new_like(tensor)


@kernel
def attention(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, causal: bool, scale: float
) -> tuple[Tensor, Tensor]:
    batch, heads, queries, width = query.shape
    if queries < _FEWEST_QUERIES or not all_float32(query, key, value, mask):
        return NotImplemented
    query, key, value = _with_dense_rows(query, key, value)
    if value.size(3) == width:
        output = _result_like(query)
    else:
        output = new_like(query, (batch, heads, queries, value.size(3)))
    statistics = new_like(query, (batch, heads, 2, queries))
    loops.attention(query, key, value, mask, causal, scale, output, statistics)
    return output, statistics


@kernel
def attention_backward(
    grad: Tensor,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    causal: bool,
    scale: float,
    output: Tensor,
    statistics: Tensor | None,
) -> tuple[Tensor, ...]:
    if statistics is None:
        return NotImplemented
    grad, query, key, value = _with_dense_rows(grad, query, key, value)
    results = _result_like(query), _result_like(key), _result_like(value)
    loops.attention(query, key, value, mask, causal, scale, output, statistics, grad, *results)
    return results
