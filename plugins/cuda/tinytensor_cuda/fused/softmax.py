"""Softmax along the last dimension, and cross entropy."""

from __future__ import annotations

from typing import Any

from tinytensor._cext.dtypes import int64
from tinytensor._cext.layout import allocate
from tinytensor._tensor import Tensor
from tinytensor_cuda.fused import offered
from tinytensor_cuda.fused.rows import LONGEST, compute_dtype, over_rows, takes
from tinytensor_cuda.launch import kernel


def fill_rows(name: str, log: bool, out: Tensor, *inputs: Tensor) -> Tensor:
    """Run "softmax" or "softmax_backward" on contiguous tensors."""
    run = kernel("softmax.cu", name, "q I P" + " P" * len(inputs), out.dtype, log)
    over_rows(run, out._backend, out.numel() // out.shape[-1], out.shape[-1], out, *inputs)
    return out


def _along(name: str, log: bool, dim: int, *inputs: Tensor) -> Any:
    first = inputs[0]
    if not takes(first) or dim != first.ndim - 1 or first.shape[dim] > LONGEST:
        return NotImplemented
    out = allocate(first._backend, first.shape, first.dtype)
    return fill_rows(name, log, out, *(tensor.contiguous() for tensor in inputs))


@offered
def softmax(input: Tensor, dim: int) -> Any:
    return _along("softmax", False, dim, input)


@offered
def log_softmax(input: Tensor, dim: int) -> Any:
    return _along("softmax", True, dim, input)


@offered
def softmax_backward(grad: Tensor, result: Tensor, dim: int) -> Any:
    return _along("softmax_backward", False, dim, grad, result)


@offered
def log_softmax_backward(grad: Tensor, result: Tensor, dim: int) -> Any:
    return _along("softmax_backward", True, dim, grad, result)


@offered
def cross_entropy(logits: Tensor, target: Tensor, ignore_index: int) -> Any:
    if not takes(logits) or logits.dtype is not compute_dtype(logits) or logits.size(1) > LONGEST:
        return NotImplemented
    backend: Any = logits._backend
    rows, length = logits.shape
    losses, spreads = (allocate(backend, shape, logits.dtype) for shape in [(rows,), (rows, 2)])
    run = kernel("softmax.cu", "cross_entropy", "q I P P P P q P", logits.dtype)
    inputs = logits.contiguous(), target.to(int64).contiguous(), ignore_index
    over_rows(run, backend, rows, length, losses, spreads, *inputs, backend.faults.address)
    return losses, spreads


@offered
def cross_entropy_backward(
    grad: Tensor, logits: Tensor, target: Tensor, ignore_index: int, spreads: Tensor | None
) -> Any:
    if spreads is None:
        return NotImplemented
    out = allocate(logits._backend, logits.shape, logits.dtype)
    run = kernel("softmax.cu", "cross_entropy_backward", "q I P P P P q P q", logits.dtype)
    inputs = logits.contiguous(), target.to(int64).contiguous(), ignore_index
    over_rows(run, out._backend, len(out), out.size(1), out, spreads, *inputs, grad, grad.stride(0))
    return out
