"""Matrix products: cuBLAS for floats and complex numbers, and matmul.cu for the rest."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from tinytensor._cext.layout import allocate
from tinytensor._settings import get_float32_matmul_precision
from tinytensor._tensor import Tensor
from tinytensor_cuda import layouts, maps
from tinytensor_cuda.launch import BLOCK, blocks_for, kernel
from tinytensor_cuda.layouts import Ints

_SIDE = 16  # as in matmul.cu
_BLAS_LIMIT = 2**31  # cuBLAS takes sizes as ints


class _Matrices(NamedTuple):
    """A batch as cuBLAS can read it."""

    by_columns: bool
    leading: int  # the stride between rows, or columns
    batch_stride: int


@layouts.remembered
def _as_matrices(shape: Ints, strides: Ints) -> _Matrices | None:
    """None if it needs a copy. A dimension of size 1 may have any stride, but cuBLAS checks it."""
    batch = layouts.merged(zip(shape[-3::-1], strides[-3::-1], strict=True))
    if len(batch) > 1:
        return None
    (rows, columns), (down, across) = shape[-2:], strides[-2:]
    sides = [(False, rows, down, columns, across), (True, columns, across, rows, down)]
    for by_columns, lines, leading, length, step in sides:
        leading = length if lines == 1 else leading
        if (step == 1 or length == 1) and length <= leading < _BLAS_LIMIT:
            return _Matrices(by_columns, leading, batch[0][1] if batch else 0)
    return None


def _readable(tensor: Tensor) -> tuple[Tensor, _Matrices]:
    matrices = _as_matrices(tensor.shape, tensor.stride())
    return (tensor, matrices) if matrices else _readable(maps.dense_copy(tensor))


def gemm(
    out: Tensor,
    first: Tensor,
    second: Tensor,
    alpha: complex = 1,
    beta: complex = 0,
    tf32: bool = False,
) -> None:
    """`out = alpha * first @ second + beta * out` by cuBLAS, in any float or complex dtype.

    The leading sizes are the same, and nothing is empty. With `beta` 0, `out` is not read.
    `tf32` allows TF32 whatever the program's setting is.
    """
    backend: Any = out._backend
    c = _as_matrices(out.shape, out.stride())
    if c is None:
        dense = maps.dense_copy(out) if beta else allocate(backend, out.shape, out.dtype)
        gemm(dense, first, second, alpha, beta, tf32)
        return maps.copy(out, dense)
    (first, a), (second, b) = _readable(first), _readable(second)
    *batch, rows, columns = out.shape
    left = (first.data_ptr(), a.by_columns != c.by_columns, a.leading, a.batch_stride)
    right = (second.data_ptr(), b.by_columns != c.by_columns, b.leading, b.batch_stride)
    if not c.by_columns:  # to cuBLAS, rows look like the transpose: second.T @ first.T
        left, right, rows, columns = right, left, columns, rows
    sizes = (rows, columns, first.size(-1), math.prod(batch))
    result = (out.data_ptr(), False, c.leading, c.batch_stride)
    tf32 = tf32 or get_float32_matmul_precision() != "highest"
    backend.gpu.gemm(out.dtype._name, tf32, sizes, (alpha, beta), left, right, result)


def _multiply_by_tiles(out: Tensor, first: Tensor, second: Tensor) -> None:
    tensors, (rows, columns) = (out, first, second), out.shape[-2:]
    batch = layouts.layout_of(out.shape[:-2], *(tensor.stride()[:-2] for tensor in tensors))
    run = kernel("matmul.cu", "matmul", f"{batch.format} q q q Pqq Pqq Pqq", out.dtype, batch.type)
    grid = batch.elements * blocks_for(rows, _SIDE) * blocks_for(columns, _SIDE)
    matrices = [value for tensor in tensors for value in (tensor, *tensor.stride()[-2:])]
    run(out._backend, grid, BLOCK, batch.value, rows, columns, first.size(-1), *matrices)


def matmul(out: Tensor, first: Tensor, second: Tensor) -> None:
    if not out.numel() or not first.numel():
        return maps.copy(out, 0)
    inexact = out.dtype.is_floating_point or out.dtype.is_complex
    if inexact and max(*out.shape, first.size(-1)) < _BLAS_LIMIT:
        gemm(out, first, second)
    else:
        _multiply_by_tiles(out, first, second)
