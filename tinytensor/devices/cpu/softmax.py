"""Softmax and cross entropy, for float32."""

from __future__ import annotations

import math

from tinytensor._cext.simd import softmax as loops
from tinytensor._cext.simd import softmax_columns
from tinytensor._tensor import Tensor
from tinytensor.devices.cpu.kernels import all_float32, dense, kernel, new_like


def _has_kernel(tensor: Tensor, dim: int) -> bool:
    """Columns must fill some lanes, and be short enough for a plain float32 sum and the cache."""
    if dim == tensor.ndim - 1:
        return True
    return math.prod(tensor.shape[dim + 1 :]) >= 8 and tensor.size(dim) <= 256


def _forward(input: Tensor, dim: int, logarithm: bool) -> Tensor:
    if not (_has_kernel(input, dim) and all_float32(input)):
        return NotImplemented
    result = new_like(input)
    if dim == input.ndim - 1:
        loops.softmax(result, dense(input), logarithm)
    else:
        softmax_columns.run(result, dim, logarithm, dense(input))
    return result


def _backward(grad: Tensor, result: Tensor, dim: int, logarithm: bool) -> Tensor:
    if not (_has_kernel(grad, dim) and all_float32(grad, result)):
        return NotImplemented
    grad_input = new_like(grad)
    if dim == grad.ndim - 1:
        loops.softmax_backward(grad_input, dense(grad), dense(result), logarithm)
    else:
        softmax_columns.run(grad_input, dim, logarithm, dense(result), dense(grad))
    return grad_input


@kernel
def softmax(input: Tensor, dim: int) -> Tensor:
    return _forward(input, dim, False)


@kernel
def log_softmax(input: Tensor, dim: int) -> Tensor:
    return _forward(input, dim, True)


@kernel
def softmax_backward(grad: Tensor, result: Tensor, dim: int) -> Tensor:
    return _backward(grad, result, dim, False)


@kernel
def log_softmax_backward(grad: Tensor, result: Tensor, dim: int) -> Tensor:
    return _backward(grad, result, dim, True)


@kernel
def cross_entropy(logits: Tensor, target: Tensor, ignore_index: int) -> tuple[Tensor, Tensor]:
    if not all_float32(logits):
        return NotImplemented
    losses, statistics = new_like(logits, (len(logits),)), new_like(logits, (len(logits), 2))
    loops.cross_entropy(losses, dense(logits), dense(target), ignore_index, statistics)
    return losses, statistics


@kernel
def cross_entropy_backward(
    grad: Tensor, logits: Tensor, target: Tensor, ignore_index: int, statistics: Tensor | None
) -> Tensor:
    if statistics is None:
        return NotImplemented
    result = new_like(logits)
    logits, target, grad = dense(logits), dense(target), dense(grad)
    loops.cross_entropy(result, logits, target, ignore_index, statistics, grad)
    return result
