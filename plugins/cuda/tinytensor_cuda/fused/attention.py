"""Attention as batched matrix products around one masked softmax.

The weights exist for a few heads at a time, and backward works them out again. Half types are
widened to float32 and multiplied as TF32, which holds all their digits and runs on tensor cores.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Any

from tinytensor._cext.layout import allocate
from tinytensor._tensor import Tensor
from tinytensor_cuda import layouts, maps, products
from tinytensor_cuda.fused import offered
from tinytensor_cuda.fused.rows import LONGEST, SCRATCH_BYTES, compute_dtype, over_rows, takes
from tinytensor_cuda.fused.softmax import fill_rows
from tinytensor_cuda.launch import kernel


def _applies(query: Tensor, key: Tensor, value: Tensor) -> bool:
    return takes(query) and takes(value) and max(query.size(2), key.size(2)) <= LONGEST


def _by_head(tensor: Tensor) -> Tensor:
    """(batch * heads, length, width), in the dtype that the work is done in."""
    dtype = compute_dtype(tensor)
    dense = tensor.contiguous() if tensor.dtype is dtype else maps.dense_copy(tensor, dtype)
    return dense.flatten(0, 1)


def _product_for(query: Tensor) -> Any:
    return functools.partial(products.gemm, tf32=query.dtype is not compute_dtype(query))


@layouts.remembered
def _rows_of(shape: layouts.Ints, strides: layouts.Ints) -> layouts.Layout:
    dimensions = zip(shape[2::-1], strides[2::-1], strict=True)
    return layouts.describe(layouts.merged(dimensions) or [(1, 0)])


def _weights(
    queries: Tensor, keys: Tensor, mask: Tensor | None, causal: bool, scale: float, gemm: Any
) -> Iterator[tuple[slice, Tensor]]:
    """Some heads, and their weights."""
    backend, dtype, (heads, count, _) = queries._backend, queries.dtype, queries.shape
    length = keys.size(1)
    step = max(SCRATCH_BYTES // (count * length * dtype.itemsize), 1)
    rows = _rows_of((1, 1, 1), (0, 0, 0)) if mask is None else _rows_of(mask.shape, mask.stride())
    signature = f"q I P q I ? {rows.format} P q"
    types = dtype, dtype if mask is None else mask.dtype, rows.type
    run = kernel("softmax.cu", "attention_weights", signature, *types)
    masking = rows.value, mask, 0 if mask is None else mask.stride(3)
    for first in range(0, heads, step):
        some = slice(first, first + step)
        weights = allocate(backend, (min(step, heads - first), count, length), dtype)
        gemm(weights, queries[some], keys[some].mT, scale)
        place = first * count, count, causal
        over_rows(run, backend, len(weights) * count, length, weights, *place, *masking)
        yield some, weights


@offered
def attention(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, causal: bool, scale: float
) -> Any:
    if not _applies(query, key, value):
        return NotImplemented
    gemm, values = _product_for(query), _by_head(value)
    output = allocate(query._backend, (*query.shape[:3], value.size(3)), values.dtype)
    for some, weights in _weights(_by_head(query), _by_head(key), mask, causal, scale, gemm):
        gemm(output.flatten(0, 1)[some], weights, values[some])
    return output.to(query.dtype), None


@offered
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
) -> Any:
    if not _applies(query, key, value):
        return NotImplemented
    gemm, backend = _product_for(query), query._backend
    grads, queries, keys, values = map(_by_head, (grad, query, key, value))
    results = tuple(allocate(backend, like.shape, grads.dtype) for like in (query, key, value))
    for some, weights in _weights(queries, keys, mask, causal, scale, gemm):
        to_query, to_key, to_value = (result.flatten(0, 1)[some] for result in results)
        gemm(to_value, weights.mT, grads[some])
        to_scores = allocate(backend, weights.shape, weights.dtype)
        gemm(to_scores, grads[some], values[some].mT)
        fill_rows("softmax_backward", False, to_scores, to_scores, weights)
        gemm(to_query, to_scores, keys[some], scale)
        gemm(to_key, to_scores.mT, queries[some], scale)
    return results
